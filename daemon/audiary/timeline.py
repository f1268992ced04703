"""The timeline of one source: its events folded into their final state, with times in seconds from a start."""

from datetime import datetime, timedelta
from typing import Any

from msgspec import Struct, field

from audiary.describing import describe
from audiary.journal.reader import Reader


class Sound(Struct, frozen=True):
    id: int
    name: str | None
    key: bool
    importance: float = 0.0
    group: int | None = None
    suggestion: str | None = None
    description: str | None = None  # how it sounds, such as "short high beep"


class Occurrence(Struct, frozen=True):
    """Or a backdrop."""

    start: float
    end: float
    sound: int
    level: float = 0.0


class Stretch(Struct, frozen=True):
    """An episode or a scene."""

    start: float
    end: float
    category: int


class Gap(Struct, frozen=True):
    start: float
    end: float
    reason: str = ""


class Masked(Struct, frozen=True):
    start: float
    end: float


class Alert(Struct, frozen=True):
    at: float  # when it was raised
    start: float
    end: float
    reason: str = "unusual"
    score: float | None = None
    sound: int | None = None
    label: str | None = None
    urgent: bool = False
    rule: str | None = None


class Timeline(Struct, frozen=True, kw_only=True):
    """Time that no occurrence or gap covers is background, or like no known sound."""

    source: str
    seconds: float
    start: datetime | None = None  # if the recordings say when they began
    sounds: list[Sound]
    occurrences: list[Occurrence]
    episodes: list[Stretch]
    gaps: list[Gap]
    scenes: list[Stretch]
    alerts: list[Alert]
    backdrops: list[Occurrence] = field(default_factory=list)
    masked: list[Masked] = field(default_factory=list)


def timeline(reader: Reader, source: str, start: datetime, seconds: float) -> Timeline:
    """What the journal holds of the `seconds` from `start`, clipped to them."""
    origin = start.timestamp()

    def offset(time: float | None) -> float:
        return seconds if time is None else min(max(round(time - origin, 4), 0.0), seconds)

    def during(table: str, columns: str) -> list[Any]:
        found = reader.during(table, f"end, {columns}", start, start + timedelta(seconds=seconds), source)
        return [(offset(row[1]), offset(row[2]), *row[3:]) for row in found]

    return Timeline(
        source=source,
        seconds=seconds,
        sounds=[
            Sound(s.id, s.name, s.key, s.importance, s.group, s.suggestion, describe(s.profile) if s.profile else None)
            for s in reader.sounds(source)
        ],
        occurrences=[Occurrence(*row) for row in during("occurrences", "sound, level") if row[2] is not None],
        backdrops=[Occurrence(*row) for row in during("backdrops", "sound, level") if row[2] is not None],
        masked=[Masked(a, b) for a, b, _ in during("masked", "NULL")],
        episodes=[Stretch(*row) for row in during("episodes", "category")],
        gaps=[Gap(*row) for row in during("gaps", "reason")],
        scenes=[Stretch(*row) for row in during("scenes", "category")],
        alerts=[
            Alert(round(time - origin, 4), a, b, reason, score, sound, label, bool(urgent), rule)
            for a, b, time, reason, score, sound, label, urgent, rule in during(
                "alerts", "time, reason, score, sound, label, urgent, rule"
            )
        ],
    )
