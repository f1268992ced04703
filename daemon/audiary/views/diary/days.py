"""Local days. A zone of None is this machine's."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from audiary.errors import AudiaryError

Zone = tzinfo | None

MOST_DAYS = 3660
YEARS = range(1970, 3000)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")


def zone_named(name: str | None) -> ZoneInfo | None:
    return None if name is None else ZoneInfo(name)


def today(zone: Zone) -> date:
    return datetime.now(zone).date()


def day_of(moment: datetime, zone: Zone) -> date:
    return moment.astimezone(zone).date()


def at_hour(day: date, hour: float, zone: Zone) -> float:
    """When the clocks first show that hour, from 0 to 24, in seconds since 1970."""
    return (datetime.combine(day, time(), zone) + timedelta(hours=hour)).timestamp()


def bounds(day: date, zone: Zone) -> tuple[datetime, datetime]:
    """When a day starts and ends, in UTC. They are 23 or 25 hours apart when the clocks change."""
    return datetime.fromtimestamp(at_hour(day, 0, zone), UTC), datetime.fromtimestamp(at_hour(day, 24, zone), UTC)


def days_from(first: date, last: date) -> list[date]:
    return [first + timedelta(days=step) for step in range((last - first).days + 1)]


def local(seconds: float, zone: Zone) -> datetime:
    """A local time with a fixed offset, so that differences are true across a change of the clocks.

    Its zone has a name only in the hour that comes twice, and `clock` then shows it.
    """
    wall = datetime.fromtimestamp(seconds, zone)
    twice = wall.replace(fold=0).timestamp() != wall.replace(fold=1).timestamp()
    aware = wall.astimezone(zone)
    return aware.replace(tzinfo=timezone(aware.utcoffset() or timedelta(), (aware.tzname() or "") * twice))


def clock(moment: datetime) -> str:
    """Takes what `local` gives."""
    return f"{moment:%H:%M %Z}".strip()


def end_clock(moment: datetime) -> str:
    """The end of a day is 24:00."""
    return "24:00" if moment.time() == time() else clock(moment)


def long_date(day: date) -> str:
    return f"{day:%A} {day.day} {day:%B %Y}"


def parse_day(text: str, zone: Zone) -> date:
    """A date, `today`, `yesterday`, or the latest day with a weekday's name."""
    word, now = text.strip().lower(), today(zone)
    if word in ("today", "yesterday"):
        return now - timedelta(days=word == "yesterday")
    if word in WEEKDAYS:
        return now - timedelta(days=(now.weekday() - WEEKDAYS.index(word)) % 7)
    try:
        day = datetime.strptime(
            re.sub(r"[/.]", "-", word), "%Y%m%d" if len(word) == 8 and word.isdigit() else "%Y-%m-%d"
        ).date()
    except ValueError:
        raise AudiaryError(
            f"{text!r} is no day. Write 2026-03-14, today, yesterday or monday, or a range: 2026-03-01..2026-03-07."
        ) from None
    if day.year not in YEARS:
        raise AudiaryError(f"{text!r} is not in the years {YEARS[0]} to {YEARS[-1]}.")
    return day


def parse_days(text: str, zone: Zone) -> list[date]:
    """A day, a week, a month, a number of days up to today, or FIRST..LAST with both included.

    LAST is today if it is left out.
    """
    if found := _named_range(text.strip().lower(), zone):
        return days_from(*found)
    if re.fullmatch(r"\d{4}-\d\d?", text := text.strip()):
        first = parse_day(f"{text}-01", zone)
        return [day for day in days_from(first, first + timedelta(days=30)) if day.month == first.month]
    ends = re.split(r"\.\.+|\s+to\s+|(?<=\d{4}-\d\d-\d\d)[/:]|\u2013", text, maxsplit=1)
    first, last = parse_day(ends[0], zone), parse_day(ends[-1] or "today", zone)
    if last < first:
        raise AudiaryError(f"{first} is after {last}; put the earlier day first.")
    if (last - first).days >= MOST_DAYS:
        raise AudiaryError(f"A range has at most {MOST_DAYS} days.")
    return days_from(first, last)


def _named_range(text: str, zone: Zone) -> tuple[date, date] | None:
    """`week`, `last month`, `2026-W11`, or `30 days`. Weeks start on Monday, and none of these but an ISO week goes
    past today."""
    now, day = today(zone), timedelta(days=1)
    if found := re.fullmatch(r"(?:(this|last)[ _-]?)?(week|month)", text):

        def first(last: date) -> date:
            return last - day * (last.weekday() if found[2] == "week" else last.day - 1)

        last = first(now) - day if found[1] == "last" else now
        return first(last), last
    if number := re.fullmatch(r"(?:last[ _-]?)?(\d{1,3})[ _-]?(?:d|days?)?", text):
        if not int(number[1]):
            raise AudiaryError("A range has at least one day.")
        return now - day * (int(number[1]) - 1), now
    if week := re.fullmatch(r"(\d{4})-?w(\d\d?)", text):
        year = parse_day(f"{week[1]}-01-01", zone).year
        try:
            monday = date.fromisocalendar(year, int(week[2]), 1)
        except ValueError:
            raise AudiaryError(f"{year} has no week {week[2]}.") from None
        return monday, monday + 6 * day
    return None
