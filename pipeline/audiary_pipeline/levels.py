"""Sound levels over fixed periods, from ticks."""

import math

import numpy as np

from audiary_pipeline.arrays import Floats
from audiary_pipeline.events import Level
from audiary_pipeline.features.layout import A_POWER, FLOOR, PEAK
from audiary_pipeline.units import TICKS_PER_SECOND


def decibels(power: float) -> float:
    return 10 * math.log10(max(power, FLOOR))


class LevelMeter:
    """Gives the A-weighted equivalent level and the peak of each period of `seconds`.

    Periods lie on a grid from stream time 0. One that a gap or the end cuts short reports only what was heard.
    """

    def __init__(self, seconds: float, calibration_db: float = 0.0) -> None:
        self._calibration_db = calibration_db
        self._period = max(1, round(seconds * TICKS_PER_SECOND))
        # A period is summed once it is whole, so that block sizes cannot change the rounding.
        self._powers = np.empty(self._period)
        self._peaks = np.empty(self._period)
        self._held = 0
        self._start = 0.0  # of the first tick since the last flush
        self._reported = 0  # ticks since then

    def push(self, ticks: Floats, start_seconds: float) -> list[Level[float]]:
        """Take ticks [n, WIDTH], the first of which starts at `start_seconds`, and return the periods they end."""
        levels = []
        expected = self._start + (self._reported + self._held) / TICKS_PER_SECOND
        if abs(start_seconds - expected) > 1e-6:
            levels += self.flush()
        if not self._reported + self._held:
            self._start = start_seconds
        while len(ticks):
            at = round(self._start * TICKS_PER_SECOND) + self._reported + self._held
            wanted = self._period - at % self._period
            taken, ticks = ticks[:wanted], ticks[wanted:]
            place = slice(self._held, self._held + len(taken))
            self._powers[place], self._peaks[place] = taken[:, A_POWER], taken[:, PEAK]
            self._held = place.stop
            if len(taken) == wanted:
                levels.append(self._report())
        return levels

    def flush(self) -> list[Level[float]]:
        """End the present period early, at a gap or the end of the stream."""
        levels = [self._report()] if self._held else []
        self._reported = 0
        return levels

    def _report(self) -> Level[float]:
        level = Level(
            time=round(self._start + self._reported / TICKS_PER_SECOND, 6),
            seconds=self._held / TICKS_PER_SECOND,
            leq=self._calibrated(self._powers[: self._held].sum() / self._held),
            peak=self._calibrated(self._peaks[: self._held].max() ** 2),
        )
        self._reported += self._held
        self._held = 0
        return level

    def _calibrated(self, power: float) -> float:
        return round(decibels(power) + self._calibration_db, 2)
