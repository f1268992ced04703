"""Recognises alarms. An alarm is a loud tone that repeats exactly, as nothing alive does. Nothing is learned.

Lorries, telephones and tunes repeat as well, and are told apart by their pitch and their pauses. The two standard
rhythms name an alarm's kind, and may have longer pauses.

Time is counted in the *slots* of `layout.TONES`, 25 ms each. Numba's cache watches this file alone.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats
from audiary_pipeline.dangers.kinds import CARBON_MONOXIDE_ALARM, OTHER_ALARM, SMOKE_ALARM, Sign
from audiary_pipeline.features.layout import A_POWER, PEAK, REGISTERS, SLOTS, TONES
from audiary_pipeline.units import TICKS_PER_SECOND

SECOND = SLOTS * TICKS_PER_SECOND
PIEZO = 2200.0, 4040.0  # Hz: the horns of alarms, but not the 2,048 and 4,096 Hz of clocks and timers
LOW_SOUNDER = 465.0, 575.0  # Hz: the 520 of alarms for bedrooms, within 10%

HORN_REPEATS = 0.3  # the share of all that is heard which must repeat, in the upper register. Lower admits crickets
SIREN_REPEATS = 0.5  # the share of a tone that must, in the lower one. Lower admits tunes
PURE = 0.68  # the share of the lower register that this tone must hold. Lower admits looped music
SUDDEN = 2.5  # a power ratio, to the last minute. What is less new must repeat more exactly. Lower admits music
SAME_PITCH = 0.01  # the share by which a pitch may differ from its past. Higher admits birds and voices
LOUD = 10.0  # a power ratio, of a tone to the room at rest. Higher misses alarms in other rooms
LASTING = 10 * SECOND  # for which an alarm of no standard must go on. Lower admits a microwave's beeps
LONGEST_PAUSE = int(3.3 * SECOND)  # in those. Higher admits telephones
UNBROKEN = 0.8  # the least share of the time for which a siren sounds. Lower admits ringtones
SOUNDING = 0.3  # of its usual amplitude, from which a tone is on. Lower takes its echo for the tone
STEADY, QUICK = 0.92, 2.0  # a share of the time, and pulses a second: either shows that a tone is no smoke alarm
QUIET = 1e-8, 1e-5  # -80 to -50 dBFS: the bounds of the room at rest, so that an alarm may sound from the start
QUIET_RISE = 10**0.0001  # a tick, for the room at rest: 0.6 dB a minute

# ISO 8201 for smoke, and UL 2034 for gas: the pulses in a round, the slots in each, and the least and the most seconds
# between rounds. A gas alarm slows to one round a minute, and some smoke alarms speak between theirs.
STANDARDS = (3, 20, 3, 9), (4, 4, 4, 70)
TEMPOS = 0.8, 0.85, 0.9, 0.95, 1.0, 1.05, 1.1, 1.15
KINDS = SMOKE_ALARM, CARBON_MONOXIDE_ALARM, OTHER_ALARM
HISTORY = 76 * SECOND
# Rows of the history. The first three are those of the lower register, and each is followed by the upper one's.
_HERTZ, _AMPLITUDE, _POWER, _LEVEL, _PEAK = 0, 2, 4, 6, 7


class Alarms:
    """Listens to one channel."""

    def __init__(self) -> None:
        self._history = np.zeros((_PEAK + 1, HISTORY), np.float32)
        self._quiet, self._ticks = QUIET[1], 0

    def skip(self, seconds: float) -> None:
        """A rhythm goes on through a gap, so a source that keeps cutting out still rings."""
        silence = np.zeros((_PEAK + 1, min(round(seconds * SECOND), HISTORY)), np.float32)
        self._history = np.hstack([self._history, silence])[:, -HISTORY:]

    def push(self, ticks: Floats) -> list[Sign]:
        hertz, tone, whole = ticks[:, TONES].reshape(-1, REGISTERS, 3).T
        slots = np.vstack([hertz, np.sqrt(tone), whole, ticks[:, [A_POWER, PEAK]].T.repeat(SLOTS, axis=1)])
        history, found = np.hstack([self._history, slots]), np.zeros((len(ticks), 5))
        self._quiet = _find(history, self._quiet, self._ticks, found)
        self._history, self._ticks = history[:, -HISTORY:], self._ticks + len(ticks)
        return [_sign(tick, *found[tick].tolist()) for tick in found[:, 1].nonzero()[0].tolist()]


def _sign(tick: int, kind: float, slots: float, hertz: float, duty: float, pulses: float) -> Sign:
    # Two smoke alarms that are out of step have no standard rhythm, but they still pulse about once a second.
    mistakable = kind < len(STANDARDS) or (_is_sounder.py_func(hertz) and duty < STEADY and pulses < QUICK)
    likeness = None if mistakable else np.array([hertz, duty, pulses], np.float32)
    return Sign(tick, KINDS[int(kind)], int(slots) // SLOTS, True, likeness)


def sounds_alike(a: Floats, b: Floats) -> bool:
    """Whether two signs have one pitch and rhythm."""
    return bool((np.abs(a - b) <= np.array([2 * SAME_PITCH * a[0], 0.15, 0.5 + a[2] / 4])).all())


@njit(cache=True, nogil=True, error_model="numpy")
def _find(history: Floats, quiet: float, earlier: int, found: Floats) -> float:
    """Return the power of the room at rest, and fill in a row of `found` for each new tick that completes an alarm.

    A row has the index of its kind, the slots since it began, its pitch, its share of the time and its pulses a second.
    """
    sums = np.zeros((REGISTERS, history.shape[1] + 1))  # of the amplitudes, for quick means
    for register in range(REGISTERS):
        for slot in range(history.shape[1]):
            sums[register, slot + 1] = sums[register, slot] + history[_AMPLITUDE + register, slot]
    for tick in range(len(found)):
        end = HISTORY + SLOTS * (tick + 1)
        if history[_LEVEL, end - 1]:
            quiet = min(max(min(quiet * QUIET_RISE, history[_LEVEL, end - 1]), QUIET[0]), QUIET[1])
        for register in range(REGISTERS):
            if (earlier + tick) % 5 == 4:
                _any_alarm(history, register, end, quiet, found[tick])
        for register in range(REGISTERS):
            for kind in range(len(STANDARDS)):
                slots = _standard(history, sums[register], register, end, kind)
                if slots:
                    found[tick, 0], found[tick, 1] = kind, slots
    return quiet


@njit(error_model="numpy")
def _same_pitch(hertz: Floats, now: int, then: int) -> bool:
    """A period is no whole number of slots, so a pitch that glides lies between two earlier ones."""
    below, above = min(hertz[then], hertz[then - 1]), max(hertz[then], hertz[then - 1])
    if above > (1 + 8 * SAME_PITCH) * below:
        below = above = hertz[then]
    same: bool = (below * (1 - SAME_PITCH) < hertz[now]) & (hertz[now] < above * (1 + SAME_PITCH))
    return same


@njit(error_model="numpy")
def _repeated(history: Floats, register: int, start: int, end: int, lag: int, usual: float) -> float:
    """The share of a tone's power that was there `lag` slots earlier too. No slot weighs more than `usual`."""
    hertz, amplitude, level = history[_HERTZ + register], history[_AMPLITUDE + register], history[_LEVEL]
    shared = whole = 0.0
    for now in range(start, end):
        if level[now] and level[now - lag]:  # digital silence may be a drop-out
            softer, louder = min(amplitude[now], amplitude[now - lag]), max(amplitude[now], amplitude[now - lag])
            weight = min(louder, usual) ** 2
            shared += weight * softer / louder * _same_pitch(hertz, now, now - lag)
            whole += weight
    return shared / whole if whole else 0.0


