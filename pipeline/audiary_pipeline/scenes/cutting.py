"""Cuts *cells*, which are five seconds each, into scenes and categorises them. Each job helps the other.

Change points first cut the cells into short pieces, and pieces that are alike make categories. With the categories
known, even a small change is clear, such as from laughter to applause. So each cell gets its likeliest category by
Viterbi decoding, and the scenes that result are grouped again.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.papers.coclustering import cocluster_by_bic
from audiary_pipeline.papers.spectral import label_runs
from audiary_pipeline.papers.tables import scale_columns
from audiary_pipeline.scenes import evidence

PIECE_COST = 2.0  # log odds against each piece. Higher gives fewer, and grouping cannot cut a mixed one
LONGEST_PIECE = 24  # cells in a piece. Higher gives fewer pieces to group, and a slower search
SWITCH_COST = 5.0  # the log odds against a new scene in any cell. Higher gives fewer, longer scenes
SHORTEST = 12  # the fewest cells in a scene. Higher misses brief activities
BIAS = 4.0  # the log odds for two stretches being of one category. Higher gives fewer categories
ROUNDS = 2  # of grouping and decoding. Higher settles the scenes further, and takes longer
# Between refits only the *tail*, the latest cells, is searched for the start of a new scene.
TAIL_CELLS = (5, 36)  # the fewest and most cells in it. Higher reports a boundary later, and finds fainter ones
TAIL_PRIOR = 0.25  # the share of the usual prior that it uses. Higher needs more tokens to show a new category
TAIL_COST = 2.5  # the log odds that such a boundary needs. Higher reports fewer false ones, and true ones later
NEW_COST = 1.0  # more log odds if it starts a new category. Higher prefers the known ones


def categorise(rows: Floats, past: Floats, owner: Ints, prior: Floats, passages: Floats | None = None) -> Ints:
    """A category from 0 for each of the `past` rows, which have owners, and then each of `rows`.

    `passages` says, from 0 to 1, how far each sound is a passage of music. Such sounds first share their tokens, so
    that two tunes count as one activity.
    """
    owners = np.append(owner, np.zeros(len(rows), np.int64))
    table = np.vstack([past, rows, prior])
    if passages is not None and passages.any():
        shares = np.outer(passages, passages)
        np.fill_diagonal(shares, 1)
        table[:, 1:] = table[:, 1:] @ (shares / shares.sum(axis=1, keepdims=True))
    parent = evidence.group_rows(table[:-1], owners, table[-1], BIAS)
    return np.unique(parent, return_inverse=True)[1]


def cut_scenes(cells: Floats, past: Floats, owner: Ints, prior: Floats, passages: Floats) -> Ints:
    """The first cell of each scene."""
    first = label_runs(evidence.change_points(cells, prior, PIECE_COST, LONGEST_PIECE))[0]
    for _ in range(ROUNDS):
        rows = np.add.reduceat(cells, first)
        category = categorise(rows, past, owner, prior, passages)
        pooled = (category == np.arange(category.max() + 1)[:, None]) @ np.vstack([past, rows])
        likelihood = cells @ evidence.log_rates(pooled, prior).T
        first, stop, state = label_runs(_decode(likelihood, SWITCH_COST, SHORTEST))
    for scene in range(1, len(first)):
        between = likelihood[first[scene - 1] : stop[scene]]
        odds = np.cumsum(between[:-1, state[scene - 1]] - between[:-1, state[scene]])
        first[scene] = first[scene - 1] + likeliest_cut(odds)
    return first


def categorise_by_traits(rows: Floats, traits: Floats) -> Ints:
    """As the 2008 paper does: co-cluster the rows' means of their sounds' `traits`, with the counts chosen by BIC."""
    means = rows[:, 1:] @ traits / np.maximum(rows[:, 1:].sum(axis=1, keepdims=True), 1e-9)
    return cocluster_by_bic(scale_columns(means) if traits.min(initial=0) < 0 else means).rows


def cut_tail(cells: Floats, own: Floats, rivals: Floats, prior: Floats) -> tuple[int, int] | None:
    """Where the last cells stop being of the category `own`, if they do, and which of the `rivals` they are of.

    One past the last rival means a new category.
    """
    cuts = np.arange(max(len(cells) - TAIL_CELLS[1], SHORTEST), len(cells))
    if not len(cuts):
        return None
    prior = prior * TAIL_PRIOR
    heads = np.cumsum(cells, axis=0)[cuts - 1]
    tails = np.maximum(cells.sum(axis=0) - heads, 0)
    stay = evidence.paired_kinships(heads + own, tails, prior)
    if stay.min() > 0:
        return None
    odds = evidence.kinships(tails, np.vstack([rivals, np.zeros(len(prior))]), prior) - stay[:, None]
    odds[:, -1] -= NEW_COST
    if odds.max() < TAIL_COST:
        return None
    rival = int(odds.max(axis=0).argmax())
    cut = int(cuts[likeliest_cut(odds[:, rival]) - 1])
    return (cut, rival) if len(cells) - cut >= TAIL_CELLS[0] else None


def likeliest_cut(odds: Floats) -> int:
    """The median cut, given the log odds of a cut after each cell. Between two telling sounds, it is midway."""
    mass = np.cumsum(np.exp(odds - odds.max()))
    return int(np.searchsorted(mass, mass[-1] / 2)) + 1


@njit(cache=True, nogil=True)
def _decode(likelihood: Floats, cost: float, shortest: int) -> Ints:
    """The likeliest category of each cell (Viterbi), where only the first and last scene may be under `shortest`."""
    cells, categories = likelihood.shape
    total = np.zeros((cells + 1, categories))
    for cell in range(cells):
        for category in range(categories):
            total[cell + 1, category] = total[cell, category] + likelihood[cell, category]
    best, leader = np.zeros(cells + 1), np.zeros(cells + 1, np.int64)  # for a scene that ends before each cell
    began = np.zeros(cells + 1, np.int64)
    entry, entered = np.zeros(categories), np.zeros(categories, np.int64)  # the best start so far for each category
    for stop in range(1, cells + 1):
        best[stop] = -np.inf
        for category in range(categories):
            for start in range(max(stop - shortest, 1), stop if stop == cells else stop - shortest + 1):
                if best[start] - cost - total[start, category] > entry[category]:
                    entry[category], entered[category] = best[start] - cost - total[start, category], start
            if entry[category] + total[stop, category] > best[stop]:
                best[stop], leader[stop] = entry[category] + total[stop, category], category
                began[stop] = entered[category]
    path, stop = np.empty(cells, np.int64), cells
    while stop:
        for cell in range(began[stop], stop):
            path[cell] = leader[stop]
        stop = int(began[stop])
    return path
