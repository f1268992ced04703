"""Which sources are the rooms of which place, what joining does to their history, and a reader's view of one room.

A place is a source, whose rows say in which room they happened. The gaps of single rooms are among its gaps.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from audiary import events as ev

Db = sqlite3.Connection

# A place has one of these at a time, so a room's own stay under its name wherever the place already has some.
ONE_AT_A_TIME = ("scenes", "episodes", "levels", "gaps", "backdrops", "masked")
IN_ROOMS = ("occurrences", "alerts", "backdrops", "masked")


def fold_joined(db: Db, event: ev.SourceJoined) -> None:
    values: dict[str, object] = {"room": event.source, "place": event.place, "seq": event.seq}
    db.execute("INSERT OR IGNORE INTO sources (name) VALUES (:place)", values)
    heard = "SELECT first_heard, last_heard FROM sources WHERE name = ?"
    (first, last), (since, until) = (db.execute(heard, (name,)).fetchone() for name in (event.source, event.place))
    db.execute(
        "INSERT INTO rooms VALUES (:place, :room, :since, NULL) ON CONFLICT DO UPDATE SET until = NULL",
        values | {"since": first or 0},
    )
    for table in "occurrences", "alerts":
        db.execute(f"UPDATE OR IGNORE {table} SET source = :place, room = :room WHERE source = :room", values)
    for table in "sounds", "categories", "pupils":
        db.execute(f"UPDATE OR IGNORE {table} SET source = :place WHERE source = :room", values)
    db.execute("DELETE FROM edits WHERE id IN (SELECT id FROM edits WHERE source = :room)", values)
    db.execute("DELETE FROM saved WHERE source = :room", values)
    db.execute("DELETE FROM tallies WHERE source = :room", values)
    if first is not None:
        _take_in(db, values | {"first": first, "last": last, "since": since or last, "until": until or last})
    db.execute("UPDATE sources SET first_heard = NULL, last_heard = NULL, learned = 0 WHERE name = :room", values)


def _take_in(db: Db, values: dict[str, object]) -> None:
    """The room was heard from `first` to `last`, and the place from `since` to `until`."""
    for table in ONE_AT_A_TIME:
        room = ", room = :room" * (table in IN_ROOMS)
        outside = "source = :room AND start >= :first AND (end <= :since OR start >= :until)"
        db.execute(f"UPDATE OR IGNORE {table} SET source = :place{room} WHERE {outside}", values)
    db.execute(
        """INSERT OR IGNORE INTO gaps SELECT :place, start, seq, end, reason, NULL FROM (
            SELECT start, seq, :since AS end, reason FROM gaps WHERE source = :room AND gaps.end > :since
            UNION ALL SELECT :until, seq, end, reason FROM gaps WHERE source = :room AND start < :until
            UNION ALL SELECT min(:last, :until), :seq, max(:first, :since), 'not recorded'
        ) WHERE start < end AND end > min(:first, :since) AND start >= min(:first, :since)""",
        values,
    )
    db.execute(
        """UPDATE sources SET first_heard = min(:first, :since), last_heard = max(:last, :until),
            (longest, learned) = (SELECT max(longest), max(learned) FROM sources WHERE name IN (:room, :place))
        WHERE name = :place""",
        values,
    )


def fold_left(db: Db, event: ev.SourceLeft) -> None:
    query = """UPDATE rooms SET until = coalesce((SELECT last_heard FROM sources WHERE name = place), 0)
        WHERE room = ? AND until IS NULL"""
    db.execute(query, (event.source,))


@contextmanager
def narrowed(db: Db, room: str | None) -> Iterator[None]:
    """Puts views in front of the tables, in which a room is the only source and has all that its places heard there."""
    if room:
        _add_views(db, room)
    try:
        yield
    finally:
        for (view,) in db.execute("SELECT name FROM sqlite_temp_master").fetchall() if room else ():
            db.execute(f"DROP VIEW temp.{view}")


def _add_views(db: Db, room: str) -> None:
    """Names are slugs, and so safe in SQL."""
    name, own = f"'{room}'", f"source = '{room}'"
    stays = db.execute("SELECT place, since, coalesce(until, 1e18) FROM main.rooms WHERE room = ?", (room,)).fetchall()
    left = max(until for *_, until in stays)

    def view(table: str, *wheres: str, columns: str = "", read: str = "") -> None:
        known = (column for _, column, *_ in db.execute(f"PRAGMA main.table_info({table})"))
        columns = columns or ", ".join(
            {"source": f"{name} AS source", "room": "NULL AS room" if table == "gaps" else "room"}.get(it, f'"{it}"')
            for it in known
        )
        parts = (f"SELECT {columns} FROM main.{read or table} WHERE {where}" for where in wheres)
        db.execute(f"CREATE TEMP VIEW {table} AS {' UNION ALL '.join(parts)}")

    here = [f"source = '{place}' AND room = {name}" for place, *_ in stays]
    during = [
        f"source = '{place}' AND coalesce(end, 1e18) > {since} AND start < {until}" for place, since, until in stays
    ]
    for table in IN_ROOMS:
        view(table, own, *here)
    for table in "scenes", "episodes", "levels":
        view(table, f"{own} AND start >= {left}", *during)
    view("gaps", own, *here, *(f"{where} AND room IS NULL" for where in during))
    tally = f"{name} AS source, start, coalesce(sound, -1) AS sound, 1 AS count, end - start AS seconds"
    view("tallies", own, *here, columns=tally, read="occurrences")
    names = ", ".join([name, *(f"'{place}'" for place, *_ in stays)])
    for table in "sounds", "categories":
        view(table, f"source IN ({names})")
    view("imported", own)
    view("rooms", "FALSE")
    heard = f"""{name} AS name, max(min(first_heard), {min(since for _, since, _ in stays)}) AS first_heard,
        max(iif(name = {name}, last_heard, min(last_heard, {left}))) AS last_heard, max(learned) AS learned,
        max(longest) AS longest"""
    view("sources", f"main.sources.name IN ({names})", columns=heard)
