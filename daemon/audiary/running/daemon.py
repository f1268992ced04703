"""The daemon: a worker for each source around one journal and hub, and the loop that looks after them."""

import gc
import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Literal, TypeVar

from threadpoolctl import threadpool_limits

from audiary.describing import alert_headline
from audiary.errors import AudiaryError
from audiary.events import Alert, Event, Heartbeat
from audiary.journal.rows import Saved
from audiary.journal.writer import Journal
from audiary.running.faults import Faults
from audiary.running.handlers import HANDLERS
from audiary.running.kernels import compiling_until, saying_if_compiling, warm_up
from audiary.running.lifecycle import announced
from audiary.running.memory import release_compiler, return_free_pages
from audiary.running.reloading import Reload
from audiary.running.services import SERVICES
from audiary.running.supervisor import RETRY_SECONDS, Supervisor
from audiary.running.systemd import notify, watchdog_seconds
from audiary.running.worker import Worker
from audiary.settings import Settings
from audiary.settings.sources import SourceSettings, gathered
from audiary.sources import open_source
from audiary.sources.items import Source
from audiary.station.commands import Closed
from audiary.station.host import Host
from audiary.station.station import Station
from audiary.status import AskStatus, SourceStatus, Status
from audiary.taps.spectrum import Spectrum
from audiary.text import readable
from audiary.views.diary.service import follow_moves
from audiary.views.integrations.services import misspelt_topics
from audiary.wall import steady
from audiary.wire.hub import Hub

log = logging.getLogger(__name__)
T = TypeVar("T")

HEARTBEAT_SECONDS = 5.0


