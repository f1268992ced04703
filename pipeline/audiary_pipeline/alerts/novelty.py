"""The *routine*: one of every sound that a place has heard, and how far a stretch is from them, in the model's space.

The memory of takes cannot serve, since it keeps what is common and lets the rare go. Every figure is the log of a
squared distance. An *angle* is that between directions alone, which treats faint and striking sounds alike.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints, Records
from audiary_pipeline.sounds.model import Space
from audiary_pipeline.vectors import WIDEST

GRAIN, MOST = 8, 248  # A point is whole multiples of its inverse, up to this many, so that sums of products are exact
SOFTNESS = 10.0  # the squared length under which a point has no reliable direction
FAR = 20.0  # where there is nothing to compare with
COVERED = -0.5  # the angle within which a sound adds nothing to the routine. Higher keeps fewer, and alerts more
CAPACITIES = 400, 500, 500, 100  # for each `Amid`, past which the longest unheard go. Higher alerts less, and is slower

HEARD = np.dtype([("start", "f8"), ("end", "f8"), ("last", "f8"), ("amid", "u1"), ("vector", "i1", (WIDEST,))])


class Amid(IntEnum):
    """What was going on while something was heard."""

    QUIET = 0
    PEOPLE = 1  # someone was about, or a programme was on
    BUSTLE = 2
    ALERT = 3  # it was itself part of an incident


class Distances(NamedTuple):
    nearest: float  # from all that was ever ordinary
    raised: float  # from what has raised an alert
    angle: float  # likewise from all that was ordinary
    quiet: float  # the angle from what is heard while nobody is about
    bustle: float  # the angle from what is heard amid bustle
    sound: float  # the angle from the centroids of the household's sounds


class Points(NamedTuple):
    values: Floats
    lengths: Floats  # squared

    @staticmethod
    def of(points: Floats) -> "Points":
        values = np.rint(points * GRAIN).clip(-MOST, MOST).astype(np.float32)
        return Points(values, (values**2).sum(axis=1))

    def to(self, others: "Points") -> tuple[Floats, Floats]:
        """The squared distances and angles [ours, theirs]."""
        products, ours = 2 * self.values @ others.values.T, self.lengths[:, None]
        scale, theirs = (1 / np.sqrt(each + np.float32(SOFTNESS * GRAIN**2)) for each in (ours, others.lengths))
        angles = ours * scale**2 + others.lengths * theirs**2 - products * scale * theirs
        return (ours + others.lengths - products) / GRAIN**2, angles


class Routine:
    def __init__(self, heard: Records | None = None) -> None:
        heard = np.zeros(0, HEARD) if heard is None else heard
        self._heard = [heard[heard["amid"] == amid][-CAPACITIES[amid] :] for amid in Amid]

    @property
    def heard(self) -> Records:
        return np.concatenate(self._heard)

    def use(self, space: Space, examples: Floats, centroids: Floats) -> None:
        """Call first, and whenever the model changes. The user's examples are ordinary too."""
        self._space = space
        vectors = *(it["vector"] for it in self._heard), examples
        self._points = [Points.of(each) for each in (*map(space.rough_points, vectors), centroids)]

    def distances(self, vectors: Floats) -> list[Distances]:
        points = Points.of(self._space.points(vectors))
        least = np.array([_least(points.lengths, each.lengths, points.values @ each.values.T) for each in self._points])
        quiet, people, bustle, raised, examples, centroids = least
        nearest, angle = np.min([quiet, people, bustle, examples], axis=0)
        columns = nearest, raised[0], angle, quiet[1], bustle[1], centroids[1]
        return [Distances._make(row) for row in np.log(np.maximum(columns, 0.01)).clip(max=FAR).T.tolist()]

    def learn(self, heard: Records) -> None:
        for amid in np.unique(heard["amid"]).tolist():
            new, old, known = heard[heard["amid"] == amid], self._heard[amid], self._points[amid]
            points = Points.of(self._space.points(new["vector"]))
            near = points.to(known)[1] < np.exp(COVERED)
            old["last"][near.any(axis=0)] = new["last"].max()
            among, adds = points.to(points)[1] < np.exp(COVERED), ~near.any(axis=1)
            for row in np.flatnonzero(adds).tolist():
                adds[row] = not (among[row, :row] & adds[:row]).any()
            if adds.any():
                both = np.concatenate([old, new[adds]])
                stays = np.argsort(both["last"], kind="stable")[-CAPACITIES[amid] :]
                self._heard[amid] = both[stays]
                self._points[amid] = Points._make(
                    np.concatenate([ours, theirs[adds]])[stays] for ours, theirs in zip(known, points, strict=True)
                )

    def apart(self, vector: Floats, others: Floats, widths: Ints) -> float:
        """From the nearest of these, as far as it goes."""
        width, whitener = len(self._space.centre), self._space.whitener
        differences = (others[:, :width] - vector[:width]) * (np.arange(width) < widths[:, None]) @ whitener
        return float(np.log(((differences**2).sum(axis=1) * width / widths.clip(1, width)).min(initial=np.inf) + 0.01))


@njit(cache=True, nogil=True, fastmath={"nnan", "nsz"})
def _least(ours: Floats, theirs: Floats, products: Floats) -> Floats:
    """The least of what `Points.to` gives for each of ours, from the squared lengths and the products."""
    least, soft = np.empty((2, len(ours)), np.float32), np.float32(SOFTNESS * GRAIN**2)
    scales = np.float32(1) / np.sqrt(theirs + soft)
    shares = theirs * scales * scales
    for row in range(len(ours)):
        scale, distance, angle = np.float32(1) / np.sqrt(ours[row] + soft), np.float32(1e30), np.float32(1e30)
        for column in range(len(theirs)):
            twice = np.float32(2) * products[row, column]
            distance, angle = (
                min(distance, theirs[column] - twice),
                min(angle, shares[column] - twice * scale * scales[column]),
            )
        least[0, row], least[1, row] = (ours[row] + distance) / GRAIN**2, ours[row] * scale * scale + angle
    return least
