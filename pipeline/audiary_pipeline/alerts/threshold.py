"""Keeps a record of the beats that were heard in each context, and finds from it how much novelty is too much.

The tail of the beats' peak novelty is taken to fall exponentially, and is followed out to the wanted rate of false
alerts. What was part of an incident is left out, so that intruders do not raise the threshold on each other.
"""

import math

import numpy as np

from audiary_pipeline.alerts.contexts import Context
from audiary_pipeline.arrays import Records
from audiary_pipeline.settings import AlertSettings
from audiary_pipeline.units import BEAT_SECONDS

# When it ended, its greatest novelty and its loudest clear segment in dB. Those are NaN if it had none.
BEAT = np.dtype([("time", "f8"), ("novelty", "f4"), ("level", "f4")])
MOST_BEATS = 2880

TAIL = 0.25  # the share of the peaks that the tail holds
SLOPE = 0.16  # the novelty that makes a peak e times rarer, until the peaks show otherwise
SLOPE_PEAKS = 15.0  # in the tail, which make it half believed otherwise
LEAST = 0.15  # the lowest threshold, at one false alert an hour, so that a silent room gets no hair trigger
LOUD_SHARE = 0.8  # of the beats with a clear sound lie under the loud level
LEARNED_SHARE = 0.25  # of the learning period, which a context must fill to be known when that ends
REFRESH_BEATS = 6


class History:
    def __init__(self, beats: Records | None = None) -> None:
        self._rows: list[tuple[float, float, float]] = [] if beats is None else beats.tolist()

    @property
    def beats(self) -> Records:
        return np.array(self._rows, BEAT)

    @property
    def seconds(self) -> float:
        """How much was heard, up to some hours."""
        return len(self._rows) * BEAT_SECONDS

    def add(self, time: float, novelty: float, level: float) -> None:
        """When full, thin out the older half. The record then reaches ever further back."""
        self._rows.append((time, novelty, level))
        if len(self._rows) > MOST_BEATS:
            del self._rows[1 : MOST_BEATS // 2 : 2]

    def erase(self, start: float, end: float) -> None:
        self._rows = [row for row in self._rows if row[0] <= start or row[0] - BEAT_SECONDS >= end]

    def loud_level(self) -> float:
        """In dB, or NaN if too little has sounded to tell."""
        levels = sorted(level for _, _, level in self._rows if not math.isnan(level))
        return levels[int(LOUD_SHARE * len(levels))] if len(levels) >= 1 / (1 - LOUD_SHARE) else math.nan

    def threshold(self, false_per_hour: float, *, fit_slope: bool) -> float:
        recent = self._rows[len(self._rows) // 2 :]  # early on, all was novel only because little was known
        peaks = sorted((novelty for _, novelty, _ in recent if not math.isnan(novelty)), reverse=True)
        least = LEAST - SLOPE * math.log(false_per_hour)
        if (count := len(peaks)) < 1 / TAIL:
            return least
        *tail, start = peaks[: int(TAIL * count) + 1]
        slope = SLOPE
        if fit_slope:
            slope = (sum(tail) - len(tail) * start + SLOPE * SLOPE_PEAKS) / (len(tail) + SLOPE_PEAKS)
        per_hour = 3600 * count / (len(recent) * BEAT_SECONDS)
        return max(start + slope * math.log(TAIL * per_hour / false_per_hour), least)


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
        self.thresholds = [
            history.threshold(self._false_per_hour, fit_slope=context != Context.QUIET) if known else math.inf
            for context, history, known in zip(Context, self.histories, self.known, strict=True)
        ]
