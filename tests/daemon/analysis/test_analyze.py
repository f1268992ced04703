import shutil
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import numpy as np
import pytest
import soundfile

import audiary
from audiary.analysis import importing
from audiary.analysis.plot import COLUMNS, Spectrogram
from audiary.cli import app
from audiary.errors import AudiaryError
from audiary.events import Gap
from audiary.journal.reader import Reader
from audiary.views.playback import example_wav
from audiary_pipeline.features.layout import WIDTH
from support.daemon import household, household_samples, household_wav

RATE = 16_000


def recorder(folder, *names, seconds=60):
    folder.mkdir(exist_ok=True)
    for index, name in enumerate(names):
        samples = household_samples(5)[round(index * seconds * RATE) :][: round(seconds * RATE)]
        soundfile.write(folder / f"{name}.wav", samples, RATE)
    return folder


def test_the_timeline_has_what_was_played(tmp_path):
    found = audiary.analyze(household_wav(tmp_path / "a.wav", 5))
    assert found.seconds == 300
    played = {sound.id: set() for sound in found.sounds}
    for each in found.occurrences:
        played[each.sound].add(household().sound_during(each.start, each.end))
    assert set.union(*played.values()) == {"kettle", "dishes", "tap"}
    assert all(len(names) <= 1 for names in played.values())


def test_an_array_gives_the_same_as_its_file(tmp_path):
    path = household_wav(tmp_path / "a.wav", 2)
    samples, _ = soundfile.read(path, dtype="int16")
    expected = audiary.analyze(path)
    assert expected.occurrences
    for array in (samples, samples / 32768, np.column_stack([samples, samples]), np.vstack([samples, samples])):
        assert audiary.analyze(array, RATE).occurrences == expected.occurrences
    assert audiary.analyze(np.zeros(0), RATE).seconds == 0
    with pytest.raises(AudiaryError, match="sample rate"):
        audiary.analyze(samples)


def test_a_file_shorter_than_a_segment_gives_an_empty_timeline(tmp_path, analyze):
    [found] = analyze(recorder(tmp_path, "blip", seconds=0.35) / "blip.wav")
    assert found["seconds"] == 0.35
    assert not any(found[part] for part in ("sounds", "occurrences", "episodes", "gaps", "scenes", "alerts"))


def test_bad_files_get_a_line_each_and_the_others_go_on(tmp_path, analyze, caplog):
    recorder(tmp_path, "a", "d", seconds=20)
    (tmp_path / "b.wav").touch()
    (tmp_path / "c.wav").write_text("not audio")
    [found] = analyze(tmp_path, tmp_path / "e.wav", status=1)
    assert found["seconds"] == 40
    assert [[name for name in "abcde" if f"{name}.wav" in line] for line in caplog.messages] == [["b"], ["c"], ["e"]]
    assert analyze(tmp_path / "b.wav", status=1) == []


def test_each_path_is_a_source_with_ids_of_its_own(tmp_path, analyze):
    paths = [recorder(tmp_path / name, "x_20240101T100000Z", seconds=150) for name in ("North Field", "south")]
    north, south = analyze(*paths, "--each", "--state", tmp_path / "state")
    assert (north["source"], south["source"]) == ("north-field", "south")
    assert len({sound["id"] for sound in north["sounds"] + south["sounds"]}) == 2 * len(north["sounds"]) > 0


def test_a_folder_is_one_source_in_time_order_with_gaps_between(tmp_path, analyze):
    folder = recorder(tmp_path / "card", "b_20240101T100000Z", "c_20240101T100100Z", "a_20240101T101000Z")
    [found] = analyze(folder, "--state", tmp_path / "state")
    assert found["seconds"] == 660
    assert [(gap["start"], gap["end"]) for gap in found["gaps"]] == [(120, 600)]
    assert found == analyze(folder)[0]


