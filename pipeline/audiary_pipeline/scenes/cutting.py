"""Cuts cells of time into scenes and categorises them, each with the help of the other.

Change points give pieces, and pieces that are alike give categories. With the categories known, a change as small as
applause for laughter is clear, so the cells are decoded again, and the new scenes are grouped again.
"""

import numpy as np
from numba import njit

from audiary_pipeline.papers.arrays import Floats, Ints
from audiary_pipeline.papers.spectral import label_runs
from audiary_pipeline.scenes import evidence

PIECE_COST = 1.0
LONGEST_PIECE = 48  # cells
SWITCH_COST = 5.0  # the log odds against a new scene in any cell
BIAS = 2.0  # the log odds for two stretches being of one category
ROUNDS = 2


def pool(rows: Floats, labels: Ints) -> Floats:
    pooled = np.zeros((labels.max() + 1, rows.shape[1]))
    np.add.at(pooled, labels, rows)
    return pooled


def categorise(rows: Floats, past: Floats, owner: Ints, prior: Floats) -> Ints:
    """A category from 0 for each of the `past` rows, which have owners, and then each of `rows`."""
    owners = np.append(owner, np.zeros(len(rows), np.int64))
    parent = evidence.group_rows(np.vstack([past, rows]), owners, prior, BIAS, evidence.MOST_TOKENS)
    return np.unique(parent, return_inverse=True)[1]


def cut_scenes(cells: Floats, past: Floats, owner: Ints, prior: Floats) -> Ints:
    """The first cell of each scene."""
    first = label_runs(evidence.change_points(cells, prior, PIECE_COST, LONGEST_PIECE))[0]
    for _ in range(ROUNDS):
        rows = np.add.reduceat(cells, first)
        category = categorise(rows, past, owner, prior)
        likelihood = cells @ evidence.log_rates(pool(np.vstack([past, rows]), category), prior).T
        first, stop, state = label_runs(_decode(likelihood, SWITCH_COST))
    for scene in range(1, len(first)):
        between = likelihood[first[scene - 1] : stop[scene]]
        first[scene] = first[scene - 1] + likeliest_cut(
            np.cumsum(between[:-1, state[scene - 1]] - between[:-1, state[scene]])
        )
    return first


def likeliest_cut(odds: Floats) -> int:
    """The median cut, given the log odds of a cut after each cell. Between two telling sounds, it is midway."""
    mass = np.cumsum(np.exp(odds - odds.max()))
    return int(np.searchsorted(mass, mass[-1] / 2)) + 1


@njit(cache=True, nogil=True)
def _decode(likelihood: Floats, cost: float) -> Ints:
    """The likeliest category of each cell (Viterbi)."""
    cells, categories = likelihood.shape
    score = np.zeros(categories)
    came_from = np.empty((cells, categories), np.int64)
    for cell in range(cells):
        leader = np.argmax(score)
        switched = score[leader] - cost
        for category in range(categories):
            came_from[cell, category] = leader if switched > score[category] else category
            score[category] = max(switched, score[category]) + likelihood[cell, category]
    path = np.empty(cells, np.int64)
    category = np.argmax(score)
    for cell in range(cells - 1, -1, -1):
        path[cell], category = category, came_from[cell, category]
    return path
