"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

State = Annotated[Path | None, Parameter(help="The folder of the journal and the learned sounds.")]
Config = Annotated[str | None, Parameter(help="A settings file, or a profile: surveillance or lifelog.")]
Json = Annotated[bool, Parameter(help="Print JSON.", show_default=False)]
