"""A source's latest audio, by stream time."""

import numpy as np

from audiary.shelf import Pcm, to_pcm
from audiary.sources.items import Samples
from audiary_pipeline.ring import Ring
from audiary_pipeline.units import RATE

SLACK_SECONDS = 20  # a block of a file, and the time that the engine takes to report on it
ROUNDING = 0.002


class Recent:
    """Holds only what was heard since the last gap, so that nothing cut from it has a seam."""

    def __init__(self, seconds: float) -> None:
        self._capacity = round((seconds + SLACK_SECONDS) * RATE)
        self._origin = 0.0  # the stream time of the ring's first position
        self._ring = Ring(self._capacity, np.int16)

    @property
    def start(self) -> float:
        return self._origin + self._ring.oldest / RATE

    @property
    def end(self) -> float:
        return self._origin + self._ring.written / RATE

    def continues(self, start: float) -> bool:
        return abs(start - self.end) < ROUNDING

    def write(self, samples: Samples, start: float) -> None:
        if not self.continues(start):
            self._origin, self._ring = start, Ring(self._capacity, np.int16)
        self._ring.write(to_pcm(samples))

    def cut(self, start: float, end: float) -> tuple[float, Pcm]:
        """What is held of a stretch: when that begins, and its samples."""
        first, samples = self._ring.copy(*(round((time - self._origin) * RATE) for time in (start, end)))
        return self._origin + first / RATE, samples

    def erase(self, start: float, end: float) -> None:
        if start < self.end and end > self.start:
            self._origin, self._ring = self.end, Ring(self._capacity, np.int16)
