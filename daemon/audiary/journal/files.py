"""The journal's file: opening it, closing it, and setting it aside when it is damaged."""

import contextlib
import itertools
import logging
import os
import sqlite3
import zlib
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from audiary import state as folder
from audiary.journal import schema

log = logging.getLogger(__name__)

SUFFIXES = ("", "-wal", "-shm")
SUSPECT = "journal.suspect"  # asks for a check at the next start
ALWAYS_CHECKED_BYTES = 200_000_000  # reading more would hold up the start for too long on an SD card
SALVAGED = (
    *("saved", "imported", "counters", "sources", "sounds", "looks", "categories", *schema.TIMED_TABLES),
    *("vectors", "lessons", "pupils"),
)
# SQLite checks how its pages fit together, but not what a long value holds. These are true of a row that was garbled.
GARBLED = {
    "events": "NOT json_valid(CAST(body AS TEXT))",
    "looks": "NOT json_valid(CAST(profile AS TEXT)) OR NOT json_valid(CAST(coalesce(example, 0) AS TEXT))",
    "saved": """NOT json_valid(CAST(resume AS TEXT))
        OR json_extract(CAST(resume AS TEXT), '$.crc32') != crc32(CAST(engine AS BLOB))""",
}
FAULTS = (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError)  # the last if SQLite's message quotes damage


def is_damage(error: Exception) -> bool:
    if not isinstance(error, sqlite3.Error):
        return True
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def suspect(state: Path) -> None:
    with contextlib.suppress(OSError):
        (state / SUSPECT).touch()


def read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, isolation_level=None, timeout=30)


def in_memory() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    schema.migrate(db, "The journal")
    return db


def open_for_writing(state: Path) -> tuple[sqlite3.Connection, Path | None]:
    """The connection, and where the damaged journal was put, if there was one. The caller holds the lock."""
    kept = _set_aside(state) if _is_damaged(state) else None
    path = state / folder.JOURNAL
    if not path.exists():
        path.touch(0o600)
    for suffix in SUFFIXES:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            os.chmod(f"{path}{suffix}", folder.file_mode(state))
    db = sqlite3.connect(path.absolute().as_uri(), uri=True, isolation_level=None, check_same_thread=False, timeout=30)
    try:
        # A commit writes a page of each table that it touches, so small pages spare an SD card.
        db.executescript(
            """PRAGMA page_size = 1024; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
            PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 8000000;"""
        )
        schema.migrate(db, path)
        if kept:
            _salvage(path, kept)
    except BaseException:
        db.close()
        raise
    (state / SUSPECT).unlink(missing_ok=True)
    return db, kept


def close(db: sqlite3.Connection, state: Path) -> None:
    """Leave the log's two files in place: a reader who cannot write to the folder needs them and cannot make them."""
    with contextlib.suppress(sqlite3.Error), contextlib.ExitStack() as stack:
        try:
            db.executescript("PRAGMA busy_timeout = 1000; PRAGMA wal_checkpoint(TRUNCATE);")
        finally:
            try:
                # The last connection to close deletes them, unless it is read-only.
                stack.enter_context(contextlib.closing(read_only(state / folder.JOURNAL))).execute(
                    "PRAGMA user_version"
                )
            finally:
                db.close()


def _is_damaged(state: Path) -> bool:
    path = state / folder.JOURNAL
    if not path.exists():
        return False
    try:
        with contextlib.closing(read_only(path)) as db:
            if db.execute("SELECT count(*) FROM sqlite_master").fetchone()[0] == 0:
                return False
            if db.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID:
                return True
            schema.version(db, path)
            if path.stat().st_size > ALWAYS_CHECKED_BYTES and not (state / SUSPECT).exists():
                return False
            db.create_function("crc32", 1, zlib.crc32)
            return db.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok" or any(
                db.execute(f"SELECT 1 FROM {table} WHERE {garbled}").fetchone() for table, garbled in GARBLED.items()
            )
    except FAULTS as error:
        if is_damage(error):
            return True
        raise


def _set_aside(state: Path) -> Path:
    names = (state / f"journal-damaged-{datetime.now(UTC):%Y%m%dT%H%M%S}-{n}.sqlite" for n in itertools.count(1))
    kept = next(name for name in names if not name.exists())
    for suffix in reversed(SUFFIXES):
        with contextlib.suppress(FileNotFoundError):
            os.rename(f"{state / folder.JOURNAL}{suffix}", f"{kept}{suffix}")
    log.error("The journal was damaged. It is kept as %s, and a new one starts with what could be read of it.", kept)
    return kept


def _salvage(new: Path, damaged: Path) -> None:
    """Copy each table that is still whole, so that one bad page does not cost the names and a year's diary."""
    db = sqlite3.connect(new.absolute().as_uri(), uri=True, isolation_level=None, timeout=30)
    with contextlib.closing(db), contextlib.suppress(*FAULTS):
        db.create_function("crc32", 1, zlib.crc32)
        db.execute("PRAGMA writable_schema = ON")  # or SQLite reads nothing of a file that has lost its end
        db.execute("ATTACH ? AS damaged", (f"{damaged.absolute().as_uri()}?mode=ro",))
        for table in SALVAGED:
            rows = f"SELECT * FROM damaged.{table} WHERE ({GARBLED.get(table, 0)}) IS NOT TRUE"
            with contextlib.suppress(*FAULTS):
                db.execute(f"INSERT OR REPLACE INTO main.{table} {rows}")
            if table == "sounds":
                db.execute("UPDATE main.sounds SET count = 0, seconds = 0")  # the occurrences count themselves again
        db.execute("UPDATE main.sources SET learned = 0 WHERE name NOT IN (SELECT source FROM main.saved)")
