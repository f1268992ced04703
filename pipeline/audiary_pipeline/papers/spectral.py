"""Self-tuning spectral clustering (section 2.2): from the features of segments to occurrences of sounds.

Points are finite float rows. Their type is kept, so float32 halves the memory of the n x n affinity.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Ints

from .kmeans import cosine_kmeans

NEIGHBOURS = 5
MOST_CLUSTERS = 20
EIGENVALUE_FLOOR = 0.05  # eq. 1 is a ratio, which would otherwise always peak where the eigenvalues cross zero
LEAST_EXPONENT = -50.0  # keeps affinities clear of subnormal numbers, which are slow
ROWS_AT_ONCE = 256  # bounds temporary arrays
EXACT_ROWS = 700  # above this, iterating is quicker than reducing the whole matrix
SPARE_VECTORS = 11  # iterated beyond those asked for, since the last in a block converge slowly
TOLERANCE = 1e-3  # on the length of a residual; an eigenvalue's error is about its square
MOST_ITERATIONS = 100


class Split(NamedTuple):
    """One clustering within the recursion."""

    points: int
    eigenvalues: Floats
    clusters: int


def squared_distances(points: Floats) -> Floats:
    """Squared Euclidean distances between all rows, with zeros on the diagonal."""
    centred = points - points[:1]  # a large offset would swamp small distances in rounding
    squares = np.einsum("ij,ij->i", centred, centred)
    squared: Floats = (-2 * centred) @ centred.T
    squared += squares
    squared += squares[:, None]
    np.fill_diagonal(squared, 0)
    np.maximum(squared, 0, out=squared)
    return squared


def local_scales(squared: Floats, *, neighbours: int = NEIGHBOURS) -> Floats:
    """Each point's mean distance to its nearest neighbours (eq. 3), from squared distances."""
    neighbours = min(neighbours, len(squared) - 1)
    scales = np.zeros(len(squared), squared.dtype)
    for row in range(0, len(squared), ROWS_AT_ONCE):
        nearest = np.partition(squared[row : row + ROWS_AT_ONCE], neighbours, axis=1)[:, : neighbours + 1]
        scales[row : row + ROWS_AT_ONCE] = np.sqrt(nearest).sum(axis=1) / max(neighbours, 1)
    return scales


def local_affinity(points: Floats, *, neighbours: int = NEIGHBOURS) -> Floats:
    """The affinity of all pairs of points, with a scale for each point (eq. 3 and 4) and zeros on the diagonal."""
    squared = squared_distances(points)
    return _into_affinity(squared, local_scales(squared, neighbours=neighbours))


def uniform_affinity(points: Floats) -> Floats:
    """The affinity with one scale, the mean distance (Algorithm I, step 1), which the paper improves on."""
    squared = squared_distances(points)
    mean = sum(float(np.sqrt(row).sum()) for row in squared) / max(squared.size - len(squared), 1)
    return _into_affinity(squared, np.full(len(squared), mean, squared.dtype))


def _into_affinity(squared: Floats, scales: Floats) -> Floats:
    """Eq. 4, in place. No scale is let below the rounding error of a distance, so that copies of a point stay one."""
    rounding = 16 * np.finfo(squared.dtype).eps * squared.max(initial=0)
    scales = np.maximum(scales, float(np.sqrt(rounding)) or 1.0)
    squared *= -0.5 / scales
    squared /= scales[:, None]
    np.exp(np.maximum(squared, LEAST_EXPONENT, out=squared), out=squared)
    np.fill_diagonal(squared, 0)
    return squared


def spectral_embedding(
    affinity: Floats, count: int, *, overwrite: bool = False, seed: int = 0
) -> tuple[Floats, Floats]:
    """The top `count` eigenvalues, largest first, and eigenvectors (columns) of D^-1/2 A D^-1/2 (steps 2 and 3).

    `affinity` is any symmetric, non-negative matrix. `overwrite` saves a copy of it.
    """
    degrees = affinity.sum(axis=1)
    scale = 1 / np.sqrt(np.where(degrees > 0, degrees, 1))
    normalised = np.multiply(affinity, scale, out=affinity if overwrite else None)
    normalised *= scale[:, None]
    return _top_eigenpairs(normalised, min(count, len(normalised)), seed)


