"""Taking things out of the journal: an erased time range, and what has expired. Both run inside a transaction."""

import sqlite3
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from audiary import events as ev
from audiary.journal.fold import SEAMLESS
from audiary.journal.rows import ImportedFile
from audiary.journal.schema import TALLY_SECONDS, TIMED_TABLES
from audiary.settings.journal import JournalSettings

DAY = 86400
UNDO_DAYS = 30  # for which a change can be undone; until then, what was learned of a forgotten sound is kept
Db = sqlite3.Connection

OF_SOURCE = "(:source IS NULL OR source = :source)"
# An instant at the very start is inside, but a stretch that ends there is not.
INSIDE = f"{OF_SOURCE} AND start < :end AND (end > :start OR start >= :start)"
# Each with its columns after `seq`.
SPLIT_BY_ERASING = {
    "occurrences": "end, sound, level, id, sure, checked, room",
    "backdrops": "end, sound, level, room",
    "masked": "end, room",
    "gaps": "end, reason, room",
}
OPEN = 1e18  # stands for the end of a backdrop that goes on, so that it is split like any other


def erase(db: Db, start: datetime, end: datetime, source: str | None, seq: int) -> None:
    """`seq` is that of the event which reports the erasing."""
    values = {"start": start.timestamp(), "end": end.timestamp(), "source": source, "seq": seq}
    db.execute(f"DELETE FROM events WHERE {INSIDE}", values)
    _erase_within_events(db, start, end, values)
    _erase_users_words(db, values)
    # A sound that was heard only in the range is forgotten by now, but was discovered and described later.
    db.execute(
        f"""DELETE FROM events WHERE {OF_SOURCE} AND end >= :start
        AND json_extract(CAST(body AS TEXT), '$.type')
            IN ('sound.discovered', 'sound.described', 'sound.suggested', 'sound.ranked')
        AND json_extract(CAST(body AS TEXT), '$.sound') IN (
            SELECT old.id FROM sounds AS old JOIN sounds AS new ON new.id = coalesce(old.merged_into, old.id)
            WHERE new.forgotten)""",
        values,
    )
    db.execute("UPDATE backdrops SET end = :open WHERE end IS NULL", {"open": OPEN})
    db.execute(f"DELETE FROM vectors WHERE id IN (SELECT id FROM occurrences WHERE {INSIDE})", values)
    # Undoing one could bring back what was learned then. It goes for all its sources, or it would be undone by half.
    db.execute(f"DELETE FROM edits WHERE id IN (SELECT id FROM edits WHERE {OF_SOURCE})", values)
    for table, columns in SPLIT_BY_ERASING.items():
        # What reaches out of the range keeps its outer parts.
        db.execute(
            f"""INSERT OR IGNORE INTO {table} SELECT source, :end, seq, {columns} FROM {table}
            WHERE {INSIDE} AND end > :end""",
            values,
        )
        db.execute(f"UPDATE {table} SET end = :start WHERE {INSIDE} AND start < :start", values)
    db.execute(f"UPDATE scenes SET end = :start WHERE {INSIDE} AND start < :start AND end <= :end", values)
    db.execute(
        f"UPDATE scenes SET start = :end WHERE {OF_SOURCE} AND start >= :start AND start < :end AND end > :end", values
    )
    db.execute(f"DELETE FROM scenes WHERE {INSIDE} AND start >= :start AND end <= :end", values)
    for table in {*TIMED_TABLES} - {"scenes"}:
        db.execute(f"DELETE FROM {table} WHERE {INSIDE}", values)
    db.execute("UPDATE backdrops SET end = NULL WHERE end = :open", {"open": OPEN})
    db.execute("DELETE FROM tallies WHERE count = 0")
    db.execute(
        f"""UPDATE looks SET example = NULL, start = NULL, end = NULL
        WHERE start < :end AND end > :start AND sound IN (SELECT id FROM sounds WHERE {OF_SOURCE})""",
        values,
    )
    db.execute(
        f"UPDATE sounds SET discovered = NULL WHERE {OF_SOURCE} AND discovered >= :start AND discovered < :end", values
    )
    db.execute(
        """INSERT OR IGNORE INTO gaps SELECT name, max(:start, first_heard), :seq, min(:end, last_heard), 'erased', NULL
        FROM sources WHERE (:source IS NULL OR name = :source) AND first_heard < :end AND last_heard > :start""",
        values,
    )


