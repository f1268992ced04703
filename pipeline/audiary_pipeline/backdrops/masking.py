"""Says when a backdrop is too loud for other sounds to be heard over it."""

import numpy as np

from audiary_pipeline.arrays import Floats, Records
from audiary_pipeline.events import Event, Masked

QUIETEST_DB = -140  # the level of the first bin in the histogram of the place's sounds
BINS = 160  # of 1 dB each
CLEAR_DB = 12.0  # dB over the base from which a step counts as a sound. Higher leaves out faint ones, and masks less
FEWEST_STEPS = 120  # such steps before their median is believed. Higher relies on ASSUMED_DB for longer
REMEMBERED_STEPS = 100_000  # steps past which the counts are halved. Higher follows a change of habits later
ASSUMED_DB = 20.0  # dB that sounds stand over the room, until enough are heard. Higher calls less time masked
PIECE_SECONDS = 300.0  # seconds of masked time in one event. Higher sends fewer, and a crash loses more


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
