import os
import shutil
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import soundfile

from audiary.sources.files import read_header
from audiary.sources.recordings import fingerprint, list_recordings
from audiary.sources.times import start_time, unread_time
from support.broadcast import Encoder, tone
from support.cards import guano, noise, wav

BERLIN = ZoneInfo("Europe/Berlin")


def record(path, comment="", hertz=440):
    path.parent.mkdir(parents=True, exist_ok=True)
    with soundfile.SoundFile(path, "w", 16_000, 1, format="WAV") as file:
        if comment:
            file.comment = comment
        file.write(tone(0.1, hertz))
    return path


def began(path):
    start = start_time(path, read_header(path))
    return start and start.replace(tzinfo=start.tzinfo or BERLIN)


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
        ("20240131_140509-3:00", "2024-01-31 17:05:09"),
        ("20240131_140509(+5:30)", "2024-01-31 08:35:09"),
        ("20240131_140509-0001", "2024-01-31 13:05:09"),
        ("2024-01-31-14-05-09-UTC", "2024-01-31 14:05:09"),
        ("2024-01-31-birdnet-14:05:09", "2024-01-31 13:05:09"),
        ("Recording 2024-01-31 at 2.05.09 PM", "2024-01-31 13:05:09"),
        ("Recording 2024-01-31 at 2.05.09 p.m.", "2024-01-31 13:05:09"),
        ("Audio 2024-01-31 at 2.05.09 p. m.", "2024-01-31 13:05:09"),
        ("2024-01-31_02-05-09_PM", "2024-01-31 13:05:09"),
        ("20240131_120509_AM01", "2024-01-31 11:05:09"),
        ("20240131_140509 AM", "2024-01-31 13:05:09"),
        ("2024-07-31 14.05", "2024-07-31 12:05:00"),
        ("2024-01-31_14h05m09s", "2024-01-31 13:05:09"),
        ("20240131T140509+00", "2024-01-31 14:05:09"),
        ("20240131T140509-05", "2024-01-31 19:05:09"),
        ("Site_20240131_140509(-0500)", "2024-01-31 19:05:09"),
        ("Site 20240131_140509 (UTC+2)", "2024-01-31 12:05:09"),
        ("S20240131T140509250+1000_E20240131T140511250+1000", "2024-01-31 04:05:09.25"),
        ("2024-01-31-birdnet-RTSP_1-14:05:09", "2024-01-31 13:05:09"),
        ("2024-01-31/14/hall/05.09", "2024-01-31 14:05:09"),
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
    assert began(record(tmp_path / f"{name}.wav")) == utc(expected)


@pytest.mark.parametrize(
    ("name", "timestamp", "expected"),
    [
        ("SMM001_20250301_061500", "2025-03-01 06:15:00+11:00", "2025-02-28 19:15"),
        ("bat", "2025-03-01T06:15:00.5Z", "2025-03-01 06:15:00.5"),
        ("bat", "2025-03-01T06:15:00", "2025-03-01 05:15"),
        ("20250301T061500Z", "2025-03-01T06:15:00", "2025-03-01 06:15"),
        ("SMM002_20250301_061500", "2025-03-01 06:15:00-3:00", "2025-03-01 09:15"),
        ("bat", "2025-03-01 06:15:00+5:30", "2025-03-01 00:45"),
        ("bat", "2025-03-01 06:15:00.250-3:30", "2025-03-01 09:45:00.25"),
        ("bat", "2025-03-01 06:15:00-0:00", "2025-03-01 06:15"),
        ("bat", "2025-03-01 06:15:00 -3", "2025-03-01 09:15"),
        ("bat", "2025-03-01T06:15:00-0300", "2025-03-01 09:15"),
        ("bat", "2025-03-01 06:15:00 UTC", "2025-03-01 06:15"),
        ("20250301_061500", "soon", "2025-03-01 05:15"),
    ],
)
def test_a_guano_timestamp(tmp_path, name, timestamp, expected):
    for place in ("before", "after"):
        assert began(wav(tmp_path / f"{name}.wav", noise(0.1), **{place: guano(timestamp)})) == utc(expected)


