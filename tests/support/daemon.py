"""The real command in a process of its own, and a subscriber in plain pyzmq."""

import json
import signal
import subprocess
import sys
import tempfile
import threading
from datetime import datetime
from functools import cache

import numpy as np
import soundfile
import zmq

from audiary.demo.household import Household
from audiary.state import endpoints, is_running
from audiary.status import read_status
from support.peers import wait_until

COMMAND = [sys.executable, "-m", "audiary"]
SLOW = 240  # seconds; a first start compiles the kernels


def audiary(*arguments, check=True, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=SLOW, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


@cache
def household():
    return Household()


@cache
def household_samples(minutes):
    """The start of the demo's household: a kettle, dishes and a tap for five minutes, then typing and a phone."""
    blocks = Household().blocks(seconds=10)
    return np.concatenate([next(blocks) for _ in range(round(minutes * 6))])


def household_wav(path, minutes):
    soundfile.write(path, household_samples(minutes), 16_000)
    return path


def journal_events(state):
    return [
        json.loads(line) for line in audiary("listen", "--state", state, "--since", 0, "--json").stdout.splitlines()
    ]


def posix(text):
    return datetime.fromisoformat(text).timestamp()


class Subscriber:
    """It connects before the daemon binds, and again after a restart."""

    def __init__(self, endpoint):
        self.events = []
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._receive, args=(endpoint,), daemon=True)
        self._thread.start()

    def _receive(self, endpoint):
        with zmq.Context() as context, context.socket(zmq.SUB) as socket:
            socket.linger, socket.rcvhwm, socket.reconnect_ivl = 0, 0, 10
            socket.subscribe(b"")
            socket.connect(endpoint)
            while (ready := socket.poll(100)) or not self._stopped.is_set():
                if ready:
                    topic, body = socket.recv_multipart()
                    self.events.append(json.loads(body) | {"topic": topic.decode()})

    def of(self, kind, source=None):
        return [event for event in self.events if event["type"] == kind and source in (None, event["source"])]

    def wait_for(self, kind, source=None, count=1):
        wait_until(lambda: len(self.of(kind, source)) >= count, f"{count} of {kind}", SLOW)
        return self.of(kind, source)[count - 1]

    def close(self):
        self._stopped.set()
        self._thread.join()


class Running(Subscriber):
    """`with Running(state, *arguments) as daemon:` is `audiary run` with a subscriber. Options go to `Popen`."""

    def __init__(self, state, *arguments, **options):
        super().__init__(endpoints(state).events)
        self.state = state
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        command = [*COMMAND, "run", "--state", *map(str, (state, *arguments))]
        self.process = subprocess.Popen(command, stdout=self._log, stderr=self._log, **options)

    @property
    def log(self):
        with open(self._log.name) as file:
            return file.read()

    def status(self):
        return read_status(self.state)

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status, once the subscriber has all that was sent."""
        self.process.send_signal(how)
        return self.wait()

    def wait(self):
        self.process.wait(SLOW)
        self.close()
        return self.process.returncode

    def __enter__(self):
        wait_until(lambda: is_running(self.state) or self.process.poll() is not None, "the daemon", SLOW)
        return self

    def __exit__(self, failure, *_):
        self.stop(signal.SIGKILL)
        log = self.log
        self._log.close()
        print(log)
        assert failure or "Traceback" not in log
