"""Where all events meet: journal first, then publish."""

import contextlib
import logging
import math
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Self, TypeVar

from msgspec import Raw
from msgspec.structs import replace

from audiary import events as ev
from audiary.errors import AudiaryError
from audiary.journal.rows import Saved
from audiary.journal.writer import Journal, NotWritten
from audiary.settings.publish import PublishSettings
from audiary.wire.messages import Replay, Replayed
from audiary.wire.server import Server
from audiary.wire.sockets import Sockets
from audiary.wire.subscriber import Subscriber

log = logging.getLogger(__name__)
T = TypeVar("T")

COMMIT_SPACING = 0.05  # seconds from one commit to the next, at least; what comes between them shares one
HURRY_SECONDS = 1.0  # for which a danger waits for the journal, which an erase may keep busy for a minute
LEVEL_WAIT = 10.0  # levels wait this long for another event to share a commit with
RETRY_SECONDS = 5.0
EXPIRY_SECONDS = 600.0
REFUSED_SECONDS = 3600.0  # for which the daemon counts as unhealthy after an internal error has lost something
MAX_HELD = 100_000  # events; past this, levels and occurrences are dropped, and past twice this, all
MAX_QUEUED = 10_000  # submissions; past this, a source that outruns the disk waits
ROUTINE = (ev.Level, ev.SoundStarted, ev.SoundEnded, ev.SoundRevised, ev.SoundRanked, ev.EpisodeEnded)


@dataclass
class Batch:
    events: list[ev.Event] = field(default_factory=list)
    saved: dict[str, Saved] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.events or self.saved)

    def halves(self) -> tuple["Batch", "Batch"]:
        if self.events and self.saved:
            return Batch(self.events), Batch(saved=self.saved)
        saved, half = list(self.saved.items()), (len(self.events) + len(self.saved)) // 2
        return Batch(self.events[:half], dict(saved[:half])), Batch(self.events[half:], dict(saved[half:]))


@contextlib.contextmanager
def _outliving_faults() -> Iterator[None]:
    """If the hub's thread ended, the daemon would look healthy and say nothing."""
    try:
        yield
    except Exception:
        log.exception("Some events could not be journalled")


