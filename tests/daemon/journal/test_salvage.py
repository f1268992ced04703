import random
import sqlite3
from contextlib import closing

import pytest

from audiary import events as ev
from audiary.journal import schema
from audiary.journal.fold import DAMAGED
from audiary.journal.writer import Journal
from support.damage import spoil
from support.happenings import alert, at, busy, discovered, make


def write(state):
    with Journal(state) as journal:
        journal.append([discovered(id, name=f"sound {id} " * 5) for id in range(1, 61)])
        journal.append([*busy(0, 1800, sounds=60), make(ev.Gap, 1800, start=1800, end=2400, reason="stopped")])
        journal.append([*busy(2400, 1800, sounds=60), *(alert(time, sound=1) for time in range(10, 1800, 10))])
        return journal.reader


@pytest.mark.parametrize(
    ("choose", "most_lost"),
    [
        (lambda root, leaves: leaves[40:41], 30),
        (lambda root, leaves: [leaves[0], leaves[-1]], 60),
        (lambda root, leaves: random.Random(0).sample(leaves, 6), 180),
        (lambda root, leaves: [root], 2400),
    ],
    ids=["one page", "both ends", "six pages", "the root"],
)
def test_readable_occurrences_stay_and_the_others_become_gaps(tmp_path, choose, most_lost):
    before = write(tmp_path).occurrences()
    spoil(tmp_path, "occurrences", choose)
    with Journal(tmp_path) as journal:
        reader = journal.reader
        after, gaps = set(reader.occurrences()), [gap for gap in reader.gaps() if gap.reason == DAMAGED]
        assert after < set(before)
        assert len(before) - len(after) <= most_lost
        for row in before:
            assert (row in after) != any(gap.start <= row.start and row.end <= gap.end for gap in gaps)
        assert not any(gap.start < at(2000) < gap.end for gap in gaps)
        assert sum(sound.count for sound in reader.sounds()) == sum(row.count for row in reader.tallies()) == len(after)


def test_lost_alerts_come_back_from_their_events(tmp_path):
    before = write(tmp_path).alerts()
    spoil(tmp_path, "alerts", lambda root, leaves: leaves[2:4])
    with Journal(tmp_path) as journal:
        assert journal.reader.alerts() == before


def test_a_lost_gap_is_not_taken_for_quiet(tmp_path):
    write(tmp_path)
    spoil(tmp_path, "gaps", lambda root, leaves: [root])
    with Journal(tmp_path) as journal:
        assert [(gap.start, gap.end) for gap in journal.reader.gaps()] == [(at(1800), at(2400))]


@pytest.mark.parametrize("table", ["sounds", "sources", "occurrences_by_sound"])
def test_other_damage_costs_no_occurrence(tmp_path, table):
    before = write(tmp_path).occurrences()
    spoil(tmp_path, table, lambda root, leaves: [leaves[len(leaves) // 2]])
    with Journal(tmp_path) as journal:
        assert journal.reader.occurrences() == before
        sounds = journal.reader.sounds()
        assert sum(sound.count for sound in sounds) == len(before)
        assert sum(sound.name is not None for sound in sounds) > 45


def test_a_damaged_journal_of_the_first_format_is_salvaged_too(tmp_path):
    with closing(sqlite3.connect(tmp_path / "journal.sqlite")) as db:
        db.executescript(f"PRAGMA page_size = 1024; {schema.MIGRATIONS[0]}; PRAGMA user_version = 1;")
        db.execute("INSERT INTO sources (name, first_heard, last_heard) VALUES ('hall', 1e9, 1e9 + 2000)")
        rows = [(1e9 + 2 * n, n, 1e9 + 2 * n + 1) for n in range(1000)]
        db.executemany("INSERT INTO occurrences VALUES ('hall', ?, ?, ?, 1, -30)", rows)
        db.commit()
    spoil(tmp_path, "occurrences", lambda root, leaves: leaves[5:6])
    with Journal(tmp_path) as journal:
        assert 950 < len({row.id for row in journal.reader.occurrences()}) < 1000
        assert [gap.reason for gap in journal.reader.gaps()] == [DAMAGED]


def test_commits_reach_the_drive_itself_on_macos(tmp_path):
    with Journal(tmp_path) as journal:
        assert journal._db.execute("SELECT * FROM pragma_fullfsync, pragma_synchronous").fetchone() == (1, 2)
