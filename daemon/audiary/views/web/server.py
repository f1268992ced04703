"""The page's socket and thread. Until someone connects, the thread sleeps and no web library is loaded."""

import errno
import logging
import selectors
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address
from pathlib import Path

from audiary.errors import AudiaryError
from audiary.settings import Settings
from audiary.settings.web import WebSettings
from audiary.state import is_running
from audiary.views.context import Send, ServiceContext, send_to_daemon
from audiary.views.web import access

log = logging.getLogger(__name__)

MOST_CONNECTIONS = 200


@contextmanager
def serving(
    settings: Settings, state: Path, daemon: ServiceContext | None = None, *, send: Send = send_to_daemon
) -> Iterator[str]:
    """Serve the page of a state folder, and give its address."""
    stop, stopped = socket.socketpair()  # closing one end wakes whoever waits on the other
    with stop, stopped, _bind(settings.web) as listening:
        host, port = listening.getsockname()[:2]
        local = ip_address(host).is_loopback
        # While the page is not served, another user may take its port and be sent the token by a tab left open.
        # A token outlasts a restart only for those who come from afar, where the terminal is not at hand.
        if daemon is None and is_running(state):
            token = access.token(state)
        else:
            token = access.token_for_a_start(state, lasting=not local or bool(settings.web.names))

        def serve() -> None:
            with selectors.DefaultSelector() as selector:
                for each in listening, stopped:
                    selector.register(each, selectors.EVENT_READ)
                if any(key.fileobj is stopped for key, _ in selector.select()):
                    return
            from audiary.views.web.app import make_app

            with listening:  # after a fault, a visitor is refused and not left waiting
                _run(make_app(settings, state, token, daemon, local=local, send=send), listening, stopped)

        thread = threading.Thread(target=serve, name="web", daemon=True)
        thread.start()
        try:
            yield f"http://{_reached_by(host, settings.web)}:{port}/"
        finally:
            stop.close()
            thread.join()


def _bind(web: WebSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
    try:
        try:
            return socket.create_server((web.host, web.port), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            log.info("Port %d is busy, so the page takes another.", web.port)
            return socket.create_server((web.host, 0), family=family)
    except (OSError, TypeError) as error:  # TypeError is for a name that cannot be encoded
        raise AudiaryError(f"Cannot serve the page on {web.host}, port {web.port}: {error}. See [web].") from None


def _reached_by(host: str, web: WebSettings) -> str:
    """0.0.0.0 is left for `access.reachable`, since the machine may get its address later, or a new one."""
    if ip_address(host).is_unspecified and web.names:
        return web.hosts[0]
    if host == "::":
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host


def _run(app: object, listening: socket.socket, stopped: socket.socket) -> None:
    import asyncio

    import uvicorn

    class Server(uvicorn.Server):
        async def main_loop(self) -> None:
            """Uvicorn's own wakes ten times a second, all day."""
            stopped.setblocking(False)
            await asyncio.get_running_loop().sock_recv(stopped, 1)

    config = uvicorn.Config(
        app,  # type: ignore[arg-type]
        log_config=None,
        access_log=False,  # it would hold the token
        lifespan="off",
        ws="none",
        limit_concurrency=MOST_CONNECTIONS,
        timeout_graceful_shutdown=2,
    )
    Server(config).run([listening])
