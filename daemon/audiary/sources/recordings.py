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
        for probe in _probes(file, PROBE_BYTES):
            digest.update(probe)
    return digest.hexdigest()[:32]


def whole_fingerprint(path: Path) -> str | None:
    """A hash of every byte, if the file is mostly digital silence, as behind a noise gate.

    Two such files may differ only where `fingerprint` does not look.
    """
    with explained(path), path.open("rb") as file:
        some = b"".join(_probes(file, PROBE_BYTES // 64))
        if BLANK_RATIO * len(zlib.compress(some, 1)) > len(some):
            return None
        file.seek(0)
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _probes(file: BinaryIO, length: int) -> Iterator[bytes]:
    size = os.fstat(file.fileno()).st_size
    for probe in range(PROBES):
        file.seek(max(0, size - length) * probe // (PROBES - 1))
        yield file.read(length)
