"""Clusters a neighbour graph: joins the most closely linked parts into a tree, and cuts its top at weak joins.

This seeks the same weak cuts as spectral clustering, but the count of clusters follows from a limit on the cut,
which serves one sound as well as a hundred.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints

FAINTEST = 0.02  # the weakest join that is made. Inside a large, even sound the first joins are weak too.
LARGER = 0.3  # how much the larger part's size counts: 0.5 would leave crumbs beside large sounds


def join(node: Ints, neighbour: Ints, weights: Floats, owner: Ints, least: float) -> Ints:
    """Label the nodes from 0. Each point is in a `node`, and has a row of neighbouring points and of links to them.

    The closeness of two parts is their links over a mean of their sizes. Parts with different owners are never
    joined, where 0 is no owner.
    """
    links = np.zeros((len(owner), len(owner)), np.float32)
    _link(links, np.ascontiguousarray(node), neighbour, weights)
    parent = _join(links, 2 * np.bincount(node).astype(np.float32), owner.copy(), least)
    return np.unique(parent, return_inverse=True)[1]


@njit(cache=True, nogil=True)
def _link(links: Floats, node: Ints, neighbour: Ints, weights: Floats) -> None:
    for point, a in enumerate(node):
        for place, other in enumerate(neighbour[point]):
            links[a, node[other]] += weights[point, place]
            links[node[other], a] += weights[point, place]


@njit(cache=True, nogil=True, error_model="numpy")
def _join(links: Floats, mass: Floats, owner: Ints, least: float) -> Ints:
    size = len(links)
    kept, gone, strong, joins = np.zeros(size, np.int64), np.zeros(size, np.int64), np.zeros(size, np.bool_), 0
    as_smaller, as_larger = mass ** np.float32(LARGER - 1), mass ** np.float32(-LARGER)
    partner = np.zeros(size, np.int64)
    # Closeness only rises for pairs with a newly joined part, which is looked at afresh, so the rest can be stale.
    closeness = np.full(size, np.inf)
    fresh = np.zeros(size, np.bool_)
    while size:
        a = np.argmax(closeness)
        if closeness[a] < FAINTEST:
            break
        if not fresh[a]:
            closeness[a], fresh[a] = 0, True
            for b in range(size):
                if links[a, b] > 0 and b != a and (owner[a] == owner[b] or owner[a] * owner[b] == 0):
                    value = links[a, b] * max(as_smaller[a] * as_larger[b], as_smaller[b] * as_larger[a])
                    if value > closeness[a]:
                        closeness[a], partner[a] = value, b
            continue
        b = partner[a]
        kept[joins], gone[joins], strong[joins], joins = a, b, closeness[a] >= least, joins + 1
        links[a, b] = links[b, a] = 0
        for c in range(size):
            if links[b, c] > 0 and c != b:
                links[a, c] += links[b, c]
                links[c, a], links[c, b] = links[a, c], 0
        for c in range(size):
            fresh[c] &= partner[c] != a and partner[c] != b
        mass[a], owner[a] = mass[a] + mass[b], max(owner[a], owner[b])
        as_smaller[a], as_larger[a] = mass[a] ** (LARGER - 1), mass[a] ** -LARGER
        closeness[a], closeness[b], fresh[a] = np.inf, 0, False
    parent, whole = np.arange(size), np.zeros(size, np.bool_)
    for step in range(joins - 1, -1, -1):
        if strong[step] or whole[kept[step]]:
            parent[gone[step]] = parent[kept[step]]
            whole[kept[step]] = whole[gone[step]] = True
    return parent
