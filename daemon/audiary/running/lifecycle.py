"""Saying that the daemon has started or stopped. A crash can say nothing, so the next start does."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Literal

from audiary.errors import told
from audiary.events import DaemonStarted, DaemonStopped
from audiary.state import open_file
from audiary.station.host import Host

Ending = Literal["stop", "crash"]
ENDINGS: dict[bytes, Ending] = {b"stop": "stop", b"crash": "crash"}


@contextmanager
def announced(host: Host, asked_to_stop: Callable[[], bool]) -> Iterator[None]:
    if host.settings.only_files:  # they guard nothing, and are meant to end
        yield
        return
    host.write([DaemonStarted(time=datetime.now(UTC), after=_swap_ending(host, "crash"))])
    reason = "all its sources have ended"
    try:
        yield
    except Exception as error:
        reason = told(error)
        raise
    finally:
        host.write([DaemonStopped(time=datetime.now(UTC), reason=None if asked_to_stop() else reason)])
        _swap_ending(host, "stop")


def _swap_ending(host: Host, ending: Ending) -> Ending | None:
    """Note how the run has ended if nothing more is noted, and give the note before. In place, for a full disk."""
    before = b""
    with suppress(OSError), open(open_file(host.state, "last-run"), "r+b", buffering=0) as file:
        before = file.read().strip()
        os.pwrite(file.fileno(), ending.encode().ljust(8), 0)
    return ENDINGS.get(before)
