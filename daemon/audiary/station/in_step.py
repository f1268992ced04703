"""The ticks and dangers of a place's rooms, as one stream of items. Live rooms and recorded ones both pass here."""

from heapq import heappop, heappush
from itertools import count

from audiary.sources.items import Danger, InStep, Lost
from audiary_pipeline.arrays import Floats
from audiary_pipeline.features.layout import WIDTH
from audiary_pipeline.hearing.aligning import Aligner
from audiary_pipeline.units import BEAT_TICKS, TICK, TICKS_PER_SECOND


class Stepper:
    """A room's ticks are numbered by its own clock. Not thread-safe."""

    def __init__(self, rooms: int, *, with_samples: bool) -> None:
        self.aligner = Aligner(rooms, WIDTH + TICK * with_samples)
        self._dangers: list[tuple[int, int, Danger]] = []  # a heap, by the place's tick
        self._order = count()

    def push(self, room: int, first: int, ticks: Floats) -> None:
        if len(ticks):
            self.aligner.push(room, first, ticks)

    def mark(self, room: int, tick: int, danger: Danger) -> None:
        heappush(self._dangers, (tick - int(self.aligner.lags[room]), next(self._order), danger))

    def apart(self, a: int, b: int) -> bool:
        return bool(self.aligner.apart[a, b])

    def next(self, until: int, reason: str) -> InStep | Lost | Danger | None:
        """What comes next before this tick of the place. `reason` is for time in which no room was heard."""
        aligner = self.aligner
        if self._dangers and (self._dangers[0][0] <= aligner.position or max(aligner.reach) <= aligner.position):
            return heappop(self._dangers)[-1]
        until = min([until, *(tick for tick, *_ in self._dangers[:1])])
        if until <= aligner.position:
            return None
        if (unheard := min(aligner.upcoming, until) - aligner.position) > BEAT_TICKS:
            aligner.skip(aligner.position + unheard)
            return Lost(unheard / TICKS_PER_SECOND, reason)
        return InStep(aligner.take(min(until, aligner.position + BEAT_TICKS)))
