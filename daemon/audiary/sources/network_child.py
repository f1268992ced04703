"""A process that receives and decodes streams (see `decoders`).

PyAV takes Python's lock dozens of times for each packet, so streams that were threads of the daemon would starve each
other and the engines. For each line of settings that it reads, this connects once and writes messages (see `network`).
"""

import errno
import signal
import socket
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain

import av
import msgspec
import numpy as np

from audiary.redacting import address
from audiary.settings.sources import SourceSettings
from audiary.sources.convert import Converter, Unreadable
from audiary.sources.decode import FAULTS, LIVE_BLOCK, Decoder, cause
from audiary.sources.decoders import serve
from audiary.sources.hls import UNTRUSTED
from audiary.sources.items import Audio, IsRecording
from audiary.sources.network import AUDIO, FAULT, HEADER, RECORDING
from audiary.sources.urls import open_url
from audiary_pipeline.units import RATE

PACE_SECONDS = 3.0  # for which a URL must keep to real time to be live. Longer is surer, and delays its first audio
FASTEST_LIVE = 1.5  # times real time, over those seconds. Raising it takes slow downloads for live streams
LONGEST_BURST = 120  # seconds of its past that a live server may start with. Raising it delays a recording
LONGEST_TRIAL = 20.0  # seconds, which must stay below `child.START_SECONDS`


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # these reach the whole group; the parent says when to end
        signal.signal(number, signal.SIG_IGN)
    serve(_answer)


def _answer(parent: socket.socket) -> None:
    with parent, parent.makefile("rb") as lines:
        for line in lines:
            settings = msgspec.json.decode(line, type=SourceSettings)
            try:
                _stream(settings, parent)
                _send(parent, FAULT, b"the stream ended")
            except IsRecording:
                _send(parent, RECORDING)
            except FAULTS as error:
                _send(parent, FAULT, (cause(error) + _advice(error, settings)).encode())


def _stream(settings: SourceSettings, parent: socket.socket) -> None:
    """Gaps are left to the parent's clock, since the timestamps of cameras cannot be trusted."""
    with open_url(settings) as container, _once_connected():
        items = Decoder(container, Converter(settings.shift_hertz)).read(LIVE_BLOCK, settings.stall_seconds)
        blocks: Iterator[Audio] = (item for item in items if isinstance(item, Audio))
        if container.format.name == "hls":
            if container.duration:
                raise IsRecording
        elif (container.size or 0) > 0:
            blocks = chain(_proved_live(blocks), blocks)
        began = time.monotonic()
        for audio in blocks:
            waited = time.monotonic() - began
            tracks = [audio.samples, *(() if audio.channels is None else audio.channels)]
            _send(parent, AUDIO, np.concatenate([[len(tracks)], *tracks], dtype=np.float32).tobytes())
            if waited > LIVE_BLOCK / 10:  # it is up to date, so let packets gather rather than wake for each
                time.sleep(LIVE_BLOCK * 0.75)
            began = time.monotonic()


@contextmanager
def _once_connected() -> Iterator[None]:
    """FFmpeg has one error for a connection that breaks and for a certificate that it refuses."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.EIO:
            raise Unreadable("the connection broke off") from None
        raise


def _proved_live(blocks: Iterator[Audio]) -> Iterator[Audio]:
    """Read on until a URL that states a length shows what it is. Yield what was read, or raise `IsRecording`.

    Small devices give a live stream any large length that they like. But only a recording can come faster than time.
    """
    read: deque[Audio] = deque()
    began = window_began = time.monotonic()
    seconds = window_seconds = 0.0  # of audio
    try:
        for audio in blocks:
            read.append(audio)
            now, seconds = time.monotonic(), seconds + len(audio.samples) / RATE
            if seconds > LONGEST_BURST or now > began + LONGEST_TRIAL:
                break
            if now >= window_began + PACE_SECONDS:
                if seconds - window_seconds < FASTEST_LIVE * (now - window_began):
                    while read:
                        yield read.popleft()
                    return
                window_began, window_seconds = now, seconds
    except av.error.InvalidDataError:
        pass  # a damaged recording is read as far as it goes. A connection that breaks is another error, and no proof
    raise IsRecording


def _send(parent: socket.socket, kind: int, body: bytes = b"") -> None:
    parent.sendall(HEADER.pack(kind, len(body)) + body)


def _advice(error: Exception, settings: SourceSettings) -> str:
    url = settings.input.strip()
    if not address(url):
        return ". In a password, write / as %2F, ? as %3F and # as %23"
    if settings.verify_tls and url.partition(":")[0].lower().endswith("s") and "input/output" in cause(error):
        return f". If its certificate is home-made, {UNTRUSTED}"
    return ""


if __name__ == "__main__":
    main()
