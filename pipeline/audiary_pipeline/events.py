"""The engine's events.

`T` is the type of a time: seconds of the stream (float) from the engine, and a UTC datetime once the daemon has
stamped the event. The daemon also fills in the envelope, every `name` and every `id`. Levels are in dB, A-weighted but
for peaks. A `vector` says how a stretch sounds, for finding others like it. The daemon stores it and never sends it.
"""

from enum import StrEnum
from typing import Generic, Literal, TypeVar

from msgspec import Struct

T = TypeVar("T")


class Event(Struct, Generic[T], frozen=True, kw_only=True, tag_field="type"):
    time: T  # when it happened
    v: int = 1
    seq: int = 0
    source: str = ""
    journal: str = ""
    durable: bool = True


class Occurrence(Struct, Generic[T], frozen=True, kw_only=True):
    start: T
    end: T
    sound: int | None  # None: like no known sound
    level: float
    sure: float | None = None  # of `sound`: 0 to 1
    vector: bytes = b""
    id: int | None = None
    room: str | None = None  # in a place of several


class Kind(StrEnum):
    BRIEF = "brief"  # it comes and goes, as a cough does
    STEADY = "steady"  # it runs on while others are heard, as a tap does
    PROGRAMME = "programme"  # it runs on and keeps changing, as a television does


class Profile(Struct, frozen=True, kw_only=True):
    """What a sound is like, for describing it in words."""

    hertz: float  # where most of its energy is
    tonality: float  # 0 for noise to 1 for a pure tone
    steadiness: float  # 0 for separate clicks to 1 for an even level
    seconds: float  # the typical length of an occurrence
    level: float
    kind: Kind = Kind.BRIEF


class Example(Struct, Generic[T], frozen=True, kw_only=True):
    """A typical stretch of a sound, with a spectrogram that is too coarse to hold words."""

    start: T
    end: T
    spectrogram: bytes  # a row of SPECTROGRAM_BANDS bytes for each 100 ms, low band first; 255 is the loudest


SPECTROGRAM_BANDS = 20


class SoundDiscovered(Event[T], frozen=True, kw_only=True, tag="sound.discovered"):
    """A new sound. It comes before any other event that holds its id."""

    sound: int
    profile: Profile
    example: Example[T] | None  # None for a taught sound
    name: str | None = None


class SoundDescribed(Event[T], frozen=True, kw_only=True, tag="sound.described"):
    """Much more of a sound has been heard, so this profile replaces the earlier one."""

    sound: int
    profile: Profile
    name: str | None = None


class SoundRanked(Event[T], frozen=True, kw_only=True, tag="sound.ranked"):
    """A sound became or stopped being key, or changed its importance or its group."""

    sound: int
    key: bool
    importance: float  # 0 to 1
    group: int | None  # sounds that go together share a group
    name: str | None = None


class SoundSuggested(Event[T], frozen=True, kw_only=True, tag="sound.suggested"):
    """The tagger's word for a sound."""

    sound: int
    label: str
    confidence: float
    name: str | None = None


class SoundMerged(Event[T], frozen=True, kw_only=True, tag="sound.merged"):
    """Two sounds are one. Everything said of `sound` now belongs to `into`."""

    sound: int
    into: int
    name: str | None = None  # of `into`


class SoundStarted(Event[T], frozen=True, kw_only=True, tag="sound.started"):
    """An occurrence began at `time`. Others may begin and end before the `sound.ended` with its `id` follows."""

    sound: int | None
    id: int | None = None  # of the occurrence
    room: str | None = None
    name: str | None = None


class SoundEnded(Event[T], frozen=True, kw_only=True, tag="sound.ended"):
    """An occurrence ended. It has the start and the sound that `sound.started` gave, merges aside."""

    start: T
    end: T
    sound: int | None
    level: float
    sure: float | None = None  # of `sound`: 0 to 1
    vector: bytes = b""
    id: int | None = None  # of the occurrence
    room: str | None = None
    name: str | None = None


