"""When a rule on a sound or a level is met. A *spell* is a time in which its condition holds, short pauses included."""

from collections.abc import Callable, Iterator
from math import inf
from typing import NamedTuple

from audiary.settings.hours import next_minute
from audiary.settings.rules import Rule

REPEAT_SECONDS = 600.0  # the least time between alerts about one spell
SLACK = 1e-3  # against rounding


class Met(NamedTuple):
    start: float  # of the stretch that met the rule
    time: float
    repeat: int


class Spells:
    """Times are seconds of the stream, which `posix` turns into seconds since 1970."""

    def __init__(self, rule: Rule, applies: Callable[[float], bool], posix: Callable[[float], float]) -> None:
        self._rule, self._applies, self._posix = rule, applies, posix
        self._start = self._end = self._due = self._cool = -inf
        self._repeat = 0

    def holds(self, start: float, end: float) -> Iterator[Met]:
        """The condition held for this stretch. Stretches may overlap, and one that goes on may be given again."""
        rule = self._rule
        if start > self._end + rule.pause_seconds + SLACK:
            self._start, self._due, self._repeat = start, start + rule.min_seconds, 0
        self._end = max(self._end, end)
        self._due = max(self._due, self._cool, start)
        while self._due <= end + SLACK:
            due = min(self._due, end)
            if not self._applies(moment := self._posix(due) + SLACK):
                self._due += next_minute(moment) - moment + SLACK
                continue
            yield Met(max(self._start, due - rule.min_seconds), due, self._repeat)
            self._repeat += 1
            self._cool = due + 60 * rule.cooldown_minutes
            self._due = max(self._cool, due + REPEAT_SECONDS)

    def interrupt(self) -> None:
        """Nobody knows what went on in a gap."""
        self._end = -inf

    def wait_until(self, time: float) -> None:
        self._cool = max(self._cool, time)
