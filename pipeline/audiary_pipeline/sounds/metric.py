"""Learns a place's `Space`: in which ways two hearings of one sound differ, and so which differences do not matter.

Three things show that with no help from the user: segments of one run, takes of one cluster, and takes of one bout.
"""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.sounds.memory import UNCLUSTERED, Flutter, Takes, weights_of
from audiary_pipeline.sounds.model import Space
from audiary_pipeline.sounds.points import centroids, numbered
from audiary_pipeline.vectors import ORDINARY, STEPS

FLUTTER_SHARE, CLUSTER_SHARE, BOUT_SHARE = 0.6, 0.5, 1.0  # of each kind of difference, that is taken to be noise
BOUT_SECONDS, BOUT_TAKES = 90.0, 32  # on either side of a take, in which its likes are sought
LIKES, LEAST_COSINE = 2, 0.2  # how many, and how alike they must be
WILD = 3.0  # times the median squared difference, past which a pair counts ever less, since it is rather two sounds
DOUBT = 30.0  # pairs at which their differences count half. A few pairs would each be whitened away, alike or not
ORDINARY_TAKES, ORDINARY_SHARE = 30.0, 0.1  # that the ordinary vector counts for in the centre: so many, and this share


def learn_space(vectors: Floats, takes: Takes, flutter: Flutter, seen: Floats | None = None) -> Space:
    """`seen` are the takes as an earlier space saw them, on the sphere. Without them, bouts are not used."""
    width, weights, cluster = vectors.shape[1], weights_of(takes), numbered(takes["cluster"])
    known = weights * (takes["cluster"] != UNCLUSTERED)
    residuals = vectors - centroids(vectors, weights, cluster)[0][cluster]
    noise = FLUTTER_SHARE * flutter.covariance(width) + CLUSTER_SHARE * _scatter(residuals, known)
    if seen is not None and len((pairs := _bouts(seen, takes))[0]):
        differences = vectors[pairs[0]] - vectors[pairs[1]]
        squared = (differences * differences).sum(axis=1, keepdims=True) + 1e-9
        differences *= np.minimum(WILD * np.median(squared) / squared, 1)
        noise += BOUT_SHARE / 2 * _scatter(differences, np.minimum(weights[pairs[0]], weights[pairs[1]]))
    total = float(weights.sum())
    ordinary = ORDINARY_TAKES + ORDINARY_SHARE * total
    return Space.of((weights @ vectors + ordinary * ORDINARY[:width]) / (total + ordinary), noise, total)


def _scatter(differences: Floats, weights: Floats) -> Floats:
    count = float(weights.sum())
    scaled = differences * (np.sqrt(weights * count**2 / (count**3 + DOUBT**3)) / STEPS)[:, None]
    scatter: Floats = scaled.T @ scaled
    return scatter


def _bouts(points: Floats, takes: Takes) -> tuple[Ints, Ints]:
    """Each take with the most similar takes of other runs that are near it in time."""
    others = np.arange(len(takes))[:, None] + np.arange(-BOUT_TAKES, BOUT_TAKES + 1)
    inside, others = (others >= 0) & (others < len(takes)), others.clip(0, len(takes) - 1)
    start, run = takes["start"].copy(), takes["run"].copy()
    near = inside & (np.abs(start[:, None] - start[others]) <= BOUT_SECONDS) & (run[:, None] != run[others])
    cosines = np.full(others.shape, -1, np.float32)
    cosines[near] = np.einsum("ij,ij->i", points[np.nonzero(near)[0]], points[others[near]])
    best = np.argpartition(-cosines, LIKES, axis=1)[:, :LIKES]
    first, place = np.nonzero(np.take_along_axis(cosines, best, axis=1) > LEAST_COSINE)
    return first, others[first, best[first, place]]
