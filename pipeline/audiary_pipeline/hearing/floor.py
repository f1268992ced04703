"""Tracks the background's level in ten wide bands, and says which ticks stand above it.

That level is the *floor*, and a tick that passes it by a margin in some band is *active*.

Only ratios are compared, so the gain of a source does not matter. The floor falls at once, follows slow drift
while nothing sounds, and rises to whatever never pauses: after a minute if that is quiet, after ten if it is loud.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats
from audiary_pipeline.features.layout import FLOOR, MEL_BANDS, POWER

BANDS = 10  # of four mel bands each. Higher finds fainter tones, and each band wavers more
FINE_BANDS = MEL_BANDS // 2  # the narrower bands in which a backdrop's level is kept
_FIRST, _WIDTH = int(POWER.start), MEL_BANDS // BANDS

SUSTAIN_DB = 2.0  # dB under a backdrop's ceiling down to which a sound is followed. Higher makes occurrences longer
MARGIN_DB = (4.0, 10.0)  # the least and most dB over the floor that make a band active. Higher misses faint sounds
WAVER = 5.0  # the margin, in mean absolute deviations of the background. Higher misses more in a restless room
FOLLOW = 0.01  # the share of a quiet tick that enters the floor (10 s to follow). Higher absorbs slow onsets
MASKED = 10**-2.5  # a power ratio: what is 25 dB under a recent peak is its echo. Higher cuts sounds' tails sooner
RESTING = 2.5  # a power ratio: a band under 4 dB over the floor is quiet, whatever its margin. Higher follows more
FALL = 0.75  # of the margin, that a band must dip by for the floor to fall at once. Higher ignores deeper dips
OVER_DIP = 1.5  # a power ratio: the floor then lands 1.8 dB over the dip. Higher misses more just after one
OVER_LOWEST = 1.25  # a power ratio: a noise's mean is about 1 dB over its lowest level. Higher raises the floor more
PEAK_TICKS = 30  # ticks for which a peak is recent. Higher hides a faint sound for longer after a loud one
SETTLING_TICKS = 5  # ticks that only set the floor, since devices and codecs fade in. Higher misses more of a start
# The floor rises to each band's lowest level over several *slots* of time.
SLOT_TICKS = 100  # ticks in a slot. Higher makes the floor rise later, and in larger steps
SLOTS = 60  # slots without a pause that make any sound the floor. Higher reports a loud machine for longer
QUIET_SLOTS = 6  # the same for a quiet sound. Higher reports a faint hum for longer
QUIET_RISE = 10**1.5  # a power ratio: under 15 dB over the floor is quiet. Higher absorbs louder sounds in a minute
SILENCE = 100 * FLOOR  # the power of digital silence. Any rise from it counts as quiet
# A faint noise that follows digital silence is a device that has woken up, and becomes the floor at once.
HISS = 1e-5  # the most power of such a noise: -50 dBFS. Higher takes quiet sounds behind a noise gate for it
HISS_TICKS = 10  # ticks that it must last. Higher reports more of the waking as a sound

STATE = np.dtype(
    [
        ("ticks", "i8"),
        ("hissing", "i8"),
        ("floor", "f8", BANDS),
        ("waver", "f8", BANDS),  # dB
        ("recent", "f8", (3, BANDS)),
        ("lows", "f8", (SLOTS, BANDS)),  # the least smoothed power of each slot
        ("peaks", "f8", PEAK_TICKS),
    ],
    align=True,
)


def band_powers(ticks: Floats) -> Floats:
    powers: Floats = ticks[:, POWER].reshape(len(ticks), BANDS, _WIDTH).sum(axis=2) + np.float32(FLOOR)
    return powers


class Floor:
    def __init__(self, known: Floats | None = None) -> None:
        """`known` is the background's power in each band, if it need not be found."""
        self.ceiling: Floats | None = None  # over a backdrop, the power in each fine band that a sound must pass
        self._state = np.zeros(1, STATE)
        if known is not None:
            self._state["floor"], self._state["recent"], self._state["ticks"] = known, known, SETTLING_TICKS

    @property
    def decibels(self) -> Floats:
        """The floor or, if a quiet sound has not paused for a slot, what the floor is about to become."""
        state = self._state[0]
        floor, low = state["floor"], state["lows"][(state["ticks"] // SLOT_TICKS - 1) % SLOTS]
        coming = np.maximum(floor, low) if low.sum() < QUIET_RISE * floor.sum() else floor
        levels: Floats = 10 * np.log10(coming + FLOOR)
        return levels

    def foresee(self, ticks: Floats) -> None:
        """Before any tick is taken: if these begin with a sound, start from the background that follows it."""
        powers = band_powers(ticks)
        if len(powers) > SETTLING_TICKS and not self._state["ticks"][0]:
            low = np.percentile(powers[SETTLING_TICKS:], 25, axis=0)
            if (powers[SETTLING_TICKS - 1] > QUIET_RISE * low).any():
                self._state["floor"], self._state["recent"], self._state["ticks"] = low, low, SETTLING_TICKS

    def prominence(self, ticks: Floats) -> Floats:
        """For each tick, the dB by which its best band passes the margin above the floor: 0 for background."""
        out = np.zeros(len(ticks), np.float32)
        _track(ticks, self._state, out)
        if self.ceiling is not None:
            mel = ticks[:, POWER]
            over = ((mel[:, 0::2] + mel[:, 1::2]) / (self.ceiling * 10 ** (-SUSTAIN_DB / 10))).max(axis=1, initial=1)
            np.minimum(out, 10 * np.log10(over), out=out)
        return out


@njit(cache=True, nogil=True, error_model="numpy")
def _track(ticks: Floats, states: np.ndarray, out: Floats) -> None:
    state = states[0]
    floor, waver, recent, lows, peaks = state.floor, state.waver, state.recent, state.lows, state.peaks
    above = np.empty(BANDS)
    for tick in range(len(ticks)):
        now = state.ticks
        state.ticks += 1
        power, slot = recent[now % 3], lows[now // SLOT_TICKS % SLOTS]
        quiet, excess, best = True, 0.0, 0.0
        for band in range(BANDS):
            power[band] = FLOOR
            for mel in range(_WIDTH):
                power[band] += ticks[tick, _FIRST + band * _WIDTH + mel]
            smooth = (recent[0, band] + recent[1, band] + recent[2, band]) / 3
            slot[band] = smooth if now % SLOT_TICKS == 0 else min(slot[band], smooth)
            margin = min(max(WAVER * waver[band], MARGIN_DB[0]), MARGIN_DB[1])
            if now < SETTLING_TICKS:
                floor[band] = max(smooth, power[band])
            elif smooth < floor[band] / 2 and smooth < floor[band] * 10 ** (-FALL * margin / 10):
                floor[band] = OVER_DIP * smooth
            above[band] = 10 * np.log10(power[band] / floor[band])
            best = max(best, above[band] - margin)
            quiet &= smooth < RESTING * floor[band] or 10 * np.log10(smooth / floor[band]) < margin
            excess += max(power[band] - floor[band], 0.0)

        state.hissing = state.hissing + 1 if floor.sum() < SILENCE < excess < HISS else 0
        if state.hissing == HISS_TICKS:
            for band in range(BANDS):
                floor[band] = (recent[0, band] + recent[1, band] + recent[2, band]) / 3
        peaks[now % PEAK_TICKS] = excess
        if best > 0 and excess > MASKED * peaks.max():
            out[tick] = best
        if quiet and best == 0:
            for band in range(BANDS):
                floor[band] += FOLLOW * (power[band] - floor[band])
                waver[band] += FOLLOW * (min(abs(above[band]), MARGIN_DB[0]) - waver[band])
        if state.ticks % SLOT_TICKS == 0:
            _rise(floor, lows, now // SLOT_TICKS)


@njit(cache=True, nogil=True)
def _rise(floor: np.ndarray, lows: np.ndarray, newest: int) -> None:
    """Raise the floor to what has not paused. Slots not yet heard hold zeros, and so raise nothing."""
    low = np.full(BANDS, np.inf)
    for age in range(SLOTS):
        total = before = 0.0
        for band in range(BANDS):
            low[band] = min(low[band], lows[(newest - age) % SLOTS, band])
            total += low[band]
            before += floor[band]
        if age == SLOTS - 1 or (age == QUIET_SLOTS - 1 and (total < QUIET_RISE * before or before < SILENCE)):
            for band in range(BANDS):
                floor[band] = max(floor[band], OVER_LOWEST * low[band])
