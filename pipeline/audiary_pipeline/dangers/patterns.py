"""Recognises alarms by their patterns in the last ten seconds of ticks. Nothing is learned.

A *tone* is a mel band that stands above the bands two places away. Its pitch is the centroid of the three bands around
it, counted in bands: one band is 8% above 1 kHz, and 73 Hz below. A television may hide some ticks of an alarm, but it
hardly ever adds a tone of the same pitch. So a pattern may miss many of its ticks, while its pauses must be empty.

Numba's cache watches this file alone: touch it after a change to `layout` or `tables`.
"""

import math
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from audiary_pipeline.arrays import Floats, Mask
from audiary_pipeline.features import layout, tables
from audiary_pipeline.features.layout import A_POWER, FLOOR, MEL_BANDS

NONE, THREE_PULSES, FOUR_PULSES, UNBROKEN = range(4)
State = Any  # one record of STATE


def _pitch(hertz: float) -> float:
    return float(np.interp(hertz, tables.MEL_HERTZ, np.arange(MEL_BANDS)))


LOWEST = _pitch(400)  # the lowest pitch of any alarm. Higher misses the 520 Hz sounders
HIGHEST = _pitch(4500)  # the highest. Higher admits more birds and insects
LOW_SOUNDER = _pitch(460), _pitch(580)  # 520 Hz, within 10%
PIEZO = _pitch(2200), _pitch(4040)  # the horns of alarms, but not the 2,048 and 4,096 Hz of clocks and timers
SWEEP = round(_pitch(1800)), round(_pitch(4200))  # bands; the sirens of vehicles are lower

TONE = 10**0.6  # 6 dB, a tone over its neighbours. Raising it misses faint alarms
SAME_PITCH = 0.4  # bands. Raising it admits horns that waver more, and birds
STEADY_PITCH = 0.08  # bands of mean deviation that an alarm's pitch may have. Higher admits voices and music
ECHO = 10**-1.0  # what is 10 dB under the last half second's tone is its echo. Raising it cuts pulses short
UNEVEN = 10**-1.5  # a power ratio: earlier pulses may be 15 dB fainter than the latest. Higher misses fading alarms
EVEN = 10**0.6  # 6 dB, between one alarm's pulses. Raising it admits bells and music
PAUSE = 10**-1.5  # a power ratio: pauses are 15 dB under the pulses. Higher admits tones that noise hides now and then
PULSED_DB = 1.5  # the deviation of frames that tells quick pulses from one long beep. Raising it misses echoing rooms
AUDIBLE = 0.05  # the least share of all power that pulses must have. Higher misses alarms under a television
DOMINANT = 0.45  # the same for unbroken alarms
ALONE = 0.8  # the same for pulses of a pitch that few alarms have
LOUD = 10**1.0  # 10 dB, an unbroken or odd alarm over the room's level. Raising it misses those in other rooms
QUIET = 1e-8, 1e-5  # -80 to -50 dBFS: the bounds of the quiet level, so that an alarm may sound from the start
QUIET_RISE = 10**0.0001  # a tick, for the quiet level: 0.6 dB a minute. Higher follows a noisier room sooner
ONE_PITCH = 0.85  # the share of power in two bands from which a sound is no sweep. Raising it admits crickets
SWEPT_DB = 2.3  # dB of deviation in a band's frames that tell a sweep from a hiss. Higher misses echoing sweeps
DEEP_DB = 5.0  # dB of deviation under which a sweep must repeat more exactly. Higher admits fewer insects, and sweeps
REPEAT_ERROR = 0.03  # the share of a sweep's power by which it may differ from its own past. Raising it admits birds
EXACT = 0.012  # the same for beeps of one pitch. Raising it admits crickets
HUSHED = 0.6  # the share of the pauses at an odd pitch in which all must be quiet. Higher misses echoing rooms
MOSTLY = 0.8  # the share of its ticks in which an odd pitch must be ALONE. Higher misses more such alarms
LEVEL = 1.25  # a power ratio: an unbroken tone of an odd pitch stays within 1 dB. Higher admits held notes
LEVEL_SHARE = 0.9  # the share of its ticks that must. Higher misses alarms that something passes in front of
SWEPT_SHARE = 0.6  # the share of ticks in which a sweep is loud and DOMINANT. Higher misses sweeps with pauses
SWEPT_ALONE = 0.2  # the share in which it is also ALONE. Higher misses sweeps over a television
SWEPT_PAUSE_TICKS = 8  # ticks of a sweep's longest pause. Higher admits birds' songs

