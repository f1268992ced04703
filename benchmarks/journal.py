"""What the journal costs: appending, bytes written in a day, and questions with a year in it. Linux only.

python benchmarks/journal.py [--folder DIR]   # a folder on the disk to measure; a tmpfs reports no writes
"""

import argparse
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from audiary.journal.schema import TIMED_TABLES
from audiary.journal.writer import Journal
from audiary.timeline import timeline
from audiary_pipeline.vectors import WIDEST

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.happenings import at, busy, discovered

DAY = 86400
SOUNDS = [discovered(sound) for sound in range(1, 31)]


def cpu_ms(function):
    def once():
        start = time.process_time()
        function()
        return 1000 * (time.process_time() - start)

    return min(once() for _ in range(3))


def appending():
    events = SOUNDS + list(busy(0, 7200))

    def fold():
        with Journal(None) as journal:
            for start in range(0, len(events), 100):
                journal.append(events[start : start + 100])
            timeline(journal.reader, "hall", at(0), 7200)

    print(f"{len(events)} events into memory and out as a timeline: {cpu_ms(fold):.0f} ms of CPU")


def writing(state, every):
    """The worst case, in which no two events share a commit. An hour is measured, in a journal that holds another."""
    with Journal(state) as journal:
        journal.append([*SOUNDS, *busy(0, 3600, every, width=WIDEST)])
    events, size, before = (
        list(busy(3600, 3600, every, width=WIDEST)),
        journal.reader.size(),
        psutil.Process().io_counters(),
    )
    with Journal(state) as journal:
        for event in events:
            journal.append([event])
    written, grown = psutil.Process().io_counters().write_bytes - before.write_bytes, journal.reader.size() - size
    print(
        f"An occurrence every {every} s: {24 * written / 1e6:.0f} MB written and {24 * grown / 1e6:.1f} MB kept a day"
    )


def reading(state, every):
    with Journal(state) as journal:
        journal.append([*SOUNDS, *busy(0, DAY, every)])
    with closing(sqlite3.connect(journal.reader.path)) as db, db:  # the other days are copies of the first
        for table in TIMED_TABLES:
            db.execute(f"CREATE TEMP TABLE day AS SELECT * FROM {table}")
            shift = f"start = start + {DAY}, end = end + {DAY}" + (
                f", id = id + {DAY}" if table in ("scenes", "occurrences") else ""
            )
            for _ in range(364):
                db.execute(f"UPDATE day SET {shift}")
                db.execute(f"INSERT INTO {table} SELECT * FROM day")
            db.execute("DROP TABLE day")
        db.execute("INSERT INTO vectors SELECT id, zeroblob(?) FROM occurrences ORDER BY id", (WIDEST,))
    reader, day, week = journal.reader, (at(200 * DAY), at(201 * DAY)), (at(200 * DAY), at(207 * DAY))
    print(f"A year of {sum(sound.count for sound in reader.sounds())} occurrences: {reader.size() / 1e6:.0f} MB")
    for name, question in {
        "every sound, with counts and last heard": reader.sounds,
        "a day's occurrences": lambda: reader.occurrences(*day),
        "the rest of a day": lambda: [getattr(reader, table)(*day) for table in TIMED_TABLES[1:]],
        "a week's tallies": lambda: reader.tallies(*week),
        "a week of one sound": lambda: reader.occurrences(*week, sound=3),
        "the last 100 of one sound": lambda: reader.occurrences(sound=3, limit=100, newest_first=True),
        "a year's tallies of one sound": lambda: reader.tallies(sound=3),
    }.items():
        print(f"  {name}: {cpu_ms(question):.1f} ms of CPU")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder")
    parser.add_argument("--every", type=float, default=10, help="seconds between occurrences in the year")
    arguments = parser.parse_args()
    appending()
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
        for every in (1.5, 10):
            writing(Path(folder, f"every-{every}"), every)
        reading(Path(folder, "year"), arguments.every)
