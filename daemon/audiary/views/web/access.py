"""What the state folder holds about the page: its token, and the addresses at which the daemon serves it."""

import fcntl
import hashlib
import secrets
import socket
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

from audiary.settings.web import WebSettings
from audiary.state import open_file

TOKEN = "web-token"
LASTING = "web-token-lasts"  # an empty file
ADDRESS = "web-address"  # the page's own, and then on further lines those of its proxies
ROUTES = Path("/proc/net/route")
SIOCGIFADDR = 0x8915  # asks Linux for an interface's address


def token(state: Path) -> str:
    if not (found := read(state, TOKEN)):
        (state / LASTING).unlink(missing_ok=True)
        write(state, TOKEN, found := secrets.token_urlsafe(24))
    return found


def token_for_a_start(state: Path, *, lasting: bool) -> str:
    """A new one, unless it is to last. Once it lasts, a start with other settings does not replace it."""
    if not lasting and not (state / LASTING).exists():
        write(state, TOKEN, secrets.token_urlsafe(24))
    found = token(state)
    if lasting and not (state / LASTING).exists():
        write(state, LASTING, "")
    return found


def link(state: Path, address: str) -> str:
    """For a terminal, and never for a log."""
    return f"{address}?token={token(state)}"


def links(state: Path, found: list[str], *, secret: bool) -> str:
    """The page's address and those of its proxies, on a line each, with the token only if `secret` may be shown."""
    return "\nThrough a proxy: ".join(link(state, each) if secret else each for each in map(reachable, found))


def addresses(state: Path) -> list[str]:
    return [reachable(address) for address in read(state, ADDRESS).split()]


def reachable(address: str) -> str:
    """With this machine's present address in place of 0.0.0.0, since few phones can resolve its name."""
    return address.replace("//0.0.0.0:", f"//{_own_address()}:") if "//0.0.0.0:" in address else address


def _own_address() -> str:
    """On the interface of the default route, or else of any route. Where there is no such table, the name."""
    with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as probe:
        routes = [line.split() for line in ROUTES.read_text().splitlines()[1:]]
        for interface, *_ in sorted(routes, key=lambda route: (int(route[7], 16), int(route[6]))):  # mask, metric
            with suppress(OSError):
                return socket.inet_ntoa(fcntl.ioctl(probe, SIOCGIFADDR, interface.encode().ljust(40, b"\0"))[20:24])
    return socket.gethostname()


def private_path(token: str) -> str:
    """Browsers send a host's cookies to all its ports. So the page and its cookie lie under a path that another
    user's server on this machine cannot guess."""
    return "/" + hashlib.sha256(token.encode()).hexdigest()[:20]


def alert_link(state: Path, web: WebSettings, alert: int) -> str | None:
    """For a notification, so it holds no token. None if only this machine can reach the page."""
    if not (found := addresses(state)):
        return None
    spelt_out = [address for name, address in zip(web.names, web.proxies, strict=True) if "://" in name]
    direct = [] if _is_loopback(urlsplit(found[0]).hostname or "") else found[:1]
    address = next(iter([*spelt_out, *direct, *web.proxies]), None)
    return address and f"{address.rstrip('/')}{private_path(token(state))}/alert/{alert}"


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return False


def read(state: Path, name: str) -> str:
    try:
        return (state / name).read_text("ascii", "ignore").strip()
    except FileNotFoundError:
        return ""


def write(state: Path, name: str, text: str) -> None:
    with open(open_file(state, name), "w") as file:
        file.write(text + "\n")
        file.truncate()
