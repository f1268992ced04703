"""Whoever writes to a state folder: its daemon, or a command that is given while the daemon is stopped."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import msgspec

from audiary.client import Daemon, NotRunning
from audiary.errors import AudiaryError
from audiary.events import Event
from audiary.journal.rows import Saved
from audiary.journal.writer import Journal
from audiary.running import parts
from audiary.settings import Settings, load_settings
from audiary.settings.sources import SourceSettings
from audiary.state import JOURNAL
from audiary.wire.messages import Request

if TYPE_CHECKING:
    from audiary.station.station import Listener


class Host:
    running = False

    def __init__(self, settings: Settings, state: Path, journal: Journal) -> None:
        self.settings, self.state, self.journal, self.reader = settings, state, journal, journal.reader

    def write(self, events: Iterable[Event], saved: Iterable[Saved] = ()) -> None:
        """Journal stamped events in one transaction, and wait for it."""
        self.journal.append(events, saved=saved)

    def erase(self, start: datetime, end: datetime, source: str | None = None) -> None:
        """Erase from the journal. Erase from the engines first."""
        self.journal.erase(start, end, source)

    @contextmanager
    def listener(self, name: str) -> Iterator["Listener"]:
        """Lend a source's listener. Afterwards what it was told to `emit` is journalled, along with its engine."""
        from audiary.station.station import Listener

        listener = Listener(SourceSettings(name=name), self.settings, self.journal, self.state, hearing=False)
        yield listener
        self.write(*listener.take(save=True))


def send(state: Path, request: Request, reply: Any = Any, *, config: str | None = None, timeout: float = 60) -> Any:
    """Have the folder's daemon handle a request or, if none is running, handle it here."""
    try:
        return Daemon(state).request(request, reply, timeout=timeout)
    except NotRunning:
        if not (state / JOURNAL).exists():
            raise AudiaryError(f"There is no journal in {state}; start `audiary run`, or give --state.") from None
    handler = next(each for each in parts.HANDLERS if each.request.endswith(f":{type(request).__name__}"))
    settings = load_settings(config)
    with Journal(state, settings.journal) as journal:
        journal.append(journal.left_open())
        answer = resolve_name(handler.target)(Host(settings, state, journal), request)
    return msgspec.json.decode(msgspec.json.encode(answer), type=reply)
