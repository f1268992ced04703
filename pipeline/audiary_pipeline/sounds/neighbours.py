"""Exact nearest neighbours. Unlike a matrix product, a row's result never depends on the rows asked with it."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from audiary_pipeline.arrays import Floats, Ints

NONE = -1  # the index of a neighbour that does not exist, at an infinite distance
_STRETCH = 32  # candidates that are ruled out together


def nearest(
    points: Floats, columns: Floats, count: int, groups: tuple[Ints, Ints] | None = None
) -> tuple[NDArray[np.int64], Floats]:
    """The `count` nearest of `columns` [dimensions, m] to each of `points` [n, dimensions], and squared distances.

    With `groups`, a number for each point and for each column in use, no neighbour is of the point's own group.
    """
    own, other = groups or (np.zeros(len(points), np.int64), np.ones(columns.shape[1], np.int64))
    index = np.full((len(points), count), NONE, np.int64)
    squared = np.full((len(points), count), np.inf, np.float32)
    _nearest(points, columns, np.ascontiguousarray(own), np.ascontiguousarray(other), index, squared)
    return index, squared


@njit(cache=True, nogil=True, fastmath={"contract"})
def _nearest(points: Floats, columns: Floats, own: Ints, other: Ints, index: Ints, squared: Floats) -> None:
    dimensions, size = len(columns), len(other)
    last = index.shape[1] - 1
    distances = np.empty(size, np.float32)
    for row in range(len(points)):
        point, best, who = points[row], squared[row], index[row]
        distances[:] = 0
        for d in range(0, dimensions, 4):  # the metric's dimensions are a multiple of four
            w, x, y, z = columns[d], columns[d + 1], columns[d + 2], columns[d + 3]
            pw, px, py, pz = point[d], point[d + 1], point[d + 2], point[d + 3]
            for j in range(size):
                distances[j] += (w[j] - pw) ** 2 + (x[j] - px) ** 2 + (y[j] - py) ** 2 + (z[j] - pz) ** 2
        for first in range(0, size, _STRETCH):
            stretch, worst, nearer = distances[first : first + _STRETCH], best[last], 0
            for j in range(len(stretch)):
                nearer += stretch[j] < worst
            for j in range(len(stretch) if nearer else 0):
                if stretch[j] < best[last] and other[first + j] != own[row]:
                    place = last
                    while place and best[place - 1] > stretch[j]:
                        best[place], who[place] = best[place - 1], who[place - 1]
                        place -= 1
                    best[place], who[place] = stretch[j], first + j
