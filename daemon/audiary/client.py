"""A daemon's events as typed objects, each once and in order, and requests to it.

for event in listen(topics=["alert"]):
    print(event.time, event.source)
"""

import logging
import os
import queue
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import zmq
from zmq.utils.monitor import recv_monitor_message

from audiary import events as ev
from audiary import state as folder
from audiary.errors import AudiaryError
from audiary.journal.reader import NoJournal, Reader
from audiary.snapshot import AskSnapshot, Snapshot, snapshot
from audiary.wire import keys
from audiary.wire.cursor import Cursor, Since
from audiary.wire.messages import Replay, Replayed, Reply, Request
from audiary.wire.sockets import Socket, tcp_endpoints

log = logging.getLogger(__name__)

SILENCE_MS = 500  # after this, ask whether something was missed
REPLAY_TIMEOUT = 5.0


class NotRunning(AudiaryError):
    """No daemon answers."""


class Daemon:
    """A daemon, known by its state folder or by the tcp endpoint that it publishes on.

    For CURVE, `server_key` is the daemon's public key or its file, and `secret_key` is this client's .key_secret file.
    """

    def __init__(
        self,
        where: Path | str | None = None,
        *,
        server_key: Path | str | None = None,
        secret_key: Path | str | None = None,
    ) -> None:
        self.where = str(where or folder.default_state())
        self.state = None if "://" in self.where else Path(os.path.expanduser(self.where))
        if self.where.startswith("ipc://"):
            raise AudiaryError(f"Give the daemon's state folder instead of {self.where}, so that nothing is missed.")
        self.endpoints = folder.endpoints(self.state) if self.state else tcp_endpoints(self.where)
        if bool(server_key) != bool(secret_key):
            raise AudiaryError("CURVE needs both the daemon's public key and this client's secret key.")
        self._keys = (keys.public(server_key), *keys.pair(secret_key)) if server_key and secret_key else None

    def request(self, request: Request, reply_type: Any = Any, timeout: float = 10.0) -> Any:
        """Send a request and return its result. A refusal is raised as `AudiaryError`."""
        if self.state and not folder.is_running(self.state):
            raise NotRunning(f"No daemon is running on {self.state}. Start one with `audiary run`.")
        trouble = zmq.EVENT_HANDSHAKE_FAILED_AUTH | zmq.EVENT_DISCONNECTED
        with self._socket(zmq.REQ) as socket, socket.get_monitor_socket(trouble) as monitor:
            try:
                socket.connect(self.endpoints.requests)
                socket.send(msgspec.json.encode(request))
                ready = zmq.select([socket, monitor], [], [], timeout)[0]
                if not ready:
                    late = AudiaryError if self.state else NotRunning
                    raise late(f"The daemon did not answer on {self.endpoints.requests} within {timeout:g} s.")
                if socket not in ready and not socket.poll(100):
                    if recv_monitor_message(monitor)["event"] == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
                        raise AudiaryError(f"{self.where} refuses this key. Add it to the daemon's allowed_clients.")
                    causes = "" if self.state else ", or the keys are wrong or missing"
                    raise NotRunning(f"The daemon at {self.where} hung up: it stopped{causes}.")
                reply = msgspec.json.decode(socket.recv(), type=Reply)
            finally:
                socket.disable_monitor()
        if not reply.ok:
            raise AudiaryError(reply.error)
        return msgspec.json.decode(reply.result, type=reply_type)

    def snapshot(self) -> Snapshot:
        """The present sounds, names, scenes and mode. Pass it to `listen` as `since` to get every later change."""
        return snapshot(Reader(self.state)) if self.state else self.request(AskSnapshot(), Snapshot)

    def events(
        self, *, since: Since = None, follow: bool = True, stop: threading.Event | None = None
    ) -> Iterator[ev.Event]:
        """See `listen`."""
        cursor = Cursor(since)
        if since is None and self.state:
            try:
                cursor.journal, cursor.seq = Reader(self.state).head()
            except NoJournal:
                cursor.seq = 0
        return self._follow(cursor, stop or threading.Event()) if follow else self._catch_up(cursor)

    def _follow(self, cursor: Cursor, stop: threading.Event) -> Iterator[ev.Event]:
        away = False

        def catch_up() -> Iterator[ev.Event]:
            nonlocal away
            try:
                yield from self._catch_up(cursor)
                away = False
            except NoJournal:
                return
            except NotRunning as error:
                if not away:
                    log.warning("%s Still trying.", error)
                away = True

        with self._socket(zmq.SUB) as socket:
            socket.subscribe(b"")  # to everything, or a missed event could not be told from an unwanted one
            socket.heartbeat_ivl = 10_000  # notices a daemon whose machine lost power
            socket.heartbeat_timeout = 30_000
            socket.connect(self.endpoints.events)
            yield from catch_up()
            while not stop.is_set():
                event = ev.decode(socket.recv_multipart()[-1]) if socket.poll(SILENCE_MS) else None
                if event is None or cursor.is_behind(event):
                    yield from catch_up()
                if event and cursor.accept(event):
                    yield event

    def _catch_up(self, cursor: Cursor) -> Iterator[ev.Event]:
        while True:
            journal, latest, events = self._replay(cursor.seq or 0, 0 if cursor.seq is None else 1000)
            if cursor.journal is None and (cursor.seq or 0) > latest:
                log.warning("The journal of %s ends at %d, short of %d.", self.where, latest, cursor.seq)
            if cursor.enter(journal, latest):
                continue
            yield from filter(cursor.accept, events)
            if not events or events[-1].seq >= latest:
                return

    def _replay(self, since: int, limit: int) -> tuple[str, int, list[ev.Event]]:
        if self.state:
            reader = Reader(self.state)
            events = reader.replay(since, limit)
            return *reader.head(), events
        page = self.request(Replay(since=since, limit=limit), Replayed, REPLAY_TIMEOUT)
        return page.journal, page.seq, [ev.decode(event) for event in page.events]

    def _socket(self, kind: int) -> Socket:
        if self.state and self.state.exists():
            folder.check_socket_folder(self.state)
        socket: Socket = zmq.Context.instance().socket(kind)
        socket.linger = 0
        socket.ipv6 = "[" in self.where
        if self._keys and not self.state:
            socket.curve_serverkey, socket.curve_publickey, socket.curve_secretkey = self._keys
        return socket


