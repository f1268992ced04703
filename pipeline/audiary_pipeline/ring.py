"""A preallocated ring of the latest samples.

A position counts samples from the first that was ever written, so it never wraps. The ring holds the positions from
`oldest` up to `written`. It has no lock: threads that share one must wrap it in their own.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Ring:
    def __init__(self, capacity: int, dtype: DTypeLike = np.float32) -> None:
        if capacity < 1:
            raise ValueError(f"a ring must hold at least one sample, not {capacity}")
        self.capacity = capacity
        self.written = 0  # the position of the next sample to be written
        self._samples = np.zeros(capacity, dtype)

    @property
    def oldest(self) -> int:
        """The position of the oldest sample still held."""
        return max(0, self.written - self.capacity)

    def write(self, samples: NDArray[Any]) -> None:
        """Append any number of samples, over the oldest ones."""
        self.written += len(samples)
        kept = samples[-self.capacity :]
        first, second = self._parts(self.written - len(kept), self.written)
        first[:] = kept[: len(first)]
        second[:] = kept[len(first) :]

    def copy(self, start: int, end: int) -> tuple[int, NDArray[Any]]:
        """Return what is held of the positions from `start` up to `end`: where it starts, and a copy of it."""
        start = max(start, self.oldest)
        return start, np.concatenate(self._parts(start, max(start, min(end, self.written))))

    def _parts(self, start: int, end: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """Views of a stretch before and after the point where it wraps."""
        first = self._samples[start % self.capacity :][: end - start]
        return first, self._samples[: end - start - len(first)]
