"""The segments of all the rooms of a place, in one stream. A lone source is a place of one room.

Ticks are [ticks, rooms, values], and a room that was not heard has zeros. The result is the same however they are
divided among calls.
"""

import numpy as np

from audiary_pipeline.arrays import Floats, Mask
from audiary_pipeline.features.layout import A_POWER, LOG_MEL
from audiary_pipeline.hearing.crosstalk import Crosstalk
from audiary_pipeline.hearing.embedding import Embedder, Tagger
from audiary_pipeline.hearing.floor import ELSEWHERE, FLOORS
from audiary_pipeline.hearing.segments import Segmenter, Segments
from audiary_pipeline.units import TICKS_PER_SECOND

STAGGER = 0.002  # seconds by which each room's times are later, since an occurrence is known by its start


def heard(ticks: Floats) -> Mask:
    """[ticks, rooms]. Even digital silence has a level."""
    return np.logical_or(ticks[:, :, LOG_MEL.start], ticks[:, :, LOG_MEL.start + 1])


def loudest(ticks: Floats) -> Floats:
    """For each tick, the row of the room in which it is loudest."""
    return ticks[:, 0] if ticks.shape[1] == 1 else ticks[np.arange(len(ticks)), ticks[:, :, A_POWER].argmax(axis=1)]


class Rooms:
    def __init__(self, count: int, tagger: Tagger | None, seconds: float = 0.0, runs: int = 0) -> None:
        self._segmenters = [Segmenter(seconds, embedder=Embedder(tagger) if tagger else None) for _ in range(count)]
        self._crosstalk = Crosstalk(count) if count > 1 else None
        self._held: Floats | None = None  # ticks that wait for the crosstalk
        self.runs, self._run = runs, [0] * count  # the count of all runs, and each room's latest

    @property
    def cut_until(self) -> float:
        """Every segment that is heard by this time has been returned."""
        return self._segmenters[0].seconds

    @property
    def seconds(self) -> float:
        return self.cut_until + (0 if self._held is None else len(self._held) / TICKS_PER_SECOND)

    def foresee(self, ticks: Floats) -> None:
        for room, (segmenter, hears) in enumerate(zip(self._segmenters, heard(ticks).T, strict=True)):
            segmenter.floor.foresee(ticks[hears, room])

    def push(self, ticks: Floats) -> Segments:
        if not self._crosstalk:
            return self._merged([self._segmenters[0].push(ticks[:, 0])])
        measures = np.zeros((*ticks.shape[:2], FLOORS.stop), np.float32)
        for room, (segmenter, hears) in enumerate(zip(self._segmenters, heard(ticks).T, strict=True)):
            measures[hears, room] = segmenter.floor.measure(ticks[hears, room])
            measures[~hears, room, ELSEWHERE] = 1
        self._held = ticks if self._held is None else np.concatenate([self._held, ticks])
        return self._merged(self._cut(self._crosstalk.push(measures)))

    def flush(self) -> Segments:
        """Finish the half seconds that were begun, as if nothing followed."""
        last = [self._merged(self._cut(self._crosstalk.flush()))] if self._crosstalk and self._held is not None else []
        self._held = None
        return np.concatenate([*last, self._merged([segmenter.flush() for segmenter in self._segmenters])])

    def skip(self, seconds: float) -> None:
        for segmenter in self._segmenters:
            segmenter.skip(seconds)

    def _cut(self, measures: Floats) -> list[Segments]:
        assert self._held is not None
        ticks, self._held = self._held[: len(measures)], self._held[len(measures) :].copy()
        return [segmenter.push(ticks[:, room], measures[:, room]) for room, segmenter in enumerate(self._segmenters)]

    def _merged(self, each: list[Segments]) -> Segments:
        segments = each[0]
        if len(each) > 1:
            segments = np.concatenate(each)
            segments["room"] = np.repeat(np.arange(len(each)), [len(its) for its in each])
            for field in ("start", "end"):
                segments[field] += STAGGER * segments["room"]
            segments = segments[segments["start"].argsort()]
        runs = []
        for room, place in zip(segments["room"].tolist(), segments["place"].tolist(), strict=True):
            if not place:
                self.runs = self._run[room] = self.runs + 1
            runs.append(self._run[room])
        segments["run"] = runs
        return segments