def _erase_within_events(db: Db, start: datetime, end: datetime, values: dict[str, Any]) -> None:
    """Revisions and examples speak of earlier times than their own."""

    def outside(item: Any) -> bool:
        return bool(item.end <= start or item.start >= end)

    changed, gone = [], []
    for seq, body in db.execute(
        f"""SELECT seq, body FROM events WHERE {OF_SOURCE} AND end >= :start
        AND (instr(body, CAST('"occurrences":' AS BLOB)) OR instr(body, CAST('"example":' AS BLOB)))""",
        values,
    ):
        event = cleaned = ev.decode(body)
        if isinstance(event, ev.SoundRevised):
            # Its own edges are those of occurrences, so they move out of the range too.
            first = end if start < event.start < end else event.start
            last = start if start < event.end < end else event.end
            if first >= last:
                gone.append((seq,))
            cleaned = replace(event, start=first, end=last, occurrences=tuple(filter(outside, event.occurrences)))
        elif isinstance(event, ev.SoundDiscovered) and event.example and not outside(event.example):
            cleaned = replace(event, example=None)
        if cleaned != event:
            changed.append((ev.encode(cleaned), seq))
    db.executemany("UPDATE events SET body = ? WHERE seq = ?", changed)
    db.executemany("DELETE FROM events WHERE seq = ?", gone)


def _erase_users_words(db: Db, values: dict[str, Any]) -> None:
    """Later events say, by id, what the user took the range's occurrences and alerts for. Ids tell the time."""
    occurrences, alerts = (
        {id for (id,) in db.execute(f"SELECT id FROM {table} WHERE {INSIDE}", values)}
        for table in ("occurrences", "alerts")
    )
    for seq, body in db.execute(
        f"""SELECT seq, body FROM events WHERE {OF_SOURCE}
        AND json_extract(CAST(body AS TEXT), '$.type')
            IN ('sound.relabelled', 'sound.edited', 'sound.alert_judged', 'sound.alert_seen')""",
        values,
    ).fetchall():
        match event := ev.decode(body):
            case ev.AlertJudged() | ev.AlertSeen() if event.alert not in alerts:
                continue
            case ev.SoundRelabelled() if not occurrences.issuperset(event.ids):
                kept = {id: sure for id, sure in zip(event.ids, event.sure, strict=True) if id not in occurrences}
                cleaned = replace(event, ids=tuple(kept), sure=tuple(kept.values()))
                db.execute("UPDATE events SET body = ? WHERE seq = ?", (ev.encode(cleaned), seq))
            case _:
                db.execute("DELETE FROM events WHERE seq = ?", (seq,))


