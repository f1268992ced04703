"""Tracks the background's level in ten wide bands, and says which ticks stand above it.

That level is the *floor*, and a tick that passes it by a margin in some band is *active*.

Only ratios are compared, so the gain of a source does not matter. The floor falls at once, follows slow drift
while nothing sounds, and rises to whatever never pauses: after a minute if that is quiet, after ten if it is loud.
The room at *rest* follows the floor's drift but not its steps, so a hum that has become the floor is still known.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats
from audiary_pipeline.features.layout import A_POWER, FLOOR, MEL_BANDS, POWER

BANDS = 10  # of four mel bands each. Higher finds fainter tones, and each band wavers more
_FIRST, _WIDTH = int(POWER.start), MEL_BANDS // BANDS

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
DIP = 10**-1.2  # a power ratio: 12 dB under a peak is a dip, as between words. Higher takes more speech for music
HUM = 10**0.5  # a power ratio: a floor that is 5 dB over the room at rest, in some band, is a sound
REST_FOLLOW = 0.1  # the share of a drift that the rest follows in a slot
REST_RISE = 10**0.0003  # a power ratio: it rises 1 dB an hour under a hum

# What is known of each tick.
PROMINENCE = 0  # dB by which its best band passes the margin above the floor: 0 for background
HEIGHT = 1  # dB of its bands' mean over the floor
MOVEMENT = 2  # its bands' mean power over the last minute's lowest, which a steady sound soon leaves at about 1
SUSTAINED = 3  # 1 if the last PEAK_TICKS had no dip, as in music
HUMMING = 4  # dB of the floor's bands' mean over the room at rest, or 0 if the room is at rest
ELSEWHERE = 5  # 1 if it is not the room's own background, but a sound from another room or nothing at all
POWERS, FLOORS = slice(6, 6 + BANDS), slice(6 + BANDS, 6 + 2 * BANDS)
_POWERS, _FLOORS = int(POWERS.start), int(FLOORS.start)

STATE = np.dtype(
    [
        ("ticks", "i8"),
        ("hissing", "i8"),
        ("floor", "f8", BANDS),
        ("rest", "f8", BANDS),
        ("base", "f8", BANDS),  # the least of the last QUIET_SLOTS
        ("hum", "f8"),
        ("waver", "f8", BANDS),  # dB
        ("recent", "f8", (3, BANDS)),
        ("lows", "f8", (SLOTS, BANDS)),  # the least smoothed power of each slot
        ("peaks", "f8", PEAK_TICKS),
        ("levels", "f8", PEAK_TICKS),
    ],
    align=True,
)


def band_powers(ticks: Floats) -> Floats:
    powers: Floats = ticks[:, POWER].reshape(len(ticks), BANDS, _WIDTH).sum(axis=2) + np.float32(FLOOR)
    return powers


class Floor:
    def __init__(self, known: Floats | None = None) -> None:
        """`known` is the background's power in each band, if it need not be found."""
        self._state = np.zeros(1, STATE)
        if known is not None:
            self._state["floor"], self._state["recent"], self._state["ticks"] = known, known, SETTLING_TICKS

    def foresee(self, ticks: Floats) -> None:
        """Before any tick is taken: if these begin with a sound, start from the background that follows it."""
        powers = band_powers(ticks)
        if len(powers) > SETTLING_TICKS and not self._state["ticks"][0]:
            low = np.percentile(powers[SETTLING_TICKS:], 25, axis=0)
            if (powers[SETTLING_TICKS - 1] > QUIET_RISE * low).any():
                self._state["floor"], self._state["recent"], self._state["ticks"] = low, low, SETTLING_TICKS

    def measure(self, ticks: Floats) -> Floats:
        """A row for each tick, from PROMINENCE to FLOORS."""
        out = np.zeros((len(ticks), FLOORS.stop), np.float32)
        _track(ticks, self._state, out)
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
        quiet, moving, excess, best, height = True, 0.0, 0.0, 0.0, 0.0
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
            out[tick, _POWERS + band], out[tick, _FLOORS + band] = power[band], floor[band]
            above[band] = 10 * np.log10(power[band] / floor[band])
            best = max(best, above[band] - margin)
            quiet &= smooth < RESTING * floor[band] or 10 * np.log10(smooth / floor[band]) < margin
            moving += power[band] / max(state.base[band], floor[band] / OVER_DIP) / BANDS
            height += power[band] / floor[band] / BANDS
            excess += max(power[band] - floor[band], 0.0)

        state.hissing = state.hissing + 1 if floor.sum() < SILENCE < excess < HISS else 0
        if state.hissing == HISS_TICKS:
            for band in range(BANDS):
                floor[band] = (recent[0, band] + recent[1, band] + recent[2, band]) / 3
        peaks[now % PEAK_TICKS], state.levels[now % PEAK_TICKS] = excess, ticks[tick, A_POWER]
        out[tick, SUSTAINED] = best > 0 and state.levels.min() > DIP * state.levels.max()
        if best > 0 and excess > MASKED * peaks.max():
            out[tick, PROMINENCE] = best
        out[tick, HEIGHT], out[tick, MOVEMENT], out[tick, HUMMING] = 10 * np.log10(height), moving, state.hum
        if quiet and best == 0:
            for band in range(BANDS):
                floor[band] += FOLLOW * (power[band] - floor[band])
                waver[band] += FOLLOW * (min(abs(above[band]), MARGIN_DB[0]) - waver[band])
        if state.ticks % SLOT_TICKS == 0:
            _rise(floor, state.base, lows, now // SLOT_TICKS)
            state.hum = _rest(state.rest, floor)


@njit(cache=True, nogil=True)
def _rise(floor: np.ndarray, base: np.ndarray, lows: np.ndarray, newest: int) -> None:
    """Raise the floor to what has not paused. Slots not yet heard hold zeros, and so raise nothing."""
    low = np.full(BANDS, np.inf)
    for age in range(SLOTS):
        total = before = 0.0
        for band in range(BANDS):
            low[band] = min(low[band], lows[(newest - age) % SLOTS, band])
            total += low[band]
            before += floor[band]
        if age == QUIET_SLOTS - 1:
            base[:] = low
        if age == SLOTS - 1 or (age == QUIET_SLOTS - 1 and (total < QUIET_RISE * before or before < SILENCE)):
            for band in range(BANDS):
                floor[band] = max(floor[band], OVER_LOWEST * low[band])


@njit(cache=True, nogil=True, error_model="numpy")
def _rest(rest: np.ndarray, floor: np.ndarray) -> float:
    """Move the room at rest toward the floor, and return the dB by which the floor hums over it."""
    if rest.sum() < SILENCE:
        rest[:] = floor
    humming, height = (floor / rest).max() > HUM, (floor / rest).mean()
    for band in range(BANDS):
        followed = rest[band] * REST_RISE if humming else rest[band] + REST_FOLLOW * (floor[band] - rest[band])
        rest[band] = min(followed, floor[band] * OVER_DIP)
    return max(10 * np.log10(height), 0.1) if humming else 0.0
