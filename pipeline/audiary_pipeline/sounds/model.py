"""The one scorer: how likely each known sound is, in a stretch with a given vector. Numba is not loaded.

A sound has one or more *centroids*, and all share one covariance: the ways in which two hearings of a sound differ in
this place. That is linear discriminant analysis. A vector that is far from every centroid is of no known sound.
"""

from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.vectors import STEPS, Vectors

RIDGE = 0.06  # variance that is added in every direction. Higher ignores more small differences
PRIOR_NOISE, PRIOR_COUNT = 0.3, 30.0  # more is added while few takes are known, and has halved at this many
TEMPERATURE = 0.4  # of the log likelihood, since a vector's values are far from independent. Higher flickers more
REACH = 3.0  # times a centroid's usual squared distance, past which it explains nothing. Higher leaves less unknown
PRIOR_POWER = 1.0
SURE_SCALE = 0.25
GRAIN = 1024  # Values are whole multiples of its inverse. Sums of them are exact, so blocks cannot change a score


class Space(NamedTuple):
    """Coordinates in which hearings of one sound differ by about 1 in every direction."""

    centre: Floats  # [width]
    whitener: Floats  # [width, width]

    @staticmethod
    def of(centre: Floats, noise: Floats, count: float) -> "Space":
        """From the mean vector and the covariance of one sound's hearings, both in units, and how many were heard."""
        ridge = RIDGE + PRIOR_NOISE * PRIOR_COUNT / (count + PRIOR_COUNT)
        whitener = np.linalg.inv(np.linalg.cholesky(noise + ridge * np.eye(len(noise)))).T
        return Space(np.rint(centre * STEPS).astype(float), _grained(whitener / STEPS, 16 * GRAIN))

    def points(self, vectors: Vectors | Floats) -> Floats:
        return _grained((vectors[:, : len(self.centre)] - self.centre) @ self.whitener)


class Verdicts(NamedTuple):
    sound: Ints
    sure: Floats


class SoundModel:
    def __init__(self, space: Space, centroids: Floats, sound: Ints, weight: Floats, spread: Floats) -> None:
        """Each centroid is a point of a `sound`, with the `weight` of its takes and their mean squared distance."""
        order = np.argsort(sound, kind="stable")
        self.space, self.centroids, self.sound = space, _grained(centroids[order]), sound[order]
        self.spread, self._prior = spread[order], PRIOR_POWER * np.log(weight[order] / weight.sum())
        self._lengths = (self.centroids**2).sum(axis=1)
        self.sounds: Ints = np.unique(np.append(UNKNOWN, sound))  # of the columns of `scores`
        self._firsts = np.searchsorted(self.sound, np.unique(sound))

    def distances(self, points: Floats) -> Floats:
        """The squared distance from each point to each centroid."""
        squared: Floats = (points * points).sum(axis=1, keepdims=True) - 2 * points @ self.centroids.T + self._lengths
        return squared

    def scores(self, vectors: Vectors | Floats) -> Floats:
        """For each vector and each of `sounds`, the log odds against the likeliest."""
        distances = self.distances(self.space.points(vectors))
        fits = TEMPERATURE * (self._prior - distances / 2)
        best, rows = fits.argmax(axis=1), np.arange(len(fits))
        fits -= fits[rows, best, None]
        scores = np.full((len(fits), len(self.sounds)), -np.inf)
        scores[:, -len(self._firsts) :] = np.maximum.reduceat(fits, self._firsts, axis=1)
        beyond = TEMPERATURE * (distances[rows, best] - REACH * self.spread[best]) / 2
        scores[:, 0] = np.maximum(scores[:, 0], beyond)
        scores -= np.maximum(beyond, 0)[:, None]
        return scores

    def sureness(self, vectors: Vectors | Floats, sounds: Ints) -> Floats:
        """The probability that each whole occurrence is of its sound."""
        odds = np.exp(SURE_SCALE * self.scores(vectors))
        own = np.where(self.sounds == sounds[:, None], odds, 0).sum(axis=1)
        sure: Floats = own / odds.sum(axis=1)
        return sure

    def judge(self, vectors: Vectors, widths: Ints) -> Verdicts:
        """The sound of each whole occurrence. A block that a vector lacks is taken to be ordinary."""
        whole = np.where(np.arange(len(self.space.centre)) < widths[:, None], vectors[:, : len(self.space.centre)], self.space.centre)
        sound = np.where(widths > 0, self.sounds[self.scores(whole).argmax(axis=1)], UNKNOWN)
        return Verdicts(sound, self.sureness(whole, sound))


def _grained(values: Floats, grain: int = GRAIN) -> Floats:
    grained: Floats = np.rint(values * grain) / grain
    return grained
