"""`audiary erase` and `audiary play` on what the real engine made of the demo's household."""

import io
import subprocess
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
import soundfile

from audiary.cli import app
from audiary.cli.erase import parse_moment
from audiary.errors import AudiaryError
from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from audiary.shelf import Shelf, to_pcm
from audiary.sources.files import read_all
from audiary.views.playback import example_wav
from support.daemon import Running, audiary, household_samples, household_wav, journal_events, posix
from support.peers import wait_until
from support.recording import audio_files

START = datetime(2025, 3, 14, 9, tzinfo=UTC)
EVERYTHING = f"examples.save = true\nclips = {{ sounds = {list(range(1, 60))}, keep_speech = true }}\n"


def minute(count):
    return START + timedelta(minutes=count)


def imported(folder, settings=""):
    (config := folder / "settings.toml").write_text(settings)
    wav, state = household_wav(folder / "home.wav", 8), folder / "state"
    audiary("analyze", wav, "--state", state, "--start", START.isoformat(), "--config", config)
    return state, Reader(state)


def test_an_imported_sound_plays_from_its_original_while_that_is_unchanged(tmp_path):
    state, reader = imported(tmp_path)
    assert not audio_files(state)
    sound = next(each for each in reader.sounds() if each.example)
    audiary("play", sound.id, "--state", state, "--save", tmp_path / "example.wav")
    example = soundfile.read(tmp_path / "example.wav", dtype="int16")[0]
    first = round(((sound.example.start - START).total_seconds() - 0.3) * 16_000)
    assert (example == to_pcm(read_all(tmp_path / "home.wav"))[max(first, 0) :][: len(example)]).all()
    assert "exists" in audiary("play", sound.id, "--state", state, "--save", tmp_path / "home.wav", check=False).stderr
    soundfile.write(tmp_path / "home.wav", household_samples(8)[::-1], 16_000)
    assert "no example" in audiary("play", sound.id, "--state", state, check=False).stderr


def test_erasing_a_stopped_daemon_leaves_nothing_of_the_range(tmp_path):
    state, reader = imported(tmp_path, EVERYTHING)
    start, end = minute(4), minute(8)
    before = [file for kind in ("clips", "examples") for file in Shelf(state, kind).files()]
    assert {file.path.parts[-3] for file in before if file.end > start} == {"clips", "examples"}
    late = [sound for sound in reader.sounds() if sound.first_heard and sound.first_heard > start]
    named, *unnamed = late
    audiary("name", named.id, "phone", "--state", state)
    early, engine = reader.occurrences(end=minute(3)), reader.saved("recordings").engine
    pictures = [sound.example for sound in late if sound.example]
    audiary("diary", START.astimezone().date(), "--state", state, "--folder", tmp_path / "diaries")
    (diary,) = (tmp_path / "diaries").iterdir()
    assert "erased" not in diary.read_text().lower()

    audiary("erase", "--from", start.isoformat(), "--to", end.isoformat(), "--state", state, stdin=subprocess.DEVNULL)

    assert audio_files(state) == sorted(file.path for file in before if file.end < start)
    assert not reader.occurrences(start, end) + reader.levels(start, end)
    assert [each.start for each in reader.occurrences(end=minute(3))] == [each.start for each in early]
    assert len(reader.saved("recordings").engine) < len(engine)
    assert "erased" in diary.read_text().lower()
    assert reader.sound(named.id).name == "phone"
    assert example_wav(state, named.id) is None
    assert unnamed
    assert not any(reader.sound(sound.id) for sound in unnamed)
    events = journal_events(state)
    times = [posix(e[key]) for e in events for key in ("time", "start", "end") if e.get(key)]
    assert not [time for time in times if start.timestamp() < time < end.timestamp()]
    assert not {e["sound"] for e in events if e["type"] == "sound.discovered"} & {s.id for s in unnamed}
    stored = b"".join(path.read_bytes() for path in state.rglob("*") if path.is_file())
    assert pictures
    assert not any(b64encode(picture.spectrogram)[:200] in stored for picture in pictures)


