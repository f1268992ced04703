"""Capture processes that share the memory of their libraries.

Python, NumPy and FFmpeg take 25 MB in each process that loads them. So one process, the template, loads them and then
only forks. It has no threads and never sees a stream, which makes it safe to fork and unlikely to die. It runs for as
long as any fork is open, and each fork can still crash or be killed alone.
"""

import gc
import os
import select
import signal
import socket
import subprocess
import threading
from contextlib import suppress
from typing import ClassVar

from audiary.sources.child import read_within, start_python

AS_TEMPLATE = "--template"  # the argument that tells a module to call `be_template`
PID_BYTES = 4


class Fork:
    """Like a `Child` that runs this module. Linux only: macOS's libraries do not survive a fork."""

    _templates: ClassVar[dict[str, "_Template"]] = {}
    _lock = threading.Lock()  # guards those, and each fork's socket against being closed while it is used to kill

    def __init__(self, module: str) -> None:
        self._pid: int | None = None
        self._socket, theirs = socket.socketpair()
        with theirs, self._lock:
            template = self._templates.get(module)
            if not (template and template.fork(theirs)):
                template = self._templates[module] = _Template(module)
                template.fork(theirs)  # if it fails, the first read tells
            self._template = template
            template.forks += 1

    def write(self, line: bytes) -> None:
        with suppress(ConnectionError):  # the next read tells
            self._socket.sendall(line + b"\n")

    def read(self, limit: int, timeout: float) -> bytes:
        if self._pid is None:
            self._pid = int.from_bytes(read_within(self._socket.fileno(), PID_BYTES, timeout))
        return read_within(self._socket.fileno(), limit, timeout)

    def kill(self) -> None:
        """From any thread. A fork that has not yet told its id ends when it tries to."""
        with self._lock, suppress(OSError, ValueError):  # it has ended, or is closed
            hung_up = select.poll()
            hung_up.register(self._socket, select.POLLHUP)
            if self._pid and not hung_up.poll(0):  # once it has ended, its id may be another process's
                os.kill(self._pid, signal.SIGKILL)
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.kill()
        with self._lock:
            self._socket.close()
            self._template.forks -= 1
            if not self._template.forks:
                self._template.close()


class _Template:
    def __init__(self, module: str) -> None:
        self.forks = 0  # that are open
        self._orders, theirs = socket.socketpair()
        with theirs:
            self._process = start_python("-m", module, AS_TEMPLATE, stdin=theirs, stdout=subprocess.DEVNULL)

    def fork(self, connection: socket.socket) -> bool:
        """Ask for a fork that talks through this socket. False if the template has ended."""
        try:
            socket.send_fds(self._orders, [b"."], [connection.fileno()])
        except OSError:
            return False
        return True

    def close(self) -> None:
        self._orders.close()
        self._process.kill()
        self._process.wait()


def be_template() -> None:
    """Return only in a fork, with its standard input and output joined to its `Fork`."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that a fork which ends leaves no zombie
    gc.freeze()  # or the collector of each fork would write to, and so copy, every page of objects
    with socket.socket(fileno=os.dup(0)) as orders:
        while descriptors := socket.recv_fds(orders, 1, 1)[1]:
            if not os.fork():
                for standard in (0, 1):
                    os.dup2(descriptors[0], standard)
                os.close(descriptors[0])
                os.write(1, os.getpid().to_bytes(PID_BYTES))
                return
            os.close(descriptors[0])
    raise SystemExit
