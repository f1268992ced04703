"""Options that several commands share."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, Token


def _folder(_: object, tokens: Sequence[Token]) -> Path:
    if not tokens[0].value:  # an unset variable, which `Path` would take for the working folder
        raise ValueError("Name a folder.")
    return Path(os.path.expanduser(tokens[0].value))  # a shell leaves the ~ of --state=~/a alone


State = Annotated[Path | None, Parameter(help="The folder of the journal and the learned sounds.", converter=_folder)]
Config = Annotated[str | None, Parameter(help="A settings file, or a profile: surveillance or lifelog.")]
Json = Annotated[bool, Parameter(help="Print JSON.", show_default=False)]
