"""Running real servers on loopback."""

import shutil
import signal
import socket
import subprocess
import time
from contextlib import suppress

import pytest


def need(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def free_port():
    """The port after it is free too, since a daemon takes requests there."""
    while True:
        with socket.socket() as probe, socket.socket() as after, suppress(OSError, OverflowError):
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
            after.bind(("127.0.0.1", port + 1))
            return port


def free_endpoint():
    return f"tcp://127.0.0.1:{free_port()}"


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, what="the condition", timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.02)
    return result


class Peer:
    """A server process that can be killed, frozen and started again. `with` ends it, but does not start it."""

    command = ()
    env = None
    process = None

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()

    def ready(self):
        return listens(self.port)

    def start(self):
        log = self.folder / f"{type(self).__name__}.log"
        with log.open("ab") as file:
            self.process = subprocess.Popen(
                self.command, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, stdout=file, stderr=file
            )
        wait_until(lambda: self.process.poll() is not None or self.ready(), self.command[0])
        assert self.process.poll() is None, log.read_text()
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def freeze(self):
        """Stall, with every socket left open."""
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
