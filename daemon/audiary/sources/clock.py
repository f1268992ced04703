"""The map from a source's stream seconds to UTC.

The map is a chain of straight pieces. But for a `move`, it only ever changes beyond the latest stream time that it has
been asked about, so the engine can revise its past and name the same instants. Drift is taken up by a slightly tilted
piece, and a larger error by a jump. Old pieces are joined where that is nearly exact, and none is ever dropped.
"""

import math
from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import msgspec

TOLERANCE = 0.2  # seconds of error that are left alone
STEP = 0.8  # an error beyond this is corrected at once
TILT = 0.02  # seconds corrected in each second
EXACT_PIECES = 512  # past this many, old ones are joined; raising it makes the saved clock larger
EXACT_SECONDS = 86400.0  # of the latest stream time, in which none are joined; it must outlast the engine's window
JOINED_ERROR = 0.5  # seconds by which joining may change the map; raising it saves pieces, and erasing takes more


class Piece(NamedTuple):
    """Holds for stream times after `seconds`, up to and including the next piece's."""

    seconds: float
    posix: float
    slope: float = 1.0
    edge: bool = False  # a move may take this piece and leave the one before, so the two are never joined

    def at(self, seconds: float) -> float:
        return self.posix + (seconds - self.seconds) * self.slope


class SavedClock(msgspec.Struct):
    pieces: list[Piece]
    version: int = 1
    joined: int = 0  # how many of the first pieces come from joining


