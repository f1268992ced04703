"""A capture process, spoken to through its standard input and output. It ends when its standard input does."""

import os
import select
import subprocess
import sys
from contextlib import suppress
from typing import Any

START_SECONDS = 30.0  # for many to start at once on a small computer, or for PortAudio to try every device


def start_python(*arguments: str, stdin: Any, stdout: Any) -> "subprocess.Popen[bytes]":
    """`arguments` are Python's. They are public, so secrets go through its standard input."""
    return subprocess.Popen(
        [sys.executable, "-P", *arguments],
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.DEVNULL,  # ALSA complains of every device that it lacks, and FFmpeg names URLs
        bufsize=0,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )


def read_within(descriptor: int, limit: int, timeout: float) -> bytes:
    """At least a byte, or `TimeoutError`, or `EOFError`."""
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    if not poll.poll(timeout * 1000):
        raise TimeoutError
    with suppress(ConnectionResetError):
        if data := os.read(descriptor, limit):
            return data
    raise EOFError


class Child:
    def __init__(self, *arguments: str, pipe_bytes: int | None = None) -> None:
        self._process = start_python(*arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self._process.stdin
        assert self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        if pipe_bytes and sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # more than the system allows
                fcntl.fcntl(self._output, fcntl.F_SETPIPE_SZ, pipe_bytes)

    def write(self, line: bytes) -> None:
        with suppress(BrokenPipeError):  # the next read tells
            self._input.write(line + b"\n")

    def read(self, limit: int, timeout: float) -> bytes:
        return read_within(self._output.fileno(), limit, timeout)

    def kill(self) -> None:
        """From any thread."""
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self._input.close()
        self._output.close()
        with suppress(subprocess.TimeoutExpired):  # a driver can hold even a killed process
            self._process.wait(1)
