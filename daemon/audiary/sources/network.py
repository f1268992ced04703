"""Cameras and radio streams: RTSP, HTTP, Icecast, HLS and RTMP."""

import ssl
from collections.abc import Iterator

from av.container import InputContainer

from audiary.errors import AudiaryError
from audiary.sources.decode import FAULTS, LIVE_BLOCK, QUICK_START, Decoder, cause, open_container
from audiary.sources.items import Audio, Samples
from audiary.sources.live import IsRecording
from audiary.sources.secrets import address
from audiary.sources.settings import SourceSettings

PROTOCOLS = "crypto,http,httpproxy,https,rtmp,rtmps,rtp,tcp,tls,udp"  # not `file`, which a playlist could ask for
MADE_UP_SIZES = (9_999_999, 99_999_999, 999_999_999, 2**31 - 1, 2**32 - 1)  # that live servers give as their length


def open_url(settings: SourceSettings) -> InputContainer:
    scheme, _, rest = settings.input.strip().partition("://")
    options = QUICK_START | {
        "protocol_whitelist": PROTOCOLS,
        "rtsp_flags": "prefer_tcp",
        "allowed_media_types": "audio",
        "tls_verify": str(int(settings.verify_tls)),
    }
    if authorities := ssl.get_default_verify_paths().cafile:  # PyAV's FFmpeg looks where few systems keep them
        options["ca_file"] = authorities
    timeout = (2 * settings.stall_seconds + 2, settings.stall_seconds)  # to open, and to read
    return open_container(f"{scheme.lower()}://{rest}", options, settings, timeout)


class NetworkCapture:
    def __init__(self, settings: SourceSettings) -> None:
        self._settings = settings

    def blocks(self) -> Iterator[Samples]:
        try:
            with open_url(self._settings) as container:
                decoder = Decoder(container)
                if _is_recording(container):
                    raise IsRecording
                # Gaps are measured by the clock, since the timestamps of cameras cannot be trusted.
                items = decoder.read(LIVE_BLOCK, self._settings.stall_seconds)
                yield from (item.samples for item in items if isinstance(item, Audio))
        except FAULTS as error:
            raise AudiaryError(f"{self._settings.shown}: {cause(error)}{self._advice(error)}") from None
        raise AudiaryError(f"{self._settings.shown}: the stream ended")

    def interrupt(self) -> None:
        """FFmpeg cannot be interrupted. Its thread ends with the next block or timeout."""

    def _advice(self, error: Exception) -> str:
        url = self._settings.input.strip()
        if not address(url):
            return ". In a password, write / as %2F, ? as %3F and # as %23"
        if self._settings.verify_tls and url.partition(":")[0].lower().endswith("s") and "input/output" in cause(error):
            return ". If its certificate is self-signed, set verify_tls = false"
        return ""


def _is_recording(container: InputContainer) -> bool:
    if container.format.name == "hls":
        return bool(container.duration)
    size = container.size or 0
    return 0 < size < 2**40 and size not in MADE_UP_SIZES
