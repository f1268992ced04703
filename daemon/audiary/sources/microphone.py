"""Microphones, each captured by a child process that is replaced when it fails."""

import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import ClassVar
from weakref import WeakSet

import msgspec
from msgspec.structs import replace

from audiary.errors import AudiaryError
from audiary.settings.sources import CARD, SourceSettings
from audiary.sources.child import START_SECONDS, Child
from audiary.sources.items import Samples
from audiary.sources.sound_server import on_removal, server_sources

PIPE_BYTES = 1 << 20  # room for a busy parent
CARDS_FILE = Path("/proc/asound/cards")
_CARD_LINES = re.compile(r"^ *(\d+) \[.*?\]: .*? - (.*)\n(.*)", re.MULTILINE)  # " 1 [id]: driver - name", then details


class Device(msgspec.Struct, frozen=True):
    index: int  # changes at a reboot
    name: str
    rate: int
    channels: int
    default: bool
    port: str | None = None  # the USB socket that it is plugged into, which tells twins apart for good
    busy: bool = False  # in use, so PortAudio does not list it and it has no index
    id: str | None = None  # in PipeWire or PulseAudio, through which it is then recorded. The index is theirs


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
        return _devices(child)


def _devices(child: Child) -> list[Device]:
    own = with_cards(_answer(child).devices)
    return [Device(it.number, it.description, it.rate, it.channels, False, id=it.id) for it in server_sources()] + own


def check_device(settings: SourceSettings) -> None:
    """Raise `AudiaryError` if the microphone is not there now, for a user who would rather not wait for it."""
    choose(list_devices(), settings.shown)


def with_cards(devices: list[Device], cards_file: Path = CARDS_FILE) -> list[Device]:
    """Add what ALSA knows and PortAudio does not: each device's USB port, and any twin of it that is busy."""
    cards = {}  # by number: the name and the port
    with suppress(OSError):  # not Linux, or no sound card
        for number, name, details in _CARD_LINES.findall(cards_file.read_text(errors="replace")):
            cards[number] = name, (usb[1] if (usb := re.search(r" at (usb-[^,\s]+)", details)) else None)
    found = {device.name: device for device in devices}
    for device in devices:
        if (own := re.search(r"\(hw:(\d+),", device.name)) and own[1] in cards:
            for number, (card, port) in cards.items():
                if card == cards[own[1]][0]:
                    name = device.name.replace(own[0], f"(hw:{number},")
                    twin = found.get(name) or replace(device, index=-1, name=name, default=False, busy=True)
                    found[name] = replace(twin, port=port)
    return list(found.values())


def plain(name: str) -> str:
    return CARD.sub("", name).strip().casefold()


def choose(devices: list[Device], wanted: str, *, has_twin: bool = False) -> Device:
    """By its USB port or id, or by its whole name or a part of it, in any case.

    Where a part fits both, the sound server's device goes before the card, which the server may need at any time.
    ALSA's card number changes at a reboot, so it counts only between twins. `has_twin` says that there are two of
    this name, even if one is unplugged now.
    """
    number = re.fullmatch(r"\(?(hw:\d+(,\d+)?)\)?", wanted)
    alike = [device for device in devices if plain(wanted) in plain(device.name) and plain(wanted)]
    if wanted.isdigit() or (CARD.search(wanted) and has_twin):
        alike = []
    found = (
        [device for device in devices if wanted == "default" and device.default]
        or [device for device in devices if wanted == device.id]
        or [device for device in devices if wanted.casefold() in (device.name.casefold(), device.port)]
        or [device for device in alike if plain(device.name) == plain(wanted)]
        or [device for device in alike if device.id]
        or alike
        or [device for device in devices if number and re.search(rf"\({number[1]}[,)]", device.name)]
    )
    if len(found) == 1 and found[0].busy:
        raise AudiaryError(f"The microphone '{found[0].name}' is busy. Is another program or source using it?")
    if len(found) == 1:
        return found[0]
    names = ", ".join(f"'{it.name}'" + f" at '{it.port or it.id}'" * bool(it.port or it.id) for it in found or devices)
    if found:
        raise AudiaryError(f"'{wanted}' fits several microphones. Choose one of {names}.")
    if wanted == "default" and not devices:
        raise AudiaryError("There is no microphone. Plug one in, or give a file or a URL.")
    raise AudiaryError(
        f"There is no microphone or file called '{wanted}', or it is busy. The microphones are: {names or 'none'}."
    )


class MicrophoneCapture:
    _all: ClassVar["WeakSet[MicrophoneCapture]"] = WeakSet()  # to find two sources that differ only in the card number

    def __init__(self, settings: SourceSettings) -> None:
        self._settings = settings
        self._child: Child | None = None
        self._has_twin = False
        for other in list(self._all):
            if other._settings.input != settings.input and plain(other._settings.input) == plain(settings.input):
                self._has_twin = other._has_twin = True
        self._all.add(self)

    def choose(self, devices: list[Device]) -> Device:
        wanted = self._settings.shown
        self._has_twin |= sum(plain(device.name) == plain(wanted) for device in devices) > 1
        return choose(devices, wanted, has_twin=self._has_twin)

    def blocks(self) -> Iterator[Samples]:
        import numpy as np  # not for listing devices

        from audiary.sources.convert import Converter

        with _portaudio() as child:
            self._child = child
            device = self.choose(_devices(child))
            with on_removal(device.index, child.kill) if device.id else nullcontext():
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
        self._all.discard(self)
