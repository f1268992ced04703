import getpass
import io
import json
import os
import re
import sys
import threading
from datetime import UTC, datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from audiary import events as ev
from audiary.cli import install_service
from audiary.cli import setup as command
from audiary.journal.writer import Journal
from audiary.settings import default_file, load_settings
from audiary.settings.sources import SourceSettings, named
from audiary.settings.tagger import own_place
from audiary.state import default_state
from audiary.tagger import fetching
from support.daemon import audiary, household_wav
from support.integrations import Receiver, idle_daemon
from support.microphone import VirtualMicrophone
from support.stalling import StallingServer


@pytest.fixture
def home(tmp_path):
    return {"XDG_CONFIG_HOME": str(tmp_path / "config"), "XDG_DATA_HOME": str(tmp_path / "data")}


def test_a_newcomer_is_asked_and_may_get_an_answer_wrong(tmp_path, home):
    with VirtualMicrophone(tmp_path) as microphone, Receiver() as phone:
        microphone.start()
        microphone.play(household_wav(tmp_path / "room.wav", 1))
        answers = ["no such thing", "kitchen", "", "my phone", phone.url, "json", "a monitor", f"{phone.url}/ping", "n"]
        said = audiary("setup", input="\n".join(answers), env=microphone.env | home).stdout
    assert all(words in said for words in ("no microphone or file", "loudest level", "no webhook", "cannot be pinged"))
    assert json.loads(phone.taken(1)[0].body)["urgent"]
    path = tmp_path / "config/audiary/settings.toml"
    settings = load_settings(path)
    assert ([each.input for each in settings.sources], settings.tagger.model) == (["kitchen"], None)
    assert [(hook.url, hook.urgent_only) for hook in settings.webhooks] == [(phone.url, True)]
    assert (settings.ping.url, phone.requests[1].path) == (f"{phone.url}/ping", "/ping")
    assert path.stat().st_mode & 0o777 == 0o600
    assert not (tmp_path / "data").exists()


