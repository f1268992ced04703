"""What is routine in a place, and how far a segment lies from it.

The metric that tells known sounds apart is blind to the ways in which a new one differs, so the plain one is
used. Distance is measured against local scales, as in eq. 4: speech may stray far from all earlier
speech, while a keyboard may not.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from audiary_pipeline.alerts.plain import PLAIN_MEL, PLAIN_MEL_DB, PLAIN_METRIC
from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.sounds.neighbours import NONE, nearest

References = NDArray[np.void]
REFERENCE = np.dtype(
    [
        ("start", "f8"),
        ("run", "i8"),
        ("used", "f8"),  # when it was last among the nearest, in time heard, and only to the hour
        ("novelty", "f4"),  # its squared distance from the routine when it came
        ("spacing", "f4"),  # the least between it and any other run since
        ("pace", "f4"),  # that from the segment a second before it, or 1 if there was none
        ("point", "f4", PLAIN_METRIC.shape[1]),
    ],
    align=True,
)
CAPACITY, SPARE = 2400, 300
NEIGHBOURS = 8
FAR = 100.0  # the squared distance to a neighbour that does not exist
VISIBLE_DB, ALIKE_DB = 6.0, 2.0
LEAST_SCALE = 0.05
OWN_PACE, THEIR_PACE, THEIR_SPACING = 0.4, 0.25, 0.35  # what the local scale is a geometric mean of


class Comparison(NamedTuple):
    neighbour: Ints
    squared: Floats
    oddness: Floats  # the log of the nearest squared distance over the local scale


class Routine:
    def __init__(self, references: References | None = None) -> None:
        self._store = np.zeros(CAPACITY + SPARE, REFERENCE)
        self._hold(np.zeros(0, REFERENCE) if references is None else references)

    def _hold(self, references: References) -> None:
        self._size = len(references)
        self._store[: self._size] = references
        self._columns = np.zeros((PLAIN_METRIC.shape[1], len(self._store)), np.float32)
        self._columns[:, : self._size] = references["point"].T
        self._runs = self._store["run"].copy()

    @property
    def references(self) -> References:
        return self._store[: self._size]

    def compare(self, points: Floats, run: Ints, pace: Floats) -> Comparison:
        neighbour, squared = nearest(points, self._columns, NEIGHBOURS, (run, self._runs[: self._size]))
        squared = np.minimum(squared, FAR)
        known = neighbour != NONE
        theirs = THEIR_PACE * _log(self._store["pace"][neighbour]) + THEIR_SPACING * _log(
            self._store["spacing"][neighbour]
        )
        scale = OWN_PACE * _log(pace) + (theirs * known).sum(axis=1) / NEIGHBOURS
        return Comparison(neighbour, squared, _log(squared[:, 0]) - scale)

    def explains(self, point: Floats, background: Floats) -> bool:
        """Whether some reference, if heard through this background, would have the point's spectrum."""
        mel, theirs = point[PLAIN_MEL] / PLAIN_MEL_DB, self.references["point"][:, PLAIN_MEL] / PLAIN_MEL_DB
        above = mel - background[PLAIN_MEL] / PLAIN_MEL_DB
        visible = above > np.percentile(above, 10) + VISIBLE_DB
        if not visible.any():
            return False
        excess = theirs - mel - (theirs - mel)[:, visible].mean(axis=1, keepdims=True)
        error = (np.where(visible, excess, np.maximum(excess, 0)) ** 2).sum(axis=1) / visible.sum()
        return bool(error.min(initial=np.inf) < ALIKE_DB**2)

    def confirm(self, neighbour: Ints, squared: Floats, heard: float) -> None:
        """Routine segments fell this near to these references."""
        known = neighbour != NONE
        np.minimum.at(self._store["spacing"], neighbour[known], squared[known])
        self._store["used"][neighbour[known]] = heard // 3600 * 3600

    def add(self, references: References, heard: float) -> None:
        """When full, drop what an older reference nearly repeats, and very slowly what is no longer heard."""
        stop = self._size + len(references)
        if stop > len(self._store):
            held = np.concatenate([self.references, references])
            worth = held["novelty"] / (1 + (heard - held["used"]) / 3600) ** 0.25
            self._hold(held[np.sort(np.argsort(-worth, kind="stable")[:CAPACITY])])
        else:
            self._store[self._size : stop], self._runs[self._size : stop] = references, references["run"]
            self._columns[:, self._size : stop] = references["point"].T
            self._size = stop

    def erase(self, start: float, end: float) -> None:
        self._hold(self.references[(self.references["start"] < start - 1) | (self.references["start"] > end + 1)])


def _log(squared: Floats) -> Floats:
    logs: Floats = np.log(squared + np.float32(LEAST_SCALE))
    return logs
