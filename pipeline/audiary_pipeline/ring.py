"""A preallocated ring of the latest samples.

A position counts samples from the first that was ever written, so it never wraps. The ring holds the positions from
`oldest` up to `written`. It has no lock: threads that share one must wrap it in their own.
"""

import numpy as np
from numpy.typing import NDArray


class Ring:
    def __init__(self, capacity: int) -> None:
        if capacity < 1:
            raise ValueError(f"a ring must hold at least one sample, not {capacity}")
        self.capacity = capacity
        self.written = 0  # the position of the next sample to be written
        self.position = 0  # and of the next to be read, or reported lost
        self._samples = np.zeros(capacity, np.float32)

    @property
    def oldest(self) -> int:
        """The position of the oldest sample still held, read or not."""
        return max(0, self.written - self.capacity)

    @property
    def unread(self) -> int:
        """How many samples `read` can return."""
        return min(self.written - self.position, self.capacity)

    @property
    def free(self) -> int:
        """How many samples can be written without losing an unread one."""
        return self.capacity - self.unread

    def write(self, samples: NDArray[np.float32]) -> None:
        """Append any number of samples, over the oldest ones."""
        self.written += len(samples)
        kept = samples[-self.capacity :]
        first, second = self._parts(self.written - len(kept), self.written)
        first[:] = kept[: len(first)]
        second[:] = kept[len(first) :]

    def read(self, limit: int | None = None) -> tuple[int, NDArray[np.float32]]:
        """Return how many samples an overrun lost, and a copy of the unread ones (at most `limit`) that follow them."""
        start = max(self.position, self.oldest)
        lost = start - self.position
        self.position = self.written if limit is None else min(self.written, start + limit)
        return lost, np.concatenate(self._parts(start, self.position))

    def copy(self, start: int, end: int) -> tuple[int, NDArray[np.float32]]:
        """Return what is held of the positions from `start` up to `end`: where it starts, and a copy of it."""
        start = max(start, self.oldest)
        return start, np.concatenate(self._parts(start, max(start, min(end, self.written))))

    def _parts(self, start: int, end: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Views of a stretch before and after the point where it wraps."""
        first = self._samples[start % self.capacity :][: end - start]
        return first, self._samples[: end - start - len(first)]
