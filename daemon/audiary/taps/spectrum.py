"""A source's latest half minute, for the scrolling spectrogram. It stays in memory."""

import numpy as np

from audiary.station.tap import Tap, TapContext
from audiary_pipeline.arrays import Floats
from audiary_pipeline.features import layout
from audiary_pipeline.hearing.rooms import loudest
from audiary_pipeline.units import TICKS_PER_SECOND

TICKS = 32 * TICKS_PER_SECOND
LEAST_RANGE_DB = 45  # so that the background of a quiet room is not blown up into a storm


class Spectrum(Tap):
    def __init__(self) -> None:
        self._ring = np.zeros((TICKS, layout.MEL_BANDS), np.float32)
        self._end = 0  # the tick that comes next

    def on_ticks(self, ticks: Floats, start: float) -> None:
        first = round(start * TICKS_PER_SECOND)
        if first != self._end:  # a gap
            self._ring[np.arange(max(self._end, first - TICKS), first) % TICKS] = 0
        self._end = first + len(ticks)
        for tick, row in enumerate(loudest(ticks[-TICKS:])[:, layout.POWER], max(first, self._end - TICKS)):
            self._ring[tick % TICKS] = row

    def erase(self, start: float, end: float) -> None:
        if start * TICKS_PER_SECOND < self._end < end * TICKS_PER_SECOND + TICKS:
            self._ring[:] = 0

    def picture(self) -> tuple[int, bytes]:
        """The tick at its right edge, and a row of bytes for each tick, as in `Example.spectrogram`.

        It needs no lock: at worst, one column is drawn wrong for a moment.
        """
        end = self._end
        power = np.roll(self._ring, -end, axis=0)
        decibels = 10 * np.log10(power + layout.FLOOR)
        heard = decibels[power > 0]
        floor = np.percentile(heard, 15) if heard.size else 0
        shade = (decibels - floor) / max(LEAST_RANGE_DB, decibels.max() - floor)
        return end, (255 * shade.clip(0, 1)).astype(np.uint8).tobytes()


def make_tap(context: TapContext) -> Spectrum | None:
    return Spectrum() if context.state and context.settings.web.enabled else None
