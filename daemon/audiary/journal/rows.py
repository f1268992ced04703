"""What the journal holds besides events, with merges, revisions and today's names applied. Times are UTC."""

from datetime import datetime
from typing import Any

from msgspec import Struct

from audiary.events import Example, Profile


class Saved(Struct, frozen=True, kw_only=True):
    """What a source needs to resume. Each replaces the one before."""

    source: str
    engine: bytes
    resume: dict[str, Any] = {}
    heard: datetime | None = None  # moves the source's `last_heard` forward


class ImportedFile(Struct, frozen=True, kw_only=True):
    source: str
    fingerprint: str
    path: str
    start: datetime
    seconds: float
    shift: int = 0  # the frequency that was heard as 0 Hz


class Source(Struct, frozen=True):
    name: str
    first_heard: datetime | None
    last_heard: datetime | None
    learned: bool
    rooms: tuple[str, ...] = ()  # of a place, past ones too


class Stay(Struct, frozen=True):
    """A source's time as a room of a place."""

    place: str
    room: str
    until: datetime | None  # None while it lasts


class Sound(Struct, frozen=True):
    id: int
    source: str
    name: str | None
    suggestion: str | None
    key: bool
    importance: float
    group: int | None
    ignored: bool
    count: int
    seconds: float  # of all its occurrences
    discovered: datetime | None
    first_heard: datetime | None
    last_heard: datetime | None
    profile: Profile | None
    example: Example[datetime] | None
    confidence: float | None = None  # in the suggestion, if it is known
    backdrop: bool = False  # it has been one, and then its count and times take in its backdrops


class Edit(Struct, frozen=True):
    """A user's change, which can be undone."""

    id: int
    time: datetime
    summary: str


class Category(Struct, frozen=True):
    id: int
    source: str
    name: str | None


class Occurrence(Struct, frozen=True, gc=False):
    source: str
    start: datetime
    end: datetime
    sound: int | None
    level: float
    id: int
    sure: float | None  # of `sound`: 0 to 1
    room: str | None = None


class Backdrop(Struct, frozen=True):
    source: str
    start: datetime
    end: datetime | None  # None while it goes on
    sound: int | None
    level: float
    room: str | None = None


class Masked(Struct, frozen=True):
    """Time in which a backdrop was too loud to hear other sounds."""

    source: str
    start: datetime
    end: datetime
    room: str | None = None


class Episode(Struct, frozen=True):
    source: str
    start: datetime
    end: datetime
    category: int
    sounds: tuple[int, ...]


class Scene(Struct, frozen=True):
    source: str
    start: datetime
    end: datetime | None  # None while it goes on
    id: int
    category: int


class Alert(Struct, frozen=True):
    source: str
    start: datetime
    end: datetime
    time: datetime  # when it was raised
    seq: int
    reason: str
    score: float | None
    sound: int | None
    level: float | None
    repeat: int
    rule: str | None
    label: str | None
    id: int
    urgent: bool = False
    normal: bool = False  # the user said so
    room: str | None = None


class Gap(Struct, frozen=True):
    source: str
    start: datetime
    end: datetime
    reason: str  # "erased" for what the user erased


class Level(Struct, frozen=True, gc=False):
    source: str
    start: datetime
    end: datetime
    leq: float
    peak: float


class Tally(Struct, frozen=True, gc=False):
    """The occurrences of one sound that start in the half hour from `start`."""

    source: str
    start: datetime
    sound: int | None
    count: int
    seconds: float
