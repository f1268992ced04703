"""Whoever writes to a state folder: its daemon, or a command that is given while the daemon is stopped."""

from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from audiary.events import Event
from audiary.journal.rows import Saved
from audiary.journal.writer import Journal
from audiary.modes import Modes
from audiary.settings import Settings
from audiary.settings.sources import SourceSettings

if TYPE_CHECKING:
    from audiary.station.station import Station

T = TypeVar("T")


class Host:
    """All that a request's handler is given."""

    running = False

    def __init__(self, settings: Settings, state: Path, journal: Journal) -> None:
        self.settings, self.state, self.journal, self.reader = settings, state, journal, journal.reader
        self.modes = Modes(settings, state)

    def write(self, events: Iterable[Event], saved: Iterable[Saved] = ()) -> None:
        """Journal stamped events in one transaction, and wait for it."""
        self.journal.append(events, saved=saved)

    def erase(self, start: datetime, end: datetime, source: str | None = None) -> None:
        """Erase from the journal. Erase from the engines first."""
        self.journal.erase(start, end, source)

    def change(self, source: str, command: Callable[["Station"], T]) -> T:
        """Have a source's station run a command, and journal what it emitted along with its engine.

        While the command runs, the journal agrees with the engine. Look ids up in it, since a refit may have just
        merged them. May raise `UnreadableState`.
        """
        from audiary.station.station import Station  # which loads Numba

        source = self.reader.places().get(source, source)
        station = Station(SourceSettings(name=source), self.settings, self.journal, self.state, hearing=False)
        result = command(station)
        self.write(*station.take(save=True))
        return result

    def look(self, source: str, command: Callable[["Station"], T]) -> T | None:
        """Have a station that is listening run a command that changes nothing. None if there is no such station."""
        return None

    def between_stations(self, source: str, act: Callable[[], T]) -> T:
        """Act while the source's learned state is saved and has no station. It then goes on from what is saved."""
        return act()
