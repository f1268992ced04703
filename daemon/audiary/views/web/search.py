"""Search: a question's answer, day by day."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from functools import cache, partial
from math import inf
from typing import Any, NamedTuple

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from audiary.describing import Titles, label_title, listed
from audiary.errors import AudiaryError
from audiary.journal import rows
from audiary.journal.reader import Reader, Span, utc
from audiary.names import folded
from audiary.views.coverage import LAG, Coverage, coverage
from audiary.views.diary import days
from audiary.views.diary.hearing import Unheard, joined, kept_from, shared
from audiary.views.web.matching import Subject
from audiary.views.web.periods import Period
from audiary.views.web.queries import query_of
from audiary.views.web.question import Question, understand
from audiary.views.web.scenes import scene_in_words
from audiary.views.web.site import Site, site_of

LONGEST_QUESTION = 300
MOST_HITS = 12_000  # that are read for one page; the earlier ones are a link away
MOST_DAYS = 14  # on a page
FEW_BOUTS, MOST_BOUTS = 20, 60  # in a day
PAUSES = (60, 300, 1200)
STRIP_STEPS = 288
MOST_OTHERS = 12


class SearchQuery(Struct):
    q: str = ""
    until: date | None = None  # the last day, on a later page


class Hit(NamedTuple):
    start: float
    end: float
    source: str
    kind: str
    title: Callable[[], str]  # some take work, and most hits are only counted. One sound's hits share it


def page(request: Request) -> Response:
    site, query = site_of(request), query_of(request, SearchQuery)
    words, names = set(re.findall(r"[\w-]+", folded(query.q))), {folded(it.name or "") for it in site.reader.sounds()}
    room = next((stay.room for stay in site.reader.stays() if stay.room in words - names), None)
    # A question can take a query for each day, so they share a connection.
    with site.reader.narrowed(room).at_one_moment() as reader:
        sources = reader.sources()
        titles = Titles(reader)
        subjects = _subjects(reader, titles)
        values: dict[str, Any] = {"q": query.q, "subjects": subjects, "many": len(sources) > 1, "question": None}
        try:
            if len(query.q) > LONGEST_QUESTION:
                raise AudiaryError(f"A question has at most {LONGEST_QUESTION} characters.")
            if query.q.strip():
                question = understand(query.q, subjects, [each.name for each in sources], datetime.now(site.zone))
                values |= _answer(site, reader, titles, question, sources, query.until)
        except AudiaryError as error:
            return site.page("search", 400, problem=str(error), **values)
        return site.page("search", problem=None, **values)


def _subjects(reader: Reader, titles: Titles) -> list[Subject]:
    """Named sounds first. An unnamed category is found by its number alone."""
    sounds = sorted(titles.sounds.values(), key=lambda sound: (sound.ignored, not sound.name, -sound.count))
    labels = {(row[0], label_title(row[2])) for row in reader.during("alerts", "label", None, None, None) if row[2]}
    return [
        *(Subject("sound", each.id, each.source, titles.sound(each.id), bool(each.name)) for each in sounds),
        *(Subject("category", id, each.source, titles.name(id) or "") for id, each in titles.categories.items()),
        *(Subject("alert", -1, *each, False) for each in sorted(labels)),
    ]


def _answer(
    site: Site, reader: Reader, titles: Titles, question: Question, sources: list[rows.Source], until: date | None
) -> dict[str, Any]:
    asked = {each.source for each in question.subjects} or question.sources
    sources = [each for each in sources if each.name in (asked or [each.name])]
    now = datetime.now(site.zone)
    first = min((each.first_heard for each in sources if each.first_heard), default=now).astimezone(site.zone)
    last = max((each.last_heard for each in sources if each.last_heard), default=now).astimezone(site.zone)
    end = days.at_hour(max(until, first.date()), 24, site.zone) if until and until < last.date() else inf
    spans = [(a, min(b, end)) for a, b in question.period.spans(first, last + timedelta(days=1), now) if a < end]
    lost = bool(question.unknown) and not question.subjects
    shares = len(question.subjects) or (1 if question.kinds else 8)  # what happened is listed, and not counted
    finder = Finder(reader, titles, spans, max(MOST_HITS // shares, 1))
    hits = [] if lost or not spans else sorted(finder.find(question, sources), key=lambda hit: hit.start)
    hits = hits[bisect_left(hits, finder.whole_from, key=lambda hit: hit.start) :]
    by_day: defaultdict[date, list[Hit]] = defaultdict(list)
    for hit in hits:
        by_day[datetime.fromtimestamp(hit.start, site.zone).date()].append(hit)
    # The earliest day may have been read in part.
    shown = sorted(by_day, reverse=True)[: -1 if finder.whole_from and len(by_day) > 1 else None][:MOST_DAYS]
    more = shown and (finder.whole_from or len(shown) < len(by_day))
    names = [each.title or finder.category_title(each.id) for each in question.subjects]
    alike = [each.alike or name for each, name in zip(question.subjects, names, strict=True)]
    kept = min([last.timestamp(), *(kept_from(reader, each) for each in sources)])
    bounded = spans and (question.period.ranges or question.period.since is not None)
    return {
        "question": question,
        "lost": lost,
        "about": listed(list(dict.fromkeys(alike if len(names) > 1 else names))),
        "period": _in_words(site, question.period, until),
        "count": len(hits),
        "partial": bool(finder.whole_from),
        "seconds": sum(shared(spans, (hit[:2] for hit in hits))),
        "latest": utc(hits[-1].start) if hits else None,
        "listening": any(a < last.timestamp() and b > kept for a, b in spans),
        "began": utc(kept) if bounded and spans[0][0] < kept - LAG else None,
        "ended": last if spans and min(spans[-1][1], now.timestamp()) > last.timestamp() + LAG else None,
        "covered": {each.name: _covered(reader, each, question.period, end, now) for each in sources},
        "guessed": list(dict.fromkeys(each.alike for each in question.subjects if not each.named)),
        "others": list({each.asking: each for each in question.others}.values())[:MOST_OTHERS],
        "days": [_day(site, day, by_day[day]) for day in shown],
        "earlier": date.fromordinal(shown[-1].toordinal() - 1) if more else None,
        "mixed": len(set(names)) != 1 or bool(question.kinds),
        "utc": utc,
    }


def _covered(reader: Reader, source: rows.Source, period: Period, until: float, now: datetime) -> Coverage:
    """Of all the time that was asked about. Where that has no beginning or no end, those of the source stand in."""
    first, last = ((moment or now).astimezone(now.tzinfo) for moment in (source.first_heard, source.last_heard))
    start, end = first.timestamp(), min(last.timestamp(), until)
    if period.ranges or period.since is not None:
        last, end = max(last, now), until
        if (day := min((day for day, _ in period.ranges), default=now.date())).year > days.YEARS[0]:
            first, start = datetime.combine(day, time(), now.tzinfo), -inf
    spans = [(max(a, start), min(b, end)) for a, b in period.spans(first, last, now) if a < end and b > start]
    return Coverage(*map(sum, zip((0, 0, 0), *coverage(reader, source, spans, now.timestamp()), strict=True)))


class Finder:
    def __init__(self, reader: Reader, titles: Titles, spans: list[Span], most: int) -> None:
        self._reader, self._titles, self._spans, self._most = reader, titles, spans, most
        self.category_title = cache(titles.category)
        self.whole_from = 0.0  # before this, there were too many to read

    def find(self, question: Question, sources: list[rows.Source]) -> Iterator[Hit]:
        """With no subject, the scenes and the alerts say what happened."""
        kinds = question.kinds or ([] if question.subjects else ["alerts", "scenes"])
        for source in sources:
            subjects = [each for each in question.subjects if each.source == source.name]
            for subject in [] if question.kinds else subjects:
                if subject.kind == "sound":
                    yield from self._brief("occurrences", subject)
                    yield from self._backdrops(source, subject)
                elif subject.kind == "category":
                    yield from self._brief("episodes", subject)
                    yield from self._scenes(source, subject.id)
            if "scenes" in kinds:
                yield from self._scenes(source, None)
            if "alerts" in kinds:
                yield from self._alerts(source.name, subjects if question.subjects else None)
            elif labels := [each for each in subjects if each.kind == "alert" and not kinds]:
                yield from self._alerts(source.name, labels)
            if "gaps" in kinds:
                for start, end, reason in self._gaps(source.name):
                    yield Hit(start, end, source.name, "gap", partial("not heard: {}".format, reason))

    def _brief(self, table: str, subject: Subject) -> Iterator[Hit]:
        """These are many, so only the spans are read, latest first."""

        def title() -> str:
            return subject.title or self.category_title(subject.id)

        left, equal = self._most, {subject.kind: subject.id}
        for a, b in reversed(self._spans):
            found = self._reader.during(table, "end", utc(a), utc(b), subject.source, left, True, **equal)
            yield from (Hit(start, end, source, "sound", title) for source, start, end in found if start >= a)
            if not (left := left - len(found)):
                self.whole_from = max(self.whole_from, found[-1][1])
                return

    def _lasting(self, table: str, columns: str, source: str, **equal: int | None) -> list[Any]:
        """The rows that overlap a span. `columns` starts with the end."""
        start, end = utc(self._spans[0][0]), utc(self._spans[-1][1])
        found = self._reader.during(table, columns, start, end, source, self._most, True, **equal)
        if len(found) == self._most:
            self.whole_from = max(self.whole_from, found[-1][1])
        return [row for row in found if self._overlaps(row[1], row[2] or inf)]

    def _gaps(self, source: str) -> list[Unheard]:
        return joined(Unheard(*row[1:]) for row in self._lasting("gaps", "end, reason", source))

    def _overlaps(self, start: float, end: float) -> bool:
        place = bisect_left(self._spans, (end,))
        return place > 0 and self._spans[place - 1][1] > start

    def _scenes(self, source: rows.Source, category: int | None) -> Iterator[Hit]:
        heard = source.last_heard.timestamp() if source.last_heard else 0
        for _, start, end, id in self._lasting("scenes", "end, category", source.name, category=category):
            span = start, end or max(start, heard)
            title = partial(scene_in_words, self._reader, self._titles, source.name, id, span)
            yield Hit(*span, source.name, "scene", title)

    def _backdrops(self, source: rows.Source, subject: Subject) -> Iterator[Hit]:
        heard, title = source.last_heard.timestamp() if source.last_heard else 0, partial(str, subject.title)
        for _, start, end in self._lasting("backdrops", "end", source.name, sound=subject.id):
            yield Hit(start, end or max(start, heard), source.name, "backdrop", title)

    def _alerts(self, source: str, subjects: list[Subject] | None) -> Iterator[Hit]:
        """Those about the subjects, or all. As in the diary, an alert and its repeats are one."""
        counted: set[tuple[object, ...]] = set()
        sounds = {each.id for each in subjects or () if each.kind == "sound"}
        labels = {each.title for each in subjects or () if each.kind == "alert"}
        for alert in self._reader.alerts(utc(self._spans[0][0]), utc(self._spans[-1][1]), source=source):
            start = (alert.time if alert.reason == "absence" else alert.start).timestamp()
            end = max(start + 0.1, alert.end.timestamp())
            incident = alert.reason, alert.rule, alert.reason == "danger" and alert.label
            about = (alert.sound in sounds and alert.reason != "unusual") or label_title(alert.label) in labels
            if not alert.repeat:
                counted.discard(incident)
            if (subjects is None or about) and self._overlaps(start, end) and incident not in counted:
                counted.add(incident)
                yield Hit(start, end, source, "alert", partial(self._titles.alert, alert))


def _day(site: Site, day: date, hits: list[Hit]) -> dict[str, Any]:
    start, end = (moment.timestamp() for moment in days.bounds(day, site.zone))
    step = (end - start) / STRIP_STEPS
    marks = {
        (hit.kind, int((hit.start - start) / step), max(int((min(hit.end, end) - hit.start) / step), 1)) for hit in hits
    }
    return {"day": day, "count": len(hits), "bouts": _bouts(hits), "marks": sorted(marks, reverse=True)}


def _bouts(hits: list[Hit]) -> list[list[Hit]]:
    """Hits of one thing that follow closely are told as one: the more there are, the longer the pause may be."""
    for pause in PAUSES:
        bouts: list[list[Hit]] = []
        latest: dict[tuple[object, ...], list[Hit]] = {}
        for hit in hits:
            bout = latest.get(thing := (hit.source, hit.kind, hit.title))
            if bout and hit.start - bout[-1].end <= pause:
                bout.append(hit)
            else:
                latest[thing] = [hit]
                bouts.append(latest[thing])
        if len(bouts) <= FEW_BOUTS:
            break
    return bouts[:MOST_BOUTS]


def _in_words(site: Site, period: Period, until: date | None) -> str:
    """How the question's time was understood."""

    def ranged(first: date, last: date) -> str:
        if first.year <= days.YEARS[0]:
            return f"up to {site.day_name(last)}"
        return site.day_name(first) if first == last else f"{site.day_name(first)} to {site.day_name(last)}"

    late = bool(period.hours and period.hours[0] >= 24)  # "last night at 2" is today
    words = [listed([ranged(*(day + timedelta(days=late) for day in each)) for each in period.ranges])]
    words.append(listed([f"{days.WEEKDAYS[(number + late) % 7].title()}s" for number in sorted(period.weekdays)]))
    if period.hours:
        start, end = (round(hour * 60) % 1440 for hour in period.hours)
        words.append("{:02}:{:02} to {:02}:{:02}".format(*divmod(start, 60), *divmod(end or 1440, 60)))
    if period.since is not None:
        words.append(f"since {site.when(utc(period.since))}")
    if until:
        words.append(f"up to {site.day_name(until)}")
    return ", ".join(filter(None, words)) or "any time"
