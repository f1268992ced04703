"""Copying every row that can still be read out of a damaged journal, and owning up to the rest.

A scan stops at the first bad page. So a table is read forwards and backwards, and what lies between the two stops is
halved and tried again, since a search by key passes only the pages on its own path.
"""

import contextlib
import itertools
import logging
import os
import sqlite3
import zlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import msgspec

from audiary import events as ev
from audiary import state as folder
from audiary.journal import files, fold, schema
from audiary.journal.files import FAULTS

log = logging.getLogger(__name__)

Db = sqlite3.Connection
Range = tuple[float, float]

ALWAYS_CHECKED_BYTES = 200_000_000  # reading more would hold up the start for too long on an SD card
# SQLite checks how its pages fit together, but not what a long value holds. These are true of a row that was garbled.
GARBLED = {
    "events": "NOT json_valid(CAST(body AS TEXT))",
    "looks": "NOT json_valid(CAST(profile AS TEXT)) OR NOT json_valid(CAST(coalesce(example, 0) AS TEXT))",
    "saved": """NOT json_valid(CAST(resume AS TEXT))
        OR json_extract(CAST(resume AS TEXT), '$.crc32') != crc32(CAST(engine AS BLOB))""",
}
LEFT_BEHIND = ("journal", "events", "tallies", "edits")  # a new journal has its own id and events, and counts anew
LAST_TIME = 1e11  # seconds since 1970; a later time is garbage
UNTIMED = f"typeof(start) != 'real' OR coalesce(end, start) NOT BETWEEN 0 AND {LAST_TIME}"
HALVINGS = 8  # each one doubles the searches, and finds readable stretches half as long between two bad pages
NOT_HEARD = "not heard"  # the reason of a gap whose own reason was lost


def mend(state: Path) -> Path | None:
    """Replace the journal if it is damaged, and return where the old one is kept. The caller holds the lock."""
    return _replace(state) if _is_damaged(state) else None


def _is_damaged(state: Path) -> bool:
    path = state / folder.JOURNAL
    if not path.exists():
        return False
    try:
        with contextlib.closing(files.read_only(path)) as db:
            if db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] == 0:
                return False
            if db.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID:
                return True
            schema.version(db, path)
            if path.stat().st_size > ALWAYS_CHECKED_BYTES and not (state / files.SUSPECT).exists():
                return False
            db.create_function("crc32", 1, zlib.crc32)
            return db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok" or any(
                db.execute(f"SELECT 1 FROM {table} WHERE {garbled}").fetchone() for table, garbled in GARBLED.items()
            )
    except FAULTS as error:
        if files.is_damage(error):
            return True
        raise


def _replace(state: Path) -> Path:
    """The damaged file stays in place until its copy is whole, so a crash meanwhile loses nothing more."""
    path, new = state / folder.JOURNAL, state / f"{folder.JOURNAL}.new"
    new.unlink(missing_ok=True)
    new.touch(0o600)
    with (
        contextlib.closing(files.read_only(path)) as damaged,
        contextlib.closing(sqlite3.connect(new.absolute().as_uri(), uri=True, isolation_level=None)) as db,
    ):
        db.executescript(f"{files.EVERY_WRITER} PRAGMA journal_mode = OFF;")
        _copy(damaged, db)
    names = (state / f"journal-damaged-{datetime.now(UTC):%Y%m%dT%H%M%S}-{n}.sqlite" for n in itertools.count(1))
    kept = next(name for name in names if not name.exists())
    for suffix in reversed(files.SUFFIXES):
        with contextlib.suppress(FileNotFoundError):
            os.rename(f"{path}{suffix}", f"{kept}{suffix}")
    new.replace(path)
    log.error("The journal was damaged. It is kept as %s, and a new one starts with what could be read of it.", kept)
    return kept


