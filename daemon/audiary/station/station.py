"""One source's or one place's path from samples to stamped events: front end, engine, level meter, taps and clock."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from operator import methodcaller
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace

from audiary import events as ev
from audiary import names
from audiary.errors import AudiaryError, UnreadableState, told
from audiary.journal import moments
from audiary.journal.reader import utc
from audiary.journal.rows import Saved
from audiary.journal.writer import Journal
from audiary.modes import Modes
from audiary.settings import Settings
from audiary.settings.sources import Place, SourceSettings
from audiary.shelf import Shelf
from audiary.sources.clock import STEP, StreamClock
from audiary.sources.items import Samples
from audiary.sources.timekeeper import Move, Timekeeper
from audiary.station import lessons
from audiary.station.commands import Commands
from audiary.station.deafness import Deafness
from audiary.station.parts import Part
from audiary.station.tap import Events, Tap, TapContext
from audiary.station.tapping import Taps
from audiary.tagger import yamnet
from audiary_pipeline.arrays import Floats
from audiary_pipeline.dangers.guard import Guard
from audiary_pipeline.dangers.witnesses import Witnesses
from audiary_pipeline.engine import LONG_GAP_SECONDS, Engine
from audiary_pipeline.features.layout import A_POWER, PEAK, WIDTH
from audiary_pipeline.features.ticks import Tracks
from audiary_pipeline.hearing.rooms import heard as heard_in
from audiary_pipeline.hearing.rooms import loudest
from audiary_pipeline.levels import LevelMeter
from audiary_pipeline.settings import EngineSettings, Room
from audiary_pipeline.sounds.schedule import Pending
from audiary_pipeline.units import RATE, TICK

log = logging.getLogger(__name__)
AnyTap = TypeVar("AnyTap", bound=Tap)

INSTANT = timedelta(milliseconds=1)  # less than this between two times is rounding
LEVEL_SECONDS = 60
PIPE_LATE_SECONDS = 5.0  # a pipe tells of no loss, so one that stays later than this has a gap; less is jitter
SAVE_SECONDS = 3600  # a saved engine is large, and may be going to an SD card
# Whoever has seen one of these must find the same ids after a crash, so the engine is saved along with it.
LASTING = (ev.SoundDiscovered, ev.SoundMerged, ev.CategoryMerged, ev.SourceLearned)


class Station:
    """One thread drives it, and others reach it through `commands`. Events gather until the driver calls `take`."""

    def __init__(
        self,
        source: SourceSettings,
        settings: Settings,
        journal: Journal,
        state: Path | None,
        taps: Iterable[Part[TapContext, Tap]] = (),
        *,
        live: bool = False,
        hearing: bool = True,
        strict: bool = True,
        submit: Callable[..., Pending] | None = None,
        modes: Modes | None = None,
    ) -> None:
        """One that is not `hearing` only serves a command, and keeps the saved engine's settings and model.

        One that is not `strict` logs a tap or a model that cannot be made, and listens without it.
        """
        self.name, self.live = source.name, live
        self.commands = Commands(self)
        self._faults: list[str] = []  # that last as long as the station
        self.reader = journal.reader
        self.engine_settings, self._model = settings.engine, settings.tagger.file
        spare = live and not settings.tagger.model  # a fetched model's fault must not silence the smoke alarm too
        if source.calibration_db is not None:
            self.engine_settings = replace(settings.engine, calibration_db=source.calibration_db)
        usual, rooms = self.engine_settings.calibration_db, source.rooms if isinstance(source, Place) else ()
        self.rooms = [Room(it.name, usual if it.calibration_db is None else it.calibration_db) for it in rooms]
        try:
            if (saved := self.reader.saved(self.name)) and not hearing:
                self.rooms = self.rooms or [Room(*room) for room in saved.resume.get("rooms", ())]
                self.engine_settings = msgspec.convert(saved.resume["settings"], EngineSettings)
                if (model := saved.resume.get("model")) and Path(model).exists():
                    self._model = Path(model)
            self.engine = Engine(
                self.engine_settings,
                new_id=journal.new_id,
                submit=submit,
                saved=saved.engine if saved else None,
                tagger=(tagger := self._tagger(strict=strict and hearing and not spare)),
                rooms=self.rooms,
            )
            self.clock = StreamClock(None, self.engine.seconds, saved=saved.resume["clock"].encode() if saved else None)
            self.timekeeper = Timekeeper(saved.resume.get("eras") if saved else None, journal.computer)
        except (ValueError, KeyError, TypeError, IndexError) as error:
            raise UnreadableState(
                f"Cannot read what '{self.name}' has learned in {state}: {error}. "
                f"`audiary relearn {self.name}` starts its learning again, and keeps the diary and the names."
            ) from None
        known = [(row.first_heard, row.last_heard) for row in self.reader.sources() if row.name == self.name]
        self.first_heard, self.last_heard = known[0] if known else (None, None)  # before this station
        self.begun = False  # whether `begin` has placed the stream in time
        self.muted_since: float | None = None  # the stream time from which a live source has sent only silence
        self.unticked = 0  # samples that were heard, and have not reached the engine
        self._front_end = Tracks(with_samples=self.engine.needs_samples)
        self.guard = None if self.rooms else self.new_guard()  # None too if a sentry guards in its stead
        self._deafness, self._witnesses = Deafness(self.name, self.rooms), Witnesses(self.rooms, lambda *_: False)
        self.modes = modes or Modes(settings, state)
        self._meter = LevelMeter(LEVEL_SECONDS, self.engine_settings.calibration_db)
        self._categories = {category.id for category in self.reader.categories(self.name)}
        self._events: list[ev.Event] = []
        self._save_at = self.engine.seconds + SAVE_SECONDS
        self._names = {sound.id: sound.name for sound in self.reader.sounds(self.name) if sound.name}
        self._context = TapContext(
            source=self.name,
            settings=settings,
            engine_settings=self.engine_settings,
            state=state,
            reader=self.reader,
            names=self._names,
            modes=self.modes,
            model=tagger,
            clock=self.clock,
            engine=self.engine,
            rooms=self.engine.rooms,
        )
        self._taps = Taps(taps, self._context, strict=strict)
        if hearing:
            lessons.catch_up(self)

    def _tagger(self, *, strict: bool) -> yamnet.Yamnet | None:
        try:
            return yamnet.load(self._model) if self._model else None
        except AudiaryError as error:
            if strict:
                raise
            log.error("%s: %s", self.name, error)
            self._faults.append(f"it listens without the model: {told(error)}")
            return None

    @property
    def model(self) -> Path | None:
        """The file that its engine's model came from."""
        return self._model if self.engine.tagger else None

    @property
    def seconds(self) -> float:
        """The stream time of the next sample."""
        return self.engine.seconds + self.unticked / RATE

    @property
    def names(self) -> Mapping[int, str]:
        """Of its sounds, with what was emitted so far applied."""
        return self._names

    @property
    def taps(self) -> list[Tap]:
        return list(self._taps)

    @property
    def faults(self) -> list[str]:
        """What does not work although the source is heard."""
        return self._faults + self._taps.faults

    def new_guard(self, room: int = 0) -> Guard:
        settings = replace(self.engine_settings, calibration_db=self.engine.rooms[room].calibration_db)
        guard = Guard(settings, self.engine.tagger)
        guard.harmless = moments.harmless(self.reader, self.name)
        return guard

    def witness(self, apart: Callable[[int, int], bool]) -> None:
        """Say how to tell the rooms that share no sound, whose dangers are then never taken for one."""
        self._witnesses = Witnesses(self.rooms, apart)

    def tap(self, kind: type[AnyTap]) -> AnyTap | None:
        return next((tap for tap in self.taps if isinstance(tap, kind)), None)

    def begin(self, start: datetime, reason: str) -> None:
        """Say when the next sample was heard. The time since the source was last heard is a gap."""
        self.begun = True
        if self.live and self.last_heard and self.last_heard > start + timedelta(seconds=LONG_GAP_SECONDS):
            self.last_heard = None  # a recording was played into the future
        heard = self.last_heard or start
        if self.seconds == 0:
            self.clock = self._context.clock = StreamClock(heard)
        if (behind := self.clock.behind(self.seconds, max(start, heard))) > INSTANT.total_seconds():
            self._skip(behind, reason)

    def fill_in(self, start: datetime, reason: str) -> None:
        """Like `begin`, for a time before the latest that the source has heard."""
        self.begun = True
        if start < self.clock.utc(self.seconds):
            self.settle()
            # The engine's time only moves on, so it is the clock that goes back, under cover of a gap.
            self.clock.pin(self.engine.seconds, start - timedelta(seconds=2 * LONG_GAP_SECONDS))
            self._skip(2 * LONG_GAP_SECONDS - self.unticked / RATE, reason)
        else:
            self._skip(self.clock.behind(self.seconds, start), reason)

    def keep_time(self) -> list[ev.Redated]:
        """Look at the wall clock, and move what it shows to be misdated. Call often, also while no audio comes."""
        keeper = self.timekeeper
        if not keeper.started:
            keeper.start(self.last_heard.timestamp() if self.last_heard else None, self.reader.last_written())
        moves = keeper.look(self.clock.utc(self.seconds).timestamp() if self.begun else None)
        if keeper.changed:
            self._save_at = 0
        return [self._redate(move) for move in moves]

    def _redate(self, move: Move) -> ev.Redated:
        time, since, until = utc(self.timekeeper.posix()), utc(move.start), utc(move.end)
        event = ev.Redated(time=time, source=self.name, since=since, until=until, seconds=move.seconds)
        self.clock.move(*move)
        self.last_heard = self.last_heard and event.moved(self.last_heard)
        log.warning("%s: the clock was wrong, so what was heard under it moves by %+.0f s.", self.name, move.seconds)
        for shelf in [Shelf(state, "clips"), Shelf(state, "examples")] if (state := self._context.state) else []:
            try:
                shelf.move(event)
            except OSError as error:
                log.error("%s: some audio in %s keeps its wrong date: %s", self.name, shelf.folder, error)
        self.emit([event])
        return event

    def follow(self, at: float) -> None:
        """Keep to the timekeeper. `at` is the steady time at which the next sample was heard."""
        least, reason = (STEP, "the clock was set forward") if self.live else (PIPE_LATE_SECONDS, "no audio came")
        heard = self.timekeeper.posix(at)
        if (skipped := self.clock.error(self.seconds, heard)) > least:
            self._skip(skipped, reason)
        else:
            self.clock.follow(self.seconds, heard)

    def hear(self, samples: Samples) -> Floats:
        ticks = self._front_end.push(samples)
        self.hear_ticks(ticks, len(samples), samples)
        return ticks

    def hear_ticks(self, ticks: Floats, count: int = 0, samples: "Samples | None" = None) -> None:
        """For a caller with a front end of its own, which made these ticks when it took `count` more samples."""
        self._context.muted, done = self.muted_since is not None, 0
        if samples is not None:
            self._taps.call(lambda tap: tap.on_samples(samples[None], self.seconds))
        self.unticked += count
        ticks, channels = self._front_end.apart(ticks)
        for needed, alert in self.guard.feed(channels) if self.guard and len(ticks) else ():
            self._learn(ticks[done:needed, None])
            self.raise_danger(alert)
            done = needed
        self._learn(ticks[done:, None])
        if self._context.muted:
            self.stay_down(self.clock.utc(self.seconds))
        self._taps.renew(self.emit)

    def hear_rooms(self, ticks: Floats, reasons: Mapping[str, str]) -> None:
        """A place's ticks, in step. `reasons` say why rooms are not heard."""
        hears, self._deafness.reasons = heard_in(ticks), reasons
        changes = np.flatnonzero((hears[1:] != hears[:-1]).any(axis=1)) + 1
        for first, stop in pairwise([0, *changes.tolist(), len(ticks)]):
            self._hear_alike(ticks[first:stop], hears[first].tolist(), next(iter(reasons.values()), "no audio came"))
        self._taps.renew(self.emit)

    def _hear_alike(self, ticks: Floats, hears: Sequence[bool], reason: str) -> None:
        """Ticks in all of which the same rooms are heard."""
        if not any(hears):
            return self.gap(len(ticks) * TICK / RATE, reason)
        self._keep([*self._deafness.follow(hears, self.seconds)])
        self._context.deaf = self._deafness.rooms
        for room in np.flatnonzero(hears).tolist():
            self._witnesses.hear(room, ticks[:, room], self.seconds + len(ticks) * TICK / RATE)
        if ticks.shape[2] > WIDTH:
            samples = ticks[:, :, WIDTH:].transpose(1, 0, 2).reshape(len(hears), -1)
            self._taps.call(lambda tap: tap.on_samples(samples, self.seconds))
        self.unticked += len(ticks) * TICK
        return self._learn(ticks)

    def loudest(self, ticks: Floats) -> Floats:
        """One row for each tick of the rooms, as if they all had the place's calibration."""
        if any(gains := [room.calibration_db - self.engine_settings.calibration_db for room in self.rooms]):
            ticks = ticks[:, :, :WIDTH].copy()
            ticks[:, :, A_POWER] *= 10 ** (np.array(gains) / 10)
            ticks[:, :, PEAK] *= 10 ** (np.array(gains) / 20)
        return loudest(ticks)

    def _learn(self, ticks: Floats) -> None:
        start = self.engine.seconds
        if len(ticks):
            self._taps.call(lambda tap: tap.on_ticks(ticks, start))
        self.unticked -= len(ticks) * TICK
        self.emit([*self.engine.feed_ticks(ticks), *self._meter.push(self.loudest(ticks), start)] if len(ticks) else [])

    def raise_danger(self, alert: ev.Alert[float], *, told: bool = False) -> None:
        """Its times are seconds from now. One that was `told` is only shown to the engine and the taps."""
        now = round(self.engine.seconds, 3)
        alert = replace(alert, time=now, start=round(max(now + alert.start, 0), 3), end=now)
        self.engine.yield_to(alert)
        if self.rooms and not told:
            room = [each.name for each in self.rooms].index(alert.room)
            if not (once := self._witnesses.admit(room, replace(alert, start=alert.start - now), now)):
                return
            alert = replace(once, start=alert.start)
        if told:
            self._taps.call(methodcaller("on_events", [alert]))
        self.emit([] if told else [alert])

    def pause(self) -> None:
        """The audio has broken off."""
        self._drain()
        self.emit(self.engine.pause())

    def stay_down(self, now: datetime) -> None:
        """Call often while no audio comes from a live source."""
        if events := [event for some in self._taps.each(lambda tap: tap.on_down(now)) for event in some]:
            self.emit(events)

    def gap(self, seconds: float, reason: str) -> None:
        self._drain()
        seconds, self.unticked = seconds + self.unticked / RATE, 0
        if self.guard:
            self.guard.skip(seconds)
        self.emit(self.engine.gap(seconds, reason))

    def settle(self) -> None:
        """End all that is open, as before a long gap."""
        self._drain()
        self.emit(self.engine.close())

    def close(self) -> None:
        self.settle()
        self.close_taps()

    def close_taps(self) -> None:
        self._taps.close(self.emit)

    def reload(self, settings: Settings) -> None:
        """Make anew the taps whose settings changed."""
        old, self._context.settings = self._context.settings, settings
        self._taps.reload(old, self.emit)

    def erase(self, start: datetime, end: datetime) -> bool:
        """Drop a time range from the taps and the engine. Returns whether the stream has reached any of it."""
        stretches = [each for each in self.clock.stretches(start, end) if each[0] < self.seconds]
        for stretch in stretches:
            for tap in self.taps:
                tap.erase(*stretch)
            self.pause()  # which reports the level of the minute so far, in time to be erased
            self.emit(self.engine.erase(*stretch))
        return bool(stretches)

    def emit(self, events: Events) -> None:
        """Show events to the taps, and keep them for the journal, along with those that the taps then report."""
        while True:
            events = [self._amended(event) if isinstance(event, ev.Alert) else event for event in events]
            for event in events:
                if isinstance(event, names.RENAMING):
                    names.follow(self._names, event)
            self._taps.call(methodcaller("on_events", events))
            self._keep(events)
            if not (events := [event for some in self._taps.each(lambda tap: tap.report()) for event in some]):
                return

    def report_deaf(self, start: float, reason: str) -> None:
        """What the engine was given since this stream time was no sound at all, so the journal gets a gap."""
        self._keep([ev.Gap(time=start, start=start, end=self.seconds, reason=reason)])

    def _amended(self, alert: "ev.Alert[Any]") -> "ev.Alert[Any]":
        def amend(tap: Tap) -> None:
            nonlocal alert
            alert = tap.amend(alert)

        self._taps.call(amend)
        return alert

    def _keep(self, events: Events) -> None:
        for event in events:
            if type(event) is ev.Level and self.muted_since is not None and event.time >= self.muted_since:
                continue  # it is not the room's
            category = getattr(event, "category", None)
            if isinstance(event, LASTING) or (category is not None and category not in self._categories):
                self._save_at = 0
            if category is not None:
                self._categories.add(category)
            self._events.append(self._stamp(event))

    def take(self, *, save: bool | None = None) -> tuple[list[ev.Event], list[Saved]]:
        """What belongs in the journal's next transaction. By default the engine is saved only when that is due."""
        events, self._events = self._events, []
        if not (self.engine.seconds >= self._save_at if save is None else save):
            return events, []
        self._save_at = self.engine.seconds + SAVE_SECONDS
        heard = self.clock.utc(self.engine.seconds) if self.engine.seconds else None
        resume = {"clock": self.clock.save().decode(), "settings": msgspec.to_builtins(self.engine_settings)}
        resume["eras"] = self.timekeeper.save()
        resume["rooms"] = self.rooms
        resume["model"] = self._model and str(self._model)
        return events, [Saved(source=self.name, engine=self.engine.save(), resume=resume, heard=heard)]

    def _stamp(self, event: Any) -> ev.Event:
        if isinstance(event.time, datetime):
            return replace(event, source=event.source or self.name)  # type: ignore[no-any-return]
        return ev.stamp(event, event.source or self.name, self.clock.utc)

    def _skip(self, seconds: float, reason: str) -> None:
        """A gap, reported only from where the journal ends: after a crash, that is later than the saved engine."""
        first, heard = len(self._events), self.last_heard
        if self.timekeeper.started:
            self.clock.mark(self.seconds)
        self.gap(seconds, reason)
        if self.timekeeper.started:
            self.clock.mark(self.seconds)
        for place, event in reversed(list(enumerate(self._events[first:], first))):
            if heard and isinstance(event, ev.Gap) and not event.place and min(event.start, event.end) < heard:
                rest = [replace(event, time=heard, start=heard)] if heard + INSTANT < event.end else []
                self._events[place : place + 1] = rest

    def _drain(self) -> None:
        self.hear_ticks(self._front_end.flush())
        self._keep([*self._deafness.end(self.seconds)])
        for alert in self.guard.skip(0) if self.guard else ():
            self.raise_danger(alert)
        self.emit([*self._meter.flush()])
