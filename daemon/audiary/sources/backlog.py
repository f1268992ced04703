"""What a live source has captured and its consumer has not yet taken."""

from collections import deque

import numpy as np

from audiary.sources.items import Audio, Danger, Down, Lost, Samples, Up
from audiary_pipeline.units import RATE

SECONDS = 60  # how far the consumer may fall behind before audio is lost
LARGEST_BLOCK = 2 * RATE
OVERRUN = "the computer could not keep up"

Captured = Audio | Danger | Down | Lost | Up


class Backlog:
    """A bounded queue, which takes no memory while the consumer keeps up. It has no lock."""

    def __init__(self, seconds: float = SECONDS) -> None:
        self._capacity = round(seconds * RATE)
        self._items: deque[Captured] = deque()
        self._waiting = 0  # samples
        self._burst = (
            0  # the most samples written at once since the queue was empty, which are not the consumer's fault
        )
        self._position = 0  # the samples of audio and gaps that the consumer has taken

    def write(self, samples: Samples) -> None:
        self._burst = max(self._burst, len(samples)) if self._waiting else len(samples)
        self._items.extend(Audio(samples[at : at + LARGEST_BLOCK]) for at in range(0, len(samples), LARGEST_BLOCK))
        self._waiting += len(samples)
        if self._waiting > self._capacity + self._burst:
            # Leave room, or a consumer that is barely too slow would get a gap before every block.
            self._drop_oldest(self._waiting - self._burst - self._capacity * 3 // 4)

    def mark(self, item: Danger | Down | Lost | Up) -> None:
        self._items.append(item)

    def take(self, origin: float) -> Captured | None:
        """The next item, if any. `origin` is the steady time at which the stream began."""
        if not self._items:
            return None
        item, at = self._items.popleft(), origin + self._position / RATE
        if isinstance(item, Lost):
            self._position += round(item.seconds * RATE)
            return Lost(item.seconds, item.reason, at)
        if not isinstance(item, Audio):
            return item
        blocks, count = [item.samples], len(item.samples)
        while self._items and isinstance(more := self._items[0], Audio) and count + len(more.samples) <= LARGEST_BLOCK:
            self._items.popleft()
            blocks.append(more.samples)
            count += len(more.samples)
        self._waiting -= count
        self._position += count
        return Audio(np.concatenate(blocks), at)

    def _drop_oldest(self, count: int) -> None:
        """Put gaps in the place of at least this many samples."""
        front: list[Captured] = []
        keep = self._waiting - count
        while self._waiting > keep:
            item = self._items.popleft()
            if isinstance(item, Audio):
                self._waiting -= (lost := len(item.samples))
                if front and isinstance(last := front[-1], Lost) and last.reason == OVERRUN:
                    front.pop()
                    lost += round(last.seconds * RATE)
                item = Lost(lost / RATE, OVERRUN)
            front.append(item)
        self._items.extendleft(reversed(front))
