"""Opening and decoding with FFmpeg. Its own logging stays off, as PyAV leaves it, because it prints URLs."""

import time
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard
from numpy.typing import NDArray

from audiary.sources.convert import Converter
from audiary.sources.items import Audio, Gap
from audiary.sources.settings import SourceSettings
from audiary_pipeline.units import RATE

LIVE_BLOCK = 0.1  # seconds
FILE_BLOCK = 10.0  # large enough to hide Python's overhead, and small enough for the processor's cache
HOLES = (0.2, 86_400)  # seconds: timestamps that skip less are jitter, and those that skip more are nonsense
RATES = range(1000, 768_001)
QUICK_START = {"analyzeduration": "500000", "max_probe_packets": "4"}  # FFmpeg would listen for 5 s first

_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}


class Unreadable(Exception):
    """Its text is the cause alone, with no path or URL."""


FAULTS = (Unreadable, av.FFmpegError, OSError)


def cause(error: Exception) -> str:
    """Why reading failed. PyAV's own text holds the URL, so it is never used."""
    match error:
        case Unreadable():
            return str(error)
        case av.error.ExitError() | TimeoutError():
            return "no audio arrived in time"
        case av.error.InvalidDataError() | EOFError():
            return "it is not audio in a known format, or its header is damaged"
        case av.error.HTTPUnauthorizedError() | av.error.HTTPForbiddenError():
            return "the server refused the user name, password or token"
    text = getattr(error, "strerror", None) or type(error).__name__
    return text[0].lower() + text[1:]


def open_container(
    url: str, options: dict[str, str], settings: SourceSettings | None = None, timeout: Any = None
) -> InputContainer:
    """`options` must name the protocols that FFmpeg may use. `settings` describe raw PCM, if it is that."""
    raw = settings.format if settings else None
    if settings and raw:
        options = options | {"sample_rate": str(settings.rate), "ch_layout": f"{settings.channels}C"}
    return av.open(url, "r", format=raw, container_options=options, timeout=timeout, metadata_errors="replace")


class Decoder:
    """The first audio track of a container, as 16 kHz mono."""

    def __init__(self, container: InputContainer) -> None:
        if not container.streams.audio:
            raise Unreadable("it has no audio track")
        playable = [stream for stream in container.streams.audio if stream.codec_context]
        if not playable:
            raise Unreadable("its audio is in an unknown format")
        self.stream = playable[0]
        self.damaged = False  # some of it could not be decoded
        self.start = 0.0  # of the first block, in seconds from the start of the track: for after a seek
        self._container = container
        self._converter = Converter()
        for stream in container.streams:
            if stream is not self.stream:  # besides saving work, this keeps video from restarting the read timeout
                stream.discard = Discard.all

    def read(self, seconds: float, patience: float | None = None) -> Iterator[Audio | Gap]:
        """Blocks of about `seconds`, and a gap where the timestamps skip. All that was decoded precedes an error."""
        base = float(self.stream.time_base or Fraction(1, RATE))
        fifo, rate, due = av.AudioFifo(), 0, None
        try:
            for frame in self._frames(patience):
                if (pts := frame.pts) is not None:
                    begins = pts * base
                    if due is None:
                        self.start = begins - (self.stream.start_time or 0) * base
                    elif HOLES[0] < begins - due < HOLES[1]:
                        yield from self._drain(fifo, last=True)
                        yield Gap(round((begins - due) * RATE) / RATE, "missing from the recording")
                    due, frame.pts = begins, None
                if due is not None:
                    due += frame.samples / (frame.sample_rate or 1)
                try:
                    fifo.write(frame)
                except ValueError:  # the rate, channels or type changed
                    yield from self._drain(fifo)
                    fifo, rate = av.AudioFifo(), 0
                    fifo.write(frame)
                rate = rate or frame.sample_rate
                if fifo.samples >= seconds * rate:
                    yield from self._drain(fifo)
        except FAULTS:
            yield from self._drain(fifo, last=True)
            raise
        yield from self._drain(fifo, last=True)

    def _frames(self, patience: float | None) -> Iterator[av.AudioFrame]:
        failing_since = None
        for packet in self._container.demux(self.stream):
            try:
                frames = self.stream.decode(packet)
            except av.FFmpegError:
                self.damaged = True
                failing_since = failing_since or time.monotonic()
                if patience and time.monotonic() - failing_since > patience:
                    raise Unreadable("its audio cannot be decoded") from None
            else:
                failing_since = None
                yield from frames

    def _drain(self, fifo: av.AudioFifo, last: bool = False) -> Iterator[Audio]:
        if fifo.samples and (frame := fifo.read()):
            if frame.sample_rate not in RATES:
                raise Unreadable(f"its sample rate of {frame.sample_rate} Hz is outside 1 to 768 kHz")
            if len(samples := self._converter.convert(_channels(frame), frame.sample_rate)):
                yield Audio(samples)
        if last and len(samples := self._converter.flush()):
            yield Audio(samples)


def _channels(frame: av.AudioFrame) -> NDArray[Any]:
    """(channels, samples). `to_ndarray` would copy, and knows no 64-bit integers."""
    kind, count = _TYPES[frame.format.packed.name], frame.layout.nb_channels
    planes: Any = frame.planes  # which are buffers, though not typed as such
    if frame.format.is_planar:
        return np.stack([np.frombuffer(planes[index], kind, frame.samples) for index in range(count)])
    return np.frombuffer(planes[0], kind, frame.samples * count).reshape(-1, count).T
