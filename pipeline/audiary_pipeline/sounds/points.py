"""Small steps on weighted points, which several parts of the learning share. Numba is not loaded."""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints


def numbered(labels: Ints) -> Ints:
    """The same groups, numbered from 0."""
    return np.unique(labels, return_inverse=True)[1]


def centroids(points: Floats, weights: Floats, cluster: Ints) -> tuple[Floats, Floats]:
    """The weighted mean and the total weight of each cluster. Clusters are numbered from 0."""
    member = np.zeros((cluster.max(initial=-1) + 1, len(points)), points.dtype)
    member[cluster, np.arange(len(points))] = weights
    totals = member.sum(axis=1)
    return member @ points / np.maximum(totals, 1e-9)[:, None], totals


def unit(points: Floats) -> Floats:
    """Scaled to a length of 1."""
    scaled: Floats = points / (np.sqrt((points * points).sum(axis=1, keepdims=True)) + 1e-9)
    return scaled


def nearest(points: Floats, centres: Floats) -> Ints:
    found: Ints = ((centres * centres).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
    return found
