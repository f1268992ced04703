"""Keeps the diary's folder up to date while the daemon runs."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from pathlib import Path

from audiary import events
from audiary.errors import AudiaryError
from audiary.journal.reader import Reader
from audiary.settings.diary import FileFormat
from audiary.views.context import ServiceContext
from audiary.views.diary.days import at_hour, day_of, days_from
from audiary.views.diary.folder import Edited, file_of, read_listing, redate, write_day

log = logging.getLogger(__name__)

EVERY_SECONDS = 900.0
SETTLES_SECONDS = 3 * 3600.0  # after its end, a day's scenes and sounds may still be revised
LAST_SECONDS = 3.0  # for writing when the daemon stops
RENAMED_DAYS = 7  # how far back files follow a new name
RENAMES = (events.SoundNamed, events.CategoryNamed, events.SoundIgnored, events.SoundForgotten)


def serve(daemon: ServiceContext) -> AbstractContextManager[None] | None:
    folder = daemon.settings.diary.folder
    return Scribe(daemon, folder).running() if folder else None


def follow_moves(reader: Reader, event: events.Event) -> None:
    """For a subscriber. It mends the files that were written, whether or not the daemon still writes any."""
    if isinstance(event, events.Redated):
        try:
            redate(reader, event)
        except (AudiaryError, OSError) as error:
            log.warning("The diary was not written: %s", error)


class Scribe:
    def __init__(self, daemon: ServiceContext, folder: Path) -> None:
        self._daemon, self._folder = daemon, folder
        self._zone, self._formats = daemon.settings.zone, daemon.settings.diary.formats
        self._wake, self._stopping = threading.Event(), False
        self._renamed = 0.0
        self._told: set[str] = set()
        self._tried: dict[tuple[date, FileFormat], float] = {}  # also for days that get no file

    @contextmanager
    def running(self) -> Iterator[None]:
        thread = threading.Thread(target=self._run, name="diary")
        stop_listening = self._daemon.hub.listen(self._on_event)
        thread.start()
        try:
            yield
        finally:
            stop_listening()
            self._stopping = True
            self._wake.set()
            thread.join()

    def _on_event(self, event: events.Event) -> None:
        if isinstance(event, RENAMES):
            self._renamed = time.time()
            self._wake.set()
        elif isinstance(event, events.Redated):
            self._tried = {}
            self._wake.set()

    def _run(self) -> None:
        while not self._stopping:
            self._write_due()
            self._wake.wait(EVERY_SECONDS)
            self._wake.clear()
        self._write_due()

    def _write_due(self) -> None:
        """A folder that cannot be written, on a drive that is not mounted yet perhaps, is tried again next time."""
        try:
            began = time.monotonic()
            for day, format in self._due():
                if self._stopping and time.monotonic() > began + LAST_SECONDS:
                    return  # the next start catches up
                now = time.time()
                try:
                    write_day(self._daemon.reader, self._folder, day, self._zone, format)
                except Edited as error:
                    self._tell(error)
                self._tried[day, format] = now
        except (AudiaryError, OSError) as error:
            self._tell(error)

    def _due(self) -> Iterator[tuple[date, FileFormat]]:
        """The files that were never written, or may have changed since, latest first."""
        zone, files = self._zone, read_listing(self._daemon.state).files
        spans = [(each.first_heard, each.last_heard) for each in self._daemon.reader.sources()]
        heard = {day for a, b in spans if a and b for day in days_from(day_of(a, zone), day_of(b, zone))}
        for place, day in enumerate(sorted(heard, reverse=True)):
            changed = max(at_hour(day, 24, zone) + SETTLES_SECONDS, self._renamed * (place < RENAMED_DAYS))
            for format in self._formats:
                file = files.get(str(file_of(self._folder, day, format)))
                written = file.time if file and file.time <= time.time() else 0  # or else the clock was ahead
                if place == 0 or max(written, self._tried.get((day, format), 0)) < changed:
                    yield day, format

    def _tell(self, error: Exception) -> None:
        if str(error) not in self._told:
            self._told.add(str(error))
            log.warning("The diary was not written: %s", error)
