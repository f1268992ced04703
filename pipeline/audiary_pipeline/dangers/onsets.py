"""Picks the few seconds that are worth showing to the model: those in which something shrill is suddenly loud.

Loud means loud against the last few seconds. So what a television plays at its usual level is seldom picked.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.features import layout, tables
from audiary_pipeline.features.layout import FLOOR, WIDTH
from audiary_pipeline.hearing.embedding import WINDOW
from audiary_pipeline.units import SEGMENT_TICKS, TICK

LOWEST_HERTZ = 800  # glass and screams are strong above this, and talk is weak
RISE_DB = 9.0  # over the usual level. Lowering it shows the model more, which costs time
USUAL_SHARE = 0.7  # of the ticks lie under the usual level
STEP_DB = 0.3  # sets how fast that level moves: up by 2 dB a second, and down by 1
FAINTEST_DB = -90.0  # the usual level never falls under this, so that digital silence is soon forgotten
WAIT_TICKS = 7  # from the onset to the end of its second

_BANDS = int(layout.POWER.start) + int(np.searchsorted(tables.MEL_HERTZ, LOWEST_HERTZ)), int(layout.POWER.stop)
_STATE = np.dtype([("usual", "f8"), ("before", "f8"), ("peak", "f8"), ("wait", "i8")])


class Onsets(NamedTuple):
    ticks: Ints  # the last tick of each second, counted in those that were pushed
    rises: Floats  # dB of its loudest tick over the usual level before it
    windows: Floats  # its samples, [onsets, WINDOW]


class OnsetPicker:
    def __init__(self) -> None:
        self._state = np.zeros(1, _STATE)
        self._state["usual"] = np.nan
        self._earlier = np.zeros((SEGMENT_TICKS, TICK), np.float32)

    def push(self, ticks: Floats) -> Onsets:
        """Take ticks that hold their samples."""
        rises = np.zeros(len(ticks), np.float32)
        _pick(np.ascontiguousarray(ticks[:, :WIDTH]), self._state, rises)
        picked, samples = np.flatnonzero(rises), ticks[:, WIDTH:]
        windows = np.empty((len(picked), WINDOW), np.float32)
        for window, tick in zip(windows, picked, strict=True):
            window[:] = self._latest(samples[: tick + 1]).ravel()[-WINDOW:]
        self._earlier = self._latest(samples)
        return Onsets(picked, rises[picked], windows)

    def _latest(self, samples: Floats) -> Floats:
        return np.concatenate([self._earlier[len(samples) :], samples[-SEGMENT_TICKS:]])


@njit(cache=True, nogil=True)
def _pick(ticks: Floats, states: np.ndarray, rises: Floats) -> None:
    state = states[0]
    for tick in range(len(ticks)):
        power = FLOOR
        for band in range(*_BANDS):
            power += ticks[tick, band]
        level = 10 * np.log10(power)
        if np.isnan(state.usual):
            state.usual = level
        if state.wait:
            state.peak, state.wait = max(state.peak, level), state.wait - 1
            if not state.wait:
                rises[tick] = state.peak - state.before
        elif level > state.usual + RISE_DB:
            state.before, state.peak, state.wait = state.usual, level, WAIT_TICKS
        state.usual = max(state.usual + STEP_DB * (USUAL_SHARE - (level < state.usual)), FAINTEST_DB)
