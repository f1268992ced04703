"""Each change goes to the source's engine and to the journal, in one transaction."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import TYPE_CHECKING, TypeVar

from audiary import events
from audiary.errors import AudiaryError
from audiary.journal import rows
from audiary.names import checked
from audiary.naming import requests
from audiary.running.host import Host
from audiary.taps.recording.tidying import tidy_examples

if TYPE_CHECKING:
    from audiary.station.station import Listener

Row = TypeVar("Row", rows.Sound, rows.Category)


def name_sound(host: Host, request: requests.NameSound) -> rows.Sound:
    name = None if request.name is None else checked(request.name)
    with _holding(host, _find_sound(host, request.sound).source) as listener:
        id = _find_sound(host, request.sound).id
        listener.engine.name("sound", id, name)
        listener.emit([events.SoundNamed(time=datetime.now(UTC), sound=id, name=name)])
    return _latest(host, id)


def merge_sounds(host: Host, request: requests.MergeSounds) -> rows.Sound:
    with _holding(host, _find_sound(host, request.into).source) as listener:
        sound, into = _find_sound(host, request.sound), _find_sound(host, request.into)
        if sound.id == into.id:
            raise AudiaryError(f"Both are sound {into.id} already. Give two different sounds.")
        if sound.source != into.source:
            raise AudiaryError(
                f"Sound {sound.id} belongs to '{sound.source}' and sound {into.id} to '{into.source}', and each source "
                "keeps its own sounds. Give both the same name instead."
            )
        listener.emit(listener.engine.merge(sound.id, into.id))
        listener.engine.name("sound", into.id, into.name or sound.name)
    return _latest(host, into.id)


def ignore_sound(host: Host, request: requests.IgnoreSound) -> rows.Sound:
    with _holding(host, _find_sound(host, request.sound).source) as listener:
        id = _find_sound(host, request.sound).id
        ignored = events.SoundIgnored(time=datetime.now(UTC), sound=id, ignored=request.ignored)
        listener.emit([ignored, *listener.engine.ignore(id, request.ignored)])
    return _latest(host, id)


def forget_sound(host: Host, request: requests.ForgetSound) -> rows.Sound:
    with _holding(host, _find_sound(host, request.sound).source) as listener:
        sound = _find_sound(host, request.sound)
        listener.emit(
            [*listener.engine.forget(sound.id), events.SoundForgotten(time=datetime.now(UTC), sound=sound.id)]
        )
    tidy_examples(host.state, host.reader)
    return sound


def name_category(host: Host, request: requests.NameCategory) -> rows.Category:
    name = None if request.name is None else checked(request.name)
    with _holding(host, _find_category(host, request.category).source) as listener:
        category = _find_category(host, request.category)
        listener.engine.name("category", category.id, name)
        listener.emit([events.CategoryNamed(time=datetime.now(UTC), category=category.id, name=name)])
    return rows.Category(category.id, category.source, name)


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


@contextmanager
def _holding(host: Host, source: str) -> Iterator["Listener"]:
    """Within this the journal agrees with the engine, so look ids up again: a refit may just have merged them."""
    with host.listener(source) as listener:
        host.write([])
        yield listener
