"""The daemon: a worker for each source around one journal and hub, and the loop that looks after them."""

import gc
import logging
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from copy import copy
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Literal, TypeVar

from threadpoolctl import threadpool_limits

from audiary.errors import AudiaryError
from audiary.events import Event, Heartbeat
from audiary.journal.rows import Saved
from audiary.journal.writer import Journal
from audiary.running.handlers import HANDLERS
from audiary.running.kernels import compiling_until, saying_if_compiling, warm_up
from audiary.running.refits import Refits
from audiary.running.services import SERVICES
from audiary.running.systemd import notify, watchdog_seconds
from audiary.running.taps import tap_parts
from audiary.running.worker import Worker
from audiary.settings import Settings
from audiary.settings.sources import SourceSettings, named
from audiary.sources import open_source
from audiary.sources.items import Source
from audiary.station.commands import Closed
from audiary.station.host import Host
from audiary.station.station import Station
from audiary.status import AskStatus, SourceStatus, Status
from audiary.taps.spectrum import Spectrum
from audiary.text import readable
from audiary.views.diary.service import follow_moves
from audiary.wire.hub import Hub

log = logging.getLogger(__name__)
T = TypeVar("T")

HEARTBEAT_SECONDS = 5.0
STUCK_SECONDS = 30.0  # a worker that has taken nothing for this long, not even `Idle`, stops the watchdog's pings
RETRY_SECONDS = 10.0  # before a live source whose worker failed gets a new one


