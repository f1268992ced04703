"""Day: one source's timeline, its diary and its week."""

from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from math import ceil, sqrt
from typing import Any, NamedTuple

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from audiary.describing import QUIET, Titles, is_programme
from audiary.errors import AudiaryError
from audiary.journal import rows
from audiary.journal.reader import Reader
from audiary.views.coverage import last_day
from audiary.views.diary import days, model
from audiary.views.diary.build import build_diary
from audiary.views.diary.html import fragment
from audiary.views.playback import Playable
from audiary.views.web.queries import json_response, query_of
from audiary.views.web.site import Site, site_of

HEATS = 5
OTHER_COLOUR, QUIET_COLOUR = 7, 8  # as in the style sheet, where the hues come before them
HALF_HOUR = 1800


class DayQuery(Struct):
    source: str | None = None
    day: str | None = None  # from the date picker


class Lane(Struct):
    sound: int | None
    title: str
    heard: list[int]  # each occurrence's start and length, in tenths of a second from the day's start
    named: bool = False
    ignored: bool = False  # it is shown only when a link leads to it


class Hour(NamedTuple):
    heat: int | None  # 0 to HEATS; None if it was not heard
    alerts: int


def page(request: Request) -> Response:
    site = site_of(request)
    seq, sources = site.reader.head()[1], site.reader.sources()
    names = dict.fromkeys(name for each in sources for name in (each.name, *each.rooms))
    if not sources:
        return site.page("day", source=None, running=site.status().running, growing=seq)
    reader, day, source = _chosen(site, request)
    diary = build_diary(site.reader, day, site.zone, source.name)
    entry = next(iter(diary.entries), None)
    categories = _categories(entry, reader.categories(source.name)) if entry else {}
    today, latest = days.today(site.zone), last_day(source, site.zone)
    return site.page(
        "day",
        day=day,
        today=today,
        growing=seq if day >= min(today, latest or today) else None,  # then the page keeps up with the journal
        step=timedelta(days=1),
        source=source,
        sources=list(names),
        latest=latest,
        audible=_audible(site, entry) if entry else [],
        entry=entry,
        diary=fragment(diary),
        categories=categories,
        timeline=entry and _timeline(site, diary, entry, categories),
        week=_week(site, reader, source.name, day),
    )


def sounds(request: Request) -> Response:
    """The timeline's occurrences and levels, which are too many to go in the page."""
    site = site_of(request)
    reader, day, source = _chosen(site, request)
    start, end = days.bounds(day, site.zone)
    origin, titles = start.timestamp(), Titles(reader, source.name)
    heard: defaultdict[int | None, list[int]] = defaultdict(list)
    rooms: dict[str, list[tuple[float, float, str]]] = {room: [] for room in source.rooms}
    for _, first, last, sound, room in reader.during("occurrences", "end, sound, room", start, end, source.name):
        heard[sound] += round((first - origin) * 10), round((last - first) * 10)
        if room in rooms and (sound is None or titles.several([sound])):
            rooms[room].append((round(first - origin, 3), round(last - origin, 1), titles.sound(sound)))
    for each in reader.backdrops(start, end, source=source.name) if rooms else ():
        if each.room in rooms and (
            is_programme(titles.sounds.get(each.sound or 0)) or reader.masked(each.start, each.end, source=source.name)
        ):
            until = each.end or source.last_heard or each.start
            rooms[each.room].append(
                (each.start.timestamp() - origin, until.timestamp() - origin, titles.sound(each.sound))
            )
    gaps = reader.room_gaps(source.name, start, end) if rooms else []
    known = [sound for id, sound in titles.sounds.items() if id in heard]
    known.sort(key=lambda sound: (not sound.name, -sum(heard[sound.id][1::2])))
    lanes = [Lane(each.id, titles.sound(each.id), heard[each.id], bool(each.name), each.ignored) for each in known]
    if None in heard:
        lanes.append(Lane(None, f"{titles.sound(None)}s", heard[None]))
    levels = [
        (a - origin, b - origin, leq) for _, a, b, leq in reader.during("levels", "end, leq", start, end, source.name)
    ]
    deaf = [(it.source, it.start.timestamp() - origin, it.end.timestamp() - origin, it.reason) for it in gaps]
    return json_response({"lanes": lanes, "levels": levels, "rooms": rooms, "deaf": deaf})


