"""Running the real commands on a stream, built in or with the model."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path


def settings(folder, model, more=""):
    """A settings file in that folder. With no model it switches the model off, so that a fetched one is not used."""
    tagger = f"tagger.model = {json.dumps(str(model.absolute()))}" if model else "tagger.enabled = false"
    (path := Path(folder, "settings.toml")).write_text(f"{tagger}\n{more}\n")
    return path


def audiary(*arguments):
    return subprocess.check_output([sys.executable, "-m", "audiary", *map(str, arguments)])


def analyze(stream, model, more=""):
    with tempfile.TemporaryDirectory() as folder:
        return json.loads(audiary("analyze", stream, "--json", "--config", settings(folder, model, more)))


def truth_of(stream):
    return json.loads(stream.with_suffix(".truth.json").read_text())
