"""One rule on one source. Alerts are timed by the audio, so the size of its blocks does not change them."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from math import inf

import numpy as np

from audiary.describing import UNCHECKED
from audiary.settings.hours import Hours
from audiary.settings.rules import Rule
from audiary.station.tap import TapContext
from audiary.taps.rules.spells import Spells
from audiary_pipeline.arrays import Floats
from audiary_pipeline.events import Alert, BackdropEnded, BackdropStarted, Gap, Occurrence, SoundEnded
from audiary_pipeline.features.layout import A_POWER
from audiary_pipeline.levels import decibels
from audiary_pipeline.units import BEAT_TICKS, TICKS_PER_SECOND

Alerts = Iterator[Alert[float]]
BEAT_SECONDS = BEAT_TICKS / TICKS_PER_SECOND  # that the engine takes to say that a backdrop goes on
RECOGNITION_SECONDS = 1.2  # that the engine takes to say which sound it hears


class Watch:
    def __init__(self, rule: Rule, context: TapContext) -> None:
        self.rule, self._context = rule, context
        self.sounds: set[int] = set()  # those that have the rule's name
        self.hindrances: dict[str, bool] = {}  # as a tap's
        self.room = next((it.name for it in context.rooms if rule.source and it.name and rule.covers(it.name)), None)
        self._hours = Hours(rule.hours, context.settings.zone)

    def concerns(self, item: object) -> bool:
        """False for what happened in another room than the rule's."""
        return self.room is None or getattr(item, "room", None) in (None, self.room)

    def on_ticks(self, ticks: Floats, start: float) -> Alerts:
        return iter(())

    def on_event(self, event: object) -> Alerts:
        return iter(())

    def after_block(self) -> Alerts:
        return iter(())

    def on_down(self, now: datetime) -> list[Alert[datetime]]:
        return []

    def resume(self, first: datetime, heard: datetime) -> None:
        """Go on from the journal, which has this source from `first` up to `heard`."""

    def follow(self, sounds: set[int]) -> None:
        """The user changed which sounds have the rule's name."""
        self.sounds = sounds

    def _mode_since(self, moment: float) -> float | None:
        """When the rule's mode took effect, or None if it is not in effect."""
        mode, context = self.rule.mode, self._context
        return context.modes.since(mode, moment, context.source, self.room) if mode else -inf

    def _applies(self, moment: float) -> bool:
        return moment in self._hours and self._mode_since(moment) is not None

    def _posix(self, seconds: float) -> float:
        return self._context.clock.utc(seconds).timestamp()

    def _seconds(self, time: datetime) -> float:
        """The stream time of a moment, or 0 if that is before the stream."""
        stretches = self._context.clock.stretches(time, time + timedelta(seconds=1))
        return stretches[-1][0] if stretches else 0.0

    def _last_alert(self, since: datetime) -> datetime | None:
        alerts = self._context.reader.alerts(since, source=self._context.source)
        own = (alert for alert in alerts if alert.rule == self.rule.title and alert.label != UNCHECKED)
        return max((alert.time for alert in own), default=None)


class SpellWatch(Watch):
    def __init__(self, rule: Rule, context: TapContext) -> None:
        super().__init__(rule, context)
        self._spells = Spells(rule, self._applies, self._posix)

    def resume(self, first: datetime, heard: datetime) -> None:
        cooldown = timedelta(minutes=self.rule.cooldown_minutes)
        if last := self._last_alert(heard - cooldown):
            self._spells.wait_until(self._seconds(last + cooldown))


class SoundWatch(SpellWatch):
    _known = -inf  # when the present backdrop became known

    def resume(self, first: datetime, heard: datetime) -> None:
        super().resume(first, heard)
        self._known = self._context.engine.seconds

    def on_event(self, event: object) -> Alerts:
        if isinstance(event, Gap):
            self._spells.interrupt()
        elif isinstance(event, BackdropStarted):
            self._known = event.time
        elif isinstance(event, BackdropEnded):
            yield from self._backdrop(event.start, event.end or event.time, event.sound, event.room)
        elif isinstance(event, SoundEnded | Occurrence) and event.sound in self.sounds:
            for start, met, repeat in self._spells.holds(event.start, event.end):
                time, rule = round(met + RECOGNITION_SECONDS, 3), self.rule.title
                yield Alert(
                    time=time,
                    start=round(start, 3),
                    end=time,
                    reason="sound",
                    rule=rule,
                    sound=event.sound,
                    room=event.room,
                    repeat=repeat,
                )

    def after_block(self) -> Alerts:
        for each in filter(self.concerns, self._context.engine.going_on):
            yield from self.on_event(each)
        if (backdrop := self._context.engine.backdrop) and self.concerns(backdrop):
            yield from self._backdrop(backdrop.start, backdrop.end, backdrop.sound, backdrop.room)

    def _backdrop(self, start: float, end: float, sound: int | None, room: str | None) -> Alerts:
        """It is known only after minutes, and all that they met is raised then, as one alert."""
        for first, met, repeat in self._spells.holds(start, end) if sound in self.sounds else ():
            if met >= self._known or not repeat:
                time, rule = round(max(met + BEAT_SECONDS, self._known), 3), self.rule.title
                yield Alert(
                    time=time,
                    start=round(first, 3),
                    end=time,
                    reason="sound",
                    rule=rule,
                    sound=sound,
                    repeat=repeat,
                    room=room,
                )

    def follow(self, sounds: set[int]) -> None:
        if sounds - self.sounds:
            self._spells.wait_until(self._context.engine.seconds)  # no alert is raised in hindsight
        super().follow(sounds)


class LevelWatch(SpellWatch):
    _next = -inf  # when the next tick is due, if there is no gap

    def on_ticks(self, ticks: Floats, start: float) -> Alerts:
        if abs(start - self._next) > 1e-6:
            self._spells.interrupt()
        self._next = start + len(ticks) / TICKS_PER_SECOND
        rooms = self._context.rooms
        gains = [10 ** (room.calibration_db / 10) * (self.room in (None, room.name)) for room in rooms]
        powers = ticks[:, :, A_POWER] * np.array(gains)
        for tick in np.flatnonzero(powers.max(axis=1) > 10 ** ((self.rule.above_db or 0.0) / 10)).tolist():
            first, last = start + tick / TICKS_PER_SECOND, start + (tick + 1) / TICKS_PER_SECOND
            for met in self._spells.holds(first, last):
                yield Alert(
                    time=round(last, 3),
                    start=round(met.start, 3),
                    end=round(last, 3),
                    reason="level",
                    rule=self.rule.title,
                    level=round(decibels(powers[tick].max()), 1),
                    room=rooms[powers[tick].argmax()].name,
                    repeat=met.repeat,
                )
