"""The tap that holds one source's rules, and keeps track of which sounds they mean."""

import logging

from msgspec.structs import replace

from audiary import events as ev
from audiary.names import same
from audiary.settings.rules import Rule
from audiary.station.station import Listener
from audiary.station.tap import Events, Tap
from audiary.taps.rules.absence import AbsenceWatch
from audiary.taps.rules.spells import SLACK
from audiary.taps.rules.watches import LevelWatch, SoundWatch, Watch
from audiary_pipeline.arrays import Floats

log = logging.getLogger(__name__)


class RuleTap(Tap):
    def __init__(self, rules: list[Rule], listener: Listener) -> None:
        self._listener = listener
        self._names = {sound.id: sound.name for sound in listener.reader.sounds(listener.name)}
        self._watches = [_watch(rule, listener) for rule in rules]
        self._due: list[ev.Alert[float]] = []  # until the stream reaches their time
        for watch in self._watches:
            watch.sounds = self._meant(watch.rule)
        for source in listener.reader.sources():
            if source.name == listener.name and source.first_heard and (heard := source.last_heard):
                if seconds := listener.engine.seconds:  # at a reload, the journal is up to a minute behind
                    heard = max(heard, listener.clock.utc(seconds))
                for watch in self._watches:
                    watch.resume(source.first_heard, heard)

    def on_ticks(self, ticks: Floats, start: float) -> None:
        for watch in self._watches:
            self._due += watch.on_ticks(ticks, start)

    def on_events(self, events: Events) -> Events:
        now = self._listener.engine.seconds
        end = None  # of the audio, if it breaks off
        for event in events:
            if renamed := self._renamed(event):
                self._names |= renamed
                for watch in self._watches:
                    self._follow(watch)
            elif isinstance(event, ev.Gap | ev.SourceDown):
                end = event.start if isinstance(event, ev.Gap) else now
            for watch in self._watches:
                self._due += watch.on_event(event)
        for watch in self._watches:
            self._due += watch.after_block()
        return [*events, *self._take(now, end)] if self._due else events

    def close(self) -> Events:
        now = self._listener.engine.seconds
        return self._take(now, now)

    def _take(self, now: float, end: float | None) -> Events:
        """The alerts whose time has come, or all of them if the audio has an `end`."""
        due = sorted(self._due, key=lambda alert: alert.time)
        if end is not None:
            self._due = []
            return [replace(alert, time=min(alert.time, end), end=min(alert.end, end)) for alert in due]
        self._due = [alert for alert in due if alert.time > now + SLACK]
        return [alert for alert in due if alert.time <= now + SLACK]

    def _renamed(self, event: object) -> dict[int, str | None]:
        match event:
            case ev.SoundNamed() | ev.SoundDiscovered():
                return {event.sound: event.name}
            case ev.SoundForgotten():
                return {event.sound: None}
            case ev.SoundMerged():
                return {event.sound: None, event.into: self._names.get(event.into) or self._names.get(event.sound)}
        return {}

    def _follow(self, watch: Watch) -> None:
        sounds = self._meant(watch.rule)
        if watch.sounds and not sounds:
            rule = watch.rule
            log.warning(
                '%s: the rule "%s" cannot fire: no sound is now "%s".', self._listener.name, rule.title, rule.sound
            )
        if sounds != watch.sounds:
            watch.follow(sounds)

    def _meant(self, rule: Rule) -> set[int]:
        return {id for id, name in self._names.items() if rule.sound and same(name, rule.sound)}


def _watch(rule: Rule, listener: Listener) -> Watch:
    kind = AbsenceWatch if rule.absent_minutes else SoundWatch if rule.sound else LevelWatch
    return kind(rule, listener)
