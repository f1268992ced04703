"""Paths as text."""

import os


def readable(path: str | os.PathLike[str]) -> str:
    """A path, or a message that holds one, as valid Unicode. A file's name may be any bytes."""
    return os.fspath(path).encode(errors="surrogateescape").decode(errors="replace")
