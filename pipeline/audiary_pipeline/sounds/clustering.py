"""Keeps takes in compact clusters, by small changes to the clusters that they were in.

One rule decides both what to split and what to join. The cost of joining two groups is the squared distance between
their centroids, times a power of their size. Ward's method has a power of 1, under which a sound would split into ever
more parts as more of it is heard, and a rare sound would be swallowed because it is small.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints, Mask
from audiary_pipeline.sounds.distances import squared_distances
from audiary_pipeline.sounds.takes import UNCLUSTERED

SIZE_POWER = 0.4  # the exponent of size in the cost. Higher splits large clusters sooner, and leaves fewer small ones
SPLIT_COST = 0.92  # the cost from which a cluster's parts come apart. Higher gives fewer, less pure sounds
# Joining needs a much lower cost than staying together does, since a merge of two ids is for good.
JOIN_COST = 0.6  # the cost under which two clusters are joined. Higher merges more sounds, and more wrongly
PASSES = 2  # rounds of k-means after that. Higher fits the clusters more tightly, and takes longer


def numbered(labels: Ints) -> Ints:
    """The same groups, numbered from 0."""
    return np.unique(labels, return_inverse=True)[1]


def centroids(points: Floats, weights: Floats, cluster: Ints) -> tuple[Floats, Floats]:
    """The weighted mean and the total weight of each cluster. Clusters are numbered from 0."""
    sums = np.zeros((cluster.max(initial=-1) + 1, points.shape[1]), np.float32)
    _add(np.ascontiguousarray(points), np.ascontiguousarray(weights), np.ascontiguousarray(cluster), sums)
    totals = np.bincount(cluster, weights).astype(np.float32)
    return sums / np.maximum(totals, 1e-9)[:, None], totals


@njit(cache=True, nogil=True)
def _add(points: Floats, weights: Floats, cluster: Ints, sums: Floats) -> None:
    for row in range(len(points)):
        for d in range(points.shape[1]):
            sums[cluster[row], d] += weights[row] * points[row, d]


def regroup(points: Floats, weights: Floats, before: Ints, owner: Ints, recent: Mask) -> Ints:
    """Each take's new cluster, numbered from 0. Takes with different owners never share one, where 0 is no owner.

    New takes go to the nearest cluster. Each cluster is then split, the parts are joined, and k-means tidies up.

    A cluster with no `recent` take is left as it is, unless one that has some joins it. So a sound that is heard once
    a week keeps its shape meanwhile, however the metric changes.
    """
    new = before == UNCLUSTERED
    cluster: Ints = np.zeros(len(points), np.int64)
    if not new.all():
        cluster[~new] = numbered(before[~new])
        means, _ = centroids(points[~new], weights[~new], cluster[~new])
        cluster[new] = squared_distances(points[new], means).argmin(axis=1)
    active = np.bincount(cluster, recent)[cluster] > 0

    part: Ints = len(points) + cluster
    for number in np.unique(cluster[active]).tolist():
        members = np.flatnonzero(cluster == number)
        part[members] = members[agglomerate(points[members], weights[members], SPLIT_COST)]
    part = numbered(part)

    owners = np.zeros(part.max() + 1, np.int64)
    np.maximum.at(owners, part, owner)
    idle = np.bincount(part, active) == 0
    apart = (idle[:, None] & idle) | ((owners[:, None] != owners) & (owners[:, None] * owners > 0))
    cluster = numbered(agglomerate(*centroids(points, weights, part), JOIN_COST, apart)[part])

    free = active & (owner == 0)
    for _ in range(PASSES):
        cluster[free] = squared_distances(points[free], centroids(points, weights, cluster)[0]).argmin(axis=1)
        cluster = numbered(cluster)
    return cluster


def agglomerate(means: Floats, weights: Floats, limit: float, apart: Mask | None = None, fewest: int = 1) -> Ints:
    """Join the cheapest two groups while they cost under `limit`, and label each with a member of its group.

    Pairs that are `apart` [n, n] never come to be in one group.
    """
    squared = squared_distances(means, means)
    if apart is not None:
        squared[apart] = np.inf
    return _agglomerate(squared, weights.astype(np.float32), limit, fewest)


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"afn"})  # so that a power is a product and a root
def _agglomerate(squared: Floats, weights: Floats, limit: float, fewest: int) -> Ints:
    size = len(weights)
    group, partner, cheapest = np.arange(size), np.zeros(size, np.int64), np.zeros(size)
    # Costs are compared after taking the root of SIZE_POWER, which is then needed only when a distance changes.
    roots = squared ** np.float32(1 / SIZE_POWER)
    limit, left = limit ** (1 / SIZE_POWER), size
    stale = np.ones(size, np.bool_)  # such a group's `cheapest` may be too low, so it is put right when it leads
    while left > fewest:
        kept = np.argmin(cheapest)
        if stale[kept]:
            cheapest[kept], stale[kept] = np.inf, False
            for b in range(size):
                cost = roots[kept, b] * 2 * weights[kept] * weights[b] / (weights[kept] + weights[b])
                if cost < cheapest[kept] and b != kept:
                    cheapest[kept], partner[kept] = cost, b
            continue
        if not cheapest[kept] < limit:
            break
        gone = partner[kept]
        share, between = weights[gone] / (weights[kept] + weights[gone]), squared[kept, gone]
        weights[kept] += weights[gone]
        for c in range(size):
            if group[c] == c and c != kept and c != gone:
                # The distance to the joint centroid, as Lance and Williams give it.
                joint = (1 - share) * squared[kept, c] + share * squared[gone, c] - share * (1 - share) * between
                squared[kept, c] = squared[c, kept] = max(joint, 0)
                roots[kept, c] = roots[c, kept] = squared[kept, c] ** np.float32(1 / SIZE_POWER)
                stale[c] |= partner[c] == kept or partner[c] == gone
            roots[c, gone] = np.inf
            if group[c] == gone:
                group[c] = kept
        stale[kept], cheapest[kept], stale[gone], cheapest[gone], left = True, 0, False, np.inf, left - 1
    return group
