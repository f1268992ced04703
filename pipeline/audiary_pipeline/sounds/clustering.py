"""Keeps takes in compact clusters, by small changes to the clusters that they were in.

One cost decides both what to split and what to join, which is Ward's: the scatter that joining two groups would add.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints, Mask
from audiary_pipeline.sounds.memory import UNCLUSTERED

DIMENSIONS = 32  # that takes are clustered in. Higher tells more sounds apart, and lets in more noise
EVENING = 0.2  # an exponent, up to 0.5, that shrinks the widest directions. Higher lets the others count for more
SOFTNESS = 20.0  # the squared length under which a point has no reliable direction. Higher splits less
SPLIT_COST = 2.2  # from which a cluster's parts come apart. Higher gives fewer, less pure sounds
JOIN_COST = 0.55  # under which two clusters are joined. It is lower, since a merge of two ids is for good
SIZE_POWER = 1.0
PART_COST = 0.3
GROWTH, FULL_WEIGHT, LEAST = 1.0, 800.0, 0.2


def widest(points: Floats, weights: Floats, count: int) -> tuple[Floats, Floats]:
    """The `count` directions in which points vary most, as columns, and their variances."""
    spread = (points * np.sqrt(weights / weights.sum())[:, None]).astype(np.float32)
    variances, directions = np.linalg.eigh(spread.T @ spread)
    return directions[:, -count:], variances[-count:]


def on_sphere(projected: Floats) -> Floats:
    """Scale points to about unit length, so that only their direction counts and squared distances are 0 to 4."""
    return (projected / np.sqrt((projected * projected).sum(axis=1, keepdims=True) + SOFTNESS)).astype(np.float32)


def numbered(labels: Ints) -> Ints:
    """The same groups, numbered from 0."""
    return np.unique(labels, return_inverse=True)[1]


def centroids(points: Floats, weights: Floats, cluster: Ints) -> tuple[Floats, Floats]:
    """The weighted mean and the total weight of each cluster. Clusters are numbered from 0."""
    member = np.zeros((cluster.max(initial=-1) + 1, len(points)), points.dtype)
    member[cluster, np.arange(len(points))] = weights
    totals = member.sum(axis=1)
    return member @ points / np.maximum(totals, 1e-9)[:, None], totals


def nearest(points: Floats, centres: Floats) -> Ints:
    return ((centres * centres).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)


def ward(points: Floats, weights: Floats, cost: float, owner: Ints | None = None, old: Mask | None = None) -> Ints:
    """Join groups, the cheapest first, up to this cost or up to JOIN_COST for two `old` ones. Returns their numbers.

    Groups with different owners are never joined, where 0 is no owner.
    """
    count = len(points)
    owner = np.zeros(count, np.int64) if owner is None else owner.astype(np.int64)
    old = np.zeros(count, bool) if old is None else old.copy()
    return numbered(_ward(points.astype(np.float32), weights.astype(float), owner, old, cost, 1 / JOIN_COST, SIZE_POWER))


def regroup(points: Floats, weights: Floats, before: Ints, owner: Ints) -> Ints:
    """Each take's new cluster, numbered from 0. Takes with an owner stay apart from those with another.

    New takes go to the nearest cluster. Each cluster that got some is broken into parts, and all parts are joined
    again. A cluster that got none keeps its takes, so a sound that is heard once a week holds its shape meanwhile.
    """
    cost = SPLIT_COST * float(np.clip(weights.sum() / FULL_WEIGHT, LEAST, 1)) ** GROWTH
    new, cluster = before == UNCLUSTERED, np.zeros(len(points), np.int64)
    if not new.all():
        cluster[~new] = numbered(before[~new])
        cluster[new] = nearest(points[new], centroids(points[~new], weights[~new], cluster[~new])[0])
    part, touched = cluster * len(points), np.isin(cluster, cluster[new])
    for number in np.unique(cluster[new]):
        members = np.flatnonzero(cluster == number)
        part[members] += ward(points[members], weights[members], PART_COST * cost, owner[members])
    part = numbered(part)
    centres, totals = centroids(points, weights, part)
    owners, parent, old = np.zeros(len(totals), np.int64), np.zeros(len(totals), np.int64), np.zeros(len(totals), bool)
    np.maximum.at(owners, part, owner)
    parent[part] = cluster
    known = np.bincount(part, weights * ~new)
    old[[max(np.flatnonzero(parent == number), key=known.__getitem__) for number in np.unique(cluster[~new])]] = True
    cluster = ward(centres, totals, cost, owners, old)[part]
    free = touched & (owner == 0)
    for _ in range(2):
        cluster[free] = nearest(points[free], centroids(points, weights, cluster)[0])
        cluster = numbered(cluster)
    return cluster


@njit(cache=True, nogil=True, error_model="numpy")
def _ward(centres: Floats, sizes: Floats, owner: Ints, old: Mask, limit: float, penalty: float, power: float) -> Ints:
    count = len(centres)
    group, costs = np.arange(count), np.full((count, count), np.inf, np.float32)
    partner, least = np.zeros(count, np.int64), np.full(count, np.inf, np.float32)
    joined = -1
    while True:
        for a in range(count) if joined < 0 else range(joined, joined + 1):
            for b in range(a if joined < 0 else count):
                if a != b and group[b] == b:
                    squared = 0.0
                    for d in range(centres.shape[1]):
                        squared += (centres[a, d] - centres[b, d]) ** 2
                    cost = squared * (sizes[a] * sizes[b] / (sizes[a] + sizes[b])) ** power
                    barred = owner[a] and owner[b] and owner[a] != owner[b]
                    costs[a, b] = costs[b, a] = np.inf if barred else cost * penalty if old[a] and old[b] else cost
        for a in range(count):
            if group[a] == a and (joined in (-1, a, group[partner[a]]) or costs[a, joined] < least[a]):
                partner[a] = costs[a].argmin()
                least[a] = costs[a, partner[a]]
        if not count or least.min() >= limit:
            return group
        joined = least.argmin()
        gone = partner[joined]
        for d in range(centres.shape[1]):
            centres[joined, d] += (centres[gone, d] - centres[joined, d]) * sizes[gone] / (sizes[joined] + sizes[gone])
        sizes[joined], owner[joined] = sizes[joined] + sizes[gone], max(owner[joined], owner[gone])
        old[joined] |= old[gone]
        least[gone], costs[:, gone] = np.inf, np.inf
        for member in range(count):
            if group[member] == gone:
                group[member] = joined