@pytest.mark.parametrize(
    ("name", "tags", "expected"),
    [
        ("memo.m4a", {}, "2025-03-01 06:15"),
        ("film.mkv", {}, "2025-03-01 06:15"),
        ("IMG_1.mov", {"com.apple.quicktime.creationdate": "2025-02-01T10:00:00-0600"}, "2025-02-01 16:00"),
        ("android.mp4", {"com.android.version": "14"}, "2025-03-01 06:14:58"),
        ("20240131_140509.mp4", {}, "2024-01-31 13:05:09"),
    ],
)
def test_the_creation_time_of_a_video_or_memo(tmp_path, name, tags, expected):
    options = {"movflags": "use_metadata_tags"} if tags else {}
    encoder = Encoder(str(tmp_path / name), "aac", 16_000, 1, container_options=options)
    encoder.container.metadata.update(tags | {"creation_time": "2025-03-01T06:15:00Z"})
    encoder.write(tone(2))
    encoder.close()
    assert abs((began(tmp_path / name) - utc(expected)).total_seconds()) < 0.2


@pytest.mark.parametrize(
    "text", ["soon", "2025-03-01 06:15:00 EST", "2025-03-01 06:15:00+25:00", "1970-01-01T00:00:09"]
)
def test_a_timestamp_that_is_passed_over_is_owned_up_to(tmp_path, text):
    assert unread_time(read_header(wav(tmp_path / "a.wav", noise(0.1), after=guano(text)))) == text


def test_only_a_recorders_own_timestamp_counts_as_unread(tmp_path):
    assert unread_time(read_header(record(tmp_path / "a.wav", "Recorded at 25:00:00 01/03/2025 by AudioMoth 1")))
    assert not unread_time(read_header(record(tmp_path / "b.wav", "Recorded at the lake")))
    assert not unread_time(read_header(wav(tmp_path / "c.wav", noise(0.1), after=guano("2025-03-01 06:15:00-3:00"))))


def test_early_audiomoth_firmware_names_no_zone(tmp_path):
    path = record(tmp_path / "5E90A4D4.WAV", "Recorded at 06:15:00 01/03/2025 by AudioMoth 1")
    assert began(path) == utc("2025-03-01 06:15")


@pytest.mark.parametrize(("zone", "expected"), [("UTC", "10:25"), ("UTC+1", "09:25"), ("UTC-3:30", "13:55")])
def test_an_audiomoth_comment_beats_the_name(tmp_path, zone, expected):
    path = record(tmp_path / "20200404_102500.WAV", f"Recorded at 10:25:00 04/03/2020 ({zone}) by AudioMoth 1")
    assert began(path) == utc(f"2020-03-04 {expected}")


def test_real_recorders(shared):
    assert began(shared / "formats/audiomoth/metadata.wav") == utc("2020-04-04 10:25")
    assert began(shared / "formats/bwf/STE-000.wav") == utc("2023-11-05 16:54:35")
    assert began(shared / "formats/mediafile/full.wav") is None


def test_a_folder_lists_its_recordings_in_order(tmp_path):
    wanted = [record(tmp_path / name) for name in ("2.WAV", "10.wav", "day/1.mp4")]
    for name in ("CONFIG.TXT", "._2.WAV", ".Trashes/3.wav", "notes/a.txt"):
        record(tmp_path / name)
    failures = []
    assert list_recordings(tmp_path, failures.append) == wanted
    assert list_recordings(tmp_path / "CONFIG.TXT", failures.append) == [tmp_path / "CONFIG.TXT"]
    assert not list_recordings(tmp_path / "notes", failures.append)
    assert failures == [f"There are no recordings in {tmp_path / 'notes'}."]


def test_linked_folders_are_listed_once_and_unreadable_ones_are_named(tmp_path, monkeypatch):
    record(tmp_path / "card/1.wav")
    record(tmp_path / "all/locked/2.wav")
    (tmp_path / "all/link").symlink_to(tmp_path / "card")
    (tmp_path / "card/back").symlink_to(tmp_path / "all")

    def refusing(path, scandir=os.scandir):  # permissions would not stop root
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    failures = []
    assert list_recordings(tmp_path / "all", failures.append) == [tmp_path / "all/link/1.wav"]
    assert failures == [f"Cannot read {tmp_path / 'all/locked'}: permission denied."]


def test_a_fingerprint_follows_the_content(tmp_path):
    first = record(tmp_path / "a.wav")
    assert fingerprint(first) == fingerprint(shutil.copy(first, tmp_path / "b.wav"))
    assert fingerprint(first) != fingerprint(record(tmp_path / "c.wav", hertz=441))
