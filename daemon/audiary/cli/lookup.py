"""A sound as the user gives it on the command line."""

import re
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from audiary.errors import AudiaryError
from audiary.journal.reader import Reader
from audiary.names import same

Sound = Annotated[str, Parameter(help="A sound's id from `audiary sounds`, or its name.")]


def given_id(given: str) -> int | None:
    """Digits are always an id."""
    number = re.fullmatch(r"#?([0-9]{1,18})", given.strip())
    return int(number[1]) if number else None


def sound_id(given: str, state: Path) -> int:
    if (id := given_id(given)) is not None:
        return id
    found = [sound for sound in Reader(state).sounds() if same(sound.name, given)]
    if len(found) > 1:
        ids = ", ".join(f"{sound.id} ({sound.source})" for sound in found)
        raise AudiaryError(f"Several sounds are named {given!r}: {ids}. Give an id.")
    if not found:
        raise AudiaryError(f"No sound has the id or name {given[:100]!r}. `audiary sounds` lists them.")
    return found[0].id
