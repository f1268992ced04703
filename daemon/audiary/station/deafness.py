"""Keeps account of the time in which one room of a place was not heard although others were."""

from collections.abc import Mapping, Sequence

from audiary import events as ev
from audiary_pipeline.settings import Room

BRIEF_SECONDS = 1.0  # under which a hole is no gap, since a room that lags ends early
PIECE_SECONDS = 600.0  # of a gap in one event, so that a crash loses little of it
LATE = "its audio did not come in time"


class Deafness:
    def __init__(self, place: str, rooms: Sequence[Room]) -> None:
        self._place, self._names = place, [room.name or "" for room in rooms]
        self.reasons: Mapping[str, str] = {}  # why a room is not heard, as far as the station's driver knows
        self._since: dict[str, tuple[float, str]] = {}

    @property
    def rooms(self) -> frozenset[str]:
        return frozenset(self._since)

    def follow(self, heard: Sequence[bool], now: float) -> list[ev.Gap[float]]:
        """These rooms are heard from now on. Returns the gaps that this ends."""
        gaps = []
        for name, hears in zip(self._names, heard, strict=True):
            start, reason = self._since.pop(name, (now, LATE))
            reason = self.reasons.get(name, reason)
            if hears or now - start >= PIECE_SECONDS:
                if now - start >= BRIEF_SECONDS:
                    gaps.append(ev.Gap(time=start, source=name, start=start, end=now, reason=reason, place=self._place))
                start = now
            if not hears:
                self._since[name] = start, reason
        return gaps

    def end(self, now: float) -> list[ev.Gap[float]]:
        """The whole place is no longer heard, and has a gap of its own."""
        return self.follow([True] * len(self._names), now)
