"""The journal's file: opening it, closing it, and telling damage from other faults."""

import contextlib
import errno
import os
import sqlite3
from pathlib import Path

import msgspec

from audiary import state as folder
from audiary.journal import schema

SUFFIXES = ("", "-wal", "-shm")
SUSPECT = "journal.suspect"  # asks for a check at the next start
FAULTS = (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError)  # the last if SQLite's message quotes damage
# A commit writes a page of each table that it touches, so small pages spare an SD card.
# On macOS, fsync leaves the data in the drive's cache. `fullfsync` flushes that too, and does nothing elsewhere.
EVERY_WRITER = "PRAGMA page_size = 1024; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;"


def is_damage(error: Exception) -> bool:
    if not isinstance(error, sqlite3.Error):
        return True
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def lacks_room(error: BaseException | None) -> bool:
    """SQLite calls it an I/O error if it cannot make the index of its log."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOSPC, errno.EDQUOT)
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def suspect(state: Path) -> None:
    with contextlib.suppress(OSError):
        (state / SUSPECT).touch()


def read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, isolation_level=None, timeout=30)


def in_memory() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    schema.migrate(db, "The journal")
    return db


def open_for_writing(state: Path) -> sqlite3.Connection:
    """The caller holds the lock."""
    path = state / folder.JOURNAL
    if not path.exists():
        path.touch(0o600)
    for suffix in SUFFIXES:
        with contextlib.suppress(FileNotFoundError, PermissionError):
            os.chmod(f"{path}{suffix}", folder.file_mode(state))
    db = sqlite3.connect(path.absolute().as_uri(), uri=True, isolation_level=None, check_same_thread=False, timeout=30)
    try:
        db.executescript(
            f"""{EVERY_WRITER} PRAGMA journal_mode = WAL;
            PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 8000000;"""
        )
        schema.migrate(db, path)
    except BaseException:
        db.close()
        raise
    (state / SUSPECT).unlink(missing_ok=True)
    return db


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
