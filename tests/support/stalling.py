"""A web server that streams live, serves files, and stalls when told to."""

import re
import ssl
import threading
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.broadcast import Broadcast, tone


class StallingServer:
    """`url` is a live stream, and `address` + "/NAME" is a file in `folder`, to which "/moved/NAME" redirects."""

    def __init__(self, folder, samples=None, rate=16_000, codec="pcm_s16le", certificate=None, length=None, **options):
        self.length = length  # that the live stream claims to have
        self.authorization = None  # the header that every request must bring
        self.requests = []
        self.broadcasts = []
        self.stalled = False  # while true, connections stay open and all that would be sent is lost
        self.with_audio = True  # for new connections
        samples = tone(1, rate=rate) if samples is None else samples
        self.start_broadcast = partial(
            Broadcast, samples=samples, codec=codec, rate=rate, **{"format": "wav", **options}
        )
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, self, directory=folder))
        self._server.handle_error = lambda *_: None  # clients hang up
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.address = f"http{'s' if certificate else ''}://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.address}/live"

    def set_audio(self, with_audio):
        self.with_audio = with_audio
        for broadcast in self.broadcasts:
            broadcast.with_audio = with_audio

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        for broadcast in self.broadcasts:
            broadcast.stop()


class _Handler(SimpleHTTPRequestHandler):
    def __init__(self, owner, *arguments, **options):
        self.owner = owner
        self.broken = False
        super().__init__(*arguments, **options)

    def do_GET(self):
        self.owner.requests.append(self.path)
        if self.headers["Authorization"] != self.owner.authorization:
            return self._answer(401, {"WWW-Authenticate": 'Basic realm="test"'})
        if self.path.startswith("/moved/"):
            return self._answer(302, {"Location": self.path.removeprefix("/moved")})
        if wanted := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or ""):
            whole = Path(self.translate_path(self.path)).read_bytes()
            return self._answer(206, {}, whole[int(wanted[1]) : int(wanted[2]) + 1])
        if not self.path.startswith("/live"):
            return super().do_GET()
        self.send_response(200)
        if self.owner.length:
            self.send_header("Content-Length", self.owner.length)
        self.end_headers()
        broadcast = self.owner.start_broadcast(self)
        broadcast.with_audio = self.owner.with_audio
        self.owner.broadcasts.append(broadcast)
        broadcast.wait()

    def _answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def write(self, data):
        # A connection that has lost data stays silent, as one through a dead router would.
        self.broken = self.broken or self.owner.stalled
        if not self.broken:
            self.broken = True
            with suppress(OSError):
                self.wfile.write(data)
                self.broken = False

    def log_message(self, *_):
        pass
