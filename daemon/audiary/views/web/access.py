"""What the state folder holds about the page: its token, and the addresses at which the daemon serves it."""

import secrets
from pathlib import Path

from audiary.state import open_file

TOKEN = "web-token"
LASTING = "web-token-lasts"  # an empty file
ADDRESS = "web-address"  # the page's own, and then on further lines those of its proxies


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
    return "\nThrough a proxy: ".join(link(state, each) if secret else each for each in found)


def addresses(state: Path) -> list[str]:
    return read(state, ADDRESS).split()


def read(state: Path, name: str) -> str:
    try:
        return (state / name).read_text("ascii", "ignore").strip()
    except FileNotFoundError:
        return ""


def write(state: Path, name: str, text: str) -> None:
    with open(open_file(state, name), "w") as file:
        file.write(text + "\n")
        file.truncate()
