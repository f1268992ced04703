"""Reading a recording, whole or in part, as 16 kHz mono. One that cannot be read is an `AudiaryError`."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from av.container import InputContainer

from audiary.errors import AudiaryError
from audiary.redacting import redact
from audiary.settings.sources import SourceSettings
from audiary.sources.convert import NOTHING, Converter, Unreadable
from audiary.sources.damage import ogg_is_unfinished, ogg_links, stated_seconds
from audiary.sources.decode import CACHE, FAULTS, FILE_BLOCK, Decoder, cause, check_rate, open_container
from audiary.sources.items import Audio, Lost, Notice, Samples
from audiary.sources.wav import Wav, inspect_wav, triggered_pieces
from audiary_pipeline.units import RATE

PLAYLISTS = ("concat", "dash", "hls", "sdp")
NOT_TRIGGERED = "not triggered"
SHORTFALL = 0.25  # seconds by which the padding of a codec may make a whole file seem short
RUN_UP = 1.0  # seconds for a decoder and the resampler to settle after a seek


class Header(NamedTuple):
    seconds: float | None  # as the header gives it or FFmpeg estimates it. Only reading the file tells for sure
    tags: dict[str, str]
    triggered: bool = False  # it holds only the moments that set its recorder off


class _Layout(NamedTuple):
    """What must be known of a file before FFmpeg sees it."""

    big_endian: bool  # FFmpeg refuses some such WAV files, and reads others in the wrong byte order
    wav: Wav | None
    links: list[range]  # of an Ogg file. FFmpeg stops at a link whose rate or channels differ

    @property
    def is_plain(self) -> bool:
        """FFmpeg reads it whole, and its times are the recording's."""
        return not (self.big_endian or len(self.links) > 1 or (self.wav and self.wav.triggered_rate))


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


def read_file(path: Path, settings: SourceSettings | None = None) -> Iterator[Audio | Lost | Notice]:
    """There is a gap only where the file says that time passed. `settings` describe raw PCM, and may shift a band."""
    check_file(path)
    converter = Converter(settings.shift_hertz if settings else 0, survey=True)
    with explained(path):
        layout = _layout(path)
        if layout.wav and layout.wav.triggered_rate:
            yield from _read_triggered(path, layout.wav.data, layout.wav.triggered_rate, converter)
        elif layout.big_endian or (layout.wav and layout.wav.pcm_seconds and not (settings and settings.format)):
            yield from _read_pcm_wav(path, converter)
        else:
            parts = (_open(path, layout, settings, link) for link in range(max(1, len(layout.links))))
            unfinished = layout.wav.length != "right" if layout.wav else bool(layout.links) and ogg_is_unfinished(path)
            yield from _read_parts(parts, str(path), FILE_BLOCK, converter, unfinished=unfinished)
    if converter.survey and (notice := converter.survey.notice(str(path))):
        yield notice


def read_container(
    container: InputContainer, shown: str, block: float, shift: int, *, piped: bool = False
) -> Iterator[Audio | Lost | Notice]:
    """A `piped` header may give any length."""
    converter = Converter(shift, survey=True)
    yield from _read_parts([nullcontext(container)], shown, block, converter, piped=piped)
    if converter.survey and (notice := converter.survey.notice(shown)):
        yield notice


def _read_parts(
    parts: Iterable[AbstractContextManager[InputContainer]],
    shown: str,
    block: float,
    converter: Converter,
    *,
    unfinished: bool = False,
    piped: bool = False,
) -> Iterator[Audio | Lost | Notice]:
    """One after another and each as far as it goes, with a warning if that is not all."""
    seconds, stated, damaged, fault = 0.0, 0.0, False, None
    for part in parts:
        try:
            with part as container:
                decoder = Decoder(container, converter)
                stated += stated_seconds(container) or 0
                for item in decoder.read(block):
                    seconds += _seconds(item)
                    yield item
                damaged |= decoder.damaged
        except FAULTS as error:
            fault = fault or error
    if not seconds:
        raise fault or Unreadable("its audio cannot be decoded" if damaged else "it holds no audio")
    if unfinished or damaged or fault or (not piped and seconds < stated - SHORTFALL):
        yield Notice(f"{shown} is cut off or damaged, and was read as far as it goes: {seconds:.1f} s.")


def read_all(path: Path) -> Samples:
    return _cut(read_file(path), 0, float("inf"))


