"""Names as people type them, and as they pass through merges."""

import unicodedata

from audiary import events as ev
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


# The events that can change what a sound is named.
RENAMING = (ev.SoundNamed, ev.SoundDiscovered, ev.SoundMerged, ev.SoundForgotten)


def follow(names: dict[int, str], event: object) -> None:
    """Apply an event to the names of sounds, or of categories. In a merge, `into` keeps a name that it has."""
    match event:
        case ev.SoundNamed(sound=id, name=name) | ev.CategoryNamed(category=id, name=name):
            names.pop(id, None)
            if name:
                names[id] = name
        case ev.SoundDiscovered(sound=id, name=str(name)):
            names[id] = name
        case ev.SoundMerged(sound=id) | ev.CategoryMerged(category=id) if id in names:
            names.setdefault(event.into, names.pop(id))
        case ev.SoundForgotten(sound=id):
            names.pop(id, None)
