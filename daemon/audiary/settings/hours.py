"""Hours of the day, as the local clocks show them. Moments are seconds since 1970."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta, tzinfo

from audiary.errors import AudiaryError

DAY = 24 * 60
TIME = r"(\d\d?)(?:[:.](\d\d)(?::00)?)?\s*(am|pm)?"
RANGE = re.compile(rf"\s*{TIME}\s*(?:[-\u2010-\u2015\u2212]|to)\s*{TIME}\s*")


class Hours:
    """Reading the clock at each moment is what follows summer time: an hour that comes twice counts twice."""

    def __init__(self, text: str | None, zone: tzinfo | None = None) -> None:
        self._zone = zone
        self._ranges = [] if text is None else [_parse(part) for part in text.lower().split(",")]

    def __contains__(self, moment: float) -> bool:
        if not self._ranges:
            return True
        local = datetime.fromtimestamp(moment, self._zone)
        return any((60 * local.hour + local.minute - first) % DAY < length for first, length in self._ranges)

    def __str__(self) -> str:
        ranges = ((first, (first + length - 1) % DAY + 1) for first, length in self._ranges)
        return ", ".join("{:02}:{:02}-{:02}:{:02}".format(*divmod(a, 60), *divmod(b, 60)) for a, b in ranges)

    def edges(self) -> set[int]:
        """The minutes of the day at which a range starts or ends."""
        return {minute % DAY for first, length in self._ranges for minute in (first, first + length)}

    def within(self, start: float, end: float) -> Iterator[tuple[float, float]]:
        """The parts of a stretch that lie in these hours."""
        while start < end:
            until = min(end, next_minute(start)) if self._ranges else end
            if start in self:
                yield start, until
            start = until

    def beginning_on(self, day: datetime) -> Iterator[tuple[float, float]]:
        """The ranges that begin on the day of this naive midnight."""
        for first, length in self._ranges:
            start, end = ((day + timedelta(minutes=m)).replace(tzinfo=self._zone) for m in (first, first + length))
            yield start.timestamp(), end.timestamp()


def next_minute(moment: float) -> float:
    return (moment // 60 + 1) * 60


def _parse(text: str) -> tuple[int, int]:
    """The first minute of the day, and how many minutes follow."""
    wrong = AudiaryError(f'hours {text.strip()!r} is not a range of the day, such as "22:00-06:00"')
    if not (found := RANGE.fullmatch(text)) or bool(found[3]) != bool(found[6]):
        raise wrong
    edges = []
    for hour, minute, half in (found.group(1, 2, 3), found.group(4, 5, 6)):
        hours, minutes = int(hour), int(minute or 0)
        if minutes > 59 or 60 * hours + minutes > DAY or (half and not 1 <= hours <= 12):
            raise wrong
        edges.append(60 * (hours % 12 + 12 * (half == "pm") if half else hours) + minutes)
    first, last = edges
    if first == last:
        raise AudiaryError(f"hours {text.strip()!r} ends as it begins; leave hours out for the whole day")
    if last < first < 13 * 60 and not found[3] and not found[4].startswith("0"):
        raise AudiaryError(f'hours {text.strip()!r} can be read in two ways; use the 24-hour clock, as "09:00-17:00"')
    return first, (last - first) % DAY or DAY
