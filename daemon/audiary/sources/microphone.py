"""Microphones, each captured by a child process that is replaced when it fails."""

import os
import select
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from audiary.errors import AudiaryError
from audiary.sources.items import Samples
from audiary.sources.settings import CARD, SourceSettings

START_SECONDS = 20.0  # PortAudio tries every device before it answers
PIPE_BYTES = 1 << 20


class Device(msgspec.Struct, frozen=True):
    index: int  # changes at a reboot
    name: str
    rate: int
    channels: int
    default: bool


class _Answer(msgspec.Struct):
    devices: list[Device] = []
    error: str | None = None


class _Child:
    def __init__(self) -> None:
        script = Path(__file__).with_name("microphone_child.py")
        self._process = subprocess.Popen(
            [sys.executable, "-P", str(script)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,  # ALSA complains of every device that it lacks
            bufsize=0,
        )
        assert self._process.stdin
        assert self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._poll = select.poll()
        self._poll.register(self._output, select.POLLIN)
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # room for a busy parent, if the system allows it
                fcntl.fcntl(self._output, fcntl.F_SETPIPE_SZ, PIPE_BYTES)

    def answer(self) -> _Answer:
        line = b""
        while not line.endswith(b"\n"):
            line += self.read(1, START_SECONDS)
        answer = msgspec.json.decode(line, type=_Answer)
        if answer.error:
            raise AudiaryError(answer.error)
        return answer

    def start(self, device: Device) -> None:
        self._input.write(msgspec.json.encode(device) + b"\n")
        self.answer()

    def read(self, limit: int, timeout: float) -> bytes:
        if not self._poll.poll(timeout * 1000):
            raise AudiaryError("The microphone does not answer. Check its cable and the sound server.")
        if not (data := os.read(self._output.fileno(), limit)):
            raise AudiaryError("The microphone is gone. Check its cable and the sound server.")
        return data

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self._input.close()
        self._output.close()
        with suppress(subprocess.TimeoutExpired):  # a driver can hold even a killed process
            self._process.wait(1)


def list_devices() -> list[Device]:
    with closing(_Child()) as child:
        return child.answer().devices


def check_device(settings: SourceSettings) -> None:
    """Raise `AudiaryError` if the microphone is not there now, for a user who would rather not wait for it."""
    choose(list_devices(), settings.shown)


def choose(devices: list[Device], wanted: str) -> Device:
    """By its whole name or a part of it, in any case. ALSA's card number only tells twins apart."""

    def plain(name: str) -> str:
        return CARD.sub("", name).strip().casefold()

    found = (
        [device for device in devices if wanted == "default" and device.default]
        or [device for device in devices if device.name.casefold() == wanted.casefold()]
        or [device for device in devices if plain(device.name) == plain(wanted)]
        or [device for device in devices if (plain(wanted) or wanted) in plain(device.name) and not wanted.isdigit()]
        or [device for device in devices if "hw:" in wanted and f"({wanted.strip('()')}" in device.name]
    )
    if len(found) == 1:
        return found[0]
    names = ", ".join(f"'{device.name}'" for device in found or devices)
    if found:
        raise AudiaryError(f"'{wanted}' fits several microphones. Choose one of {names}.")
    if wanted == "default" and not devices:
        raise AudiaryError("There is no microphone. Plug one in, or give a file or a URL.")
    raise AudiaryError(f"There is no microphone or file called '{wanted}'. The microphones are: {names or 'none'}.")


class MicrophoneCapture:
    def __init__(self, settings: SourceSettings) -> None:
        self._settings = settings
        self._child: _Child | None = None

    def blocks(self) -> Iterator[Samples]:
        import numpy as np  # not for listing devices

        from audiary.sources.convert import Converter

        with closing(_Child()) as child:
            self._child = child
            device = choose(child.answer().devices, self._settings.shown)
            child.start(device)
            converter, data = Converter(), b""
            while True:
                data += child.read(PIPE_BYTES, self._settings.stall_seconds)
                frames = len(data) // (4 * device.channels)
                block = np.frombuffer(data, np.float32, frames * device.channels).reshape(-1, device.channels)
                data = data[block.nbytes :]
                yield converter.convert(block.T, device.rate)

    def interrupt(self) -> None:
        if self._child:
            self._child.kill()
