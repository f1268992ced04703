"""The front end: blocks of samples in, a row for each tick out."""

import numpy as np

from audiary_pipeline.features import layout, tables
from audiary_pipeline.features.layout import Floats
from audiary_pipeline.units import FRAME, HOP, TICK

WINDOW, BANK, DCT = tables.window(), tables.mel_bank(), tables.cosine_transform()
EDGES, A, COMBS = tables.band_edges(), tables.a_weights(), tables.combs()
COMB = np.zeros((len(COMBS), tables.BINS))
for _row, _bins in zip(COMB, COMBS, strict=True):
    np.add.at(_row, _bins, [-0.5, *[1, -1] * 7, 1, -0.5])


class FrontEnd:
    def __init__(self) -> None:
        self._pending = np.zeros(0, np.float32)
        self._previous = np.zeros(tables.BINS)

    def push(self, samples: Floats) -> Floats:
        samples = np.nan_to_num(samples, posinf=0, neginf=0).clip(-layout.LOUDEST, layout.LOUDEST)
        samples = np.concatenate([self._pending, samples])
        count = max(0, (len(samples) - HOP) // TICK)
        self._pending = samples[count * TICK :].copy()
        out = np.empty((count, layout.WIDTH), np.float32)
        for k in range(0, count, 64):
            out[k : k + 64] = self._ticks(samples[k * TICK : min(k + 64, count) * TICK + HOP])
        return out

    def flush(self) -> Floats:
        pending, self._pending = self._pending, self._pending[:0]
        out = self.push(np.pad(pending, (0, HOP), "reflect") if len(pending) >= TICK else pending)
        self._pending, self._previous = pending[:0], np.zeros(tables.BINS)
        return out

    def _ticks(self, samples):
        x = np.lib.stride_tricks.sliding_window_view(samples, FRAME)[::HOP].astype(np.float64)
        x -= x.mean(1, keepdims=True)
        m = np.abs(np.fft.rfft(x * WINDOW, 512))
        p = m * m
        total = m.sum(1) + 1e-30
        centre = m @ tables.HERTZ / total
        mel = p @ BANK.T
        log_mel = 10 * np.log10(np.maximum(mel, layout.FLOOR))
        bands = np.add.reduceat(p, EDGES[:-1], 1)
        unit = m / np.repeat(np.sqrt(bands + 1e-30), np.diff(EDGES), 1)
        flux = np.sqrt(np.add.reduceat(np.diff(unit, axis=0, prepend=self._previous[None]) ** 2, EDGES[:-1], 1))
        self._previous = unit[-1]
        values = np.column_stack(
            [
                10 * np.log10(np.maximum((x * x).mean(1), layout.FLOOR)),
                np.diff(x < 0).sum(1) / FRAME,
                centre,
                np.sqrt(np.maximum(m @ tables.HERTZ**2 / total - centre**2, 0)),
                np.maximum((m @ COMB.T).max(1), 0) / total,
                log_mel @ DCT.T,
                bands / (bands.sum(1, keepdims=True) + 1e-30),
                flux,
                log_mel,
            ]
        ).reshape(-1, 8, layout.VALUES)
        return np.column_stack(
            [
                values.mean(1),
                values.var(1),
                mel.reshape(-1, 8, 40).mean(1),
                (p @ A).reshape(-1, 8).mean(1),
                np.abs(samples[:-HOP]).reshape(-1, TICK).max(1),
            ]
        )
