"""The loops of Algorithm II. Tables are float64 and sum to 1, and a label of -1 means "not placed yet".

Rows and columns take turns in the same code: the items being moved are the columns of `pooled`, which is the
table with the other side summed by cluster.
"""

import math

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints

TINY = 1e-300  # stands in for 0 under a logarithm
LEAST_GAIN = 1e-12  # nats: a move that gains less may be a rounding error


@njit(cache=True, nogil=True)
def descend(table: Floats, flipped: Floats, rows: Ints, columns: Ints, joint: Floats, kept: Floats, tol: float) -> int:
    """Improve `rows` and `columns` in place, and return the number of iterations.

    `table` is (m, n) and `flipped` its transpose. `joint` (k, l) receives p(S*, E*), and `kept`, whose length
    bounds the iterations, I(S*; E*) in nats after each. When steps 2 and 3 gain less than `tol`, local search takes
    over, until it too gains less.
    """
    by_group = np.empty((joint.shape[1], len(rows)))
    by_category = np.empty((joint.shape[0], len(columns)))
    flipped_joint = np.empty((joint.shape[1], joint.shape[0]))
    searching: np.bool_ = np.bool_(False)  # a literal would compile `_step` twice
    for iteration in range(len(kept)):
        _pool(flipped, columns, by_group)
        _step(by_group, rows, joint, searching)
        _pool(table, rows, by_category)
        _step(by_category, columns, flipped_joint, searching)
        kept[iteration] = _information(flipped_joint)
        if iteration > 0 and kept[iteration] - kept[iteration - 1] <= tol:
            if searching:
                return iteration + 1
            searching = np.bool_(True)
    return len(kept)


@njit(cache=True, nogil=True)
def _pool(table: Floats, labels: Ints, pooled: Floats) -> None:
    """Sum the rows of `table` by label."""
    pooled.fill(0.0)
    for row in range(len(labels)):
        label = labels[row]
        if label >= 0:
            for column in range(table.shape[1]):
                pooled[label, column] += table[row, column]


@njit(cache=True, nogil=True)
def _step(pooled: Floats, labels: Ints, joint: Floats, searching: np.bool_) -> None:
    """Move one side's items, and leave in `joint` the table with both sides summed by cluster."""
    _pool(pooled.T, labels, joint)
    if searching:
        _search(pooled, labels, joint)
    else:
        _reassign(pooled, labels, joint)
    _pool(pooled.T, labels, joint)


@njit(cache=True, nogil=True)
def _reassign(pooled: Floats, labels: Ints, joint: Floats) -> None:
    """Give all items their nearest cluster (eq. 13 and 14), leaving out the terms that no cluster changes."""
    fit = np.empty(len(labels))
    best = np.empty(len(labels))
    for item in range(len(labels)):
        best[item] = -np.inf
        labels[item] = max(labels[item], 0)  # in case no cluster has any mass yet
    for cluster in range(len(joint)):
        mass = _total(joint[cluster])
        if mass <= 0:
            continue
        fit.fill(0.0)
        for group in range(len(pooled)):
            log_share = math.log(joint[cluster, group] / mass + TINY)
            for item in range(len(labels)):
                fit[item] += pooled[group, item] * log_share
        for item in range(len(labels)):
            if fit[item] > best[item]:
                best[item] = fit[item]
                labels[item] = cluster


@njit(cache=True, nogil=True)
def _search(pooled: Floats, labels: Ints, joint: Floats) -> None:
    """Move items one by one, by the exact change in information (Dhillon and Guan's first variations).

    Eq. 13 can never move an item to a cluster that has a zero where the item has none, nor fill an empty cluster.
    """
    masses = np.empty(len(joint))
    for cluster in range(len(joint)):
        masses[cluster] = _total(joint[cluster])
    for item in range(len(labels)):
        own = best = labels[item]
        mass = 0.0
        for group in range(len(pooled)):
            mass += pooled[group, item]
            joint[own, group] = max(joint[own, group] - pooled[group, item], 0.0)
        masses[own] = max(masses[own] - mass, 0.0)
        best_gain = -np.inf
        for cluster in range(len(joint)):
            gain = _xlogx(masses[cluster]) - _xlogx(masses[cluster] + mass) + LEAST_GAIN * (cluster == own)
            for group in range(len(pooled)):
                if pooled[group, item] > 0:
                    gain += _xlogx(joint[cluster, group] + pooled[group, item]) - _xlogx(joint[cluster, group])
            if gain > best_gain:
                best, best_gain = cluster, gain
        labels[item] = best
        masses[best] += mass
        for group in range(len(pooled)):
            joint[best, group] += pooled[group, item]


@njit(cache=True, nogil=True)
def _information(joint: Floats) -> float:
    """Eq. 9, in nats."""
    information = 0.0
    for column in range(joint.shape[1]):
        mass = 0.0
        for row in range(len(joint)):
            information += _xlogx(joint[row, column])
            mass += joint[row, column]
        information -= _xlogx(mass)
    for row in range(len(joint)):
        information -= _xlogx(_total(joint[row]))
    return information


@njit(cache=True, nogil=True)
def _total(values: Floats) -> float:
    total = 0.0
    for at in range(len(values)):
        total += values[at]
    return total


@njit(cache=True, nogil=True)
def _xlogx(value: float) -> float:
    return value * math.log(value) if value > 0 else 0.0
