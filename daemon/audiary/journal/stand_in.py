"""A copy in memory, in today's format, of a journal that cannot be opened or upgraded for now, as on a full disk.

It is only read, so the file stays the truth. Its ids are those that the file's own upgrade will give.
"""

import contextlib
import sqlite3
from pathlib import Path

from audiary.journal import files, schema

# These are most of a journal, which may be larger than the memory.
ONLY = {"events": "ORDER BY seq DESC LIMIT 10000", "vectors": "ORDER BY id DESC LIMIT 10000"}


def is_needed(path: Path) -> bool:
    with contextlib.suppress(sqlite3.Error), contextlib.closing(files.read_only(path)) as db:
        return schema.version(db, path) < len(schema.MIGRATIONS)
    return True


def make(path: Path) -> sqlite3.Connection:
    try:
        return _copy(path, "ro", "NORMAL")
    except sqlite3.Error as error:
        if not files.lacks_room(error):
            raise
        return _copy(path, "rw", "EXCLUSIVE")  # which keeps the index of the log in memory, and not in a new file


def _copy(path: Path, mode: str, locking: str) -> sqlite3.Connection:
    db = sqlite3.connect(":memory:", uri=True, isolation_level=None, check_same_thread=False, timeout=30)
    with contextlib.ExitStack() as on_failure:
        on_failure.callback(db.close)
        db.executescript(f"PRAGMA temp_store = MEMORY; PRAGMA locking_mode = {locking};")
        db.execute("ATTACH ? AS kept", (f"{path.absolute().as_uri()}?mode={mode}",))
        db.execute("BEGIN")
        if not (version := db.execute("PRAGMA kept.user_version").fetchone()[0]):
            raise sqlite3.OperationalError("the disk is full")  # and there is no journal yet
        # Triggers come after the rows, or they would count them again.
        parts = "SELECT type, name, sql FROM kept.sqlite_master WHERE sql NOT NULL AND name NOT LIKE 'sqlite_%'"
        for kind, name, sql in db.execute(f"{parts} ORDER BY type != 'table'").fetchall():
            db.execute(sql)
            if kind == "table":
                db.execute(f'INSERT INTO main."{name}" SELECT * FROM kept."{name}" {ONLY.get(name, "")}')
        db.commit()
        db.executescript(f"DETACH kept; PRAGMA user_version = {version};")
        schema.migrate(db, path)
        on_failure.pop_all()
    return db
