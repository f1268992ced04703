"""Raises an alert for each danger on any channel of a source, and again, ever less often, while it goes on.

The guard shares nothing with the engine that learns, so it can run ahead of it, and no danger can become routine.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from audiary_pipeline.arrays import Floats
from audiary_pipeline.dangers import alarms, kinds, layer
from audiary_pipeline.dangers.kinds import OTHER_ALARM, Danger, Sign
from audiary_pipeline.events import Alert
from audiary_pipeline.features.layout import A_POWER, WIDTH
from audiary_pipeline.hearing.embedding import Tagger
from audiary_pipeline.levels import decibels
from audiary_pipeline.settings import EngineSettings
from audiary_pipeline.units import TICK, TICKS_PER_SECOND

REPEATS = 60.0, 180.0, 540.0  # seconds until each reminder of a danger that goes on. There are no more after these
OVER_SECONDS = 90.0  # seconds unheard after which a danger is a new incident. Higher joins more into one
LEVEL_TICKS = 100  # in which an alert's level is looked for


@dataclass
class Incident:
    start: float
    heard: float  # when it last was
    raised: float
    urgent: bool
    repeats: int = 0


class Channel:
    def __init__(self, tagger: Tagger | None) -> None:
        self.alarms, self.layer = alarms.Alarms(), layer.Layer(tagger) if tagger else None
        self.powers = np.zeros(LEVEL_TICKS, np.float32)  # of the ticks last pushed, and LEVEL_TICKS before them


class Guard:
    """One thread feeds it. Any thread may replace `harmless`."""

    def __init__(self, settings: EngineSettings, tagger: Tagger | None = None) -> None:
        self._wanted, self._calibration_db = kinds.wanted(settings.dangers), settings.calibration_db
        self._tagger = tagger if any(kind.needs_model for kind in self._wanted) else None
        self.needs_samples = self._tagger is not None
        self.harmless: Sequence[bytes] = ()  # the vectors of alerts whose sounds are no danger in this place
        self._channels: list[Channel] = []
        self._incidents: dict[Danger, Incident] = {}
        self._ticks, self._skipped = 0, 0.0

    def feed(self, channels: Sequence[Floats]) -> list[tuple[int, Alert[float]]]:
        """Take as many ticks of each channel, with their samples if it `needs_samples`.

        Returns each alert with the count of these ticks that it needed. Its times are seconds from when it is raised.
        """
        self._channels += [Channel(self._tagger) for _ in channels[len(self._channels) :]]
        signs = []
        for channel, ticks in zip(self._channels, channels, strict=False):
            found = channel.alarms.push(ticks)
            found += channel.layer.push(ticks) if channel.layer and ticks.shape[1] == WIDTH + TICK else []
            channel.powers = np.concatenate([channel.powers[-LEVEL_TICKS:], ticks[:, A_POWER]])
            signs += [(sign, channel.powers[: LEVEL_TICKS + sign.tick + 1]) for sign in found]
        signs.sort(key=lambda pair: pair[0].tick)
        raised = [(sign.tick + 1, alert) for sign, powers in signs if (alert := self._note(sign, powers))]
        self._ticks += len(channels[0])
        return raised

    def skip(self, seconds: float) -> list[Alert[float]]:
        """Pass over time that was not heard. Returns the alerts that were waiting for more audio."""
        raised = []
        for channel in self._channels:
            channel.alarms.skip(seconds)
            raised += (
                [self._note(sign, channel.powers) for sign in channel.layer.skip(seconds)] if channel.layer else []
            )
        self._skipped += seconds
        return [alert for alert in raised if alert]

    def _note(self, sign: Sign, powers: Floats) -> Alert[float] | None:
        now = round(self._skipped + (self._ticks + sign.tick + 1) / TICKS_PER_SECOND, 3)
        self._incidents = {kind: it for kind, it in self._incidents.items() if now - it.heard <= OVER_SECONDS}
        danger = sign.danger
        if danger is OTHER_ALARM:  # a smoke or gas alarm also passes for any alarm
            danger = next((kind for kind in alarms.KINDS[:2] if kind in self._incidents), danger)
        if self._is_harmless(sign):
            return None
        incident = self._incidents.get(danger)
        if incident is None or (sign.urgent and not incident.urgent):
            incident = self._incidents[danger] = Incident(now - sign.ticks / TICKS_PER_SECOND, now, now, sign.urgent)
        else:
            incident.heard = now
            if incident.repeats == len(REPEATS) or now - incident.raised < REPEATS[incident.repeats]:
                return None
            incident.raised, incident.repeats = now, incident.repeats + 1
        if danger not in self._wanted:
            return None
        teachable = danger is sign.danger and sign.likeness is not None
        return Alert(
            time=0.0,
            start=round(incident.start - now, 3),
            end=0.0,
            reason="danger",
            urgent=sign.urgent,
            label=danger.label,
            level=round(decibels(float(powers[-sign.ticks :].max())) + self._calibration_db, 1),
            repeat=incident.repeats,
            vector=self._vector(sign) if teachable else b"",
        )

    def _vector(self, sign: Sign) -> bytes:
        return msgspec.msgpack.encode((self._kind(sign.danger), np.asarray(sign.likeness, "<f2").tobytes()))

    def _kind(self, danger: Danger) -> str:
        """Likenesses are compared only if they were computed alike."""
        return f"{danger.key} {self._tagger.fingerprint}" if danger.needs_model and self._tagger else danger.key

    def _is_harmless(self, sign: Sign) -> bool:
        if sign.likeness is None:
            return False
        alike = layer.sounds_alike if sign.danger.needs_model else alarms.sounds_alike
        return any(
            kind == self._kind(sign.danger) and alike(sign.likeness, np.frombuffer(values, "<f2").astype(np.float32))
            for kind, values in map(msgspec.msgpack.decode, self.harmless)
        )
