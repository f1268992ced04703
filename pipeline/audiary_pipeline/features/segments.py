"""Segment statistics: the mean and standard deviation of frames, found from their ticks."""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats
from audiary_pipeline.features.layout import SEGMENT_WIDTH, VALUES
from audiary_pipeline.units import SEGMENT_TICKS, STEP_TICKS


@njit(cache=True, nogil=True, error_model="numpy")
def pool(ticks: Floats, weights: Floats, out: Floats) -> None:
    """Pool ticks [n, WIDTH] with weights [n] into out [SEGMENT_WIDTH]: MEAN, then DEVIATION.

    Weights are not negative and need not add up to 1. With no weight at all, `out` is zeros.
    """
    out[:SEGMENT_WIDTH] = 0
    total = 0.0
    for weight in weights:
        total += weight
    if total <= 0:
        return
    for tick in range(len(ticks)):
        share = np.float32(weights[tick] / total)
        for value in range(VALUES):
            out[value] += share * ticks[tick, value]
    # The variance of the frames is that within the ticks plus that between them.
    for tick in range(len(ticks)):
        share = np.float32(weights[tick] / total)
        for value in range(VALUES):
            offset = ticks[tick, value] - out[value]
            out[VALUES + value] += share * (ticks[tick, VALUES + value] + offset * offset)
    for value in range(VALUES, SEGMENT_WIDTH):
        out[value] = np.sqrt(out[value])


@njit(cache=True, nogil=True)
def _pool_grid(ticks: Floats, weights: Floats, out: Floats) -> None:
    for segment in range(len(out)):
        start = segment * STEP_TICKS
        pool(ticks[start : start + SEGMENT_TICKS], weights, out[segment])


def segment_statistics(ticks: Floats) -> Floats:
    """[segments, SEGMENT_WIDTH] for the papers' segments: each whole second that starts on a half second."""
    out = np.empty((max(0, (len(ticks) - SEGMENT_TICKS) // STEP_TICKS + 1), SEGMENT_WIDTH), np.float32)
    _pool_grid(np.ascontiguousarray(ticks, np.float32), np.ones(SEGMENT_TICKS, np.float32), out)
    return out