def _copy(damaged: Db, db: Db) -> None:
    """Fill the empty `db`, which ends in today's format."""
    damaged.create_function("crc32", 1, zlib.crc32)
    version = len(schema.MIGRATIONS)
    with contextlib.suppress(*FAULTS):
        damaged.execute("PRAGMA writable_schema = ON")  # or SQLite reads nothing of a file that has lost its end
        version = min(max(damaged.execute("PRAGMA user_version").fetchone()[0], 1), version)
    db.executescript(f"{''.join(schema.MIGRATIONS[:version])}; PRAGMA user_version = {version}; BEGIN;")
    tables = db.execute("SELECT name, sql LIKE '%WITHOUT ROWID' FROM sqlite_master WHERE type = 'table'").fetchall()
    lost: dict[tuple[str, str], list[Range]] = {}
    for table, without_rowid in tables:
        if table not in LEFT_BEHIND and not (table in schema.TIMED_TABLES and without_rowid):
            _Scan(damaged, db, table, "1" if without_rowid else "rowid").whole()
    names = {name for (name,) in db.execute("SELECT name FROM sources UNION SELECT source FROM saved")}
    for source in names | {name for (name,) in db.execute("SELECT source FROM scenes UNION SELECT source FROM sounds")}:
        heard = db.execute("SELECT first_heard, last_heard FROM sources WHERE name = ?", (source,)).fetchone()
        for table, without_rowid in tables:
            if table in schema.TIMED_TABLES and without_rowid:
                lost[table, source] = _Scan(damaged, db, table, "start", source).whole(*heard or ())
    db.execute("COMMIT")
    schema.migrate(db, "The journal")
    db.execute("BEGIN")
    _mend_references(db)
    for (table, source), ranges in lost.items():
        for start, end in {_widened(db, table, source, *each) for each in ranges}:
            _make_up_for(damaged, db, table, source, start, end)
    db.execute("COMMIT")


class _Scan:
    """Copies a table's rows, or one source's, in order of `key`: a column of numbers, or "1" for the first column."""

    def __init__(self, damaged: Db, db: Db, table: str, key: str, source: str | None = None) -> None:
        self._damaged, self._db, self._table, self._key, self._source = damaged, db, table, key, source
        self._garbled = GARBLED.get(table, UNTIMED if table in schema.TIMED_TABLES else "0")

    def whole(self, first: float | None = None, last: float | None = None) -> list[Range]:
        """Returns the ranges of keys in which rows may be lost. `first` and `last` say where to search."""
        if self._key == "1":
            for order in "ASC", "DESC":
                self._read(order, -1, 2)
            return []
        self._likely = first or 0, last or LAST_TIME
        return self._between(-1, LAST_TIME, HALVINGS)

    def _between(self, low: float, high: float, halvings: int) -> list[Range]:
        reached, whole = self._read("ASC", low, high)
        if whole:
            return []
        low, (high, _) = reached, self._read("DESC", reached, high)
        middle = (max(low, self._likely[0]) + min(high, self._likely[1])) / 2
        if not halvings or not low < middle < high:
            return [(low, high)]
        return self._between(low, middle, halvings - 1) + self._between(middle, high, halvings - 1)

    def _read(self, order: str, low: float, high: float) -> tuple[float, bool]:
        """Returns how far it came, and whether that was all the way."""
        key, reached, count = self._key, low if order == "ASC" else high, 0
        where = f"{key} BETWEEN :low AND :high" + " AND source = :source" * bool(self._source)
        query = f"""SELECT {key}, ({self._garbled}) IS TRUE, * FROM {self._table} NOT INDEXED WHERE {where}
            ORDER BY {3 if key == "1" else 1} {order} LIMIT :limit OFFSET :offset"""
        values = {"low": low, "high": high, "source": self._source}
        for limit in -1, 1:  # Python reads one row ahead, so the last before a bad page must be asked for alone
            rows = _Rows(self._damaged, query, {**values, "limit": limit, "offset": count})
            for reached, garbled, *row in rows:  # noqa: B007
                count += 1
                if not garbled:
                    with contextlib.suppress(sqlite3.IntegrityError):
                        self._db.execute(f"INSERT INTO {self._table} VALUES ({', '.join('?' * len(row))})", row)
            if rows.whole and limit < 0:
                return reached, True
        return reached, False