def _chosen(site: Site, request: Request) -> tuple[Reader, date, rows.Source]:
    """By default, the latest day that was heard, and the first source that heard it."""
    query = query_of(request, DayQuery)
    reader = site.reader.narrowed(query.source)
    matching = [each for each in reader.sources() if query.source in (None, each.name)]
    if not matching:
        raise AudiaryError(f"There is no source called {query.source}.")
    now = datetime.now(UTC)
    if text := query.day or request.path_params.get("day"):
        day = days.parse_day(text, site.zone)
    else:
        day = max(filter(None, (last_day(each, site.zone) for each in matching)), default=days.today(site.zone))
    start, end = days.bounds(day, site.zone)
    hearing = (each for each in matching if (each.first_heard or end) < end and (each.last_heard or now) > start)
    return reader, day, next(hearing, matching[0])


def _audible(site: Site, entry: model.Entry) -> list[model.Alert]:
    """The alerts that can be played, without their repeats."""
    playable = Playable(site.state, site.reader)
    heard = (each for each in entry.alerts if each.reason != "absence" and not each.repeat)
    return [each for each in heard if playable.stretch(entry.source, each.start, each.end)]


def _categories(entry: model.Entry, known: list[rows.Category]) -> dict[int, dict[str, Any]]:
    """The day's categories, longest first."""
    names, seconds = {each.id: each.name for each in known}, defaultdict[int, float](float)
    titles = {scene.category: scene.title for scene in entry.scenes}
    for scene in entry.scenes:
        seconds[scene.category] += scene.length
    hues = iter(range(OTHER_COLOUR))
    return {
        id: {
            "name": names.get(id),
            "title": titles[id],
            "seconds": seconds[id],
            "colour": QUIET_COLOUR if titles[id] == QUIET else next(hues, OTHER_COLOUR),
        }
        for id in sorted(seconds, key=lambda id: -seconds[id])
    }


def _timeline(site: Site, diary: model.Diary, entry: model.Entry, categories: dict[int, Any]) -> dict[str, Any]:
    """Times are seconds from the day's start.

    For each half hour, `walls` has what the clocks show, in seconds, and `zones` the zone of a repeated hour.
    """
    origin = diary.start.timestamp()

    def span(stretch: model.Stretch) -> dict[str, float]:
        return {"start": stretch.start.timestamp() - origin, "end": stretch.end.timestamp() - origin}

    walls = [days.local(origin + step, site.zone) for step in range(0, round(diary.length) + 1, HALF_HOUR)]
    return {
        "source": entry.source,
        "origin": origin,
        "length": diary.length,
        "walls": [wall.hour * 3600 + wall.minute * 60 for wall in walls],
        "zones": [wall.tzname() for wall in walls],
        "heard": span(entry.heard or diary),
        "scenes": [
            {**span(each), "title": each.title, "level": each.level, "colour": categories[each.category]["colour"]}
            for each in entry.scenes
        ],
        "alerts": [{**span(each), "title": each.title, "id": each.id, "urgent": each.urgent} for each in entry.alerts],
        "backdrops": [{**span(each), "title": each.title} for each in entry.backdrops],
        "masked": [{**span(each), "title": "masked: too loud to hear other sounds"} for each in entry.masked],
        "gaps": [
            {**span(each), "title": f"not heard: {each.reason}", "scheduled": each.scheduled} for each in entry.gaps
        ],
    }


def _week(site: Site, reader: Reader, source: str, day: date) -> dict[date, list[Hour]]:
    """An hour's heat is how much of it held sounds, against the week's busiest."""
    monday = day - timedelta(days=day.weekday())
    week = days.days_from(monday, monday + timedelta(days=6))
    spans = [span for each in week for span in pairwise(days.at_hour(each, hour, site.zone) for hour in range(25))]
    ignored = {sound.id for sound in reader.sounds(source) if sound.ignored}
    busy = [sum(row[2] for row in hour if row[0] not in ignored) for hour in reader.tallied(source, spans)]
    start, end = days.bounds(week[0], site.zone)[0], days.bounds(week[-1], site.zone)[1]
    raised = [row[2] for row in reader.during("alerts", "time, repeat", start, end, source) if not row[3]]
    most = max(*busy, 1)
    hours = [
        Hour(ceil(HEATS * sqrt(max(seconds, 0) / most)) if heard or seconds else None, sum(a <= t < b for t in raised))
        for (a, b), seconds, heard in zip(spans, busy, reader.listened(source, spans), strict=True)
    ]
    return {each: hours[24 * place : 24 * place + 24] for place, each in enumerate(week)}