def forget_imports(
    db: Db, source: str, files: Sequence[ImportedFile], erased: Iterable[tuple[datetime, datetime]]
) -> None:
    """Their time becomes time that was not recorded. A source left with no audio and no work of the user's goes too."""
    db.executemany(
        "DELETE FROM imported WHERE source = ? AND fingerprint = ?", [(f.source, f.fingerprint) for f in files]
    )
    for start, end in erased:
        around = "FROM gaps WHERE source = ? AND end >= ? AND start <= ? AND reason IN ('erased', 'not recorded')"
        values = source, start.timestamp() - SEAMLESS, end.timestamp() + SEAMLESS
        joined = db.execute(
            f"SELECT source, min(start), max(seq), max(end) {around} GROUP BY source", values
        ).fetchall()
        db.execute(f"DELETE {around}", values)
        db.executemany("INSERT INTO gaps VALUES (?, ?, ?, ?, 'not recorded', NULL)", joined)
    first, last = db.execute("SELECT min(start), max(end) FROM levels WHERE source = ?", (source,)).fetchone()
    db.execute("UPDATE sources SET first_heard = ?, last_heard = ? WHERE name = ?", (first, last, source))
    db.execute(
        "DELETE FROM gaps WHERE source = ? AND NOT coalesce(end > ? AND start < ?, FALSE)",
        (source, first and first + SEAMLESS, last and last - SEAMLESS),
    )
    is_users = db.execute(
        """SELECT 1 FROM sounds WHERE source = ?1 AND (name NOT NULL OR ignored)
        UNION ALL SELECT 1 FROM categories WHERE source = ?1 AND name NOT NULL""",
        (source,),
    ).fetchone()
    if first is None and not is_users:
        db.execute("UPDATE sounds SET forgotten = TRUE WHERE source = ? AND merged_into IS NULL", (source,))
        db.execute("DELETE FROM looks WHERE sound IN (SELECT id FROM sounds WHERE source = ?)", (source,))
        for table in ("saved", "categories", *TIMED_TABLES):
            db.execute(f"DELETE FROM {table} WHERE source = ?", (source,))
        rooms = "SELECT room FROM rooms WHERE place = ?1 AND until IS NULL"
        db.execute(f"DELETE FROM sources WHERE name = ?1 OR name IN ({rooms})", (source,))
        db.execute("DELETE FROM rooms WHERE place = ?", (source,))


def expire(db: Db, settings: JournalSettings, now: float) -> None:
    """The latest event always stays, since it carries the sequence number."""
    days = min(settings.replay_days, settings.keep_days or settings.replay_days)
    db.execute(
        """DELETE FROM events WHERE seq < coalesce(
            (SELECT seq FROM events WHERE written >= ? ORDER BY seq LIMIT 1), (SELECT max(seq) FROM events))""",
        (now - days * DAY,),
    )
    db.execute("DELETE FROM edits WHERE time < ?", (now - UNDO_DAYS * DAY,))
    if settings.keep_days:
        _drop_before(db, now - settings.keep_days * DAY)
    if settings.max_megabytes:
        while used_bytes(db) > settings.max_megabytes * 1e6 and (_drop_oldest_events(db) or _drop_oldest_hours(db)):
            pass


def used_bytes(db: Db) -> int:
    pages, free, size = (db.execute(f"PRAGMA {n}").fetchone()[0] for n in ("page_count", "freelist_count", "page_size"))
    return int((pages - free) * size)


def _sources(db: Db) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM sources")]


def _drop_before(db: Db, time: float) -> int:
    rows = [(source, time) for source in _sources(db)]
    query = "DELETE FROM {} WHERE source = ?1 AND start < ?2 AND end <= ?2"
    dropped = sum(
        # An alert that the user called normal is how its sound is known again.
        db.executemany(query.format(table) + " AND NOT normal" * (table == "alerts"), rows).rowcount
        for table in TIMED_TABLES
    )
    db.executemany("DELETE FROM tallies WHERE source = ? AND start < ? AND count = 0", rows)
    return dropped


def _drop_oldest_events(db: Db) -> int:
    """A client that is only just behind can still catch up."""
    return db.execute(
        """DELETE FROM events
        WHERE seq < min((SELECT min(seq) FROM events) + 200, (SELECT max(seq) FROM events) - 1000)"""
    ).rowcount


def _drop_oldest_hours(db: Db) -> int:
    """Never the last day that was heard, however small the limit."""
    ends = [
        row[0]
        for table in TIMED_TABLES
        for source in _sources(db)
        for row in db.execute(
            f"SELECT end FROM {table} WHERE source = ? AND end NOT NULL ORDER BY start LIMIT 1", (source,)
        )
    ]
    if not ends:
        return 0
    (latest,) = db.execute("SELECT max(last_heard) FROM sources").fetchone()
    return _drop_before(db, min(min(ends) + 12 * TALLY_SECONDS, (latest or 0) - DAY))
