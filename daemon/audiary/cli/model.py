import json
import os
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from audiary.cli.options import Config
from audiary.errors import AudiaryError
from audiary.settings import default_file, load_settings
from audiary.settings.tagger import FILE, shared_place
from audiary.state import SYSTEM_STATE
from audiary.tagger import fetching

model = App(name="model", help="Manage the model.")


@model.command
def fetch(
    *,
    to: Path | None = None,
    url: Annotated[str, Parameter(show_default=False)] = fetching.URL,
    config: Config = None,
) -> None:
    """Download YAMNet (4 MB, Apache-2.0) from Google's repository on GitHub, check its SHA-256, and switch it on.

    With sudo, it is for all users and for the system service.

    Parameters
    ----------
    to
        Only save it, in this file or folder.
    url
        A mirror to download it from. The same checksum applies.
    """
    if to:
        return _save(url, Path(os.path.expanduser(to)).absolute())
    target, downloaded = fetching.install(url)
    print(f"Saved {target}." if downloaded else f"{target} is there already.")
    try:
        settings = load_settings(config).tagger
    except AudiaryError as error:
        return print(f"It will be used once the settings are mended. {error}")
    if not settings.enabled:
        print("The settings switch it off. To use it, take `enabled = false` out of [tagger].")
    elif settings.model not in (None, target):
        print(f"The settings name another file, {settings.model}. To use this one, take `model` out of [tagger].")
    else:
        print("The model is on. A running daemon takes it up within seconds.")
    if SYSTEM_STATE.exists() and not os.path.exists(shared_place()):
        print("The system service cannot see it there. For that, run: sudo audiary model fetch")


def _save(url: str, target: Path) -> None:
    if target.is_dir() or not (target.suffix or target.exists()):
        target /= FILE
    print(f"Saved {target}." if fetching.fetch(url, target) else f"{target} is there already.")
    print(f"To use it from there, add this to your settings ({default_file()}):\n")
    print(f"[tagger]\nmodel = {json.dumps(str(target), ensure_ascii=False)}")
