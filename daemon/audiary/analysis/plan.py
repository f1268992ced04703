"""Which recordings there are, in what order, and when each began."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import NamedTuple

from audiary.errors import AudiaryError
from audiary.journal.fold import SEAMLESS
from audiary.sources.files import read_header
from audiary.sources.recordings import list_recordings
from audiary.sources.times import start_time, unread_time
from audiary_pipeline.units import LONGEST_VISIT_SECONDS

LEAST_VISITS = 10  # short recordings that make a card one of visits
BRIEF_SECONDS = 60.0  # a recording this short holds no scenes of its own, and a pause this long ends one
RAREST_VISITS = 3 * 3600.0  # seconds of usual pause, beyond which one recording says little about the next
BRIDGED_PAUSES = 3  # a scene goes on through so many usual pauses, since a recorder may miss a turn
BRIDGED_SECONDS = 3600.0  # and through this long a pause in any case


class Recording(NamedTuple):
    path: Path
    seconds: float | None  # as its header says
    start: datetime | None  # None: where the one before it ends
    shift: int = 0  # the frequency that is heard as 0 Hz
    triggered: bool = False


def plan(
    paths: Iterable[Path],
    *,
    start: datetime | None,
    zone: tzinfo | None,
    dated: bool,
    shift: int,
    fail: Callable[[str], None],
    warn: Callable[[str], None],
) -> list[Recording]:
    """Recordings that all say when they began are put in that order. Otherwise they follow on in the order given.

    `start` is when the first began, whatever it says itself. If they must be `dated`, those with no time are refused.
    """
    recordings, unread = [], []
    for given in paths:
        for path in list_recordings(given, fail):
            try:
                header = read_header(path)
            except AudiaryError as error:
                fail(str(error))
                continue
            if text := unread_time(header):
                unread.append(f"{path} has the timestamp {text[:60]!r}, which is no usable time and is passed over.")
            if (own := start_time(path, header)) or start or not dated:
                recordings.append(Recording(path, header.seconds, own, shift, header.triggered))
            else:
                fail(
                    f"{path} does not say when it began. Put the time in its name, as in 20250314_093000, "
                    "or import such files by themselves and give --start."
                )
    if unread:
        warn(unread[0] + f" So are those of {len(unread) - 1} more." * (len(unread) > 1) + " Check the dates.")
    if undated := [each.path for each in recordings if not each.start]:
        if len(undated) < len(recordings):
            warn(f"{undated[0]} does not say when it began, so all the recordings follow one another with no gaps.")
        return [each._replace(start=None if index else start) for index, each in enumerate(recordings)]
    if start and len(recordings) == 1:
        return [recordings[0]._replace(start=start)]
    ordered = sorted(zip(_in_utc(recordings, zone, warn), recordings, strict=True), key=lambda pair: pair[0])
    return [each._replace(start=start + (own - ordered[0][0]) if start else own) for own, each in ordered]


def on_one_clock(rooms: dict[str, list[Recording]], start: datetime | None) -> dict[str, list[Recording]]:
    """The rooms of a place. `start` is when the earliest began. If none says when it did, all begin together."""
    times = [own[0].start for own in rooms.values() if own[0].start]
    if undated := [own[0].path for own in rooms.values() if not own[0].start]:
        if times:
            raise AudiaryError(
                f"{undated[0]} does not say when it began, although another room's recordings do. "
                "Put the time in its name, as in 20250314_093000."
            )
        return {room: [own[0]._replace(start=start), *own[1:]] for room, own in rooms.items()}
    shift = start - min(times) if start else timedelta()
    return {
        room: [each._replace(start=each.start and each.start + shift) for each in own] for room, own in rooms.items()
    }


def total_seconds(recordings: Iterable[Recording]) -> float:
    return sum(recording.seconds or 0 for recording in recordings)


def pause_between_visits(recordings: list[Recording]) -> float | None:
    """If these are short recordings with long pauses between them, the longest pause that a scene goes on through."""
    if any(each.triggered for each in recordings):
        return BRIDGED_SECONDS
    spans = sorted((each.start.timestamp(), each.seconds or 0) for each in recordings if each.start)
    if len(spans) < LEAST_VISITS:
        return None
    length = median(seconds for _, seconds in spans)
    pause = median(later - start - seconds for (start, seconds), (later, _) in pairwise(spans))
    if length > LONGEST_VISIT_SECONDS + SEAMLESS or pause < max(min(length, BRIEF_SECONDS), SEAMLESS):
        return None
    if pause > RAREST_VISITS:
        return BRIDGED_SECONDS if length <= BRIEF_SECONDS else None
    return max(BRIDGED_PAUSES * (length + pause), BRIDGED_SECONDS)


def _in_utc(recordings: list[Recording], zone: tzinfo | None, warn: Callable[[str], None]) -> list[datetime]:
    """The starts of recordings that all have one. Those that name no zone are in `zone`, or else in local time."""
    stamps = [each.start for each in recordings if each.start]

    def readings(stamp: datetime) -> list[datetime]:
        """By the clock before a change, and by the clock after it."""
        aware = (stamp.replace(tzinfo=stamp.tzinfo or zone, fold=fold) for fold in (0, 1))
        return [datetime.fromtimestamp(each.timestamp(), UTC) for each in aware]

    for recording, stamp in zip(recordings, stamps, strict=True):
        before, after = readings(stamp)
        if before > after:  # only a clock that was never put forward shows such a time
            zone = timezone(stamp.replace(tzinfo=UTC) - before)
            warn(
                f"The clocks skipped {stamp:%Y-%m-%d %H:%M}, when {recording.path} says it began. So its recorder "
                f"keeps no summer time, and all times without a zone are read as {zone}."
            )
            break

    starts = [readings(stamp)[0] for stamp in stamps]
    doubtful = sorted(
        (index for index, stamp in enumerate(stamps) if len({*readings(stamp)}) > 1), key=starts.__getitem__
    )
    taken_until = datetime.min.replace(tzinfo=UTC)  # in the first pass through the hour
    for index in doubtful:
        if starts[index] < taken_until:
            starts[index] = readings(stamps[index])[1]
        else:
            taken_until = starts[index] + timedelta(seconds=max((recordings[index].seconds or 0) - SEAMLESS, SEAMLESS))
    if doubtful:
        others = f" So may {len(doubtful) - 1} more." if len(doubtful) > 1 else ""
        warn(
            f"The clocks went back, so {stamps[doubtful[0]]:%Y-%m-%d %H:%M} came twice, and "
            f"{recordings[doubtful[0]].path} may be an hour out.{others} The earlier time is taken, unless another "
            "recording fills it. To settle it, put an offset such as UTC+1 after the time in the name."
        )
    return starts