# Ages in the code below are in ticks, and follow from the standards' timings.
HISTORY = 100  # ticks
TWO_CYCLES = 78  # ticks that two rounds of either standard pattern fit in
STRAY = 4  # ticks of a long pause in which something else may have the alarm's pitch. Higher admits music
UNBROKEN_TICKS = 65  # ticks of an unbroken alarm, more than a microwave's beeps. Higher is surer, and later
STATE = np.dtype(
    [
        ("ticks", "i8"),
        ("found", "i8"),  # the tick that last completed a pattern
        ("quiet", "f8"),  # A-weighted power
        ("total", "f4", HISTORY),  # likewise
        ("shrill", "f4", HISTORY),  # the part of that which lies in SWEEP
        ("power", "f4", (HISTORY, MEL_BANDS)),
        ("pitch", "f4", (HISTORY, MEL_BANDS)),  # 0 where there is no tone
        ("mean", "f4", (HISTORY, MEL_BANDS)),  # of the frames' dB
        ("variance", "f4", (HISTORY, MEL_BANDS)),
    ],
    align=True,
)
_POWER, _MEAN = int(layout.POWER.start), int(layout.LOG_MEL.start)
_VARIANCE = int(layout.VARIANCE.start) + _MEAN
_BANDS, _HERTZ = np.arange(MEL_BANDS, dtype=float), tables.MEL_HERTZ
_A_WEIGHTS = np.interp(tables.MEL_HERTZ, tables.HERTZ, tables.A_WEIGHTS)


class Patterns:
    def __init__(self) -> None:
        self._state = np.zeros(1, STATE)
        self._state["quiet"] = QUIET[1]

    def push(self, ticks: Floats) -> NDArray[np.uint8]:
        """For each tick, the pattern that it completes, or NONE."""
        found = np.zeros(len(ticks), np.uint8)
        _find(ticks, self._state, found)
        return found


@njit(cache=True, nogil=True, error_model="numpy")
def _find(ticks: Floats, states: np.ndarray, found: NDArray[np.uint8]) -> None:
    state = states[0]
    powers, pitches, on = np.empty(HISTORY, np.float32), np.empty(HISTORY, np.float32), np.empty(HISTORY, np.bool_)
    for index in range(len(ticks)):
        _remember(ticks[index], state)
        # A tone is looked at half a second late, when it is known whether it has ended.
        row = _row(state, 5)
        for band in range(int(LOWEST), int(HIGHEST) + 2):
            pitch = state.pitch[row, band]
            if pitch and not found[index] and _recurs(state, band, pitch):
                _trace(state, band, pitch, powers, pitches, on)
                if _three_pulses(powers, on) and _is_switched(state, band, powers, pitches, on):
                    found[index] = THREE_PULSES
                elif _four_pulses(state, band, powers, on) and _is_switched(state, band, powers, pitches, on):
                    found[index] = FOUR_PULSES
                elif _unbroken(state, band, powers, pitches, on):
                    found[index] = UNBROKEN
        if not found[index] and state.ticks % 5 == 0 and _sweeps(state):
            found[index] = UNBROKEN
        if found[index]:
            state.found = state.ticks
        if state.ticks - state.found > UNBROKEN_TICKS or not state.found:  # an alarm never becomes the quiet level
            state.quiet = min(max(min(state.quiet * QUIET_RISE, ticks[index, A_POWER]), QUIET[0]), QUIET[1])


@njit(inline="always")
def _row(state: State, age: int) -> int:
    row: int = (state.ticks + HISTORY - 1 - age) % HISTORY
    return row


