"""Learns from time what to compare sounds by. Numba is not loaded.

Sounds come in bouts: a cough is followed by a cough, and a plate by a plate. So of the takes heard within a minute or
two of one, the most similar are usually the same sound, and the way in which they differ from it is noise. So is the
way in which segments a second apart differ. The metric makes that noise equal in all directions, and keeps the
directions in which the sounds heard here differ most.
"""

from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Ints

DIMENSIONS = 32  # more tell more sounds apart, and let in more noise
BOUT_SECONDS = 90.0  # longer finds more pairs of one sound, and more of two
BOUT_TAKES = 24  # the most takes, on either side, that are searched for a pair
PAIRS = 2  # for each take
LEAST_COSINE = 0.2  # of a pair. Higher admits fewer pairs of two sounds, and learns less about how one varies
WILD = 3.0  # times the median squared difference of a pair, past which it counts ever less. Lower learns less noise
RIDGE = 0.04  # noise that every direction is taken to have, so that exact repeats do not make trifles matter
PRIOR_NOISE, PRIOR_PAIRS = 0.3, 30.0  # the noise that is assumed at first, and the pairs at which it has halved
EVENING = 0.1  # from 0 to 0.5: how far the greatest differences are shrunk, so that they do not hide the others
SOFTNESS = 20.0  # the squared length, in units of noise, under which a point is not stretched to full length
REMEMBERED_PAIRS = 20_000.0  # of segments: about three hours of sound


class Metric(NamedTuple):
    centre: Floats  # [width]
    projection: Floats  # [width, DIMENSIONS]

    def points(self, vectors: Floats) -> Floats:
        return to_sphere((vectors[:, : len(self.centre)] - self.centre) @ self.projection)


def to_sphere(projected: Floats) -> Floats:
    """Only the direction from the centre counts, but for what lies within noise of it. Squared distances are 0 to 4."""
    points: Floats = projected / np.sqrt((projected * projected).sum(axis=1, keepdims=True) + np.float32(SOFTNESS))
    return points


class Noise(NamedTuple):
    """How segments of one run differ, a second apart."""

    scatter: Floats
    pairs: float = 0.0

    def plus(self, vectors: Floats, run: Ints) -> "Noise":
        """Add these segments, and let older ones fade."""
        differences = (vectors[2:] - vectors[:-2])[run[2:] == run[:-2]]
        kept = float(np.exp(-len(differences) / REMEMBERED_PAIRS))
        return Noise(kept * self.scatter + differences.T @ differences / 2, kept * self.pairs + len(differences))

    def covariance(self, width: int) -> Floats:
        return self.scatter[:width, :width] / max(self.pairs, 1)


def slowest(vectors: Floats, weights: Floats, noise: Floats, pairs: float, count: int) -> tuple[Floats, Metric]:
    """The `count` directions in which vectors vary most against this noise, and their variances in units of it.

    `pairs` is how many differences the covariance of the noise was found from.
    """
    centre = (weights @ vectors / weights.sum()).astype(np.float32)
    spread = (vectors - centre) * np.sqrt(weights / weights.sum(), dtype=np.float32)[:, None]
    least = RIDGE + PRIOR_NOISE * PRIOR_PAIRS / (pairs + PRIOR_PAIRS)
    whiten = np.linalg.inv(np.linalg.cholesky(noise + np.float32(least) * np.eye(len(noise), dtype=np.float32)))
    variances, directions = np.linalg.eigh(whiten @ (spread.T @ spread) @ whiten.T)
    return variances[-count:], Metric(centre, np.ascontiguousarray(whiten.T @ directions[:, -count:], np.float32))


def learn_metric(
    vectors: Floats, weights: Floats, start: Floats, run: Ints, known: Floats, guess: Metric | None = None
) -> Metric:
    """From takes in order of `start`, and the covariance of any other `known` noise. `guess` finds the pairs."""
    for _ in range(1 if guess else 2):
        first, second = _pairs(guess.points(vectors) if guess else vectors - vectors.mean(axis=0), start, run)
        differences = _tamed(vectors[first] - vectors[second])
        noise = differences.T @ differences / (2 * max(len(first), 1)) + known
        variances, (centre, projection) = slowest(vectors, weights, noise, len(first), DIMENSIONS)
        guess = Metric(centre, projection * np.maximum(variances, 1).astype(np.float32) ** -EVENING)
    assert guess
    return guess


def _tamed(differences: Floats) -> Floats:
    """A sound that is heard once has no true partner. Were its pairs to count, what sets it apart would seem noise."""
    squared = (differences * differences).sum(axis=1, keepdims=True) + np.float32(1e-9)
    tamed: Floats = differences * np.minimum(WILD * np.median(squared) / squared, 1) if len(squared) else differences
    return tamed


def _pairs(points: Floats, start: Floats, run: Ints) -> tuple[Ints, Ints]:
    """Each take with the most similar of other runs in its bout."""
    points = points / (np.linalg.norm(points, axis=1, keepdims=True) + np.float32(1e-9))
    offsets = np.arange(1, BOUT_TAKES + 1)
    cosines = np.full((len(points), 2 * BOUT_TAKES), -1, np.float32)
    for column, offset in enumerate(offsets[: len(points) - 1].tolist()):
        near = (start[offset:] - start[:-offset] <= BOUT_SECONDS) & (run[offset:] != run[:-offset])
        cosine = np.where(near, np.einsum("ij,ij->i", points[offset:], points[:-offset]), -1)
        cosines[:-offset, column], cosines[offset:, BOUT_TAKES + column] = cosine, cosine
    best = np.argsort(-cosines, axis=1, kind="stable")[:, :PAIRS]
    first, place = np.nonzero(np.take_along_axis(cosines, best, axis=1) > LEAST_COSINE)
    return first, first + np.append(offsets, -offsets)[best[first, place]]
