"""Audio in the state folder: `examples/SOURCE/` and `clips/SOURCE/`, all 16 kHz mono FLAC.

A file's name says all that is known of it, as in `20260314T093000.250Z_4500ms_sound-7.flac`, so there is no index that
could disagree with the files, and users may delete any of them.
"""

import io
import os
import re
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from audiary.events import Redated
from audiary.state import admits_group, open_file
from audiary_pipeline.units import RATE

Pcm = NDArray[np.int16]
Kind = Literal["examples", "clips"]

NAME = re.compile(r"(\d{8}T\d{6}\.\d{3}Z)_(\d+)ms_(?:sound-(\d+)|alert)\.(?:flac(?:\.part)?|(withheld))")


class Stored(NamedTuple):
    start: datetime
    end: datetime
    sound: int | None  # None for an alert's clip
    path: Path


def to_pcm(samples: NDArray[np.float32]) -> Pcm:
    scaled = samples * np.float32(32768)
    np.rint(scaled.clip(-32768, 32767, out=scaled), out=scaled)
    return scaled.astype(np.int16)


def to_floats(pcm: Pcm) -> NDArray[np.float32]:
    return pcm.astype(np.float32) / np.float32(32768)


def at_full_level(samples: NDArray[np.float32]) -> NDArray[np.float32]:
    """With its peak at -6 dBFS. A microphone's own level is often too low for models and for ears."""
    centred = samples - samples.mean()
    louder: NDArray[np.float32] = centred * (0.5 / (np.abs(centred).max() or 1))
    return louder


def encode(pcm: Pcm, format: Literal["WAV", "FLAC"]) -> bytes:
    import soundfile

    file = io.BytesIO()
    soundfile.write(file, pcm, RATE, "PCM_16", format=format)
    return file.getvalue()


def read(path: Path) -> Pcm | None:
    """None if the file is gone or damaged."""
    import soundfile

    try:
        pcm: Pcm = soundfile.read(io.BytesIO(path.read_bytes()), dtype="int16")[0]
    except (OSError, soundfile.SoundFileError):
        return None
    return pcm


def moved(path: Path, event: Redated) -> Path:
    """Where `Shelf.move` puts a file."""
    when, rest = path.name.split("_", 1)
    return path.with_name(f"{_when(event.moved(datetime.fromisoformat(when)))}_{rest}")


def _when(start: datetime) -> str:
    return f"{start.astimezone(UTC):%Y%m%dT%H%M%S.%f}"[:-3] + "Z"


class Shelf:
    def __init__(self, state: Path, kind: Kind) -> None:
        self._state, self.folder = state, state / kind

    def files(self, source: str | None = None, *, withheld: bool = False) -> list[Stored]:
        """Oldest first, along with any that a crash left half written. Or else the marks of `withheld` audio."""
        found = []
        for path in self.folder.glob(f"{source or '*'}/*"):
            if (match := NAME.fullmatch(path.name)) and bool(match[4]) == withheld:
                start = datetime.fromisoformat(match[1])
                sound = int(match[3]) if match[3] else None
                found.append(Stored(start, start + timedelta(milliseconds=int(match[2])), sound, path))
        return sorted(found, key=lambda each: (each.start, each.path))

    def move(self, event: Redated) -> None:
        """Give a source's misdated files their true times. Their age counts from now, as it was misdated too."""
        now = time.time()
        files = [*self.files(event.source), *self.files(event.source, withheld=True)]
        for file in files[:: -1 if event.seconds > 0 else 1]:  # so that none lands on another
            if (path := moved(file.path, event)) != file.path:
                with suppress(FileNotFoundError):  # the user or the quota was quicker
                    os.utime(file.path, (now, now))
                    file.path.rename(path)

    def hand_over(self, source: str, heir: str) -> None:
        """Give all of a source's files to another."""
        if files := [*self.files(source), *self.files(source, withheld=True)]:
            (self.folder / heir).mkdir(mode=(self.folder / source).stat().st_mode, exist_ok=True)
        for file in files:
            file.path.replace(self.folder / heir / file.path.name)

    def put(self, source: str, start: datetime, pcm: Pcm, sound: int | None, *, withheld: bool = False) -> Path:
        """Audio that is `withheld` leaves an empty file, so that a user can be told why it is missing."""
        folder = self.folder / source
        for each in self.folder, folder:
            each.mkdir(mode=0o750 if admits_group(self._state) else 0o700, exist_ok=True)
        name = f"{_when(start)}_{len(pcm) * 1000 // RATE}ms_{'alert' if sound is None else f'sound-{sound}'}.flac"
        if withheld:
            mark = (folder / name).with_suffix(".withheld")
            os.close(open_file(self._state, str(mark.relative_to(self._state))))
            return mark
        part = folder / f"{name}.part"
        try:
            with os.fdopen(open_file(self._state, str(part.relative_to(self._state))), "wb") as file:
                file.write(encode(pcm, "FLAC"))
            return part.replace(folder / name)
        finally:
            part.unlink(missing_ok=True)