def test_a_running_daemon_plays_from_memory_until_that_is_erased(tmp_path):
    state, pcm = tmp_path / "state", to_pcm(household_samples(8))
    with Running(state, "-", "--format", "s16le", stdin=subprocess.PIPE) as daemon:
        daemon.process.stdin.write(pcm[: len(pcm) // 2].tobytes())
        daemon.process.stdin.flush()
        wait_until(lambda: daemon.status().sources[0].samples > len(pcm) // 2 - 32_000, timeout=240)
        reader = Reader(state)
        sound = max(reader.sounds(), key=lambda each: each.count).id
        audiary("name", sound, "kettle", "--state", state)
        example = soundfile.read(io.BytesIO(example_wav(state, sound)), dtype="int16")[0]
        assert np.abs(example).max() > 100
        assert example.tobytes() in pcm.tobytes()

        (source,) = reader.sources()
        start, end = source.first_heard, source.first_heard + timedelta(minutes=4)
        audiary("erase", "--from", start.isoformat(), "--to", end.isoformat(), "--state", state, "--yes")
        assert example_wav(state, sound) is None
        assert [each.id for each in reader.sounds()] == [sound]

        daemon.process.stdin.write(pcm[len(pcm) // 2 :].tobytes())
        daemon.process.stdin.close()
        assert daemon.wait() == 0
    within = start, end - timedelta(seconds=2)
    assert not reader.occurrences(*within) + reader.levels(*within) + reader.episodes(*within) + reader.scenes(*within)
    assert reader.occurrences(end)
    assert not audio_files(state)


@pytest.mark.parametrize(
    ("text", "utc"),
    [
        ("2026-03-14T09:30", "2026-03-14T08:30"),
        (" 2026-03-14 9:30:15 ", "2026-03-14T08:30:15"),
        ("2026-03-14t09:30z", "2026-03-14T09:30"),
        ("2026-03-14 24:00", "2026-03-14T23:00"),
        ("2026-03-14", "2026-03-13T23:00"),
        ("2026-10-25T02:30+01:00", "2026-10-25T01:30"),
    ],
)
def test_times_as_people_type_them(text, utc):
    assert parse_moment(text, ZoneInfo("Europe/Paris"), "--from") == datetime.fromisoformat(utc + "Z")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2026-03-14", "either end"),
        ("today", "either end"),
        ("2026-10-25 02:30", "clocks change"),
        ("2026-03-29 02:30", "clocks change"),
        ("today 9", "no time"),
        ("25:00", "no time"),
        ("", "no time"),
        ("soon", "no time"),
    ],
)
def test_a_time_with_two_readings_or_none_is_refused(text, message):
    with pytest.raises(AudiaryError, match=message):
        parse_moment(text, ZoneInfo("Europe/Paris"), "--to")


def test_a_time_of_day_alone_does_not_stretch_a_range_by_days():
    def hours(start, end):
        first = parse_moment(start, ZoneInfo("UTC"), "--from")
        return (parse_moment(end, ZoneInfo("UTC"), "--to", after=first) - first) / timedelta(hours=1)

    assert hours("21:00", "23:00") == 2
    assert hours("yesterday 21:00", "06:00") == 9
    assert hours("yesterday 21:00", "today 23:00") == 26
    for start in ("yesterday 21:00", "2025-03-14T21:00"):
        with pytest.raises(AudiaryError, match="more than one day"):
            hours(start, "23:00")


def test_a_range_that_ends_in_the_future_is_said_to_protect_nothing(tmp_path, capsys):
    Journal(tmp_path).close()
    for end, warned in (("now", False), ("2099-01-01T00:00", True)):
        assert app(["erase", "--from", "yesterday", "--to", end, "--yes", "--state", str(tmp_path)]) == 0
        assert ("from now on is kept" in capsys.readouterr().out) == warned
