"""Picks the few seconds that are worth showing to the model: those in which something shrill is suddenly loud.

Loud means loud against the last few seconds. So what a television plays at its usual level is seldom picked.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.features import layout, tables
from audiary_pipeline.features.layout import A_POWER, FINE_BANDS, FLOOR, WIDTH
from audiary_pipeline.hearing.embedding import WINDOW
from audiary_pipeline.units import SEGMENT_TICKS, TICK

LOWEST_HERTZ = 800  # Hz above which the level is taken, as glass and screams are strong there. Higher misses low cries
RISE_DB = 9.0  # dB over the usual level that make an onset. Higher saves time, and misses fainter dangers
USUAL_SHARE = 0.7  # the quantile of the ticks' levels that is the usual level. Higher picks fewer onsets
USUAL_STEP_DB = 0.3  # dB that set its speed: 2 dB a second up, and 1 down. Higher adapts to a loud sound sooner
QUIET_UP_DB = 0.001  # dB a tick that the room's quiet level rises: 0.6 a minute. Higher follows a noisy spell sooner
QUIET_DOWN_DB = 0.2  # dB a tick that it falls. Higher follows brief lulls
FAINTEST_DB = -90.0  # a tick under this is digital silence, which moves neither level
# The layer's weights depend on all of the following.
WAIT_TICKS = 7  # ticks from the onset to the end of the second that the model hears
AFTER_TICKS = 5  # ticks that are heard after that second, since glass dies away and a machine goes on. Under WAIT_TICKS
ROOM_TICKS = 15  # ticks before that second, that its spectrum is compared with
HISTORY = 60 + AFTER_TICKS  # ticks that the cues are made from
# Cues tell the layer what the embedding does not: how loud a second was, its shape in time, and its spectrum.
LEVEL_CUES = 11 + AFTER_TICKS
CUES = LEVEL_CUES + 2 * FINE_BANDS
LOUDNESS = 1  # the cue that has the second's dB over the room at rest
SPECTRUM = slice(LEVEL_CUES, LEVEL_CUES + FINE_BANDS)  # those that have half of each band's dB under the whole

_POWER = int(layout.POWER.start)
_SHRILL = _POWER + int(np.searchsorted(tables.MEL_HERTZ, LOWEST_HERTZ)), int(layout.POWER.stop)
_STATE = np.dtype(
    [
        *((name, "f8") for name in ("usual", "quiet", "at_onset", "before")),  # dB
        *((name, "i8") for name in ("heard", "wait", "after")),  # ticks
        ("levels", "f8", HISTORY),  # these two are rings
        ("powers", "f4", (HISTORY, FINE_BANDS)),
    ],
    align=True,
)


class Onsets(NamedTuple):
    ticks: Ints  # the last tick that each needed, counted in those that were pushed
    cues: Floats  # [onsets, CUES], in dB
    windows: Floats  # the samples of its second, [onsets, WINDOW]


class OnsetPicker:
    def __init__(self) -> None:
        self._state = np.zeros(1, _STATE)
        self._state["usual"], self._state["levels"] = np.nan, FAINTEST_DB
        self._earlier = np.zeros((SEGMENT_TICKS + AFTER_TICKS, TICK), np.float32)

    def push(self, ticks: Floats) -> Onsets:
        """Take ticks that hold their samples."""
        cues, picked = np.empty((len(ticks), CUES), np.float32), np.empty(len(ticks), np.int64)
        count, samples = _pick(np.ascontiguousarray(ticks[:, :WIDTH]), self._state, picked, cues), ticks[:, WIDTH:]
        windows = np.empty((count, WINDOW), np.float32)
        for window, tick in zip(windows, picked, strict=False):
            window[:] = self._latest(samples[: tick + 1])[:SEGMENT_TICKS].ravel()[-WINDOW:]
        self._earlier = self._latest(samples)
        return Onsets(picked[:count], cues[:count], windows)

    def _latest(self, samples: Floats) -> Floats:
        return np.concatenate([self._earlier[len(samples) :], samples[-len(self._earlier) :]])


@njit(cache=True, nogil=True)
def _pick(ticks: Floats, states: np.ndarray, picked: Ints, cues: Floats) -> int:
    state, count = states[0], 0
    for tick in range(len(ticks)):
        power = FLOOR
        for band in range(*_SHRILL):
            power += ticks[tick, band]
        level, whole = 10 * np.log10(power), 10 * np.log10(ticks[tick, A_POWER] + FLOOR)
        state.heard += 1
        place = state.heard % HISTORY
        state.levels[place] = level
        for band in range(FINE_BANDS):
            state.powers[place, band] = ticks[tick, _POWER + 2 * band] + ticks[tick, _POWER + 2 * band + 1]
        if np.isnan(state.usual):
            state.usual, state.quiet = max(level, FAINTEST_DB), whole
        if state.after:
            state.after -= 1
            if not state.after:
                latest_first = (place - np.arange(HISTORY)) % HISTORY
                _describe_level(state.levels[latest_first], state.before, state.quiet, cues[count])
                _describe_spectrum(state.powers[latest_first[AFTER_TICKS:]], cues[count, LEVEL_CUES:])
                picked[count], count = tick, count + 1
        if state.wait:
            state.wait -= 1
            if not state.wait:
                state.before, state.after = state.at_onset, AFTER_TICKS
        elif level > state.usual + RISE_DB:
            state.at_onset, state.wait = state.usual, WAIT_TICKS
        if whole > FAINTEST_DB:
            state.usual += USUAL_STEP_DB * (USUAL_SHARE - (level < state.usual))
            # A device that fades in, or starts muted, tells nothing of the room.
            faded_in = state.quiet <= FAINTEST_DB or state.levels[place - 5] == FAINTEST_DB
            state.quiet = whole if faded_in else state.quiet + (QUIET_UP_DB if whole > state.quiet else -QUIET_DOWN_DB)
    return count


@njit(cache=True, nogil=True)
def _describe_level(levels: Floats, usual: float, quiet: float, cues: Floats) -> None:
    """`levels` has the latest tick first. Each cue has a limit, past which it says no more."""
    peak = levels[AFTER_TICKS : AFTER_TICKS + SEGMENT_TICKS].max()
    under = np.minimum(np.maximum(levels - peak, -25), 5)
    for tick in range(AFTER_TICKS):
        cues[LEVEL_CUES - 1 - tick] = under[tick]
    under = under[AFTER_TICKS:]
    cues[0], cues[1], cues[2] = min(peak - usual, 25), min(peak - quiet, 40), min(peak - quiet, 25)
    cues[3], cues[4] = under[SEGMENT_TICKS : 2 * SEGMENT_TICKS].max(), under[2 * SEGMENT_TICKS :].max()
    cues[5] = np.abs(under[1:WAIT_TICKS] - under[: WAIT_TICKS - 1]).mean()
    for pair in range(SEGMENT_TICKS // 2):
        cues[6 + pair] = max(under[2 * pair], under[2 * pair + 1])


@njit(cache=True, nogil=True)
def _describe_spectrum(powers: Floats, cues: Floats) -> None:
    """Each band's share of the second, and how far it rose. `powers` starts with the second's last tick."""
    whole = powers[:SEGMENT_TICKS].sum() / SEGMENT_TICKS + FLOOR
    for band in range(FINE_BANDS):
        power = powers[:SEGMENT_TICKS, band].mean() + FLOOR
        room = np.median(powers[SEGMENT_TICKS : SEGMENT_TICKS + ROOM_TICKS, band]) + FLOOR
        cues[band] = max(10 * np.log10(power / whole), -37) / 2  # halved, since neighbours say much the same
        cues[FINE_BANDS + band] = min(max(10 * np.log10(power / room), 0), 25) / 4
