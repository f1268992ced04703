"""The process that receives and decodes one stream.

PyAV takes Python's lock dozens of times for each packet, so streams that were threads of the daemon would starve each
other and the engines. For each line of settings that it reads, this connects once and writes messages (see `network`).
"""

import signal
import sys
import time

import msgspec
from av.container import InputContainer

from audiary.redacting import address
from audiary.settings.sources import SourceSettings
from audiary.sources.convert import Converter
from audiary.sources.decode import FAULTS, LIVE_BLOCK, Decoder, cause, open_url
from audiary.sources.items import Audio
from audiary.sources.network import AUDIO, FAULT, HEADER, RECORDING

MADE_UP_SIZES = (9_999_999, 99_999_999, 999_999_999, 2**31 - 1, 2**32 - 1)  # that live servers give as their length


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # these reach the whole group; the parent says when to end
        signal.signal(number, signal.SIG_IGN)
    for line in sys.stdin.buffer:
        settings = msgspec.json.decode(line, type=SourceSettings)
        try:
            with open_url(settings) as container:
                decoder = Decoder(container, Converter(settings.shift_hertz))
                if _is_recording(container):
                    _send(RECORDING)
                    continue
                _stream(decoder, settings)
            reason = "the stream ended"
        except FAULTS as error:
            reason = cause(error) + _advice(error, settings)
        _send(FAULT, reason.encode())


def _stream(decoder: Decoder, settings: SourceSettings) -> None:
    """Gaps are left to the parent's clock, since the timestamps of cameras cannot be trusted."""
    began = time.monotonic()
    for item in decoder.read(LIVE_BLOCK, settings.stall_seconds):
        if isinstance(item, Audio):
            waited = time.monotonic() - began
            _send(AUDIO, item.samples.tobytes())
            if waited > LIVE_BLOCK / 10:  # it is up to date, so let packets gather rather than wake for each
                time.sleep(LIVE_BLOCK * 0.75)
            began = time.monotonic()


def _send(kind: int, body: bytes = b"") -> None:
    sys.stdout.buffer.write(HEADER.pack(kind, len(body)) + body)
    sys.stdout.buffer.flush()


def _is_recording(container: InputContainer) -> bool:
    if container.format.name == "hls":
        return bool(container.duration)
    size = container.size or 0
    return 0 < size < 2**40 and size not in MADE_UP_SIZES


def _advice(error: Exception, settings: SourceSettings) -> str:
    url = settings.input.strip()
    if not address(url):
        return ". In a password, write / as %2F, ? as %3F and # as %23"
    if settings.verify_tls and url.partition(":")[0].lower().endswith("s") and "input/output" in cause(error):
        return ". If its certificate is self-signed, set verify_tls = false"
    return ""


if __name__ == "__main__":
    main()
