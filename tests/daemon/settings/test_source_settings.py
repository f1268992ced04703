import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiary.errors import AudiaryError
from audiary.settings.sources import SourceSettings, gathered, named, redact


@pytest.mark.parametrize(
    ("input", "kind", "name"),
    [
        ("default", "microphone", "microphone"),
        ("USB Audio: - (hw:1,0)", "microphone", "usb-audio"),
        ("-", "stdin", "stdin"),
        ("Küche 12:30.WAV", "file", "kuche-12-30"),
        ("./録音", "file", "recording"),
        ("rtsp://me:pw@Porch.local:554/token?key=1", "url", "porch-local"),
        ("http://[::1]:8000/radio.mp3", "url", "1"),
    ],
)
def test_kinds_and_default_names(input, kind, name):
    settings = SourceSettings(input=input)
    assert (settings.kind, settings.default_name) == (kind, name)


def test_names_are_made_unique():
    inputs = [SourceSettings(input=f"rtsp://nvr/{n}") for n in range(2)] + [SourceSettings(name="nvr")]
    assert [source.name for source in named(inputs)] == ["nvr-2", "nvr-3", "nvr"]
    with pytest.raises(AudiaryError, match="Two sources are called 'a'"):
        named([SourceSettings(name="a")] * 2)
    with pytest.raises(AudiaryError, match="only one"):
        named([SourceSettings(input="-")] * 2)


def test_bad_settings_say_what_would_be_right():
    with pytest.raises(AudiaryError, match="'front-door'"):
        SourceSettings(name="Front Door")
    with pytest.raises(AudiaryError, match=r"ftp://host/\.\.\.: .*rtsp"):
        SourceSettings(input="ftp://me:secret@host/secret")


def test_a_url_shows_where_it_leads():
    assert redact("rtsp://me:p@ss@porch:554/live?token=1") == "rtsp://porch:554/..."
    assert redact("http://radio:8000/") == "http://radio:8000"
    assert redact("a: b.wav") == "a: b.wav"


@given(
    st.sampled_from(["rtsp://", " HTTP://", "rtsp:/", "rtsp//", "rtsp:", "", "'rtsp://"]),
    st.lists(st.text("@:/?#&=%. 1\n", max_size=3), min_size=2, max_size=2),
    st.sampled_from(["me:{}@host/a", "me:{}@host", "host:554/a/{}", "host:554?token={}", "host:554/{}.mp3"]),
)
def test_no_secret_shows_however_the_url_is_mistyped(scheme, odd, form):
    try:
        settings = SourceSettings(input=scheme + form.format(f"secret{odd[0]}secret{odd[1]}secret"))
        shown = f"{settings!r} {settings.shown} {settings.default_name}"
    except AudiaryError as error:
        shown = str(error)
    assert "secret" not in shown


def test_importing_loads_no_audio_library():
    code = "import sys, audiary.sources.clock, audiary.sources.microphone; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "av", "sounddevice", "soundfile"} & set(loaded)


def test_sources_with_one_place_are_its_rooms_however_it_is_typed():
    rooms = [
        SourceSettings(name=name, place=place) for name, place in [("a", "My Flat"), ("b", None), ("c", "my flat ")]
    ]
    flat, alone = gathered(rooms)
    assert (flat.name, [room.name for room in flat.rooms], alone) == ("my-flat", ["a", "c"], rooms[1])
    with pytest.raises(AudiaryError, match="limit is 12"):
        gathered(SourceSettings(name=f"room-{number}", place="hotel") for number in range(13))
    with pytest.raises(AudiaryError, match="both called 'b'"):
        gathered([rooms[1], SourceSettings(name="a", place="b")])
