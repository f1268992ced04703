"""Feeds blocks of any size to the kernel, which takes whole ticks."""

import numpy as np

from audiary_pipeline.arrays import Floats
from audiary_pipeline.features.kernel import CARRIED, describe
from audiary_pipeline.features.layout import FEATURES, WIDTH
from audiary_pipeline.units import FRAMES_PER_TICK, HOP, TICK

_BATCH = 32  # ticks for one call of the kernel: enough to hide Python's cost, few enough to stay in the cache


class Stream:
    """Tick k holds frames 8k to 8k + 7, so it starts at sample 1600k and needs 200 samples of the next."""

    def __init__(self, *, by_frame: bool) -> None:
        self._by_frame = by_frame
        self._rows, self._width = (FRAMES_PER_TICK, FEATURES) if by_frame else (1, WIDTH)
        self._samples = np.empty(_BATCH * TICK + HOP, np.float32)  # small blocks never touch most of it
        self.held = 0
        self._previous = np.zeros(CARRIED, np.float32)

    def push(self, samples: Floats) -> Floats:
        """Take any number of 16 kHz mono samples, and return the rows of the ticks that they complete."""
        out = np.empty((_whole_ticks(self.held + len(samples)) * self._rows, self._width), np.float32)
        taken = row = 0
        while taken < len(samples):
            part = samples[taken : taken + len(self._samples) - self.held]
            end = self.held + len(part)
            self._samples[self.held : end] = part
            ticks = _whole_ticks(end)
            self.held = end - ticks * TICK
            if ticks:
                describe(self._samples, ticks, self._previous, out[row:], self._by_frame)
                self._samples[: self.held] = self._samples[ticks * TICK : end]
            taken += len(part)
            row += ticks * self._rows
        return out

    def finish(self, rows: int) -> Floats:
        """Return the first rows of the incomplete tick, and start afresh."""
        out = np.empty((0, self._width), np.float32)
        if rows > 0:
            # A mirror image, since zeros would make a click out of an offset or a hum.
            out = self.push(np.resize(self._samples[self.held - 2 :: -1], TICK + HOP - self.held))[:rows]
        self.held = 0
        self._previous[:] = 0
        return out


def _whole_ticks(samples: int) -> int:
    return max(0, samples - HOP) // TICK
