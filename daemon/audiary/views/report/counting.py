"""Adding up one sound's time and bouts by day. Times are seconds since 1970."""

from collections.abc import Iterable, Sequence
from datetime import date
from itertools import pairwise
from math import inf
from typing import NamedTuple

from audiary.journal.reader import Span
from audiary.settings.hours import Hours
from audiary.views.diary.days import Zone, at_hour


class DayPart(NamedTuple):
    """A stretch of one day that lies wholly inside the quiet hours, or wholly outside them."""

    start: float
    end: float
    day: int  # its place in the report
    quiet: bool


def parts_of(days: Sequence[date], quiet: Hours, zone: Zone) -> list[DayPart]:
    hours = {0, 24, *(minute / 60 for minute in quiet.edges())}
    return [
        DayPart(start, end, place, (start + end) / 2 in quiet)
        for place, day in enumerate(days)
        for start, end in pairwise(sorted({at_hour(day, hour, zone) for hour in hours}))
    ]


class Counter:
    """Takes the parts in order. Its lists have an entry for each day."""

    def __init__(self, days: int, pause: float) -> None:
        self.seconds, self.quiet_seconds = [0.0] * days, [0.0] * days
        self.bouts: list[list[list[float]]] = [[] for _ in range(days)]  # the start and the end of each
        self._pause, self._bout = pause, [-inf, -inf]

    def add(self, part: DayPart, stretches: Iterable[Span]) -> None:
        """The stretches lie within the part, in order of start. Where they overlap, the time counts once."""
        bout, pause, seconds = self._bout, self._pause, 0.0
        for start, end in stretches:
            reached = bout[1]
            if start - reached > pause:
                self.bouts[part.day].append(bout := [start, end])
                seconds += end - start
            elif end > reached:
                bout[1] = end
                seconds += end - (start if start > reached else reached)
        self._bout = bout
        self.seconds[part.day] += seconds
        self.quiet_seconds[part.day] += seconds * part.quiet
