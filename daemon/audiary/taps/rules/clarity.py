"""Which occurrences of a sound are good enough to end its absence.

The engine gives every small noise the nearest label, so a fridge's click may pass for a tap. An occurrence is *clear*
if it is neither far fainter nor far shorter than the sound usually is. A clear one *counts* if the engine is sure of
it, or if it is one of several: a person who is up makes a sound again and again, and a stray noise comes alone.
"""

from collections import deque
from collections.abc import Collection, Iterable

import numpy as np

from audiary.settings.rules import Rule
from audiary_pipeline.events import Occurrence

ENOUGH = 0.8  # the sum of `sure` that counts; raising it lets fewer stray noises count, and fewer true ones
WITHIN = 180.0  # seconds over which that sum is taken; raising it lets sparser occurrences add up
LONG_SECONDS = 5.0  # a longer occurrence adds to the sum once for each such time
TELLING = 0.5  # how sure an occurrence must be to tell what is usual; raising it leaves fewer that do
FAINT_DB = 10.0  # under the usual level; raising it lets fainter occurrences count
SHORT_SHARE = 0.25  # of the usual length; raising it makes longer occurrences doubtful
AMPLE_SECONDS = 1.0  # an occurrence this long is never too short
USUAL = 50  # of the latest clear occurrences, which say what is usual
SLACK = 0.01  # seconds, against rounding


class Clarity:
    """Follows the occurrences in the engine's window, of all sounds, since a merge may make them the rule's."""

    def __init__(self, rule: Rule, window_seconds: float) -> None:
        self._rule, self._window = rule, window_seconds
        self._heard: list[Occurrence[float]] = []  # in order
        self._usual: deque[tuple[float, float]] = deque(maxlen=USUAL)  # seconds and level
        self.level = -np.inf  # that the sound usually has
        self._seconds = 0.0

    def recall(self, earlier: Iterable[Occurrence[float]], seconds: float) -> None:
        """Learn what is usual from the sound's occurrences, or else from its typical length in `seconds`."""
        earlier = [each for each in earlier if _sure(each) >= TELLING]
        self.level, self._seconds = _typical([(it.end - it.start, it.level) for it in earlier]) or (-np.inf, seconds)
        self._usual.clear()
        self._usual += [(it.end - it.start, it.level) for it in earlier if self.is_clear(it)]

    def learn(self, occurrence: Occurrence[float]) -> None:
        if self.is_clear(occurrence) and _sure(occurrence) >= TELLING:
            self._usual.append((occurrence.end - occurrence.start, occurrence.level))
            self.level, self._seconds = _typical(self._usual) or (self.level, self._seconds)

    def replace(self, start: float, end: float, occurrences: Iterable[Occurrence[float]]) -> None:
        """As `sound.revised` does."""
        kept = [each for each in self._heard if each.end > start - 2 * self._window and not start <= each.start < end]
        self._heard = sorted([*kept, *occurrences], key=lambda each: each.start)

    def covers(self, time: float) -> bool:
        return any(each.start - SLACK <= time <= each.end + SLACK for each in self._heard)

    def is_clear(self, occurrence: Occurrence[float]) -> bool:
        long = occurrence.end - occurrence.start >= min(SHORT_SHARE * self._seconds, AMPLE_SECONDS)
        return long and occurrence.level >= self.level - FAINT_DB

    def last_counting(self, occurrences: Iterable[Occurrence[float]]) -> float | None:
        """The end of the last one that counts, in a stretch that lasts the rule's `min_seconds`. Give them in order."""
        first = end = -np.inf
        found, evidence = None, deque[tuple[float, float]]()  # each one's end and weight
        for each in filter(self.is_clear, occurrences):
            if each.start > end + self._rule.pause_seconds + SLACK:
                first = each.start
            end = max(end, each.end)
            evidence.append((end, _sure(each) * max((each.end - each.start) / LONG_SECONDS, 1)))
            while evidence[0][0] < each.start - WITHIN:
                evidence.popleft()
            if end - first >= self._rule.min_seconds - SLACK and sum(weight for _, weight in evidence) >= ENOUGH:
                found = end
        return found

    def last_heard(self, sounds: Collection[int], going_on: list[Occurrence[float]], before: float) -> float:
        """When one of these sounds last counted, else 0."""
        own = [each for each in self._heard + going_on if each.sound in sounds and each.start < before]
        return min(self.last_counting(sorted(own, key=lambda each: each.start)) or 0.0, before)


def _sure(occurrence: Occurrence[float]) -> float:
    return 1.0 if occurrence.sure is None else occurrence.sure


def _typical(occurrences: Collection[tuple[float, float]]) -> tuple[float, float] | None:
    """The median level and length by time, so that many short clicks do not outvote a few long takes."""
    seconds, levels = np.array(occurrences).reshape(-1, 2).T
    if not seconds.sum() > 0:
        return None
    level, length = (np.quantile(each, 0.5, weights=seconds, method="inverted_cdf") for each in (levels, seconds))
    return float(level), float(length)
