"""A recorder's folder: which files are recordings, and whether one was seen before."""

import hashlib
import os
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from audiary.settings.sources import AUDIO_SUFFIXES
from audiary.sources.decode import cause
from audiary.sources.files import explained

HIDDEN = (".", "$RECYCLE", "lost+found", "System Volume Information")  # beginnings of names
PROBES, PROBE_BYTES = 64, 16_384
GLANCES = (16, 256)  # probes that tell whether a file is silent, and their bytes
WHOLE = "whole:"
BLANK_RATIO = 4  # audio that deflates to less than one part in this many is mostly digital silence


def list_recordings(path: Path, fail: Callable[[str], None]) -> list[Path]:
    """A file as it is given, or for a folder the audio and video below it, by name. Hidden ones are left out."""
    if not path.is_dir():
        return [path]
    found, seen = [], set()
    walk = os.walk(path, onerror=lambda it: fail(f"Cannot read {it.filename}: {cause(it)}."), followlinks=True)
    for folder, folders, names in walk:
        if (real := os.path.realpath(folder)) in seen:  # a link may lead in a circle
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith(HIDDEN))
        found += [Path(folder, name) for name in names if not name.startswith(HIDDEN)]
    if not (found := [file for file in found if file.suffix.lower() in AUDIO_SUFFIXES and file.is_file()]):
        fail(f"There are no recordings in {path}.")
    return sorted(found, key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), str(file)))


def fingerprint(path: Path) -> str:
    """The same for a copy under another name. It hashes the size and a megabyte from all over the file."""
    with explained(path), path.open("rb") as file:
        digest = hashlib.sha256(str(os.fstat(file.fileno()).st_size).encode())
        for probe in _probes(file, PROBES, PROBE_BYTES):
            digest.update(probe)
    return digest.hexdigest()[:32]


def whole_fingerprint(path: Path) -> str:
    """A hash of every byte, for a file that is small or in which `fingerprint` may see only silence."""
    with explained(path), path.open("rb") as file:
        return WHOLE + hashlib.file_digest(file, "sha256").hexdigest()[:32]


def has_fingerprint(path: Path, mark: str) -> bool:
    """Whether a mark begins with either fingerprint of this file."""
    return mark.startswith(whole_fingerprint(path) if mark.startswith(WHOLE) else fingerprint(path))


def is_mostly_silent(path: Path) -> bool:
    """Whether it is mostly digital silence, as behind a noise gate."""
    with explained(path), path.open("rb", buffering=0) as file:
        some = b"".join(_probes(file, *GLANCES))
    return BLANK_RATIO * len(zlib.compress(some, 1)) < len(some)


def _probes(file: BinaryIO, count: int, length: int) -> Iterator[bytes]:
    size = os.fstat(file.fileno()).st_size
    for probe in range(count):
        file.seek(max(0, size - length) * probe // (count - 1))
        yield file.read(length)
