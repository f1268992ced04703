"""Log-mel spectrograms as a pretrained model defines them. Its own operators take ten times as long over them.

Numba's cache watches this file alone: touch it after a change to `lanes` or `steps`.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.features import lanes
from audiary_pipeline.features.layout import FFT_SIZE
from audiary_pipeline.features.steps import decibels, gather, magnitudes, transform
from audiary_pipeline.features.tables import BINS

_NEPERS = np.log(10) / 10  # turns decibels into a natural logarithm


class Patches:
    """Each band is the natural log of its weighted magnitudes plus its offset. Frames are padded to FFT_SIZE."""

    def __init__(self, hop: int, taper: Floats, bank: Floats, offsets: Floats) -> None:
        """`taper` is as long as a frame, a multiple of 8, and `bank` is [bands, BINS]."""
        self._hop, self._bank, self._offsets = hop, bank, offsets
        self._taper = taper / 2  # since `magnitudes` doubles
        self._spans = np.array([np.flatnonzero(band)[[0, -1]] for band in bank])

    def of(self, windows: Floats) -> Floats:
        """From samples [n, length] to [n, frames, bands]. Frames come in eights, and any left over are dropped."""
        frames = ((windows.shape[1] - len(self._taper)) // self._hop + 1) // lanes.COUNT * lanes.COUNT
        patches = np.empty((len(windows), frames, len(self._bank)), np.float32)
        samples = np.ascontiguousarray(windows, np.float32)
        _fill(samples, self._hop, self._taper, self._bank, self._spans, self._offsets, patches)
        return patches


@njit(cache=True, nogil=True, error_model="numpy")
def _fill(windows: Floats, hop: int, taper: Floats, bank: Floats, spans: Ints, offsets: Floats, out: Floats) -> None:
    frame, spectrum = lanes.scratch(FFT_SIZE), lanes.scratch(BINS)
    for window in range(len(windows)):
        samples = windows[window]
        for first in range(0, out.shape[1], lanes.COUNT):
            gather(samples, first * hop, hop, frame, 0, len(taper))
            for at in range(len(taper)):
                frame[at] = frame[at] * taper[at]
            for at in range(len(taper), FFT_SIZE):
                frame[at] = lanes.full(0)
            transform(frame)
            magnitudes(frame, spectrum)
            for band in range(len(bank)):
                total = lanes.full(offsets[band])
                for at in range(spans[band, 0], spans[band, 1] + 1):
                    total += spectrum[at] * bank[band, np.uintp(at)]
                logs = decibels(total) * _NEPERS
                for index in range(lanes.COUNT):
                    out[window, first + index, band] = lanes.lane(logs, index)
