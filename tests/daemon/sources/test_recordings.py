import shutil
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import soundfile

from audiary.errors import AudiaryError
from audiary.sources.recordings import fingerprint, list_recordings, start_time
from support.broadcast import tone

BERLIN = ZoneInfo("Europe/Berlin")


def record(path, comment="", hertz=440):
    path.parent.mkdir(parents=True, exist_ok=True)
    with soundfile.SoundFile(path, "w", 16_000, 1, format="WAV") as file:
        if comment:
            file.comment = comment
        file.write(tone(0.1, hertz))
    return path


def utc(text):
    return text and datetime.fromisoformat(f"{text}Z")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("20240131_140509", "2024-01-31 13:05:09"),
        ("S4A01234_0+1_20240131$140509", "2024-01-31 13:05:09"),
        ("REC20240131140509", "2024-01-31 13:05:09"),
        ("2024-01-31T14:05:09Z", "2024-01-31 14:05:09"),
        ("20240131T140509+0530", "2024-01-31 08:35:09"),
        ("20240131T140509-0500", "2024-01-31 19:05:09"),
        ("2024-01-31T14:05:09-05:00", "2024-01-31 19:05:09"),
        ("20240131_140509-0001", "2024-01-31 13:05:09"),
        ("2024-01-31-14-05-09-UTC", "2024-01-31 14:05:09"),
        ("2024-01-31-birdnet-14:05:09", "2024-01-31 13:05:09"),
        ("Recording 2024-01-31 at 2.05.09 PM", "2024-01-31 13:05:09"),
        ("2024-07-31 14.05", "2024-07-31 12:05:00"),
        ("2024-01-31_14h05m09s", "2024-01-31 13:05:09"),
        ("PXL_20240131_140509123", None),
        ("2024-01-31", None),
        ("20240131_0012", None),
        ("01-02-2024 14.05.09", None),
        ("240131_140509", None),
        ("20241341_140509", None),
        ("19700101_000012", None),
        ("ZOOM0001", None),
    ],
)
def test_a_time_in_the_name(tmp_path, name, expected):
    assert start_time(record(tmp_path / f"{name}.wav"), BERLIN) == utc(expected)


@pytest.mark.parametrize("name", ["20241027_023000.wav", "20240331_023000.wav"])
def test_a_time_that_the_clocks_repeat_or_skip_is_not_guessed(tmp_path, name):
    with pytest.raises(AudiaryError, match="clocks changed"):
        start_time(record(tmp_path / name), BERLIN)


@pytest.mark.parametrize(("zone", "expected"), [("UTC", "10:25"), ("UTC+1", "09:25"), ("UTC-3:30", "13:55")])
def test_an_audiomoth_comment_beats_the_name(tmp_path, zone, expected):
    path = record(tmp_path / "20200404_102500.WAV", f"Recorded at 10:25:00 04/03/2020 ({zone}) by AudioMoth 1")
    assert start_time(path, BERLIN) == utc(f"2020-03-04 {expected}")


def test_real_recorders(shared):
    assert start_time(shared / "formats/audiomoth/metadata.wav", BERLIN) == utc("2020-04-04 10:25")
    assert start_time(shared / "formats/bwf/STE-000.wav", BERLIN) == utc("2023-11-05 16:54:35")
    assert start_time(shared / "formats/mediafile/full.wav", BERLIN) is None


def test_a_folder_lists_its_recordings_in_order(tmp_path):
    wanted = [record(tmp_path / name) for name in ("2.WAV", "10.wav", "day/1.mp4")]
    for name in ("CONFIG.TXT", "._2.WAV", ".Trashes/3.wav", "notes/a.txt"):
        record(tmp_path / name)
    assert list_recordings([tmp_path, tmp_path / "CONFIG.TXT"]) == [*wanted, tmp_path / "CONFIG.TXT"]
    with pytest.raises(AudiaryError, match="no recordings in"):
        list_recordings([tmp_path / "notes"])


def test_a_fingerprint_follows_the_content(tmp_path):
    first = record(tmp_path / "a.wav")
    assert fingerprint(first) == fingerprint(shutil.copy(first, tmp_path / "b.wav"))
    assert fingerprint(first) != fingerprint(record(tmp_path / "c.wav", hertz=441))
