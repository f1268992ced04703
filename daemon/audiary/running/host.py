"""Sending a request to whoever writes to a state folder."""

from pathlib import Path
from typing import Any

import msgspec

from audiary.client import Daemon, NotRunning
from audiary.errors import AudiaryError
from audiary.settings import load_settings
from audiary.state import JOURNAL
from audiary.wire.messages import Request


def send(state: Path, request: Request, reply: Any = Any, *, config: str | None = None, timeout: float = 60) -> Any:
    """Have the folder's daemon handle a request or, if none is running, handle it here."""
    try:
        return Daemon(state).request(request, reply, timeout=timeout)
    except NotRunning:
        if not (state / JOURNAL).exists():
            raise AudiaryError(f"There is no journal in {state}; start `audiary run`, or give --state.") from None

    from audiary.journal.writer import Journal
    from audiary.running.handlers import HANDLERS
    from audiary.station.host import Host

    handler = next(each for each in HANDLERS if each.request is type(request))
    settings = load_settings(config)
    with Journal(state, settings.journal) as journal:
        journal.append(journal.left_open())
        answer = handler.handle(Host(settings, state, journal), request)
    return msgspec.json.decode(msgspec.json.encode(answer), type=reply)
