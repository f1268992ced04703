"""Events folded into tables that hold their final state. Runs inside the transaction that stores the events."""

import sqlite3
from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import groupby
from typing import Any

from msgspec.json import encode

from audiary import events as ev
from audiary.journal import edits, places, unseen

Db = sqlite3.Connection

SEAMLESS = 1.0  # recorders give times in whole seconds, so a smaller difference is no gap
DAMAGED = "lost to damage"  # the reason of a gap where the journal lost what was heard
FILLABLE = ("not recorded", "stopped", DAMAGED)  # gaps that an import may fill in
# These prove that their source was listening, or account for the time when it was not.
HEARD = frozenset(
    {ev.SoundStarted, ev.SoundEnded, ev.SceneStarted, ev.SceneEnded, ev.Level, ev.Gap, ev.SourceUp, ev.EpisodeEnded}
)


def span(event: Any) -> tuple[float, float]:
    """The first and the last moment that an event speaks of."""
    first = last = event.time.timestamp()
    if type(event) is ev.Level:
        return first, first + event.seconds
    if type(event) in (ev.SoundRevised, ev.Erased) or (start := getattr(event, "start", None)) is None:
        return first, last
    return min(first, start.timestamp()), max(last, event.end.timestamp()) if event.end else last


def owner(event: ev.Event) -> str:
    """The source whose rows an event is among. The gap of one room is dated, and erased, with its place."""
    return event.place if type(event) is ev.Gap and event.place else event.source


def fold(db: Db, events: list[ev.Event], spans: list[tuple[float, float]]) -> None:
    for source in {event.source for event in events} - {ev.DAEMON}:
        db.execute("INSERT OR IGNORE INTO sources (name) VALUES (?)", (source,))
        if db.execute("SELECT 1 FROM rooms WHERE room = ? AND until IS NULL", (source,)).fetchone():
            continue  # its place is heard in its stead
        if heard := [s for e, s in zip(events, spans, strict=True) if e.source == source and type(e) in HEARD]:
            note_heard(db, source, min(first for first, _ in heard), max(last for _, last in heard))
    for about_occurrences, group in groupby(events, lambda event: type(event) in (ev.SoundStarted, ev.SoundEnded)):
        if about_occurrences:
            _occurrences(db, list(group))
            continue
        for event in group:
            if step := STEPS.get(type(event)):
                step(db, event)


def note_heard(db: Db, source: str, first: float, last: float) -> None:
    db.execute(
        """INSERT INTO sources (name, first_heard, last_heard) VALUES (?1, ?2, ?3) ON CONFLICT (name) DO UPDATE
        SET first_heard = min(coalesce(first_heard, ?2), ?2), last_heard = max(coalesce(last_heard, ?3), ?3)""",
        (source, first, last),
    )


def fill_gaps(db: Db, source: str, start: float, end: float) -> None:
    """A recording of this time was imported, so it is no longer a gap."""
    [source] = db.execute("SELECT place FROM rooms WHERE room = ? AND until IS NULL", (source,)).fetchone() or [source]
    fillable = f"FROM gaps WHERE source = ?1 AND reason IN {FILLABLE} AND room IS NULL"
    # They do not overlap, so none before the last that starts earlier can reach it. That spares a scan for each file.
    since = f"coalesce((SELECT start {fillable} AND start <= ?2 ORDER BY start DESC LIMIT 1), ?2)"
    where = f"{fillable} AND start >= {since} AND start < ?3 AND end > ?2"
    inside = source, start + SEAMLESS / 2, end - SEAMLESS / 2  # the gap after a recording takes in its last, short tick
    gaps = db.execute(f"SELECT start, seq, end, reason {where}", inside).fetchall()
    db.execute(f"DELETE {where}", inside)
    for first, seq, last, reason in gaps:
        rest = [(source, a, seq, b, reason) for a, b in ((first, start), (end, last)) if b - a >= SEAMLESS]
        db.executemany("INSERT INTO gaps VALUES (?, ?, ?, ?, ?, NULL)", rest)


def _set(db: Db, table: str, id: int, source: str, **columns: object) -> None:
    db.execute(f"INSERT OR IGNORE INTO {table} (id, source) VALUES (?, ?)", (id, source))
    if columns:
        assignments = ", ".join(f'"{column}" = ?' for column in columns)
        db.execute(f"UPDATE OR IGNORE {table} SET {assignments} WHERE id = ?", (*columns.values(), id))


def _place(event: Any) -> tuple[str, float, int, float]:
    return event.source, event.start.timestamp(), event.seq, event.end.timestamp()


def _discovered(db: Db, event: ev.SoundDiscovered[datetime]) -> None:
    _set(db, "sounds", event.sound, event.source, name=event.name, discovered=event.time.timestamp())
    example = event.example
    stored = (encode(example), example.start.timestamp(), example.end.timestamp()) if example else (None, None, None)
    db.execute("INSERT OR REPLACE INTO looks VALUES (?, ?, ?, ?, ?)", (event.sound, encode(event.profile), *stored))


