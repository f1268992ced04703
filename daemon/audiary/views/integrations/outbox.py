"""The events that one receiver is still owed. The journal is the queue, and a small file keeps the place in it."""

import contextlib
import os
import threading
from collections import deque
from datetime import UTC, datetime

import msgspec

from audiary import events as ev
from audiary.state import open_file
from audiary.views.context import ServiceContext
from audiary.wire.cursor import Cursor

PAGE = 100  # events; also the most that can come twice after a broken connection
QUEUED = 1000  # older ones are read from the journal
MOST_HELD = 100  # past this, the oldest is given up


class Place(msgspec.Struct):
    """All that is kept about a receiver."""

    journal: str
    seq: int
    v: int = 1
    held: list[int] = []  # the `seq` of earlier events that it is still to take
    faults: dict[str, str] = {}  # of each source, as it was last told
    spent: tuple[float, float] = (0.0, 0.0)  # of its quota, and when that was


class Outbox:
    """For one thread, which calls `owed`, delivers, and calls `sent`. A new receiver is owed nothing from the past."""

    def __init__(self, daemon: ServiceContext, name: str) -> None:
        self._journal = journal = daemon.journal
        self._opened, self._opened_seq = datetime.now(UTC), journal.seq
        self._file = open_file(daemon.state, f"sent-{name}")
        stored = os.pread(self._file, self._size(), 0)
        try:
            self.place = place = msgspec.json.decode(stored, type=Place)
        except msgspec.DecodeError:
            self.place = place = Place(journal.id, journal.seq)
        if place.journal != journal.id:
            place.journal, place.seq, place.held = journal.id, 0, []
        place.seq = min(place.seq, journal.seq)
        self.held = self._read_held()  # which hold up no other, and are offered again
        self.save()
        self._cursor = Cursor(place.seq)
        self._cursor.enter(journal.id, journal.seq)
        self._owed: list[ev.Event] = []
        self._published: deque[ev.Event] = deque(maxlen=QUEUED)
        self._lock = threading.Lock()
        self._erased = False
        self.news = threading.Event()  # set when `owed` may have more
        self._stop_listening = daemon.hub.listen(self._hear)

    def owed(self) -> list[ev.Event]:
        """The next events, which are the same until they are `sent`."""
        self.news.clear()
        with self._lock:
            if self._erased:  # what is held here may be gone from the journal, or have other times there
                self._erased, self._owed, self._cursor.seq = False, [], self.place.seq
                self.held = self._read_held()
                self._published.clear()
            # While the disk is full, this is the only way by which events come.
            while self._published and len(self._owed) < PAGE and not self._cursor.is_behind(self._published[0]):
                self._owed += filter(self._cursor.accept, [self._published.popleft()])
        while not self._owed and (seq := self._cursor.seq or 0) < self._journal.seq:
            self._owed += filter(self._cursor.accept, self._journal.reader.replay(seq, PAGE))
            if self._cursor.seq == seq:
                break
        return list(self._owed)

    def sent(self, count: int) -> None:
        """Be done with so many of the events that are owed."""
        if count:
            self.place.seq = self._owed[count - 1].seq
            del self._owed[:count]
            self.save()

    def save(self) -> None:
        self.place.held = [event.seq for event in self.held if event.durable]
        # In place and never synced, to spare an SD card. If it is lost, some events only come twice.
        with contextlib.suppress(OSError):
            os.pwrite(self._file, msgspec.json.encode(self.place).ljust(self._size()), 0)

    def waited(self, event: ev.Event) -> float:
        """Seconds. An old recording that is played to this daemon has not waited since it was made."""
        since = event.time if event.durable and event.seq <= self._opened_seq else max(event.time, self._opened)
        return (datetime.now(UTC) - since).total_seconds()

    def close(self) -> None:
        self._stop_listening()
        os.close(self._file)

    def _hear(self, event: ev.Event) -> None:
        if event.durable or not isinstance(event, ev.Level | ev.Heartbeat):
            with self._lock:
                self._erased |= isinstance(event, ev.Erased | ev.Redated)
                self._published.append(event)
            self.news.set()

    def _read_held(self) -> deque[ev.Event]:
        found = (event for seq in self.place.held for event in self._journal.reader.replay(seq - 1, 1)[:1])
        return deque((event for event in found if not isinstance(event, ev.EventsRemoved)), MOST_HELD)

    def _size(self) -> int:
        return os.fstat(self._file).st_size