@njit(error_model="numpy")
def _remember(tick: Floats, state: State) -> None:
    state.ticks += 1
    row = _row(state, 0)
    power, swept = state.power[row], 0.0
    for band in range(MEL_BANDS):
        power[band] = tick[_POWER + band]
        state.mean[row, band], state.variance[row, band] = tick[_MEAN + band], tick[_VARIANCE + band]
    for band in range(2, MEL_BANDS - 2):
        low, peak, high = power[band - 1], power[band], power[band + 1]
        tone = (peak > low) & (peak >= high) & (peak > TONE * (power[band - 2] + power[band + 2]) / 2 + FLOOR)
        state.pitch[row, band] = band + (high - low) / (low + peak + high) if tone else 0
    for band in range(SWEEP[0], SWEEP[1] + 1):
        swept += power[band] * _A_WEIGHTS[band]
    state.total[row], state.shrill[row] = tick[A_POWER], swept


@njit(inline="always")
def _match(state: State, row: int, band: int, pitch: float) -> int:
    """The band of this row that holds a tone of about this pitch, or 0."""
    for near in (band, band + 1 if pitch > band else band - 1):
        if abs(state.pitch[row, near] - pitch) < SAME_PITCH:
            return near
    return 0


@njit(error_model="numpy")
def _recurs(state: State, band: int, pitch: float) -> bool:
    """A quick test that every pattern passes: the tone was also heard about six seconds earlier."""
    count = 0
    for age in range(54, 80):
        count += _match(state, _row(state, age), band, pitch) > 0
    return count >= 3


@njit(error_model="numpy")
def _trace(state: State, band: int, pitch: float, powers: Floats, pitches: Floats, on: Mask) -> None:
    """Fill in, by age in ticks, a tone's power, its pitch, and whether it was sounding and no mere echo."""
    for age in range(HISTORY):
        row = _row(state, age)
        near = _match(state, row, band, pitch)
        powers[age] = state.power[row, near - 1] + state.power[row, near] + state.power[row, near + 1] if near else 0
        pitches[age] = state.pitch[row, near]
    faintest = UNEVEN * _most(powers, 0, 12)
    for age in range(HISTORY):
        on[age] = powers[age] > faintest and powers[age] > ECHO * _most(powers, age, min(age + 6, HISTORY))


@njit(error_model="numpy")
def _most(values: Floats, start: int, stop: int) -> float:
    most = 0.0
    for index in range(start, stop):
        most = max(most, values[index])
    return most


@njit(error_model="numpy")
def _count(on: Mask, start: int, stop: int) -> int:
    count = 0
    for age in range(start, stop):
        count += on[age]
    return count


@njit(error_model="numpy")
def _three_pulses(powers: Floats, on: Mask) -> bool:
    """ISO 8201, twice: three pulses of 0.5 s, a second apart, in a cycle of 4 s. Each time may be off by 10%."""
    latest = 6  # the age at which the last pulse began
    if _count(on, latest - 4, latest + 1) < 3 or _count(on, latest + 28, latest + 32) > 1:
        return False
    for spacing in (8.5, 9.0, 9.5, 10.0, 10.5, 11.0, 11.5):
        for cycle in range(max(35, int(3.6 * spacing)), min(46, int(4.4 * spacing) + 1)):
            heard, stray, whole, least, most = 0, 0, True, np.inf, 0.0
            for pulse in range(6):
                start = latest + int(pulse % 3 * spacing + 0.5) + pulse // 3 * cycle
                ticks = _count(on, start - 4, start + 1)
                peak = _most(powers, start - 4, start + 1)
                heard, least, most = heard + ticks, min(least, peak), max(most, peak)
                whole &= ticks >= 2 and not (on[start + 1] and on[start + 2])
                if pulse % 3 == 2:
                    stray += _count(on, start + 2, start + 10)
            if whole and heard >= 20 and stray <= 1 and most < EVEN * least:
                return True
    return False