def _top_eigenpairs(matrix: Floats, count: int, seed: int) -> tuple[Floats, Floats]:
    """Each well-separated cluster gives an eigenvalue of 1. LOBPCG finds every copy of it, as Lanczos may not."""
    import scipy.linalg  # here, since a listening engine uses this module and must stay small
    from scipy.sparse.linalg import lobpcg

    if len(matrix) <= EXACT_ROWS:
        values, vectors = scipy.linalg.eigh(matrix, driver="evd")
    else:
        guess = np.random.default_rng(seed).standard_normal((len(matrix), count + SPARE_VECTORS)).astype(matrix.dtype)
        with warnings.catch_warnings(action="ignore"):  # that the spare vectors have not converged
            values, vectors = lobpcg(matrix, guess, tol=TOLERANCE, maxiter=MOST_ITERATIONS)
    top = np.argsort(values)[::-1][:count]
    return values[top], vectors[:, top]


def eigengaps(values: Floats) -> Floats:
    """The share by which each eigenvalue falls to the next (eq. 1)."""
    floored = np.maximum(values, EIGENVALUE_FLOOR)
    gaps: Floats = 1 - floored[1:] / floored[:-1]
    return gaps


def eigengap(values: Floats, *, fewest: int = 2, most: int = MOST_CLUSTERS) -> int:
    """The number of clusters after which the eigenvalues, largest first, fall by the greatest ratio (eq. 1).

    It is below `fewest` only if fewer eigenvalues are positive, as when all points are the same.
    """
    positive = max(int(np.count_nonzero(values > 0)), 1)
    gaps = eigengaps(values[: most + 1])[fewest - 1 :]
    return min(fewest + int(np.argmax(gaps)) if len(gaps) else fewest, positive)


def spectral_clustering(
    points: Floats,
    *,
    fewest: int = 2,
    most: int = MOST_CLUSTERS,
    affinity: Callable[[Floats], Floats] = local_affinity,
    seed: int = 0,
    watch: Callable[[Split], None] = lambda split: None,
) -> Ints:
    """Label the points from 0, in `fewest` to `most` clusters (Algorithm I)."""
    values, vectors = spectral_embedding(affinity(points), most + 1, overwrite=True, seed=seed)
    count = eigengap(values, fewest=fewest, most=most)
    labels = cosine_kmeans(vectors[:, :count], count, seed=seed)
    watch(Split(len(points), values, int(labels.max(initial=0)) + 1))
    return labels


def recursive_clustering(
    points: Floats,
    *,
    fewest: int = 2,
    most: int = MOST_CLUSTERS,
    affinity: Callable[[Floats], Floats] = local_affinity,
    seed: int = 0,
    watch: Callable[[Split], None] = lambda split: None,
) -> Ints:
    """Label the points from 0, clustering each cluster again until it comes back whole (section 2.2.3)."""
    labels = np.zeros(len(points), np.intp)
    waiting = [np.arange(len(points))]
    finished = 0
    while waiting:
        members = waiting.pop()
        parts = spectral_clustering(
            points[members], fewest=fewest, most=most, affinity=affinity, seed=seed, watch=watch
        )
        fewest = 1
        if parts.any():
            waiting += [members[parts == part] for part in range(parts.max() + 1)]
        else:
            labels[members] = finished
            finished += 1
    return labels


def smooth_labels(labels: Ints) -> Ints:
    """Give a lone label that of its two neighbours if they agree, left to right: A-A-B-A-A becomes A-A-A-A-A."""
    smooth = labels.copy()
    for lone in np.flatnonzero((labels[:-2] == labels[2:]) & (labels[1:-1] != labels[2:])) + 1:
        if smooth[lone - 1] == smooth[lone + 1]:
            smooth[lone] = smooth[lone - 1]
    return smooth


def label_runs(labels: Ints) -> tuple[Ints, Ints, Ints]:
    """The occurrences in a row of labels: for each run, its first index, the index after its last, and its label."""
    edges = np.flatnonzero(np.diff(labels, prepend=labels[:1] - 1, append=labels[-1:] - 1))
    return edges[:-1], edges[1:], labels[edges[:-1]]