class _Rows:
    """The rows of a query up to the first fault."""

    def __init__(self, db: Db, query: str, values: Any) -> None:
        self._arguments, self._db, self.whole = (query, values), db, False

    def __iter__(self) -> Any:
        with contextlib.suppress(*FAULTS):
            yield from self._db.execute(*self._arguments)
            self.whole = True


def _mend_references(db: Db) -> None:
    """What the rows speak of must exist, if only without its name."""
    db.execute(
        """INSERT OR IGNORE INTO sources (name, first_heard, last_heard)
        SELECT source, min(start), max(end) FROM levels GROUP BY source"""
    )
    for table, column, users in (
        ("sounds", "sound", ("occurrences", "backdrops")),
        ("categories", "category", ("scenes", "episodes")),
    ):
        for user in users:
            named = f"SELECT DISTINCT {column}, source FROM {user} WHERE {column} NOT NULL"
            db.execute(f"INSERT OR IGNORE INTO {table} (id, source) {named}")
    db.execute(
        """UPDATE sounds SET (count, seconds) = (
            SELECT count(*), total(end - start) FROM occurrences WHERE sound = sounds.id)"""
    )
    db.execute(schema.FIND_LONGEST)
    db.execute("DELETE FROM vectors WHERE id NOT IN (SELECT id FROM occurrences WHERE id NOT NULL)")
    db.execute("UPDATE sources SET learned = 0 WHERE name NOT IN (SELECT source FROM saved)")


def _widened(db: Db, table: str, source: str, low: float, high: float) -> Range:
    """From the last readable row before a lost range to the first one after it, within what the source has heard."""
    start, end = db.execute(
        f"""SELECT coalesce((SELECT end FROM {table} WHERE source = ?1 AND start <= ?2 ORDER BY start DESC LIMIT 1),
                (SELECT first_heard FROM sources WHERE name = ?1), 0),
            coalesce((SELECT min(start) FROM {table} WHERE source = ?1 AND start >= ?3),
                (SELECT last_heard FROM sources WHERE name = ?1), 0)""",
        (source, low, high),
    ).fetchone()
    return start, end


def _make_up_for(damaged: Db, db: Db, table: str, source: str, start: float, end: float) -> None:
    """Without this, the diary would say that it was quiet, that nothing was unusual, or that it was listening."""
    if start >= end:
        return
    times = (f"{datetime.fromtimestamp(each, UTC):%Y-%m-%d %H:%M:%S}" for each in (start, end))
    log.error("%s: the journal's %s from %s to %s UTC could not be read.", source, table, *times)
    if table == "occurrences":
        _add_gaps(db, source, start, end, fold.DAMAGED, "gaps")
    elif table == "gaps":
        _add_gaps(db, source, start, end, NOT_HEARD, "levels")
    elif table == "alerts":
        query = """SELECT body FROM events WHERE source = ? AND end >= ? AND start <= ?
            AND instr(body, CAST('"type":"alert"' AS BLOB))"""
        for (body,) in _Rows(damaged, query, (source, start, end)):
            with contextlib.suppress(*FAULTS):  # garbled, or already there
                _restore_alert(db, ev.decode(body))


def _restore_alert(db: Db, alert: Any) -> None:
    query = """SELECT new.id FROM sounds AS old JOIN sounds AS new ON new.id = coalesce(old.merged_into, old.id)
        WHERE old.id = ? AND NOT new.forgotten"""
    (sound,) = db.execute(query, (alert.sound,)).fetchone() or (None,)
    fold.STEPS[ev.Alert](db, msgspec.structs.replace(alert, sound=sound))


def _add_gaps(db: Db, source: str, start: float, end: float, reason: str, but_for: str) -> None:
    """Over all of the range that no row of the table `but_for` covers."""
    query = f"SELECT start, end FROM {but_for} WHERE source = ? AND end > ? AND start < ? ORDER BY start"
    for first, last in [*db.execute(query, (source, start, end)), (end, end)]:
        if first - start >= fold.SEAMLESS:
            db.execute("INSERT OR IGNORE INTO gaps VALUES (?, ?, 0, ?, ?, NULL)", (source, start, first, reason))
        start = max(start, last)
