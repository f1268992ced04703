"""The commands that change sounds and categories, with the daemon running or stopped."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from audiary.cli.lookup import Sound, sound_id
from audiary.cli.options import State
from audiary.describing import sound_title
from audiary.errors import AudiaryError
from audiary.journal import rows
from audiary.journal.reader import Reader
from audiary.names import checked, same
from audiary.naming import requests
from audiary.running.host import send
from audiary.state import default_state
from audiary.tables import counted
from audiary.taps.rules.checking import read_rules

Word = Annotated[str, Parameter(name="NAME", help="Any one line of text, up to 100 characters.")]
Clear = Annotated[bool, Parameter(help="Take the name away.", show_default=False)]


def name(id: Sound, /, *words: Word, state: State = None, clear: Clear = False) -> None:
    """Name a sound, in later events and throughout history."""
    name = _wanted(words, clear)
    with _changing(state) as state:
        sound = send(state, requests.NameSound(sound=sound_id(id, state), name=name), rows.Sound)
        print(f'Sound {sound.id} is now "{sound.name}".' if sound.name else f"Sound {sound.id} now has no name.")
        for other in Reader(state).sounds(sound.source):
            if name and other.id != sound.id and same(other.name, name):
                print(f"So is sound {other.id}. To count them as one: audiary merge {sound.id} {other.id}")


def name_category(id: int, /, *words: Word, state: State = None, clear: Clear = False) -> None:
    """Name a category of scenes or episodes, in later events and throughout history.

    Parameters
    ----------
    id
        From `audiary categories`.
    """
    request = requests.NameCategory(category=id, name=_wanted(words, clear))
    category = send(state or default_state(), request, rows.Category)
    print(f"Category {category.id} " + (f'is now "{category.name}".' if category.name else "now has no name."))


def merge(id: Sound, into: Sound, /, *, state: State = None) -> None:
    """Make two sounds one, for good. INTO keeps its name, or takes the other's if it has none."""
    with _changing(state) as state:
        request = requests.MergeSounds(sound=sound_id(id, state), into=sound_id(into, state))
        sound = send(state, request, rows.Sound)
        print(f"Merged sound {request.sound} into {_called(sound)}, which has {counted(sound.count, 'occurrence')}.")


def ignore(id: Sound, /, *, state: State = None, undo: Annotated[bool, Parameter(show_default=False)] = False) -> None:
    """Keep recognising a sound, but never count it as key or unusual.

    Parameters
    ----------
    undo
        Stop ignoring it.
    """
    state = state or default_state()
    sound = send(state, requests.IgnoreSound(sound=sound_id(id, state), ignored=not undo), rows.Sound)
    print(f"{'Ignoring' if sound.ignored else 'No longer ignoring'} {_called(sound)}.")


def forget(id: Sound, /, *, state: State = None) -> None:
    """Drop a sound and its name, for good. If it recurs, it is found again under a new id."""
    with _changing(state) as state:
        sound = send(state, requests.ForgetSound(sound=sound_id(id, state)), rows.Sound)
        print(f"Forgot {_called(sound)}. The journal keeps {counted(sound.count, 'occurrence')} of no known sound.")


def _wanted(words: tuple[str, ...], clear: bool) -> str | None:
    if clear == bool(words):
        raise AudiaryError("Give either a NAME, or --clear to take the name away.")
    return None if clear else checked(" ".join(words))


def _called(sound: rows.Sound) -> str:
    return f"sound {sound.id} ({sound_title(sound)})"


@contextmanager
def _changing(state: Path | None) -> Iterator[Path]:
    """Tells the user of a rule that loses its sound."""
    state = state or default_state()
    before = read_rules(state)
    yield state
    for old, new in zip(before, read_rules(state), strict=False):
        if new.problem and not old.problem:
            print(new.warning, file=sys.stderr)