def listen(
    *daemons: Daemon | Path | str,
    topics: Iterable[str] = (),
    since: Since = None,
    follow: bool = True,
    stop: threading.Event | None = None,
) -> Iterator[ev.Event]:
    """The events of these daemons (by default the user's own), through slow reading, restarts and a new journal.

    `topics` are prefixes of `TYPE/SOURCE/`. `since` is the `seq`, or better the event or the snapshot, to start
    after; with None it starts from now. With `follow` false it ends at the end of the journal; otherwise it waits for
    more, and for a daemon that is away, until `stop` is set.
    """
    return (event for _, event in listen_each(*daemons, topics=topics, since=since, follow=follow, stop=stop))


def listen_each(
    *daemons: Daemon | Path | str,
    topics: Iterable[str] = (),
    since: Since = None,
    follow: bool = True,
    stop: threading.Event | None = None,
) -> Iterator[tuple[Daemon, ev.Event]]:
    """Like `listen`, with the daemon that each event came from."""
    prefixes = (topics,) if isinstance(topics, str) else tuple(topics)
    for topic in prefixes:
        if not ev.is_topic(topic):
            raise AudiaryError(f"No event's topic starts with {topic!r}. The types are: {', '.join(sorted(ev.TYPES))}.")
    known = [each if isinstance(each, Daemon) else Daemon(each) for each in daemons] or [Daemon()]
    stop = stop or threading.Event()
    if len(known) == 1 or not follow:
        streams = {daemon: daemon.events(since=since, follow=follow, stop=stop) for daemon in known}
        pairs: Iterator[tuple[Daemon, ev.Event]] = ((d, event) for d, stream in streams.items() for event in stream)
    else:
        done = threading.Event()
        pairs = _interleave({daemon: daemon.events(since=since, stop=done) for daemon in known}, stop, done)
    return (pair for pair in pairs if ev.matches(pair[1], prefixes))


def _interleave(
    streams: dict[Daemon, Iterator[ev.Event]], stop: threading.Event, done: threading.Event
) -> Iterator[tuple[Daemon, ev.Event]]:
    """A thread for each daemon, so that one that is away never delays another."""
    merged: queue.Queue[tuple[Daemon, ev.Event] | Exception] = queue.Queue(100)

    def put(item: tuple[Daemon, ev.Event] | Exception) -> bool:
        while not done.is_set():
            try:
                merged.put(item, timeout=SILENCE_MS / 1000)
            except queue.Full:
                continue
            return True
        return False

    def pump(daemon: Daemon) -> None:
        try:
            all(put((daemon, event)) for event in streams[daemon])
        except Exception as error:
            put(error)

    for daemon in streams:
        threading.Thread(target=pump, args=(daemon,), name="listen", daemon=True).start()
    try:
        while not stop.is_set():
            try:
                item = merged.get(timeout=SILENCE_MS / 1000)
            except queue.Empty:
                continue
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        done.set()
