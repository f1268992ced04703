"""Naming, merging, ignoring and forgetting. Each goes to the source's engine and to the journal in one transaction."""

from typing import TYPE_CHECKING

from audiary.errors import AudiaryError
from audiary.journal import rows
from audiary.names import checked
from audiary.naming import requests
from audiary.naming.editing import Editing, called, find_category, find_sound
from audiary.naming.merging import lost_name, would_hide
from audiary.station.host import Host
from audiary.taps.recording.tidying import tidy_examples

if TYPE_CHECKING:
    from audiary.station.station import Station


def name_sound(host: Host, request: requests.NameSound) -> rows.Sound:
    name = None if request.name is None else checked(request.name)

    def give_name(station: "Station") -> int:
        sound, editing = find_sound(host.reader, request.sound), Editing(station)
        editing.name(sound.id, sound.name, name)
        if name != sound.name:
            editing.finish(host.journal.new_id("edit"), _renaming(f"sound {sound.id}", sound.name, name))
        return sound.id

    return _latest(host, host.change(find_sound(host.reader, request.sound).source, give_name))


def merge_sounds(host: Host, request: requests.MergeSounds) -> rows.Sound:
    def merge(station: "Station") -> int:
        sound, into = find_sound(host.reader, request.sound), find_sound(host.reader, request.into)
        if sound.id == into.id:
            raise AudiaryError(f"Both are sound {into.id} already. Give two different sounds.")
        if sound.source != into.source:
            raise AudiaryError(
                f"Sound {sound.id} belongs to '{sound.source}' and sound {into.id} to '{into.source}', and each source "
                "keeps its own sounds. Give both the same name instead."
            )
        editing, summary = Editing(station), f"Merged {called(sound)} into {called(into)}."
        editing.merge(sound, into)
        if name := lost_name(sound, into):
            summary += f' The name "{name}" is gone.'
        if would_hide(sound, into):
            editing.ignore(into.id, True, False)
            summary += f" Sound {into.id} is no longer ignored."
        editing.finish(host.journal.new_id("edit"), summary)
        return into.id

    return _latest(host, host.change(find_sound(host.reader, request.into).source, merge))


def ignore_sound(host: Host, request: requests.IgnoreSound) -> rows.Sound:
    def ignore(station: "Station") -> int:
        sound, editing = find_sound(host.reader, request.sound), Editing(station)
        editing.ignore(sound.id, sound.ignored, request.ignored)
        if sound.ignored != request.ignored:
            summary = f"{'Ignoring' if request.ignored else 'No longer ignoring'} {called(sound)}."
            editing.finish(host.journal.new_id("edit"), summary)
        return sound.id

    return _latest(host, host.change(find_sound(host.reader, request.sound).source, ignore))


def forget_sound(host: Host, request: requests.ForgetSound) -> rows.Sound:
    def forget(station: "Station") -> rows.Sound:
        sound, editing = find_sound(host.reader, request.sound), Editing(station)
        editing.forget(sound)
        editing.finish(host.journal.new_id("edit"), f"Forgot {called(sound)}.")
        return sound

    sound = host.change(find_sound(host.reader, request.sound).source, forget)
    tidy_examples(host.state, host.reader)
    return sound


def name_category(host: Host, request: requests.NameCategory) -> rows.Category:
    name = None if request.name is None else checked(request.name)

    def give_name(station: "Station") -> rows.Category:
        category, editing = find_category(host.reader, request.category), Editing(station)
        editing.name_category(category.id, category.name, name)
        if name != category.name:
            editing.finish(host.journal.new_id("edit"), _renaming(f"category {category.id}", category.name, name))
        return rows.Category(category.id, category.source, name)

    return host.change(find_category(host.reader, request.category).source, give_name)


def _renaming(what: str, before: str | None, after: str | None) -> str:
    if not after:
        return f'Took the name "{before}" from {what}.'
    return f'Renamed {what} from "{before}" to "{after}".' if before else f'Named {what} "{after}".'


def _latest(host: Host, id: int) -> rows.Sound:
    """A refit may already have merged it again."""
    return host.reader.sound(id) or find_sound(host.reader, id)