class StreamClock:
    """Not thread-safe. For a recording, give `start` and do no more."""

    def __init__(self, start: datetime | None = None, seconds: float = 0.0, *, saved: bytes | None = None) -> None:
        """Stream time `seconds` is `start` (now by default), unless `saved`, from `save`, says otherwise."""
        self._fixed = seconds  # the map never changes up to here
        self._pieces, self._joined = [Piece(seconds, (start or datetime.now(UTC)).timestamp())], 0
        if saved:
            state = msgspec.json.decode(saved, type=SavedClock)
            self._pieces, self._joined = state.pieces, state.joined
            self._bend(self._posix(seconds), edge=True)

    def utc(self, seconds: float) -> datetime:
        self._fixed = max(self._fixed, seconds)
        piece = self._piece(seconds)
        # Added in whole microseconds, so that after a move every time has moved by exactly the same.
        return datetime.fromtimestamp(piece.posix, UTC) + timedelta(seconds=(seconds - piece.seconds) * piece.slope)

    def follow(self, seconds: float, posix: float) -> None:
        """Stream time `seconds` was heard at `posix`. Call before the engine gets what follows."""
        self._fixed = now = max(self._fixed, seconds)
        mapped, error = self._after(now), self.error(seconds, posix)
        if abs(error) > STEP:
            self._bend(mapped + error)
        elif abs(error) > TOLERANCE and self._pieces[-1].seconds <= now:
            span = abs(error) / TILT
            self._bend(mapped, 1 + error / span)
            self._pieces.append(Piece(now + span, mapped + span + error))

    def error(self, seconds: float, posix: float) -> float:
        """How far the map is behind, given that stream time `seconds` was heard at `posix`."""
        now = max(self._fixed, seconds)
        return posix + (now - seconds) - self._after(now)

    def pin(self, seconds: float, start: datetime) -> None:
        """The stream after `seconds` began at `start`: for the next of a recorder's files."""
        self._fixed = max(self._fixed, seconds)
        self._bend(start.timestamp() + self._fixed - seconds)

    def append(self, other: "StreamClock", seconds: float) -> None:
        """The stream after `seconds` is all of another's."""
        self.mark(seconds)
        self._pieces[-1:] = [piece._replace(seconds=piece.seconds + seconds) for piece in other._pieces]
        self._fixed = seconds + other._fixed

    def mark(self, seconds: float) -> None:
        """Call at each end of a gap that a `move` may stretch."""
        self._fixed = max(self._fixed, seconds)
        self._bend(self._after(self._fixed), edge=True)

    def move(self, start: float, end: float, seconds: float) -> None:
        """What maps to the range from `start` to `end` maps `seconds` later. A gap that leads in or out stretches."""

        def shift(posix: float) -> float:
            return seconds if start <= posix <= end else 0.0

        old, self._pieces, by = self._pieces, [], 0.0
        for piece, following in zip(old, [*old[1:], None], strict=True):
            by = shift(piece.posix) if piece.seconds <= self._fixed else by  # a tilt's end goes with its start
            slope = piece.slope
            if following and piece.seconds < following.seconds <= self._fixed:
                slope += (shift(piece.at(following.seconds)) - by) / (following.seconds - piece.seconds)
            moved = datetime.fromtimestamp(piece.posix, UTC) + timedelta(seconds=by)
            self._pieces.append(piece._replace(posix=moved.timestamp(), slope=slope))

    def behind(self, seconds: float, now: datetime) -> float:
        """How long ago stream time `seconds` was, and never below 0: the gap to give an engine that resumes."""
        return max(0.0, now.timestamp() - self._posix(seconds))

    def stretches(self, start: datetime, end: datetime) -> list[tuple[float, float]]:
        """The stretches of stream time that map into this range: several if the map goes back.

        Where pieces were joined they are wider by `JOINED_ERROR`, so that they leave nothing out.
        """
        edges = [0.0, *(piece.seconds for piece in self._pieces[1:]), math.inf]
        found: list[tuple[float, float]] = []
        for place, (piece, (low, high)) in enumerate(zip(self._pieces, pairwise(edges), strict=True)):
            if piece.slope <= 0:  # a gap that a move has closed
                continue
            slack = JOINED_ERROR if place < self._joined else 0.0
            first, last = (
                piece.seconds + (posix - piece.posix) / piece.slope
                for posix in (start.timestamp() - slack, end.timestamp() + slack)
            )
            first, last = max(first, low), min(last, high)
            if first < last:
                found.append((found.pop()[0] if found and found[-1][1] >= first - 1e-6 else first, last))
        return found

    def save(self) -> bytes:
        """Keep this beside the engine's saved state."""
        return msgspec.json.encode(SavedClock(self._pieces, joined=self._joined))

    def _piece(self, seconds: float) -> Piece:
        return self._pieces[max(0, bisect_left(self._pieces, (seconds,)) - 1)]

    def _posix(self, seconds: float) -> float:
        return self._piece(seconds).at(seconds)

    def _after(self, seconds: float) -> float:
        """Past any jump that is already at this time."""
        return self._posix(math.nextafter(seconds, math.inf))

    def _bend(self, posix: float, slope: float = 1.0, *, edge: bool = False) -> None:
        """Replace all that lies beyond the fixed part."""
        kept = max(1, bisect_left(self._pieces, (self._fixed,)))
        edge |= any(piece.edge for piece in self._pieces[kept:])
        self._pieces[kept:] = [Piece(self._fixed, posix, slope, edge)]
        old = bisect_left(self._pieces, (self._fixed - EXACT_SECONDS,)) - 1
        if old - self._joined > EXACT_PIECES:
            joined = _join(self._pieces[self._joined : old + 1])
            self._pieces[self._joined : old] = joined
            self._joined += len(joined)


def _join(pieces: list[Piece]) -> list[Piece]:
    """Fewer pieces for all but the last of these, each of which is within `JOINED_ERROR` of those that it replaces."""
    joined: list[Piece] = []
    least, most = 0.0, math.inf  # the slopes that would do for the latest
    for piece, following in pairwise(pieces):
        if following.seconds <= piece.seconds:
            continue
        if joined and not piece.edge:
            first = joined[-1]
            for seconds in piece.seconds, following.seconds:
                rise, run = piece.at(seconds) - first.posix, seconds - first.seconds
                least, most = max(least, (rise - JOINED_ERROR) / run), min(most, (rise + JOINED_ERROR) / run)
            if least < rise / run <= most:  # it ends exactly where the piece did
                joined[-1] = first._replace(slope=rise / run)
                continue
        joined.append(piece)
        room = JOINED_ERROR / (following.seconds - piece.seconds)
        least, most = max(0.0, piece.slope - room), piece.slope + room
    return joined
