"""A recorder's folder: which files are recordings, and whether one was seen before."""

import hashlib
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from audiary.errors import AudiaryError
from audiary.settings.sources import AUDIO_SUFFIXES
from audiary.sources.files import explained

PROBES, PROBE_BYTES = 64, 16_384
GLANCES = (16, 256)  # probes that tell whether a file is silent, and their bytes
WHOLE = "whole:"
BLANK_RATIO = 4  # audio that deflates to less than one part in this many is mostly digital silence


def list_recordings(paths: Iterable[Path]) -> list[Path]:
    """Files as they are given, and for a folder the audio and video below it, by name. Hidden ones are left out."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        inside = [
            file
            for file in path.rglob("*")
            if file.suffix.lower() in AUDIO_SUFFIXES
            and not any(part.startswith((".", "$RECYCLE")) for part in file.relative_to(path).parts)
            and file.is_file()
        ]
        if not inside:
            raise AudiaryError(f"There are no recordings in {path}.")
        found += sorted(inside, key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), str(file)))
    return found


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
