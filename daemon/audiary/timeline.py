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
    source: str = ""  # in a place, the room


class Stretch(Struct, frozen=True):
    """An episode or a scene."""

    start: float
    end: float
    category: int


class Gap(Struct, frozen=True):
    start: float
    end: float
    reason: str = ""
    source: str = ""  # a room, if only that was not heard


class Masked(Struct, frozen=True):
    start: float
    end: float
    source: str = ""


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
    source: str = ""


class Timeline(Struct, frozen=True, kw_only=True):
    """Time that no occurrence or gap covers is background, or like no known sound."""

    source: str
    seconds: float
    start: datetime | None = None  # if the recordings say when they began
    rooms: list[str] = field(default_factory=list)  # of a place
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

    room, deaf = "coalesce(room, source)", reader.room_gaps(source, start, start + timedelta(seconds=seconds))
    gaps = [Gap(offset(it.start.timestamp()), offset(it.end.timestamp()), it.reason, it.source) for it in deaf]

    return Timeline(
        source=source,
        seconds=seconds,
        rooms=[stay.room for stay in reader.stays() if stay.place == source],
        sounds=[
            Sound(s.id, s.name, s.key, s.importance, s.group, s.suggestion, describe(s.profile) if s.profile else None)
            for s in reader.sounds(source)
        ],
        occurrences=[Occurrence(*row) for row in during("occurrences", f"sound, level, {room}") if row[2] is not None],
        backdrops=[Occurrence(*row) for row in during("backdrops", f"sound, level, {room}") if row[2] is not None],
        masked=[Masked(*row) for row in during("masked", room)],
        episodes=[Stretch(*row) for row in during("episodes", "category")],
        gaps=sorted([*(Gap(*row) for row in during("gaps", "reason, source")), *gaps], key=lambda gap: gap.start),
        scenes=[Stretch(*row) for row in during("scenes", "category")],
        alerts=[
            Alert(round(time - origin, 4), a, b, reason, score, sound, label, bool(urgent), *rest)
            for a, b, time, reason, score, sound, label, urgent, *rest in during(
                "alerts", f"time, reason, score, sound, label, urgent, rule, {room}"
            )
        ],
    )
