"""Names as people type them."""

import unicodedata

from audiary.errors import AudiaryError
from audiary.text import UNPRINTABLE

LONGEST_NAME = 100


def checked(name: str) -> str:
    """The name as it is kept: composed, and with no space around it."""
    name = unicodedata.normalize("NFC", name).strip()
    if all(unicodedata.category(letter) in ("Cf", "Zs") for letter in name):  # nothing to be seen
        raise AudiaryError("A name cannot be empty.")
    if len(name) > LONGEST_NAME:
        raise AudiaryError(f"A name has at most {LONGEST_NAME} characters, and this one has {len(name)}.")
    if UNPRINTABLE.search(name) or any(unicodedata.category(letter) == "Cs" for letter in name):
        raise AudiaryError("A name is one line of UTF-8 text, with no control characters.")
    return name


def folded(name: str) -> str:
    """Equal for names that differ only in case, spacing or how their accents are encoded."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def same(name: str | None, other: str) -> bool:
    return name is not None and folded(name) == folded(other)
