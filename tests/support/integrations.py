"""A daemon whose sources are made up, and a server that takes webhooks."""

import json
import ssl
import threading
import time
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from audiary import events as ev
from audiary.running.daemon import open_daemon
from audiary.settings import Settings
from audiary.settings.web import WebSettings
from audiary.status import SourceStatus
from support.peers import wait_until


@contextmanager
def idle_daemon(state, **settings):
    """All is real but its one source, `hall`, whose events and status the test supplies."""
    with open_daemon(Settings(web=WebSettings(enabled=False), **settings), state) as daemon:
        status = SourceStatus(name="hall", state="up", level=-41.26)
        daemon.workers["hall"] = SimpleNamespace(
            name="hall", status=status, rooms=[], ended=False, progressed=time.monotonic()
        )
        daemon.workers["hall"].station = SimpleNamespace(model=None)
        yield daemon


def now(kind, ago=0, **fields):
    time = datetime.now(UTC) - timedelta(seconds=ago)
    span = {"start": time, "end": time} if kind is ev.Alert else {}
    return kind(time=time, source="hall", **span, **fields)


def toml(**table):
    return "".join(f"{key} = {json.dumps(value, default=str)}\n" for key, value in table.items())


class Receiver(ThreadingHTTPServer):
    """Gives the `statuses` in turn, and then `status`. While `answering` is clear it hangs."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.statuses, self.status, self.body = [], [], 200, b""
        self.answering = threading.Event()
        self.answering.set()
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def taken(self, count=0):
        def accepted():
            return [request for request in self.requests if request.status == 200]

        wait_until(lambda: len(accepted()) >= count, f"{count} requests")
        return accepted()

    def rules(self, count=0):
        return [json.loads(request.body)["rule"] for request in self.taken(count)]

    def titles(self, count=0):
        """With their priorities, as ntfy gets them."""
        return [(request.headers["Title"], request.headers["Priority"]) for request in self.taken(count)]

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status = server.statuses.pop(0) if server.statuses else server.status
        server.requests.append(
            SimpleNamespace(
                method=self.command, path=self.path, headers=self.headers, body=body, status=status, at=time.monotonic()
            )
        )
        server.answering.wait()
        self.send_response(status)
        self.send_header("Location", "/elsewhere")
        self.send_header("Retry-After", "1" if status == 429 else "soon")
        self.end_headers()
        self.wfile.write(server.body)

    do_GET = do_POST

    def log_message(self, *_):
        pass
