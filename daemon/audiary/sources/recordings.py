"""A recorder's folder: which files are recordings, when each began, and whether one was seen before."""

import hashlib
import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path

from audiary.errors import AudiaryError
from audiary.settings.sources import AUDIO_SUFFIXES
from audiary.sources.files import explained, file_tags

YEARS = range(1990, 2100)  # a recorder whose clock was never set says 1970 or 1980
PROBES, PROBE_BYTES = 64, 16_384

_ZONE = (
    r"(?P<zone>Z(?![A-Za-z])|[ _-]?(?:UTC|GMT)(?:[+-]\d\d?(?::?\d\d)?(?!\d))?|\+\d\d:?\d\d(?!\d)|-\d\d:\d\d"
    r"|(?(iso)-[01]\d(?:00|30)(?!\d)|(?!)))?"  # but for ISO 8601, -0100 could as well be a counter
)
_CLOCK = r"(?P<hour>\d\d?(?=[:.h])|\d\d)(?P<colon>[-_:.h]?)(?P<minute>\d\d)(?:(?:(?P=colon)|m)(?P<second>\d\d)s?)?"
_IN_NAME = re.compile(
    r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<dash>[-_.]?)(?P<month>\d\d)(?P=dash)(?P<day>\d\d)"
    r"(?:(?P<iso>T)| at |-birdnet-|[-_ $.]{0,3})"
    rf"{_CLOCK}(?!\d)(?P<fraction>\.\d{{1,6}}(?!\d))?(?:\s?(?P<half>[AaPp])[Mm](?![A-Za-z]))?{_ZONE}"
)
_AUDIOMOTH = re.compile(
    r"Recorded at (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?P<fraction>\.\d+)? "
    r"(?P<day>\d\d)/(?P<month>\d\d)/(?P<year>\d{4}) \((?P<zone>UTC[-+:\d]*)\)"
)
_BROADCAST = re.compile(  # the standard allows any separator
    r"(?P<year>\d{4})\D(?P<month>\d\d)\D(?P<day>\d\d) (?P<hour>\d\d)\D(?P<minute>\d\d)\D(?P<second>\d\d)$"
)


def list_recordings(paths: Iterable[Path]) -> list[Path]:
    """Files as they are given, and for a folder the audio and video below it, by name. Hidden ones are left out."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        inside = [
            file
            for file in path.rglob("*")
            if file.suffix.lower() in AUDIO_SUFFIXES
            and not any(part.startswith((".", "$RECYCLE")) for part in file.relative_to(path).parts)
            and file.is_file()
        ]
        if not inside:
            raise AudiaryError(f"There are no recordings in {path}.")
        found += sorted(inside, key=lambda file: re.sub(r"\d+", lambda number: number[0].zfill(20), str(file)))
    return found


def start_time(path: Path, zone: tzinfo | None = None) -> datetime | None:
    """When a recording began, in UTC, or None if nothing says. A stamp with no zone is in `zone`, or else local time.

    A local time that a change of the clocks repeats or skips is an `AudiaryError`.
    """
    tags = file_tags(path)
    in_name = [match for match in _IN_NAME.finditer(path.stem) if _is_whole(match)]
    for match in (
        _AUDIOMOTH.search(tags.get("comment", "")),
        *(match for match in in_name[:1] if match["zone"]),  # which says more than Broadcast WAV can
        _BROADCAST.match(f"{tags.get('date')} {tags.get('creation_time')}") if "time_reference" in tags else None,
        *in_name,
    ):
        if match and (stamp := _stamp(match.groupdict())):
            return stamp.astimezone(UTC) if stamp.tzinfo else _localise(stamp, zone, path)
    return None


def fingerprint(path: Path) -> str:
    """The same for a copy under another name. It hashes the size and a megabyte from all over the file."""
    with explained(path), path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        digest = hashlib.sha256(str(size).encode())
        for probe in range(PROBES):
            file.seek(max(0, size - PROBE_BYTES) * probe // (PROBES - 1))
            digest.update(file.read(PROBE_BYTES))
    return digest.hexdigest()[:32]


def _is_whole(match: re.Match[str]) -> bool:
    """Four digits after a date could as well be a counter, as in 20240131_0012."""
    return bool(match["second"] or match["colon"] or match["iso"])


def _stamp(fields: dict[str, str | None]) -> datetime | None:
    year, month, day, hour, minute, second = (
        int(fields[name] or 0) for name in ("year", "month", "day", "hour", "minute", "second")
    )
    if half := fields.get("half"):
        hour = hour % 12 + 12 * (half in "Pp")
    try:
        stamp = datetime(year, month, day, hour, minute, second, tzinfo=_offset(fields.get("zone")))
    except ValueError:
        return None
    return stamp + timedelta(seconds=float(fields.get("fraction") or 0)) if year in YEARS else None


def _offset(zone: str | None) -> tzinfo | None:
    if offset := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone or ""):
        return timezone(timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)) * int(f"{offset[1]}1"))
    return UTC if zone else None


def _localise(stamp: datetime, zone: tzinfo | None, path: Path) -> datetime:
    first, second = (stamp.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
    if first != second:
        raise AudiaryError(
            f"Cannot tell when {path} began, because the clocks changed around {stamp:%Y-%m-%d %H:%M}. "
            "Give its start with --start, or put an offset such as UTC+1 after the time in its name."
        )
    return datetime.fromtimestamp(first, UTC)