class RunningDaemon(Host):
    """Make one with `open_daemon`, then call `run`."""

    running = True

    def __init__(self, settings: Settings, state: Path, journal: Journal, hub: Hub) -> None:
        super().__init__(settings, state, journal)
        self.hub = hub
        self.workers: dict[str, Worker] = {}
        self._started = datetime.now(UTC)
        self._refits = Refits()
        self._services: dict[str, ExitStack] = {}
        self._orders: SimpleQueue[Literal["stop", "reload", "look"]] = SimpleQueue()  # safe in a signal handler
        self._stopping = False
        self._changing = threading.Lock()  # so that no source ever has two stations

    def run(
        self,
        *,
        reread: Callable[[], Settings] | None = None,
        open_source: Callable[[SourceSettings], Source] = open_source,
        start: datetime | None = None,
    ) -> bool:
        """Listen until `stop`, or until every source has ended. Returns whether none failed.

        `reread` gives the settings for a reload, and `start` is when recordings begin.
        """
        self._open_source, self._start = open_source, start
        sources = [(each, open_source(each)) for each in named(self.settings.sources)]
        notify("STATUS=Loading the kernels")
        with saying_if_compiling(log.info), compiling_until(lambda: self._stopping):
            warm_up()
        if self._stopping:
            return True
        threadpool_limits(1)  # after the warm-up, which loads the libraries
        # Start-up put the collector off, and then cycles that hold arrays would pile up for days.
        gc.freeze()
        gc.set_threshold(700)
        with self._changing:
            self.workers = {each.name: self._worker(each, source, strict=True) for each, source in sources}
        for worker in self.workers.values():
            log.info("Listening to %s: %s", worker.name, worker.settings.shown)
            worker.start()
        notify("READY=1")
        try:
            self._look_after(reread or (lambda: self.settings))
        finally:
            notify("STOPPING=1")
            self._stop_workers(list(self.workers.values()))
            self.write(self.hub.left_open())  # by a worker that failed
        return all(worker.status.state != "failed" for worker in self.workers.values())

    def stop(self) -> None:
        self._stopping = True
        self._orders.put("stop")

    def reload(self) -> None:
        self._orders.put("reload")

    def status(self) -> Status:
        return Status(
            running=True,
            state=readable(self.state),
            pid=os.getpid(),
            started=self._started,
            endpoints=self.hub.endpoints,
            journal=self.journal.id,
            seq=self.journal.seq,
            journal_bytes=self.reader.size(),
            disk_full=self.hub.disk_full,
            mode=self.modes.status(time.time()),
            refits=self._refits.count,
            refit_seconds=self._refits.seconds,
            sources=list(self.sources().values()),
        )

    def sources(self) -> dict[str, SourceStatus]:
        return {name: copy(worker.status) for name, worker in list(self.workers.items())}

    def problems(self) -> list[str]:
        workers = list(self.workers.values())
        found = ["the disk is full"] * self.hub.disk_full + ["starting"] * (not workers)
        for worker in workers:
            if worker.status.state not in ("up", "done"):
                found.append(f"{worker.name} is {worker.status.state}")
            elif not worker.ended and time.monotonic() - worker.progressed > STUCK_SECONDS:
                found.append(f"{worker.name} is stuck")
        return found

    def spectrogram(self, source: str) -> tuple[int, bytes] | None:
        """The one look at a tap that skips the queue, so that the page answers even while a worker is stuck."""
        worker = self.workers.get(source)
        spectrum = worker.station.tap(Spectrum) if worker else None
        return spectrum.picture() if spectrum else None

    def write(self, events: Iterable[Event], saved: Iterable[Saved] = ()) -> None:
        self.hub.submit(list(events), saved=saved)
        self.hub.flush()

    def erase(self, start: datetime, end: datetime, source: str | None = None) -> None:
        self.hub.erase(start, end, source)

    def change(self, source: str, command: Callable[[Station], T]) -> T:
        with self._changing:
            try:
                if worker := self.workers.get(source):
                    with suppress(Closed):
                        return worker.change(command)
            finally:
                self.hub.flush()
            return super().change(source, command)

    def look(self, source: str, command: Callable[[Station], T]) -> T | None:
        if worker := self.workers.get(source):
            with suppress(Closed):
                return worker.station.commands.ask(command)
        return None

    def _open(self, stack: ExitStack) -> None:
        stack.callback(self._refits.close)
        self.write(self.journal.left_open())
        self.hub.listen(partial(follow_moves, self.reader))
        self.hub.handle(AskStatus, lambda _: self.status(), changes=False)
        for each in HANDLERS:
            self.hub.handle(each.request, partial(each.handle, self), changes=each.changes)
        self.hub.start_answering()
        for name in SERVICES:
            self._services[name] = stack.enter_context(ExitStack())
            self._start_service(name)
        stack.callback(self.hub.flush)  # so that the services get the last events

    def _start_service(self, name: str) -> None:
        if (service := SERVICES[name].make(self)) is not None:
            self._services[name].enter_context(service)

    def _worker(self, settings: SourceSettings, source: Source, *, strict: bool) -> Worker:
        station = Station(
            settings,
            self.settings,
            self.journal,
            self.state,
            tap_parts(),
            live=source.live,
            strict=strict,
            submit=self._refits.submit,
            modes=self.modes,
        )
        return Worker(settings, source, station, self.hub, partial(self._orders.put, "look"), self._start)

    def _start_worker(self, settings: SourceSettings, source: Source) -> None:
        with self._changing:
            self.write(self.hub.left_open(settings.name))
            self.workers[settings.name] = worker = self._worker(settings, source, strict=False)
        worker.start()

    def _stop_workers(self, workers: list[Worker]) -> None:
        for worker in workers:
            worker.source.stop()
        for worker in workers:
            worker.join()

    def _look_after(self, reread: Callable[[], Settings]) -> None:
        beat_at = 0.0
        while not all(worker.ended and worker.source.finite for worker in self.workers.values()):
            if (now := time.monotonic()) >= beat_at:
                beat_at = now + min(HEARTBEAT_SECONDS, watchdog_seconds() / 3)
                self._beat(now)
            try:
                order = self._orders.get(timeout=beat_at - now)
            except Empty:
                continue
            if order == "stop":
                return
            if order == "reload":
                notify("RELOADING=1")
                try:
                    self._apply(reread())
                except AudiaryError as error:
                    log.error("Could not reload: %s", error)
                notify("READY=1")

    def _beat(self, now: float) -> None:
        workers = list(self.workers.values())
        states = {worker.name: str(worker.status.state) for worker in workers}
        self.hub.submit(self.modes.follow_clock(time.time()))
        self.hub.submit([Heartbeat(time=datetime.now(UTC), sources=states)])
        notify("STATUS=" + ", ".join(f"{name} is {state}" for name, state in states.items()))
        if all(worker.ended or now - worker.progressed < STUCK_SECONDS for worker in workers):
            notify("WATCHDOG=1")
        for worker in workers:
            if worker.ended and not worker.source.finite and now - worker.progressed > RETRY_SECONDS:
                with _logged(worker.name):
                    self._start_worker(worker.settings, self._open_source(worker.settings))

    def _apply(self, settings: Settings) -> None:
        """Touch only what the new settings change, so that the other sources have no gap."""
        if self.hub.disk_full:
            raise AudiaryError("the disk is full, so what the sources have learned could not be saved.")
        old, wanted = self.settings, named(settings.sources)
        same_engine = (old.engine, old.tagger) == (settings.engine, settings.tagger)
        kept = {
            name: worker
            for name, worker in self.workers.items()
            # A file or a pipe cannot be opened again where it was left, so it keeps its engine.
            if worker.settings in wanted and (same_engine or worker.source.finite)
        }
        new = [(each, self._open_source(each)) for each in wanted if each.name not in kept]  # may refuse the reload
        self.settings = self.modes.settings = settings
        if (old.journal, old.publish) != (settings.journal, settings.publish):
            log.warning("Changes to [journal] and [publish] take effect at the next start.")
        self._stop_workers([worker for name, worker in self.workers.items() if name not in kept])
        self.workers = dict(kept)
        for worker in kept.values():
            worker.reload(settings)
        for each, source in new:
            with _logged(each.name):
                self._start_worker(each, source)
        for name, stack in self._services.items():
            if SERVICES[name].differs(old, settings):
                with _logged(name):
                    stack.close()
                    self._start_service(name)
        log.info("Reloaded the settings.")


@contextmanager
def _logged(name: str) -> Iterator[None]:
    """Once the daemon is listening, what one part cannot do must not stop the others."""
    try:
        yield
    except (AudiaryError, OSError) as error:
        log.error("%s: %s", name, error)


@contextmanager
def open_daemon(settings: Settings, state: Path) -> Iterator[RunningDaemon]:
    """Take the state folder, bind the sockets and start the services."""
    with (
        Journal(state, settings.journal) as journal,
        Hub(journal, settings.publish, answer=False) as hub,
        ExitStack() as stack,
    ):
        daemon = RunningDaemon(settings, state, journal, hub)
        daemon._open(stack)
        yield daemon
