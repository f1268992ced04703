"""A source's latest audio, by stream time."""

from collections.abc import Sequence

import numpy as np

from audiary.shelf import Pcm, to_pcm
from audiary.sources.items import Samples
from audiary_pipeline.ring import Ring
from audiary_pipeline.settings import Room
from audiary_pipeline.units import RATE

SLACK_SECONDS = 20  # a block of a file, and the time that the engine takes to report on it
ROUNDING = 0.002


class Recent:
    """Holds only what was heard since the last gap, so that nothing cut from it has a seam."""

    def __init__(self, seconds: float, rooms: Sequence[Room]) -> None:
        self._rooms = [room.name for room in rooms]
        self._capacity = round((seconds + SLACK_SECONDS) * RATE)
        self._restart(0.0)

    def _restart(self, origin: float) -> None:
        self._origin = origin  # the stream time of the rings' first position
        self._rings = {room: Ring(self._capacity, np.int16) for room in self._rooms}
        self._ring = self._rings[self._rooms[0]]

    @property
    def start(self) -> float:
        return self._origin + self._ring.oldest / RATE

    @property
    def end(self) -> float:
        return self._origin + self._ring.written / RATE

    def continues(self, start: float) -> bool:
        return abs(start - self.end) < ROUNDING

    def write(self, samples: Samples, start: float) -> None:
        """[rooms, samples]"""
        if not self.continues(start):
            self._restart(start)
        for ring, own in zip(self._rings.values(), to_pcm(samples), strict=True):
            ring.write(own)

    def cut(self, start: float, end: float, room: str | None) -> tuple[float, Pcm]:
        """What is held of a stretch: when that begins, and its samples."""
        ring = self._rings.get(room, self._ring)
        first, samples = ring.copy(*(round((time - self._origin) * RATE) for time in (start, end)))
        return self._origin + first / RATE, samples

    def erase(self, start: float, end: float) -> None:
        if start < self.end and end > self.start:
            self._restart(self.end)
