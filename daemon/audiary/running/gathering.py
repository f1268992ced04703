"""A place as one source. Each room is taken in on a thread of its own, and their ticks are passed on in step.

A room is waited for only as long as it usually lags. One that is later than that, or down, holds up no other, and what
it then sends too late is a gap of its own.
"""

import logging
import math
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from msgspec.structs import replace

from audiary import events as ev
from audiary.errors import EXPECTED, told
from audiary.settings.sources import Place, SourceSettings
from audiary.sources import items
from audiary.sources.backlog import SECONDS as BACKLOG_SECONDS
from audiary.station.in_step import Stepper
from audiary.status import Health, SourceStatus
from audiary.wall import steady
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.hearing.aligning import MOST_LAG
from audiary_pipeline.levels import LevelMeter
from audiary_pipeline.units import RATE, TICK, TICKS_PER_SECOND

log = logging.getLogger(__name__)

PATIENCE_TICKS = 15  # by which a room may be later than it has lately been. Higher rides out longer hiccups
LATELY_SECONDS = 120.0  # in which a room's lateness fades. Streams that come in bursts renew it all the time
GRACE_SECONDS = 0.5  # for which a room that is overdue is still waited for, since this process may have stood still
AHEAD_TICKS = BACKLOG_SECONDS * TICKS_PER_SECOND // 2  # that a room may be ahead of the engine, before it must wait
DEAF = "no room is heard"
WORDS = {False: "it had not started", True: "it had ended"}


def log_health(name: str, state: Health, reason: str | None) -> None:
    """Of a source or a room. It is a warning if something is wrong."""
    log.log(logging.WARNING if reason else logging.INFO, "%s is %s%s", name, state, f": {reason}" * bool(reason))


@dataclass(eq=False)
class Room:
    number: int
    settings: SourceSettings
    source: items.Source
    status: SourceStatus
    front_end: FrontEnd = field(default_factory=lambda: FrontEnd(with_samples=True))
    meter: LevelMeter = field(default_factory=lambda: LevelMeter(1))
    tick: int | None = None  # its next, by its own clock
    lateness: float = 0.0  # ticks by which it has lately been behind the promptest
    overdue: float | None = None  # since when
    patchy: str | None = None
    ended: bool = False