def test_the_ends_of_files_do_not_add_up_to_a_false_gap(tmp_path, analyze):
    starts = [round(2.09 * index) for index in range(25)]
    folder = recorder(tmp_path / "card", *(f"20240101T1000{start:02}Z" for start in starts), seconds=2.09)
    [found] = analyze(folder, "--state", tmp_path / "state")
    assert (found["seconds"], found["gaps"]) == (pytest.approx(52.25), [])
    assert Reader(tmp_path / "state").sources()[0].last_heard.second == 52


def test_importing_twice_adds_nothing_and_a_later_import_goes_on(tmp_path, analyze):
    state, folder = tmp_path / "state", recorder(tmp_path / "card", "20240101T100000Z", seconds=180)
    first = analyze(folder, "--state", state)
    head = Reader(state).head()
    assert analyze(shutil.copytree(folder, tmp_path / "copy"), "--state", state) == first
    assert Reader(state).head() == head

    [later] = analyze(recorder(tmp_path / "next", "20240102T100000Z"), "--state", state)
    assert later["occurrences"]
    assert {each["sound"] for each in later["occurrences"]} <= {sound["id"] for sound in first[0]["sounds"]}
    [gap] = Reader(state).gaps()
    assert (gap.end - gap.start).total_seconds() == pytest.approx(86400 - 180)


def test_an_interrupted_import_resumes(tmp_path, analyze, monkeypatch):
    state = tmp_path / "state"
    folder = recorder(tmp_path / "card", "20240101T100000Z", "20240101T100100Z", "20240101T100200Z")
    hear = importing.Import._hear

    def hear_until_ctrl_c(self, block):
        hear(self, block)
        if self.added == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(importing, "COMMIT_SECONDS", 0)
        patch.setattr(importing.Import, "_hear", hear_until_ctrl_c)
        with pytest.raises(SystemExit, match="130"):
            analyze(folder, "--state", state)
    assert len(Reader(state).imported()) == 2

    [found] = analyze(folder, "--state", state)
    assert (found["seconds"], found["gaps"]) == (180, [])
    occurrences = found["occurrences"]
    assert occurrences[-1]["end"] > 160
    assert all(a["end"] <= b["start"] for a, b in pairwise(occurrences))
    assert sum(level.end.timestamp() - level.start.timestamp() for level in Reader(state).levels()) == pytest.approx(
        180
    )


@pytest.mark.parametrize("heard", [20, 100])
def test_a_file_that_was_still_being_recorded_adds_its_rest(tmp_path, analyze, heard):
    state, folder = tmp_path / "state", recorder(tmp_path / "card", "20240101T100000Z", seconds=150)
    whole = (path := folder / "20240101T100000Z.wav").read_bytes()
    for seconds in (heard, 120, 150, 150):
        path.write_bytes(whole[: 44 + 2 * seconds * RATE])
        [found] = analyze(folder, "--state", state)
        assert (found["seconds"], found["gaps"]) == (seconds, [])
    assert sum((level.end - level.start).total_seconds() for level in Reader(state).levels()) == pytest.approx(150)
    occurrences = found["occurrences"]
    assert occurrences[-1]["end"] > 130
    assert all(a["end"] <= b["start"] for a, b in pairwise(occurrences))
    assert all(household().sound_during(each["start"], each["end"]) for each in occurrences)


def test_importing_a_moved_folder_lets_its_sounds_be_played_again(tmp_path, analyze):
    state, folder = tmp_path / "state", recorder(tmp_path / "card", "20240101T100000Z", seconds=150)
    [found] = analyze(folder, "--state", state)
    sound, moved = found["occurrences"][0]["sound"], folder.rename(tmp_path / "archive")
    assert not example_wav(state, sound)
    assert analyze(moved, "--state", state) == [found]
    assert example_wav(state, sound)


def test_a_journals_sources_are_not_named_by_the_order_of_paths(tmp_path, analyze):
    paths = [recorder(tmp_path / name, "20240101T100000Z", seconds=2) for name in ("site.1", "site.2", "site 2")]
    state = tmp_path / "state"
    assert [each["source"] for each in analyze(*paths[:2], "--each", "--state", state)] == ["site-1", "site-2"]
    assert len(analyze(*paths, "--each")) == 3
    with pytest.raises(AudiaryError, match="Several paths would be the source 'site-2'"):
        analyze(*paths, "--each", "--state", state)


