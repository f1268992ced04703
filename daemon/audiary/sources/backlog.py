"""What a live source has captured and its consumer has not yet taken."""

from collections import deque

from audiary.sources.items import Audio, Down, Gap, Samples, Up
from audiary_pipeline.ring import Ring
from audiary_pipeline.units import RATE

SECONDS = 60  # how far the consumer may fall behind before audio is lost
LARGEST_BLOCK = 2 * RATE
OVERRUN = "the computer could not keep up"

Captured = Audio | Down | Gap | Up


class Backlog:
    """A ring of samples, with what happened between them. It has no lock."""

    def __init__(self, seconds: float = SECONDS) -> None:
        self._ring = Ring(round(seconds * RATE))
        self._marks: deque[tuple[int, Down | Gap | Up]] = deque()  # each before this position in the ring
        self._taken = 0  # the position that the consumer has reached
        self._skipped = 0  # the samples of the gaps that it has passed

    def write(self, samples: Samples) -> None:
        self._ring.write(samples)

    def mark(self, item: Down | Gap | Up) -> None:
        self._marks.append((self._ring.written, item))

    def take(self, origin: float) -> Captured | None:
        """The next item, if any. `origin` is the steady time at which the stream began."""
        at = origin + (self._taken + self._skipped) / RATE
        end = self._marks[0][0] if self._marks else self._ring.written
        if end > self._taken:
            if self._ring.oldest > self._taken:
                # Leave room, or a consumer that is barely too slow would get a gap before every block.
                lost = min(end, self._ring.oldest + self._ring.capacity // 4) - self._taken
                self._taken += lost
                return Gap(lost / RATE, OVERRUN, at)
            _, samples = self._ring.copy(self._taken, min(end, self._taken + LARGEST_BLOCK))
            self._taken += len(samples)
            return Audio(samples, at)
        if not self._marks:
            return None
        item = self._marks.popleft()[1]
        if isinstance(item, Gap):
            self._skipped += round(item.seconds * RATE)
            return Gap(item.seconds, item.reason, at)
        return item
