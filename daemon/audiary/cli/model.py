import json
import os
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter
from platformdirs import user_data_path

from audiary.settings import default_file
from audiary.tagger import fetching

FILE = "yamnet.tflite"

model = App(name="model", help="Manage the tagger's model.")


@model.command
def fetch(*, to: Path | None = None, url: Annotated[str, Parameter(show_default=False)] = fetching.URL) -> None:
    """Download YAMNet (4 MB, Apache-2.0) from Google's repository on GitHub, and check its SHA-256.

    Parameters
    ----------
    to
        The file or folder to save it in. By default, your data folder.
    url
        A mirror to download it from. The same checksum applies.
    """
    target = Path(os.path.expanduser(to or user_data_path("audiary") / FILE)).absolute()
    if target.is_dir() or not (target.suffix or target.exists()):
        target /= FILE
    print(f"Saved {target}." if fetching.fetch(url, target) else f"{target} is there already.")
    print(f"To switch the tagger on, add this to your settings ({default_file()}):\n")
    print(f"[tagger]\nmodel = {json.dumps(str(target), ensure_ascii=False)}")
