"""Giving a source what the user taught, at once or when the source is first heard, and what only the journal knows."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from msgspec.structs import replace

from audiary import events as ev
from audiary.journal import edits, moments
from audiary.journal.reader import Reader
from audiary.names import same
from audiary.sources.clock import StreamClock

if TYPE_CHECKING:
    from audiary.station.station import Station
    from audiary_pipeline.engine import Engine, Events

RECALLED = 20  # of a sound's latest occurrences, which stand in for what was lost. Raising it slows the labelling


def learn(
    station: "Station",
    edit: int,
    name: str,
    lesson: bytes,
    *,
    for_all: bool = False,
    heard: tuple[datetime, datetime] | None = None,
) -> int:
    """Returns the sound. A lesson `for_all` is kept, for the sources that are yet to have it.

    `heard` is when the source itself heard what the lesson was made from.
    """
    engine, namesakes = station.engine, [id for id, known in station.names.items() if same(known, name)]
    name = station.names[namesakes[0]] if namesakes else name
    if namesakes and not any(map(engine.knows, namesakes)):  # the journal alone has it, and it must not get a twin
        station.emit(engine.restore(engine.detach(namesakes[0])))
        engine.name("sound", namesakes[0], name)
    id, made = engine.teach(lesson, name, heard=heard and next(iter(station.clock.stretches(*heard)), None))
    named = [replace(e, name=name) if isinstance(e, ev.SoundDiscovered) and e.sound == id else e for e in made]
    taught = ev.SoundTaught(time=datetime.now(UTC), sound=id, edit=edit, private=lesson if for_all else b"")
    station.emit([*named, taught])
    return id


def catch_up(station: "Station") -> None:
    for edit, name, lesson in edits.lessons_due(station.reader, station.name):
        learn(station, edit, name, lesson)


def recall(engine: "Engine", sound: int, reader: Reader, clock: StreamClock) -> "Events":
    """Have an engine that no longer knows a sound learn it from its latest occurrences."""
    if engine.knows(sound):
        return []
    latest = moments.latest_before(reader, None, sound, RECALLED)
    vectors = moments.vectors(reader, (each.id for each in latest))
    return [
        event
        for each in latest
        if each.id in vectors
        for start, end in clock.stretches(each.start, each.end)
        for event in engine.correct(vectors[each.id], start, end, sound=sound, wrong=None)
    ]
