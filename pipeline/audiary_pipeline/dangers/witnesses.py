"""Makes one alert of a danger that the guards of several rooms raise, and names the room that it is in.

The first guard to have it is often next door. Nothing waits for the others: the room is the one in which the sound has
stood highest, by what each has heard so far.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from audiary_pipeline.arrays import Floats
from audiary_pipeline.dangers import alarms
from audiary_pipeline.dangers.guard import OVER_SECONDS, REPEATS
from audiary_pipeline.dangers.kinds import OTHER_ALARM
from audiary_pipeline.events import Alert
from audiary_pipeline.hearing.floor import BANDS, band_powers
from audiary_pipeline.settings import Room
from audiary_pipeline.units import TICKS_PER_SECOND

HELD_TICKS, SOUND_TICKS = 600, 100  # in which a room's floor is looked for, and the most in which the sound is
SILENT_SECONDS = 3.0  # after which a room that has sent nothing is no witness
HIGHER = 2.0  # a power ratio, by which another room must pass the one that raised the alert. Higher trusts that more
EARLY_SECONDS = 5.0  # by which a reminder may come before it is due, since rooms are not in step
ALARMS = {kind.label for kind in alarms.KINDS}


@dataclass
class Told:
    alert: Alert[float]
    room: int
    raised: float
    heard: float  # when any guard last raised it


class Witnesses:
    """Times are seconds on any one clock. Not thread-safe."""

    def __init__(self, rooms: Sequence[Room], apart: Callable[[int, int], bool]) -> None:
        """`apart` says whether two rooms are known to share no sound."""
        self._rooms, self._apart = rooms, apart
        self._powers = [np.zeros((0, BANDS), np.float32) for _ in rooms]
        self._heard = [-np.inf] * len(rooms)
        self._told: list[Told] = []

    def hear(self, room: int, ticks: Floats, now: float) -> None:
        self._powers[room] = np.concatenate([self._powers[room], band_powers(ticks[-HELD_TICKS:])])[-HELD_TICKS:]
        self._heard[room] = now

    def admit(self, room: int, alert: Alert[float], now: float) -> Alert[float] | None:
        """What a room's guard has just raised, as the place's alert. None if the place has already told of it."""
        self._told = [it for it in self._told if now - it.heard <= OVER_SECONDS + max(REPEATS)]
        same = (it for it in reversed(self._told) if _same_kind(it.alert, alert) and not self._apart(it.room, room))
        told = next((it for it in same if now + alert.start <= it.heard + OVER_SECONDS), None)
        if told is None or (alert.urgent and not told.alert.urgent):
            self._told.append(told := Told(replace(alert, repeat=0), room, now, now))
        else:
            told.heard, repeats = now, told.alert.repeat
            if repeats == len(REPEATS) or now - told.raised < REPEATS[repeats] - EARLY_SECONDS:
                return None
            told.alert, told.raised = replace(alert, repeat=repeats + 1), now
        return replace(told.alert, room=self._rooms[self._highest(room, -alert.start, now)].name)

    def _highest(self, own: int, seconds: float, now: float) -> int:
        """In the band in which the sound stands highest for the guard that raised it."""
        count = min(max(round(seconds * TICKS_PER_SECOND), 1), SOUND_TICKS)
        heights = np.zeros((len(self._rooms), BANDS))
        for room, powers in enumerate(self._powers):
            if len(powers) and now - self._heard[room] < SILENT_SECONDS and not self._apart(own, room):
                heights[room] = np.percentile(powers[-count:], 90, axis=0) / np.percentile(powers, 10, axis=0)
        heights[own] *= HIGHER
        return int(heights[:, heights[own].argmax()].argmax()) if heights[own].any() else own


def _same_kind(a: Alert[float], b: Alert[float]) -> bool:
    """Through a wall, a smoke alarm may pass for just any alarm."""
    labels = {a.label, b.label}
    return len(labels) == 1 or (labels <= ALARMS and OTHER_ALARM.label in labels)
