"""Answering requests, on threads that the audio never waits for."""

import logging
import queue
import socket
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import msgspec
import zmq

from audiary.errors import AudiaryError
from audiary.wire.messages import Reply, Request
from audiary.wire.sockets import Socket, Sockets

log = logging.getLogger(__name__)

R = TypeVar("R", bound=Request)
MAX_WAITING = 256  # for each socket, so that callers on one cannot crowd out those on another


class Served(NamedTuple):
    kind: type[Request]
    call: Callable[[Any], object]
    changes: bool


class Named(msgspec.Struct):
    command: str


class Server:
    """Commands that change things run one at a time, and never hold up questions."""

    def __init__(self, sockets: Sockets) -> None:
        self._sockets = sockets
        self._handlers: dict[str, Served] = {}
        self._workers = {True: ThreadPoolExecutor(1, "command"), False: ThreadPoolExecutor(2, "question")}
        self._waiting = dict.fromkeys(sockets.routers, 0)
        self._replies: queue.SimpleQueue[tuple[Socket, list[bytes]] | None] = queue.SimpleQueue()
        self._bell, self._ringer = socket.socketpair()
        self._thread = threading.Thread(target=self._run, name="requests", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def handle(self, kind: type[R], handler: Callable[[R], object], *, changes: bool) -> None:
        self._handlers[str(kind.__struct_config__.tag)] = Served(kind, handler, changes)

    def close(self) -> None:
        for workers in self._workers.values():
            workers.shutdown(cancel_futures=True)
        self._send(None)
        if self._thread.is_alive():
            self._thread.join()
        self._bell.close()
        self._ringer.close()

    def _send(self, reply: tuple[Socket, list[bytes]] | None) -> None:
        """A ZeroMQ socket belongs to one thread, so replies go through that one."""
        self._replies.put(reply)
        self._ringer.send(b".")

    def _run(self) -> None:
        poller = zmq.Poller()
        for each in filter(None, (*self._sockets.routers, self._sockets.gate, self._bell.fileno())):
            poller.register(each, zmq.POLLIN)
        while True:
            for ready, _ in poller.poll():
                if ready is self._sockets.gate:
                    self._sockets.admit()
                elif ready in self._sockets.routers:
                    self._receive(ready)
                else:
                    self._bell.recv(1)
                    if (reply := self._replies.get()) is None:
                        return
                    router, frames = reply
                    self._waiting[router] -= 1
                    router.send_multipart(frames)

    def _receive(self, router: Socket) -> None:
        caller, *frames = router.recv_multipart()
        envelope = [caller, frames.pop(0)] if len(frames) > 1 and not frames[0] else [caller]  # REQ adds an empty frame
        try:
            handler, request = self._parse(frames, trusted=self._sockets.routers[router])
            if self._waiting[router] >= MAX_WAITING:
                raise AudiaryError("The daemon is busy. Try again.")
            self._workers[handler.changes].submit(lambda: self._send((router, [*envelope, _answer(handler, request)])))
            self._waiting[router] += 1
        except AudiaryError as error:
            router.send_multipart([*envelope, _refusal(str(error))])
        except RuntimeError:
            router.send_multipart([*envelope, _refusal("The daemon is stopping.")])

    def _parse(self, frames: list[bytes], *, trusted: bool) -> tuple[Served, Request]:
        if len(frames) != 1:
            raise AudiaryError("A request is one frame of JSON.")
        try:
            command = msgspec.json.decode(frames[0], type=Named).command
            if (handler := self._handlers.get(command)) is None:
                raise AudiaryError(
                    f"There is no command {command[:40]!r}. Use one of: {', '.join(sorted(self._handlers))}."
                )
            if handler.changes and not trusted:
                raise AudiaryError(f"{command!r} changes things, so it needs the private socket or an allowed key.")
            return handler, msgspec.json.decode(frames[0], type=handler.kind)
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise AudiaryError(f"Malformed request: {str(error)[:200]}") from None


def _refusal(message: str) -> bytes:
    return msgspec.json.encode(Reply(ok=False, error=message.encode(errors="replace").decode()))


def _answer(handler: Served, request: Request) -> bytes:
    try:
        return msgspec.json.encode({"ok": True, "result": handler.call(request)})
    except AudiaryError as error:
        return _refusal(str(error))
    except Exception:
        log.exception("The request %s failed", handler.kind.__name__)
        return _refusal("The daemon could not do that. Its log says why.")
