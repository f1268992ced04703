"""What FFmpeg does not read in a WAV file: its true length, GUANO metadata, and the pauses of a triggered recording."""

import mmap
import os
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

MOST_CHUNKS = 1000
MOST_TEXT = 1 << 20  # bytes of a chunk of metadata
UNSTATED = 0xFFFFFFFF  # the size that a pipe gives its data, and that RF64 gives in place of the true one
BLOCK_BYTES = 512  # AudioMoth counts its pauses in these

_CHUNK_NAME = re.compile(rb"\0?([ -~]{4}(?P<size>.{4})|ID3|TAG)", re.DOTALL)
_GUANO_TIME = re.compile(rb"^[ \t]*Timestamp[ \t]*:(.*)$", re.MULTILINE)
_TRIGGER = re.compile(rb"AudioMoth.*(Amplitude threshold|Frequency trigger)")
_COMMENT = re.compile(rb"ICMT.{4}([^\0]*)", re.DOTALL)
_COUNT_BYTES = 64  # of a pause's block: 32 samples of 1 or -1, lowest bit first. Zeros fill the rest
_ZEROS = bytes(BLOCK_BYTES - _COUNT_BYTES)
_NOT_ZERO = re.compile(rb"[^\0]")


class Wav(NamedTuple):
    length: Literal["right", "long", "short"]  # the header's, compared with the audio that follows
    data: range  # the bytes that hold the audio
    pcm_seconds: float | None  # the length, if the audio is plain PCM and the header is right
    tags: dict[str, str]  # those that may say when it began
    triggered_rate: int | None  # the sample rate, if this is an AudioMoth's triggered recording


class Piece(NamedTuple):
    """Of a triggered recording: some audio, and the pause that follows it."""

    data: range  # bytes
    pause: int  # samples


def inspect_wav(path: Path) -> Wav | None:
    """None for any other kind of file, and for one with no data chunk."""
    with path.open("rb") as file:
        head = file.read(12)
        if head[:4] not in (b"RIFF", b"RF64", b"BW64") or head[8:] != b"WAVE":
            return None
        total = os.fstat(file.fileno()).st_size
        chunks: dict[bytes, bytes] = {}
        length: Literal["right", "long", "short"] = "right"
        data, is_stated = None, head[:4] != b"BW64"
        for _ in range(MOST_CHUNKS):
            if len(head := file.read(8)) < 8:
                break
            name, size, start = head[:4], int.from_bytes(head[4:], "little"), file.tell()
            if name == b"data" and data is None:
                if b"ds64" in chunks:
                    size = int.from_bytes(chunks[b"ds64"][8:16], "little")
                elif size == UNSTATED:
                    size, is_stated = min(size, total - start), False
                left = total - start - size
                file.seek(min(start + size, total))
                after = _CHUNK_NAME.match(file.read(9))
                if left < 0:
                    length = "long"
                elif left > 8 and not (after and int.from_bytes(after["size"] or b"", "little") <= left):
                    length = "short"
                data = range(start, start + size if length == "right" else total)
                size = len(data)
            elif name in (b"bext", b"ds64", b"fmt ", b"guan", b"LIST"):
                chunks[name] = (chunks.get(name, b"") + file.read(min(size, MOST_TEXT)))[:MOST_TEXT]
            file.seek(start + size + size % 2)
    if data is None:
        return None
    form, info = chunks.get(b"fmt ", b"").ljust(16, b"\0"), chunks.get(b"LIST", b"")
    coding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", form)
    is_pcm = coding in (1, 3) and bits in (16, 24, 32) and channels * rate > 0  # integers or floats
    is_triggered = re.search(r"\dT\b", path.stem) or _TRIGGER.search(info)
    comment, time = _COMMENT.search(info), _GUANO_TIME.search(chunks.get(b"guan", b""))
    broadcast = chunks.get(b"bext", b"")
    tags = {
        "comment": comment[1] if comment else b"",
        "guano_time": time[1] if time else b"",
        "broadcast_time": broadcast[320:330] + b" " + broadcast[330:338],
    }
    return Wav(
        length,
        data,
        len(data) / (rate * channels * bits // 8) if is_pcm and is_stated and length == "right" else None,
        {name: text.decode(errors="replace").strip("\0\r\t ") for name, text in tags.items()},
        rate if is_triggered and (coding, channels, bits) == (1, 1, 16) else None,
    )


def triggered_pieces(path: Path, data: range) -> Iterator[Piece]:
    """AudioMoth writes a long pause as one block that counts the blocks it stands for, and a short one as zeros."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        at, stop = data.start, data.stop - len(data) % 2
        while (zeros := content.find(_ZEROS, at, stop)) >= 0:
            zeros += (zeros - at) % 2
            sound = _NOT_ZERO.search(content, zeros, stop)
            end = zeros + ((sound.start() if sound else stop) - zeros) // 2 * 2
            bits = np.frombuffer(content[max(at, zeros - _COUNT_BYTES) : zeros], "<i2")
            if bits.nbytes == _COUNT_BYTES and (np.abs(bits) == 1).all():
                blocks = int.from_bytes(np.packbits(bits > 0, bitorder="little").tobytes(), "little")
                yield Piece(range(at, zeros - _COUNT_BYTES), (blocks * BLOCK_BYTES + end - zeros - len(_ZEROS)) // 2)
            else:
                yield Piece(range(at, zeros), (end - zeros) // 2)
            at = end
        yield Piece(range(at, stop), 0)
