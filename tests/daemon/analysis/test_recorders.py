"""Whole cards, as real recorders leave them."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import soundfile

from audiary.analysis.ledger import Ledger
from audiary.analysis.plan import Recording, pause_between_visits
from audiary.cli import app
from audiary.errors import AudiaryError
from audiary.journal.reader import Reader
from audiary.journal.rows import ImportedFile
from audiary.sources.recordings import fingerprint
from audiary.views.playback import example_wav
from support.broadcast import encode
from support.cards import RATE, guano, noise, sine, wav
from support.daemon import household_samples


@pytest.fixture
def paris(tmp_path):
    (tmp_path / "paris.toml").write_text('timezone = "Europe/Paris"')
    return "--config", tmp_path / "paris.toml"


def starts(state):
    return [f"{file.start:%d %H:%M}" for file in Reader(state).imported()]


@pytest.mark.parametrize(
    ("names", "expected", "doubt"),
    [
        ("20251026_013000 20251026_023000 20251026_033000", ["25 23:30", "26 00:30", "26 02:30"], "came twice"),
        ("20251026_023000 20251026_023000_1 20251026_024000", ["26 00:30", "26 00:40", "26 01:30"], "came twice"),
        ("20250330_013000 20250330_023000 20250330_033000", ["30 00:30", "30 01:30", "30 02:30"], "no summer time"),
    ],
)
def test_a_change_of_the_clocks_keeps_the_order_and_is_named(tmp_path, analyze, caplog, paris, names, expected, doubt):
    for seed, name in enumerate(names.split()):
        wav(tmp_path / f"card/{name}.wav", noise(2, seed=seed))
    [found] = analyze(tmp_path / "card", "--state", tmp_path / "state", *paris)
    assert (starts(tmp_path / "state"), len(found["gaps"])) == (expected, 2)
    assert [doubt in message for message in caplog.messages] == [True]
    assert analyze(tmp_path / "card", *paris) == [found]


def test_one_recording_with_no_time_is_named(tmp_path, analyze, caplog):
    for name in ("20250301_060000", "20250301_070000", "extra"):
        wav(tmp_path / f"{name}.wav", noise(2))
    assert analyze(tmp_path)[0]["seconds"] == 6
    assert "extra.wav does not say when it began" in caplog.text


def test_files_from_behind_a_noise_gate_all_go_in_once(tmp_path, analyze, caplog):
    for hour in range(4):  # two with a blip where no probe looks, and two with nothing at all
        samples = np.zeros(100 * RATE)
        samples[16_000:17_000] = sine(1000 / RATE, 500 + 200 * hour) * (hour < 2)
        wav(tmp_path / f"card/20250301T0{hour}0000Z.wav", samples)
    analyze(tmp_path / "card", "--state", tmp_path / "state")
    assert (len(starts(tmp_path / "state")), caplog.text) == (4, "")
    analyze((tmp_path / "card").rename(tmp_path / "moved"), "--state", tmp_path / "state")
    assert "4 of 4 recordings were imported before" in caplog.text


def test_a_false_length_is_no_overlap(tmp_path, analyze):
    for minute in (2, 0):
        soundfile.write(path := tmp_path / f"20250401T000{minute}00Z.flac", noise(120, seed=minute), RATE)
        data = path.read_bytes()
        path.write_bytes(data[:22] + (240 * RATE).to_bytes(4, "big") + data[26:])
        assert analyze(path, "--state", tmp_path / "state")[0]["seconds"] == 120
    assert starts(tmp_path / "state") == ["01 00:00", "01 00:02"]


@pytest.mark.parametrize(
    ("suffix", "codec", "rate"),
    [("wav", "pcm_s16le", 16_000), ("wav", "pcm_s16le", 8000), ("flac", "flac", 44_100), ("m4a", "aac", 44_100)],
)
def test_the_ends_of_files_are_no_sounds(tmp_path, analyze, suffix, codec, rate):
    for number in range(16):
        hum = noise(12, -65, rate, number) + sine(13, 100.3 + number / 50, -30, rate)[37 * number :][: 12 * rate]
        encode(tmp_path / f"20250301T{number:02}0000Z.{suffix}", hum.astype("f4")[:, None], codec, rate)
    [found] = analyze(tmp_path)
    assert (found["occurrences"], len(found["gaps"])) == ([], 15)


def test_bats_are_found_when_told_where_to_listen(tmp_path, analyze, caplog):
    rate = 96_000
    passes = sine(60, 45_000, rate=rate) * ((np.arange(60 * rate) / rate) % 5 < 1)
    path = wav(tmp_path / "20250301T210000Z.wav", noise(60, rate=rate) + passes, rate)
    analyze(path, path)
    assert ["--shift 41000" in caplog.messages[0], "in 2 of the 2" in caplog.messages[1]] == [True, True]
    (tmp_path / "bats.toml").write_text('[[sources]]\nname = "recordings"\nshift_hertz = 41000')
    [found] = analyze(path, "--config", tmp_path / "bats.toml")
    assert [round(each["start"]) for each in found["occurrences"]] == list(range(0, 60, 5))
    assert analyze(path, "--shift", 41_000, "--state", tmp_path / "state") == [found]
    assert example_wav(tmp_path / "state", found["occurrences"][0]["sound"])


def undo(*arguments):
    return app(["analyze", "--undo", *map(str, arguments)])


def test_an_import_into_the_wrong_source_is_taken_back(tmp_path, analyze):
    state, path = tmp_path / "state", wav(tmp_path / "a.wav", household_samples(2))
    [wrong] = analyze(path, "--state", state, "--start", "2025-03-01T06:00Z", "--source", "hall")
    assert undo(path, "--state", state) == 0
    reader = Reader(state)
    assert not any([reader.sources(), reader.sounds(), reader.occurrences(), reader.gaps(), reader.imported()])
    with pytest.raises(AudiaryError, match="none of these"):
        undo(path, "--state", state)
    assert wrong["occurrences"]


@pytest.mark.parametrize("wrong", ["2015-03-01T07:00Z", "2025-03-01T06:02Z", "2025-03-01T06:30Z", "2035-03-01T07:00Z"])
def test_an_import_with_a_wrong_start_is_taken_back_and_done_again(tmp_path, analyze, capsys, wrong):
    state, samples = tmp_path / "state", household_samples(6).reshape(3, -1)
    first, last, late = (wav(tmp_path / f"{n}.wav", part) for n, part in enumerate(samples))
    analyze(first, "--state", state, "--start", "2025-03-01T06:00Z")
    analyze(last, "--state", state, "--start", "2025-03-01T06:50Z")
    reader = Reader(state)

    def content():
        spans = [[(row.start, row.end) for row in rows] for rows in (reader.gaps(), reader.levels())]
        return spans, [row.start for row in reader.occurrences()], reader.imported(), reader.sources()[0].first_heard

    before = content()
    analyze(late, "--state", state, "--start", wrong)
    assert undo(late, "--state", state) == 0
    assert "Took back 1 recording from 'recordings'" in capsys.readouterr().out
    assert content() == before

    [found] = analyze(late, "--state", state, "--start", "2025-03-01T07:00Z")
    assert found["occurrences"]
    assert [f"{gap.start:%Y %H:%M} {gap.end:%Y %H:%M}" for gap in reader.gaps()] == [
        "2025 06:02 2025 06:50",
        "2025 06:52 2025 07:00",
    ]
    assert reader.sources()[0].last_heard == datetime(2025, 3, 1, 7, 2, tzinfo=UTC)


def test_the_summary_tells_a_duty_cycle_once_and_gives_dates(tmp_path, capsys, paris):
    for number in [*range(8), *range(300, 304)]:
        wav(tmp_path / f"card/{datetime(2025, 3, 1) + timedelta(minutes=10 * number):%Y%m%d_%H%M%S}.wav", noise(5))
    assert app(["analyze", str(tmp_path / "card"), *map(str, paris), "--plot", str(tmp_path / "a.png")]) == 0
    summary = capsys.readouterr().out
    assert "The recorder listened for 5.0 s in every 10 min." in summary
    assert [line.split()[:4] for line in summary.splitlines() if "not recorded" in line] == [
        ["2025-03-01", "01:10:05", "2", "d"]
    ]


def test_a_duty_cycled_card_is_a_day_of_one_place(tmp_path, analyze):
    for number in range(48):
        night = sine(2, 5000, -30) * (number // 12 % 2)
        name = f"{datetime(2025, 3, 1) + timedelta(minutes=30 * number):%Y%m%dT%H%M%SZ}.wav"
        wav(tmp_path / name, noise(2, seed=number) + night)
    [found] = analyze(tmp_path)
    assert [scene["start"] / 3600 for scene in found["scenes"]] == [0, 6, 12, 18]
    assert len({scene["category"] for scene in found["scenes"]}) == 2


@pytest.mark.parametrize("samples", [noise(2), np.zeros(2 * RATE)], ids=["small", "silent"])
def test_what_format_1_imported_is_still_known(tmp_path, samples):
    path, start = wav(tmp_path / "a.wav", samples), datetime(2025, 3, 1, tzinfo=UTC)
    file = ImportedFile(source="a", fingerprint=fingerprint(path), path="elsewhere", start=start, seconds=2)
    assert Ledger([file]).find(Recording(path, 2, start)) == file
    assert Ledger([file]).find(Recording(wav(path, noise(2, seed=1)), 2, start)) is None


@pytest.mark.parametrize(
    ("count", "seconds", "period", "bridged"),
    [
        (10, 5, 600, 3600),
        (10, 300, 3600, 10_800),
        (10, 5, 43_200, 3600),
        (9, 5, 600, None),
        (10, 55, 60, None),
        (10, 300, 86_400, None),
        (10, 1800, 3600, None),
    ],
)
def test_which_cards_are_of_visits(tmp_path, count, seconds, period, bridged):
    starts = (datetime(2025, 3, 1, tzinfo=UTC) + timedelta(seconds=period * number) for number in range(count))
    assert pause_between_visits([Recording(tmp_path, seconds, start) for start in starts]) == bridged


def test_timestamps_that_cannot_be_read_get_one_warning(tmp_path, analyze, caplog, paris):
    (card := tmp_path / "card").mkdir()
    for day in 1, 2:
        wav(card / f"2025030{day}_061500.wav", noise(day), after=guano("March, early"))
    analyze(card, "--state", tmp_path / "state", *paris)
    assert starts(tmp_path / "state") == ["01 05:15", "02 05:15"]
    assert caplog.text.count("'March, early'") == 1
