"""Steps that the kernels share: framing, the FFT and the logarithm, for 8 frames at once.

They are compiled into the kernel that calls them, and cached with it. Only kernels can call them.
"""

from typing import Any

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats
from audiary_pipeline.features import lanes, layout, tables
from audiary_pipeline.features.lanes import Lanes, Rows
from audiary_pipeline.features.layout import FFT_SIZE

_POINTS = FFT_SIZE // 2  # the real frame is transformed as half as many complex points
_TURNS = tables.turns().astype(np.float32)
_PLACES = tables.transform_order().astype(np.uint16)

step: Any = njit(error_model="numpy")


@step
def gather(samples: Floats, start: int, hop: int, frame: Rows, first: int, stop: int) -> None:
    """Fill these rows, which come in eights, of the frames that are `hop` apart from `start` on."""
    for at in range(first, stop, lanes.COUNT):
        for index in range(lanes.COUNT):
            frame[at + index] = lanes.load(samples, start + index * hop + at)
        lanes.transpose(frame, at)


@step
def decibels(power: Lanes) -> Lanes:
    exponent, mantissa = lanes.exponent_and_mantissa(lanes.maximum(power, layout.FLOOR))
    # ln(m) = 2 atanh(t), and four terms of that series reach float32's precision.
    t = (mantissa - 1) / (mantissa + 1)
    square = t * t
    logarithm = t * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
    return exponent * (10 * np.log10(2.0)) + logarithm * (10 / np.log(10.0))


@step
def _turn(real: Lanes, imaginary: Lanes, steps: int) -> tuple[Lanes, Lanes]:
    """Multiply by exp(-2 pi i steps / FFT_SIZE)."""
    cosine, sine = _TURNS[np.uintp(steps), 0], _TURNS[np.uintp(steps), 1]
    return real * cosine + imaginary * sine, imaginary * cosine - real * sine


@step
def transform(z: Rows) -> None:
    """A radix-4 FFT in place, decimated in frequency, of _POINTS pairs of real and imaginary parts."""
    for span in (FFT_SIZE // 4, FFT_SIZE // 16, FFT_SIZE // 64):
        stride = FFT_SIZE // 4 // span
        for offset in range(0, span, 2):
            steps = offset * stride
            for a in range(offset, FFT_SIZE, 4 * span):
                b, c, d = a + span, a + 2 * span, a + 3 * span
                z[a], z[a + 1], br, bi, cr, ci, dr, di = _butterfly(z, a, b, c, d)
                z[b], z[b + 1] = _turn(br, bi, steps)
                z[c], z[c + 1] = _turn(cr, ci, 2 * steps)
                z[d], z[d + 1] = _turn(dr, di, 3 * steps)
    for a in range(0, FFT_SIZE, 8):  # the last pass needs no turns
        z[a], z[a + 1], z[a + 2], z[a + 3], z[a + 4], z[a + 5], z[a + 6], z[a + 7] = _butterfly(
            z, a, a + 2, a + 4, a + 6
        )


@step
def _butterfly(z: Rows, a: int, b: int, c: int, d: int) -> tuple[Lanes, ...]:
    """The 4-point transform of the pairs that start at a, b, c and d."""
    pr, pi, qr, qi = z[a] + z[c], z[a + 1] + z[c + 1], z[a] - z[c], z[a + 1] - z[c + 1]
    rr, ri, sr, si = z[b] + z[d], z[b + 1] + z[d + 1], z[b] - z[d], z[b + 1] - z[d + 1]
    return pr + rr, pi + ri, qr + si, qi - sr, pr - rr, pi - ri, qr - si, qi + sr


@step
def magnitudes(z: Rows, spectrum: Rows) -> None:
    """Untangle the transforms of the even and the odd samples into twice the frame's magnitudes [BINS]."""
    for low in range(_POINTS // 2 + 1):
        a, b = _PLACES[low], _PLACES[_POINTS - low]
        even_real, even_imaginary = z[a] + z[b], z[a + 1] - z[b + 1]
        odd_real, odd_imaginary = _turn(z[a + 1] + z[b + 1], z[b] - z[a], low)
        real, imaginary = even_real + odd_real, even_imaginary + odd_imaginary
        spectrum[low] = lanes.sqrt(real * real + imaginary * imaginary)
        real, imaginary = even_real - odd_real, even_imaginary - odd_imaginary
        spectrum[_POINTS - low] = lanes.sqrt(real * real + imaginary * imaginary)
