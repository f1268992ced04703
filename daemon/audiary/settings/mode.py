"""The `[mode]` table of the settings."""

import re
from collections.abc import Iterator
from datetime import datetime, tzinfo
from typing import Annotated, Literal

from msgspec import Meta

from audiary.errors import AudiaryError
from audiary.settings.hours import Hours
from audiary_pipeline.settings import Section

Mode = Literal["home", "away"]

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY_SETS = {"weekdays": "mon-fri", "weekends": "sat-sun", "weekend": "sat-sun", "daily": "mon-sun"}
PEOPLE = (
    "footsteps", "steps", "walking", "stairs", "door", "doors", "drawer", "keys", "voice", "voices", "talk", "talking",
    "speech", "conversation", "laugh", "laughter", "cough", "sneeze", "clapping", "typing", "keyboard", "dishes",
    "toilet", "shower", "tap",
)  # fmt: skip


class AwayTime(Section, frozen=True):
    hours: str = "00:00-24:00"
    days: str = "daily"  # on which those hours begin

    def __post_init__(self) -> None:
        try:
            Hours(self.hours)
            _weekdays(self.days)
        except AudiaryError as error:  # msgspec says which table it was only for a ValueError
            raise ValueError(str(error)) from None

    def stretches(self, day: datetime, zone: tzinfo | None) -> Iterator[tuple[float, float]]:
        """Those that begin on the day of this naive midnight, in seconds since 1970."""
        if day.weekday() in _weekdays(self.days):
            yield from Hours(self.hours, zone).beginning_on(day)


class ModeSettings(Section, frozen=True):
    leave_minutes: Annotated[float, Meta(ge=0, le=120)] = 5.0  # from the change to `away` until it takes effect
    away: Annotated[tuple[AwayTime, ...], Meta(max_length=100)] = ()  # the schedule
    people: Annotated[tuple[str, ...], Meta(max_length=1000)] = PEOPLE  # a name with such a word is a sign of people


def _weekdays(text: str) -> set[int]:
    def number(word: str) -> int:
        for place, day in enumerate(DAYS):
            if len(word) >= 2 and day.startswith(word):
                return place
        raise AudiaryError(f'days {text!r} is not days of the week, such as "mon-fri" or "sat, sun"')

    found: set[int] = set()
    ranges = re.sub(r"\s*(?:[-\u2010-\u2015]|\bto\b)\s*", "-", text.lower().strip(" ,"))
    for part in re.split(r"[,\s]+", ranges):
        first, dash, last = DAY_SETS.get(part, part).partition("-")
        start, end = number(first), number(last if dash else first)
        found.update((start + step) % 7 for step in range((end - start) % 7 + 1))
    return found
