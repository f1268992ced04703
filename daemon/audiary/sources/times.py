"""When a recording began, by its name and its metadata."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from pathlib import Path

from audiary.sources.files import Header

YEARS = range(1990, 2100)  # a recorder whose clock was never set says 1904, 1970 or 1980

_ZONE = (
    r"(?P<zone>Z(?![A-Za-z])|[ _-]?\(?(?:UTC|GMT)(?:[+-]\d\d?(?::?\d\d)?(?!\d))?|[ _]?\([+-]\d\d?:?\d\d(?=\))"
    r"|\+\d\d(?::?\d\d)?(?!\d)|[+-]\d\d?:\d\d"
    r"|(?(iso)-(?:0\d|1[0-2])(?:00|30)?(?![\dA-Za-z])|(?!)))?"  # but for ISO 8601, -0100 could as well be a counter
)
_CLOCK = r"(?P<hour>\d\d?(?=[:.h])|\d\d)(?P<colon>[-_:.h]?)(?P<minute>\d\d)(?:(?:(?P=colon)|m)(?P<second>\d\d)s?)?"
_MILLISECONDS = r"(?(iso)(?(second)(?P<milliseconds>\d{3})?))"
_HALF = r"(?:[\s_-]?(?P<half>[AaPp])(?:\.\s?)?[Mm](?![A-Za-z\d]))?"  # AM01 is the name of a recorder
_IN_NAME = re.compile(
    r"(?<!\d)(?P<year>(?:19|20)\d\d)(?P<dash>[-_.]?)(?P<month>\d\d)(?P=dash)(?P<day>\d\d)"
    r"(?:(?P<iso>T)| at |-birdnet-(?:RTSP_\d+-)?|[-_ $.]{0,3})"
    rf"{_CLOCK}{_MILLISECONDS}(?!\d)(?P<fraction>\.\d{{1,6}}(?!\d))?{_HALF}{_ZONE}"
)
_FRIGATE = re.compile(  # which files by UTC: day, hour, camera, and then minute and second
    r"/(?P<year>\d{4})-(?P<month>\d\d)[-/](?P<day>\d\d)/(?P<hour>\d\d)/[^/]+/(?P<minute>\d\d)\.(?P<second>\d\d)\.\w+$"
)
_AUDIOMOTH = re.compile(  # early firmware knew UTC alone, and named no zone
    r"Recorded at (?P<hour>\d\d):(?P<minute>\d\d):(?P<second>\d\d)(?P<fraction>\.\d+)? "
    r"(?P<day>\d\d)/(?P<month>\d\d)/(?P<year>\d{4}) (?:\((?P<zone>UTC[-+:\d]*)\)|by AudioMoth)"
)
_BROADCAST = re.compile(  # the standard allows any separator
    r"(?P<year>\d{4})\D(?P<month>\d\d)\D(?P<day>\d\d) (?P<hour>\d\d)\D(?P<minute>\d\d)\D(?P<second>\d\d)$"
)
_ISO = re.compile(  # or nearly: a Song Meter writes its zone as -3:00
    r"(?P<time>[^:]+:[\d:.,]+) ?(?P<zone>Z|(?:UTC|GMT)?(?:[+-]\d\d?(?::?\d\d)?)?)", re.IGNORECASE
)


def start_time(path: Path, header: Header) -> datetime | None:
    """None if nothing says. The time is naive if it is that of a clock on the wall, whose zone is not given."""
    stamps = [
        *(stamp for _, stamp in _stated(header.tags)),
        *(_matched(match) for match in _IN_NAME.finditer(path.stem) if _is_whole(match)),
        _matched(_FRIGATE.search(path.absolute().as_posix()), UTC),
    ]
    found = [stamp for stamp in stamps if stamp]
    # A container is also created when it is converted or trimmed, so its own date comes last.
    return next((stamp for stamp in found if stamp.tzinfo), found[0]) if found else _created(header)


def unread_time(header: Header) -> str | None:
    """A recorder's own timestamp that `start_time` has to pass over. Whoever dates the recording must say so."""
    return next((text for text, stamp in _stated(header.tags) if text and not stamp), None)


def _stated(tags: Mapping[str, str]) -> list[tuple[str, datetime | None]]:
    """Each of the recorder's timestamps, empty if there is none, and what it means."""
    comment, guano, broadcast = (tags.get(name, "") for name in ("comment", "guano_time", "broadcast_time"))
    if "time_reference" in tags:  # as FFmpeg shows it in Wave64, and carries it over to other formats
        broadcast = f"{tags.get('date')} {tags.get('creation_time')}"
    return [
        (
            comment if re.search("Recorded at .* by AudioMoth", comment) else "",
            _matched(_AUDIOMOTH.search(comment), UTC),
        ),
        (guano, _iso(guano)),
        (broadcast if re.search("[1-9]", broadcast) else "", _matched(_BROADCAST.match(broadcast))),  # zeros are blanks
    ]


def _created(header: Header) -> datetime | None:
    tags = header.tags
    created = _iso(tags.get("com.apple.quicktime.creationdate")) or _iso(tags.get("creation_time"))
    if created and any(tag.startswith("com.android.") for tag in tags):  # Android stamps a file as it finishes it
        return created - timedelta(seconds=header.seconds or 0)
    return created


def _is_whole(match: re.Match[str]) -> bool:
    """Four digits after a date could as well be a counter, as in 20240131_0012."""
    return bool(match["second"] or match["colon"] or match["iso"])


def _iso(text: str | None) -> datetime | None:
    """FFmpeg 9 joins the values of a repeated tag with semicolons."""
    with suppress(ValueError):
        match = _ISO.fullmatch((text or "").partition(";")[0])
        if match and (stamp := datetime.fromisoformat(match["time"])).year in YEARS:
            return stamp.replace(tzinfo=_offset(match["zone"]))
    return None


def _matched(match: re.Match[str] | None, default_zone: tzinfo | None = None) -> datetime | None:
    if not match:
        return None
    fields = match.groupdict()
    year, month, day, hour, minute, second = (
        int(fields[name] or 0) for name in ("year", "month", "day", "hour", "minute", "second")
    )
    if (half := fields.get("half")) and hour <= 12:
        hour = hour % 12 + 12 * (half in "Pp")
    try:
        stamp = datetime(year, month, day, hour, minute, second, tzinfo=_offset(fields.get("zone")) or default_zone)
    except ValueError:
        return None
    rest = timedelta(seconds=float(fields.get("fraction") or 0), milliseconds=int(fields.get("milliseconds") or 0))
    return stamp + rest if year in YEARS else None


def _offset(zone: str | None) -> tzinfo | None:
    if offset := re.search(r"([+-])(\d\d?):?(\d\d)?$", zone or ""):
        return timezone(timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)) * int(f"{offset[1]}1"))
    return UTC if zone else None
