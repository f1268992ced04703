import re
import tomllib
from pathlib import Path

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from audiary.errors import AudiaryError
from audiary.settings import Settings, default_file, load_settings

MANUAL = (Path(__file__).parents[3] / "docs/settings.md").read_text()
TEXT = 'timezone = "Europe/Paris"\n[engine]\nwindow_minutes = 10\n[[sources]]\ninput = "Küche"\n'


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "settings.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings(tmp_path / "settings.toml")

    return load


def test_a_file_saved_on_windows_is_the_same(load):
    assert load("\ufeff" + TEXT.replace("\n", "\r\n")) == load(TEXT)
    assert load(TEXT).sources[0].input == "Küche"


def test_no_break_spaces_from_a_web_page_are_spaces(load):
    text = TEXT.replace("Küche", "USB Audio")
    assert load(text.replace(" ", "\xa0")) == load(text)


def test_the_users_own_file_is_the_default():
    assert load_settings() == Settings()
    default_file().parent.mkdir(parents=True)
    default_file().write_text(TEXT)
    assert load_settings().engine.window_minutes == 10


def test_key_files_are_found_beside_the_settings(load, tmp_path):
    key = "a" * 40
    publish = load(f'[publish]\nsecret_key = "keys/d.key_secret"\nallowed_clients = ["c.key", "{key}"]').publish
    assert publish.secret_key == f"{tmp_path}/keys/d.key_secret"
    assert publish.allowed_clients == (f"{tmp_path}/c.key", key)


def test_a_file_overrides_its_profile_key_by_key(load):
    profile = load_settings("surveillance").engine
    assert profile.key.eta < Settings().engine.key.eta < load_settings("lifelog").engine.key.eta
    own = load('profile = "surveillance"\n[engine.key]\neta = 0.2').engine
    assert (own.key.eta, own.key.alpha, own.alerts) == (0.2, profile.key.alpha, profile.alerts)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[engine]\nwindow_minute = 10", "'engine.window_minute' is not a setting; did you mean 'window_minutes'?"),
        ("[engine]\neta = 0.1", "it belongs under [engine.key]"),
        ('[[sources]]\ntimezone = "UTC"', "it belongs at the top"),
        ("[engine.key]\nxyz = 1", "the settings there are alpha, beta, gamma, delta, eta"),
        ("[engine]\nwindow_minutes = 1", "engine.window_minutes must be a number, at least 5 and at most 120"),
        ("[engine]\nwindow_minutes = nan", "engine.window_minutes must be a number"),
        ('[engine]\ntable = "share"', 'engine.table must be one of "acoustic", "effects", "time-share"'),
        ('[engine.alerts]\nenabled = "maybe"', "engine.alerts.enabled must be true or false"),
        ('[[sources]]\n[[sources]]\nrate = "fast"', "sources[2].rate must be a whole number"),
        ('[sources]\ninput = "USB"', "sources must be a list of tables, each headed [[sources]]"),
        ('sources = ["USB"]', "sources[1] must be a table of input, name"),
        ('[publish]\nendpoints = "tcp://127.0.0.1:5556"', "publish.endpoints must be a list in [brackets]"),
        ('[[sources]]\nname = "Front Door"', "'front-door'"),
        ('[[sources]]\nname = "a"\n[[sources]]\nname = "a"', "Two sources are called 'a'"),
        ('timezone = "Paris"', '"Europe/Paris"'),
        ('profile = "home"', 'profile must be one of "lifelog", "surveillance"'),
        ("[engine]\nwindow_minutes = 7,5", "line 2"),
        pytest.param('[[rules]]\nname = "a"\nsound = "b"\n' * 1001, "rules may have at most 1,000 entries", id="rules"),
        pytest.param('[[webhooks]]\nurl = "http://a"\n' * 101, "webhooks may have at most 100 entries", id="webhooks"),
        (f"```toml\n{TEXT}```\n", "Remove the lines of ```"),
        ("timezone = \u201cUTC\u201d", "Its quotes are curly"),
        (TEXT.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_a_mistake_is_named_with_what_would_be_right(load, text, message):
    with pytest.raises(AudiaryError, match=re.escape(message)) as caught:
        load(text)
    assert "settings.toml" in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    "line", ['url = "{}"', 'rate = "{}"', 'format = "{}"', 'name = "{}"', '"{}" = 1', "input = {}"]
)
def test_no_message_shows_a_password(load, line):
    with pytest.raises(AudiaryError) as caught:
        load("[[sources]]\n" + line.format("rtsp://me:hunter2@127.0.0.1/live"))
    assert "hunter2" not in str(caught.value)


def keys(kind, path=()):
    kind = getattr(kind, "item_type", None) or getattr(kind, "types", [kind])[0]
    for field in getattr(kind, "fields", ()):
        yield (*path, field.encode_name)
        yield from keys(field.type, (*path, field.encode_name))


KEYS = list(keys(msgspec.inspect.type_info(Settings)))


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(KEYS),
    st.sampled_from(["-1", "inf", '""', '"../x"', '"~no/x"', "true", "[]", "[[1]]", "{a=1}", "2024-01-01"]),
)
def test_any_value_for_any_key_is_taken_or_explained(load, key, value):
    try:
        message = isinstance(load(f"{'.'.join(key)} = {value}"), Settings) and ""
    except AudiaryError as error:
        message = str(error)
    assert "`$" not in message


def test_the_manual_has_every_key_and_its_examples_load(load):
    assert [key for key in KEYS if not re.search(rf"`\[*([\w.]+\.)?{key[-1]}\]*`", MANUAL)] == []
    examples = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
    assert examples
    for example in examples:
        assert tomllib.loads(example)
        load(example)
