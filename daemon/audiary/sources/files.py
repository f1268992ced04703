"""Reading a recording, whole or in part, as 16 kHz mono. One that cannot be read is an `AudiaryError`."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import numpy as np
from av.container import InputContainer

from audiary.errors import AudiaryError
from audiary.redacting import redact
from audiary.settings.sources import SourceSettings
from audiary.sources.convert import NOTHING, Converter
from audiary.sources.damage import ogg_is_unfinished, stated_seconds, wav_header
from audiary.sources.decode import FAULTS, FILE_BLOCK, Decoder, Unreadable, cause, open_container
from audiary.sources.items import Audio, Gap, Notice, Samples
from audiary_pipeline.units import RATE

PLAYLISTS = ("concat", "dash", "hls", "sdp")
SHORTFALL = 0.25  # seconds by which the padding of a codec may make a whole file seem short
RUN_UP = 1.0  # seconds for a decoder and the resampler to settle after a seek


@contextmanager
def explained(what: object) -> Iterator[None]:
    try:
        yield
    except FAULTS as error:
        raise AudiaryError(f"Cannot read {' '.join(redact(str(what)).splitlines())}: {cause(error)}.") from None


def check_file(path: Path) -> None:
    with explained(path):
        if path.is_dir():
            raise Unreadable("it is a folder")
        if not path.stat().st_size and path.is_file():
            raise Unreadable("it is empty")


@contextmanager
def open_file(path: Path, settings: SourceSettings | None = None) -> Iterator[InputContainer]:
    check_file(path)
    with explained(path):
        options = {"protocol_whitelist": "file"}
        if path.suffix.lower() == ".wav":
            options |= {"max_size": str(1 << 16), "max_probe_packets": "1"}
        if wav_header(path) == "short":
            options["ignore_length"] = "1"
        # With the prefix, no name can be taken for a protocol.
        with open_container(f"file:{path.absolute()}", options, settings) as container:
            if container.format.name in PLAYLISTS:
                raise Unreadable("it is a playlist, not a recording")
            yield container


def read_file(path: Path, settings: SourceSettings | None = None) -> Iterator[Audio | Gap | Notice]:
    """There is a gap only where the file's own timestamps skip. `settings` describe raw PCM, if it is that."""
    if _is_big_endian_wav(path):
        yield from _read_big_endian_wav(path)
        return
    with open_file(path, settings) as container:
        unfinished = wav_header(path) != "right" or (container.format.name == "ogg" and ogg_is_unfinished(path))
        yield from read_container(container, str(path), FILE_BLOCK, unfinished=unfinished)


def read_container(
    container: InputContainer, shown: str, block: float, *, unfinished: bool = False, piped: bool = False
) -> Iterator[Audio | Gap | Notice]:
    """As far as it goes, with a warning if that is not all. A `piped` header may give any length."""
    decoder, seconds = Decoder(container), 0.0
    try:
        for item in decoder.read(block):
            seconds += len(item.samples) / RATE if isinstance(item, Audio) else item.seconds
            yield item
    except FAULTS:
        if not seconds:
            raise
        unfinished = True
    if not seconds:
        raise Unreadable("its audio cannot be decoded" if decoder.damaged else "it holds no audio")
    if unfinished or decoder.damaged or (not piped and seconds < (stated_seconds(container) or 0) - SHORTFALL):
        yield Notice(f"{shown} is cut off or damaged, and was read as far as it goes: {seconds:.1f} s.")


def read_all(path: Path) -> Samples:
    return _cut(read_file(path), 0, float("inf"))


def read_stretch(path: Path, start: float, end: float) -> Samples:
    """The audio between two times in seconds, or as much of it as the file has."""
    if start > RUN_UP and not _is_big_endian_wav(path):
        with open_file(path) as container:
            decoder = Decoder(container)
            stream = decoder.stream
            if stream.time_base and start < (stated_seconds(container) or 0):
                container.seek(int((start - RUN_UP) / stream.time_base) + (stream.start_time or 0), stream=stream)
                items = decoder.read(RUN_UP)
                first = [*islice(items, 1)]  # which tells where the seek landed
                if first and decoder.start <= start:
                    return _cut(chain(first, items), start - decoder.start, end - decoder.start)
    return _cut(read_file(path), start, end)


def file_seconds(path: Path) -> float | None:
    """The length that the header gives or FFmpeg estimates, if any. Only reading the file tells for sure."""
    if _is_big_endian_wav(path) or wav_header(path) != "right":
        return sum(len(item.samples) for item in read_file(path) if isinstance(item, Audio)) / RATE
    with open_file(path) as container:
        Decoder(container)
        return stated_seconds(container) or (container.duration / 1e6 if container.duration else None)


def file_tags(path: Path) -> dict[str, str]:
    if _is_big_endian_wav(path):
        return {}
    with open_file(path) as container:
        return dict(container.metadata)


def _cut(items: Iterable[Audio | Gap | Notice], start: float, end: float) -> Samples:
    first, last, position = max(0, round(start * RATE)), end * RATE, 0
    parts = [NOTHING]
    for item in items:
        if not isinstance(item, Notice):
            samples = item.samples if isinstance(item, Audio) else np.zeros(round(item.seconds * RATE), np.float32)
            if position + len(samples) > first:
                parts.append(samples[max(0, first - position) : max(0, round(min(last - position, len(samples))))])
            position += len(samples)
            if position >= last:
                break
    return np.concatenate(parts)


def _is_big_endian_wav(path: Path) -> bool:
    """FFmpeg refuses some of these, and reads others in the wrong byte order."""
    check_file(path)
    with explained(path), path.open("rb") as file:
        return file.read(4) == b"RIFX"


def _read_big_endian_wav(path: Path) -> Iterator[Audio]:
    import soundfile

    converter = Converter()
    with explained(path):
        try:
            with soundfile.SoundFile(bytes(path)) as file:
                for block in file.blocks(int(FILE_BLOCK * file.samplerate), dtype="float32", always_2d=True):
                    yield Audio(converter.convert(block.T, file.samplerate))
        except soundfile.SoundFileError:
            raise Unreadable("its header is damaged") from None
    yield Audio(converter.flush())
