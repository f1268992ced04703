"""The `SoundModel`: how likely each known sound is in a stretch. Everything that gives a label asks it.

Each sound has one or more *centroids*, and all share one covariance: the ways in which two hearings of a sound differ
in this place. That is linear discriminant analysis. A vector that is far from every centroid is of no known sound.
One that points the same way as an example of the user's is what the user said.
"""

from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import numpy as np

from audiary_pipeline.arrays import Floats, Ints, Mask
from audiary_pipeline.ids import UNKNOWN, owners_by_name
from audiary_pipeline.sounds.points import unit
from audiary_pipeline.vectors import STEPS, Vectors

RIDGE = 0.06  # variance that is added in every direction. Higher ignores more small differences
PRIOR_NOISE, PRIOR_COUNT = 0.3, 30.0  # more is added while few takes are known, and has halved at this many
TEMPERATURE = 0.4  # of the log likelihood, since a vector's values are far from independent. Higher flickers more
REACH = 2.5  # the mean squared difference past which a centroid explains nothing. Higher leaves less unknown
SURE_SCALE = 0.32  # of the log odds, at which they are true to how often a whole occurrence is right
MATCH_ODDS = 60.0  # log odds for each unit of cosine beyond an example's bar
GRAIN = 1024  # Values are whole multiples of its inverse. Sums of them are exact, so blocks cannot change a score
FINE_GRAIN = 16 * GRAIN


class Space(NamedTuple):
    """Coordinates in which hearings of one sound differ by about 1 in every direction."""

    centre: Floats  # [width]
    whitener: Floats  # [width, width], upper triangular

    @staticmethod
    def of(centre: Floats, noise: Floats, count: float) -> "Space":
        """From the mean vector, the covariance of one sound's hearings in units, and how many were heard."""
        ridge = RIDGE + PRIOR_NOISE * PRIOR_COUNT / (count + PRIOR_COUNT)
        whitener = np.linalg.inv(np.linalg.cholesky(noise + ridge * np.eye(len(noise)))).T
        return Space(np.rint(centre).astype(float), _grained(whitener / STEPS, FINE_GRAIN))

    def points(self, vectors: Vectors | Floats) -> Floats:
        return _grained((vectors[:, : len(self.centre)] - self.centre) @ self.whitener)

    def rough_points(self, vectors: Vectors | Floats) -> Floats:
        """Three times as fast, for what is never divided into blocks: its last bits depend on the other rows."""
        points: Floats = (vectors[:, : len(self.centre)] - self.centre.astype("f4")) @ self.whitener.astype("f4")
        return points

    def filled(self, vectors: Vectors, widths: Ints) -> Floats:
        """A block that a vector lacks is taken to be ordinary."""
        width = len(self.centre)
        return np.where(np.arange(width) < widths[:, None], vectors[:, :width], self.centre)


class Centroids(NamedTuple):
    points: Floats
    sound: Ints
    weight: Floats


class Exemplars(NamedTuple):
    """The user's examples, as the model has them."""

    points: Floats
    sound: Ints
    bar: Floats  # the cosine from which each is matched


Rows = TypeVar("Rows", Centroids, Exemplars)


def _by_sound(rows: Rows) -> Rows:
    order = np.argsort(rows.sound, kind="stable")
    return type(rows)(_grained(rows.points[order]), rows.sound[order], rows[2][order])


class Verdicts(NamedTuple):
    sound: Ints
    sure: Floats


def directions(points: Floats) -> Floats:
    return _grained(unit(points), FINE_GRAIN)


class SoundModel:
    def __init__(
        self, space: Space, centroids: Centroids, examples: Exemplars, names: Mapping[int, str | None]
    ) -> None:
        self.space, self.centroids, self.examples = space, _by_sound(centroids), _by_sound(examples)
        self.sounds: Ints = np.unique([UNKNOWN, *centroids.sound, *examples.sound])  # of the columns of `scores`
        self._owners = np.array([*owners_by_name({id: names.get(id) for id in self.sounds.tolist()}).values()])
        self._lengths, self._examples = (self.centroids.points**2).sum(axis=1), directions(self.examples.points)
        self._prior = np.log(self.centroids.weight / centroids.weight.sum())
        self._groups = [self._grouping(each.sound) for each in (self.centroids, self.examples)]

    def _grouping(self, sound: Ints) -> tuple[Ints, Ints]:
        ids, firsts = np.unique(sound, return_index=True)
        return np.searchsorted(self.sounds, ids), firsts

    def scores(self, vectors: Vectors | Floats, faint: Mask | None = None, *, rough: bool = False) -> Floats:
        """For each vector and each of `sounds`, the log odds against the likeliest. No example matches the `faint`."""
        points = self.space.rough_points(vectors) if rough else self.space.points(vectors)
        scores, centroids = (
            np.full((len(vectors), len(self.sounds)), -np.inf),
            self.centroids.points.astype(points.dtype, copy=False),
        )
        scores[:, 0] = 0
        if len(self._prior):
            distances = (points * points).sum(axis=1, keepdims=True) - 2 * points @ centroids.T + self._lengths
            fits, rows, (columns, firsts) = (
                TEMPERATURE * (self._prior - distances / 2),
                np.arange(len(points)),
                self._groups[0],
            )
            best = fits.argmax(axis=1)
            beyond = TEMPERATURE * (distances[rows, best] - REACH * points.shape[1]) / 2
            scores[:, 0] = -np.inf
            scores[:, columns] = np.maximum.reduceat(fits - fits[rows, best, None], firsts, axis=1)
            scores[:, 0] = np.maximum(scores[:, 0], beyond)
            scores -= np.maximum(beyond, 0)[:, None]
        if len(self.examples.sound):
            columns, firsts = self._groups[1]
            over = directions(points) @ self._examples.T - self.examples.bar - (0 if faint is None else faint[:, None])
            scores[:, columns] = np.maximum(scores[:, columns], MATCH_ODDS * np.maximum.reduceat(over, firsts, axis=1))
            scores -= scores.max(axis=1, keepdims=True)
        return scores

    def sureness(self, vectors: Vectors | Floats, sounds: Ints) -> Floats:
        """The probability that each whole occurrence is of its sound, or of another with the same name."""
        odds = np.exp(SURE_SCALE * self.scores(vectors))
        sure: Floats = (odds * self._namesakes(sounds)).sum(axis=1) / odds.sum(axis=1)
        return sure

    def rivals(self, vectors: Vectors | Floats, sounds: Ints) -> Ints:
        """For each, the likeliest sound of another name."""
        rivals: Ints = self.sounds[np.where(self._namesakes(sounds), -np.inf, self.scores(vectors)).argmax(axis=1)]
        return rivals

    def _namesakes(self, sounds: Ints) -> Mask:
        column = np.searchsorted(self.sounds, sounds).clip(max=len(self.sounds) - 1)
        same: Mask = (self._owners == self._owners[column, None]) & (self.sounds[column] == sounds)[:, None]
        return same

    def judge(self, vectors: Vectors, widths: Ints) -> Verdicts:
        """The sound of each whole occurrence."""
        whole = self.space.filled(vectors, widths)
        sound = np.where(widths > 0, self.sounds[self.scores(whole).argmax(axis=1)], UNKNOWN)
        return Verdicts(sound, self.sureness(whole, sound))


def _grained(values: Floats, grain: int = GRAIN) -> Floats:
    grained: Floats = np.rint(values * grain) / grain
    return grained
