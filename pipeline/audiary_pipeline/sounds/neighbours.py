"""Projections, distances and neighbours. Unlike in a matrix product, no row's result depends on the other rows."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from audiary_pipeline.arrays import Floats, Ints

NONE = -1  # the index of a neighbour that does not exist, at an infinite distance
_STRETCH = 32  # candidates that are ruled out together, in vector instructions. It changes only the speed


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
        for d in range(dimensions - dimensions % 4, dimensions):
            for j in range(size):
                distances[j] += (columns[d, j] - point[d]) ** 2
        for d in range(0, dimensions - 3, 4):  # four at a time spares the loads and stores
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


def project(values: Floats, metric: Floats) -> Floats:
    """`values @ metric`."""
    points = np.zeros((len(values), metric.shape[1]), np.float32)
    _project(np.ascontiguousarray(values, np.float32), metric, points)
    return points


@njit(cache=True, nogil=True, fastmath={"contract"})
def _project(values: Floats, metric: Floats, points: Floats) -> None:
    for row in range(len(values)):
        point = points[row]
        for value in range(len(metric)):
            weight, direction = values[row, value], metric[value]
            for d in range(len(point)):
                point[d] += weight * direction[d]


def squared_distances(points: Floats, others: Floats) -> Floats:
    """From each of `points` [n, dimensions] to each of `others` [m, dimensions]."""
    squared = np.zeros((len(points), len(others)), np.float32)
    _squared_distances(np.ascontiguousarray(points, np.float32), np.ascontiguousarray(others.T, np.float32), squared)
    return squared


@njit(cache=True, nogil=True, fastmath={"contract"})
def _squared_distances(points: Floats, columns: Floats, squared: Floats) -> None:
    for row in range(len(points)):
        out = squared[row]
        for d in range(len(columns)):
            value, column = points[row, d], columns[d]
            for j in range(len(out)):
                out[j] += (column[j] - value) ** 2
