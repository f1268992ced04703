"""Fetching the model, or checking a copy."""

import os
from pathlib import Path

from audiary.cli.setup.asking import ask
from audiary.errors import AudiaryError
from audiary.settings.editing import SettingsFile
from audiary.tagger import fetching


def ask_model(file: SettingsFile) -> str:
    print("\n2. The model")
    if model := file.before.tagger.file:
        try:
            _check_model(model)
            return "none"
        except AudiaryError as error:
            print(error)
    print("Without it, Audiary knows smoke and gas alarms. With it, it also knows breaking glass and screams,")
    print("and tells sounds apart better. It runs on this machine.")
    answer = ask("Download it from Google's repository on GitHub (4 MB)? Or give the path of a copy. [y/N]")
    return {"y": "fetch", "yes": "fetch", "n": "none", "no": "none", "": "none"}.get(answer.lower(), answer)


def take_model(file: SettingsFile, answer: str) -> None:
    if answer == "none":
        return
    path = fetching.install()[0] if answer == "fetch" else Path(os.path.expanduser(answer)).absolute()
    _check_model(path)
    if answer != "fetch" or file.before.tagger.model:
        file.put("tagger", "model", str(path))
    if not file.before.tagger.enabled:
        file.put("tagger", "enabled", True)


def _check_model(path: Path) -> None:
    from audiary.tagger.yamnet import load

    load(path)
    print(f"The model at {path} works.")
