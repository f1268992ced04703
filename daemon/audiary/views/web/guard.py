"""Who may see the page. Every request passes through here, and every response gets the same strict headers."""

import re
import secrets
import socket
from collections.abc import Callable, Iterable

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from audiary.views.web.access import private_path

LONGEST_ADDRESS = 4096
COOKIE = "audiary"
COOKIE_SECONDS = 400 * 86400  # the most that browsers allow
HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "cross-origin-resource-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-store",
}
HOST = re.compile(r"(?P<name>[\w.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?")
NUMERIC = re.compile(r"[\d.]+|\[.*\]")


class Guard:
    def __init__(
        self, app: ASGIApp, *, token: str, names: Iterable[str], local: bool, locked: Callable[[], Response]
    ) -> None:
        """`local` says that the socket is on loopback, and `locked` makes the page for those with no token."""
        self._app, self._token, self._local, self._locked = app, token.encode(), local, locked
        machine = [] if local else [socket.gethostname(), socket.gethostname().split(".")[0] + ".local"]
        self._names = {name.lower() for name in ("localhost", "127.0.0.1", "[::1]", *names, *machine)}
        self._root = private_path(token)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_strictly(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        answer = self._intercept(Request(scope)) or self._app
        await answer(scope if _is_static(scope) else {**scope, "root_path": self._root}, receive, send_strictly)

    def _intercept(self, request: Request) -> Response | None:
        path, host = request.scope["path"], request.headers.get("host", "").lower()
        if len(path) + len(request.scope["query_string"]) > LONGEST_ADDRESS:
            return PlainTextResponse("That address is too long.", 414)
        if not self._is_ours(host):
            return PlainTextResponse("Audiary does not answer to this host name. Add it to `names` under [web].", 421)
        if not _is_own_request(request, host):
            return PlainTextResponse("Audiary takes no requests from other sites.", 403)
        if "token" in request.query_params:
            return self._sign_in(request)
        signed_in = self._is_token(request.cookies.get(COOKIE, "")) and path.startswith(self._root)
        return None if signed_in or _is_static(request.scope) else self._locked()

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, but cannot make a browser send a bare address."""
        found = HOST.fullmatch(host)
        return bool(found and (found["name"] in self._names or (not self._local and NUMERIC.fullmatch(found["name"]))))

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self._token)

    def _sign_in(self, request: Request) -> Response:
        """Move the token from the address bar to a cookie."""
        if not self._is_token(token := request.query_params["token"]):
            return RedirectResponse("/", 303)
        response = RedirectResponse(f"{self._root}/", 303)
        secure = request.scope["scheme"] == "https"
        response.set_cookie(COOKIE, token, COOKIE_SECONDS, path=self._root, httponly=True, secure=secure)
        return response


def _is_static(scope: Scope) -> bool:
    """Styles and scripts are open to all, since the locked page needs them."""
    return str(scope["path"]).startswith("/static/")


def _is_own_request(request: Request, host: str) -> bool:
    """Other sites, and other ports of this machine, may link to the page and do nothing else."""
    reading = request.method in ("GET", "HEAD")
    if (origin := request.headers.get("origin")) is not None or not reading:
        return (origin or "").lower() in (f"http://{host}", f"https://{host}")
    site, mode = request.headers.get("sec-fetch-site", "none"), request.headers.get("sec-fetch-mode")
    return site in ("none", "same-origin") or mode == "navigate"