def read_stretch(path: Path, start: float, end: float, shift: int = 0) -> Samples:
    """The audio between two times in seconds, or as much of it as the file has."""
    check_file(path)
    with explained(path):
        if start > RUN_UP and (layout := _layout(path)).is_plain:
            with _open(path, layout) as container:
                decoder = Decoder(container, Converter(shift))
                stream = decoder.stream
                if stream.time_base and start < (stated_seconds(container) or 0):
                    container.seek(int((start - RUN_UP) / stream.time_base) + (stream.start_time or 0), stream=stream)
                    items = decoder.read(RUN_UP)
                    first = [*islice(items, 1)]  # which tells where the seek landed
                    if first and decoder.start <= start:
                        return _cut(chain(first, items), start - decoder.start, end - decoder.start)
    return _cut(read_file(path, SourceSettings(shift_hertz=shift)), start, end)


def read_header(path: Path) -> Header:
    check_file(path)
    with explained(path):
        layout = _layout(path)
        if (wav := layout.wav) and wav.triggered_rate:
            samples = sum(len(piece.data) // 2 + piece.pause for piece in triggered_pieces(path, wav.data))
            return Header(samples / wav.triggered_rate, wav.tags, triggered=True)
        if wav and (wav.pcm_seconds or wav.length != "right"):
            return Header(wav.pcm_seconds or true_seconds(path), wav.tags)
        if layout.big_endian:
            return Header(true_seconds(path), {})
        with _open(path, layout) as container:
            stream = Decoder(container).stream
            seconds = stated_seconds(container) or (container.duration / 1e6 if container.duration else None)
            tags = {name.lower(): text for name, text in (stream.metadata | container.metadata).items()}
    return Header(seconds if layout.is_plain else true_seconds(path), wav.tags if wav else tags)


def true_seconds(path: Path) -> float:
    """The length, by decoding all of it."""
    return sum(_seconds(item) for item in read_file(path) if not isinstance(item, Notice))


def _seconds(item: Audio | Lost) -> float:
    return len(item.samples) / RATE if isinstance(item, Audio) else item.seconds


def _layout(path: Path) -> _Layout:
    with path.open("rb") as file:
        magic = file.read(4)
    return _Layout(magic == b"RIFX", inspect_wav(path), ogg_links(path) if magic == b"OggS" else [])


@contextmanager
def _open(
    path: Path, layout: _Layout, settings: SourceSettings | None = None, link: int = 0
) -> Iterator[InputContainer]:
    url = f"file:{path.absolute()}"  # with the prefix, no name can be taken for a protocol
    options = {"protocol_whitelist": "file", "raw_packet_size": str(1 << 16)}  # FLAC is read 1 kB at a time otherwise
    if layout.wav:
        options |= {"max_size": str(1 << 16), "max_probe_packets": "1"}
    if layout.wav and layout.wav.length == "short":
        options["ignore_length"] = "1"
    if len(layout.links) > 1:
        url, part = f"subfile:{url}", layout.links[link]
        options |= {"protocol_whitelist": "file,subfile", "start": str(part.start), "end": str(part.stop)}
    with open_container(url, options, settings) as container:
        if container.format.name in PLAYLISTS:
            raise Unreadable("it is a playlist, not a recording")
        yield container


def _cut(items: Iterable[Audio | Lost | Notice], start: float, end: float) -> Samples:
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


def _read_pcm_wav(path: Path, converter: Converter) -> Iterator[Audio]:
    """libsndfile opens a file in a hundredth of FFmpeg's time, which counts on a card of thousands."""
    import soundfile

    try:
        with soundfile.SoundFile(bytes(path)) as file:
            check_rate(file.samplerate)
            kind = "int16" if file.subtype == "PCM_16" else "float32"  # NumPy converts integers faster
            while len(block := file.read(CACHE // file.channels, kind, always_2d=True)):
                yield Audio.of(converter.convert(block.T, file.samplerate))
    except soundfile.SoundFileError:
        raise Unreadable("its header is damaged") from None
    if (rest := converter.flush()).size:
        yield Audio.of(rest)


def _read_triggered(path: Path, data: range, rate: int, converter: Converter) -> Iterator[Audio | Lost]:
    check_rate(rate)
    owed = 0.0  # samples at 16 kHz, so that the rounding of thousands of pieces does not add up
    with path.open("rb") as file:
        for piece in triggered_pieces(path, data):
            if piece.data and round(owed) > 1:
                yield Lost(round(owed) / RATE, NOT_TRIGGERED)
                owed -= round(owed)
            file.seek(piece.data.start)
            for first in piece.data[:: 2 * CACHE]:
                block = np.frombuffer(file.read(min(2 * CACHE, piece.data.stop - first)), "<i2")
                samples = converter.convert(block[None], rate)[0]
                if first + 2 * CACHE >= piece.data.stop:
                    samples = np.concatenate([samples, converter.flush()[0]])
                owed += len(block) * RATE / rate - len(samples)
                yield Audio(samples)
            owed += piece.pause * RATE / rate
    if round(owed) > 1:
        yield Lost(round(owed) / RATE, NOT_TRIGGERED)