class SoundRevised(Event[T], frozen=True, kw_only=True, tag="sound.revised"):
    """These occurrences replace all the ended ones that start at or after `start` and before `end`."""

    start: T
    end: T
    occurrences: tuple[Occurrence[T], ...]


class BackdropEvent(Event[T], frozen=True, kw_only=True):
    """A sound that goes on for minutes, over which others are heard. A source has at most one at a time."""

    start: T  # minutes before `time`, since only lasting makes it a backdrop
    end: T | None  # None while it goes on
    sound: int | None  # None once the user has made Audiary forget it
    level: float
    room: str | None = None
    name: str | None = None


class BackdropStarted(BackdropEvent[T], frozen=True, tag="backdrop.started"):
    """A backdrop has been on since `start`. `backdrop.ended` always follows."""


class BackdropEnded(BackdropEvent[T], frozen=True, tag="backdrop.ended"):
    """The open backdrop ended."""


class Masked(Event[T], frozen=True, kw_only=True, tag="backdrop.masked"):
    """In this stretch the backdrop was too loud for the place's usual sounds to be heard over it."""

    start: T
    end: T
    room: str | None = None


class EpisodeEnded(Event[T], frozen=True, kw_only=True, tag="episode.ended"):
    """A burst of key sounds that belong together, reported once."""

    start: T
    end: T
    category: int
    sounds: tuple[int, ...]  # its key sounds, longest first
    name: str | None = None  # of the category


class SceneEvent(Event[T], frozen=True, kw_only=True):
    """The whole present state of one scene, which replaces what was said of it before."""

    scene: int
    start: T
    end: T | None  # None while it goes on
    category: int
    name: str | None = None  # of the category


class SceneStarted(SceneEvent[T], frozen=True, tag="scene.started"):
    """A new scene is the present one."""


class SceneEnded(SceneEvent[T], frozen=True, tag="scene.ended"):
    """The present scene ended."""


class SceneRevised(SceneEvent[T], frozen=True, tag="scene.revised"):
    """A scene got other edges or another category, or was found in hindsight."""


class SceneWithdrawn(Event[T], frozen=True, kw_only=True, tag="scene.withdrawn"):
    """A scene turned out to be part of its neighbours, whose own events cover its time."""

    scene: int


class CategoryMerged(Event[T], frozen=True, kw_only=True, tag="scene.category_merged"):
    """Two categories, of scenes or of episodes, are one."""

    category: int
    into: int
    name: str | None = None  # of `into`


class Alert(Event[T], frozen=True, kw_only=True, tag="alert"):
    """Raised at `time`, about the stretch from `start` to `end`."""

    start: T
    end: T
    # The last three are those of rules, and `people` is raised only while the mode is away.
    reason: Literal["unusual", "danger", "people", "sound", "level", "absence"] = "unusual"
    urgent: bool = False  # worth ringing a phone
    score: float | None = None  # how unusual: 1 is the threshold
    sound: int | None = None  # the nearest known sound, or the one that a rule is about
    level: float | None = None
    repeat: int = 0  # how many times this incident was raised before
    rule: str | None = None
    label: str | None = None  # which danger it is, or else the tagger's word for it
    vector: bytes = b""
    id: int | None = None
    room: str | None = None
    name: str | None = None  # of `sound`


class SourceLearned(Event[T], frozen=True, kw_only=True, tag="source.learned"):
    """The learning period is over, so unusual sounds raise alerts from now on."""


class Gap(Event[T], frozen=True, kw_only=True, tag="gap"):
    """Time that was not heard."""

    start: T
    end: T
    reason: str
    place: str | None = None  # if the source is one of its rooms, and others were heard


class Level(Event[T], frozen=True, kw_only=True, tag="level"):
    """The `seconds` that start at `time`."""

    seconds: float
    leq: float
    peak: float