def _described(db: Db, event: ev.SoundDescribed[datetime]) -> None:
    db.execute("UPDATE looks SET profile = ? WHERE sound = ?", (encode(event.profile), event.sound))


def _ranked(db: Db, event: ev.SoundRanked[datetime]) -> None:
    _set(db, "sounds", event.sound, event.source, key=event.key, importance=event.importance, group=event.group)


def _occurrences(db: Db, group: list[Any]) -> None:
    """Most events are these starts and ends, so they go in together, and only those that are left open are noted."""
    _add_occurrences(db, [(event.source, event.seq, event) for event in group if type(event) is ev.SoundEnded])
    started = {}
    for event in group:
        if type(event) is ev.SoundStarted:
            started[event.id] = event.source, event.time.timestamp(), event.sound, event.id, event.room
        elif not started.pop(event.id, None):
            db.execute("DELETE FROM sounding WHERE source = ? AND coalesce(id = ?, TRUE)", (event.source, event.id))
    db.executemany("INSERT OR REPLACE INTO sounding VALUES (?, ?, ?, ?, ?)", started.values())


def _add_occurrences(db: Db, found: list[tuple[str, int, Any]]) -> None:
    """Each comes with its source and the `seq` of its event."""
    db.executemany(
        """INSERT INTO occurrences (source, start, seq, end, sound, level, id, sure, room)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
        [
            (source, it.start.timestamp(), seq, it.end.timestamp(), it.sound, it.level, it.id, it.sure, it.room)
            for source, seq, it in found
        ],
    )
    _keep_vectors(db, (it for _, _, it in found))


def _keep_vectors(db: Db, occurrences: Iterable[Any]) -> None:
    db.executemany(
        "INSERT INTO vectors VALUES (?1, ?2) ON CONFLICT (id) DO UPDATE SET vector = ?2 WHERE vector != ?2",
        [(it.id, it.vector) for it in occurrences if it.vector and it.id],
    )


def _revised(db: Db, event: ev.SoundRevised[datetime]) -> None:
    source, start, seq, end = _place(event)
    where = "FROM occurrences WHERE source = ? AND start >= ? AND start < ?"
    # Most of a revision repeats what is there, and writing only the difference spares time and the disk.
    new = {it.id: it for it in event.occurrences}
    old = {row[0]: row[1:] for row in db.execute(f"SELECT id, end, sound, level, sure {where}", (source, start, end))}
    db.executemany("DELETE FROM occurrences WHERE id = ?", [(id,) for id in old.keys() - new.keys()])
    staying = {id: (it.end.timestamp(), it.sound, it.level, it.sure) for id, it in new.items() if id in old}
    db.executemany(
        """UPDATE occurrences SET end = ?1, sound = iif(checked, sound, ?2), level = ?3, sure = iif(checked, sure, ?4)
        WHERE id = ?5""",
        [(*row, id) for id, row in staying.items() if row != old[id]],
    )
    _keep_vectors(db, (new[id] for id in staying))
    _add_occurrences(db, [(source, seq, it) for id, it in new.items() if id not in old])


def _backdrop_started(db: Db, event: ev.BackdropStarted[datetime]) -> None:
    values = event.source, event.start.timestamp(), event.seq, event.sound, event.level, event.room
    db.execute("INSERT INTO backdrops VALUES (?, ?, ?, NULL, ?, ?, ?)", values)


def _backdrop_ended(db: Db, event: ev.BackdropEnded[datetime]) -> None:
    """The open row keeps its start, which is later than the event's if some of its time was erased."""
    source, _, _, end = _place(event)
    db.execute("DELETE FROM backdrops WHERE source = ? AND end IS NULL AND start >= ?", (source, end))
    db.execute("UPDATE backdrops SET end = ?, level = ? WHERE source = ? AND end IS NULL", (end, event.level, source))


def _masked(db: Db, event: ev.Masked[datetime]) -> None:
    """A long stretch is reported in pieces, which are joined again."""
    source, start, _, end = place = _place(event)
    last = "SELECT max(start) FROM masked WHERE source = ?1 AND start < ?2"
    join = f"UPDATE masked SET end = ?3 WHERE source = ?1 AND start = ({last}) AND end = ?2 AND room IS ?4"
    if not db.execute(join, (source, start, end, event.room)).rowcount:
        db.execute("INSERT INTO masked VALUES (?, ?, ?, ?, ?)", (*place, event.room))


def _move(db: Db, columns: Iterable[tuple[str, str]], old: int, new: int | None) -> None:
    for table, column in columns:
        db.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", (new, old))


SOUND_COLUMNS = (("occurrences", "sound"), ("backdrops", "sound"), ("alerts", "sound"), ("sounding", "sound"))


def _merged(db: Db, event: ev.SoundMerged[datetime]) -> None:
    _set(db, "sounds", event.into, event.source, name=event.name)
    _set(db, "sounds", event.sound, event.source, name=None, merged_into=event.into)
    _move(db, (*SOUND_COLUMNS, ("sounds", "merged_into")), event.sound, event.into)
    db.execute(
        """UPDATE sounds SET suggestion = coalesce(suggestion, old_suggestion),
            discovered = min(coalesce(discovered, old_discovered), coalesce(old_discovered, discovered))
        FROM (SELECT suggestion AS old_suggestion, discovered AS old_discovered FROM sounds WHERE id = ?)
        WHERE id = ?""",
        (event.sound, event.into),
    )
    db.execute("DELETE FROM looks WHERE sound = ?", (event.sound,))


def _forgotten(db: Db, event: ev.SoundForgotten) -> None:
    _set(db, "sounds", event.sound, event.source, name=None, suggestion=None, forgotten=True)
    db.execute("UPDATE occurrences SET checked = 0 WHERE sound = ? AND checked", (event.sound,))
    _move(db, SOUND_COLUMNS, event.sound, None)
    edits.drop_unused_lessons(db)
    db.execute("DELETE FROM looks WHERE sound = ?", (event.sound,))


def _episode(db: Db, event: ev.EpisodeEnded[datetime]) -> None:
    _set(db, "categories", event.category, event.source)
    db.execute("INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?)", (*_place(event), event.category, encode(event.sounds)))


def _scene(db: Db, event: ev.SceneEvent[datetime]) -> None:
    _set(db, "categories", event.category, event.source)
    values = event.scene, event.source, event.start.timestamp(), event.end and event.end.timestamp(), event.category
    db.execute("INSERT OR REPLACE INTO scenes VALUES (?, ?, ?, ?, ?)", values)


def _category_merged(db: Db, event: ev.CategoryMerged[datetime]) -> None:
    _set(db, "categories", event.into, event.source, name=event.name)
    _set(db, "categories", event.category, event.source, name=None, merged_into=event.into)
    columns = ("scenes", "category"), ("episodes", "category"), ("categories", "merged_into")
    _move(db, columns, event.category, event.into)


def _alert(db: Db, e: ev.Alert[datetime]) -> None:
    about = e.reason, e.score, e.sound, e.level, e.repeat, e.rule, e.label
    values = *_place(e), e.time.timestamp(), *about, e.id, e.vector or None, e.urgent
    db.execute(f"INSERT INTO alerts VALUES ({'?, ' * len(values)} 0, 0, ?)", (*values, e.room))


def _alert_judged(db: Db, event: ev.AlertJudged) -> None:
    query = "UPDATE alerts SET normal = iif(?1, NOT ?2, normal), label = iif(?1, label, ?3) WHERE id = ?4"
    db.execute(query, (event.normal or event.undone, event.undone, event.label, event.alert))


def _gap(db: Db, event: ev.Gap[datetime]) -> None:
    values = owner(event), *_place(event)[1:], event.reason, event.place and event.source
    db.execute("INSERT INTO gaps VALUES (?, ?, ?, ?, ?, ?)", values)


def _level(db: Db, event: ev.Level[datetime]) -> None:
    # SQLite stores NaN as NULL, and the row is then left out.
    db.execute(
        "INSERT OR IGNORE INTO levels VALUES (?, ?, ?, ?, ?)", (event.source, *span(event), event.leq, event.peak)
    )


STEPS: dict[type, Callable[[Db, Any], object]] = {
    ev.SoundDiscovered: _discovered,
    ev.SoundDescribed: _described,
    ev.SoundRanked: _ranked,
    ev.SoundNamed: lambda db, e: _set(db, "sounds", e.sound, e.source, name=e.name),
    ev.SoundSuggested: lambda db, e: _set(db, "sounds", e.sound, e.source, suggestion=e.label, confidence=e.confidence),
    ev.SoundIgnored: lambda db, e: _set(db, "sounds", e.sound, e.source, ignored=e.ignored),
    ev.SoundMerged: _merged,
    ev.SoundForgotten: _forgotten,
    ev.SoundRevised: _revised,
    ev.SoundRelabelled: edits.fold_relabelled,
    ev.SoundRestored: edits.fold_restored,
    ev.SoundTaught: edits.fold_taught,
    ev.SoundEdited: edits.fold_edited,
    ev.BackdropStarted: _backdrop_started,
    ev.BackdropEnded: _backdrop_ended,
    ev.Masked: _masked,
    ev.EpisodeEnded: _episode,
    ev.SceneStarted: _scene,
    ev.SceneEnded: _scene,
    ev.SceneRevised: _scene,
    ev.SceneWithdrawn: lambda db, e: db.execute("DELETE FROM scenes WHERE id = ?", (e.scene,)),
    ev.CategoryMerged: _category_merged,
    ev.CategoryNamed: lambda db, e: _set(db, "categories", e.category, e.source, name=e.name),
    ev.Alert: _alert,
    ev.AlertJudged: _alert_judged,
    ev.AlertSeen: unseen.fold_seen,
    ev.Gap: _gap,
    ev.SourceJoined: places.fold_joined,
    ev.SourceLeft: places.fold_left,
    ev.Level: _level,
    ev.SourceRelearning: lambda db, e: db.execute("UPDATE sources SET learned = 0 WHERE name = ?", (e.source,)),
    ev.SourceLearned: lambda db, e: db.execute("UPDATE sources SET learned = 1 WHERE name = ?", (e.source,)),
}
