"""How a segment moves in time, which its mean spectrum does not say.

Keys and plates have much the same spectrum. They differ in how sharply they start, how spiky they are, whether they
ring, and how long they go on. Every value is a ratio or a logarithm, scaled so that takes of one sound differ by about
a half in each. The factors in the code are that scaling, and what is added inside a logarithm is the least difference
that counts. Changing one needs a new recipe in `vectors`.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.features import layout
from audiary_pipeline.features.layout import FLOOR, MEL_BANDS, PEAK
from audiary_pipeline.units import SEGMENT_TICKS

BANDS = 5  # of eight mel bands each. Changing it changes the layout of every vector
_WIDE, _NARROW = MEL_BANDS // BANDS, 4  # mel bands in one band, and in one group of the flutter
_SHAPES = int(layout.MFCC.stop)  # the frame values that come before the bands
_MEL, _VARIANCE, _POWER = int(layout.LOG_MEL.start), int(layout.VARIANCE.start), int(layout.POWER.start)

# Where each measure starts in the block. All but the flutter and the last five have a value for each band.
FLUTTER = 0  # how much each frame value varies within a tick
CHANGE = FLUTTER + _SHAPES + MEL_BANDS // _NARROW  # the mean step in level from one tick to the next
ATTACK = CHANGE + BANDS  # the greatest step up
DECAY = ATTACK + BANDS  # the greatest step down
SPIKINESS = DECAY + BANDS  # by how much the mean power of a tick's frames passes their mean level
LOUD_SPIKINESS = SPIKINESS + BANDS  # the same, weighted toward the loud ticks
RIPPLE = LOUD_SPIKINESS + BANDS  # the peaks in the spectrum of a tick
HELD_RIPPLE = RIPPLE + BANDS  # the spectral peaks that stay in place
RIPPLE_CHANGE = HELD_RIPPLE + BANDS  # how much the spectral peaks move
CREST = RIPPLE_CHANGE + BANDS  # the greatest sample over the power
# The crest of the loud ticks, the active share, the mean power over the greatest, and how long the run has lasted.
LOUD_CREST, FILL, EVENNESS, AGE = range(CREST + 1, CREST + 5)
WIDTH = AGE + 1

FULL = 4.0  # the value of FILL for a second that is active throughout. Higher gives fill more weight
OLDEST_SECONDS = 10.0  # seconds past which a run's age no longer grows. Higher tells long sounds apart by length


@njit(cache=True, nogil=True, error_model="numpy")
def describe(ticks: Floats, prominence: Floats, firsts: Ints, ages: Floats, units: Floats, out: Floats) -> None:
    """Fill `out` [segments, WIDTH] for the seconds that start at the ticks `firsts`, `ages` seconds into their runs."""
    decibels = np.empty((len(ticks), MEL_BANDS), np.float32)
    levels = np.empty((len(ticks), BANDS), np.float32)
    ripples = np.empty((len(ticks), MEL_BANDS), np.float32)
    totals = np.empty(len(ticks), np.float32)
    active, loud = np.empty(SEGMENT_TICKS, np.float32), np.empty(SEGMENT_TICKS, np.float32)
    done = 0
    for segment, first in enumerate(firsts):
        stop = first + SEGMENT_TICKS
        for tick in range(max(first, done), stop):
            totals[tick] = _spectrum(ticks[tick], decibels[tick], levels[tick], ripples[tick])
        done = stop
        background, loudest = prominence[first:stop].max() <= 0, totals[first:stop].max()
        for tick in range(SEGMENT_TICKS):
            active[tick] = background or prominence[first + tick] > 0
            loud[tick] = active[tick] * np.sqrt(totals[first + tick] / loudest)
        row = out[segment]
        row[:] = 0
        row[FILL] = FULL * active.mean()
        row[EVENNESS] = 2 * np.log(totals[first:stop].mean() / loudest)
        row[AGE] = 2 * np.log(min(ages[segment], OLDEST_SECONDS) + 0.3)
        _steps(levels[first:stop], ripples[first:stop], active, row)
        active /= active.sum()
        loud /= loud.sum()
        _flutter(ticks[first:stop], active, units, row)
        _peaks(ticks[first:stop], decibels[first:stop], ripples[first:stop], totals[first:stop], active, loud, row)


@njit(cache=True, nogil=True, error_model="numpy")
def _spectrum(tick: Floats, decibels: Floats, levels: Floats, ripples: Floats) -> float:
    """One tick's level in each mel band and each band, and the curvature of its spectrum. Returns its power."""
    total = 0.0
    for band in range(BANDS):
        power = 0.0
        for mel in range(band * _WIDE, (band + 1) * _WIDE):
            power += tick[_POWER + mel] + FLOOR
            decibels[mel] = np.float32(10 / np.log(10)) * np.log(tick[_POWER + mel] + np.float32(FLOOR))
        levels[band] = 10 * np.log10(power)
        total += power
    for mel in range(MEL_BANDS):
        middle = min(max(mel, 1), MEL_BANDS - 2)
        ripples[mel] = decibels[middle - 1] - 2 * decibels[middle] + decibels[middle + 1]
    return total


