"""Says when a backdrop is too loud for other sounds to be heard over it."""

import numpy as np

from audiary_pipeline.arrays import Floats, Records
from audiary_pipeline.events import Event, Masked

QUIETEST_DB, BINS = -140, 160
CLEAR_DB = 12.0  # a step this far over the base is a sound of the place. Higher leaves out its faint sounds
FEWEST_STEPS = 120  # of those, before their median is believed
REMEMBERED_STEPS = 100_000  # past which their counts are halved, so that the older fade
ASSUMED_DB = 20.0  # that sounds stand over the room, until enough are heard. Higher calls less time masked
PIECE_SECONDS = 300.0  # of masked time in one event, which is the most that a crash can lose


class Masking:
    """Time is masked when the backdrop's loud level is above the median level of the place's own sounds."""

    def __init__(self) -> None:
        self.counts: Floats = np.zeros(BINS)  # of steps, by their level in whole dB
        self.since: float | None = None  # the start of masked time that is not yet reported
        self._reported = 0.0

    def learn(self, steps: Records) -> None:
        levels = steps["loudest"][steps["height"] >= CLEAR_DB]
        if len(levels):
            self.counts += np.bincount((levels - QUIETEST_DB).clip(0, BINS - 1).astype(int), minlength=BINS)
            if self.counts.sum() > REMEMBERED_STEPS:
                self.counts /= 2

    def masks(self, loud_db: float, room_db: float) -> bool:
        total = np.cumsum(self.counts)
        if total[-1] < FEWEST_STEPS:
            return loud_db > room_db + ASSUMED_DB
        return loud_db > QUIETEST_DB + int(np.searchsorted(total, total[-1] / 2))

    def begin(self, start: float) -> None:
        if self.since is None:
            self.since = max(start, self._reported)

    def report(self, until: float, now: float, *, over: bool) -> list[Event[float]]:
        """The masked time up to `until`, if it is `over` there or has grown long."""
        start, end = self.since, round(until, 3)
        if start is None or (not over and end - start < PIECE_SECONDS):
            return []
        self.since, self._reported = None if over else end, max(end, self._reported)
        return [Masked(time=now, start=round(start, 3), end=end)] if end > start else []