class Hub:
    """Takes stamped events from any thread. Its own thread journals them, publishes them and tells the subscribers."""

    def __init__(self, journal: Journal, settings: PublishSettings = PublishSettings(), *, answer: bool = True) -> None:  # noqa: B008
        """Unless it is to `answer` at once, requests wait for `start_answering`, so handlers can be added first."""
        self.journal = journal
        self.disk_full = False
        self._inbox: queue.Queue[Batch | Callable[[], object] | None] = queue.Queue(MAX_QUEUED)
        self._subscribers: tuple[Subscriber, ...] = ()
        self._subscribers_lock = threading.Lock()
        self._pending = Batch()
        self._told_full: ev.Event | None = None
        self._hurried: set[int | None] = set()  # the ids of dangers that are not published yet
        self._publishing = threading.RLock()
        self._dropped = 0
        self._due = math.inf
        self._committed = -math.inf
        self._refused_at = -math.inf
        self._closed = False
        self._sockets = Sockets(journal.state, settings)
        self.endpoints = self._sockets.endpoints
        self._server = Server(self._sockets)
        self.handle = self._server.handle
        self.handle(Replay, self._replay, changes=False)
        self.start_answering = self._server.start
        if answer:
            self.start_answering()
        self._thread = threading.Thread(target=self._run, name="hub", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def refusing(self) -> bool:
        """Whether an internal error has lately kept something out of the journal."""
        return time.monotonic() < self._refused_at + REFUSED_SECONDS

    def submit(self, events: Iterable[ev.Event], *, saved: Iterable[Saved] = ()) -> None:
        """All of it goes into one transaction, but for events that say `durable=False`, which are only published."""
        if batch := Batch(list(events), {item.source: item for item in saved}):
            for event in batch.events:
                ev.encode(event)  # one that cannot be fails here, for its sender alone, and not in a shared commit
            self._inbox.put(batch)

    def hurry(self, danger: ev.Alert[datetime]) -> None:
        """Submit it. If the journal keeps it waiting, it is published meanwhile, as if the disk were full."""
        danger = replace(danger, id=self.journal.new_id("alert"))

        def overtake() -> None:
            with self._publishing:
                if danger.id in self._hurried and not self._closed:
                    self._publish_undurable([danger])

        self._hurried.add(danger.id)
        timer = threading.Timer(HURRY_SECONDS, overtake)
        timer.daemon = True
        timer.start()
        self.submit([danger])

    def flush(self) -> None:
        """Wait until all that was submitted is published, and journalled unless the disk is full."""
        self._call(self._commit)

    def listen(self, callback: Callable[[ev.Event], object]) -> Callable[[], None]:
        """Call back with each event as it is published, until the returned function is called."""
        subscriber = Subscriber(callback)

        def stop() -> None:
            with self._subscribers_lock:
                self._subscribers = tuple(other for other in self._subscribers if other is not subscriber)
            subscriber.put(None)

        with self._subscribers_lock:
            self._subscribers += (subscriber,)
        if self.disk_full and self._told_full:  # as it is from the start, before any webhook listens
            subscriber.put(self._told_full)
        return stop

    def left_open(self, source: str | None = None) -> list[ev.Event]:
        """As `Journal.left_open`, after all that was submitted, be it journalled or held."""
        self.flush()
        return self._call(lambda: self.journal.left_open(source, self._pending.events))

    def erase(self, start: datetime, end: datetime, source: str | None = None) -> None:
        """Remove a time range for good. First submit what the engines saved once they had dropped it."""

        def erase() -> None:
            self._commit()
            if self.disk_full:
                raise AudiaryError(
                    "Nothing was erased from the journal, since its disk is full. Free some space first."
                )
            self._publish(self.journal.remove(start, end, source))
            self.journal.scrub()

        self._call(erase)

    def close(self) -> None:
        if self._closed:
            return
        self._server.close()
        self._closed = True
        self._inbox.put(None)
        self._thread.join()
        self._sockets.close()
        deadline = time.monotonic() + 2
        for subscriber in self._subscribers:
            subscriber.put(None)
        for subscriber in self._subscribers:
            subscriber.thread.join(max(deadline - time.monotonic(), 0))

    def _call(self, function: Callable[[], T]) -> T:
        """Run a function on the hub's thread, after what was submitted before it."""
        if self._closed:
            raise AudiaryError("The daemon is stopping.")
        done: Future[T] = Future()

        def run() -> None:
            try:
                done.set_result(function())
            except Exception as error:
                done.set_exception(error)

        self._inbox.put(run)
        return done.result()

    def _replay(self, request: Replay) -> Replayed:
        events = self.journal.reader.replay(request.since, request.limit)
        id, seq = self.journal.reader.head()
        return Replayed(journal=id, seq=seq, events=[Raw(ev.encode(event)) for event in events])

    def _run(self) -> None:
        expiry = time.monotonic()
        while True:
            with contextlib.suppress(queue.Empty):
                first = self._inbox.get(timeout=max(min(self._due, expiry) - time.monotonic(), 0))
                for item in [first, *(self._inbox.get() for _ in range(self._inbox.qsize()))]:
                    if item is None:
                        return self._finish()
                    with _outliving_faults():
                        self._take(item) if isinstance(item, Batch) else item()
            with _outliving_faults():
                if time.monotonic() >= self._due:
                    self._commit()
                if time.monotonic() >= expiry:
                    expiry = time.monotonic() + EXPIRY_SECONDS
                    with contextlib.suppress(NotWritten):
                        self.journal.expire()

    def _finish(self) -> None:
        with _outliving_faults():
            self._commit()
        if self.disk_full:
            log.error("%d events never reached the journal, since its disk is full.", len(self._pending.events))

    def _take(self, batch: Batch) -> None:
        events = self.journal.named(batch.events)
        durable = [event for event in events if event.durable]
        self._publish_undurable(events if self.disk_full else (event for event in events if not event.durable))
        self._pending.saved |= batch.saved
        if self.disk_full:
            self._hold(durable)
        elif durable or batch.saved:
            self._pending.events += durable
            can_wait = not batch.saved and all(type(event) is ev.Level for event in durable)
            self._due = min(self._due, time.monotonic() + LEVEL_WAIT if can_wait else self._committed + COMMIT_SPACING)

    def _hold(self, events: list[ev.Event]) -> None:
        for event in events:
            if len(self._pending.events) < MAX_HELD * (1 if isinstance(event, ROUTINE) else 2):
                self._pending.events.append(event)
            else:
                self._dropped += 1

    def _commit(self) -> None:
        self._due = math.inf
        if not self._pending:
            return
        parts, self._pending = [self._pending], Batch()
        if self.disk_full:
            held = len(parts[0].events)
            parts[0].events.append(ev.DiskRecovered(time=datetime.now(UTC), held=held, dropped=self._dropped))
        written: list[ev.Event] = []
        while parts:
            part = parts.pop()
            try:
                written += self._write(part)
            except NotWritten as error:
                return self._put_off([part, *reversed(parts)], error)
            except Exception as error:
                # Something in it is at fault, and must not take the rest with it.
                if len(part.events) + len(part.saved) > 1:
                    parts += reversed(part.halves())
                else:
                    self._refuse(part, error)
        if self.disk_full:
            log.warning("The journal can be written again: %d events were held, and %d dropped.", held, self._dropped)
            self.disk_full, self._dropped = False, 0  # first, so that whoever hears the news finds it true
            # The others were published once already, and a second time would ring every alarm again.
            self._publish(event for event in written if isinstance(event, ev.DiskRecovered))

    def _write(self, batch: Batch) -> list[ev.Event]:
        written = self.journal.write(batch.events, saved=batch.saved.values())
        self._committed = time.monotonic()
        if not self.disk_full:
            self._publish(written)
        return written

    def _put_off(self, parts: list[Batch], error: NotWritten) -> None:
        for part in parts:
            self._pending.events += (event for event in part.events if not isinstance(event, ev.DiskRecovered))
            self._pending.saved |= part.saved
        self._due = time.monotonic() + RETRY_SECONDS
        if not self.disk_full:
            self.disk_full = True
            log.error("%s Listening goes on, and events are held in memory meanwhile.", error)
            self._pending.events.append(ev.DiskFull(time=datetime.now(UTC), reason=str(error)))
            self._told_full = replace(
                self._pending.events[-1], durable=False, seq=self.journal.seq, journal=self.journal.id
            )
            self._publish_undurable(self._pending.events)

    def _refuse(self, single: Batch, error: Exception) -> None:
        """It is still published, since it may be an alert."""
        what = ev.topic(single.events[0]) if single.events else f"what {next(iter(single.saved))} has learned"
        if time.monotonic() > self._refused_at + REFUSED_SECONDS:
            log.error("Could not journal %s", what, exc_info=error)
        self._refused_at = time.monotonic()
        if not self.disk_full:
            self._publish_undurable(single.events)

    def _publish_undurable(self, events: Iterable[ev.Event]) -> None:
        self._publish(replace(event, durable=False, seq=self.journal.seq, journal=self.journal.id) for event in events)

    def _publish(self, events: Iterable[ev.Event]) -> None:
        for event in events:
            frames = ev.topic(event).encode(), ev.encode(event)
            with self._publishing:
                if type(event) is ev.Alert:
                    self._hurried.discard(event.id)
                for publisher in self._sockets.publishers:
                    publisher.send_multipart(frames)
                for subscriber in self._subscribers:
                    subscriber.put(event)
