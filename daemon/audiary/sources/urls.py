"""Opening a URL with FFmpeg, so that every certificate on the way is checked against Python's authorities."""

import ssl
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import av
from av.container import InputContainer

from audiary.settings.sources import SourceSettings
from audiary.sources.convert import Unreadable
from audiary.sources.decode import FAULTS, QUICK_START, open_container
from audiary.sources.hls import HlsFetcher

PROTOCOLS = "http,httpproxy,https,rtmp,rtmps,rtp,tcp,tls,udp"  # not `file`
# A playlist's demuxer opens further URLs, and FFmpeg passes neither `tls_verify` nor `ca_file` on to them.
NO_PLAYLISTS = ",".join(sorted(av.formats_available - {"concat", "dash", "hls", "imf"}))


@contextmanager
def open_url(settings: SourceSettings) -> Iterator[InputContainer]:
    scheme, _, rest = settings.input.strip().partition("://")
    url = f"{scheme.lower()}://{rest}"
    timeout = (2 * settings.stall_seconds + 2, settings.stall_seconds)  # to open, and to read
    with ExitStack() as stack:
        options = QUICK_START | {
            "protocol_whitelist": PROTOCOLS,
            "format_whitelist": NO_PLAYLISTS,
            "rtsp_flags": "prefer_tcp",
            "allowed_media_types": "audio",
            "tls_verify": str(int(settings.verify_tls)),
        }
        if settings.verify_tls:  # PyAV's FFmpeg looks for authorities only where Red Hat keeps them
            options["ca_file"] = stack.enter_context(_authorities())
        try:
            container = open_container(url, options, settings, timeout=timeout)
        except av.error.ArgumentError:  # as FFmpeg refuses a format that is not on the list
            if not url.startswith("http"):
                raise
        else:
            yield stack.enter_context(container)
            return
    fetcher = HlsFetcher(settings.verify_tls, settings.stall_seconds)
    try:
        options = QUICK_START | fetcher.OPTIONS
        with open_container(url, options, format="hls", io_open=fetcher.open, timeout=timeout) as container:
            yield container
    except FAULTS:
        if fetcher.fault:
            raise Unreadable(fetcher.fault) from None
        raise


@contextmanager
def _authorities() -> Iterator[str]:
    """The path of a file of all that Python trusts. Some builds of it know only a folder, which FFmpeg cannot use."""
    paths = ssl.get_default_verify_paths()
    if paths.cafile:
        yield paths.cafile
        return
    with TemporaryFile(buffering=0) as bundle:  # with no name, so that a process which is killed leaves nothing
        for certificate in Path(paths.capath).glob("*.[0-9]") if paths.capath else ():  # OpenSSL's names: hash.number
            if certificate.is_file():
                bundle.write(certificate.read_bytes() + b"\n")
        bundle.seek(0)
        yield f"/dev/fd/{bundle.fileno()}"
