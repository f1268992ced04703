"""A source under a clock that is set while it listens, from its samples to the journal, the clips and the diaries."""

import os
import time
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import pytest

from audiary import events as ev
from audiary.journal.writer import Journal
from audiary.running.erasing import erase
from audiary.running.taps import tap_parts
from audiary.running.worker import Worker
from audiary.settings import Settings
from audiary.settings.journal import JournalSettings
from audiary.settings.recording import ClipSettings, ExampleSettings
from audiary.settings.rules import Rule
from audiary.settings.sources import SourceSettings
from audiary.shelf import Shelf
from audiary.sources.items import Audio
from audiary.sources.muting import with_muting
from audiary.station.host import Host
from audiary.station.station import Station
from audiary.taps.recording.requests import Erase
from audiary.views.diary.folder import write_day
from audiary.views.diary.service import follow_moves
from audiary.wire.hub import Hub
from support.computer import DAY, YEAR, FakeComputer
from support.daemon import household_samples

HALL = SourceSettings(name="hall")
SETTINGS = Settings(
    journal=JournalSettings(keep_days=365),
    clips=ClipSettings(alerts=True, keep_speech=True),
    examples=ExampleSettings(save=True),
    rules=(Rule(name="loud", above_db=-45, cooldown_minutes=0),),
)
TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
BOOTED_IN_1970 = 600 - TODAY.timestamp()


class Home:
    live, finite = True, False

    def __init__(self, state):
        self.state, self.computer, self.published = state, FakeComputer(TODAY.timestamp()), []

    def run(self, *steps, ending="done"):
        """Each step is some seconds of the household, samples, or a function to call."""
        self._steps = steps
        with Journal(self.state, SETTINGS.journal, self.computer) as journal, Hub(journal) as self.hub:
            self.reader = journal.reader
            self.hub.listen(self.published.append)
            self.hub.listen(partial(follow_moves, self.reader))
            journal.append(journal.left_open())
            station = Station(HALL, SETTINGS, journal, self.state, tap_parts(), live=True)
            self.worker = Worker(HALL, self, station, self.hub, lambda: None)
            self.worker.run()
            assert self.worker.status.state == ending

    def __iter__(self):
        return with_muting(self._items(), 10)

    def stop(self):
        pass

    def _items(self):
        heard = 0
        for step in self._steps:
            if callable(step):
                step()
                continue
            samples = household_samples(3)[heard : (heard := heard + step * 16_000)] if isinstance(step, int) else step
            for block in samples.reshape(-1, 16_000):
                self.computer.wait(1)
                yield Audio(block, self.computer.steady - 1)

    def correct(self):
        self.computer.error = 0

    def write_diary(self):
        self.hub.flush()
        day = self.reader.sources()[0].last_heard.date()
        write_day(self.reader, self.state / "diary", day, UTC, "md")

    def erase(self, start, end):
        with Journal(self.state, SETTINGS.journal, self.computer) as journal:
            return erase(Host(SETTINGS, self.state, journal), Erase(start=start, end=end))

    def times(self):
        """Of all that is kept, in seconds of the day."""
        reader = self.reader
        tables = reader.occurrences, reader.scenes, reader.alerts, reader.gaps, reader.levels
        found = {table.__name__: table() for table in tables}
        found |= {kind: Shelf(self.state, kind).files() for kind in ("clips", "examples")}
        return {
            name: [(time - TODAY).total_seconds() for row in rows for time in (row.start, row.end)]
            for name, rows in found.items()
        }


def evening(state, error):
    home = Home(state)
    home.run(30, home.write_diary)
    home.computer.reboot(off=3600, error=error)
    home.run(100, home.write_diary, home.correct, 80)
    home.computer.wait(600)
    home.run(5, home.write_diary)
    return home


@pytest.fixture(scope="module")
def right(tmp_path_factory):
    return evening(tmp_path_factory.mktemp("right"), 0)


@pytest.mark.parametrize("error", [2 * YEAR, -DAY, BOOTED_IN_1970], ids=["ahead", "behind", "1970"])
def test_a_clock_that_is_corrected_leaves_everything_as_a_right_one_would(tmp_path, right, error):
    home = evening(tmp_path, error)
    assert all(right.times().values())
    for name, times in home.times().items():
        # The minutes of levels are those of the stream, in which a gap has the length that it seemed to have.
        assert times == pytest.approx(right.times()[name], abs=60 if name == "levels" else 0.01), name
    assert [path.name for path in (tmp_path / "diary").iterdir()] == [f"audiary-{TODAY.date()}.md"]
    assert all(TODAY <= event.time < TODAY + timedelta(hours=2) for event in home.reader.replay(0, 9999))

    told = []  # what a subscriber makes of it
    for event in home.published:
        if isinstance(event, ev.Alert):
            told.append(event.time)
        elif isinstance(event, ev.Redated):
            told = list(map(event.moved, told))
    assert told == [alert.time for alert in home.reader.alerts()]


