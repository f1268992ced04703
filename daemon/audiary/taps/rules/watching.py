"""The tap that holds one source's rules, and keeps track of which sounds they mean."""

import logging
from datetime import datetime

from msgspec.structs import replace

from audiary import events as ev
from audiary.names import RENAMING, same
from audiary.settings.rules import Rule
from audiary.station.tap import Events, Tap, TapContext
from audiary.taps.rules.absence import AbsenceWatch
from audiary.taps.rules.spells import SLACK
from audiary.taps.rules.watches import LevelWatch, SoundWatch, Watch
from audiary_pipeline.arrays import Floats

log = logging.getLogger(__name__)


class RuleTap(Tap):
    def __init__(self, rules: list[Rule], context: TapContext) -> None:
        self._context = context
        self._watches = [_watch(rule, context) for rule in rules]
        self._due: list[ev.Alert[float]] = []  # until the stream reaches their time
        self._unchecked: Events = []  # about rules whose room is not heard
        self._end: float | None = None  # of the audio, if it has just broken off
        for watch in self._watches:
            watch.sounds = self._meant(watch.rule)
        for source in context.reader.sources():
            if source.name == context.source and source.first_heard and (heard := source.last_heard):
                if seconds := context.engine.seconds:  # at a reload, the journal is up to a minute behind
                    heard = max(heard, context.clock.utc(seconds))
                for watch in self._watches:
                    watch.resume(source.first_heard, heard)

    @property
    def hindrances(self) -> dict[str, bool]:
        return {text: is_grave for watch in self._watches for text, is_grave in watch.hindrances.items()}

    def on_ticks(self, ticks: Floats, start: float) -> None:
        for watch in self._watches:
            if watch.room in self._context.deaf:
                self._unchecked += watch.on_down(self._context.clock.utc(start))
            else:
                self._due += watch.on_ticks(ticks, start)

    def on_events(self, events: Events) -> None:
        for event in events:
            if isinstance(event, RENAMING):
                for watch in self._watches:
                    self._follow(watch)
            elif isinstance(event, ev.Gap | ev.SourceDown):
                self._end = event.start if isinstance(event, ev.Gap) else self._context.engine.seconds
            for watch in self._watches:
                if watch.concerns(event):
                    self._due += watch.on_event(event)

    def on_down(self, now: datetime) -> Events:
        return [alert for watch in self._watches for alert in watch.on_down(now)]

    def report(self) -> Events:
        for watch in self._watches:
            self._due += watch.after_block()
        end, self._end, unchecked, self._unchecked = self._end, None, self._unchecked, []
        return unchecked + (self._take(self._context.engine.seconds, end) if self._due else [])

    def close(self) -> Events:
        now = self._context.engine.seconds
        return self._take(now, now)

    def _take(self, now: float, end: float | None) -> Events:
        """The alerts whose time has come, or all of them if the audio has an `end`."""
        due = sorted(self._due, key=lambda alert: alert.time)
        if end is not None:
            self._due = []
            return [replace(alert, time=min(alert.time, end), end=min(alert.end, end)) for alert in due]
        self._due = [alert for alert in due if alert.time > now + SLACK]
        return [alert for alert in due if alert.time <= now + SLACK]

    def _follow(self, watch: Watch) -> None:
        sounds = self._meant(watch.rule)
        if watch.sounds and not sounds:
            rule = watch.rule
            log.warning(
                '%s: the rule "%s" cannot fire: no sound is now "%s".', self._context.source, rule.title, rule.sound
            )
        if sounds != watch.sounds:
            watch.follow(sounds)

    def _meant(self, rule: Rule) -> set[int]:
        return {id for id, name in self._context.names.items() if rule.sound and same(name, rule.sound)}


def _watch(rule: Rule, context: TapContext) -> Watch:
    kind = AbsenceWatch if rule.absent_minutes else SoundWatch if rule.sound else LevelWatch
    return kind(rule, context)
