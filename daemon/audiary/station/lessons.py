"""Giving a source what the user taught, at once or when the source is first heard."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING

from msgspec.structs import replace

from audiary import events as ev
from audiary.journal import edits
from audiary.names import same

if TYPE_CHECKING:
    from audiary.station.station import Station


def learn(station: "Station", edit: int, name: str, lesson: bytes, *, for_all: bool = False) -> int:
    """Returns the sound. A lesson `for_all` is kept, for the sources that are yet to have it."""
    name = next((known for known in station.names.values() if same(known, name)), name)
    id, made = station.engine.teach(lesson, name)
    named = [replace(e, name=name) if isinstance(e, ev.SoundDiscovered) and e.sound == id else e for e in made]
    taught = ev.SoundTaught(time=datetime.now(UTC), sound=id, edit=edit, private=lesson if for_all else b"")
    station.emit([*named, taught])
    return id


def catch_up(station: "Station") -> None:
    for edit, name, lesson in edits.lessons_due(station.reader, station.name):
        learn(station, edit, name, lesson)
