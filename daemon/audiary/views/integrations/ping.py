"""Calling a monitor while all is well. Its silence tells of what nothing here can: a power cut, or a lost network."""

import time
from contextlib import AbstractContextManager

from audiary.errors import AudiaryError
from audiary.settings.integrations import PingSettings
from audiary.views.context import ServiceContext
from audiary.views.integrations.calling import Caller
from audiary.views.integrations.courier import Courier, Undelivered, running

LOOK_SECONDS = 1.0  # so that a ping that a brief fault held back is not a whole period late


def serve(daemon: ServiceContext, settings: PingSettings) -> AbstractContextManager[None]:
    return running([Pinger(daemon, settings)])


def ping_once(settings: PingSettings) -> None:
    try:
        _ping(Caller(settings, settings.shown))
    except Undelivered as error:
        raise AudiaryError(f"Cannot ping {settings.shown}: {error}.") from None


class Pinger(Courier):
    again = "It is tried again"

    def __init__(self, daemon: ServiceContext, settings: PingSettings) -> None:
        super().__init__(daemon, f"The ping ({settings.shown})")
        self._caller, self._seconds = Caller(settings, self.name), settings.seconds

    def deliver(self) -> None:
        due = 0.0
        while not self.stopping.wait(max(due - time.monotonic(), LOOK_SECONDS)):
            # A webhook that fails cannot report itself, so its trouble counts too.
            if not (self._daemon.problems() or self._daemon.troubles.keys() - {self.name}):
                due = time.monotonic() + self._seconds
                _ping(self._caller)
                self.succeeded()


def _ping(caller: Caller) -> None:
    with caller.call("GET", headers={"user-agent": "Audiary"}) as response:  # all that older Uptime Kumas take
        if not response.is_success:
            raise Undelivered(f"it answered {response.status_code}")
        if next(response.iter_bytes(), b"").startswith(b"OK (not found)"):  # Healthchecks says so with status 200
            raise Undelivered("it has no such check")
