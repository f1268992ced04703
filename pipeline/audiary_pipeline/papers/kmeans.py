"""Cosine k-means from centres that are as near orthogonal as can be (Algorithm I, steps 4 and 5)."""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints

MAX_ITERATIONS = 100


def unit_rows(points: Floats) -> Floats:
    """Scale each row to length 1 (eq. 2). A row of zeros stays."""
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    units: Floats = points / np.where(lengths > 0, lengths, 1)
    return units


def far_apart(units: Floats, count: int, *, first: int, weights: Floats | None = None) -> Ints:
    """Pick `count` rows of unit length, starting with `first`, each the least like any before it.

    With `weights`, a row's cosine distance counts in proportion, so that slight outliers are passed over.
    """
    chosen = [first]
    distance = np.full(len(units), np.inf)
    for _ in range(count - 1):
        distance = np.minimum(distance, 1 - units @ units[chosen[-1]])
        chosen.append(int(np.argmax(distance if weights is None else distance * weights)))
    return np.array(chosen)


def cosine_kmeans(points: Floats, count: int, *, weights: Floats | None = None, seed: int = 0) -> Ints:
    """Label the rows of `points` by direction, with at most `count` labels that run from 0 with no holes.

    `weights` says how much each row pulls on its centre. `seed` picks the first centre.
    """
    if len(points) == 0:
        return np.zeros(0, np.intp)
    units = unit_rows(points)
    pulls = units if weights is None else units * weights[:, None]
    first = int(np.random.default_rng(seed).integers(len(units)))
    centres = units[far_apart(units, count, first=first)]
    labels = np.full(len(units), -1)
    for _ in range(MAX_ITERATIONS):
        before, labels = labels, np.argmax(units @ centres.T, axis=1)
        if np.array_equal(before, labels):
            break
        centres = unit_rows((labels == np.unique(labels)[:, None]) @ pulls)
    return np.unique(labels, return_inverse=True)[1]
