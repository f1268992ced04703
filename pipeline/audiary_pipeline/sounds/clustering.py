"""Keeps takes in compact clusters, by small changes to the clusters that they were in.

One cost decides both what to split and what to join, which is Ward's: the scatter that joining two groups would add.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints, Mask
from audiary_pipeline.sounds.memory import UNCLUSTERED
from audiary_pipeline.sounds.points import centroids, nearest, numbered

DIMENSIONS = 32  # that takes are clustered in. Higher tells more sounds apart, and lets in more noise
SOFTNESS = 20.0  # the squared length under which a point has no reliable direction. Higher splits less
SPLIT_COST = 1.8  # from which a cluster's parts come apart. Higher gives fewer, less pure sounds
# A merge of two ids is for good, while a split is not retroactive. So splits come cheaper while a place is young.
YOUNG_SHARE, GROWN_WEIGHT = 0.2, 800.0  # of that cost at first, and the takes' weight from which it holds in full
JOIN_SHARE = 0.55  # of that cost, under which two old clusters are joined. Higher merges more ids
PART_SHARE = 0.3  # of that cost, at which a cluster is broken into parts before they are joined again
NEAR = 0.2  # the squared distance within which two groups are one, however large. Higher splits common sounds less


def telling(points: Floats, weights: Floats, count: int = DIMENSIONS) -> Floats:
    """The directions in which points vary most, as columns, the widest last."""
    spread = (points * np.sqrt(weights / (weights.sum() + 1e-9))[:, None]).astype(np.float32)
    directions: Floats = np.linalg.eigh(spread.T @ spread)[1][:, -count:]
    return directions


def on_sphere(projected: Floats) -> Floats:
    """Scale points to about unit length, so that only their direction counts and squared distances are 0 to 4."""
    return np.asarray(projected / np.sqrt((projected * projected).sum(axis=1, keepdims=True) + SOFTNESS), np.float32)


def ward(points: Floats, weights: Floats, cost: float, owner: Ints | None = None, old: Mask | None = None) -> Ints:
    """The number of each group after joining the cheapest first, up to this cost, or JOIN_SHARE of it for `old` ones.

    Groups with different owners are never joined, where 0 is no owner.
    """
    count = len(points)
    owner = np.zeros(count, np.int64) if owner is None else owner.astype(np.int64)
    old = np.zeros(count, bool) if old is None else old.copy()
    return numbered(_ward(points.astype(np.float32), weights.astype(float), owner, old, cost, 1 / JOIN_SHARE, NEAR))


def regroup(points: Floats, weights: Floats, before: Ints, owner: Ints, apart: Ints) -> Ints:
    """Each take's new cluster, numbered from 0. Takes of two owners are never joined, nor those that differ in `apart`.

    New takes go to the nearest cluster. Each cluster that got some is broken into parts, and all parts are joined
    again. A cluster that got none keeps its takes, so a sound that is heard once a week holds its shape meanwhile.
    """
    cost = SPLIT_COST * float(np.clip(weights.sum() / GROWN_WEIGHT, YOUNG_SHARE, 1))
    points = np.column_stack([points, np.float32(30) * apart])
    new = before == UNCLUSTERED
    cluster: Ints = np.zeros(len(points), np.int64)
    if not new.all():
        cluster[~new] = numbered(before[~new])
        cluster[new] = nearest(points[new], centroids(points[~new], weights[~new], cluster[~new])[0])
    part: Ints = cluster * len(points)
    free = np.isin(cluster, cluster[new]) & (owner == 0)
    for number in np.unique(cluster[new]):
        members = np.flatnonzero(cluster == number)
        part[members] += ward(points[members], weights[members], PART_SHARE * cost, owner[members])
    part = numbered(part)
    centres, totals = centroids(points, weights, part)
    owners, parent, old = np.zeros(len(totals), np.int64), np.zeros(len(totals), np.int64), np.zeros(len(totals), bool)
    np.maximum.at(owners, part, owner)
    parent[part] = cluster
    known = np.bincount(part, weights * ~new)
    old[[max(np.flatnonzero(parent == number), key=known.__getitem__) for number in np.unique(cluster[~new])]] = True
    cluster = ward(centres, totals, cost, owners, old)[part]
    for _ in range(2):
        cluster[free] = nearest(points[free], centroids(points, weights, cluster)[0])
        cluster = numbered(cluster)
    return cluster


@njit(cache=True, nogil=True, error_model="numpy")
def _ward(centres: Floats, sizes: Floats, owner: Ints, old: Mask, limit: float, penalty: float, near: float) -> Ints:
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
                    cost = (squared if squared > near else squared / 100) * sizes[a] * sizes[b] / (sizes[a] + sizes[b])
                    barred = owner[a] and owner[b] and owner[a] != owner[b]
                    costs[a, b] = costs[b, a] = np.inf if barred else cost * penalty if old[a] and old[b] else cost
        for a in range(count):
            if group[a] == a and (joined in (-1, a, group[partner[a]]) or costs[a, joined] < least[a]):
                partner[a] = costs[a].argmin()
                least[a] = costs[a, partner[a]]
        if not count or least.min() >= limit:
            return group
        joined = int(least.argmin())
        gone = partner[joined]
        for d in range(centres.shape[1]):
            centres[joined, d] += (centres[gone, d] - centres[joined, d]) * sizes[gone] / (sizes[joined] + sizes[gone])
        sizes[joined], owner[joined] = sizes[joined] + sizes[gone], max(owner[joined], owner[gone])
        old[joined] |= old[gone]
        least[gone], costs[:, gone] = np.inf, np.inf
        for member in range(count):
            if group[member] == gone:
                group[member] = joined
