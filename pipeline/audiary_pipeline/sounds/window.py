"""The latest segments, which hindsight may label again."""

import numpy as np

from audiary_pipeline.arrays import Floats
from audiary_pipeline.hearing.segments import BRIEF, Segments
from audiary_pipeline.vectors import WIDEST

_FIELDS = list(BRIEF.names or ())


class Window:
    def __init__(self) -> None:
        self.since = 0.0
        self._store, self._count = np.zeros(0, BRIEF), 0
        self._starts = np.zeros(0)  # the same as a plain array, which is searched much faster

    @property
    def segments(self) -> Segments:
        return self._store[: self._count]

    def add(self, segments: Segments) -> None:
        if (stop := self._count + len(segments)) > len(self._store):
            size = stop + stop // 4
            self._store, self._starts = np.resize(self._store, size), np.resize(self._starts, size)
        self._store[self._count : stop], self._starts[self._count : stop] = segments[_FIELDS], segments["start"]
        self._count = stop

    def drop(self, until: float) -> None:
        kept, self.since = self.segments[self.segments["start"] >= until], max(self.since, until)
        self._store, self._starts, self._count = kept, kept["start"].copy(), len(kept)

    def between(self, start: float, end: float) -> Segments:
        return self._store[slice(*self._starts[: self._count].searchsorted((start, end)))]

    def pooled(self, starts: list[float]) -> Floats:
        """The mean vector of the segments that start at these times."""
        segments = self._store[self._starts[: self._count].searchsorted([it for it in starts if it >= self.since])]
        return segments["fill"] @ segments["vector"] / segments["fill"].sum() if len(segments) else np.zeros(WIDEST)
