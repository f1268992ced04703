"""The orders and filters of a list of sounds, which the command line and the page share."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

from audiary.describing import describe, sound_title
from audiary.journal import rows
from audiary.names import folded

Order = Literal["time", "count", "latest", "newest", "name", "importance"]
Show = Literal["all", "unnamed", "named", "key", "ignored"]

ORDERS: dict[Order, Callable[[rows.Sound], Any]] = {
    "time": lambda sound: -sound.seconds,
    "count": lambda sound: -sound.count,
    "latest": lambda sound: -sound.last_heard.timestamp() if sound.last_heard else 0,
    "newest": lambda sound: -sound.id,
    "name": lambda sound: (not sound.name, folded(sound_title(sound))),
    "importance": lambda sound: (not sound.name, -sound.importance, -sound.count),
}
SHOWN: dict[Show, Callable[[rows.Sound], bool]] = {
    "all": lambda sound: not sound.ignored,
    "unnamed": lambda sound: not sound.ignored and not sound.name,
    "named": lambda sound: not sound.ignored and bool(sound.name),
    "key": lambda sound: not sound.ignored and sound.key,
    "ignored": lambda sound: sound.ignored,
}


def ordered(sounds: Iterable[rows.Sound], order: Order) -> list[rows.Sound]:
    return sorted(sounds, key=lambda sound: (ORDERS[order](sound), sound.id))


def mentions(sound: rows.Sound, text: str) -> bool:
    """Whether the text is a sound's id, or part of its name, its suggestion or its description."""
    words = sound.name, sound.suggestion, sound.profile and describe(sound.profile)
    return text.strip().lstrip("#") == str(sound.id) or any(folded(text) in folded(each) for each in words if each)