def test_erasing_by_the_real_times_finds_what_was_heard_in_1970_with_no_start_between(tmp_path):
    home = Home(tmp_path)
    home.computer.error = BOOTED_IN_1970
    home.run(100, home.write_diary)
    evening = TODAY - timedelta(minutes=1), TODAY + timedelta(hours=1)
    assert home.erase(*evening).misdated == ["hall"]
    home.correct()
    done = home.erase(*evening)
    assert (done.misdated, done.left, done.clips > 0) == ([], [], True)
    assert [name for name, times in home.times().items() if times] == ["gaps"]
    assert not list((tmp_path / "diary").glob("*1970*"))


def test_a_later_boot_brings_back_what_was_dated_in_the_future(tmp_path):
    home = Home(tmp_path)
    home.run(30)
    home.computer.reboot(off=3600, error=2 * YEAR)
    home.run(30)
    home.computer.reboot(off=60)
    home.run(30)
    assert home.times()["gaps"] == pytest.approx([30, 3689, 3719, 3720], abs=0.1)
    assert all(times == sorted(times) for name, times in home.times().items() if name in ("scenes", "levels"))
    assert max(max(times, default=0) for times in home.times().values()) == pytest.approx(3750, abs=0.1)


@pytest.mark.parametrize("error", [2 * YEAR, BOOTED_IN_1970], ids=["ahead", "1970"])
def test_a_crash_under_a_wrong_clock_leaves_nothing_behind(tmp_path, error):
    home = Home(tmp_path)
    home.run(30)
    home.computer.reboot(off=3600, error=error)
    home.run(80, lambda: 1 / 0, ending="failed")
    home.computer.wait(600)
    home.correct()
    home.run(30)
    times = home.times()
    crash = pytest.approx(3680, abs=30)  # the last thing journalled, which is up to a minute before it
    assert times["gaps"] == [pytest.approx(30), pytest.approx(3630), crash, pytest.approx(4310)]
    assert times["scenes"] == sorted(times["scenes"])
    assert all(0 <= time < 31 or 3629 < time < 4341 for each in times.values() for time in each)


def test_a_step_of_a_clock_that_was_known_to_be_right_is_a_gap_and_not_quiet(tmp_path):
    home = Home(tmp_path)
    home.computer.has_server = True
    home.run(30, lambda: setattr(home.computer, "true", home.computer.true + 36_000), 30)
    assert home.times()["gaps"] == pytest.approx([30, 36_030], abs=0.1)
    assert all((scene.end - scene.start).total_seconds() < 60 for scene in home.reader.scenes())


def test_a_leap_that_is_undone_leaves_no_gap(tmp_path):
    home = Home(tmp_path)
    home.run(30, lambda: setattr(home.computer, "error", 2 * YEAR), 12, home.correct, 30)
    times = home.times()
    assert (times["gaps"], times["levels"][-1]) == ([], pytest.approx(72, abs=0.01))
    assert all(0 <= time <= 72.01 for each in times.values() for time in each)
    assert home.erase(TODAY + timedelta(seconds=20), TODAY + timedelta(seconds=60)).clips


def test_no_clip_expires_by_a_jump_of_the_clock(tmp_path, monkeypatch):
    home = Home(tmp_path)
    home.run(30)
    before = Shelf(tmp_path, "clips").files()
    for clip in before:
        os.utime(clip.path, (home.computer.true, home.computer.true))
    home.computer.reboot(error=2 * YEAR)
    monkeypatch.setattr(time, "time", lambda: sum(home.computer.read()))
    home.run(30)
    assert {*before} < {*Shelf(tmp_path, "clips").files()}
    assert before


def test_the_time_of_a_dead_microphone_is_a_gap(tmp_path):
    home = Home(tmp_path)
    home.run(20, np.zeros(130 * 16_000, np.float32), 20)
    gaps = home.reader.gaps()
    assert {gap.reason for gap in gaps} == {"muted"}
    assert sum((gap.end - gap.start).total_seconds() for gap in gaps) == pytest.approx(130, abs=1)
    assert min(level.leq for level in home.reader.levels()) > -70
    assert home.times()["gaps"][0] == pytest.approx(20, abs=1)
