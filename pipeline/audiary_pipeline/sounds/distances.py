"""Projections and distances. Unlike in a matrix product, no row's rounding depends on the other rows.

That is what keeps the engine's events the same whatever the size of the blocks.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats
from audiary_pipeline.features import lanes

# A *tile* of results is summed in registers, so that each value that is loaded is used several times.
_ROWS, _VECTORS = 4, 2
_COLUMNS, _TILE = _VECTORS * lanes.COUNT, _ROWS * _VECTORS


def project(values: Floats, metric: Floats) -> Floats:
    """`values @ metric`."""
    return _sums(values, metric, metric.shape[1], differences=False)


def squared_distances(points: Floats, others: Floats) -> Floats:
    """From each of `points` [n, dimensions] to each of `others` [m, dimensions]."""
    return squared_to_columns(points, others.T, len(others))


def squared_to_columns(points: Floats, columns: Floats, count: int) -> Floats:
    """The same to the first `count` of `columns` [dimensions, m], which spares a copy if there are many."""
    return _sums(points, columns, count, differences=True)


def _sums(rows: Floats, columns: Floats, count: int, *, differences: bool) -> Floats:
    if columns.shape[1] < _COLUMNS:
        columns = np.hstack([columns, np.zeros((len(columns), _COLUMNS), np.float32)])
    out = np.empty((len(rows), count), np.float32)
    _fill(np.ascontiguousarray(rows, np.float32), np.ascontiguousarray(columns, np.float32), differences, out)
    return out


@njit(cache=True, nogil=True)
def _fill(rows: Floats, columns: Floats, differences: bool, out: Floats) -> None:
    """Sum products, or squared `differences`. The last tiles overlap the ones before them."""
    tile, flat, width = lanes.scratch(_TILE), columns.ravel(), columns.shape[1]
    for wanted in range(0, out.shape[1], _COLUMNS):
        left = min(wanted, width - _COLUMNS)
        for top in range(0, len(rows), _ROWS):
            for place in range(_TILE):
                tile[place] = lanes.full(0)
            for d in range(len(columns)):
                for vector in range(_VECTORS):
                    column = lanes.load(flat, d * width + left + vector * lanes.COUNT)
                    for row in range(_ROWS):
                        value, place = rows[np.uintp(min(top + row, len(rows) - 1)), d], row * _VECTORS + vector
                        if differences:
                            tile[place] += (column - value) * (column - value)
                        else:
                            tile[place] += column * value
            for row in range(min(_ROWS, len(rows) - top)):
                for at in range(min(_COLUMNS, out.shape[1] - left)):
                    sums = tile[row * _VECTORS + at // lanes.COUNT]
                    out[top + row, np.uintp(left + at)] = lanes.lane(sums, at % lanes.COUNT)
