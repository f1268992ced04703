"""The folders that ship beside the code."""

from pathlib import Path
from typing import Literal


def bundled(folder: Literal["config", "systemd"]) -> Path:
    """A wheel holds the folder inside the package; a checkout has it at the top."""
    package = Path(__file__).parent
    return package / folder if (package / folder).is_dir() else package.parents[1] / folder