@njit(error_model="numpy")
def _four_pulses(state: State, band: int, powers: Floats, on: Mask) -> bool:
    """Two bursts of four pulses of 0.1 s, about 5 s apart. Ticks are too long to count those, but show their depth."""
    if _count(on, 0, 3) or _count(on, 18, 52) > STRAY:
        return False
    for late in range(10, 17):
        if on[late] and _is_burst(state, band, powers, late):
            for early in range(late + 49, late + 67):
                stray = _count(on, early + 1, early + 13) + _count(on, late + 1, early - 12)
                if on[early] and stray <= STRAY and _is_burst(state, band, powers, early):
                    return True
    return False


@njit(error_model="numpy")
def _is_burst(state: State, band: int, powers: Floats, start: int) -> bool:
    """Whether the 0.7 s from this age on hold four even pulses, and no more follow."""
    least, most = np.inf, 0.0
    for pulse in range(4):
        pair = powers[start - 2 * pulse] + powers[start - 2 * pulse - 1]
        least, most = min(least, pair), max(most, pair)
    before, after = powers[start + 1] + powers[start + 2], powers[start - 9] + powers[start - 10]
    if most > EVEN * least or EVEN * max(before, after) > most:
        return False
    return _deviation(state, band, start - 5, start) > PULSED_DB


@njit(error_model="numpy")
def _deviation(state: State, band: int, start: int, stop: int) -> float:
    """The standard deviation in dB of a band's frames, between these ages."""
    mean = square = 0.0
    for age in range(start, stop):
        row = _row(state, age)
        mean += state.mean[row, band] / (stop - start)
        square += (state.mean[row, band] ** 2 + state.variance[row, band]) / (stop - start)
    return math.sqrt(max(square - mean**2, 0.0))


@njit(error_model="numpy")
def _is_switched(state: State, band: int, powers: Floats, pitches: Floats, on: Mask) -> bool:
    """Whether pulses are one sounder going on and off, and no faint tone that noise hides now and then."""
    late = _most(powers, 0, 12)
    early = _most(powers, 52, TWO_CYCLES)
    if max(early, late) > EVEN * min(early, late) or _waver(powers, pitches, on, TWO_CYCLES) > STEADY_PITCH:
        return False
    silent = hushed = 0
    for age in range(TWO_CYCLES):
        silent += state.power[_row(state, age), band] < PAUSE * late
        hushed += LOUD * state.total[_row(state, age)] < late
    if _is_sounder(state, band, pitches[5], on):
        return silent > TWO_CYCLES / 5 and _above(state, powers, on, TWO_CYCLES, AUDIBLE) > 0.5
    # At any other pitch they could be notes of a tune, unless nothing else is played between them.
    pauses = TWO_CYCLES - _count(on, 0, TWO_CYCLES)
    return min(silent, hushed) > HUSHED * pauses and _above(state, powers, on, TWO_CYCLES, ALONE) > MOSTLY


@njit(error_model="numpy")
def _above(state: State, powers: Floats, on: Mask, ticks: int, share: float) -> float:
    """How often a tone, while it sounds, has more than this share of all that is heard."""
    count = 0
    for age in range(ticks):
        count += on[age] and powers[age] > share * state.total[_row(state, age)]
    return count / _count(on, 0, ticks)


@njit(error_model="numpy")
def _waver(powers: Floats, pitches: Floats, on: Mask, ticks: int) -> float:
    """The mean deviation of a tone's pitch."""
    total = mean = deviation = 0.0
    for age in range(ticks):
        total, mean = total + on[age] * powers[age], mean + on[age] * powers[age] * pitches[age]
    for age in range(ticks):
        deviation += on[age] * powers[age] * abs(pitches[age] - mean / total) / total
    return deviation


@njit(error_model="numpy")
def _is_sounder(state: State, band: int, pitch: float, on: Mask) -> bool:
    """Whether a tone has the pitch of a piezo horn, or is a 520 Hz square wave: a third harmonic and no second."""
    if not LOW_SOUNDER[0] < pitch < LOW_SOUNDER[1]:
        return PIEZO[0] < pitch < PIEZO[1]
    hertz, count = np.interp(pitch, _BANDS, _HERTZ), 0
    for harmonic, sign in ((2, -1), (3, 1)):
        overtone = np.interp(harmonic * hertz, _HERTZ, _BANDS)
        for age in range(HISTORY):
            count += sign * (on[age] and _match(state, _row(state, age), int(overtone + 0.5), overtone) > 0)
    return 3 * count > _count(on, 0, HISTORY)