def test_a_journal_gets_no_guessed_time(tmp_path, analyze, caplog):
    state, folder = tmp_path / "state", recorder(tmp_path / "card", "one", "two", seconds=10)
    assert analyze(folder, "--state", state, status=1) == []
    assert "give --start" in caplog.text
    (tmp_path / "tokyo.toml").write_text('timezone = "Asia/Tokyo"')
    analyze(folder, "--state", state, "--start", "2024-05-01 09:00", "--config", tmp_path / "tokyo.toml")
    assert [f"{row.start:%F %T%z}" for row in Reader(state).imported()] == [
        "2024-05-01 00:00:00+0000",
        "2024-05-01 00:00:10+0000",
    ]


def test_earlier_recordings_can_be_imported_later(tmp_path, analyze, caplog):
    state, first = tmp_path / "state", datetime(2024, 1, 1, tzinfo=UTC)

    def add(*minutes, status=0):
        paths = [tmp_path / f"{first + timedelta(minutes=minute):%Y%m%dT%H%M%SZ}.wav" for minute in minutes]
        for minute, path in zip(minutes, paths, strict=True):
            soundfile.write(path, np.roll(household_samples(2), minute), RATE)
        return analyze(*paths, "--state", state, status=status)

    def in_minutes(rows):
        return [tuple(round((time - first).total_seconds() / 60, 2) for time in (row.start, row.end)) for row in rows]

    [known] = add(100, 200)
    [earlier] = add(10, 12, 30)
    add(150, 300)
    add(120)
    add(400)
    assert {each["sound"] for each in earlier["occurrences"]} & {sound["id"] for sound in known["sounds"]}
    assert [(gap["start"], gap["end"]) for gap in earlier["gaps"]] == [(240, 1200)]

    reader = Reader(state)
    heard = [(10, 14), (30, 32), (100, 102), (120, 122), (150, 152), (200, 202), (300, 302), (400, 402)]
    assert in_minutes(reader.gaps()) == [(a[1], b[0]) for a, b in pairwise(heard)]
    for spans in map(in_minutes, (reader.occurrences(), reader.scenes(), reader.levels())):
        assert all(a[1] <= b[0] for a, b in pairwise(spans))
        within = [next(each for each in heard if each[0] <= start <= end <= each[1]) for start, end in spans]
        assert sorted(set(within)) == heard

    reported = [event for event in reader.replay(0, 10_000) if isinstance(event, Gap)]
    assert in_minutes(reported) == [(102, 200), (12, 100), (202, 300), (302, 400)]

    head = reader.head()
    assert add(11, status=1) == []
    assert "another --source" in caplog.text
    assert reader.head() == head


@pytest.mark.parametrize("start", ["yesterday", "9999-12-31T23:59Z"])
def test_a_wrong_start_is_named(start):
    with pytest.raises(AudiaryError, match=start):
        app(["analyze", "a.wav", "--start", start])


def test_the_summary_and_the_plot(tmp_path, capsys):
    path = household_wav(tmp_path / "[red]$a$.wav", 3)
    assert app(["analyze", str(path), "--plot", str(tmp_path / "a.png")]) == 0
    assert "[red]$a$.wav: 3 min, " in capsys.readouterr().out
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(AudiaryError, match=r"\.png"):
        app(["analyze", str(path), "--plot", "picture"])


def test_the_spectrogram_of_a_long_stream_keeps_its_size_and_every_tick():
    spectrogram = Spectrogram()
    for hour in (0, 1, 19):
        spectrogram.add(np.ones((600, WIDTH), np.float32), 3600 * hour)
    assert len(spectrogram._sums) == COLUMNS
    assert (spectrogram._sums.sum(axis=0) == 1800).all()
