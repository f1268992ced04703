"""The room at rest, and what raises it steadily: a machine, rain or a running bath.

Such a steady backdrop is a *hum*. It shows as a base (see `steps`) that stays above the room's level at rest.
"""

import numpy as np

from audiary_pipeline.arrays import Floats, Records
from audiary_pipeline.backdrops.looks import steady_distance
from audiary_pipeline.backdrops.steps import MINUTE, STEP_SECONDS

RAISED_DB = 6.0  # dB of the base over the room, in any band, that start a hum. Higher misses faint ones
KEPT_UP_DB = 4.0  # dB over the room that keep a hum going. Higher ends it sooner
UNDERCUT_DB = 3.0  # dB under the room's level that show it to be wrong. Higher trusts a doubtful level for longer
RESTING_SHARE = 0.85  # the share of a minute's steps that are still at rest. Higher never finds a busy room at rest
DRIFT_DB = 0.15  # dB that the room's level may move on each beat. Higher absorbs rain that sets in slowly
HABIT_DB = 1 / 360  # the same under a hum, which so becomes the room within a day. Higher absorbs it sooner
CHANGED = 2.0  # the `steady_distance` at which another hum has begun. Higher joins rain to the fridge
SILENT_DB = -125.0  # dBFS under which a source is muted or gated, and says nothing of its room


class Room:
    """The place's level at rest. A backdrop only adds, so any lower level shows that the estimate included one."""

    def __init__(self) -> None:
        self.level: Floats | None = None  # dB in each band
        self.known = False  # it has been heard at rest at that level

    def hear(self, minute: Records, count: int, base: Floats) -> None:
        """`count` of the last minute's steps are new."""
        usual = np.sort(minute["mean"][-count:], axis=0)[count // 2]
        if usual.max() < SILENT_DB:
            self.level, self.known = None, False
        elif self.level is None:
            self.level = usual if len(minute) == MINUTE and base.max() > SILENT_DB else None
        else:
            self.known &= bool((self.level - usual).max() < UNDERCUT_DB)
            excess = base - self.level
            near = bool(excess.max() < KEPT_UP_DB)
            self.known |= near and bool(np.count_nonzero(minute["still"]) >= RESTING_SHARE * MINUTE)
            change = excess.clip(-DRIFT_DB, DRIFT_DB) if near else excess.clip(0, HABIT_DB)
            self.level = np.minimum(self.level + change, usual)

    def excess(self, base: Floats) -> float:
        return 0.0 if self.level is None else float((base - self.level).max())


class Hum:
    """Follows a base that stays over the room with one spectrum."""

    def __init__(self) -> None:
        self.since: float | None = None
        self._spectrum: Floats = np.zeros(0)

    def hear(self, room: Room, base: Floats, new: Records, earliest: float) -> float | None:
        """If the present hum has ended, return the time of its end. The next starts no sooner than `earliest`."""
        ended, began = None, float(new["start"][0]) - MINUTE * STEP_SECONDS  # a base takes a minute to rise
        excess = room.excess(base)
        if self.since is not None:
            if excess >= KEPT_UP_DB and steady_distance(base, self._spectrum) < CHANGED:
                self._spectrum += (base - self._spectrum) / 6  # follows it over about a minute
                return None
            fall = self._spectrum - base
            if fall.max() > -fall.min():  # it falls at once
                band = fall.argmax()
                began = float(new["start"][np.argmax(new["mean"][:, band] < base[band] + fall[band] / 2)])
            ended, self.since = max(began, self.since), None
        if excess >= RAISED_DB and room.known:
            self.since, self._spectrum = max(began, earliest), base.copy()
        return ended
