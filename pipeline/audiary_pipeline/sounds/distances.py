"""Projections and distances. Unlike in a matrix product, no row's rounding depends on the other rows.

That is what keeps the engine's events the same whatever the size of the blocks.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats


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
