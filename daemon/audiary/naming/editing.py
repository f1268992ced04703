"""One change by the user, on one source: what it does to the engine and the journal, and what undoing it would take."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

import msgspec
from msgspec import Struct

from audiary import events as ev
from audiary.describing import sound_title
from audiary.errors import AudiaryError
from audiary.journal import edits, moments, rows
from audiary.journal.moments import Label
from audiary.journal.reader import Reader
from audiary.names import same

if TYPE_CHECKING:
    from audiary.station.station import Station

Row = TypeVar("Row", rows.Sound, rows.Category)

IDS_IN_AN_EVENT = 5000  # about 60 kB


class Renamed(Struct, frozen=True):
    id: int
    before: str | None
    after: str | None


class Gone(Struct, frozen=True):
    """A sound that was merged or forgotten."""

    sound: int
    former: bytes  # for the journal
    learned: bytes  # for the engine


class Record(Struct):
    """What undoing takes."""

    names: list[Renamed] = []
    category_names: list[Renamed] = []
    ignored: dict[int, bool] = {}  # as it was before
    moved: list[tuple[Label, int | None]] = []  # each occurrence as it was, with the sound that it went to
    pinned: list[Label] = []  # the occurrences that the engine was told about, as they were
    taught: list[bytes] = []  # the vectors of the examples that it was given
    gone: Gone | None = None
    made: list[int] = []  # new sounds
    whole: int | None = None  # the sound that `gone` went into, or that `made` came out of
    latest: int = 0  # the id of the latest occurrence when `gone` went


class Editing:
    """Lives within one command of a station. The journal sees nothing of the change until that command ends."""

    def __init__(self, station: "Station") -> None:
        self.station, self.engine, self.reader = station, station.engine, station.reader
        self.now = datetime.now(UTC)
        self.record = Record()

    def name(self, sound: int, before: str | None, after: str | None) -> None:
        self.engine.name("sound", sound, after)
        self.station.emit([ev.SoundNamed(time=self.now, sound=sound, name=after)])
        self.record.names.append(Renamed(sound, before, after))

    def name_category(self, category: int, before: str | None, after: str | None) -> None:
        self.engine.name("category", category, after)
        self.station.emit([ev.CategoryNamed(time=self.now, category=category, name=after)])
        self.record.category_names.append(Renamed(category, before, after))

    def ignore(self, sound: int, before: bool, after: bool) -> None:
        ignored = ev.SoundIgnored(time=self.now, sound=sound, ignored=after)
        self.station.emit([ignored, *self.engine.ignore(sound, after)])
        self.record.ignored[sound] = before

    def made(self, sound: int, name: str | None) -> None:
        """Note a new sound, which undoing takes away again unless it has been renamed."""
        self.record.made.append(sound)
        self.record.names.append(Renamed(sound, None, name))

    def merge(self, sound: rows.Sound, into: rows.Sound) -> None:
        self._set_aside(sound, into.id)
        self.station.emit(self.engine.merge(sound.id, into.id))
        self.engine.name("sound", into.id, into.name or sound.name)
        if sound.name and not into.name:
            self.record.names.append(Renamed(into.id, None, sound.name))

    def forget(self, sound: rows.Sound) -> None:
        self._set_aside(sound, None)
        self.station.emit([*self.engine.forget(sound.id), ev.SoundForgotten(time=self.now, sound=sound.id)])

    def pin(self, occurrence: rows.Occurrence, vector: bytes, *, sound: int | None, wrong: int | None) -> None:
        """Have the engine take this occurrence for `sound`, or not for `wrong`. With neither, it judges by itself."""
        # Erasing finds what the engine keeps by its stream time.
        start, end = next(iter(self.station.clock.stretches(occurrence.start, occurrence.end)), (0.0, 0.0))
        self.station.emit(self.engine.correct(vector, start, end, sound=sound, wrong=wrong))

    def judge(self, labels: Iterable[Label]) -> list[tuple[Label, Label]]:
        """Each occurrence that has a vector, with what the engine would now take it for."""
        labels = list(labels)
        vectors = moments.vectors(self.reader, (label.id for label in labels))
        labels = [label for label in labels if label.id in vectors]
        if not labels:
            return []
        sounds, sure = self.engine.classify([vectors[label.id] for label in labels])
        return [
            (label, Label(label.id, sound or None, round(how_sure, 2), checked=False))
            for label, sound, how_sure in zip(labels, sounds.tolist(), sure.tolist(), strict=True)
        ]

    def relabel(self, changes: Iterable[tuple[Label, Label]]) -> None:
        """Each change is an occurrence as it is, and as it is to be."""
        groups: defaultdict[tuple[int | None, bool], list[Label]] = defaultdict(list)
        for before, after in changes:
            groups[after.sound, after.checked].append(after)
            self.record.moved.append((before, after.sound))
        for (sound, checked), labels in groups.items():
            remaining = iter(labels)
            while some := list(islice(remaining, IDS_IN_AN_EVENT)):
                ids, sure = tuple(it.id for it in some), tuple(it.sure for it in some)
                self.station.emit([ev.SoundRelabelled(time=self.now, sound=sound, ids=ids, sure=sure, checked=checked)])

    def finish(self, edit: int, summary: str) -> None:
        """Offer the change for undoing."""
        private = msgspec.msgpack.encode(self.record)
        self.station.emit([ev.SoundEdited(time=self.now, edit=edit, summary=summary, private=private)])

    def _set_aside(self, sound: rows.Sound, into: int | None) -> None:
        record = self.record
        record.gone, record.whole = Gone(sound.id, edits.former(self.reader, sound), self.engine.detach(sound.id)), into
        record.moved += [(label, into) for label in moments.labels_of(self.reader, sound.id)]
        record.latest = moments.latest_id(self.reader)
        if sound.name:
            record.names.append(Renamed(sound.id, sound.name, None))


def called(sound: rows.Sound) -> str:
    """For a sentence: such as sound 7 (doorbell)."""
    return f"sound {sound.id} ({sound_title(sound)})"


def find_sound(reader: Reader, id: int) -> rows.Sound:
    return _meant(reader.sound(id), id, "sound", "audiary sounds")


def find_category(reader: Reader, id: int) -> rows.Category:
    return _meant(reader.category(id), id, "category", "audiary categories")


def named_in(reader: Reader, source: str, name: str) -> list[rows.Sound]:
    """A source's sounds of that name, the most heard first."""
    return sorted((sound for sound in reader.sounds(source) if same(sound.name, name)), key=lambda it: -it.seconds)


def _meant(found: Row | None, id: int, kind: str, listing: str) -> Row:
    """An id from an old listing follows a merge, but never to something that has a name to lose."""
    if found is None:
        raise AudiaryError(f"There is no {kind} {id}. `{listing}` lists them.")
    if found.id != id and found.name:
        raise AudiaryError(f'{kind.title()} {id} is now part of {kind} {found.id}, "{found.name}". Use that id.')
    return found
