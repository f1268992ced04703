"""Fetching an HLS stream's playlists, keys and segments for FFmpeg, which would check none of their certificates."""

import re
import ssl
from base64 import b64encode
from http.client import HTTPException, HTTPResponse
from io import BytesIO
from typing import ClassVar, Protocol
from urllib import request
from urllib.error import HTTPError, URLError
from urllib.parse import quote, unquote, urljoin, urlsplit

import av

from audiary.sources.convert import Unreadable
from audiary.sources.decode import FAULTS, REFUSED, cause, open_container

LARGEST_PLAYLIST = 16 << 20  # bytes: a week of one-second segments. They are held in memory
LARGEST_ENCRYPTED = 64 << 20  # bytes in a segment, which is decrypted whole
UNTRUSTED = "name its authority's certificate in SSL_CERT_FILE, or set verify_tls = false"

_PLAYLIST = b"#EXTM3U"
_LINK = re.compile(r'^[^#\s][^\r\n]*|(?<=URI=")[^"\r\n]+', re.MULTILINE)
_FAILURES = (*FAULTS, HTTPException, ValueError)


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class HlsFetcher:
    """`open` is PyAV's `io_open`. What cannot be fetched reads as empty, so that FFmpeg skips a lost segment."""

    # FFmpeg can keep a connection open only if it is its own. Its decryption stays allowed, and no other protocol.
    OPTIONS: ClassVar = {"http_persistent": "0", "http_multiple": "0", "protocol_whitelist": "crypto"}

    def __init__(self, verify_tls: bool, timeout: float) -> None:
        self.fault: str | None = None  # why a fetch failed, if none but playlists has worked since
        self._timeout = timeout
        context = ssl.create_default_context()
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # home-made authorities fail it, and FFmpeg accepts them
        if not verify_tls:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        self._passwords = request.HTTPPasswordMgrWithDefaultRealm()
        self._opener = request.OpenerDirector()  # `build_opener` would also follow a link to a file or to FTP
        for handler in (
            request.ProxyHandler(),
            request.UnknownHandler(),
            request.HTTPHandler(),
            request.HTTPSHandler(context=context),
            request.HTTPCookieProcessor(),
            request.HTTPRedirectHandler(),
            request.HTTPDigestAuthHandler(self._passwords),
            request.HTTPBasicAuthHandler(self._passwords),
            request.HTTPErrorProcessor(),
            request.HTTPDefaultErrorHandler(),
        ):
            self._opener.add_handler(handler)

    def open(self, url: str, _flags: int, options: dict[str, str]) -> Readable:
        try:
            response = self._get(url.removeprefix("crypto+"), options)
            head = response.read(len(_PLAYLIST))
            if head == _PLAYLIST:
                return BytesIO(_with_whole_links(head + _whole(response, LARGEST_PLAYLIST), response.url))
            self.fault = None
            if url.startswith("crypto+"):
                return BytesIO(_decrypted(head + _whole(response, LARGEST_ENCRYPTED), options))
            return _Segment(head, response)
        except _FAILURES as error:
            self.fault = _why(error)
            return BytesIO()

    def _get(self, url: str, options: dict[str, str]) -> HTTPResponse:
        parts = urlsplit(quote(url, safe="%/:=&?~#+!$,;'@()*[]"))
        bare = parts._replace(netloc=parts.netloc.rpartition("@")[2])
        if parts.username:
            server = f"{bare.scheme}://{bare.netloc}/"
            self._passwords.add_password(None, server, unquote(parts.username), unquote(parts.password or ""))
        headers = {"User-Agent": "Audiary"}
        if end := int(options.get("end_offset") or 0):
            headers["Range"] = f"bytes={options['offset']}-{end - 1}"
        response: HTTPResponse = self._opener.open(request.Request(bare.geturl(), None, headers), None, self._timeout)
        return response


class _Segment:
    """It ends early if its connection fails."""

    def __init__(self, head: bytes, response: HTTPResponse) -> None:
        self._head, self._response = BytesIO(head), response

    def read(self, size: int) -> bytes:
        try:
            return self._head.read(size) or self._response.read1(size)
        except _FAILURES:
            self.close()
            return b""

    def close(self) -> None:
        self._response.close()


def _whole(response: HTTPResponse, limit: int) -> bytes:
    with response:
        if len(body := response.read(limit + 1)) > limit:
            raise Unreadable(f"a part of it is over {limit >> 20} MB")
    return body


def _with_whole_links(playlist: bytes, url: str) -> bytes:
    """FFmpeg does not learn of redirects, so it would resolve links against the URL that it asked for."""
    return _LINK.sub(lambda link: urljoin(url, link[0]), playlist.decode(errors="replace")).encode()


def _decrypted(segment: bytes, options: dict[str, str]) -> bytes:
    """Python has no AES, so FFmpeg reads the segment from a `data:` URL and passes it through."""
    url = f"crypto+data:application/octet-stream;base64,{b64encode(segment).decode()}"
    keys = {"key": options["key"], "iv": options["iv"], "protocol_whitelist": "crypto,data"}
    with open_container(url, keys, format="data") as container:
        return b"".join(map(bytes, container.demux()))


def _why(error: Exception) -> str:
    """In words that hold no part of a URL."""
    match error:
        case HTTPError(code=401 | 403):
            return REFUSED
        case HTTPError():
            return f"the server answered {error.code}"
        case URLError(reason=Exception() as reason):
            return _why(reason)
        case ssl.SSLCertVerificationError():
            return f"a certificate is not trusted: {UNTRUSTED}"
        case av.FFmpegError() | Unreadable() | TimeoutError() | OSError(strerror=str()):
            return cause(error)
    return "its playlist or one of its segments cannot be fetched"
