"""Moving what a source heard under a wrong clock to its true time. Runs inside the transaction that stores the event.

Times are moved as datetimes, in whole microseconds, so a moved row has the very start that a later revision names.
"""

import sqlite3
from datetime import UTC, datetime

import msgspec

from audiary import events as ev
from audiary.journal.fold import span
from audiary.journal.schema import TIMED_TABLES

TIME_COLUMNS = ("start", "end", "time")  # whichever of these a timed table has
CHUNK = 5000  # events that are in memory at once

Values = dict[str, object]

INSIDE = "source = :source AND start BETWEEN :since AND :until"


def redate(db: sqlite3.Connection, event: ev.Redated, written: int) -> None:
    """`written` is the present, from which the moved events may be replayed for as long as any."""

    def shifted(seconds: float | None) -> float | None:
        return None if seconds is None else (datetime.fromtimestamp(seconds, UTC) + event.shift).timestamp()

    def moved(seconds: float | None) -> float | None:
        return None if seconds is None else event.moved(datetime.fromtimestamp(seconds, UTC)).timestamp()

    db.create_function("shifted", 1, shifted)
    db.create_function("moved", 1, moved)
    values: Values = {"source": event.source, "since": event.since.timestamp(), "until": event.until.timestamp()}
    for table in TIMED_TABLES:
        _move_rows(db, table, event, values)
    db.execute("DELETE FROM gaps WHERE source = :source AND end <= start", values)
    db.execute("DELETE FROM tallies WHERE source = :source AND count = 0", values)
    db.execute("UPDATE sounds SET discovered = moved(discovered) WHERE source = :source", values)
    db.execute("UPDATE sounding SET start = moved(start) WHERE source = :source", values)
    # Imported recordings do not move, and may now be the first or the last that the source has.
    db.execute(
        """UPDATE sources SET
            first_heard = min(moved(first_heard), coalesce((SELECT min(start) FROM levels WHERE source = name), 1e18)),
            last_heard = max(moved(last_heard), coalesce((SELECT max(start) FROM levels WHERE source = name), 0))
        WHERE name = :source""",
        values,
    )
    looks = f"SELECT sound, example FROM looks JOIN sounds ON id = sound WHERE {INSIDE}"
    for sound, stored in db.execute(looks, values).fetchall():
        example = msgspec.json.decode(stored, type=ev.Example[datetime])
        example = msgspec.structs.replace(example, start=event.moved(example.start), end=event.moved(example.end))
        row = msgspec.json.encode(example), example.start.timestamp(), example.end.timestamp(), sound
        db.execute("UPDATE looks SET example = ?, start = ?, end = ? WHERE sound = ?", row)
    _move_events(db, event, values, written)


def _move_rows(db: sqlite3.Connection, table: str, event: ev.Redated, values: Values) -> None:
    columns = [name for _, name, *_ in db.execute(f"PRAGMA table_info({table})") if name in TIME_COLUMNS]
    if table == "gaps":  # one that leads into the range or out of it stretches
        leading_in = "source = :source AND start < :since AND end BETWEEN :since AND :until"
        db.execute(f"UPDATE gaps SET end = max(start, moved(end)) WHERE {leading_in}", values)
        changes = "start = moved(start), end = max(moved(start), moved(end))"
    else:
        changes = ", ".join(f"{name} = shifted({name})" for name in columns)
    # Foremost first, so that no row takes the key of one that has yet to move.
    order = "DESC" if event.seconds > 0 else "ASC"
    starts = db.execute(f"SELECT DISTINCT start FROM {table} WHERE {INSIDE} ORDER BY start {order}", values).fetchall()
    db.executemany(
        f"UPDATE OR REPLACE {table} SET {changes} WHERE source = :source AND start = :start",
        ({"source": event.source, "start": start} for (start,) in starts),
    )


def _move_events(db: sqlite3.Connection, event: ev.Redated, values: Values, written: int) -> None:
    query = f"""SELECT seq, body FROM events WHERE seq > :after AND seq < {event.seq}
        AND source = :source AND end >= :since ORDER BY seq LIMIT {CHUNK}"""
    after, first = 0, event.seq
    while rows := db.execute(query, {**values, "after": after}).fetchall():
        after = rows[-1][0]
        for seq, body in rows:
            old = ev.decode(body)
            if (new := ev.stamp(old, old.source, event.moved)) != old:
                first = min(first, seq)
                if isinstance(new, ev.Gap):
                    new = msgspec.structs.replace(new, end=max(new.start, new.end))
                db.execute(
                    "UPDATE events SET start = ?, end = ?, body = ? WHERE seq = ?", (*span(new), ev.encode(new), seq)
                )
    db.execute("UPDATE events SET written = ?1 WHERE seq >= ?2 AND written != ?1", (written, first))
