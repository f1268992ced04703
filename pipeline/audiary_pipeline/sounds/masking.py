"""Says when a backdrop is too loud for other sounds to be heard over it: louder than half of the place's own."""

import numpy as np

from audiary_pipeline.events import Event, Masked
from audiary_pipeline.sounds.decoder import Span
from audiary_pipeline.sounds.memory import Takes

FEWEST_TAKES = 20  # of the place's own sounds, before their median is believed
ASSUMED_DB = 20.0  # that a backdrop must stand over the room until then
PIECE_SECONDS = 300.0  # of masked time in one event. Higher sends fewer, and a crash loses more


def masks(backdrop: Span, own: Takes) -> bool:
    """`own` are the takes of the brief sounds that are reported."""
    if len(own) < FEWEST_TAKES:
        return backdrop.height > ASSUMED_DB
    return bool(backdrop.energy / backdrop.seconds > np.median(own["energy"] / own["seconds"]) / 2)


class Masking:
    def __init__(self) -> None:
        self._since: float | None = None  # the start of masked time that is not yet reported
        self._room: str | None = None
        self._reported = 0.0

    def begin(self, start: float, room: str | None) -> None:
        if self._since is None:
            self._since, self._room = max(start, self._reported), room

    def report(self, until: float, now: float, *, over: bool) -> list[Event[float]]:
        """The masked time up to `until`, if it is `over` there or has grown long."""
        start, end = self._since, round(until, 3)
        if start is None or (not over and end - start < PIECE_SECONDS):
            return []
        self._since, self._reported = None if over else end, max(end, self._reported)
        return [Masked(time=now, start=round(start, 3), end=end, room=self._room)] if end > start else []
