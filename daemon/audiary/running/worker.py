"""The thread that takes one source's audio to the journal, and watches its health."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import TypeVar

from msgspec.structs import replace

from audiary import events
from audiary.errors import AudiaryError, told
from audiary.journal.reader import utc
from audiary.running.gathering import Gathering, log_health
from audiary.running.sentry import Sentry, post_sentries
from audiary.settings import Settings
from audiary.settings.sources import SourceSettings
from audiary.sources import items
from audiary.station.commands import Closed
from audiary.station.station import Station
from audiary.status import Health, SourceStatus
from audiary.taps.people import People
from audiary.wall import steady
from audiary.wire.hub import Hub
from audiary_pipeline.dangers.kinds import DANGERS, wanted
from audiary_pipeline.levels import LevelMeter
from audiary_pipeline.units import RATE, TICK

log = logging.getLogger(__name__)
T = TypeVar("T")
MUTED_SECONDS = 600.0  # a longer silence is reported in pieces of this length, so that a crash loses little of it
LEVELS_APART = 0.25  # seconds of the wall clock, so that a file does not flood subscribers with live levels


class Worker(threading.Thread):
    def __init__(
        self,
        settings: SourceSettings,
        source: items.Source,
        station: Station,
        hub: Hub,
        on_end: Callable[[], None],
        start: datetime | None = None,
        before: "Worker | None" = None,
    ) -> None:
        """`start` is when a recording begins: now, by default. It goes on with the source of the worker `before`."""
        super().__init__(name=settings.name, daemon=True)
        self.settings, self.source = settings, source
        self.status = SourceStatus(name=settings.name, input=settings.shown)
        self.items: Iterator[items.Item] = before.items if before else iter(source)
        self.sentries: list[Sentry] = before.sentries if before else post_sentries(hub, station, source)
        self.rooms = [room.status for room in source.rooms] if isinstance(source, Gathering) else []
        self._use(station)
        self.guarding = False  # it has failed, but its source is still captured and watched for dangers
        self._patchy: str | None = before._patchy if before else None
        self.ended = False  # the station is closed, and all that it made is submitted
        self.progressed = time.monotonic()
        self._hub, self._on_end, self._start = hub, on_end, start
        self._fault: str | None = before.status.reason if before else None  # as it was last told
        self._taking = False  # an item, so that an error is not the source's own
        self._level_at = 0.0
        self._failure: str | None = None  # that ends it
        self._timed = False  # the source has said when it heard something, as no recording does
        self._reported = 0.0  # the stream time up to which gaps are

    def _use(self, station: Station) -> None:
        self.station, status = station, self.status
        for sentry in self.sentries:
            sentry.relieve(station)
        if isinstance(self.source, Gathering):
            station.witness(self.source.stepper.apart)
        for shown, room in zip(self.rooms, station.rooms, strict=False):
            shown.calibration_db = room.calibration_db
        status.rooms = [room.name for room in self.rooms]
        status.calibration_db = station.engine_settings.calibration_db
        dangers = wanted(station.engine_settings.dangers)
        status.dangers_off = [each.label for each in DANGERS if each not in dangers]
        status.unusual_off = not station.engine_settings.alerts.enabled
        has_model = station.engine.needs_samples
        status.dangers_needing_model = [each.label for each in dangers if each.needs_model and not has_model]
        self._meter = LevelMeter(1, status.calibration_db)

    def run(self) -> None:
        try:
            self._listen()
        except Exception as error:
            # The engine may be half way through a change, so it is not saved: a new worker resumes as after a crash.
            log.exception("%s: internal error", self.name)
            self.guarding = self.source.live and bool(self.sentries) and self._taking
            if self.guarding:
                reason = f"only dangers are heard, since all else failed: {told(error)}"
                self._hub.submit([events.SourceImpaired(time=self._now(), source=self.name, reason=reason)])
                self._set("impaired", reason)
            else:
                self.source.stop()
                self._hub.submit([events.SourceDown(time=self._now(), source=self.name, reason=told(error))])
                self._set("failed", told(error))
            self.ended = True
            self.station.close_taps()
        finally:
            self.station.commands.close()
            self._on_end()

    def change(self, command: Callable[[Station], T]) -> T:
        """As `Host.change`, from another thread. The source's ring fills meanwhile. May raise `Closed`."""

        def journalled(station: Station) -> T:
            self._submit()
            self._hub.flush()
            result = command(station)
            self._submit(save=True)
            return result

        return self.station.commands.ask(journalled)

    def reload(self, settings: Settings) -> None:
        with suppress(Closed):
            self.station.commands.ask(lambda station: station.reload(settings))

    def replace_station(self, make: Callable[[], Station]) -> None:
        """The source stays open meanwhile, so nothing of it is lost. Does nothing if the worker has ended."""

        def hand_over(old: Station) -> None:
            self._close_station()
            self._hub.flush()
            try:
                new = make()
            except Exception as error:
                self._failure = told(error)
                self.source.stop()
                raise
            new.begun, new.muted_since, new.last_heard = old.begun, old.muted_since, None
            self._use(new)
            old.commands.close()

        with suppress(Closed):
            self.station.commands.ask(hand_over)

    def _close_station(self) -> None:
        self._report_silence()
        if self.station.begun:
            self.station.close()
        else:
            self.station.close_taps()
        self._submit(save=self.station.begun or None)

    def _watch_faults(self) -> None:
        faults = [*dict.fromkeys(sentry.fault for sentry in self.sentries), self._patchy, *self.station.faults]
        fault = "; ".join(filter(None, faults)) or None
        if fault != self._fault:
            self._fault, now = fault, self._now()
            self.station.emit(
                [events.SourceImpaired(time=now, reason=fault) if fault else events.SourceRepaired(time=now)]
            )
            if self.status.state in ("up", "impaired"):
                self._set("up")

    def _submit(self, *, save: bool | None = None) -> None:
        batch, saved = self.station.take(save=save)
        if batch or saved:
            self._hub.submit(batch, saved=saved)
        for event in batch:
            self._note(event)
        if saved and not self.source.live:
            self._hub.flush()  # a file must not outrun the journal

    def _listen(self) -> None:
        try:
            self._keep_time()
            for item in self.items:
                self._taking = True
                self._keep_time()
                self._take(item)
                if self.source.live and self.status.state == "down":
                    self.station.stay_down(self._now())
                self._watch_faults()
                self._submit()
                self.station.commands.serve()
                self.progressed, self._taking = time.monotonic(), False
        except AudiaryError as error:
            self._failure = str(error)
            log.error("%s: %s", self.name, error)
        if failure := self._failure:
            self.station.emit([events.SourceDown(time=self._now(), reason=failure)])
        self._close_station()
        self._set("failed" if failure else "done", failure)
        self.ended = True

    def _take(self, item: items.Item) -> None:
        station = self.station
        match item:
            case items.Told():
                self._hub.submit([item.event])
            case items.Audio() | items.InStep():
                self._follow(item.at)
                self._hear(item)
            case items.Lost():
                self._follow(item.at)
                self._report_silence()
                station.gap(item.seconds, item.reason)
                self._reported = station.seconds
            case items.Down():
                self._report_silence()
                station.pause()
                station.muted_since = None
                self._set("down", item.reason)
                station.emit([events.SourceDown(time=self._now(), reason=item.reason)])
            case items.StillDown():
                station.pause()
            case items.Patchy():
                self._patchy = item.reason
            case items.Danger():
                station.raise_danger(item.alert, told=item.told)
            case items.Up():
                self._up(self._now())
            case items.Muted():
                self._set("muted", "it sends only digital silence")
                station.emit([events.SourceMuted(time=self._now())])
                station.muted_since = station.seconds - item.seconds if self._timed else None
                self._report_silence()
            case items.Unmuted():
                self._report_silence()
                station.muted_since = None
                self._set("up")
                station.emit([events.SourceUnmuted(time=self._now())])
            case items.Notice():
                log.warning("%s: %s", self.name, item.text)

    def _keep_time(self) -> None:
        """A file, or a recording whose start was given, is not dated by the wall clock."""
        if not (self.source.live or self._timed or (self._start is None and self.settings.kind != "file")):
            return
        self.station.keep_time()
        behind = max(self.station.timekeeper.lead, 0.0)
        if behind and not self.status.clock_behind_seconds:
            log.warning("%s: the clock is %.0f s behind what was already heard, so times count on.", self.name, behind)
        self.status.clock_behind_seconds = behind

    def _follow(self, at: float | None) -> None:
        station = self.station
        if at is not None and not self._timed:
            self._timed = True
            self._keep_time()
        if not station.begun:
            station.begin(self._start or self._now() if at is None else utc(station.timekeeper.posix(at)), "stopped")
            self._reported = station.seconds
        if at is not None:
            station.follow(at)

    def _report_silence(self) -> None:
        """A dead microphone must not pass for a quiet room."""
        station = self.station
        if station.muted_since is not None and (start := max(station.muted_since, self._reported)) < station.seconds:
            station.report_deaf(start, "muted")
            self._reported = station.seconds

    def _hear(self, audio: items.Audio | items.InStep) -> None:
        station, status = self.station, self.status
        if status.state == "starting":
            self._up(station.clock.utc(station.seconds))
        start = station.engine.seconds
        if isinstance(audio, items.Audio):
            ticks, length = station.hear(audio.samples), len(audio.samples)
        else:
            station.hear_rooms(audio.ticks, audio.reasons)
            ticks, length = station.loudest(audio.ticks), len(audio.ticks) * TICK
        if station.muted_since is not None and station.seconds > self._reported + MUTED_SECONDS:
            self._report_silence()
        status.samples += length
        if audio.at is not None:
            status.lag_seconds = max(0.0, steady() - audio.at - length / RATE)
        if len(ticks) and (levels := self._meter.push(ticks, start)):
            status.level = levels[-1].leq
            status.last_heard = station.clock.utc(station.engine.seconds)
            status.learning_seconds_left = station.engine.learning_seconds_left
            status.programme = bool(station.engine.playing)
            status.people_room = people.room if (people := station.tap(People)) else None
            status.hindrances = [hindrance for tap in station.taps for hindrance in tap.hindrances]
            if self.source.live or time.monotonic() >= self._level_at:
                self._level_at = time.monotonic() + LEVELS_APART
                self._hub.submit([replace(events.stamp(levels[-1], self.name, station.clock.utc), durable=False)])

    def _up(self, time: datetime) -> None:
        self._set("up")
        self.station.emit([events.SourceUp(time=time)])

    def _set(self, state: Health, reason: str | None = None) -> None:
        if state == "up" and self._fault:
            state, reason = "impaired", self._fault
        if state in ("up", "down", "muted"):
            log_health(self.name, state, reason)
        self.status.state, self.status.reason = state, reason
        if state not in ("up", "impaired", "muted"):
            self.status.level = None

    def _now(self) -> datetime:
        station = self.station
        if station.begun and not self.source.live:
            return station.clock.utc(station.seconds)
        return utc(station.timekeeper.posix()) if station.timekeeper.started else datetime.now(UTC)

    def _note(self, event: events.Event) -> None:
        status = self.status
        match event:
            case events.SoundStarted() | events.SoundEnded():
                going_on = self.station.engine.going_on
                status.sounding, status.sound = bool(going_on), going_on[-1].sound if going_on else None
                status.room = going_on[-1].room if going_on else None
                status.sounding_in = {each.room: each.sound for each in going_on if each.room}
            case events.SceneEvent() if event.end is None:
                status.category = event.category
            case events.SceneEnded():
                status.category = None
            case events.Gap():
                status = next((room for room in self.rooms if room.name == event.source), status)
                status.gaps += 1
                status.gap_seconds += (event.end - event.start).total_seconds()