class Gathering:
    def __init__(self, place: Place, sources: Sequence[items.Source]) -> None:
        self.name = place.name
        self.rooms = [
            Room(number, room, source, SourceStatus(name=room.name, input=room.shown, place=place.name))
            for number, (room, source) in enumerate(zip(place.rooms, sources, strict=True))
        ]
        self.stepper = Stepper(len(sources), with_samples=True)
        self._changed = threading.Condition()  # guards the stepper, the news and the rooms' places in time
        self._news: deque[items.Item] = deque()
        self._origin: float | None = None  # the steady time of tick 0, if any room says when it hears
        self._down = self._begun = self._stopped = False

    @property
    def finite(self) -> bool:
        return all(room.source.finite for room in self.rooms)

    @property
    def live(self) -> bool:
        return any(room.source.live for room in self.rooms)

    def stop(self) -> None:
        with self._changed:
            self._stopped = True
            self._changed.notify_all()
        for room in self.rooms:
            room.source.stop()

    def __iter__(self) -> Iterator[items.Item]:
        for room in self.rooms:
            threading.Thread(target=self._listen, args=(room,), name=room.settings.name, daemon=True).start()
        try:
            while True:
                with self._changed:
                    if not (item := self._next()):
                        if all(room.ended for room in self.rooms):
                            return
                        self._changed.wait(items.IDLE_SECONDS)
                        item = self._next()
                    if item:
                        self._changed.notify_all()
                yield item or items.Idle()
        finally:
            self.stop()

    def _next(self) -> items.Item | None:
        if self._news:
            return self._news.popleft()
        aligner, hears = self.stepper.aligner, any(room.status.hears for room in self.rooms)
        if self._down and hears:
            self._down = False
            return items.Up()
        until = self._until()
        if not self._begun and aligner.upcoming < until:
            self._begun = True
            aligner.skip(aligner.upcoming)
        at = None if self._origin is None else self._origin + aligner.position / TICKS_PER_SECOND
        match self.stepper.next(until, DEAF):
            case items.InStep(ticks):
                reasons = {
                    it.status.name: it.status.reason or WORDS[it.ended] for it in self.rooms if not it.status.hears
                }
                return items.InStep(ticks, at, reasons)
            case items.Lost(seconds, reason):
                return items.Lost(seconds, reason, at)
            case items.Danger() as danger:
                return danger
        if not (self._down or hears or any(room.status.state in ("starting", "done") for room in self.rooms)):
            self._down = True
            return items.Down(DEAF)
        return None

    def _until(self) -> int:
        """The tick up to which every room that is worth waiting for has been heard."""
        reach, lags, now = self.stepper.aligner.reach, self.stepper.aligner.lags.tolist(), steady()
        foremost, limits = max(map(sum, zip(reach, lags, strict=True))), [max(reach)]
        for room, reached, lag in zip(self.rooms, reach, lags, strict=True):
            if self.live and foremost - reached - lag > room.lateness + PATIENCE_TICKS:
                room.overdue = room.overdue or now
            else:
                room.overdue = None
            if (room.status.hears or room.status.state == "starting") and now < (room.overdue or now) + GRACE_SECONDS:
                limits.append(reached)
        return min(limits)

    def _listen(self, room: Room) -> None:
        failure = None
        try:
            for item in room.source:
                self._take(room, item)
        except Exception as error:
            failure = told(error)
            log.error("%s: %s", room.settings.name, failure, exc_info=not isinstance(error, EXPECTED))
        self._flush(room)
        with self._changed:
            self._set(room, "failed" if failure else "done", failure)
            room.ended = True

    def _take(self, room: Room, item: items.Item) -> None:
        match item:
            case items.Audio():
                self._hear(room, item)
            case items.Lost():
                self._flush(room)
                room.tick = (room.tick or 0) + round(item.seconds * TICKS_PER_SECOND)
            case items.Down():
                self._flush(room)
                self._set(room, "down", item.reason)
            case items.Muted():
                self._set(room, "muted", "it sends only digital silence")
            case items.Up() | items.Unmuted():
                self._set(room, "up")
            case items.Patchy():
                room.patchy = item.reason
                if room.status.hears:
                    self._set(room, "up")
            case items.Danger():
                with self._changed:
                    self.stepper.mark(room.number, room.tick or 0, item)
            case items.Notice():
                log.warning("%s: %s", room.settings.name, item.text)

    def _hear(self, room: Room, audio: items.Audio) -> None:
        held, status = room.front_end.held, room.status
        ticks = room.front_end.push(audio.samples)
        if status.state == "starting":
            self._set(room, "up")
        status.samples, status.last_heard = status.samples + len(audio.samples), datetime.now(UTC)
        with self._changed:
            aligner = self.stepper.aligner
            if audio.at is not None:
                if self._origin is None:
                    self._origin = audio.at - aligner.position / TICKS_PER_SECOND
                due = (audio.at - held / RATE - self._origin) * TICKS_PER_SECOND
                room.tick = round(due) if room.tick is None or abs(due - room.tick) > 0.75 else room.tick
            first = aligner.position if room.tick is None else room.tick
            room.tick = first + len(ticks)
            behind = max(it.tick or 0 for it in self.rooms) - first
            room.lateness *= math.exp(-len(audio.samples) / RATE / LATELY_SECONDS)
            room.lateness = max(room.lateness, behind if behind <= MOST_LAG else 0)
            status.offset_seconds = int(aligner.lags[room.number]) / TICKS_PER_SECOND
            if status.state != "muted":
                self.stepper.push(room.number, first, ticks)
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._stopped or aligner.held(room.number) < AHEAD_TICKS)
        if len(ticks) and (levels := room.meter.push(ticks, first * TICK / RATE)):
            status.level = round(levels[-1].leq + status.calibration_db, 1)

    def _flush(self, room: Room) -> None:
        ticks = room.front_end.flush()
        with self._changed:
            if room.tick is not None and room.status.state != "muted":
                self.stepper.push(room.number, room.tick, ticks)
                room.tick += len(ticks)

    def _set(self, room: Room, state: Health, reason: str | None = None) -> None:
        if state == "up" and room.patchy:
            state, reason = "impaired", room.patchy
        status, now, news = room.status, datetime.now(UTC), list[ev.Event]()
        if state in ("down", "failed"):
            news.append(ev.SourceDown(time=now, reason=reason or state))
        elif state == "muted":
            news.append(ev.SourceMuted(time=now))
        elif state != "done":
            back = {"muted": ev.SourceUnmuted, "impaired": ev.SourceRepaired}.get(status.state, ev.SourceUp)
            news += [back(time=now)] * (not status.hears or state == "up" != status.state)
            news += [ev.SourceImpaired(time=now, reason=reason)] if reason else []
        if news:
            log_health(status.name, state, reason)
        with self._changed:
            status.state, status.reason, status.level = state, reason, None
            self._news += [items.Told(replace(event, source=status.name)) for event in news]
            self._changed.notify_all()
