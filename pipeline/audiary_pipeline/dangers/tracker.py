"""Raises an urgent alert for each danger, and again for as long as it goes on.

Nothing here is learned or saved, so dangers are raised from the first second, and none can become routine.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from audiary_pipeline.arrays import Floats
from audiary_pipeline.dangers import kinds, patterns
from audiary_pipeline.dangers.kinds import Danger
from audiary_pipeline.dangers.layer import ModelDangers
from audiary_pipeline.dangers.onsets import AFTER_TICKS
from audiary_pipeline.events import Alert
from audiary_pipeline.features.layout import A_POWER, WIDTH
from audiary_pipeline.hearing.embedding import Tagger
from audiary_pipeline.levels import decibels
from audiary_pipeline.settings import EngineSettings
from audiary_pipeline.units import SEGMENT_TICKS, TICKS_PER_SECOND

REPEAT_SECONDS = 60.0  # seconds between the alerts of a danger that goes on. Higher reminds less often
OVER_SECONDS = 90.0  # seconds unheard after which a danger is a new incident. Higher joins more into one
BROKEN_SECONDS = 1.0  # seconds of a gap that break a pattern. Higher joins pulses that may not belong together
ALARM_TICKS = 70  # ticks that an alarm has sounded for when its pattern is complete. Higher dates its start earlier
ALARMS = {
    patterns.THREE_PULSES: kinds.SMOKE_ALARM,
    patterns.FOUR_PULSES: kinds.CARBON_MONOXIDE_ALARM,
    patterns.UNBROKEN: kinds.OTHER_ALARM,
}


@dataclass
class Incident:
    start: float
    heard: float  # when it last was
    raised: float
    repeats: int = 0


class DangerTracker:
    def __init__(self, settings: EngineSettings, tagger: Tagger | None) -> None:
        self._wanted, self._calibration_db = kinds.wanted(settings.dangers), settings.calibration_db
        self._model = ModelDangers(tagger) if tagger and any(kind.needs_model for kind in self._wanted) else None
        self._incidents: dict[Danger, Incident] = {}
        self._patterns = patterns.Patterns()
        self._powers = np.zeros(0, np.float32)  # of the latest ticks
        self._until = 0.0  # the stream time at which they end

    def split(self, ticks: Floats, seconds: float) -> Iterator[tuple[Floats, Alert[float] | None]]:
        """Cut ticks that start at this stream time into parts, each with the alert that its last tick raises.

        A caller that hears each part before it passes on the alert keeps all events in one order, whatever the blocks.
        """
        if seconds - self._until > BROKEN_SECONDS:
            self._patterns, self._powers = patterns.Patterns(), self._powers[:0]
        self._until = seconds + len(ticks) / TICKS_PER_SECOND
        found = self._patterns.push(np.ascontiguousarray(ticks[:, :WIDTH]))
        signs = [(tick, ALARMS[found[tick]], ALARM_TICKS) for tick in found.nonzero()[0].tolist()]
        if self._model:
            signs += [(tick, danger, SEGMENT_TICKS + AFTER_TICKS) for tick, danger in self._model.find(ticks, seconds)]
        self._powers = np.concatenate([self._powers[-ALARM_TICKS:], ticks[:, A_POWER]])
        taken = 0
        for tick, danger, length in sorted(signs):
            powers = self._powers[: len(self._powers) - len(ticks) + tick + 1][-length:]
            if danger in self._wanted and (
                alert := self._note(danger, seconds + (tick + 1) / TICKS_PER_SECOND, powers)
            ):
                yield ticks[taken : tick + 1], alert
                taken = tick + 1
        if taken < len(ticks):
            yield ticks[taken:], None

    def _note(self, danger: Danger, now: float, powers: Floats) -> Alert[float] | None:
        now = round(now, 3)
        incident = self._incidents.get(danger)
        if incident is None or now - incident.heard > OVER_SECONDS:
            incident = self._incidents[danger] = Incident(round(now - len(powers) / TICKS_PER_SECOND, 3), now, now)
        else:
            incident.heard = now
            if now - incident.raised < REPEAT_SECONDS:
                return None
            incident.raised, incident.repeats = now, incident.repeats + 1
        return Alert(
            time=now,
            start=incident.start,
            end=now,
            reason="danger",
            urgent=True,
            label=danger.label,
            level=round(decibels(float(powers.max())) + self._calibration_db, 1),
            repeat=incident.repeats,
        )
