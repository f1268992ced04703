"""What the state folder holds about the page: its token, and the address at which the daemon serves it."""

import secrets
from pathlib import Path

from audiary.state import open_file

TOKEN = "web-token"
ADDRESS = "web-address"


def token(state: Path, *, renew: bool = False) -> str:
    if renew or not (found := read(state, TOKEN)):
        write(state, TOKEN, found := secrets.token_urlsafe(24))
    return found


def link(state: Path, address: str) -> str:
    """For a terminal, and never for a log."""
    return f"{address}?token={token(state)}"


def read(state: Path, name: str) -> str:
    try:
        return (state / name).read_text("ascii", "ignore").strip()
    except FileNotFoundError:
        return ""


def write(state: Path, name: str, text: str) -> None:
    with open(open_file(state, name), "w") as file:
        file.write(text + "\n")
        file.truncate()
