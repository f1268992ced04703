"""Keeps a record of the beats that were heard in each context, and finds from it how much novelty is too much.

The tail of the beats' peak novelty is taken to fall exponentially, and is followed out to the wanted rate of false
alerts. What was part of an incident is left out, so that intruders do not raise the threshold on each other.
"""

import math
from typing import NamedTuple

import numpy as np

from audiary_pipeline.alerts.contexts import Context
from audiary_pipeline.arrays import Floats, Records
from audiary_pipeline.settings import AlertSettings
from audiary_pipeline.units import BEAT_SECONDS

# When it ended, its greatest novelty and its loudest clear segment in dB. Those are NaN if it had none.
BEAT = np.dtype([("time", "f8"), ("novelty", "f4"), ("level", "f4")])
MOST_BEATS = 2880  # beats in each context's record: eight hours. Higher gives a steadier threshold, and more to save

TAIL = 0.25  # the share of the peaks that the tail is fitted to. Higher is steadier, and fits the far tail worse
SLOPE = 0.16  # the novelty that makes a peak e times rarer, until peaks show otherwise. Higher gives fewer alerts
SLOPE_PEAKS = 50.0  # peaks in the tail at which they count as much as SLOPE does. Higher adapts later
HEAVY = 0.19  # the slope past which any excess counts double, for a heavy tail. Higher alerts more in varied places
LEAST = 0.15  # the lowest threshold of novelty, at one false alert an hour. Higher misses more in a silent room
LOUD_SHARE = 0.8  # the quantile of the beats' levels that counts as loud. Higher alerts on fewer sounds for loudness
LEARNED_SHARE = 0.25  # of the learning period, that a context must fill to be known at its end. Higher guards later
REFRESH_BEATS = 6  # beats between updates of the thresholds. Higher saves time, and adapts later


class Tail(NamedTuple):
    start: float  # most peaks lie under this novelty
    threshold: float


UNKNOWN = Tail(-math.inf, math.inf)


class History:
    def __init__(self, beats: Records | None = None) -> None:
        self._store = np.zeros(MOST_BEATS, BEAT)
        self._hold(self._store[:0] if beats is None else beats)

    def _hold(self, beats: Records) -> None:
        self._store[: len(beats)] = beats
        self._store[len(beats) :], self._count = 0, len(beats)

    @property
    def beats(self) -> Records:
        return self._store[: self._count]

    @property
    def seconds(self) -> float:
        """How much was heard, up to some hours."""
        return self._count * BEAT_SECONDS

    def add(self, time: float, novelty: float, level: float) -> None:
        """When full, thin out the older half. The record then reaches ever further back."""
        if self._count == MOST_BEATS:
            self._hold(np.delete(self._store, slice(1, MOST_BEATS // 2, 2)))
        self._store[self._count] = time, novelty, level
        self._count += 1

    def erase(self, start: float, end: float) -> None:
        times = self.beats["time"]
        self._hold(self.beats[(times <= start) | (times - BEAT_SECONDS >= end)])

    def loud_level(self) -> float:
        """In dB, or NaN if too little has sounded to tell."""
        levels = _sorted_numbers(self.beats["level"])
        return float(levels[int(LOUD_SHARE * len(levels))]) if len(levels) >= 1 / (1 - LOUD_SHARE) else math.nan

    def tail(self, false_per_hour: float, *, fit_slope: bool) -> Tail:
        recent = self.beats["novelty"][self._count // 2 :]  # early on, all was novel only because little was known
        peaks, least = _sorted_numbers(recent), LEAST - SLOPE * math.log(false_per_hour)
        if not (count := int(TAIL * len(peaks))):
            return Tail(-math.inf, least)
        start, slope = float(peaks[-count - 1]), SLOPE
        if fit_slope:
            slope = (float(peaks[-count:].sum()) - count * start + SLOPE * SLOPE_PEAKS) / (count + SLOPE_PEAKS)
            slope += max(slope - HEAVY, 0)
        per_hour = 3600 * count / (len(recent) * BEAT_SECONDS)
        return Tail(start, max(start + slope * math.log(per_hour / false_per_hour), least))


def _sorted_numbers(values: Floats) -> Floats:
    return np.sort(values[~np.isnan(values)])


class Standards:
    """The threshold of each context. It is infinite until the context is *known*.

    The learning period makes known the contexts that filled it. Any other, such as the first morning after a first
    night, gets a learning period of its own.
    """

    def __init__(self, settings: AlertSettings) -> None:
        self._period, self._false_per_hour = 60 * settings.learning_minutes, settings.false_per_hour
        self._beats = 0
        self.restore([History() for _ in Context], [False for _ in Context])

    def restore(self, histories: list[History], known: list[bool]) -> None:
        self.histories, self.known = histories, known
        self._refresh()

    @property
    def learned(self) -> bool:
        return any(self.known)

    @property
    def learning_seconds_left(self) -> float:
        return 0.0 if self.learned else self._shortfall

    @property
    def _shortfall(self) -> float:
        return max(self._period - sum(history.seconds for history in self.histories), 0.0)

    def add(self, context: Context, time: float, novelty: float, level: float) -> None:
        self.histories[context].add(time, novelty, level)
        self._beats += 1
        least = self._period if self.learning_seconds_left or self.learned else LEARNED_SHARE * self._period
        before = self.known
        self.known = [known or history.seconds >= least for known, history in zip(before, self.histories, strict=True)]
        if self.known != before or self._beats % REFRESH_BEATS == 0:
            self._refresh()

    def erase(self, start: float, end: float) -> None:
        """What is erased no longer counts as learning."""
        for history in self.histories:
            history.erase(start, end)
        for context, history in enumerate(self.histories):
            self.known[context] &= not self._shortfall and history.seconds >= LEARNED_SHARE * self._period
        self._refresh()

    def _refresh(self) -> None:
        self.loud_level = self.histories[Context.QUIET].loud_level()
        # Most peaks of a quiet stretch are faint, and say nothing of how its tail falls.
        tails = [
            history.tail(self._false_per_hour, fit_slope=context != Context.QUIET) if known else UNKNOWN
            for context, history, known in zip(Context, self.histories, self.known, strict=True)
        ]
        self.thresholds = [tail.threshold for tail in tails]
        self.household = tails[Context.BUSY].start  # a sound of less novelty at busy times is one of the household's
