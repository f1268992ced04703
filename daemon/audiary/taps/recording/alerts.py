"""The audio of a source's latest alerts. It stays in memory, whatever the settings say."""

from collections import deque
from math import ceil
from typing import NamedTuple

from audiary.events import Alert
from audiary.shelf import Pcm
from audiary.taps.recording.recent import Recent
from audiary_pipeline.units import RATE

MOST_ALERTS = 20  # of one source, and so at most 6.4 MB
BEFORE = 1.0  # seconds that are held before an alert's start
LONGEST = 6.0  # seconds at the end of a longer alert
AFTER = 3.0  # seconds after its end, since an alert is raised while its sound goes on


Stretch = tuple[float, float, str | None]  # its start, its end and its room


class AlertAudio(NamedTuple):
    start: float  # in seconds of the stream
    pcm: Pcm

    @property
    def end(self) -> float:
        return self.start + len(self.pcm) / RATE


class HeldAlerts:
    def __init__(self, recent: Recent, share: float = 1.0) -> None:
        self._recent = recent
        self._whole: deque[AlertAudio] = deque(maxlen=ceil(share * MOST_ALERTS))
        self._growing: list[Stretch] = []  # stretches whose end is yet to be heard

    def add(self, alert: Alert[float]) -> None:
        if alert.reason != "absence":
            self._growing.append(
                (max(alert.start - BEFORE, alert.end - LONGEST - BEFORE), alert.end + AFTER, alert.room)
            )

    def finish(self, until: float = float("inf")) -> None:
        """Cut those that end by then. Call it before the ring loses them."""
        due = [stretch for stretch in self._growing if stretch[1] <= until]
        self._growing = [stretch for stretch in self._growing if stretch[1] > until]
        self._whole += self._cut(due)

    def held(self) -> list[AlertAudio]:
        return [*self._whole, *self._cut(self._growing)]

    def erase(self, start: float, end: float) -> None:
        """Call it before the ring is erased."""
        self.finish()
        kept = [each for each in self._whole if each.start >= end or each.end <= start]
        self._whole = deque(kept, self._whole.maxlen)

    def _cut(self, stretches: list[Stretch]) -> list[AlertAudio]:
        return [audio for stretch in stretches if len((audio := AlertAudio(*self._recent.cut(*stretch))).pcm)]
