"""What a view that the daemon serves may see of it."""

from pathlib import Path
from typing import Any, Protocol

from audiary.client import Daemon
from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from audiary.modes import Modes
from audiary.settings import Settings
from audiary.status import SourceStatus, Status
from audiary.wire.hub import Hub
from audiary.wire.messages import Request


class ServiceContext(Protocol):
    """Safe on any thread. To change something, a view sends a request, as any client does."""

    settings: Settings
    state: Path
    reader: Reader
    journal: Journal
    hub: Hub
    modes: Modes

    @property
    def troubles(self) -> dict[str, str]:
        """Sentences for the status, by what they are about. They do not make the daemon unhealthy."""

    def status(self) -> Status: ...

    def sources(self) -> dict[str, SourceStatus]:
        """As in `status`, but cheaply. Empty until the daemon has started them."""

    def problems(self) -> list[str]:
        """Whatever makes the daemon unhealthy, in a few words each."""

    def spectrogram(self, source: str) -> tuple[int, bytes] | None:
        """As `Spectrum.picture`."""


class Send(Protocol):
    """As `running.host.send`, which can also serve a request while the daemon is stopped."""

    def __call__(self, state: Path, request: Request, reply: Any = Any) -> Any: ...


def send_to_daemon(state: Path, request: Request, reply: Any = Any) -> Any:
    return Daemon(state).request(request, reply, timeout=60)