@njit(error_model="numpy")
def _unbroken(state: State, band: int, powers: Floats, pitches: Floats, on: Mask) -> bool:
    """A loud tone of one pitch that is continuous, or beeps at least about twice a second with no longer pause."""
    if 3 * _count(on, 0, UNBROKEN_TICKS) < UNBROKEN_TICKS:
        return False
    loud = pauses = 0
    for age in range(UNBROKEN_TICKS):
        loud += on[age] and powers[age] > LOUD * state.quiet
        pauses += not _count(on, age, min(age + 4, UNBROKEN_TICKS + 1))
    if (
        pauses > 1
        or 2 * loud < _count(on, 0, UNBROKEN_TICKS)
        or _waver(powers, pitches, on, UNBROKEN_TICKS) > STEADY_PITCH
    ):
        return False
    if _above(state, powers, on, UNBROKEN_TICKS, DOMINANT) < 0.5:
        return False
    if _is_sounder(state, band, pitches[5], on):
        return _repeat_error(state, band, band + 1) < EXACT
    # At any other pitch it could be a note of music, unless its level is even too.
    even = 0
    for age in range(UNBROKEN_TICKS):
        even += 1 / LEVEL < powers[age] / powers[5] < LEVEL
    return even > LEVEL_SHARE * UNBROKEN_TICKS


@njit(error_model="numpy")
def _sweeps(state: State) -> bool:
    """A loud, shrill sound that moves among the bands and repeats as exactly as only a machine does."""
    count = alone = pause = 0
    for age in range(UNBROKEN_TICKS):
        shrill, total = state.shrill[_row(state, age)], state.total[_row(state, age)]
        heard = shrill > max(DOMINANT * total, LOUD * state.quiet)
        count, alone, pause = count + heard, alone + (shrill > ALONE * total), 0 if heard else pause + 1
        if pause > SWEPT_PAUSE_TICKS:
            return False
    if count < SWEPT_SHARE * UNBROKEN_TICKS or alone < SWEPT_ALONE * UNBROKEN_TICKS:
        return False
    power = deviation = below = best_pair = 0.0
    third = UNBROKEN_TICKS // 3
    for band in range(SWEEP[0], SWEEP[1] + 1):
        share, least = 0.0, np.inf
        for age in range(UNBROKEN_TICKS):
            share += state.power[_row(state, age), band]
        for start in range(0, 3 * third, third):  # one step of the level is no sweep
            least = min(least, _deviation(state, band, start, start + third))
        power, deviation = power + share, deviation + share * least
        best_pair, below = max(best_pair, below + share), share
    if deviation < SWEPT_DB * power or best_pair > ONE_PITCH * power:
        return False
    return _repeat_error(state, SWEEP[0], SWEEP[1] + 1) < REPEAT_ERROR * min(deviation / power / DEEP_DB, 1) ** 2


@njit(error_model="numpy")
def _repeat_error(state: State, low: int, high: int) -> float:
    """The least share of these bands' power by which they differ from their past, at a lag of 0.5 to 3 s."""
    amplitudes, least = np.empty((UNBROKEN_TICKS, high - low)), 1.0
    for age in range(UNBROKEN_TICKS):
        for band in range(low, high):
            amplitudes[age, band - low] = np.sqrt(state.power[_row(state, age), band])
    for halves in range(10, 62):  # the lag, in half ticks
        error = total = 0.0
        for age in range(UNBROKEN_TICKS - (halves + 1) // 2):
            for band in range(high - low):
                late = amplitudes[age, band]
                early = (amplitudes[age + halves // 2, band] + amplitudes[age + (halves + 1) // 2, band]) / 2
                error, total = error + (late - early) ** 2, total + late**2 + early**2
        least = min(least, error / total)
    return least
