"""The commands that change sounds and categories, with the daemon running or stopped."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from audiary.cli.lookup import Sound, given_id, sound_id
from audiary.cli.options import Config, State
from audiary.cli.zone import chosen_zone
from audiary.describing import Titles, listed, sound_title
from audiary.errors import AudiaryError
from audiary.journal import edits, rows
from audiary.journal.reader import Reader
from audiary.names import checked, same
from audiary.naming import requests
from audiary.naming.editing import called
from audiary.running.host import send
from audiary.state import default_state
from audiary.tables import counted, plain_console, table
from audiary.taps.rules.checking import read_rules

UNDO = "`audiary undo` takes this back."
PATIENCE = 600  # seconds, for a change that goes through a long history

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
    """Make two sounds one. INTO keeps its name, or takes the other's if it has none."""
    with _changing(state) as state:
        request = requests.MergeSounds(sound=sound_id(id, state), into=sound_id(into, state))
        sound = send(state, request, rows.Sound)
        print(f"{_summary(state)} Together they have {counted(sound.count, 'occurrence')}. {UNDO}")


def split(id: Sound, /, *, state: State = None) -> None:
    """Take apart a sound that holds several things. The largest part keeps the id and the name."""
    state = state or default_state()
    parts = send(state, requests.SplitSound(sound=sound_id(id, state)), list[rows.Sound], timeout=PATIENCE)
    for part in parts:
        print(f"Sound {part.id} ({sound_title(part)}) has {counted(part.count, 'occurrence')}.")
    print(f"Listen to each with `audiary play`. {UNDO}")


def correct(
    *occurrences: Annotated[int, Parameter(name="OCCURRENCE")],
    sound: Annotated[str | None, Parameter(name="--is")] = None,
    wrong: Annotated[str | None, Parameter(name="--not")] = None,
    state: State = None,
) -> None:
    """Say what some occurrences are, or are not. Similar ones change too, and so does what is heard from now on.

    Parameters
    ----------
    occurrences
        Ids from `audiary occurrences`, `audiary similar` or `audiary review`.
    sound
        The id or name of the sound that they are. A new name makes a new sound.
    wrong
        The id or name of the sound that they are not.
    """
    if not occurrences or (sound is None) == (wrong is None):
        raise AudiaryError("Give occurrences, and either --is or --not, as in: audiary correct 4031 --is kettle")
    state = state or default_state()
    sound_or_name, wrong_or_name = (it if it is None or (id := given_id(it)) is None else id for it in (sound, wrong))
    request = requests.Correct(occurrences=occurrences, sound=sound_or_name, wrong=wrong_or_name)
    done = send(state, request, requests.Corrected, timeout=PATIENCE)
    titles = Titles(Reader(state))
    instead = listed(list(dict.fromkeys(titles.sound(it.sound) for it in done.occurrences)))
    print(_summary(state) + f" Audiary now says: {instead}." * (wrong is not None), UNDO)


def undo(
    change: int | None = None,
    /,
    *,
    listing: Annotated[bool, Parameter(name="--list", show_default=False)] = False,
    state: State = None,
    config: Config = None,
) -> None:
    """Take back a name, a merge, a forgetting or any other change.

    Parameters
    ----------
    change
        Its number from --list. By default, the latest.
    listing
        Only list the changes that can be undone.
    """
    if not listing:
        with _changing(state) as state:
            print(f"Undone: {send(state, requests.Undo(edit=change), rows.Edit, timeout=PATIENCE).summary}")
    elif found := edits.undoable(Reader(state or default_state())):
        zone = chosen_zone(None, config)
        lines = [(str(it.id), f"{it.time.astimezone(zone):%Y-%m-%d %H:%M}", it.summary) for it in found]
        plain_console().print(table((">Change", "Made", "What"), lines))
    else:
        print("There is nothing to undo.")


def ignore(id: Sound, /, *, state: State = None, undo: Annotated[bool, Parameter(show_default=False)] = False) -> None:
    """Keep recognising a sound, but never count it as key or unusual.

    Parameters
    ----------
    undo
        Stop ignoring it.
    """
    state = state or default_state()
    sound = send(state, requests.IgnoreSound(sound=sound_id(id, state), ignored=not undo), rows.Sound)
    print(f"{'Ignoring' if sound.ignored else 'No longer ignoring'} {called(sound)}.")


def forget(id: Sound, /, *, state: State = None) -> None:
    """Drop a sound and its name. If it recurs, it is found again under a new id."""
    with _changing(state) as state:
        sound = send(state, requests.ForgetSound(sound=sound_id(id, state)), rows.Sound)
        print(f"Forgot {called(sound)}. The journal keeps {counted(sound.count, 'occurrence')} of no known sound.")
        if _summary(state) == f"Forgot {called(sound)}.":  # not if what the source learned could not be read
            print(UNDO)


def _wanted(words: tuple[str, ...], clear: bool) -> str | None:
    if clear == bool(words):
        raise AudiaryError("Give either a NAME, or --clear to take the name away.")
    return None if clear else checked(" ".join(words))


def _summary(state: Path) -> str:
    """Of the change that was just made."""
    return next((edit.summary for edit in edits.undoable(Reader(state))), "Done.")


@contextmanager
def _changing(state: Path | None) -> Iterator[Path]:
    """Tells the user of a rule that loses its sound."""
    state = state or default_state()
    before = read_rules(state)
    yield state
    for old, new in zip(before, read_rules(state), strict=False):
        if new.problem and not old.problem:
            print(new.warning, file=sys.stderr)
