"""Deleting audio that is no longer wanted."""

from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from audiary.journal.reader import Reader
from audiary.settings.recording import ClipSettings
from audiary.shelf import Kind, Shelf
from audiary.wall import EARLIEST

DAY = 86400
ROUNDING = timedelta(milliseconds=2)  # of the times in a file's name


def tidy_examples(state: Path, reader: Reader) -> None:
    """Delete the examples of forgotten sounds. Clips stay, since the user asked for those."""
    now = reader.current_sounds()
    for file in Shelf(state, "examples").files():
        if file.sound in now and now[file.sound] is None:
            file.path.unlink(missing_ok=True)


def keep_quota(shelf: Shelf, settings: ClipSettings, now: float) -> None:
    """A clip's age counts from when it was written, so that an import of old recordings keeps its clips.

    `now` is from `Reader.vouched`. A clip that was written under an impossible date has no age until it is moved.
    """
    found = []
    for file in [*shelf.files(), *shelf.files(withheld=True)]:
        with suppress(FileNotFoundError):  # each source does this on its own thread
            status = file.path.stat()
            found.append((status.st_mtime, file.start, status.st_size, file.path))
    room, oldest = settings.max_megabytes * 1e6, now - settings.keep_days * DAY
    for written, _, size, path in sorted(found, reverse=True):
        room -= size
        if room < 0 or EARLIEST <= written < oldest:
            path.unlink(missing_ok=True)


def erase_files(state: Path, kind: Kind, start: datetime, end: datetime, source: str | None) -> int:
    """Delete, whole, each file that holds any of the range. Returns how many."""
    shelf = Shelf(state, kind)
    audio, marks = (
        [file for file in files if file.start < end and file.end + ROUNDING > start]
        for files in (shelf.files(source), shelf.files(source, withheld=True))
    )
    for file in audio + marks:
        file.path.unlink(missing_ok=True)
    return len(audio)
