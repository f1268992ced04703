"""The times in a question: "last week", "on Tuesday after 10 pm", "between 3 and 5 March"."""

import calendar
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from audiary.errors import AudiaryError
from audiary.journal.reader import Span
from audiary.views.diary.days import WEEKDAYS, YEARS, days_from

Days = tuple[date, date]  # the first and the last
Hours = tuple[float, float]  # from a day's start; past 24 is on the next day
Match = re.Match[str]
Meaning = Callable[[Match], Days | date]

DAY = timedelta(days=1)
MONTHS = (
    "january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november",
    "december",
)  # fmt: skip
NUMBERS = {"a": 1, "an": 1, "a couple of": 2, "couple of": 2, "a few": 3, "few": 3} | {
    word: number
    for number, word in enumerate(
        ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve"), 1
    )
}
UNIT_DAYS = {"day": 1, "night": 1, "week": 7, "fortnight": 14, "month": 30, "year": 365}
PARTS = {"morning": (5, 12), "afternoon": (12, 18), "evening": (18, 24), "night": (22, 30)}

NUMBER = rf"\d{{1,4}}|{'|'.join(NUMBERS)}"
MONTH = "|".join(f"{name}|{name[:3]}" for name in MONTHS) + "|sept"
WEEKDAY = "|".join(WEEKDAYS) + "|mon|tues?|wed|thur?s?|fri|sat|sun"
NTH = r"(\d\d?)(?:st|nd|rd|th)?"
BESIDE = "of|before|after|from|starting|beginning|commencing|ending"
UNTIL = r"(?:and|to|till|until|through|-|\u2013|\.\.)"
CALENDAR_WORD = re.compile(  # one that is a time by itself
    rf"{MONTH}|(?:{WEEKDAY}|{'|'.join(PARTS)}|weekend|weekday)s?|today|yesterday|tonight|overnight|nighttime|\d{{4}}"
)
ORDINALS = {"first": 0, "1st": 0, "second": 1, "2nd": 1, "third": 2, "3rd": 2, "fourth": 3, "4th": 3}
CLOCK = r"(?:\d\d?(?:[:.]\d\d)? ?(?:[ap]\.?m\b\.?|o'?clock)?|noon|midday|midnight)(?![\w/:])"


class Period(NamedTuple):
    ranges: list[Days]  # none means every day
    weekdays: set[int]  # none means all
    hours: Hours | None
    since: float | None  # for "the last two hours", in seconds since 1970

    def spans(self, first: datetime, last: datetime, now: datetime) -> list[Span]:
        """In order, and only on the days from `first` to `last`. All three are local times."""
        if self.since is not None:
            return [(self.since, now.timestamp())]
        spans: list[Span] = []
        for day in days_from(first.date() - DAY, last.date()):
            wanted = not self.ranges or any(a <= day <= b for a, b in self.ranges)
            if wanted and day.weekday() in (self.weekdays or range(7)):
                midnight = datetime.combine(day, time(), now.tzinfo)
                start, end = ((midnight + timedelta(hours=hour)).timestamp() for hour in self.hours or (0, 24))
                spans.append((spans.pop()[0] if spans and spans[-1][1] == start else start, end))
        return spans


ANY_TIME = Period([], set(), None, None)


def take_period(text: str, now: datetime) -> tuple[Period, str]:
    """The period in lower-case `text`, and the words that are left. `now` is local."""
    reading = Reading(text, now)
    try:
        period = reading.period()
    except (ValueError, OverflowError):
        raise AudiaryError("There is no such date or time. Write one like 14 March, 2026-03-14 or 9:30 pm.") from None
    return period, re.sub(r"<\d+>", " ", reading.text)


