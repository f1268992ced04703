"""How far a file's header can be believed: a recorder that loses power leaves it unfinished."""

import os
import re
from pathlib import Path
from typing import Literal

from av.container import InputContainer

_OGG_PAGE = 65_307  # the most bytes in one
_CHUNK_NAME = re.compile(rb"\0?([ -~]{4}(?P<size>.{4})|ID3|TAG)", re.DOTALL)


def wav_header(path: Path) -> Literal["right", "long", "short"]:
    """How the length in a WAV header compares with the audio that follows. Any other file is "right"."""
    with path.open("rb") as file:
        head = file.read(12)
        if head[:4] != b"RIFF" or head[8:] != b"WAVE":
            return "right"
        total = os.fstat(file.fileno()).st_size
        for _ in range(1000):
            chunk = file.read(8)
            size = int.from_bytes(chunk[4:], "little")
            if chunk[:4] == b"data":
                break
            file.seek(size + size % 2, os.SEEK_CUR)
        else:
            return "right"
        left = total - file.tell() - size
        if size == 0xFFFFFFFF:  # written to a pipe, with no length on purpose
            return "short" if total > size else "right"
        if left < 0:
            return "long"
        file.seek(size, os.SEEK_CUR)
        after = _CHUNK_NAME.match(file.read(9))
        is_chunk = after and int.from_bytes(after["size"] or b"", "little") <= left
        return "right" if left <= 8 or is_chunk else "short"


def ogg_is_unfinished(path: Path) -> bool:
    """The last page of a whole Ogg file has its end-of-stream flag set."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _OGG_PAGE))
        page = file.read().rpartition(b"OggS\0")[2]
    return not (page and page[0] & 4)


def stated_seconds(container: InputContainer) -> float | None:
    """The length of the audio according to the header, unless FFmpeg only estimated it from the bit rate."""
    stream, name = container.streams.audio[0], container.format.name.split(",")[0]
    has_header = name in ("aiff", "caf", "flac", "mov", "ogg", "w64", "wav") or (name == "mp3" and stream.start_time)
    if has_header and stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if name == "matroska" and container.duration and len(container.streams) == 1:
        return container.duration / 1e6
    return None


def states_wav_length(head: bytes) -> bool:
    """Whether a pipe that starts so is a finished WAV file. A recorder claims 2 GB or more, and may go on past that."""
    size = int.from_bytes(head[4:8], "little")
    return head.startswith(b"RIFF") and 4096 < size < 2_000_000_000
