"""One change by the user, on one source: what it does to the engine and the journal, and what undoing it would take."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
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
from audiary.station.lessons import recall

if TYPE_CHECKING:
    from audiary.station.station import Station

Row = TypeVar("Row", rows.Sound, rows.Category)

IDS_IN_AN_EVENT = 5000  # about 60 kB
BATCH = 2000  # occurrences that are judged at once. Raising it takes more memory, and looks further for ones to change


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
    labels: list[Renamed] = []  # of alerts
    normal: list[int] = []  # alerts
    ignored: dict[int, bool] = {}  # as it was before
    moved: list[tuple[Label, int | None]] = []  # each occurrence as it was, with the sound that it went to
    pinned: list[Label] = []  # the occurrences that the engine was told about, as they were
    taught: list[bytes] = []  # the vectors of the examples that it was given
    told: list[int] = []  # the sounds that `pinned` or `taught` were about
    gone: Gone | None = None
    made: list[int] = []  # new sounds
    whole: int | None = None  # the sound that `gone` went into, or that `made` came out of
    latest: int = 0  # the id of the latest occurrence when `gone` went

    def sounds(self) -> set[int]:
        """Those that the change made, or added something to."""
        return {*filter(None, [self.whole]), *self.made, *self.told, *self.ignored, *(it.id for it in self.names)}

    def subjects(self) -> set[tuple[str, int]]:
        """What the change has the last word on."""
        return {
            *(("name", it.id) for it in self.names),
            *(("category name", it.id) for it in self.category_names),
            *(("alert", it.id) for it in self.labels),
            *(("normal", id) for id in self.normal),
            *(("ignored", id) for id in self.ignored),
            *(("occurrence", it.id) for it in self.pinned),
        }

    def rests_on(self, earlier: "Record") -> bool:
        """Whether undoing the earlier change alone would spoil this one, or what this one keeps for its own undoing."""
        took_its_sound = self.gone and self.gone.sound in earlier.sounds()
        return bool(took_its_sound or self.sounds() & {*earlier.made} or self.subjects() & earlier.subjects())


class Editing:
    """Lives within one command of a station. The journal sees nothing of the change until that command ends."""

    def __init__(self, station: "Station") -> None:
        self.station, self.engine, self.reader = station, station.engine, station.reader
        self.now = datetime.now(UTC)
        self.record = Record()

    def name(self, sound: int, before: str | None, after: str | None) -> None:
        if after:
            self._recall(sound)
        self.engine.name("sound", sound, after)
        self.station.emit([ev.SoundNamed(time=self.now, sound=sound, name=after)])
        self.record.names.append(Renamed(sound, before, after))

    def name_category(self, category: int, before: str | None, after: str | None) -> None:
        self.engine.name("category", category, after)
        self.station.emit([ev.CategoryNamed(time=self.now, category=category, name=after)])
        self.record.category_names.append(Renamed(category, before, after))

    def label_alert(self, alert: int, before: str | None, after: str | None) -> None:
        self.station.emit([ev.AlertJudged(time=self.now, alert=alert, label=after)])
        self.record.labels.append(Renamed(alert, before, after))

    def call_normal(self, alert: int, normal: bool) -> None:
        """The guard looks up in the journal which dangers are harmless, so only an unusual sound goes to the engine."""
        with suppress(AudiaryError):  # it may have expired
            row, vector = self.reader.alert(alert), moments.alert(self.reader, alert)[1]
            if row.reason == "unusual" and vector:
                self.engine.accept(vector, *self._stretch(row.start, row.end), normal=normal)
        self.station.emit([ev.AlertJudged(time=self.now, alert=alert, normal=normal, undone=not normal)])
        self.record.normal.append(alert)

    def ignore(self, sound: int, before: bool, after: bool) -> None:
        if after:
            self._recall(sound)
        ignored = ev.SoundIgnored(time=self.now, sound=sound, ignored=after)
        self.station.emit([ignored, *self.engine.ignore(sound, after)])
        self.record.ignored[sound] = before

    def made(self, sound: int, name: str | None) -> None:
        """Note a new sound, which undoing takes away again unless it has been renamed."""
        self.record.made.append(sound)
        self.record.names.append(Renamed(sound, None, name))

    def merge(self, sound: rows.Sound, into: rows.Sound) -> None:
        if sound.name or into.name:
            self._recall(sound.id)
            self._recall(into.id)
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
        start, end = self._stretch(occurrence.start, occurrence.end)
        self.station.emit(self.engine.correct(vector, start, end, sound=sound, wrong=wrong))

    def _stretch(self, start: datetime, end: datetime) -> tuple[float, float]:
        """Erasing finds what the engine keeps by its stream time."""
        return next(iter(self.station.clock.stretches(start, end)), (0.0, 0.0))

    def judge(self, labels: Iterable[Label]) -> list[tuple[Label, Label]]:
        """Each occurrence that has a vector, with what the engine would now take it for."""
        remaining, judged = iter(labels), []
        while some := list(islice(remaining, BATCH)):
            vectors = moments.vectors(self.reader, (label.id for label in some))
            some = [label for label in some if label.id in vectors]
            sounds, sure = self.engine.classify([vectors[label.id] for label in some])
            judged += [
                (label, Label(label.id, sound or None, round(how_sure, 2), checked=False))
                for label, sound, how_sure in zip(some, sounds.tolist(), sure.tolist(), strict=True)
            ]
        return judged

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

    def _recall(self, sound: int) -> None:
        """The journal lists sounds that the engine has dropped, and a rule on one of those would never fire."""
        self.station.emit(recall(self.engine, sound, self.reader, self.station.clock))

    def _set_aside(self, sound: rows.Sound, into: int | None) -> None:
        record = self.record
        record.gone, record.whole = Gone(sound.id, edits.former(self.reader, sound), self.engine.detach(sound.id)), into
        record.moved += [(label, into) for label in moments.labels_of(self.reader, sound.id)]
        record.latest = moments.latest_id(self.reader)
        if sound.name:
            record.names.append(Renamed(sound.id, sound.name, None))


Begin = Callable[["Station"], Editing]  # starts a change, perhaps with something of the caller's in it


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
