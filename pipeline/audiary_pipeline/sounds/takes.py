"""Cuts runs into *takes*: stretches of one sound, which are clustered whole."""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints

CUT_COST = 3.0  # per dimension, in units of noise. A needless cut is harmless, and a missed one mixes two sounds.
SHORTEST, LONGEST = 2, 24  # segments, but for a shorter run. An onset or an echo alone is no take.


def cut_takes(points: Floats, run: Ints) -> Ints:
    """Number the takes from 0, so as to leave the least scatter within them at a fixed cost for each."""
    starts = np.zeros(len(points), np.int64)
    _cut(points, np.ascontiguousarray(run), CUT_COST * points.shape[1], starts)
    return np.cumsum(starts) - 1


@njit(cache=True, nogil=True)
def _cut(points: Floats, run: Ints, cost: float, starts: Ints) -> None:
    best = np.zeros(len(points) + 1)
    previous = np.zeros(len(points) + 1, np.int64)
    total = np.empty(points.shape[1])
    for stop in range(1, len(points) + 1):
        best[stop] = -np.inf
        total[:] = 0
        for start in range(stop - 1, max(stop - LONGEST, 0) - 1, -1):
            if run[start] != run[stop - 1]:
                break
            explained = 0.0
            for d in range(len(total)):
                total[d] += points[start, d]
                explained += total[d] ** 2
            score = best[start] + explained / (stop - start) - cost
            whole = (start == 0 or run[start - 1] != run[start]) and (stop == len(run) or run[stop] != run[start])
            if score > best[stop] and (whole or stop - start >= SHORTEST):
                best[stop], previous[stop] = score, start
    stop = len(points)
    while stop:
        stop = previous[stop]
        starts[stop] = 1
