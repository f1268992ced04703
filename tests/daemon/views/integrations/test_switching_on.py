import re
import subprocess
import sys
from pathlib import Path

import pytest

from audiary.errors import AudiaryError
from audiary.running.daemon import open_daemon
from audiary.settings import load_settings

MQTT, HOOK = '[mqtt]\nhost = "127.0.0.1"\n', '[[webhooks]]\nurl = "http://127.0.0.1/hunter2"\n'


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "settings.toml").write_text(f"[web]\nenabled = false\n{text}")
        return load_settings(tmp_path / "settings.toml")

    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[mqtt]", "mqtt needs host"),
        ('[mqtt]\nhost = "mqtt://me:hunter2@127.0.0.1"', "host is a name or address alone"),
        ('[mqtt]\nhost = "127.0.0.1:1883"', "host is a name or address alone"),
        (MQTT + 'password = "hunter2"', "needs a username"),
        (MQTT + 'name = "a/#"', "letters, digits and hyphens"),
        (MQTT + 'prefix = "a/+"', "words with slashes"),
        (MQTT + 'ca_file = "absent.pem"', "absent.pem: No such file"),
        (MQTT + 'ca_file = "settings.toml"', "must be PEM"),
        ('[[webhooks]]\nurl = "127.0.0.1/hunter2"', "webhooks[1]: url must start with"),
        ('[[webhooks]]\nurl = "http://127.0.0.1:99999/hunter2"', "port must be from 1 to 65535"),
        ('[[webhooks]]\nurl = "http://me:hunter2/x@127.0.0.1"', "no valid URL"),
        (HOOK + 'topics = ["alerts"]', "the types are"),
        (HOOK + 'topics = ["alert", "heartbeat"]', "give it as url in [ping]"),
        (HOOK + 'topics = ["source.mode/hall/"]', "comes only from _daemon"),
        (HOOK + 'topics = ["source.down/_daemon/"]', "never from _daemon"),
        ('[ping]\nurl = "127.0.0.1/hunter2"', "ping: url must start with"),
        (HOOK + 'format = "telegram"', "chat_id"),
        (HOOK + 'headers = { Token = "hunter2\\nMore: 1" }', "one line of text"),
        (HOOK + 'headers = { "Token: hunter2" = "" }', "one line of text"),
    ],
)
def test_a_mistake_stops_the_start_and_shows_no_secret(load, tmp_path, text, message):
    with pytest.raises(AudiaryError, match=re.escape(message)) as caught, open_daemon(load(text), tmp_path / "state"):
        pass
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "extra", "library"),
    [(MQTT, "mqtt", "paho"), (HOOK, "webhooks", "httpx"), ("[metrics]", "metrics", "prometheus_client")],
)
def test_a_missing_extra_says_what_to_install(load, tmp_path, monkeypatch, text, extra, library):
    for name in {library, *sys.modules}:
        if name.partition(".")[0] == library:
            monkeypatch.setitem(sys.modules, name, None)
        elif name in [f"audiary.views.integrations.{module}" for module in (extra, "broker", "calling")]:
            monkeypatch.delitem(sys.modules, name)
    with (
        pytest.raises(AudiaryError, match=rf"pipx install --force '\.\[{extra}\]'"),
        open_daemon(load(text), tmp_path / "s"),
    ):
        pass


def test_what_is_off_is_not_imported(tmp_path):
    script = f"""
import pathlib, sys
from support.integrations import idle_daemon
with idle_daemon(pathlib.Path({str(tmp_path)!r})):
    print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, cwd=Path(__file__).parents[3]).split()
    assert "audiary.views.integrations.services" in loaded
    assert not {"paho", "httpx", "prometheus_client", "distributed", "audiary.views.integrations.outbox"} & set(loaded)


def test_the_manuals_examples_load(load):
    examples = re.findall(r"```toml\n(.*?)```", (Path(__file__).parents[4] / "docs/integrations.md").read_text(), re.S)
    assert examples
    for example in examples:
        settings = load(example)
        assert settings.mqtt or settings.webhooks or settings.ping or settings.metrics
