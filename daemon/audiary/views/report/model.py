"""A report, which is also its JSON. Days and times are local, and a `title` may be the user's own text."""

from datetime import date, datetime
from typing import Literal

from msgspec import Struct


class Hearing(Struct, frozen=True, kw_only=True):
    """Time that is yet to come is in none of these."""

    heard_seconds: float
    not_heard_seconds: float
    quiet_hours_not_heard_seconds: float
    masked_seconds: float  # of those that were heard


class Day(Hearing, frozen=True, kw_only=True):
    day: date


class Figures(Struct, frozen=True, kw_only=True):
    """Seconds are split at midnight. A bout counts, whole, on the day on which it began."""

    seconds: float
    quiet_hours_seconds: float
    bouts: int
    bout_seconds: float  # of all the bouts, with their pauses
    longest_bout_seconds: float
    longest_bout_start: datetime | None


class SoundDay(Figures, frozen=True, kw_only=True):
    day: date


class Trend(Struct, frozen=True, kw_only=True):
    """The earlier of the days that were well heard, against as many of the later ones."""

    direction: Literal["rising", "falling", "unclear"]
    days: int  # in each half
    earlier_seconds: float
    later_seconds: float
    per_seconds: float  # both are for this much time heard, which is that of the median day


class Sound(Figures, frozen=True, kw_only=True):
    """Those of a source's sounds that have one name."""

    title: str
    named: bool  # if not, the title is Audiary's guess
    ids: list[int]
    trend: Trend | None  # None if too few days were heard
    days: list[SoundDay]


class Source(Hearing, frozen=True, kw_only=True):
    """Sources are never added up, since two may have heard the same thing."""

    source: str
    days: list[Day]
    sounds: list[Sound]  # longest first


class Report(Struct, frozen=True, kw_only=True):
    v: int = 1
    journal: str
    first: date
    last: date
    timezone: str | None  # None: that of the machine
    quiet_hours: str
    pause_seconds: float
    sources: list[Source]
