"""Opening and decoding with FFmpeg. Its own logging stays off, as PyAV leaves it, because it prints URLs."""

import time
import warnings
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard
from numpy.typing import NDArray

from audiary.settings.sources import SourceSettings
from audiary.sources.convert import Converter, Unreadable
from audiary.sources.items import Audio, Lost
from audiary_pipeline.units import RATE, TICKS_PER_SECOND

LIVE_BLOCK = 0.2  # seconds
FILE_BLOCK = 10.0
CACHE = 160_000  # the most samples in a block, over all its channels: more would spill from the processor's cache
HOLES = (0.2, 86_400)  # seconds: timestamps that skip less are jitter, and those that skip more are nonsense
RATES = range(1000, 768_001)
QUICK_START = {"analyzeduration": "500000", "max_probe_packets": "4"}  # FFmpeg would listen for 5 s first

_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}

_ANY_TAGS: dict[str, Any] = {}
if av.__version__.startswith("18."):  # later ones accept tags that are not UTF-8 by themselves
    _ANY_TAGS["metadata_errors"] = "replace"
else:  # the format is known only once it is open, so each is offered the options of all
    warnings.filterwarnings("ignore", category=getattr(av, "UnusedOptionWarning"))  # noqa: B009


REFUSED = "the server refused the user name, password or token"
FAULTS = (Unreadable, av.FFmpegError, OSError)


def cause(error: Exception) -> str:
    """Why reading failed. PyAV's own text holds the URL, so it is never used."""
    match error:
        case Unreadable():
            return str(error)
        case av.error.ExitError() | TimeoutError():
            return "no audio arrived in time"
        case av.error.InvalidDataError() | EOFError() | av.FFmpegError(errno=1):  # FFmpeg's plain -1 reads as EPERM
            return "it is not audio in a known format, or its header is damaged"
        case av.error.HTTPUnauthorizedError() | av.error.HTTPForbiddenError():
            return REFUSED
    text = getattr(error, "strerror", None) or type(error).__name__
    return text[0].lower() + text[1:]


def open_container(
    input: Any, options: dict[str, str], settings: SourceSettings | None = None, **keywords: Any
) -> InputContainer:
    """A URL or a file object. `options` must name the protocols that FFmpeg may use; `settings` describe raw PCM.

    `keywords` are those of `av.open`.
    """
    if settings and settings.format:
        keywords["format"] = settings.format
        options = options | {"sample_rate": str(settings.rate), "ch_layout": f"{settings.channels}C"}
    container: InputContainer = av.open(input, "r", container_options=options, **keywords, **_ANY_TAGS)
    return container


class Decoder:
    """The first audio track of a container, at 16 kHz."""

    def __init__(self, container: InputContainer, converter: Converter | None = None) -> None:
        if not container.streams.audio:
            raise Unreadable("it has no audio track")
        playable = [stream for stream in container.streams.audio if stream.codec_context]
        if not playable:
            raise Unreadable("its audio is in an unknown format")
        self.stream = playable[0]
        self.damaged = False  # some of it could not be decoded
        self.start = 0.0  # of the first block, in seconds from the start of the track: for after a seek
        self._container = container
        self._converter = converter or Converter()
        for stream in container.streams:
            if stream is not self.stream:  # besides saving work, this keeps video from restarting the read timeout
                stream.discard = Discard.all

    def read(self, seconds: float, patience: float | None = None) -> Iterator[Audio | Lost]:
        """Blocks of about `seconds`, and a gap where the timestamps skip. All that was decoded precedes an error."""
        base = float(self.stream.time_base or Fraction(1, RATE))
        fifo, size, due = av.AudioFifo(), 0, None
        try:
            for frame in self._frames(patience):
                if (pts := frame.pts) is not None:
                    begins = pts * base
                    if due is None:
                        self.start = begins - (self.stream.start_time or 0) * base
                    elif HOLES[0] < begins - due < HOLES[1]:
                        yield from self._drain(fifo, last=True)
                        yield Lost(round((begins - due) * RATE) / RATE, "missing from the recording")
                    due, frame.pts = begins, None
                if due is not None:
                    due += frame.samples / (frame.sample_rate or 1)
                size = size or _block_size(frame, seconds)
                try:
                    fifo.write(frame)
                except ValueError:  # the rate, channels or type changed
                    yield from self._drain(fifo)
                    fifo, size = av.AudioFifo(), _block_size(frame, seconds)
                    fifo.write(frame)
                if fifo.samples >= size:
                    yield from self._drain(fifo, fifo.samples // size * size)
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

    def _drain(self, fifo: av.AudioFifo, size: int = 0, last: bool = False) -> Iterator[Audio]:
        frame = fifo.read(size)
        if frame and (tracks := self._converter.convert(_channels(frame), frame.sample_rate)).size:
            yield Audio.of(tracks)
        if last and (tracks := self._converter.flush()).size:
            yield Audio.of(tracks)


def check_rate(rate: int) -> None:
    if rate not in RATES:
        raise Unreadable(f"its sample rate of {rate} Hz is outside 1 to 768 kHz")


def _block_size(frame: av.AudioFrame, seconds: float) -> int:
    check_rate(frame.sample_rate)
    window = frame.sample_rate // TICKS_PER_SECOND
    return window * max(1, min(round(seconds * TICKS_PER_SECOND), CACHE // (window * frame.layout.nb_channels)))


def _channels(frame: av.AudioFrame) -> NDArray[Any]:
    """(channels, samples). `to_ndarray` would copy, and knows no 64-bit integers."""
    kind, count = _TYPES[frame.format.packed.name], frame.layout.nb_channels
    planes: Any = frame.planes  # which are buffers, though not typed as such
    if frame.format.is_planar:
        return np.stack([np.frombuffer(planes[index], kind, frame.samples) for index in range(count)])
    return np.frombuffer(planes[0], kind, frame.samples * count).reshape(-1, count).T
