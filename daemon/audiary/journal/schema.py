"""The journal's tables. Times are seconds since 1970, UTC.

A released migration never changes: a new format is a new entry in MIGRATIONS, and `user_version` counts those applied.
"""

import sqlite3

from audiary.errors import AudiaryError

APPLICATION_ID = int.from_bytes(b"Audi")
TALLY_SECONDS = 1800
SHORT_SECONDS = 30  # that most occurrences stay under
FIND_LONGEST = """UPDATE sources SET longest = max(longest, coalesce(
    (SELECT max(end - start) FROM occurrences WHERE source = name), 0))"""
_LENGTHEN = f"""WHEN new.end - new.start > {SHORT_SECONDS}
    BEGIN UPDATE sources SET longest = max(longest, new.end - new.start) WHERE name = new.source; END"""


def earliest(table: str, source: str, time: str) -> str:
    """An expression for the start before which no row of this table can reach that time."""
    if table == "occurrences":
        return f"{time} - coalesce((SELECT longest FROM sources WHERE name = {source}), 0)"
    return f"coalesce((SELECT max(start) FROM {table} WHERE source = {source} AND start <= {time}), {time})"


def _count(row: str, sign: str) -> str:
    """Trigger statements that add an occurrence to the totals, or take it off."""
    seconds = f"{sign}({row}.end - {row}.start)"
    return f"""
        UPDATE sounds SET count = count {sign} 1, seconds = seconds + {seconds} WHERE id = {row}.sound;
        INSERT INTO tallies VALUES (
            {row}.source, CAST({row}.start / {TALLY_SECONDS} AS INTEGER) * {TALLY_SECONDS},
            coalesce({row}.sound, -1), {sign}1, {seconds}
        ) ON CONFLICT (source, start, sound)
        DO UPDATE SET count = count + excluded.count, seconds = seconds + excluded.seconds;"""


def _number(table: str, kind: str) -> str:
    """Statements that give each row of a table an id, in order of time."""
    return f"""
        ALTER TABLE {table} ADD id INTEGER;
        UPDATE {table} SET id = number FROM (
            SELECT source AS its_source, start AS its_start, seq AS its_seq,
                row_number() OVER (ORDER BY start) AS number
            FROM {table}
        ) WHERE (source, start, seq) = (its_source, its_start, its_seq);
        CREATE INDEX {table}_by_id ON {table} (id);
        INSERT INTO counters SELECT '{kind}', count(*) FROM {table};"""


