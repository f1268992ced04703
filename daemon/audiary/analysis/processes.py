"""A function in a process of its own, which ends when its parent does, however that ends.

Unlike `multiprocessing`, this never runs the user's main script again, and Ctrl-C reaches only the parent.
"""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

LOST = (EOFError, OSError)  # from a connection whose other end has died
ONE_THREAD = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")


class Process:
    def __init__(self, function: Callable[..., None], *arguments: object) -> None:
        """The function is given the other end of `connection`, and then the arguments."""
        self.connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
                env=os.environ | dict.fromkeys(ONE_THREAD, "1"),
            )
        self.connection.send((function, arguments))

    def kill(self) -> None:
        """From any thread."""
        self._process.kill()

    def close(self) -> None:
        with self._process, self.connection:
            self.kill()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    logging.basicConfig(format="%(message)s")
    with suppress(EOFError, ConnectionError):
        connection = Connection(int(sys.argv[1]))
        function, arguments = connection.recv()
        function(connection, *arguments)
