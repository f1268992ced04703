"""Which recordings there are, in what order, and when each began."""

from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import NamedTuple
from zoneinfo import ZoneInfo

from audiary.errors import AudiaryError
from audiary.sources.files import file_seconds
from audiary.sources.recordings import list_recordings, start_time


class Recording(NamedTuple):
    path: Path
    seconds: float | None  # as its header says
    start: datetime | None  # None: where the one before it ends


def plan(
    paths: Iterable[Path], *, start: datetime | None, zone: ZoneInfo | None, dated: bool, fail: Callable[[str], None]
) -> list[Recording]:
    """Recordings that all say when they began are put in that order. Otherwise they follow on in the order given.

    `start` is when the first began, whatever it says itself. If they must be `dated`, none is placed by a guess.
    """
    recordings = []
    for given in paths:
        try:
            found = list_recordings([given])
        except AudiaryError as error:
            fail(str(error))
            continue
        for path in found:
            try:
                recordings.append(Recording(path, file_seconds(path), _start(path, zone, dated and start is None)))
            except AudiaryError as error:
                fail(str(error))
    starts = [recording.start for recording in recordings if recording.start]
    if len(starts) < len(recordings):
        return [each._replace(start=None if index else start) for index, each in enumerate(recordings)]
    ordered = sorted(zip(starts, recordings, strict=True), key=lambda pair: pair[0])
    return [each._replace(start=start + (own - ordered[0][0])) if start else each for own, each in ordered]


def total_seconds(recordings: Iterable[Recording]) -> float:
    return sum(recording.seconds or 0 for recording in recordings)


def _start(path: Path, zone: ZoneInfo | None, needed: bool) -> datetime | None:
    try:
        start = start_time(path, zone)
    except AudiaryError:
        if needed:
            raise
        return None
    if needed and start is None:
        raise AudiaryError(
            f"{path} does not say when it began. Put the time in its name, as in 20250314_093000, "
            "or import such files by themselves and give --start."
        )
    return start