def test_flags_keep_what_the_file_says_and_a_failed_step_writes_nothing(tmp_path, home, shared):
    path, model = tmp_path / "mine.toml", shared / "models/yamnet.tflite"
    path.write_text(text := '# Mine\ntimezone = "UTC"  # on purpose\n')
    with Receiver() as phone:
        flags = "setup", "--yes", "--config", path, "--model", model, "--notify", phone.url, "--format", "ntfy"
        phone.statuses = [403]
        assert "status 403" in audiary(*flags, check=False, env=os.environ | home).stderr
        assert path.read_text() == text
        for _ in range(2):
            audiary(*flags, env=os.environ | home)
    assert phone.taken(2)[0].headers["Priority"] == "5"
    assert path.read_text().startswith(text)
    assert (load_settings(path).tagger.model, len(load_settings(path).webhooks)) == (model.absolute(), 1)


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """The only programs that can be found write their arguments to this file."""
    (folder := tmp_path / "bin").mkdir()
    for name in "systemctl", "loginctl", "systemd-sysusers", "install", "chgrp", "chmod":
        (folder / name).write_text(f'#!/bin/sh\necho {name} "$@" >> {tmp_path}/calls\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    return tmp_path / "calls"


def test_yes_to_everything_fetches_the_model_rings_a_new_topic_and_starts_the_service(
    shared, calls, monkeypatch, capsys
):
    files = partial(SimpleHTTPRequestHandler, directory=shared / "models")
    with ThreadingHTTPServer(("127.0.0.1", 0), files) as site, Receiver() as phone:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        mirror = f"http://127.0.0.1:{site.server_port}/yamnet.tflite"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(fetching, "install", partial(fetching.install, mirror))
        monkeypatch.setattr(command.phone, "NTFY", phone.url)
        monkeypatch.setattr(sys, "stdin", io.StringIO("y\nntfy\n\n\ny\n"))
        command.setup(source="")
        site.shutdown()
    [request], settings = phone.taken(1), load_settings()
    assert request.path == "/" + re.search(r"the topic (\S+)", capsys.readouterr().out)[1]
    assert (request.headers["Title"], request.headers["Priority"]) == ("Audiary: a test alert", "5")
    assert [(hook.url, hook.format) for hook in settings.webhooks] == [(phone.url + request.path, "ntfy")]
    assert settings.tagger.file == own_place()
    assert calls.read_text().splitlines()[-2:] == [
        "systemctl --user restart audiary",
        f"loginctl --no-ask-password enable-linger {getpass.getuser()}",
    ]


def test_lingering_that_is_refused_is_left_to_one_command(calls, capsys):
    (calls.parent / "bin/loginctl").write_text("#!/bin/sh\nexit 1\n")
    command.setup(yes=True, service=True)
    assert f"LOG OUT until you run: sudo loginctl enable-linger {getpass.getuser()}\n" in capsys.readouterr().out


def test_behind_a_sound_server_its_devices_are_offered(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(command.microphone, "LEVEL_SECONDS", 0.2)
    monkeypatch.setattr(sys, "stdin", io.StringIO("2\n"))
    with VirtualMicrophone(tmp_path) as microphone:
        microphone.start().plug_in("second", "Küche")
        for name, value in microphone.variables.items():
            monkeypatch.setenv(name, value)
        command.setup(model="none", notify="none", ping="none")
    assert re.findall(r"^  \d\. (.*)", capsys.readouterr().out, re.M) == ["Monitor of Null Output", "Monitor of Küche"]
    assert [(each.name, each.input) for each in load_settings().sources] == [("monitor-of-kuche", "second.monitor")]


def test_a_running_daemon_is_said_to_need_a_reload(capsys):
    with idle_daemon(default_state()):
        command.setup(yes=True)
    assert f"kill -HUP {os.getpid()}" in capsys.readouterr().out


def test_a_first_source_keeps_the_sounds_that_were_learned_with_no_settings(tmp_path, monkeypatch):
    monkeypatch.setattr(command.microphone, "LEVEL_SECONDS", 0.2)
    [before] = named([SourceSettings()])
    with Journal(default_state()) as journal:
        journal.append([ev.SourceUp(time=datetime.now(UTC), source=before.name)])
    with StallingServer(tmp_path, codec="pcm_f32le") as camera:
        command.setup(source=camera.url, yes=True)
    assert [(each.name, each.input) for each in load_settings().sources] == [(before.name, camera.url)]


def test_settings_that_were_copied_from_a_web_page_can_be_added_to():
    default_file().parent.mkdir(parents=True)
    default_file().write_text('\ufefftimezone\xa0= "UTC"\r\n')
    command.setup(yes=True)
    assert load_settings().timezone == "UTC"


def test_the_system_service_can_read_the_settings_whichever_came_first(tmp_path, calls, monkeypatch):
    (folder := tmp_path / "etc").mkdir()
    folder.chmod(0o750)
    monkeypatch.setattr(os, "getegid", lambda: folder.stat().st_gid + 1)
    command.setup(config=(path := folder / "settings.toml"), yes=True)
    assert path.stat().st_mode & 0o777 == 0o640

    monkeypatch.setattr(install_service, "SYSTEM_SETTINGS", path)
    for name in "_write", "_check_system_can_run_us":
        monkeypatch.setattr(install_service, name, lambda *_: None)
    install_service.install_service()
    assert {f"chgrp audiary {path}", f"chmod g+r {path}"} <= {*calls.read_text().splitlines()}


@pytest.mark.parametrize(("same_home", "place"), [("", "home"), ("n", None)])
def test_a_room_is_added_and_may_join_the_others(tmp_path, home, same_home, place):
    path = tmp_path / "mine.toml"
    with StallingServer(tmp_path) as camera:
        path.write_text(f'[[sources]]  # the first\ninput = "{camera.url}"\n')
        answers = [f"{camera.url}?2", "y", "Living room", same_home]
        said = audiary("setup", "--config", path, input="\n".join(answers), env=os.environ | home).stdout
        flags = "--yes", "--config", path, "--source", f"{camera.url}?3", "--room", "hall"
        audiary("setup", *flags, env=os.environ | home)
    assert "in the same home as 127-0-0-1" in said
    sources = named(load_settings(path).sources)
    assert [(each.name, each.place) for each in sources] == [
        ("127-0-0-1", place),
        ("living-room", place),
        ("hall", place),
    ]
    assert "# the first" in path.read_text()
