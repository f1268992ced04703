"""The user's word on single occurrences, and splitting a sound that holds several things."""

from collections import defaultdict
from functools import partial
from typing import TYPE_CHECKING

from audiary import events as ev
from audiary.describing import listed
from audiary.errors import AudiaryError
from audiary.journal import moments, rows
from audiary.journal.moments import Label
from audiary.journal.reader import Reader
from audiary.names import checked
from audiary.naming import similar
from audiary.naming.editing import Begin, Editing, called, find_sound, named_in
from audiary.naming.history import follow_in_examples, reconsider
from audiary.naming.requests import MOST_CORRECTED, Correct, Corrected, SplitSound
from audiary.phrases import counted
from audiary.station.host import Host
from audiary_pipeline.arrays import Ints

if TYPE_CHECKING:
    from audiary.station.station import Station

PLAIN_HERTZ = 1000.0  # for a new sound's first description, where its occurrence was like no known sound


def correct(host: Host, request: Correct, begin: Begin = Editing) -> Corrected:
    if (request.sound is None) == (request.wrong is None):
        raise AudiaryError("Say either which sound it is, or which it is not.")
    if not 0 < len(request.occurrences) <= MOST_CORRECTED:
        raise AudiaryError(f"Give 1 to {MOST_CORRECTED} occurrences.")
    host.write([])
    by_source: defaultdict[str, list[int]] = defaultdict(list)
    for id in dict.fromkeys(request.occurrences):
        by_source[moments.occurrence(host.reader, id).source].append(id)
    for source in by_source:  # so that a mistake changes no source
        _meant(host.reader, source, request)
    edit, others = host.journal.new_id("edit"), 0
    for source, ids in by_source.items():
        # The search is slow on a long journal, so it is kept off the source's thread.
        nearest = similar.ranked(host.reader, moments.vectors(host.reader, ids).values())
        others = host.change(source, partial(_correct, host, request, begin, edit, ids, nearest, others))
        follow_in_examples(host, source)
    return Corrected(occurrences=moments.occurrences(host.reader, request.occurrences), others=others)


def _meant(reader: Reader, source: str, request: Correct) -> tuple[list[rows.Sound], str | None]:
    """The source's sounds that the request speaks of, and their name. There are none yet for a new name."""
    given = request.wrong if request.sound is None else request.sound
    if isinstance(given, int):
        sound = find_sound(reader, given)
        if sound.source == source:
            return [sound], sound.name
        if not sound.name:
            raise AudiaryError(f"Sound {sound.id} belongs to '{sound.source}', and the occurrence to '{source}'.")
        given = sound.name
    name = checked(given or "")
    found = named_in(reader, source, name)
    if not found and request.sound is None:
        raise AudiaryError(f'No sound of {source} is named "{name}". `audiary sounds` lists them.')
    return found, found[0].name if found else name


def _correct(
    host: Host,
    request: Correct,
    begin: Begin,
    edit: int,
    ids: list[int],
    nearest: Ints,
    others: int,
    station: "Station",
) -> int:
    """Returns how many other occurrences have changed, with the `others` of the sources before this one."""
    reader = host.reader
    occurrences, vectors = moments.occurrences(reader, ids), moments.vectors(reader, ids)
    labels = moments.labels(reader, ids, station.name)
    if not occurrences:
        raise AudiaryError(f"Occurrence {ids[0]} has just been revised away. Look it up again.")
    meant, name = _meant(reader, station.name, request)
    editing = begin(station)
    sounds = [sound.id for sound in meant] or [_new_sound(host, editing, occurrences[0], name)]
    affirmed = request.sound is not None
    # Of several sounds with one name, an occurrence is told about the one that it has.
    about = {it.id: it.sound if it.sound in sounds else sounds[0] for it in occurrences}
    for it in occurrences:
        if vector := vectors.get(it.id):
            sound, wrong = (about[it.id], None) if affirmed else (None, about[it.id])
            editing.pin(it, vector, sound=sound, wrong=wrong)
    editing.record.pinned, editing.record.told = labels, sounds
    if not meant:
        editing.engine.name("sound", sounds[0], name)

    if affirmed:
        editing.relabel((it, Label(it.id, about[it.id], 1.0, checked=True)) for it in labels)
    else:
        mistaken = [it for it in labels if it.sound in sounds]
        guesses = {new.id: new for _, new in editing.judge(mistaken) if new.sound not in sounds}
        editing.relabel((it, guesses.get(it.id, Label(it.id, None, None, checked=False))) for it in mistaken)
    moves = reconsider(editing, nearest, into=sounds) if affirmed else reconsider(editing, nearest, out_of=sounds)
    editing.relabel(moves)
    others += len(moves)

    count = len({*request.occurrences})
    what = f"Occurrence {ids[0]} is" if count == 1 else f"{count} occurrences are"
    title = f'"{name}"' if name else called(meant[0])
    summary = f"{what} {title}." if affirmed else f"{what} not {title}."
    editing.finish(edit, summary + f" {counted(others, 'other')} changed too." * bool(others))
    return others


def _new_sound(host: Host, editing: Editing, first: rows.Occurrence, name: str | None) -> int:
    """Until the engine has heard more of it, it is described like the sound that it was taken for."""
    id, former = host.journal.new_id("sound"), first.sound and host.reader.sound(first.sound)
    seconds = (first.end - first.start).total_seconds()
    plain = ev.Profile(hertz=PLAIN_HERTZ, tonality=0.0, steadiness=0.5, seconds=seconds, level=first.level)
    profile = former.profile if former and former.profile else plain
    editing.station.emit([ev.SoundDiscovered(time=editing.now, sound=id, profile=profile, example=None, name=name)])
    editing.made(id, name)
    return id


def split(host: Host, request: SplitSound) -> list[rows.Sound]:
    def part(station: "Station") -> list[int]:
        sound, editing = find_sound(host.reader, request.sound), Editing(station)
        made, events = editing.engine.split(sound.id)
        labels = [it for it in moments.labels_of(host.reader, sound.id) if not it.checked] if made else []
        moved = [pair for pair in editing.judge(labels) if pair[1].sound in made]
        if not 0 < len(moved) < len(labels):
            for id in made:
                editing.engine.merge(id, sound.id)
            raise AudiaryError(
                f"Audiary cannot tell two things apart in {called(sound)}. Try again when it has been heard a few "
                "more times, or say what the wrong occurrences are with `audiary correct`."
            )
        station.emit(events)
        editing.record.whole = sound.id
        for id in made:
            editing.made(id, None)
        editing.relabel(moved)
        parts = listed([f"sound {id}" for id in made])
        editing.finish(host.journal.new_id("edit"), f"Split {parts} off {called(sound)}.")
        return [sound.id, *made]

    source = find_sound(host.reader, request.sound).source
    ids = host.change(source, part)
    follow_in_examples(host, source)
    return [sound for id in ids if (sound := host.reader.sound(id))]
