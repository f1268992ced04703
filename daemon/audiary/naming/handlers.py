"""Each change goes to the source's engine and to the journal, in one transaction."""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, TypeVar

from audiary import events
from audiary.errors import AudiaryError
from audiary.journal import rows
from audiary.names import checked
from audiary.naming import requests
from audiary.station.host import Host
from audiary.taps.recording.tidying import tidy_examples

if TYPE_CHECKING:
    from audiary.station.station import Station

Row = TypeVar("Row", rows.Sound, rows.Category)


def name_sound(host: Host, request: requests.NameSound) -> rows.Sound:
    name = None if request.name is None else checked(request.name)

    def give_name(station: "Station") -> int:
        id = _find_sound(host, request.sound).id
        station.engine.name("sound", id, name)
        station.emit([events.SoundNamed(time=datetime.now(UTC), sound=id, name=name)])
        return id

    return _latest(host, host.change(_find_sound(host, request.sound).source, give_name))


def merge_sounds(host: Host, request: requests.MergeSounds) -> rows.Sound:
    def merge(station: "Station") -> int:
        sound, into = _find_sound(host, request.sound), _find_sound(host, request.into)
        if sound.id == into.id:
            raise AudiaryError(f"Both are sound {into.id} already. Give two different sounds.")
        if sound.source != into.source:
            raise AudiaryError(
                f"Sound {sound.id} belongs to '{sound.source}' and sound {into.id} to '{into.source}', and each source "
                "keeps its own sounds. Give both the same name instead."
            )
        station.emit(station.engine.merge(sound.id, into.id))
        station.engine.name("sound", into.id, into.name or sound.name)
        return into.id

    return _latest(host, host.change(_find_sound(host, request.into).source, merge))


def ignore_sound(host: Host, request: requests.IgnoreSound) -> rows.Sound:
    def ignore(station: "Station") -> int:
        id = _find_sound(host, request.sound).id
        ignored = events.SoundIgnored(time=datetime.now(UTC), sound=id, ignored=request.ignored)
        station.emit([ignored, *station.engine.ignore(id, request.ignored)])
        return id

    return _latest(host, host.change(_find_sound(host, request.sound).source, ignore))


def forget_sound(host: Host, request: requests.ForgetSound) -> rows.Sound:
    def forget(station: "Station") -> rows.Sound:
        sound = _find_sound(host, request.sound)
        station.emit([*station.engine.forget(sound.id), events.SoundForgotten(time=datetime.now(UTC), sound=sound.id)])
        return sound

    sound = host.change(_find_sound(host, request.sound).source, forget)
    tidy_examples(host.state, host.reader)
    return sound


def name_category(host: Host, request: requests.NameCategory) -> rows.Category:
    name = None if request.name is None else checked(request.name)

    def give_name(station: "Station") -> rows.Category:
        category = _find_category(host, request.category)
        station.engine.name("category", category.id, name)
        station.emit([events.CategoryNamed(time=datetime.now(UTC), category=category.id, name=name)])
        return rows.Category(category.id, category.source, name)

    return host.change(_find_category(host, request.category).source, give_name)


def _find_sound(host: Host, id: int) -> rows.Sound:
    return _meant(host.reader.sound(id), id, "sound", "audiary sounds")


def _find_category(host: Host, id: int) -> rows.Category:
    return _meant(host.reader.category(id), id, "category", "audiary categories")


def _meant(found: Row | None, id: int, kind: str, listing: str) -> Row:
    """An id from an old listing follows a merge, but never to something that has a name to lose."""
    if found is None:
        raise AudiaryError(f"There is no {kind} {id}. `{listing}` lists them.")
    if found.id != id and found.name:
        raise AudiaryError(f'{kind.title()} {id} is now part of {kind} {found.id}, "{found.name}". Use that id.')
    return found


def _latest(host: Host, id: int) -> rows.Sound:
    """A refit may already have merged it again."""
    return host.reader.sound(id) or _find_sound(host, id)