MIGRATIONS = [
    f"""
    PRAGMA application_id = {APPLICATION_ID};
    CREATE TABLE journal (id TEXT NOT NULL);
    INSERT INTO journal VALUES (lower(hex(randomblob(8))));
    CREATE TABLE counters (kind TEXT PRIMARY KEY, last INTEGER NOT NULL) WITHOUT ROWID;
    -- start and end enclose every time that an event mentions, but for the inner times of a revision or an example.
    CREATE TABLE events (
        seq INTEGER PRIMARY KEY, written INTEGER NOT NULL, source TEXT NOT NULL, start REAL NOT NULL, end REAL NOT NULL,
        body BLOB NOT NULL);
    CREATE TABLE saved (source TEXT PRIMARY KEY, resume BLOB NOT NULL, engine BLOB NOT NULL);
    CREATE TABLE imported (
        source TEXT, fingerprint TEXT, path BLOB NOT NULL, start REAL NOT NULL, seconds REAL NOT NULL,
        PRIMARY KEY (source, fingerprint)) WITHOUT ROWID;
    CREATE TABLE sources (
        name TEXT PRIMARY KEY, first_heard REAL, last_heard REAL, learned INTEGER NOT NULL DEFAULT 0,
        open_start REAL, open_sound INTEGER) WITHOUT ROWID;
    CREATE TABLE sounds (
        id INTEGER PRIMARY KEY, source TEXT NOT NULL, name TEXT, suggestion TEXT, key INTEGER NOT NULL DEFAULT 0,
        importance REAL NOT NULL DEFAULT 0, "group" INTEGER, ignored INTEGER NOT NULL DEFAULT 0,
        count INTEGER NOT NULL DEFAULT 0, seconds REAL NOT NULL DEFAULT 0, discovered REAL,
        merged_into INTEGER, forgotten INTEGER NOT NULL DEFAULT 0);
    CREATE TABLE looks (sound INTEGER PRIMARY KEY, profile BLOB NOT NULL, example BLOB, start REAL, end REAL);
    CREATE TABLE categories (id INTEGER PRIMARY KEY, source TEXT NOT NULL, name TEXT, merged_into INTEGER);
    CREATE TABLE occurrences (
        source TEXT, start REAL, seq INTEGER, end REAL NOT NULL, sound INTEGER, level REAL,
        PRIMARY KEY (source, start, seq)) WITHOUT ROWID;
    CREATE INDEX occurrences_by_sound ON occurrences (sound, start);
    CREATE TABLE tallies (
        source TEXT, start INTEGER, sound INTEGER, count INTEGER NOT NULL, seconds REAL NOT NULL,
        PRIMARY KEY (source, start, sound)) WITHOUT ROWID;
    CREATE TRIGGER occurrence_added AFTER INSERT ON occurrences BEGIN {_count("new", "+")} END;
    CREATE TRIGGER occurrence_removed AFTER DELETE ON occurrences BEGIN {_count("old", "-")} END;
    CREATE TRIGGER occurrence_changed AFTER UPDATE ON occurrences BEGIN {_count("old", "-")} {_count("new", "+")} END;
    CREATE TABLE episodes (
        source TEXT, start REAL, seq INTEGER, end REAL NOT NULL, category INTEGER NOT NULL, sounds BLOB NOT NULL,
        PRIMARY KEY (source, start, seq)) WITHOUT ROWID;
    CREATE INDEX episodes_by_category ON episodes (category, start);
    CREATE TABLE scenes (
        id INTEGER PRIMARY KEY, source TEXT NOT NULL, start REAL NOT NULL, end REAL, category INTEGER NOT NULL);
    CREATE INDEX scenes_by_time ON scenes (source, start, end);
    CREATE TABLE alerts (
        source TEXT, start REAL, seq INTEGER, end REAL NOT NULL, time REAL NOT NULL, reason TEXT NOT NULL, score REAL,
        sound INTEGER, level REAL, repeat INTEGER NOT NULL, rule TEXT, label TEXT,
        PRIMARY KEY (source, start, seq)) WITHOUT ROWID;
    CREATE TABLE gaps (
        source TEXT, start REAL, seq INTEGER, end REAL NOT NULL, reason TEXT NOT NULL,
        PRIMARY KEY (source, start, seq)) WITHOUT ROWID;
    CREATE TABLE levels (
        source TEXT, start REAL, end REAL NOT NULL, leq REAL NOT NULL, peak REAL NOT NULL,
        PRIMARY KEY (source, start)) WITHOUT ROWID;
    """,
    f"""
    DROP TRIGGER occurrence_changed;
    CREATE TRIGGER occurrence_changed AFTER UPDATE OF source, start, end, sound ON occurrences
        BEGIN {_count("old", "-")} {_count("new", "+")} END;
    -- The two ends of an occurrence whose middle was erased share its id.
    {_number("occurrences", "occurrence")}
    {_number("alerts", "alert")}
    ALTER TABLE sources ADD open_id INTEGER;
    ALTER TABLE sounds ADD confidence REAL;  -- in the suggestion
    ALTER TABLE imported ADD shift INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE occurrences ADD sure REAL;
    ALTER TABLE occurrences ADD checked INTEGER NOT NULL DEFAULT 0;  -- the user said which sound it is
    ALTER TABLE alerts ADD vector BLOB;
    CREATE INDEX alerts_by_time ON alerts (time);
    ALTER TABLE alerts ADD urgent INTEGER NOT NULL DEFAULT 0;
    UPDATE alerts SET urgent = 1 WHERE rule NOT NULL;
    ALTER TABLE alerts ADD normal INTEGER NOT NULL DEFAULT 0;  -- the user said so
    -- Apart from the occurrences, so that a search reads nothing else and the diary never reads these.
    CREATE TABLE vectors (id INTEGER PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TRIGGER vector_removed AFTER DELETE ON occurrences BEGIN DELETE FROM vectors WHERE id = old.id; END;
    -- What a user changed and can still undo, and what they taught, for the sources that are yet to learn it.
    CREATE TABLE edits (
        id INTEGER, source TEXT, time REAL NOT NULL, summary TEXT NOT NULL, private BLOB NOT NULL, UNIQUE (id, source));
    CREATE TABLE lessons (id INTEGER PRIMARY KEY, private BLOB NOT NULL);
    CREATE TABLE pupils (
        lesson INTEGER, source TEXT, sound INTEGER NOT NULL, PRIMARY KEY (lesson, source)) WITHOUT ROWID;
    CREATE TABLE backdrops (
        source TEXT, start REAL, seq INTEGER, end REAL, sound INTEGER, level REAL NOT NULL,
        PRIMARY KEY (source, start, seq)) WITHOUT ROWID;
    CREATE INDEX backdrops_by_sound ON backdrops (sound, start);
    CREATE TABLE masked (
        source TEXT, start REAL, seq INTEGER, end REAL NOT NULL, PRIMARY KEY (source, start, seq)) WITHOUT ROWID;
    """,
    f"""
    ALTER TABLE alerts ADD unseen INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX alerts_unseen ON alerts (id) WHERE unseen;
    -- The occurrences that have started and not ended. A source may have several.
    CREATE TABLE sounding (source TEXT, start REAL, sound INTEGER, id INTEGER, room TEXT, PRIMARY KEY (source, start))
        WITHOUT ROWID;
    INSERT INTO sounding SELECT name, open_start, open_sound, open_id, NULL FROM sources WHERE open_start NOT NULL;
    ALTER TABLE sources DROP open_start;
    ALTER TABLE sources DROP open_sound;
    ALTER TABLE sources DROP open_id;
    -- The times of the place between which it has heard a room. `until` is null while the room is one of its own.
    CREATE TABLE rooms (place TEXT, room TEXT, since REAL NOT NULL, until REAL, PRIMARY KEY (place, room))
        WITHOUT ROWID;
    ALTER TABLE occurrences ADD room TEXT;
    ALTER TABLE alerts ADD room TEXT;
    ALTER TABLE backdrops ADD room TEXT;
    ALTER TABLE masked ADD room TEXT;
    ALTER TABLE gaps ADD room TEXT;  -- if only this room of the place was not heard
    -- Occurrences overlap, so a query has to look back by as many seconds as the longest has lasted.
    ALTER TABLE sources ADD longest REAL NOT NULL DEFAULT {SHORT_SECONDS};
    {FIND_LONGEST};
    CREATE TRIGGER long_added AFTER INSERT ON occurrences {_LENGTHEN};
    CREATE TRIGGER long_changed AFTER UPDATE OF start, end ON occurrences {_LENGTHEN};
    UPDATE looks SET profile = CAST(json_set(
        CAST(profile AS TEXT), '$.kind', iif(json_extract(CAST(profile AS TEXT), '$.steadiness'), 'steady', 'programme')
    ) AS BLOB) WHERE json_extract(CAST(profile AS TEXT), '$.seconds') >= 100  -- only a backdrop's was so long
        AND json_extract(CAST(profile AS TEXT), '$.steadiness') IN (0, 1);
    """,
]

# The diary's content. Each has a source, a start and an end.
TIMED_TABLES = ("occurrences", "episodes", "scenes", "alerts", "gaps", "levels", "backdrops", "masked")


def version(db: sqlite3.Connection, path: object) -> int:
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > len(MIGRATIONS):
        raise AudiaryError(f"{path} has format {found}, from a newer Audiary. Upgrade Audiary to open it.")
    return found


def migrate(db: sqlite3.Connection, path: object) -> None:
    """Bring the journal up to date, wholly or not at all."""
    if scripts := MIGRATIONS[version(db, path) :]:
        with db:
            db.executescript(f"BEGIN; {''.join(scripts)}; PRAGMA user_version = {len(MIGRATIONS)};")
