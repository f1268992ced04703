"""The daemon: a worker for each source around one journal and hub, and the loop that looks after them."""

import gc
import logging
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Literal, TypeVar

from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from audiary.errors import EXPECTED, AudiaryError, told
from audiary.events import Event, Heartbeat, SourceDown
from audiary.journal.rows import Saved
from audiary.journal.writer import Journal
from audiary.running.handlers import HANDLERS
from audiary.running.kernels import compiling_until, saying_if_compiling, warm_up
from audiary.running.memory import release_compiler, return_free_pages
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
from audiary.wall import steady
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
        self._made_with: dict[str, Settings] = {}  # the settings of each source's engine
        self._unstarted: dict[str, tuple[SourceSettings, SourceStatus]] = {}  # sources that have no worker, and should
        self._faults: dict[str, str] = {}  # by what failed
        self._retry_at = 0.0
        self._model_tried = _model_stamp(settings)
        self._started = steady()  # the wall clock may yet be corrected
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
        release_compiler()
        return_free_pages()
        notify("READY=1")
        try:
            self._look_after(reread or (lambda: self.settings))
        finally:
            notify("STOPPING=1")
            self._stop_workers(list(self.workers.values()))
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
            faults=self.faults(),
            refits=self._refits.count,
            refit_seconds=self._refits.seconds,
            sources=list(self.sources().values()),
        )

    def sources(self) -> dict[str, SourceStatus]:
        unstarted = {name: status for name, (_, status) in list(self._unstarted.items())}
        return {
            name: replace(each.status, stuck=_is_stuck(each)) for name, each in list(self.workers.items())
        } | unstarted

    def faults(self) -> list[str]:
        return [*self._faults.values(), *["an internal error kept some events out of the journal"] * self.hub.refusing]

    def problems(self) -> list[str]:
        workers = list(self.workers.values())
        found = ["the disk is full"] * self.hub.disk_full + ["starting"] * (not self.sources()) + self.faults()
        found += [f"{name} is failed" for name in list(self._unstarted)]
        for worker in workers:
            if worker.status.state not in ("up", "done"):
                found.append(f"{worker.name} is {worker.status.state}")
            elif _is_stuck(worker):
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

    def between_stations(self, source: str, act: Callable[[], T]) -> T:
        if self.hub.disk_full:
            raise AudiaryError("The disk is full, so what is learned cannot be saved. Free some space first.")
        done: Future[T] = Future()

        def make(worker: Worker) -> Station:
            try:
                done.set_result(act())
            except Exception as error:  # the source goes on as it was
                done.set_exception(error)
            return self._station(worker.settings, live=worker.source.live)

        with self._changing:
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

    def _station(self, source: SourceSettings, *, live: bool, strict: bool = False) -> Station:
        """A source that cannot take up new settings for its engine goes on with those that it had."""

        def make(settings: Settings) -> Station:
            station = Station(
                source,
                settings,
                self.journal,
                self.state,
                tap_parts(),
                live=live,
                strict=strict,
                submit=self._refits.submit,
                modes=self.modes,
            )
            self._made_with[source.name] = settings
            return station

        with self._noting_faults(f"the new settings of {source.name}", reraise=source.name not in self._made_with):
            return make(self.settings)
        old = self._made_with[source.name]
        return make(replace(self.settings, engine=old.engine, tagger=old.tagger))

    def _worker(self, settings: SourceSettings, source: Source, *, strict: bool = False) -> Worker:
        station = self._station(settings, live=source.live, strict=strict)
        return Worker(settings, source, station, self.hub, partial(self._orders.put, "look"), self._start)

    def _start_worker(self, settings: SourceSettings, source: Source | None = None) -> None:
        """One that cannot be started is down, and is tried again."""
        name = settings.name
        try:
            with self._changing:
                self.write(self.hub.left_open(name))
                self.workers[name] = worker = self._worker(settings, source or self._open_source(settings))
        except Exception as error:
            self.workers.pop(name, None)
            status = SourceStatus(name=name, input=settings.shown, state="failed", reason=told(error))
            if name not in self._unstarted:
                log.error("%s: %s", name, told(error), exc_info=not isinstance(error, EXPECTED))
                self.hub.submit([SourceDown(time=datetime.now(UTC), source=name, reason=told(error))])
            self._unstarted[name] = settings, status
        else:
            self._unstarted.pop(name, None)
            worker.start()

    def _stop_workers(self, workers: list[Worker]) -> None:
        for worker in workers:
            worker.source.stop()
        for worker in workers:
            worker.join()

    def _is_done(self) -> bool:
        awaited = any(settings.kind not in ("file", "stdin") for settings, _ in self._unstarted.values())
        return not awaited and all(worker.ended and worker.source.finite for worker in self.workers.values())

    def _look_after(self, reread: Callable[[], Settings]) -> None:
        beat_at = 0.0
        while not self._is_done():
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
        states = {name: str(source.state) for name, source in self.sources().items()}
        self.hub.submit(self.modes.follow_clock(time.time()))
        self.hub.submit([Heartbeat(time=datetime.now(UTC), sources=states)])
        notify("STATUS=" + ", ".join(f"{name} is {state}" for name, state in states.items()))
        if not any(map(_is_stuck, workers)):
            notify("WATCHDOG=1")
        for worker in workers:
            if worker.ended and not worker.source.finite and now - worker.progressed > RETRY_SECONDS:
                self._start_worker(worker.settings)
        if (stamp := _model_stamp(self.settings)) not in (None, self._model_tried) and not self.hub.disk_full:
            log.info("Found the model.")
            self._model_tried = stamp
            with self._noting_faults("the model"):
                self._apply(self.settings)
        if now >= self._retry_at:
            self._retry_at = now + RETRY_SECONDS
            for settings, _ in list(self._unstarted.values()):
                self._start_worker(settings)
            for name in self._services.keys() & self._faults.keys():
                self._restart_service(name)

    def _apply(self, settings: Settings) -> None:
        """Touch only what the new settings change, so that the other sources have no gap."""
        if self.hub.disk_full:
            raise AudiaryError("the disk is full, so what the sources have learned could not be saved.")
        old, wanted = self.settings, {each.name: each for each in named(settings.sources)}
        kept = {name: worker for name, worker in self.workers.items() if self._can_keep(worker, wanted, settings)}
        new = [(each, self._open_source(each)) for name, each in wanted.items() if name not in kept]  # may refuse
        self.settings = self.modes.settings = settings
        self._model_tried = _model_stamp(settings)
        if (old.journal, old.publish) != (settings.journal, settings.publish):
            log.warning("Changes to [journal] and [publish] take effect at the next start.")
        self._stop_workers([worker for name, worker in self.workers.items() if name not in kept])
        self.workers, self._unstarted = dict(kept), {}
        self._faults = {name: fault for name, fault in self._faults.items() if name in self._services}
        for name, worker in kept.items():
            if self._has_engine_for(worker, wanted[name], settings):
                worker.reload(settings)
                continue
            worker.settings = wanted[name]
            with self._changing, self._noting_faults(name):
                worker.replace_station(partial(self._station, wanted[name], live=False))
        for each, source in new:
            self._start_worker(each, source)
        for name in self._services:
            if SERVICES[name].differs(old, settings):
                self._restart_service(name)
        if self._faults or self._unstarted:
            log.warning("Reloaded only part of the settings.")
        else:
            log.info("Reloaded the settings.")

    def _has_engine_for(self, worker: Worker, source: SourceSettings, settings: Settings) -> bool:
        old = self._made_with[worker.name]
        same = (old.engine, old.tagger, worker.settings) == (settings.engine, settings.tagger, source)
        return same and bool(worker.station.model) == bool(settings.tagger.file)

    def _can_keep(self, worker: Worker, wanted: dict[str, SourceSettings], settings: Settings) -> bool:
        """A file or a pipe cannot be opened again where it was left, so it keeps its worker and changes its engine."""
        if not worker.source.finite:
            return worker.name in wanted and self._has_engine_for(worker, wanted[worker.name], settings)
        if not (source := next((each for each in wanted.values() if each.input == worker.settings.input), None)):
            return False
        if replace(wanted.get(worker.name, source), calibration_db=worker.settings.calibration_db) == worker.settings:
            return True
        if worker.ended:
            return False
        raise AudiaryError(f"{worker.name} is a file or a pipe, so a change to its [[sources]] needs a restart.")

    def _restart_service(self, name: str) -> None:
        with self._noting_faults(name):
            self._services[name].close()
            self._start_service(name)

    @contextmanager
    def _noting_faults(self, what: str, *, reraise: bool = False) -> Iterator[None]:
        """Once the daemon is listening, what one part cannot do must not stop the others, nor go unseen."""
        before = self._faults.pop(what, None)
        try:
            yield
        except Exception as error:
            if reraise:
                raise
            self._faults[what] = fault = f"{what} failed: {told(error)}"
            if fault != before:
                log.error("%s.", fault, exc_info=not isinstance(error, EXPECTED))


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


def _model_stamp(settings: Settings) -> tuple[Path, float] | None:
    """It changes when the model is fetched or mended."""
    try:
        return (model, model.stat().st_mtime) if (model := settings.tagger.file) else None
    except OSError:
        return None


def _is_stuck(worker: Worker) -> bool:
    return not worker.ended and time.monotonic() - worker.progressed > STUCK_SECONDS
