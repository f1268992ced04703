"""Measures each half second, a *step*, against the *base*: the quietest that each band was in the last minute.

Only ratios are compared, so neither the gain of a source nor the noise of its room matters.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Records
from audiary_pipeline.features.layout import A_POWER, FLOOR, POWER
from audiary_pipeline.hearing.floor import FINE_BANDS
from audiary_pipeline.units import STEP_TICKS, TICKS_PER_SECOND

STEP_SECONDS = STEP_TICKS / TICKS_PER_SECOND
MINUTE = round(60 / STEP_SECONDS)  # steps
KEPT = 20 * MINUTE  # steps that are kept, which is the longest that `BackdropSettings.minutes` may be

STILL_DB = 7.0  # dB over the base that no band of a *still* step reaches. Higher finds pauses in a faint television
DIP_DB = 12.0  # dB under the peak that make a dip, as between words. Higher lets more speech pass for music
SUSTAINED_TICKS = 30  # ticks with no dip that make a step *sustained*, as music is. Higher counts less as music

STEP = np.dtype(
    [
        ("start", "f8"),  # stream seconds
        ("mean", "f4", FINE_BANDS),  # dB
        ("peak", "f4", FINE_BANDS),  # dB of its loudest tick
        ("power", "f4"),  # A-weighted
        ("loudest", "f4"),  # A-weighted dB of its loudest tick
        ("height", "f4"),  # dB over the base, in its best band
        ("still", "i4"),  # how many steps in a row, up to this one, were still
        ("unbroken", "i4"),  # how many ticks in a row, up to its last, had no dip
    ],
    align=True,
)
_POWER = int(POWER.start)


class Steps:
    """The latest steps. The result is the same however the ticks are divided among calls."""

    def __init__(self) -> None:
        self.base = np.zeros(FINE_BANDS, np.float32)  # dB
        self._steps = np.zeros(KEPT + 3 * MINUTE, STEP)
        self._count = 0
        self._begun = np.zeros((STEP_TICKS, FINE_BANDS + 1), np.float32)  # the powers of a step's first ticks
        self._ticks = 0  # how many of those there are
        self._taken = 0

    def __len__(self) -> int:
        return min(self._count, KEPT)

    def clear(self) -> None:
        self._steps[: self._count] = 0
        self._count = self._ticks = self._taken = 0

    def push(self, ticks: Floats, start: float) -> None:
        """Take less than a minute of ticks, the first of which is at this stream time."""
        if self._count >= len(self._steps) - MINUTE:
            dropped = self._count - KEPT
            self._steps[:KEPT] = self._steps[dropped : self._count]
            self._count, self._taken = KEPT, self._taken - dropped
        self._count, self._ticks = _measure(ticks, start, self._steps, self._count, self._begun, self._ticks, self.base)

    def take(self) -> Records:
        """The steps since the last call."""
        new, self._taken = self._steps[self._taken : self._count], self._count
        return new

    def last(self, count: int) -> Records:
        return self._steps[self._count - min(count, len(self)) : self._count]

    def since(self, start: float) -> Records:
        steps = self.last(KEPT)
        return steps[np.searchsorted(steps["start"], start) :]


@njit(cache=True, nogil=True, error_model="numpy")
def _measure(
    ticks: Floats, start: float, steps: np.ndarray, count: int, begun: Floats, held: int, base: Floats
) -> tuple[int, int]:
    for tick in range(len(ticks)):
        if held == 0:
            steps[count].start = start + tick / TICKS_PER_SECOND
        for band in range(FINE_BANDS):
            begun[held, band] = ticks[tick, _POWER + 2 * band] + ticks[tick, _POWER + 2 * band + 1] + FLOOR
        begun[held, FINE_BANDS] = ticks[tick, A_POWER] + FLOOR
        held += 1
        if held == STEP_TICKS:
            _finish(steps, count, begun, base)
            count, held = count + 1, 0
    return count, held


@njit(cache=True, nogil=True, error_model="numpy")
def _finish(steps: np.ndarray, index: int, powers: Floats, base: Floats) -> None:
    step, before = steps[index], steps[max(index - 1, 0)]
    audible = np.zeros(STEP_TICKS, np.bool_)
    step.height = 0
    for band in range(FINE_BANDS):
        total = most = 0.0
        for tick in range(STEP_TICKS):
            total += powers[tick, band]
            most = max(most, powers[tick, band])
        step.mean[band], step.peak[band] = 10 * np.log10(total / STEP_TICKS), 10 * np.log10(most)
        if index == 0 or (index >= MINUTE and steps[index - MINUTE].mean[band] <= base[band]):
            base[band] = step.mean[band]
            for earlier in range(max(index - MINUTE + 1, 0), index):
                base[band] = min(base[band], steps[earlier].mean[band])
        base[band] = min(base[band], step.mean[band])
        step.height = max(step.height, step.mean[band] - base[band])
        least = 10 ** ((base[band] + STILL_DB + 2) / 10)  # a tick wavers by 2 dB more than a step
        for tick in range(STEP_TICKS):
            audible[tick] |= powers[tick, band] > least
    total = most = 0.0
    for tick in range(STEP_TICKS):
        total += powers[tick, FINE_BANDS]
        most = max(most, powers[tick, FINE_BANDS])
    step.power, step.loudest = total / STEP_TICKS, 10 * np.log10(most)
    step.still = before.still + 1 if step.height < STILL_DB else 0
    dip, unbroken = 10 ** ((max(step.loudest, before.loudest) - DIP_DB) / 10), before.unbroken
    for tick in range(STEP_TICKS):
        unbroken = min(unbroken + 1, SUSTAINED_TICKS) if audible[tick] and powers[tick, FINE_BANDS] > dip else 0
    step.unbroken = unbroken