class Reading:
    """Takes phrases out of the text. Each range of days leaves its number, as in <0>, for words such as "since"."""

    def __init__(self, text: str, now: datetime) -> None:
        self.text, self.now, self.today = re.sub("[<>]", " ", text), now, now.date()
        self.found: list[Days] = []
        self.phrases: list[tuple[Match, Meaning]] = []  # how each was found
        self.used: set[int] = set()  # the numbers of ranges that only served to find another

    def period(self) -> Period:
        if found := self.take(rf"(?:last|past) (?:({NUMBER}) ?|(half)(?: an)? )?(h|hr|hour|min|minute)s?"):
            count = 0.5 if found[2] else _number(found[1])
            return Period([], set(), None, self.now.timestamp() - count * (3600 if found[3][0] == "h" else 60))
        if found := self.take(rf"({NUMBER}) (hour|min|minute)s? ago"):
            ago = _number(found[1]) * (3600 if found[2] == "hour" else 60)
            return Period([], set(), None, self.now.timestamp() - 1.5 * ago)
        weekdays = self._weekdays()
        self._dates()
        self.text = re.sub(rf"since ({CLOCK}) (?:on )?(<\d+>)", r"since \2 at \1", self.text)
        self.text = re.sub(r"(since <\d+>) at", r"\1 after", self.text)
        self.text = re.sub(rf"after ({CLOCK}),? ?(?:and |but )?before ({CLOCK})", r"from \1 to \2", self.text)
        hours = self._hours()
        if hours and (found := self.take(r"since <(\d+)>")):
            midnight = datetime.combine(self.found[int(found[1])][0], time(), self.now.tzinfo)
            return Period([], set(), None, min(midnight + timedelta(hours=hours[0]), self.now).timestamp())
        return Period(self._ranges(), weekdays, hours, None)

    def take(self, pattern: str, leave: str = " ") -> Match | None:
        if found := re.search(rf"(?<![\w<#])(?:{pattern})(?![\w>])", self.text):
            self.text = self.text[: found.start()] + leave + self.text[found.end() :]
        return found

    def _weekdays(self) -> set[int]:
        """Those that narrow a longer time, as in "on Mondays" and "Tuesday last week"."""
        weekdays: set[int] = set()
        every = "|".join(WEEKDAYS)
        in_week = rf"({WEEKDAY})(?=,? (?:of )?(?:last|this) week\b)|(?<=week )(?:on )?({WEEKDAY})"
        while found := self.take(rf"({every})s|(?:every|each) ({every})|{in_week}"):
            weekdays.add(_weekday(next(filter(None, found.groups()))))
        if self.take("weekends"):
            weekdays |= {5, 6}
        if self.take("weekdays"):
            weekdays |= {0, 1, 2, 3, 4}
        return weekdays

    def _dates(self) -> None:
        today = self.today
        night = today - DAY * (self.now.hour < 6)  # at 2 am, "tonight" began yesterday
        named = rf"(?:(?:{WEEKDAY}),? )?(?:the )?"
        year, units = r"(?:,? (\d{4}))?", "|".join(UNIT_DAYS)
        rules: list[tuple[str, Meaning]] = [
            (named + r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", lambda m: date(*map(int, m.groups()))),
            (named + r"(?:(\d\d?)[/.](\d\d?)[/.](\d{4})|(\d\d?)/(\d\d?))", self._numeric),
            (
                rf"(?<!last )(?<!this )week (\d\d?)(?:,? (?:of |in )?(\d{{4}}))?(?![:./-]| ?(?:[ap]\.?m|{MONTH})\b)",
                self._numbered_week,
            ),
            (r"(\d{4})-(\d\d)", lambda m: _month(int(m[1]), int(m[2]))),
            (
                rf"{NTH} ?{UNTIL} ?{NTH} (?:of )?({MONTH}){year}",
                lambda m: (first := self._date(m[1], m[3], m[4]), first.replace(day=int(m[2]))),
            ),
            (
                rf"({MONTH}) {NTH} ?{UNTIL} ?{NTH}(?!:| ?[ap]m){year}",
                lambda m: (first := self._date(m[2], m[1], m[4]), first.replace(day=int(m[3]))),
            ),
            (rf"{named}{NTH} (?:of )?({MONTH}){year}", lambda m: self._date(m[1], m[2], m[3])),
            (rf"{named}({MONTH}) (?:the )?{NTH}(?!:| ?[ap]m){year}", lambda m: self._date(m[2], m[1], m[3])),
            (rf"(?:last )?({MONTH}){year}", lambda m: _month(*self._date("1", m[1], m[2]).timetuple()[:2])),
            (r"(?:19|2\d)\d\d", lambda m: (date(int(m[0]), 1, 1), date(int(m[0]), 12, 31))),
            (rf"{named}(\d\d?)(?:st|nd|rd|th)", lambda m: self._nth(int(m[1]))),
            (rf"({'|'.join(ORDINALS)}|last) week (?:of|in) <(\d+)>", self._week_within),
            ("(night|week|month|year) before last", lambda m: self._calendar(m[1], 2)),
            ("day before yesterday", lambda _: today - 2 * DAY),
            ("yesterday", lambda _: today - DAY),
            ("today|this(?= (?:morning|afternoon|evening))", lambda _: today),
            ("last(?= (?:night|evening))", lambda _: today - DAY),
            ("this(?= night)", lambda _: night),
            (rf"({NUMBER}) (day|night|week|month|year)s? ago", lambda m: self._calendar(m[2], _number(m[1]))),
            ("(?<!the )(?:last|previous) (week|month|year)", lambda m: self._calendar(m[1], 1)),
            ("this (week|month|year)", lambda m: self._calendar(m[1], 0)),
            (
                rf"(?:last|past|previous) (?:({NUMBER}) )?({units})s?",
                lambda m: (today - DAY * max(_number(m[1]) * UNIT_DAYS[m[2]] - 1, 1), today),
            ),
            (
                f"(last )?weekend(?! (?:{BESIDE}) <)",
                lambda m: (first := self._latest(5, bool(m[1]), after=1), first + DAY),
            ),
            (rf"(last )?({WEEKDAY})", lambda m: self._latest(_weekday(m[2]), bool(m[1]))),
            (
                rf"(?:({NUMBER}) )?(weekend|{units})(?(1)s?) ({BESIDE}) (?:on )?(?:the )?<(\d+)>",
                self._beside,
            ),
        ]
        self.text = re.sub(r"\btonight\b", "this night", self.text)
        self.text = re.sub(r"\bovernight\b", "last night", self.text)
        self.text = re.sub(r"(?<=-\d\d)t(\d\d:\d\d)(?::\d\d)?", r" \1", self.text)  # as in ISO 8601
        self.text = re.sub(
            rf"\b((?:{MONTH})(?: {NTH})?),? (?:of )?(last|this) year\b",
            lambda m: f"{m[1]} {today.year - (m[3] == 'last')}",
            self.text,
        )
        for pattern, meaning in rules:
            while found := self.take(pattern, f"<{len(self.found)}>"):
                self.phrases.append((found, meaning))
                self.found.append(self._read(len(self.found), today))
                self.used.update(map(int, re.findall(r"<(\d+)>", found[0])))
                if found[0].startswith("night "):
                    self.text += " night"  # for its hours

    def _read(self, number: int, on: date) -> Days:
        """What a phrase means `on` that day."""
        (found, meaning), today, self.today = self.phrases[number], self.today, on
        days, self.today = meaning(found), today
        return days if isinstance(days, tuple) else (days, days)

    def _between(self, start: int, end: int) -> Days:
        """Each end alone means the latest such day, which may put them in different weeks, months or years."""
        first, last = self.found[start][0], self.found[end][1]
        dated = all(re.search(rf"{MONTH}|\d(?:st|nd|rd|th|/)", self.phrases[each][0][0]) for each in (start, end))
        if first > last and dated:  # "1 March to 31 March", asked on the 15th
            later = (self._read(end, self.today + DAY * ahead)[1] for ahead in range(366))
            last = next((day for day in later if day >= first), last)
        if first > last:  # "1 March to 31 March 2024", or "Monday to Friday" asked on a Wednesday
            first = self._read(start, last)[0]
        return min(first, last), max(first, last)

    def _ranges(self) -> list[Days]:
        if found := self.take(rf"(?:between|from) <(\d+)> *{UNTIL} *<(\d+)>") or self.take(
            rf"<(\d+)> *(?!and){UNTIL} *<(\d+)>"
        ):
            return [self._between(int(found[1]), int(found[2]))]
        if found := self.take(r"(since|after|before|until) (?:the )?<(\d+)>"):
            first, last = self.found[int(found[2])]
            earliest = date(YEARS[0], 1, 1)
            ends = {"since": (first, self.today), "after": (last + DAY, self.today), "before": (earliest, first - DAY)}
            return [ends.get(found[1], (earliest, last))]
        return [days for number, days in enumerate(self.found) if number not in self.used]

    def _hours(self) -> Hours | None:
        part = self.take(f"({'|'.join(PARTS)})s?|night-?(time)")
        name = (part[1] or "night") if part else None

        def hour(text: str) -> float:
            """With no am or pm, the part of the day decides."""
            value = _clock(text)
            if re.fullmatch(r"[\d:. ]+(o'?clock)?", text) and name and value < PARTS[name][0] - 4:
                value += 12 if value + 12 >= PARTS[name][0] - 3 else 24
            return value + 24 * (name == "night" and value < 12)

        if found := self.take(rf"(?:between|from) ({CLOCK}) ?{UNTIL} ?({CLOCK})") or self.take(
            rf"({CLOCK}|\d\d?) ?(?!and){UNTIL} ?({CLOCK})"
        ):
            start, end = hour(found[1]), hour(found[2])
            if "p" in found[2] and not re.search("[a-z]", found[1]) and start + 12 < end:  # "2 to 4 pm"
                start += 12
            if end <= start < end + 12 and start <= 12 and not re.search("[a-z]", found[2]):  # "9 to 5"
                end += 12
            return start, end + 24 * (end <= start)
        if found := self.take(rf"(after|since|before|until|at|around|about) ({CLOCK})") or self.take(
            rf"()(?=\d\d?(?::| ?[ap]\.?m))({CLOCK})"
        ):
            at, (first, last) = hour(found[2]), PARTS[name] if name else (0, 24)
            if found[1] == "since" and not self.found:
                day = self.today - DAY * (at > self.now.hour + self.now.minute / 60)
                self.found.append((day, day))
                self.text += " since <0>"
            if found[1] in ("after", "since"):
                return at, (last if last > at else 24) if at else 6
            if found[1] in ("before", "until"):
                return first if first < at else 0, at or 24
            return at - 0.5, at + (0.5 if ":" in found[2] else 1)
        return PARTS[name] if name else None

    def _date(self, day: str, month: str | int, year: str | None) -> date:
        """With no year, the latest one that is not in the future."""
        number = month if isinstance(month, int) else [name[:3] for name in MONTHS].index(month[:3]) + 1
        ahead = (number, int(day)) > (self.today.month, self.today.day)
        return date(int(year or self.today.year - ahead), number, int(day))

    def _numeric(self, found: Match) -> date:
        first, second = int(found[1] or found[4]), int(found[2] or found[5])
        if first != second and max(first, second) <= 12:
            raise AudiaryError(f"{found[0]} could be two days. Write the month's name, as in 14 March.")
        return self._date(str(max(first, second)), min(first, second), found[3])

    def _numbered_week(self, found: Match) -> Days:
        year, week, _ = self.today.isocalendar()
        monday = date.fromisocalendar(int(found[2] or year - (int(found[1]) > week)), int(found[1]), 1)
        return monday, monday + 6 * DAY

    def _week_within(self, found: Match) -> Days:
        """As in "the first week of March": seven days, counted from an end of the month."""
        first, last = self.found[int(found[2])]
        first = last - 6 * DAY if found[1] == "last" else first + 7 * DAY * ORDINALS[found[1]]
        return first, first + 6 * DAY

    def _beside(self, found: Match) -> Days:
        """As in "the week of 21 December" and "the day after Monday"."""
        unit, word, (first, last) = found[2], found[3], self.found[int(found[4])]
        if unit == "weekend":  # that of the day's week, or the nearest on one side
            saturday = first + DAY * (5 - first.weekday())
            saturday += 7 * DAY * {"before": -1, "after": saturday <= first}.get(word, 0)
            return saturday, saturday + DAY
        if word == "of" and unit != "fortnight":
            if first == last and unit == "week":
                return first - DAY * first.weekday(), first + DAY * (6 - first.weekday())
            return _month(first.year, first.month) if first == last and unit == "month" else (first, last)
        length = DAY * _number(found[1]) * UNIT_DAYS[unit]
        first = {"before": first - length, "after": last + DAY, "ending": last - length + DAY}.get(word, first)
        return first, first + length - DAY

    def _nth(self, day: int) -> date:
        return self._calendar("month", day > self.today.day)[0].replace(day=day)

    def _latest(self, weekday: int, over: bool, after: int = 0) -> date:
        """The latest such day or, if it must be `over`, the latest whose day `after` is past."""
        day = self.today - DAY * ((self.today.weekday() - weekday) % 7)
        return day - 7 * DAY * (over and day + DAY * after >= self.today)

    def _calendar(self, unit: str, back: int) -> Days:
        today = self.today
        if unit == "week":
            monday = today - DAY * (today.weekday() + 7 * back)
            return monday, monday + 6 * DAY
        if unit == "month":
            year, month = divmod(12 * today.year + today.month - 1 - back, 12)
            return _month(year, month + 1)
        if unit == "year":
            return date(today.year - back, 1, 1), date(today.year - back, 12, 31)
        return today - DAY * back, today - DAY * back


def _number(text: str | None) -> int:
    return NUMBERS.get(text or "a") or int(text or 1)


def _weekday(text: str) -> int:
    return [name[:3] for name in WEEKDAYS].index(text[:3])


def _month(year: int, month: int) -> Days:
    return date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1])


def _clock(text: str) -> float:
    if not (found := re.match(r"(\d+)(?:[:.](\d\d))? ?([ap])?", text)):
        return 0 if text == "midnight" else 12
    hour, minute = int(found[1]), int(found[2] or 0)
    if hour > 24 or minute > 59:
        raise ValueError(text)
    return (hour % 12 + 12 * (found[3] == "p") if found[3] else hour) + minute / 60
