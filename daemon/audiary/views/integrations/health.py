"""Telling a webhook once that a source is deaf, and once that it is back.

It goes by each source's state and by what the receiver was last told. The events will not do: every start and reload
repeats them, and a camera that reconnects makes a pair.
"""

import time
from collections.abc import Callable
from datetime import UTC, datetime

from msgspec.structs import replace

from audiary import events as ev
from audiary.status import SourceStatus
from audiary.views.context import ServiceContext
from audiary.views.integrations.outbox import Outbox
from audiary_pipeline.units import RATE

SETTLE_SECONDS = 10.0  # for which a change must last. Raising it delays the news, and passes over longer breaks
START_SECONDS = 30.0  # the same before a source is first heard, since the network or the sound server may start later
REFUSED_SECONDS = 60.0  # before news that was not taken is offered again
RECOVERY: dict[str, type[ev.Event]] = {"down": ev.SourceUp, "muted": ev.SourceUnmuted, "impaired": ev.SourceRepaired}
EVENTS: tuple[type[ev.Event], ...] = (ev.SourceDown, ev.SourceMuted, ev.SourceImpaired, *RECOVERY.values())


class Health:
    def __init__(self, daemon: ServiceContext, outbox: Outbox, watches: Callable[[str, str | None], bool]) -> None:
        self._daemon, self._outbox, self._watches = daemon, outbox, watches
        self._told = outbox.place.faults
        self._faulty: dict[str, tuple[float, float]] = {}  # when each source was first and last seen to be
        self._doubted: set[str] = set()
        self._news: dict[str, tuple[ev.Event, str]] = {}  # that is not yet taken, with the fault that it tells of
        self._due = 0.0

    def restarted(self) -> None:
        """Word that the daemon is back must not pass for word that its sources are."""
        self._doubted = {name for name, fault in self._told.items() if fault}

    def tell(self, send: Callable[[ev.Event, bool], bool]) -> None:
        """`send` takes an event and whether it is only a reminder, and says whether it was taken."""
        now = time.monotonic()
        for name, status in self._daemon.sources().items():
            fault, told = self._settled(status, now), self._told.get(name, "")
            is_news = fault != told or name in self._doubted
            if fault is not None and is_news and self._watches(name, status.place):
                self._news.setdefault(name, (self._event(status, fault, told), fault))
        for name, (event, fault) in list(self._news.items()) if now >= self._due else ():
            if send(event, fault == self._told.get(name)):
                del self._news[name]
                self._doubted.discard(name)
                self._told[name] = fault
                self._outbox.save()
            else:
                self._due = now + REFUSED_SECONDS

    def _settled(self, status: SourceStatus, now: float) -> str | None:
        """The source's fault, empty if it has none, or None while it is too soon to say."""
        name = status.name
        state = "down" if status.stuck or status.state == "failed" else status.state
        first, last = self._faulty.get(name, (now, now - 2 * SETTLE_SECONDS))
        if state in RECOVERY:
            self._faulty[name] = first, now
            return state if now - first >= (SETTLE_SECONDS if status.samples else START_SECONDS) else None
        # Only a lasting recovery starts the count again, or a source that keeps failing would never be told of.
        if state != "up" or now - last < SETTLE_SECONDS:
            return None
        self._faulty.pop(name, None)
        # After a restart, a muted source is up until its silence has lasted long enough.
        proof = self._daemon.settings.source(name).mute_seconds if self._told.get(name) == "muted" else 0
        return "" if status.samples / RATE >= proof + SETTLE_SECONDS else None

    def _event(self, status: SourceStatus, fault: str, told: str) -> ev.Event:
        journal, now = self._daemon.journal, datetime.now(UTC)
        reason = status.reason or "Audiary has stopped taking its audio"
        news = {
            "down": ev.SourceDown(time=now, reason=reason),
            "muted": ev.SourceMuted(time=now),
            "impaired": ev.SourceImpaired(time=now, reason=reason),
        }
        event = news[fault] if fault else RECOVERY[told](time=now)
        return replace(event, source=status.name, journal=journal.id, seq=journal.seq, durable=False)
