"""The processes that decode streams.

Python, NumPy and FFmpeg take 25 MB in each process that loads them. So one process, the template, loads them and then
only forks, which leaves 5 MB for each decoder. It has no threads and never sees a stream, so it is safe to fork. Of
very many streams, the later ones also share decoders, on a thread each. A process runs for as long as it has a user.

Every order is the same: a socket, passed over the socket that is a process's standard input. The template makes it the
standard input of a new decoder, and a decoder serves a stream through it.
"""

import gc
import os
import select
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress

from audiary.sources.child import read_within, start_python

MODULE = "audiary.sources.network_child"
ALONE = 8  # streams that each get a decoder of their own. Raising it costs 5 MB a stream
SHARING = 8  # later streams in one decoder. Raising it saves little, and a crash then interrupts more of them
FORKS = sys.platform == "linux"  # macOS's libraries do not survive a fork, so there each decoder loads its own

_AS_TEMPLATE = "--template"
_PID_BYTES = 4
_lock = threading.Lock()  # guards the lists below, and each socket against being closed while it is used to kill
_templates: list["_Process"] = []
_decoders: list["_Process"] = []


class Line:
    """One stream's connection to a decoder."""

    def __init__(self, *, alone: bool) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs, _lock:
            shared = not alone and len(_decoders) >= ALONE
            free = (each for each in _decoders if shared and each.shared and each.users < SHARING)
            self._decoder = _give(theirs, free, lambda: _Process(_decoders, forked=FORKS, shared=shared))

    def write(self, line: bytes) -> None:
        with suppress(ConnectionError):  # the next read tells
            self._socket.sendall(line + b"\n")

    def read(self, limit: int, timeout: float) -> bytes:
        """At least a byte, or `EOFError`, or `TimeoutError` after killing a decoder that hangs."""
        try:
            return read_within(self._socket.fileno(), limit, timeout)
        except TimeoutError:
            with _lock:
                self._decoder.kill()
            raise

    def interrupt(self) -> None:
        """From any thread: make `read` raise."""
        with _lock, suppress(OSError):  # it is closed
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        with _lock:
            self._socket.close()
            self._decoder.leave()


class _Process:
    """A template or a decoder. Hold `_lock` to use one."""

    def __init__(self, among: list["_Process"], *arguments: str, forked: bool = False, shared: bool = False) -> None:
        self.users, self.shared = 0, shared
        self.orders, theirs = socket.socketpair()
        self._parent: _Process | subprocess.Popen[bytes]
        with theirs:
            if forked:
                self._parent = _give(theirs, iter(_templates), lambda: _Process(_templates, _AS_TEMPLATE))
            else:
                self._parent = start_python("-m", MODULE, *arguments, stdin=theirs, stdout=subprocess.DEVNULL)
        self._among = among
        among.append(self)

    def kill(self) -> None:
        """A fork is not this process's child, so it tells its id. One that has not yet done so ends when it tries."""
        if isinstance(self._parent, subprocess.Popen):
            self._parent.kill()
            return
        with suppress(OSError):
            poll = select.poll()
            poll.register(self.orders, select.POLLIN)
            if [flags for _, flags in poll.poll(0)] == [select.POLLIN]:  # once it hangs up, its id may be another's
                os.kill(int.from_bytes(self.orders.recv(_PID_BYTES)), signal.SIGKILL)
            self.orders.shutdown(socket.SHUT_RDWR)

    def leave(self) -> None:
        self.users -= 1
        if not self.users:
            self._among.remove(self)
            self.kill()
            self.orders.close()
            if isinstance(self._parent, subprocess.Popen):
                self._parent.wait()
            else:
                self._parent.leave()


def _give(connection: socket.socket, candidates: Iterator[_Process], start: Callable[[], _Process]) -> _Process:
    """Pass a socket to the first candidate that still runs, or else to a new process, and become its user."""

    def takes(process: _Process) -> bool:
        with suppress(OSError):
            return bool(socket.send_fds(process.orders, [b"."], [connection.fileno()]))
        return False

    if not (process := next(filter(takes, candidates), None)):
        takes(process := start())  # if this fails too, the first read tells
    process.users += 1
    return process


def serve(stream: Callable[[socket.socket], None]) -> None:
    """Be the template or a decoder, which calls `stream` on a thread for each `Line`."""
    if _AS_TEMPLATE in sys.argv:
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that a fork which ends leaves no zombie
        gc.freeze()  # or the collector of each fork would write to, and so copy, every page of objects
        for descriptor in _orders():
            if is_fork := not os.fork():
                os.dup2(descriptor, 0)
                os.write(0, os.getpid().to_bytes(_PID_BYTES))
            os.close(descriptor)
            if is_fork:
                break
    for descriptor in _orders():
        threading.Thread(target=stream, args=(socket.socket(fileno=descriptor),), daemon=True).start()


def _orders() -> Iterator[int]:
    """When there are no more the process ends at once, whatever its threads are waiting for."""
    while True:
        descriptors = []
        with socket.socket(fileno=os.dup(0)) as orders, suppress(ConnectionError):
            descriptors = socket.recv_fds(orders, 1, 1)[1]
        if not descriptors:
            os._exit(0)
        yield descriptors[0]
