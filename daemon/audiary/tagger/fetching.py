"""Downloading YAMNet from its publisher. Nothing else in Audiary fetches anything."""

import hashlib
import os
from pathlib import Path

from audiary.errors import AudiaryError
from audiary.extras import needs_extra
from audiary.redacting import redact
from audiary.settings.tagger import place_to_fetch

URL = (
    "https://raw.githubusercontent.com/tensorflow/tflite-support/dd3362ea685bb7ab1f7268c81ec567d3b720ae57/"
    "tensorflow_lite_support/cc/test/testdata/task/audio/yamnet_audio_classifier_with_metadata.tflite"
)
SHA256 = "10c95ea3eb9a7bb4cb8bddf6feb023250381008177ac162ce169694d05c317de"
LARGEST = 16 << 20  # it has 4 MB
TIMEOUT = 30


def is_yamnet(path: Path) -> bool:
    with path.open("rb") as file:
        return _matches(file.read(LARGEST))


def install(url: str = URL) -> tuple[Path, bool]:
    """Put the model where every command finds it. Returns that place, and whether it had to be downloaded."""
    with needs_extra("tagger", "The model"):
        import ai_edge_litert  # noqa: F401 (without it, the file would only make commands fail)
    target, umask = place_to_fetch(), os.umask(0o022)  # the system service must read what root fetches
    try:
        return target, fetch(url, target, replace=True)
    finally:
        os.umask(umask)


def fetch(url: str, target: Path, *, replace: bool = False) -> bool:
    """Returns whether it had to be downloaded. A file appears only when it is whole and checked."""
    import http.client  # slow to load, and checking a model needs none of it
    import urllib.error
    import urllib.request

    if target.exists():
        if is_yamnet(target):
            return False
        if not replace:
            raise AudiaryError(f"{target} exists and is not YAMNet. Delete it, or give another --to.")
    shown = redact(url)
    if not url.lower().startswith(("http://", "https://")):
        raise AudiaryError(f"Cannot download {shown}: it must start with https:// or http://.")
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT) as response:
            data = response.read(LARGEST)
    except (OSError, ValueError, http.client.HTTPException) as error:
        reason = error.reason if isinstance(error, urllib.error.URLError) else type(error).__name__
        raise AudiaryError(f"Cannot download {shown}: {reason}.") from None
    if not _matches(data):
        raise AudiaryError(f"What came from {shown} is not YAMNet: its SHA-256 differs. Nothing was saved.")
    target.parent.mkdir(parents=True, exist_ok=True)
    part = target.with_name(f"{target.name}.part")
    try:
        part.write_bytes(data)
        part.replace(target)
    finally:
        part.unlink(missing_ok=True)
    return True


def _matches(data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == SHA256