@njit(error_model="numpy")
def _must_repeat(history: Floats, register: int, start: int, end: int, least: float) -> float:
    """The share that must repeat, of a tone that has at least this amplitude. Over 1 if it cannot be an alarm.

    A horn may be a comb of tones, and only has to stand out of the lower register. There, several tones are a chord.
    """
    share, count = 0.0, 0
    for slot in range(start, end):
        if history[_AMPLITUDE + register, slot] > least:
            lower, upper = history[_POWER, slot], history[_POWER + 1, slot]
            share += upper / (lower + upper) if register else history[_AMPLITUDE, slot] ** 2 / lower
            count += 1
    if not share:
        return np.inf
    if register:
        return HORN_REPEATS * count / share
    return SIREN_REPEATS if share > PURE * count else np.inf


@njit(error_model="numpy")
def _is_sounder(hertz: float) -> bool:
    return PIEZO[0] < hertz < PIEZO[1] or LOW_SOUNDER[0] < hertz < LOW_SOUNDER[1]


@njit(error_model="numpy")
def _any_alarm(history: Floats, register: int, end: int, quiet: float, found: Floats) -> None:
    start, loud = end - LASTING, np.sqrt(LOUD * quiet)
    hertz, amplitude = history[_HERTZ + register], history[_AMPLITUDE + register]
    count = 0
    for slot in range(start, end):
        count += amplitude[slot] > loud
    if count < LASTING / 6 or _must_repeat(history, register, start, end, amplitude[start:end].mean()) > 1:
        return
    usual = np.sort(amplitude[start:end])[-LASTING // 6]
    best, period = _must_repeat(history, register, start, end, SOUNDING * usual), 0
    power = history[_POWER + register]
    if power[start:end].mean() < SUDDEN * power[start - 60 * SECOND : start - 3 * SECOND].mean():
        best = (1 + best) / 2  # music and insects go on for long, and so have many chances
    for lag in range(2 * SECOND, int(4.6 * SECOND) if best < 0.95 else 0):
        # A look at the end rules most periods out.
        if _repeated(history, register, end - 2 * SECOND, end, lag, usual) > best / 2:
            repeated = _repeated(history, register, start + lag, end, lag, usual)
            if repeated > best:
                best, period = repeated, lag
    if not period:
        return
    # The slots that repeat, faint ones too, since a room may all but cancel one of a siren's two tones.
    on = start + np.flatnonzero(amplitude[start:end] > SOUNDING / 3 * usual)
    same = np.array(
        [
            at
            for at in on
            if at >= start + period and _repeated(history, register, int(at) - 1, int(at) + 1, period, 1) > 0.8
        ]
    )
    if len(same) < SECOND / 2 or same[4] - period > start + 1.5 * SECOND:
        return
    pitches = np.sort(hertz[same])
    lowest, pitch, highest = pitches[len(same) // 16], pitches[len(same) // 2], pitches[-1 - len(same) // 16]
    moves = highest > (1 + 6 * SAME_PITCH) * lowest
    if register or not moves:
        on = on[(amplitude[on] > SOUNDING * usual) & (moves | (np.abs(hertz[on] / pitch - 1) < 6 * SAME_PITCH))]
    if len(on) < SECOND or on[-1] < end - SECOND or np.diff(on).max() > LONGEST_PAUSE:
        return
    during = history[_LEVEL, on[0] : on[-1] + 1]
    duty = len(on) / (np.count_nonzero(during) if _drops_out(history, end) else len(during))
    if register and history[_AMPLITUDE][on].sum() > amplitude[on].sum() / 2:
        overtone = pitch / np.median(history[_HERTZ][on])
        if overtone < 3.5 and abs(overtone / round(overtone) - 1) < SAME_PITCH:
            return  # of a tone in the lower register, which is judged there
    # At a pitch that no sounder has, what pauses is a lorry, a telephone or a tune.
    if _is_sounder(pitch) or (not register and duty > UNBROKEN):
        found[0], found[1], found[2], found[3] = len(STANDARDS), end - on[0], pitch, duty
        found[4] = np.count_nonzero(np.diff(on) > 1) * SECOND / LASTING


@njit(error_model="numpy")
def _standard(history: Floats, sums: Floats, register: int, end: int, kind: int) -> int:
    """If a round of this rhythm has just ended, and repeats an earlier one, the slots since that began. Else 0."""
    count, length, soonest, latest = STANDARDS[kind]
    for tempo in TEMPOS:
        pulse = length * tempo
        for stop in range(end - SLOTS, end, 1 + length // 5):
            start = stop - int((2 * count - 1) * pulse + 0.5)
            usual = _round(history, sums, register, start, kind, pulse)
            if not usual:
                continue
            least = max(_must_repeat(history, register, start, stop, SOUNDING * usual), SIREN_REPEATS * kind)
            for lag in range(soonest * SECOND, latest * SECOND if least < 1 else 0):
                after = stop - lag + pulse
                if (
                    _round(history, sums, register, start - lag, kind, pulse)
                    and _mean(sums, after + 4, after + pulse + 12) < SOUNDING * usual
                    and _repeated(history, register, start, stop, lag, usual) > least
                ):
                    return end - start + lag
    return 0


@njit(error_model="numpy")
def _mean(sums: Floats, start: float, end: float) -> float:
    mean: float = (sums[int(end + 0.5)] - sums[int(start + 0.5)]) / (int(end + 0.5) - int(start + 0.5))
    return mean


@njit(error_model="numpy")
def _round(history: Floats, sums: Floats, register: int, start: int, kind: int, pulse: float) -> float:
    """The amplitude of a standard's like pulses that follow a pause, from `start` on. Else 0."""
    count, short = STANDARDS[kind][0], pulse < SECOND / 5
    last = start + 2 * (count - 1) * pulse
    usual = max(_mean(sums, start, start + pulse), _mean(sums, last, last + pulse))
    merged = short and history[_PEAK, start + 1] > 0.99  # clipping lifts the echo to the next pulse
    for pause in range(3 if merged else 1):
        if _mean(sums, start - (pause + 0.9) * SECOND, start - pause * SECOND - 1) >= SOUNDING * usual:
            return 0.0
    echo = 0.85 if short else 0.6  # the most that is left of a pulse just before the next
    heard, lowest, highest = 0, np.inf, 0.0
    for index in range(count):
        at = start + 2 * index * pulse
        amplitude, first, stop = _mean(sums, at, at + pulse), int(at + 1.5), int(at + pulse + 0.5)
        if not (history[_LEVEL, first] and history[_LEVEL, stop]) and _drops_out(history, stop):
            continue
        if not usual / 2 < amplitude < 2 * usual:
            return 0.0
        if index and not merged and _mean(sums, at - pulse / 2, at) > echo * amplitude:
            return 0.0
        pitch = np.median(history[_HERTZ + register, first:stop])
        heard, lowest, highest = heard + 1, min(lowest, float(pitch)), max(highest, float(pitch))
    if heard < 2:
        return 0.0
    if short:  # four quick notes could be a tune or a bird, unless they are a sounder's
        return usual if highest < (1 + SAME_PITCH) * lowest and _is_sounder(lowest) else 0.0
    for lag in range(int(2 * pulse) - 1, int(2 * pulse) + 3):
        if _repeated(history, register, start + lag, int(last + pulse), lag, usual) > HORN_REPEATS:
            return usual
    return 0.0


@njit(error_model="numpy")
def _drops_out(history: Floats, end: int) -> bool:
    """Whether digital silence is lost audio. A noise gate would be shut for most of the time."""
    return bool(np.count_nonzero(history[_LEVEL, max(end - LASTING, 0) : end]) > 0.6 * LASTING)
