import sys
from collections.abc import Iterable
from typing import Annotated

from cyclopts import Parameter

from audiary.cli.options import Config, State
from audiary.describing import listed, sound_title
from audiary.errors import AudiaryError
from audiary.running.host import send
from audiary.running.relearning import Relearn, Relearned
from audiary.state import default_state

TIMEOUT = 600


def relearn(
    source: str | None = None,
    *,
    yes: Annotated[bool, Parameter(show_default=False)] = False,
    state: State = None,
    config: Config = None,
) -> None:
    """Start a source's learning again, as after moving its microphone. The diary and the named sounds stay.

    Parameters
    ----------
    source
        Its name, if there are several.
    yes
        Do not ask first. It asks only in a terminal.
    """
    if not yes and sys.stdin.isatty():
        print(f"Drop what {source or 'the source'} has learned, but for the named sounds? [y/N] ", end="", flush=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise AudiaryError("Nothing was changed.")
    done: Relearned = send(state or default_state(), Relearn(source=source), Relearned, config=config, timeout=TIMEOUT)
    print(f"'{done.source}' starts its learning again. The diary and the names are kept.")
    tell_lost(map(sound_title, done.lost))


def tell_lost(names: Iterable[str]) -> None:
    if lost := list(dict.fromkeys(names)):
        print(f"These are no longer recognised until you name or teach them again: {listed(lost)}.")
