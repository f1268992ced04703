"""A day's diary, which is also its JSON. Times are local and clipped to the day; levels are A-weighted, in dB.

Every `title` is what `describing` calls the thing, and may be the user's own text.
"""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Literal
from zoneinfo import ZoneInfo

from msgspec import Struct

from audiary.views.diary.days import zone_named


class Stretch(Struct, frozen=True, kw_only=True):
    start: datetime
    end: datetime

    @property
    def length(self) -> float:
        return (self.end - self.start).total_seconds()


class Scene(Stretch, frozen=True, kw_only=True):
    """A long gap cuts a scene in two, as does the edge of a backdrop."""

    id: int
    category: int
    title: str
    sounds: list[str]  # the main ones, longest first
    level: float | None
    began_earlier: bool = False  # on the day before
    goes_on: bool = False  # into the next day, or at present


class Heard(Struct, frozen=True, kw_only=True):
    """A sound's own time within a passage."""

    title: str
    seconds: float


class Passage(Stretch, frozen=True, kw_only=True):
    """One scene or, on a busy day, several in a row that are told as one."""

    scenes: int
    title: str
    sounds: list[str]  # the main ones: those that are named, and then the longest
    heard: list[Heard]  # the same, with their times
    level: float | None
    loudness: int  # from 0, as quiet as the day gets, to 4


class Episode(Stretch, frozen=True, kw_only=True):
    category: int
    title: str
    sounds: list[str]


class Alert(Stretch, frozen=True, kw_only=True):
    title: str
    reason: str
    sound: int | None
    score: float | None
    level: float | None
    repeat: int
    rule: str | None
    id: int
    urgent: bool  # unless the user has since said that it is normal


def happenings(alerts: list[Alert]) -> int:
    """How many alerts these are, wherever they are counted. A repeat is not another."""
    return sum(not alert.repeat for alert in alerts) or min(len(alerts), 1)


class Backdrop(Stretch, frozen=True, kw_only=True):
    sound: int
    title: str
    level: float


class Gap(Stretch, frozen=True, kw_only=True):
    reason: str
    scheduled: bool = False  # a pause of the recorder's duty cycle, which the summary states


class Sound(Struct, frozen=True, kw_only=True):
    id: int
    title: str
    named: bool
    count: int
    seconds: float
    backdrop: bool = False


class Difference(Struct, frozen=True, kw_only=True):
    """One way in which the day was not like the usual day."""

    kind: Literal["missing", "new", "more", "less"]
    sound: int
    text: str


class Entry(Struct, frozen=True, kw_only=True):
    """What one source heard."""

    source: str
    heard: Stretch | None  # from the first moment to the last; None if the day is all gap
    seconds: float  # that were heard
    active_seconds: float  # in scenes that were not quiet, nor a backdrop alone
    summary: str
    passages: list[Passage]
    scenes: list[Scene]
    episodes: list[Episode]  # only the notable ones
    alerts: list[Alert]
    alert_count: int  # without repeats
    backdrops: list[Backdrop]  # without those that are ignored
    masked: list[Stretch]  # a backdrop was too loud to hear other sounds
    gaps: list[Gap]
    differences: list[Difference]
    days_compared: int  # 0 until there are enough earlier days to know the usual one
    sounds: list[Sound]  # longest first, without those that are ignored
    levels: list[float | None]  # of equal steps through `heard`; None where nothing was heard


class Diary(Stretch, frozen=True, kw_only=True):
    v: int = 1
    journal: str
    day: date
    timezone: str | None  # None: that of the machine
    entries: list[Entry]  # empty if no source was listening

    @property
    def zone(self) -> ZoneInfo | None:
        return zone_named(self.timezone)


def worth_telling(diaries: Sequence[Diary]) -> Sequence[Diary]:
    """The days of which something is known, or else the first."""
    return [each for each in diaries if any(entry.heard or entry.gaps for entry in each.entries)] or diaries[:1]