class RunningDaemon(Host):
    """Make one with `open_daemon`, then call `run`."""

    running = True

    def __init__(self, settings: Settings, state: Path, journal: Journal, hub: Hub) -> None:
        super().__init__(settings, state, journal)
        self.hub = hub
        self._faults = Faults()
        self.troubles = Faults()  # for the status alone, since all that was listening still is
        self._retry_at = 0.0
        self._model_tried = _model_stamp(settings)
        self._started = steady()  # the wall clock may yet be corrected
        self._services: dict[str, ExitStack] = {}
        self._orders: SimpleQueue[Literal["stop", "reload", "look"]] = SimpleQueue()  # safe in a signal handler
        self._stopping = False
        self._supervisor = Supervisor(self, hub, self._faults, partial(self._orders.put, "look"))

    @property
    def workers(self) -> dict[str, Worker]:
        return self._supervisor.workers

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
        self._supervisor.open_source = open_source
        sources = [(each, self._supervisor.open(each)) for each in gathered(self.settings.sources)]
        notify("STATUS=Loading the kernels")
        with saying_if_compiling(log.info), compiling_until(lambda: self._stopping):
            warm_up()
        if self._stopping:
            return True
        threadpool_limits(1)  # after the warm-up, which loads the libraries
        # Start-up put the collector off, and then cycles that hold arrays would pile up for days.
        gc.freeze()
        gc.set_threshold(700)
        self._supervisor.begin(sources, start)
        release_compiler()
        return_free_pages()
        with announced(self, lambda: self._stopping):
            notify("READY=1")
            try:
                self._look_after(reread or (lambda: self.settings))
            finally:
                notify("STOPPING=1")
                self._supervisor.stop(list(self.workers.values()))
                self.write(self.hub.left_open())  # by a worker that failed
        return all(source.state != "failed" for source in self.sources().values())

    def stop(self) -> None:
        self._stopping = True
        self._orders.put("stop")

    def reload(self) -> None:
        self._orders.put("reload")

    def status(self) -> Status:
        models = (worker.station.model for worker in list(self.workers.values()))
        return Status(
            running=True,
            state=readable(self.state),
            pid=os.getpid(),
            started=datetime.now(UTC) - timedelta(seconds=steady() - self._started),
            endpoints=self.hub.endpoints,
            model=next(map(readable, filter(None, models)), None),
            model_enabled=self.settings.tagger.enabled,
            journal=self.journal.id,
            seq=self.journal.seq,
            journal_bytes=self.reader.size(),
            disk_full=self.hub.disk_full,
            mode=self.modes.status(time.time()),
            faults=[*self.faults(), *self.troubles.values(), *misspelt_topics(self)],
            refits=self._supervisor.refits.count,
            refit_seconds=self._supervisor.refits.seconds,
            sources=list(self.sources().values()),
        )

    def sources(self) -> dict[str, SourceStatus]:
        return self._supervisor.sources()

    def faults(self) -> list[str]:
        return [*self._faults.values(), *["an internal error kept some events out of the journal"] * self.hub.refusing]

    def problems(self) -> list[str]:
        sources = self.sources()
        found = ["the disk is full"] * self.hub.disk_full + ["starting"] * (not sources) + self.faults()
        for name, source in sources.items():
            if source.state not in ("up", "done"):
                found.append(f"{name} is {source.state}")
            elif source.stuck:
                found.append(f"{name} is stuck")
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
        source = self.reader.places().get(source, source)
        with self._supervisor.changing:
            try:
                if worker := self.workers.get(source):
                    with suppress(Closed):
                        return worker.change(command)
            finally:
                self.hub.flush()
            return super().change(source, command)

    def between_stations(self, source: str, act: Callable[[], T]) -> T:
        if self.hub.disk_full:
            raise AudiaryError("The disk is full, so what is learned cannot be saved. Free some space first.")
        done: Future[T] = Future()

        def make(worker: Worker) -> Station:
            try:
                done.set_result(act())
            except Exception as error:  # the source goes on as it was
                done.set_exception(error)
            return self._supervisor.station(worker.settings, live=worker.source.live)

        with self._supervisor.changing:
            if worker := self.workers.get(source):
                worker.replace_station(partial(make, worker))
            self.hub.flush()
            return done.result() if done.done() else act()

    def look(self, source: str, command: Callable[[Station], T]) -> T | None:
        if worker := self.workers.get(source):
            with suppress(Closed):
                return worker.station.commands.ask(command)
        return None

    def _open(self, stack: ExitStack) -> None:
        stack.callback(self._supervisor.refits.close)
        self.write(self.journal.left_open())
        self.hub.listen(partial(follow_moves, self.reader))
        self.hub.listen(_log_danger)
        self.hub.handle(AskStatus, lambda _: self.status(), changes=False)
        for each in HANDLERS:
            self.hub.handle(each.request, partial(each.handle, self), changes=each.changes)
        self.hub.start_answering()
        for name in SERVICES:
            self._services[name] = stack.enter_context(ExitStack())
            self._start_service(name)
        stack.callback(self.hub.flush)  # so that the services get the last events

    def _start_service(self, name: str) -> None:
        """It is made before its predecessor ends, which therefore goes on if the new settings are of no use."""
        service = SERVICES[name].make(self)
        self._services[name].close()
        if service is not None:
            self._services[name].enter_context(service)

    def _look_after(self, reread: Callable[[], Settings]) -> None:
        beat_at = 0.0
        while not self._supervisor.is_done():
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
                self.troubles.pop("the reload", None)  # so that each refusal is logged
                with self.troubles.noting("the reload"):
                    self._apply(reread())
                notify("READY=1")

    def _beat(self, now: float) -> None:
        sources = self.sources()
        states = {name: str(source.state) for name, source in sources.items()}
        self.hub.submit(self.modes.follow_clock(time.time()))
        self.hub.submit([Heartbeat(time=datetime.now(UTC), sources=states)])
        notify("STATUS=" + ", ".join(f"{name} is {state}" for name, state in states.items()))
        if not any(source.stuck for source in sources.values()):
            notify("WATCHDOG=1")
        self._supervisor.restart_failed(now)
        if (stamp := _model_stamp(self.settings)) not in (None, self._model_tried) and not self.hub.disk_full:
            log.info("Found the model.")
            self._model_tried = stamp
            with self._faults.noting("the model"):
                self._apply(self.settings)
        if now >= self._retry_at:
            self._retry_at = now + RETRY_SECONDS
            return_free_pages()
            self._supervisor.retry_unstarted()
            for name in self._services.keys() & self._faults.keys():
                self._restart_service(name)

    def _apply(self, settings: Settings) -> None:
        if self.hub.disk_full:
            raise AudiaryError("the disk is full, so what the sources have learned could not be saved.")
        old, reload = self.settings, Reload(self._supervisor, settings)
        self.settings = self.modes.settings = settings
        self._model_tried = _model_stamp(settings)
        if (old.journal, old.publish) != (settings.journal, settings.publish):
            log.warning("Changes to [journal] and [publish] take effect at the next start.")
        for name in self._faults.keys() - self._services.keys():
            del self._faults[name]
        reload.apply(self._faults)
        for name in self._services:
            if SERVICES[name].differs(old, settings):
                self._restart_service(name)
        if self._faults or self._supervisor.unstarted:
            log.warning("Reloaded only part of the settings.")
        else:
            log.info("Reloaded the settings.")

    def _restart_service(self, name: str) -> None:
        with self._faults.noting(name):
            self._start_service(name)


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


def _log_danger(event: Event) -> None:
    if isinstance(event, Alert) and event.reason == "danger":
        log.warning(
            "%s: danger%s: %s",
            event.room or event.source,
            "" if event.urgent else ", not urgent",
            alert_headline(event),
        )


def _model_stamp(settings: Settings) -> tuple[Path, float] | None:
    """It changes when the model is fetched or mended."""
    try:
        return (model, model.stat().st_mtime) if (model := settings.tagger.file) else None
    except OSError:
        return None
