"""How far a stretch is from all that a place remembers, in the model's own space.

Every figure is the log of a squared distance. An *angle* is that between directions alone, which treats the faint and
the striking sounds of an empty home alike.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.hearing.segments import Amid
from audiary_pipeline.sounds.memory import Examples, Takes
from audiary_pipeline.sounds.model import Space

GRAIN, MOST = 8, 248  # A point is whole multiples of its inverse, up to this many, so that sums of products are exact
SOFTNESS = 10.0  # the squared length under which a point has no reliable direction
FAR = 20.0  # where there is nothing to compare with


class Distances(NamedTuple):
    nearest: float  # from all that was ever ordinary
    raised: float  # from what has raised an alert
    angle: float  # likewise from all that was ordinary
    quiet: float  # the angle from what is heard while nobody is about
    bustle: float  # the angle from what is heard amid bustle


class Routine:
    def __init__(self, space: Space, takes: Takes, examples: Examples) -> None:
        takes, self.space = takes[takes["foreground"]], space
        amid = np.append(takes["amid"], np.full(len(examples), Amid.PEOPLE))
        order = np.argsort(amid, kind="stable")
        vectors, widths = (np.concatenate([takes[name], examples[name]])[order] for name in ("vector", "width"))
        self._points, self._run = (
            self._grained(space.filled(vectors, widths)),
            np.append(takes["run"], examples["count"] * 0)[order],
        )
        self._lengths = (self._points**2).sum(axis=1)
        self._edges = np.searchsorted(amid[order], [*Amid, len(Amid)]).tolist()

    def _grained(self, vectors: Floats) -> Floats:
        return np.rint(self.space.points(vectors) * GRAIN).clip(-MOST, MOST).astype(np.float32)

    def distances(self, vectors: Floats, runs: Ints) -> list[Distances]:
        """A run is never compared with itself."""
        points, softness = self._grained(vectors), np.float32(SOFTNESS * GRAIN**2)
        lengths, products = (points**2).sum(axis=1), points @ self._points.T
        for run in np.unique(runs).tolist():
            if (own := self._run == run).any():
                products[np.ix_(runs == run, own)] = -np.inf
        scales, theirs = (1 / np.sqrt(each + softness) for each in (lengths, self._lengths))
        squared = (self._least(self._lengths - 2 * products) + lengths) / GRAIN**2
        angles = self._least(self._lengths * theirs**2 - 2 * products * theirs * scales[:, None]) + lengths * scales**2
        columns = squared[: Amid.ALERT].min(axis=0), squared[Amid.ALERT], angles[: Amid.ALERT].min(axis=0)
        logs = np.log(np.maximum([*columns, angles[Amid.QUIET], angles[Amid.BUSTLE]], 0.01)).clip(max=FAR)
        return [Distances._make(row) for row in logs.T.tolist()]

    def _least(self, values: Floats) -> Floats:
        """For each kind of time, and each row."""
        return np.array([values[:, first:stop].min(axis=1, initial=np.inf) for first, stop in pairwise(self._edges)])

    def apart(self, vector: Floats, others: Floats, widths: Ints) -> float:
        """From the nearest of these, as far as it goes."""
        width = len(self.space.centre)
        differences = (others[:, :width] - vector[:width]) * (np.arange(width) < widths[:, None]) @ self.space.whitener
        return float(np.log(((differences**2).sum(axis=1) * width / widths.clip(1, width)).min(initial=np.inf) + 0.01))
