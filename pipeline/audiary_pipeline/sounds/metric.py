"""Learns from time what to compare sounds by. Numba is not loaded.

Sounds come in bouts: a cough is followed by a cough, and a plate by a plate. So of the takes heard within a minute or
two of one, the most similar are usually the same sound, and the way in which they differ from it is noise. So is the
way in which segments a second apart differ. The metric makes that noise equal in all directions, and keeps the
directions in which the sounds heard here differ most.
"""

from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Ints

DIMENSIONS = 32  # of a point. Higher tells more sounds apart, and lets in more noise
BOUT_SECONDS = 90.0  # seconds within which takes may be paired. Higher finds more true pairs, and more false ones
BOUT_TAKES = 24  # takes on either side that are searched for a partner. Higher takes longer
PAIRS = 2  # partners for each take. Higher learns more of how a sound varies, and pairs more different sounds
LEAST_COSINE = 0.2  # of a pair. Higher admits fewer pairs of two sounds, and learns less about how one varies
WILD = 3.0  # times the median squared difference, past which a pair counts ever less. Higher counts more as noise
RIDGE = 0.04  # variance added to the noise in every direction. Higher ignores more small differences
PRIOR_NOISE = 0.3  # variance that is added too while there are few pairs. Higher finds fewer sounds at first
PRIOR_PAIRS = 30.0  # pairs at which that has halved. Higher stays cautious for longer
EVENING = 0.1  # an exponent, up to 0.5, that shrinks the widest directions. Higher lets the others count for more
SOFTNESS = 20.0  # squared length, in noise units, under which a point stays near the centre. Higher splits less
REMEMBERED_PAIRS = 20_000.0  # pairs of segments, about three hours of sound. Higher adapts to a change more slowly


class Metric(NamedTuple):
    centre: Floats  # [width]
    projection: Floats  # [width, DIMENSIONS]

    def points(self, vectors: Floats) -> Floats:
        return to_sphere((vectors[:, : len(self.centre)] - self.centre) @ self.projection)


def to_sphere(projected: Floats) -> Floats:
    """Scale points to about unit length, so that only their direction counts and squared distances are 0 to 4.

    A point within noise of the centre has no reliable direction, and stays short.
    """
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

    This is slow feature analysis. `pairs` is how many differences the covariance of the noise was found from.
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
    """Shrink the largest differences.

    A sound that is heard once is paired with another sound, and what sets the two apart must not be learned as noise.
    """
    squared = (differences * differences).sum(axis=1, keepdims=True) + np.float32(1e-9)
    tamed: Floats = differences * np.minimum(WILD * np.median(squared) / squared, 1) if len(squared) else differences
    return tamed


def _pairs(points: Floats, start: Floats, run: Ints) -> tuple[Ints, Ints]:
    """The indices of pairs: each take with the most similar takes of other runs that are near it in time."""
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
