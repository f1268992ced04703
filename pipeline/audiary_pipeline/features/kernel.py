"""The frame features, computed for the 8 frames of a tick at once. docs/features.md defines them.

Every tick takes the same steps in the same order, so block sizes cannot change a bit of the result. The work of one
tick fits in 32 kB of cache.

Numba's cache watches this file alone: touch it after a change to `lanes`, `steps`, `tables` or `layout`.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats
from audiary_pipeline.features import lanes, layout, tables
from audiary_pipeline.features.lanes import Lanes, Rows
from audiary_pipeline.features.layout import BANDS, FEATURES, FFT_SIZE, MEL_BANDS, MFCC_COUNT, REGISTERS, SLOTS, VALUES
from audiary_pipeline.features.steps import decibels, gather, magnitudes, step, transform
from audiary_pipeline.features.tables import BINS, HARMONICS
from audiary_pipeline.units import FRAME, FRAMES_PER_TICK, HOP, TICK

_HEAD = HOP // lanes.COUNT
_TINY = 1e-30  # keeps silence from dividing by zero
_QUIETEST = 1e-12  # smaller samples count as 0, since their squares would be subnormal and slow

_WINDOW = tables.WINDOW.astype(np.float32)
_MEL = tables.MEL_BANK.astype(np.float32)
_MEL_SPANS = np.array([np.flatnonzero(band)[[0, -1]] for band in _MEL], np.uint16)
_COSINES = tables.COSINES.astype(np.float32)
_EDGES = tables.BAND_EDGES.astype(np.uint16)
_A_WEIGHTS = tables.A_WEIGHTS.astype(np.float32)
_HERTZ = tables.HERTZ.astype(np.float32)
_COMBS = tables.combs().astype(np.uint16)
_REGISTERS = np.searchsorted(tables.HERTZ, (370, 2120, 4500)).astype(np.uint16)  # sirens and voices; piezo horns
_SETTLING = 1 / 1200  # a tick: a tone that never pauses becomes steady in about two minutes
CARRIED = BINS + int(_REGISTERS[-1]) * lanes.COUNT  # values that one call leaves for the next
_TONES = layout.TONES.start
_MFCC, _BAND_RATIO, _BAND_FLUX = layout.MFCC.start, layout.BAND_RATIO.start, layout.BAND_FLUX.start
_LOG_MEL, _VARIANCE, _POWER = layout.LOG_MEL.start, layout.VARIANCE.start, layout.POWER.start


@step
def _clean(samples: Lanes) -> Lanes:
    clipped = lanes.minimum(lanes.maximum(samples, -layout.LOUDEST), layout.LOUDEST)
    return clipped * (abs(samples) < np.inf) * (lanes.full(_QUIETEST) < abs(samples))


@step
def _load(samples: Floats, start: int, frame: Rows) -> tuple[Lanes, Lanes]:
    """Fill frame [FRAME] for the tick at `start`. Return each frame's mean, and the peak of its first half."""
    gather(samples, start, HOP, frame, HOP, FRAME)  # a frame's second half is the next one's first
    head = lanes.scratch(_HEAD)  # the first frame's first half, which no frame shares
    for part in range(_HEAD):
        head[part] = _clean(lanes.load(samples, start + part * lanes.COUNT))
    first = lanes.shift_in(lanes.lane(head[0], 0), _clean(frame[HOP]))
    drift = peak = lanes.full(0)
    for at in range(HOP):
        frame[HOP + at] = late = _clean(frame[HOP + at])
        frame[at] = early = lanes.shift_in(lanes.lane(head[at // lanes.COUNT], at % lanes.COUNT), late)
        # Summing about the first sample keeps the mean precise under a large offset, and exact for a constant.
        drift += (early - first) + (late - first)
        peak = lanes.maximum(abs(early), peak)
    return first + drift / FRAME, peak


@step
def _waveform(frame: Rows, mean: Lanes, values: Rows) -> None:
    """Find energy and zero-crossing rate, and leave frame [FFT_SIZE] centred, windowed and padded."""
    energy = crossings = lanes.full(0)
    was_negative = frame[0] < mean
    for at in range(FRAME):
        sample = frame[at] - mean
        negative = sample < 0
        energy += sample * sample
        crossings += abs(negative - was_negative)
        was_negative = negative
        # Half the window, for the factor that `magnitudes` leaves out.
        frame[at] = sample * (_WINDOW[at] * np.float32(0.5))
    for at in range(FRAME, FFT_SIZE):
        frame[at] = lanes.full(0)
    values[layout.ENERGY] = decibels(energy / FRAME)
    values[layout.ZERO_CROSSING_RATE] = crossings / FRAME


@step
def _shape(spectrum: Rows, values: Rows) -> Lanes:
    """Find brightness, bandwidth and harmonicity prominence. Return the A-weighted power."""
    # Bins are added in pairs, since each addition waits for the one before it. Bin 0 is at 0 Hz and has no A-weight.
    level = spectrum[0] + _TINY
    moment = weighted = best = lanes.full(0)
    for at in range(1, BINS, 2):
        low, high = spectrum[at], spectrum[at + 1]
        level += low + high
        moment += low * _HERTZ[at] + high * _HERTZ[at + 1]
        weighted += low * low * _A_WEIGHTS[at] + high * high * _A_WEIGHTS[at + 1]
    brightness = moment / level
    spread = spectrum[0] * brightness * brightness
    for at in range(1, BINS, 2):
        low, high = _HERTZ[at] - brightness, _HERTZ[at + 1] - brightness
        spread += spectrum[at] * low * low + spectrum[at + 1] * high * high
    for comb in range(len(_COMBS)):
        # A valley counts half for each peak beside it.
        response = spectrum[_COMBS[comb, 1]] - (spectrum[_COMBS[comb, 0]] + spectrum[_COMBS[comb, -1]]) * 0.5
        for tooth in range(1, HARMONICS):
            response += spectrum[_COMBS[comb, 2 * tooth + 1]] - spectrum[_COMBS[comb, 2 * tooth]]
        best = lanes.maximum(response, best)
    values[layout.BRIGHTNESS] = brightness
    values[layout.BANDWIDTH] = lanes.sqrt(spread / level)
    values[layout.HARMONICITY] = best / level
    return weighted


@step
def _bands(spectrum: Rows, previous: Floats, values: Rows) -> None:
    """Find each band's energy ratio and flux. previous [BINS] is the normalised spectrum of the frame before."""
    whole = lanes.full(_TINY)
    for band in range(BANDS):
        power = change = lanes.full(0)
        for at in range(_EDGES[band], _EDGES[band + 1]):
            power += spectrum[at] * spectrum[at]
        scale = 1 / lanes.sqrt(power + _TINY)
        for at in range(_EDGES[band], _EDGES[band + 1]):
            unit = spectrum[at] * scale
            moved = unit - lanes.shift_in(previous[at], unit)
            previous[at] = lanes.lane(unit, lanes.COUNT - 1)
            change += moved * moved
        whole += power
        values[_BAND_RATIO + band] = power
        values[_BAND_FLUX + band] = lanes.sqrt(change)
    for band in range(BANDS):
        values[_BAND_RATIO + band] = values[_BAND_RATIO + band] / whole


@step
def _mel(spectrum: Rows, powers: Rows, values: Rows) -> None:
    """Find the mel powers, their logarithms and the MFCCs."""
    for band in range(MEL_BANDS):
        power = lanes.full(0)
        for at in range(_MEL_SPANS[band, 0], _MEL_SPANS[band, 1] + 1):
            power += spectrum[at] * spectrum[at] * _MEL[band, np.uintp(at)]
        powers[band] = power
    for band in range(MEL_BANDS):
        values[_LOG_MEL + band] = decibels(powers[band])
    for row in range(MFCC_COUNT):
        coefficient = lanes.full(0)
        for band in range(MEL_BANDS):
            coefficient += values[_LOG_MEL + band] * _COSINES[row, band]
        values[_MFCC + row] = coefficient


@step
def _around(spectrum: Rows, steady: Rows, centre: int, low: int, high: int) -> tuple[Lanes, Lanes]:
    """The new power near a bin, and its moment in Hz."""
    reach = 2 + centre // 48  # bins; a warble or a sweep spreads in proportion to its pitch
    power = moment = lanes.full(_TINY)
    for at in range(max(centre - reach, low), min(centre + reach + 1, high)):
        new = spectrum[at] - steady[at]
        power += new * new
        moment += new * new * _HERTZ[at]
    return power, moment


@step
def _tones(spectrum: Rows, steady: Rows, tones: Floats) -> None:
    """Find the TONES of what stands above the `steady` magnitudes, so that a lasting whine hides no alarm."""
    for register in range(REGISTERS):
        low, high = _REGISTERS[register], _REGISTERS[register + 1]
        best, whole, place = lanes.full(0), lanes.full(0), lanes.full(low)
        for at in range(low, high):
            steady[at] = lanes.minimum(spectrum[at], steady[at] + (spectrum[at] - steady[at]) * _SETTLING)
            new = spectrum[at] - steady[at]
            place += (best < new) * (lanes.full(at) - place)
            best, whole = lanes.maximum(new, best), whole + new * new
        for slot in range(SLOTS):
            centre = int(lanes.lane(place, 2 * slot))
            power, moment = _around(spectrum, steady, centre, low, high)
            # A horn is a square wave, and a room may favour its first partial or its third.
            partner = _around(spectrum, steady, 3 * centre if centre < 2 * low else centre // 3, low, high)[0]
            hertz = moment / power / (1 + 2 * (power < 4 * partner) * int(centre >= 2 * low))
            for index, value in enumerate((hertz, power + partner, whole)):
                tones[3 * (slot * REGISTERS + register) + index] = lanes.lane(value, 2 * slot)


@step
def _mean(frames: Lanes) -> np.float32:
    return np.float32(lanes.total(frames) / np.float32(FRAMES_PER_TICK))


@njit(cache=True, nogil=True, error_model="numpy")
def describe(samples: Floats, ticks: int, previous: Floats, out: Floats, by_frame: bool) -> None:
    """Describe the first `ticks` ticks of samples [ticks * TICK + HOP or more].

    `out` is [ticks, WIDTH], or [ticks * 8, FEATURES] if `by_frame`. previous [CARRIED] carries the flux and the
    steady magnitudes from one call to the next, and starts as zeros.
    """
    frame, spectrum = lanes.scratch(FFT_SIZE), lanes.scratch(BINS)
    values, powers = lanes.scratch(VALUES), lanes.scratch(MEL_BANDS)
    steady = lanes.scratch(BINS)
    for at in range(_REGISTERS[-1]):
        steady[at] = lanes.load(previous, BINS + at * lanes.COUNT)
    for tick in range(ticks):
        mean, peaks = _load(samples, tick * TICK, frame)
        _waveform(frame, mean, values)
        transform(frame)
        magnitudes(frame, spectrum)
        weighted = _shape(spectrum, values)
        _bands(spectrum, previous, values)
        _mel(spectrum, powers, values)
        if by_frame:
            for index in range(FRAMES_PER_TICK):
                for at in range(FEATURES):
                    out[tick * FRAMES_PER_TICK + index, at] = lanes.lane(values[at], index)
            continue
        for at in range(VALUES):
            out[tick, at] = centre = _mean(values[at])
            offset = values[at] - centre
            out[tick, _VARIANCE + at] = _mean(offset * offset)
        for band in range(MEL_BANDS):
            out[tick, _POWER + band] = _mean(powers[band])
        out[tick, layout.A_POWER] = _mean(weighted)
        peak = np.float32(0)
        for index in range(FRAMES_PER_TICK):
            peak = max(peak, lanes.lane(peaks, index))
        out[tick, layout.PEAK] = peak
        _tones(spectrum, steady, out[tick, _TONES:])
    for at in range(_REGISTERS[-1]):
        for index in range(lanes.COUNT):
            previous[BINS + at * lanes.COUNT + index] = lanes.lane(steady[at], index)
