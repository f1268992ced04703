"""Keeps a worker going for each source, and makes their stations."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime

from msgspec.structs import replace

from audiary.errors import EXPECTED, told
from audiary.events import AlertJudged, Erased, Event, SourceDown
from audiary.running.faults import Faults
from audiary.running.gathering import Gathering
from audiary.running.refits import Refits
from audiary.running.taps import tap_parts
from audiary.running.worker import Worker
from audiary.settings import Settings
from audiary.settings.sources import Place, SourceSettings
from audiary.sources import open_source
from audiary.sources.items import Source
from audiary.station.host import Host
from audiary.station.joining import Keeper, arrange
from audiary.station.station import Station
from audiary.status import SourceStatus
from audiary.wire.hub import Hub

log = logging.getLogger(__name__)

STUCK_SECONDS = 30.0  # a worker that has taken nothing for this long, not even `Idle`, stops the watchdog's pings
RETRY_SECONDS = 10.0  # before a live source whose worker failed gets a new one, and a service is tried again


class Supervisor:
    """The daemon's main thread starts and stops workers. Any thread may look at them."""

    def __init__(self, host: Host, hub: Hub, faults: Faults, on_end: Callable[[], None]) -> None:
        self._host, self._hub, self._faults, self._on_end = host, hub, faults, on_end
        self.workers: dict[str, Worker] = {}
        self.unstarted: dict[str, tuple[SourceSettings, SourceStatus]] = {}  # sources that have no worker, and should
        self.made_with: dict[str, Settings] = {}  # the settings of each source's engine
        self.refits = Refits()
        self.changing = threading.Lock()  # so that no source ever has two stations
        self.open_source: Callable[[SourceSettings], Source] = open_source
        self._start: datetime | None = None
        hub.listen(self._refresh)

    def begin(self, sources: list[tuple[SourceSettings, Source]], start: datetime | None) -> None:
        """Start all of them or, with an error, none. `start` is when recordings begin."""
        self._start = start
        with self.changing:
            self.workers = {each.name: self._worker(each, source, strict=True) for each, source in sources}
        for worker in self.workers.values():
            log.info("Listening to %s: %s", worker.name, worker.settings.shown)
            worker.start()

    def sources(self) -> dict[str, SourceStatus]:
        unstarted = {name: status for name, (_, status) in list(self.unstarted.items())}
        return {
            status.name: replace(status, stuck=_is_stuck(worker))
            for worker in list(self.workers.values())
            for status in (worker.status, *worker.rooms)
        } | unstarted

    def open(self, settings: SourceSettings) -> Source:
        if isinstance(settings, Place):
            return Gathering(settings, [self.open_source(room) for room in settings.rooms])
        return self.open_source(settings)

    def restart_failed(self, now: float) -> None:
        for worker in list(self.workers.values()):
            if worker.ended and not worker.source.finite and now - worker.progressed > RETRY_SECONDS:
                self._resume(worker) if worker.guarding else self.start(worker.settings)

    def _resume(self, failed: Worker) -> None:
        """Its source has been watched for dangers all the while, and goes on being so if this fails."""
        failed.progressed = time.monotonic()
        with self._faults.noting(f"the learning of {failed.name}"), self.changing:
            self._host.write(self._hub.left_open(failed.name))
            station = self.station(failed.settings, live=True)
            worker = Worker(failed.settings, failed.source, station, self._hub, self._on_end, self._start, failed)
            self.workers[failed.name] = worker
            worker.start()

    def _refresh(self, event: Event) -> None:
        for worker in list(self.workers.values()) if isinstance(event, AlertJudged | Erased) else ():
            for sentry in worker.sentries:
                sentry.refresh()

    def retry_unstarted(self) -> None:
        for settings, _ in list(self.unstarted.values()):
            self.start(settings)

    def station(self, source: SourceSettings, *, live: bool, strict: bool = False) -> Station:
        """A source that cannot take up new settings for its engine goes on with those that it had."""
        host = self._host

        def make(settings: Settings) -> Station:
            station = Station(
                source,
                settings,
                host.journal,
                host.state,
                tap_parts(),
                live=live,
                strict=strict,
                submit=self.refits.submit,
                modes=host.modes,
            )
            self.made_with[source.name] = settings
            return station

        if not (old := self.made_with.get(source.name)):
            return make(host.settings)
        with self._faults.noting(f"the new settings of {source.name}"):
            return make(host.settings)
        return make(replace(host.settings, engine=old.engine, tagger=old.tagger))

    def _worker(self, settings: SourceSettings, source: Source, *, strict: bool = False) -> Worker:
        host = self._host
        arrange(Keeper(host.settings, host.journal, host.state, host.write), settings)
        station = self.station(settings, live=source.live, strict=strict)
        return Worker(settings, source, station, self._hub, self._on_end, self._start)

    def start(self, settings: SourceSettings, source: Source | None = None) -> None:
        """One that cannot be started is down, and is tried again."""
        name = settings.name
        try:
            with self.changing:
                self._host.write(self._hub.left_open(name))
                self.workers[name] = worker = self._worker(settings, source or self.open(settings))
        except Exception as error:
            self.workers.pop(name, None)
            status = SourceStatus(name=name, input=settings.shown, state="failed", reason=told(error))
            if name not in self.unstarted:
                log.error("%s: %s", name, told(error), exc_info=not isinstance(error, EXPECTED))
                self._hub.submit([SourceDown(time=datetime.now(UTC), source=name, reason=told(error))])
            self.unstarted[name] = settings, status
        else:
            self.unstarted.pop(name, None)
            worker.start()

    def stop(self, workers: list[Worker]) -> None:
        for worker in workers:
            worker.source.stop()
        for worker in workers:
            worker.join()

    def is_done(self) -> bool:
        awaited = any(settings.kind not in ("file", "stdin") for settings, _ in self.unstarted.values())
        return not awaited and all(worker.ended and worker.source.finite for worker in self.workers.values())


def _is_stuck(worker: Worker) -> bool:
    return not worker.ended and time.monotonic() - worker.progressed > STUCK_SECONDS
