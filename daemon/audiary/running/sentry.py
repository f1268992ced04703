"""Listens for dangers on the thread that captures a source, ahead of all that learns, so that they wait for nothing."""

import logging
import math
import threading
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import NamedTuple, cast

from msgspec.structs import replace

from audiary import events as ev
from audiary.errors import told
from audiary.journal import moments
from audiary.journal.reader import utc
from audiary.running.gathering import Gathering
from audiary.sources.items import Audio, Danger, Item, Lost, Source, Watched
from audiary.station.station import Station
from audiary.taps.urgency import is_urgent
from audiary.wire.hub import Hub
from audiary_pipeline.dangers.guard import Guard
from audiary_pipeline.dangers.witnesses import Witnesses
from audiary_pipeline.features.ticks import Tracks
from audiary_pipeline.units import HOP, RATE, TICK

log = logging.getLogger(__name__)

FAULT_SECONDS = 600.0  # for which an error of the guard counts, although it starts afresh at once
BREAK_SECONDS = 1.0  # by which live audio may be late before the time in between counts as not heard


class Post(NamedTuple):
    witnesses: Witnesses
    lock: threading.Lock


class Sentry:
    """It outlives a source's stations. Any thread may call `relieve` and `refresh`."""

    def __init__(self, hub: Hub, station: Station, room: int = 0, post: Post | None = None) -> None:
        """The sentries of a place's rooms share a `post`."""
        self._hub, self._room, self._post = hub, room, post
        self._fault, self._failed_at = "", -math.inf
        self._due: float | None = None  # the steady time at which the next sample would be heard
        self._station = station
        self._ears = self._afresh()
        self.relieve(station)

    @property
    def fault(self) -> str | None:
        return self._fault if time.monotonic() < self._failed_at + FAULT_SECONDS else None

    def relieve(self, station: Station) -> None:
        """Guard in this station's place from now on, with its settings."""
        old, self._station, station.guard = self._station, station, None
        if (old.engine_settings, old.model) != (station.engine_settings, station.model):
            self._ears = self._afresh()

    def refresh(self) -> None:
        """Look up again what the user has called harmless."""
        self._ears[0].harmless = moments.harmless(self._station.reader, self._station.name)

    def _afresh(self) -> tuple[Guard, Tracks]:
        guard = self._station.new_guard(self._room)
        return guard, Tracks(with_samples=guard.needs_samples)

    def watch(self, items: Iterable[Item]) -> Iterator[Item]:
        """The same items, with a `Danger` right after the sample that raises it."""
        for item in items:
            try:
                passed = self._hear(item) if isinstance(item, Audio) else [*self._skip(item), item]
            except Exception as error:
                if not self.fault:
                    log.exception("%s: the watch for dangers failed", self._station.name)
                self._fault, self._failed_at = f"its watch for dangers failed: {told(error)}", time.monotonic()
                self._ears, passed = self._afresh(), [item]
            yield from passed

    def _skip(self, item: Item) -> list[Item]:
        if not isinstance(item, Lost):
            return []
        guard, tracks = self._ears
        alerts = [alert for _, alert in guard.feed(tracks.apart(tracks.flush())[1])] + guard.skip(item.seconds)
        return [danger for alert in alerts for danger in self._tell(alert, self._due)]

    def _hear(self, audio: Audio) -> list[Item]:
        (guard, tracks), length, passed = self._ears, len(audio.samples), []
        if audio.at is not None and self._due is not None and audio.at > self._due + BREAK_SECONDS:
            passed += self._skip(Lost(audio.at - self._due, "late"))
        self._due = None if audio.at is None else audio.at + length / RATE
        ticks, done = tracks.push(audio.samples, audio.channels), 0
        if self._post and self._due is not None and len(ticks):
            with self._post.lock:
                self._post.witnesses.hear(self._room, ticks, self._due)
        for count, alert in guard.feed(tracks.apart(ticks)[1]) if len(ticks) else ():
            end = length - (len(ticks) - count) * TICK - (tracks.held - HOP)
            at = None if audio.at is None else audio.at + end / RATE
            passed += [audio.part(done, end), *self._tell(alert, at)]
            done = end
        return [*passed, audio.part(done, length)]

    def _tell(self, alert: ev.Alert[float], at: float | None) -> list[Item]:
        """A recording's alerts are left to its station, which alone knows their times."""
        station = self._station
        alert = replace(alert, room=station.engine.rooms[self._room].name)
        if at is None:
            return [Danger(alert, told=False)]
        if self._post:
            with self._post.lock:
                if not (once := self._post.witnesses.admit(self._room, alert, at)):
                    return []
            alert = once
        now = utc(station.timekeeper.posix(at)) if station.timekeeper.started else datetime.now(UTC)
        alert = replace(alert, urgent=is_urgent(alert, station.modes, station.name, now))
        stamped = ev.stamp(alert, station.name, lambda seconds: now + timedelta(seconds=seconds))
        self._hub.hurry(cast("ev.Alert[datetime]", stamped))
        return [Danger(alert, told=True)]


def post_sentries(hub: Hub, station: Station, source: Source) -> list[Sentry]:
    """One for a source, or for each room of a place, that can be watched."""
    rooms = [room.source for room in source.rooms] if isinstance(source, Gathering) else [source]
    post = (
        Post(Witnesses(station.rooms, source.stepper.apart), threading.Lock())
        if isinstance(source, Gathering)
        else None
    )
    sentries = []
    for number, room in enumerate(rooms):
        assert isinstance(room, Watched) or not post, "a place's station has no guard of its own"
        if isinstance(room, Watched):
            sentries.append(Sentry(hub, station, number, post))
            room.watch = sentries[-1].watch
    return sentries