@njit(cache=True, nogil=True, error_model="numpy")
def _steps(levels: Floats, ripples: Floats, active: Floats, row: Floats) -> None:
    for band in range(BANDS):
        change = attack = decay = moved = either = both = 0.0
        for tick in range(1, SEGMENT_TICKS):
            step = levels[tick, band] - levels[tick - 1, band]
            attack, decay = max(attack, step), max(decay, -step)
            either += max(active[tick], active[tick - 1])
            change += max(active[tick], active[tick - 1]) * abs(step)
            weight = active[tick] * active[tick - 1] + 1e-3  # a lone active tick still has a value
            both += weight
            for mel in range(band * _WIDE, (band + 1) * _WIDE):
                moved += weight * abs(ripples[tick, mel] - ripples[tick - 1, mel])
        row[CHANGE + band] = 2 * np.log(change / either + 0.5)
        row[ATTACK + band], row[DECAY + band] = 2 * np.log(attack + 2), 2 * np.log(decay + 2)
        row[RIPPLE_CHANGE + band] = 4 * np.log(moved / both / _WIDE + 0.3)


@njit(cache=True, nogil=True, error_model="numpy")
def _flutter(ticks: Floats, active: Floats, units: Floats, row: Floats) -> None:
    for tick in range(SEGMENT_TICKS):
        for value in range(_SHAPES):
            row[FLUTTER + value] += active[tick] * ticks[tick, _VARIANCE + value] / units[value] ** 2
        for mel in range(MEL_BANDS):
            variance = ticks[tick, _VARIANCE + _MEL + mel] / units[_MEL + mel] ** 2
            row[FLUTTER + _SHAPES + mel // _NARROW] += active[tick] * variance / _NARROW
    for value in range(FLUTTER, CHANGE):
        row[value] = 2 * np.log(np.sqrt(max(row[value], 0.0)) + 0.1)


@njit(cache=True, nogil=True, error_model="numpy")
def _peaks(
    ticks: Floats, decibels: Floats, ripples: Floats, totals: Floats, active: Floats, loud: Floats, row: Floats
) -> None:
    """Peaks in time and in frequency."""
    for tick in range(SEGMENT_TICKS):
        crest = (10 * np.log10((ticks[tick, PEAK] ** 2 + FLOOR) / totals[tick]) - 12) / 1.5
        row[CREST] += active[tick] * crest
        row[LOUD_CREST] += loud[tick] * crest
    for band in range(BANDS):
        spikes = loud_spikes = ripple = held = 0.0
        for mel in range(band * _WIDE, (band + 1) * _WIDE):
            mean = 0.0
            for tick in range(SEGMENT_TICKS):
                spike = decibels[tick, mel] - ticks[tick, _MEL + mel]
                spikes += active[tick] * spike
                loud_spikes += loud[tick] * spike
                ripple += loud[tick] * abs(ripples[tick, mel])
                mean += loud[tick] * ripples[tick, mel]
            held += abs(mean)
        for place, value in ((SPIKINESS, spikes), (LOUD_SPIKINESS, loud_spikes), (RIPPLE, ripple), (HELD_RIPPLE, held)):
            row[place + band] = 4 * np.log(max(value, 0.0) / _WIDE + 0.3)
