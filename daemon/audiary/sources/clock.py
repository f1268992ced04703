"""The map from a source's stream seconds to UTC.

The map is a chain of straight pieces. It only ever changes beyond the latest stream time that it has been asked
about, so the engine can revise its past and name the same instants. Drift is taken up by a slightly tilted piece.
Only a step of the wall clock makes the map jump, and only a step back makes it decrease.
"""

import math
import sys
import time
from bisect import bisect_left
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

TOLERANCE = 0.2  # seconds of error that are left alone
STEP = 0.8  # an error beyond this is corrected at once
TILT = 0.02  # seconds corrected in each second
MAX_PIECES = 4096  # about two months of a sound card that is 100 ppm off

_STEADY = time.CLOCK_BOOTTIME if sys.platform == "linux" else time.CLOCK_MONOTONIC


def steady() -> float:
    """Seconds on a clock that is never set and that runs on through suspend."""
    return time.clock_gettime(_STEADY)


class Piece(NamedTuple):
    """Holds for stream times after `seconds`, up to and including the next piece's."""

    seconds: float
    posix: float
    slope: float = 1.0


class Saved(msgspec.Struct):
    pieces: list[Piece]
    version: int = 1


class StreamClock:
    """Not thread-safe. For a recording, give `start` and do no more."""

    def __init__(
        self,
        start: datetime | None = None,
        seconds: float = 0.0,
        *,
        saved: bytes | None = None,
        wall: Callable[[], float] = time.time,
        steady: Callable[[], float] = steady,
    ) -> None:
        """Stream time `seconds` is `start` (now by default), unless `saved`, from `save`, says otherwise."""
        self._wall, self._steady = wall, steady
        self._fixed = seconds  # the map never changes up to here
        self._pieces = [Piece(seconds, start.timestamp() if start else wall())]
        if saved:
            self._pieces = msgspec.json.decode(saved, type=Saved).pieces
            self._bend(self._posix(seconds))

    def utc(self, seconds: float) -> datetime:
        self._fixed = max(self._fixed, seconds)
        return datetime.fromtimestamp(self._posix(seconds), UTC)

    def follow(self, seconds: float, at: float | None) -> None:
        """Call with the stream time and the `at` of each `Audio` and `Gap`, before the engine gets it."""
        if at is None:
            return
        self._fixed = now = max(self._fixed, seconds)
        mapped, error = self._after(now), self.error(seconds, at)
        if abs(error) > STEP:
            self._bend(mapped + error)
        elif abs(error) > TOLERANCE and self._pieces[-1].seconds <= now:
            span = abs(error) / TILT
            self._bend(mapped, 1 + error / span)
            self._pieces.append(Piece(now + span, mapped + span + error))

    def error(self, seconds: float, at: float) -> float:
        """How far the wall clock is ahead of the map, given that stream time `seconds` was heard `at`."""
        now = max(self._fixed, seconds)
        return self._wall() - (self._steady() - at) + (now - seconds) - self._after(now)

    def pin(self, seconds: float, start: datetime) -> None:
        """The stream after `seconds` began at `start`: for the next of a recorder's files."""
        self._fixed = max(self._fixed, seconds)
        self._bend(start.timestamp() + self._fixed - seconds)

    def behind(self, seconds: float, now: datetime | None = None) -> float:
        """How long ago stream time `seconds` was, and never below 0: the gap to give an engine that resumes."""
        return max(0.0, (now.timestamp() if now else self._wall()) - self._posix(seconds))

    def stretches(self, start: datetime, end: datetime) -> list[tuple[float, float]]:
        """The stretches of stream time that map into this range: several if the wall clock was set back."""
        edges = [0.0, *(piece.seconds for piece in self._pieces[1:]), float("inf")]
        found: list[tuple[float, float]] = []
        for piece, low, high in zip(self._pieces, edges, edges[1:], strict=False):
            first, last = (piece.seconds + (t.timestamp() - piece.posix) / piece.slope for t in (start, end))
            first, last = max(first, low), min(last, high)
            if first < last:
                found.append((found.pop()[0] if found and found[-1][1] >= first - 1e-6 else first, last))
        return found

    def save(self) -> bytes:
        """Keep this beside the engine's saved state."""
        return msgspec.json.encode(Saved(self._pieces))

    def _posix(self, seconds: float) -> float:
        piece = self._pieces[max(0, bisect_left(self._pieces, (seconds,)) - 1)]
        return piece.posix + (seconds - piece.seconds) * piece.slope

    def _after(self, seconds: float) -> float:
        """Past any jump that is already at this time."""
        return self._posix(math.nextafter(seconds, math.inf))

    def _bend(self, posix: float, slope: float = 1.0) -> None:
        """Replace all that lies beyond the fixed part."""
        del self._pieces[max(1, bisect_left(self._pieces, (self._fixed,))) :]
        self._pieces.append(Piece(self._fixed, posix, slope))
        del self._pieces[:-MAX_PIECES]
