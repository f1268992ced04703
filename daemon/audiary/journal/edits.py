"""What users changed and taught: the tables that let a change be undone, and a lesson reach later sources."""

import json
import sqlite3

import msgspec
from msgspec import Struct

from audiary import events as ev
from audiary.journal import rows
from audiary.journal.reader import Reader, utc
from audiary.journal.schema import earliest

Db = sqlite3.Connection

MOST_EDITS = 200  # that can be undone. Raising it keeps more of what was learned of forgotten sounds
# Each lesson, with the sounds that it has become.
LESSONS = """SELECT lesson, now.name FROM pupils JOIN sounds AS taught ON taught.id = pupils.sound
    JOIN sounds AS now ON now.id = coalesce(taught.merged_into, taught.id) WHERE NOT now.forgotten"""


class Former(Struct, frozen=True):
    """What a merge or a forgetting takes from a sound, besides its name and its occurrences."""

    suggestion: str | None
    look: tuple[bytes, bytes | None, float | None, float | None] | None  # its row of `looks`
    parts: list[int]  # the sounds that had been merged into it
    alerts: list[int]
    backdrops: list[int]  # by `seq`
    lessons: list[tuple[int, bytes]]


def former(reader: Reader, sound: rows.Sound) -> bytes:
    """For the `SoundRestored` that would bring this sound back."""

    def column(query: str) -> list[int]:
        return [value for (value,) in reader.select(query, sound.id)]

    looks = reader.select("SELECT profile, example, start, end FROM looks WHERE sound = ?", sound.id)
    return msgspec.msgpack.encode(
        Former(
            sound.suggestion,
            looks[0] if looks else None,
            column("SELECT id FROM sounds WHERE merged_into = ?"),
            column("SELECT id FROM alerts WHERE sound = ?"),
            column("SELECT seq FROM backdrops WHERE sound = ?"),
            lessons_of(reader, sound.id),
        )
    )


def lessons_of(reader: Reader, sound: int) -> list[tuple[int, bytes]]:
    """Those that are kept for later sources, each with its id."""
    query = f"SELECT id, private FROM lessons WHERE id IN (SELECT lesson FROM ({LESSONS} AND now.id = ?))"
    return reader.select(query, sound)


def pupils(reader: Reader, lesson: int) -> list[tuple[str, int, bool]]:
    """Each source that has had a lesson, with the sound that learned it and whether that has had no other."""
    query = """SELECT source, sound, (SELECT count(*) = 1 FROM pupils WHERE sound = own.sound)
        FROM pupils AS own WHERE lesson = ?"""
    return reader.select(query, lesson)


def undoable(reader: Reader) -> list[rows.Edit]:
    """The latest first. Each has the summary of the last source that it changed, which speaks for all."""
    last = "SELECT max(rowid) FROM edits GROUP BY id"
    found = reader.select(f"SELECT id, time, summary FROM edits WHERE rowid IN ({last}) ORDER BY id DESC")
    return [rows.Edit(id, utc(time), summary) for id, time, summary in found]


def records(reader: Reader, edit: int) -> dict[str, bytes]:
    """The `private` field of an edit's event from each source that it changed."""
    return dict(reader.select("SELECT source, private FROM edits WHERE id = ?", edit))


def lessons_due(reader: Reader, source: str) -> list[tuple[int, str, bytes]]:
    """The lessons that a source has not had, each with its id and the name that its sound has by now.

    A lesson whose sounds have all lost their names is due nowhere.
    """
    return reader.select(
        f"""SELECT id, min(name), private FROM lessons JOIN ({LESSONS}) ON lesson = id
        WHERE name NOT NULL AND id NOT IN (SELECT lesson FROM pupils WHERE source = ?) GROUP BY id ORDER BY id""",
        source,
    )


def fold_edited(db: Db, event: ev.SoundEdited) -> None:
    if event.undone:
        db.execute("DELETE FROM edits WHERE id = ? AND source = ?", (event.edit, event.source))
        db.execute("DELETE FROM pupils WHERE lesson = ? AND source = ?", (event.edit, event.source))
        db.execute("DELETE FROM lessons WHERE id = ?", (event.edit,))
        return
    values = event.edit, event.source, event.time.timestamp(), event.summary, event.private
    db.execute("INSERT OR REPLACE INTO edits VALUES (?, ?, ?, ?, ?)", values)
    db.execute("DELETE FROM edits WHERE id <= ?", (event.edit - MOST_EDITS,))


def fold_taught(db: Db, event: ev.SoundTaught) -> None:
    if event.private:
        db.execute("INSERT OR IGNORE INTO lessons VALUES (?, ?)", (event.edit, event.private))
    db.execute("INSERT OR REPLACE INTO pupils VALUES (?, ?, ?)", (event.edit, event.source, event.sound))


def fold_relabelled(db: Db, event: ev.SoundRelabelled) -> None:
    db.executemany(
        "UPDATE occurrences SET sound = ?, checked = ?, sure = ? WHERE id = ?",
        [(event.sound, event.checked, sure, id) for id, sure in zip(event.ids, event.sure, strict=True)],
    )
    _follow_in_episodes(db, event)


def _follow_in_episodes(db: Db, event: ev.SoundRelabelled) -> None:
    """An episode that holds one of these occurrences now lists those of its sounds, and the new one, that are in it."""
    held = f"""SELECT DISTINCT episode.start, episode.end, episode.sounds FROM json_each(?2)
        CROSS JOIN occurrences AS moved ON moved.id = value CROSS JOIN episodes AS episode ON episode.source = ?1
        AND episode.start = {earliest("episodes", "?1", "moved.start")} AND episode.end > moved.start"""
    heard = """SELECT sound FROM occurrences WHERE source = ?1 AND start >= ?2 AND start < ?3 AND sound IN (
        SELECT ?4 UNION SELECT coalesce(merged_into, sounds.id) FROM json_each(?5) JOIN sounds ON sounds.id = value)
        GROUP BY sound ORDER BY sum(end - start) DESC"""
    for start, end, before in db.execute(held, (event.source, json.dumps(event.ids))).fetchall():
        sounds = [id for (id,) in db.execute(heard, (event.source, start, end, event.sound, before.decode()))]
        query = "UPDATE episodes SET sounds = ? WHERE source = ? AND start = ?"
        db.execute(query, (msgspec.json.encode(sounds), event.source, start))


def fold_restored(db: Db, event: ev.SoundRestored) -> None:
    id, was = event.sound, msgspec.msgpack.decode(event.private, type=Former)
    db.execute("UPDATE sounds SET suggestion = ?, merged_into = NULL, forgotten = 0 WHERE id = ?", (was.suggestion, id))
    if was.look:
        db.execute("INSERT OR REPLACE INTO looks VALUES (?, ?, ?, ?, ?)", (id, *was.look))
    db.executemany("UPDATE sounds SET merged_into = ? WHERE id = ?", [(id, part) for part in was.parts])
    db.executemany("UPDATE alerts SET sound = ? WHERE id = ?", [(id, alert) for alert in was.alerts])
    db.execute(
        "UPDATE backdrops SET sound = ? WHERE seq IN (SELECT value FROM json_each(?))", (id, json.dumps(was.backdrops))
    )
    db.executemany("INSERT OR IGNORE INTO lessons VALUES (?, ?)", was.lessons)


def drop_unused_lessons(db: Db) -> None:
    db.execute(f"DELETE FROM lessons WHERE id NOT IN (SELECT lesson FROM ({LESSONS}))")
