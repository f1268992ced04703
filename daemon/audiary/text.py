"""Text that is safe to print."""

import os
import re

# Controls, line breaks, and the marks that reorder text.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")


def readable(path: str | os.PathLike[str]) -> str:
    """A path, or a message that holds one, as valid Unicode. A file's name may be any bytes."""
    return os.fspath(path).encode(errors="surrogateescape").decode(errors="replace")
