"""Microphones, each captured by a child process that is replaced when it fails."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec

from audiary.errors import AudiaryError
from audiary.settings.sources import CARD, SourceSettings
from audiary.sources.child import START_SECONDS, Child
from audiary.sources.items import Samples

PIPE_BYTES = 1 << 20  # room for a busy parent


class Device(msgspec.Struct, frozen=True):
    index: int  # changes at a reboot
    name: str
    rate: int
    channels: int
    default: bool


class _Answer(msgspec.Struct):
    devices: list[Device] = []
    error: str | None = None


@contextmanager
def _portaudio() -> Iterator[Child]:
    try:
        with closing(Child(str(Path(__file__).with_name("microphone_child.py")), pipe_bytes=PIPE_BYTES)) as child:
            yield child
    except TimeoutError:
        raise AudiaryError("The microphone does not answer. Check its cable and the sound server.") from None
    except EOFError:
        raise AudiaryError("The microphone is gone. Check its cable and the sound server.") from None


def _answer(child: Child) -> _Answer:
    line = b""
    while not line.endswith(b"\n"):
        line += child.read(1, START_SECONDS)
    answer = msgspec.json.decode(line, type=_Answer)
    if answer.error:
        raise AudiaryError(answer.error)
    return answer


def list_devices() -> list[Device]:
    with _portaudio() as child:
        return _answer(child).devices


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
        self._child: Child | None = None

    def blocks(self) -> Iterator[Samples]:
        import numpy as np  # not for listing devices

        from audiary.sources.convert import Converter

        with _portaudio() as child:
            self._child = child
            device = choose(_answer(child).devices, self._settings.shown)
            child.write(msgspec.json.encode(device))
            _answer(child)
            converter, data = Converter(self._settings.shift_hertz), b""
            while True:
                data += child.read(device.rate * device.channels, self._settings.stall_seconds)
                frames = len(data) // (4 * device.channels)
                block = np.frombuffer(data, np.float32, frames * device.channels).reshape(-1, device.channels)
                data = data[block.nbytes :]
                yield converter.convert(block.T, device.rate)

    def interrupt(self) -> None:
        if self._child:
            self._child.kill()

    def close(self) -> None:
        """Each child ends with its `blocks`."""
