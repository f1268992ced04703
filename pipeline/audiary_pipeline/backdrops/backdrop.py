"""One stretch of a backdrop: how loud it is in each band, and so what stands out of it.

Its *loud level* is the level that it commonly reaches in each band. A sound must pass that by a margin to be heard.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field

from audiary_pipeline.arrays import Floats, Mask, Records
from audiary_pipeline.backdrops.looks import Look
from audiary_pipeline.backdrops.steps import MINUTE, STEP_SECONDS, SUSTAINED_TICKS
from audiary_pipeline.features.layout import FLOOR
from audiary_pipeline.hearing.floor import FINE_BANDS
from audiary_pipeline.hearing.segments import Segments

PROGRAMME_LOUD = 0.9  # the quantile of a minute's peaks that is a programme's loud level. Higher hides more sounds
STEADY_LOUD = 0.25  # the same for a steady backdrop, whose higher peaks are the room's sounds and not its own
# Sounds in the room raise that level too, so the backdrop's own is that of the quieter minutes.
QUIETER = 0.25  # the quantile of the minutes' levels that is used. Higher lets a busy room hide its own sounds
RECENT_MINUTES = 30  # minutes that count. Higher bears a longer bustle, and follows a rise in volume later
MARGIN_DB = 5.0  # dB by which a sound must pass the loud level. Higher lets less of the backdrop through
CHANCE_DB = 4.0  # dB more for each tenfold length, as long stretches peak higher. Higher withdraws more occurrences


class Spell(NamedTuple):
    """A time for which a backdrop was on, and which sound it is, as the scenes need it."""

    start: float
    end: float
    sound: int | None  # None if it is too faint to set a scene, as a fridge is


class Backdrop(Struct):
    start: float
    steady: bool
    end: float = np.inf
    known: float = np.inf  # when it was confirmed, after which only what stands out of it was foreground
    look: Look | None = None  # None while it is only suspected, and once it is forgotten
    loud: Floats = field(default_factory=lambda: np.zeros(FINE_BANDS))  # dB in each band
    loudest: float = 0.0  # its loud level over all bands, in A-weighted dB
    power: float = 0.0  # its mean power, A-weighted
    # A row for each recent minute, of the three fields above and the share of its steps that were sustained.
    minutes: deque[Floats] = field(default_factory=lambda: deque(maxlen=RECENT_MINUTES))

    @property
    def traits(self) -> Floats:
        """What it is recognised by: its level in each band, and then its sustained share.

        A few minutes of a programme vary too much for the quieter ones to stand for it, so their mean is used.
        """
        few = not self.steady and len(self.minutes) < RECENT_MINUTES / 3
        mean = np.mean(self.minutes, axis=0)
        return np.append(mean[:FINE_BANDS] if few else self.loud, mean[-1])

    def measure(self, steps: Records) -> None:
        for minute in np.array_split(steps, max(len(steps) // MINUTE, 1)):
            levels = np.sort(np.column_stack([minute["peak"], minute["loudest"]]), axis=0)
            loud = int((STEADY_LOUD if self.steady else PROGRAMME_LOUD) * len(levels))
            power = np.sort(minute["power"])[loud] if self.steady else minute["power"].mean()
            self.minutes.append(np.append(levels[loud], [power, np.mean(minute["unbroken"] >= SUSTAINED_TICKS)]))
        usual = np.sort(np.array(self.minutes), axis=0)[int(QUIETER * len(self.minutes))]
        self.loud, self.loudest, self.power = usual[:FINE_BANDS], float(usual[-3]), float(usual[-2])

    def holds(self, segments: Segments) -> Mask:
        inside: Mask = (segments["end"] > self.start - STEP_SECONDS) & (segments["start"] < self.end)
        return inside

    def above(self, segments: Segments) -> Floats:
        """The dB by which each segment's loudest tick passes the loud level, in each band."""
        above: Floats = 10 * np.log10(segments["sketch"].max(axis=1).astype(np.float32) + FLOOR) - self.loud
        return above

    def drowns(self, segments: Segments) -> Mask:
        """Which segments hold only this backdrop. Under a steady one, the samples of the background are spared."""
        if not (inside := self.holds(segments)).any():
            return inside
        heard = inside & segments["foreground"]
        own = segments[heard]
        steps = np.maximum((own["end"] - own["start"]) / STEP_SECONDS, 1)
        faint = self.above(own).max(axis=1, initial=-np.inf) <= MARGIN_DB + CHANCE_DB * np.log10(steps)
        inside[heard] = faint & (own["start"] < self.known)
        return inside & heard if self.steady else inside
