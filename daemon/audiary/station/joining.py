"""Sources join a place with all that they have learned, and leave it with a copy of what it has.

Neither the source nor the place may have a station meanwhile. Each change is one transaction.
"""

import logging
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from audiary import events as ev
from audiary.journal.rows import Saved
from audiary.journal.writer import Journal
from audiary.names import folded
from audiary.settings import Settings
from audiary.settings.sources import Place, SourceSettings
from audiary.shelf import Shelf
from audiary.station.station import Station

log = logging.getLogger(__name__)


class Keeper(NamedTuple):
    settings: Settings
    journal: Journal
    state: Path | None
    write: Callable[[list[ev.Event], list[Saved]], object]  # in one transaction, and waits for it


def arrange(host: Keeper, source: SourceSettings) -> None:
    """Call before a source or a place is heard, so that the journal agrees with the settings about it."""
    places = host.journal.reader.places()
    for room in source.rooms if isinstance(source, Place) else [source]:
        wanted = None if room is source else source.name
        if (had := places.get(room.name)) and had != wanted:
            _leave(host, room.name, had)
        if isinstance(source, Place) and had != wanted:
            _join(host, room.name, source)


def _station(host: Keeper, source: SourceSettings) -> Station:
    host.write(host.journal.left_open(source.name), [])
    return Station(source, host.settings, host.journal, host.state, hearing=False)


def _join(host: Keeper, room: str, place: Place) -> None:
    joined = ev.SourceJoined(time=datetime.now(UTC), source=room, place=place.name)
    if not host.journal.reader.saved(room):
        host.write([joined], [])
        return
    alone, station = _station(host, SourceSettings(name=room)), _station(host, place)
    station.clock.append(alone.clock, station.engine.seconds)
    station.engine.take_in(alone.engine, room)
    if end := max(filter(None, (alone.last_heard, station.last_heard)), default=None):
        station.clock.pin(station.engine.seconds, end - timedelta(seconds=1))
        station.engine.gap(1, "joined")
    firsts: dict[str, int] = {}
    for id, name in [*station.names.items(), *alone.names.items()]:
        if (into := firsts.setdefault(folded(name), id)) != id and id in alone.names:
            station.emit(station.engine.merge(id, into))
    events, saved = station.take(save=True)
    host.write([joined, *events], [replace(each, heard=end) for each in saved])
    for shelf in [Shelf(host.state, "examples"), Shelf(host.state, "clips")] if host.state else []:
        shelf.hand_over(room, place.name)
    log.info("%s has joined %s, with its sounds and its history.", room, place.name)


def _leave(host: Keeper, room: str, place: str) -> None:
    now = datetime.now(UTC)
    events: list[ev.Event] = [ev.SourceLeft(time=now, source=room, place=place)]
    if not host.journal.reader.saved(place):
        host.write(events, [])
        return
    station = _station(host, SourceSettings(name=place))
    sounds, categories = station.engine.renumber(room)
    for sound in host.journal.reader.sounds(place):
        if sound.id in sounds and sound.profile:
            id = sounds[sound.id]
            events.append(ev.SoundDiscovered(time=now, sound=id, profile=sound.profile, example=None, name=sound.name))
            events += [ev.SoundIgnored(time=now, sound=id)] * sound.ignored
            if sound.suggestion:
                events.append(
                    ev.SoundSuggested(time=now, sound=id, label=sound.suggestion, confidence=sound.confidence or 0)
                )
    named = (each for each in host.journal.reader.categories(place) if each.name and each.id in categories)
    events += [ev.CategoryNamed(time=now, category=categories[each.id], name=each.name) for each in named]
    events += [] if station.engine.learning_seconds_left else [ev.SourceLearned(time=now)]
    [saved] = station.take(save=True)[1]
    host.write(
        [replace(each, source=room) for each in events],
        [replace(saved, source=room, resume=saved.resume | {"rooms": []})],
    )
    log.info("%s has left %s, and keeps a copy of its sounds.", room, place)
