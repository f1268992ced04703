"""Keeps the diary's folder up to date while the daemon runs."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from audiary import events
from audiary.diary.days import at_hour, day_of, days_from
from audiary.errors import AudiaryError

if TYPE_CHECKING:
    from audiary.running.daemon import RunningDaemon

log = logging.getLogger(__name__)

EVERY_SECONDS = 900.0
SETTLES_SECONDS = 3 * 3600.0  # after its end, a day's scenes and sounds may still be revised
RENAMED_DAYS = 7  # how far back files follow a new name
RENAMES = (events.SoundNamed, events.CategoryNamed, events.SoundIgnored, events.SoundForgotten)


def serve(daemon: "RunningDaemon") -> AbstractContextManager[None] | None:
    folder = daemon.settings.diary.folder
    return Scribe(daemon, folder).running() if folder else None


class Scribe:
    def __init__(self, daemon: "RunningDaemon", folder: Path) -> None:
        self._daemon, self._folder = daemon, folder
        self._zone, self._formats = daemon.settings.zone, daemon.settings.diary.formats
        self._wake, self._stopping = threading.Event(), False
        self._renamed = 0.0
        self._told: set[str] = set()
        self._empty: set[date] = set()

    @contextmanager
    def running(self) -> Iterator[None]:
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            # A drive that is not mounted yet must not keep the daemon from listening.
            self._tell(error)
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

    def _run(self) -> None:
        while not self._stopping:
            self._write_due()
            self._wake.wait(EVERY_SECONDS)
            self._wake.clear()
        self._write_due()

    def _write_due(self) -> None:
        from audiary.diary.folder import Edited, write_day

        try:
            began = time.monotonic()
            for day in self._due():
                if self._stopping and time.monotonic() > began + 5:
                    return  # the next start catches up
                try:
                    if not write_day(
                        self._daemon.state, self._daemon.reader, self._folder, day, self._zone, self._formats
                    ):
                        self._empty.add(day)
                except Edited as error:
                    self._tell(error)
        except (AudiaryError, OSError) as error:
            self._tell(error)

    def _due(self) -> list[date]:
        """The days that were never written, or may have changed since, latest first."""
        from audiary.diary.folder import file_of, written

        sources, zone, files = self._daemon.reader.sources(), self._zone, written(self._daemon.state)
        spans = [(each.first_heard, each.last_heard) for each in sources if each.first_heard and each.last_heard]
        heard = sorted({day for a, b in spans for day in days_from(day_of(a, zone), day_of(b, zone))}, reverse=True)

        def stale(place: int, day: date) -> bool:
            changed = max(at_hour(day, 24, zone) + SETTLES_SECONDS, self._renamed if place < RENAMED_DAYS else 0)
            found = [files.get(str(file_of(self._folder, day, format))) for format in self._formats]
            return place == 0 or (day not in self._empty and any(not each or each.time < changed for each in found))

        return [day for place, day in enumerate(heard) if stale(place, day)]

    def _tell(self, error: Exception) -> None:
        if str(error) not in self._told:
            self._told.add(str(error))
            log.warning("The diary was not written: %s", error)
