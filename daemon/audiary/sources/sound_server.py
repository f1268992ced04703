"""The microphones of PipeWire or PulseAudio, which PortAudio shows as one device. `pactl` speaks to both."""

import os
import re
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

ANSWER_SECONDS = 5.0
_SOURCE = re.compile(
    r"^Source #(\d+)$.*?^\tName: (.*?)$.*?^\tDescription: (.*?)$.*?^\tSample Specification: \S+ (\d+)ch (\d+)Hz",
    re.MULTILINE | re.DOTALL,
)
# What a loudspeaker plays is no microphone, though it may bear the name of one that is unplugged.
_LOUDSPEAKER = re.compile(r"(alsa_|bluez_|auto_null).*\.monitor")


class ServerSource(NamedTuple):
    number: int  # until it is unplugged
    id: str
    description: str
    channels: int
    rate: int


def server_sources() -> list[ServerSource]:
    """Empty if there is no server, or no `pactl`. Its JSON will not do, since that loses names that are not ASCII."""
    try:
        listing = subprocess.run(
            ["pactl", "list", "sources"], capture_output=True, timeout=ANSWER_SECONDS, env=_in_english()
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [
        ServerSource(int(number), id, description, int(channels), int(rate))
        for number, id, description, channels, rate in _SOURCE.findall(listing.stdout.decode(errors="replace"))
        if not _LOUDSPEAKER.fullmatch(id)
    ]


@contextmanager
def on_removal(number: int, act: Callable[[], None]) -> Iterator[None]:
    """The server moves the recording of an unplugged microphone to another, which must not pass for it."""
    command = ["sh", "-c", "pactl subscribe & read _; kill -9 $!; wait"]  # alone, it would outlive a killed daemon
    with subprocess.Popen(
        command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=_in_english(), start_new_session=True
    ) as news:
        assert news.stdin

        def watch() -> None:
            if f"Event 'remove' on source #{number}\n".encode() in (news.stdout or ()):
                act()

        thread = threading.Thread(target=watch, name="sound server", daemon=True)
        thread.start()
        try:
            yield
        finally:
            news.stdin.close()
            thread.join()


def _in_english() -> dict[str, str]:
    return os.environ | {"LC_ALL": "C"}
