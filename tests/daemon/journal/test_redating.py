import sqlite3
from contextlib import closing

import pytest

from audiary import events as ev
from audiary.journal.schema import TIMED_TABLES
from audiary.journal.writer import Journal
from audiary.settings.journal import JournalSettings
from support.computer import DAY, YEAR, FakeComputer
from support.happenings import ORIGIN, alert, at, busy, discovered, heard, make, revised


def evening(start, since):
    """A run of an hour after a stop, with a row in every timed table, and a sound and a scene left open."""
    return [
        make(ev.Gap, since, start=since, end=start, reason="stopped"),
        *(ev.stamp(event, "hall", lambda time: time + (at(start) - ORIGIN)) for event in busy(0, 1860, every=30)),
        discovered(40, start + 2000, (start + 1900, start + 1901, b"picture")),
        *heard(40, start + 2010.25, start + 2012),
        alert(start + 2020),
        make(ev.BackdropStarted, start + 2100, start=start + 2100, end=None, sound=2, level=-30.0),
        make(ev.Masked, start + 2200, start=start + 2100, end=start + 2200),
        make(ev.SceneStarted, start + 3000, scene=99, start=start + 3000, end=None, category=9),
        heard(1, start + 3500, start + 3600)[0],
    ]


def contents(state):
    with closing(sqlite3.connect(state / "journal.sqlite")) as db:
        # A move is one event more, so `seq` is left out.
        found = {}
        for table in *TIMED_TABLES, "tallies", "sources", "sounds", "looks":
            columns = ", ".join(f'"{row[1]}"' for row in db.execute(f"PRAGMA table_info({table})") if row[1] != "seq")
            found[table] = db.execute(f"SELECT {columns} FROM {table} ORDER BY 1, 2, 3").fetchall()
        return found


@pytest.mark.parametrize("error", [2 * YEAR + 0.123, -DAY / 2, 60, -60])
def test_after_a_move_the_journal_is_as_if_the_clock_had_been_right(tmp_path, error):
    def write(state, error):
        move = ev.Redated(
            time=at(DAY + 3600), source="hall", since=at(DAY + error - 1), until=at(DAY + error + 3600), seconds=-error
        )
        with Journal(state) as journal:
            journal.append([*heard(1, 0, 1), *heard(3, DAY + error, DAY + error + 1, source="shed")])
            later = revised(DAY + 3601, DAY + 2010.25, DAY + 2013, (2, DAY + 2010.25, DAY + 2012))
            journal.append([*evening(DAY + error, 1), move, later])
            journal.append([ev.Redated(time=at(0), source="shed", since=move.since, until=move.until, seconds=-error)])
            return [event for event in journal.reader.replay(0) if not isinstance(event, ev.Redated)]

    wrong, right = write(tmp_path / "wrong", error), write(tmp_path / "right", 0)
    assert [ev.encode(event).replace(wrong[0].journal.encode(), right[0].journal.encode()) for event in wrong] == [
        ev.encode(event) for event in right
    ]
    assert contents(tmp_path / "wrong") == contents(tmp_path / "right")
    assert all(contents(tmp_path / "right").values())


def test_a_move_leaves_other_sources_alone():
    with Journal(None) as journal:
        journal.append([*heard(1, 5, 6), *heard(2, 5, 6, source="shed")])
        journal.append([ev.Redated(time=at(99), source="hall", since=at(0), until=at(9), seconds=90)])
        assert [(row.source, row.start) for row in journal.reader.occurrences()] == [("shed", at(5)), ("hall", at(95))]


@pytest.fixture
def month(tmp_path):
    """Opens a journal that keeps 30 days, and holds an alert from each of the last 30."""
    computer = FakeComputer(at(30 * DAY).timestamp())
    with Journal(tmp_path, computer=computer) as journal:
        journal.append(alert(day * DAY + DAY / 2) for day in range(30))
    return computer, lambda: Journal(tmp_path, JournalSettings(keep_days=30), computer)


def run(journal, computer, seconds):
    for _ in range(int(seconds / 600)):
        computer.wait(600)
        journal.expire()
    return len(journal.reader.alerts())


@pytest.mark.parametrize("error", [2 * YEAR, 3 * DAY, -56 * YEAR])
def test_nothing_expires_by_a_jump_of_the_clock(month, error):
    computer, reopen = month
    for _ in range(5):
        computer.reboot(error=error)
        with reopen() as journal:
            journal.expire()
            assert run(journal, computer, 600) == len(journal.reader.replay(0)) == 30
    computer.reboot()
    with reopen() as journal:
        computer.error = error
        assert run(journal, computer, 3600) == 30
        computer.error = 0
        assert run(journal, computer, DAY) == 29


def test_expiry_catches_up_after_a_long_stop(month):
    computer, reopen = month
    computer.reboot(off=3 * DAY)
    with reopen() as journal:
        assert run(journal, computer, DAY) == 26
    computer.reboot(off=20 * DAY)
    computer.has_server = True
    with reopen() as journal:
        journal.expire()  # the sources have yet to move what an earlier clock misdated
        assert len(journal.reader.alerts()) == 26
        assert run(journal, computer, 600) == 6
