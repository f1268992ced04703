"""How far a file's header can be believed: a recorder that loses power leaves it unfinished."""

import mmap
from itertools import pairwise
from pathlib import Path

from av.container import InputContainer

_OGG_PAGE = 65_307  # the most bytes in one
_FIRST_PAGE = b"OggS\0\2" + bytes(8)  # of a track: its flag, and a position of 0


def ogg_links(path: Path) -> list[range]:
    """The bytes of each recording in an Ogg file, since a radio's dump or a `cat` chains several."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        starts, at = [0], 0
        while (at := content.find(_FIRST_PAGE, at + 1)) >= 0:
            before = content.rfind(b"OggS\0", 0, at)
            if content[before : before + len(_FIRST_PAGE)] != _FIRST_PAGE:  # else it is another track of one link
                starts.append(at)
        return [range(*ends) for ends in pairwise([*starts, len(content)])]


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
