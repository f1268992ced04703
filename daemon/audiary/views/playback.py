"""Something to listen to, as a 16 kHz mono WAV file. These work in any process, with the daemon running or not."""

import contextlib
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path

from audiary.client import Daemon
from audiary.errors import AudiaryError
from audiary.journal import rows
from audiary.journal.reader import Reader
from audiary.shelf import Pcm, Shelf, Stored, encode, read, to_pcm
from audiary.taps.recording.requests import AskExample

MARGIN = timedelta(seconds=0.3)  # around a stretch of an original
LONGEST = timedelta(seconds=10)
TRIED = 20  # occurrences whose original is looked for


def example_wav(state: Path, sound: int, index: int = 0) -> bytes | None:
    """From the daemon's memory, else from saved examples, else from the original of an imported recording.

    `index` counts through a sound's examples. None if there is no such sound or no such example.
    """
    reader = Reader(state)
    if index < 0 or not (row := reader.sound(sound)):
        return None
    with contextlib.suppress(AudiaryError):  # as when no daemon is running
        if held := Daemon(state).request(AskExample(sound=row.id, index=index), bytes | None):
            return bytes(held)
    pcm = next(islice(examples_at_rest(state, reader, row), index, None), None)
    return None if pcm is None else encode(pcm, "WAV")


def examples_at_rest(state: Path, reader: Reader, sound: rows.Sound) -> Iterator[Pcm]:
    """The saved examples, and then stretches of the originals."""
    for file in saved_examples(state, reader, sound):
        if (pcm := read(file.path)) is not None:
            yield pcm
    if imported := reader.imported(sound.source):
        stretches = [(sound.example.start, sound.example.end)] if sound.example else []
        for each in reader.occurrences(source=sound.source, sound=sound.id, limit=TRIED, newest_first=True):
            if not any(each.start < end and each.end > start for start, end in stretches):
                stretches.append((each.start, each.end))
        for start, end in stretches:
            if (pcm := _from_original(imported, start, end)) is not None:
                yield pcm


def saved_examples(state: Path, reader: Reader, sound: rows.Sound) -> list[Stored]:
    """Files keep the id that they were saved with, so those of a sound that was merged into this one count too."""
    files = Shelf(state, "examples").files(sound.source)
    now = reader.current_sounds()
    return [file for file in files if file.sound is not None and now.get(file.sound) == sound.id]


def clip_wav(state: Path, source: str, start: datetime, end: datetime) -> bytes | None:
    """An alert's clip, or else that stretch of an imported recording. Give the alert's source, start and end."""
    reader = Reader(state)
    if source not in (each.name for each in reader.sources()):
        return None
    clips = [file for file in Shelf(state, "clips").files(source) if file.start < end and file.end >= end - MARGIN]
    pcm = read(clips[0].path) if clips else _from_original(reader.imported(source), start, end)
    return None if pcm is None else encode(pcm, "WAV")


def _from_original(imported: Iterable[rows.ImportedFile], start: datetime, end: datetime) -> Pcm | None:
    """None if the file was moved or changed, since another recording's audio would be a wrong answer."""
    for file in imported:
        if 0 <= (start - file.start).total_seconds() < file.seconds:
            from audiary.sources.files import read_stretch
            from audiary.sources.recordings import fingerprint

            first, last = (
                (t - file.start).total_seconds() for t in (start - MARGIN, min(end, start + LONGEST) + MARGIN)
            )
            path = Path(file.path)
            with contextlib.suppress(AudiaryError):
                if fingerprint(path) == file.fingerprint and len(samples := read_stretch(path, max(0, first), last)):
                    return to_pcm(samples)
    return None
