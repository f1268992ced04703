"""Sounds: a card for each, and its audio."""

from collections import defaultdict
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from audiary.describing import Titles, describe
from audiary.journal import edits, rows
from audiary.names import LONGEST_NAME, folded
from audiary.naming import listing
from audiary.naming.editing import find_sound
from audiary.naming.merging import consequences, lost_name
from audiary.naming.similar import Learned
from audiary.taps.rules.checking import check
from audiary.views.playback import Playable, clip_wav, example_wav, why_no_audio
from audiary.views.web.queries import json_response, query_of
from audiary.views.web.site import Site, site_of

PAGE = 48
RECENT = timedelta(days=14)
ENOUGH = 300  # occurrences to show a sound's hours by
Id = Annotated[int, Meta(ge=0, lt=2**53)]
Moment = Annotated[datetime, Meta(tz=True)]
ORDER_WORDS: dict[listing.Order, str] = {
    "time": "Time heard",
    "count": "How often",
    "latest": "Last heard",
    "newest": "Newest",
    "name": "Name",
    "importance": "Importance",
}


class SoundsQuery(Struct):
    source: str | None = None
    show: listing.Show = "all"
    sort: listing.Order = "time"
    find: Annotated[str, Meta(max_length=LONGEST_NAME)] = ""
    # A page is known by its first card. By a number, it would skip as many cards as have just left the earlier pages.
    first: Id | None = None
    sound: Id | None = None  # turn to the page that holds it


class ExampleQuery(Struct):
    sound: Id


class ClipQuery(Struct):
    source: str
    start: Moment
    end: Moment


def page(request: Request) -> Response:
    site, query = site_of(request), query_of(request, SoundsQuery)
    titles = Titles(site.reader, query.source)
    every = listing.ordered(titles.sounds.values(), query.sort)
    wanted = titles.sounds.get(query.sound or -1)
    show: listing.Show = "ignored" if wanted and wanted.ignored else query.show
    fitting = [sound for sound in every if not query.find or listing.mentions(sound, query.find)]
    shown = [sound for sound in fitting if listing.SHOWN[show](sound)]
    if wanted in shown:
        start = shown.index(wanted) // PAGE * PAGE
    else:
        places = {sound.id: place for place, sound in enumerate(every)}
        start = sum(places[sound.id] < places.get(query.first or -1, 0) for sound in shown)
        start = start if start < len(shown) else max(len(shown) - PAGE, 0)
    cards = shown[start : start + PAGE]
    return site.page(
        "sounds",
        query=replace(query, show=show),
        sources=site.reader.sources(),
        orders=ORDER_WORDS,
        counts={name: sum(map(test, fitting)) for name, test in listing.SHOWN.items()},
        pages=[shown[place] for place in sorted({0, *range(start % PAGE, len(shown), PAGE)})] if shown else [],
        cards=cards,
        every=every,
        titles=titles,
        hours=_hours(site, cards),
        playable=Playable(site.state, site.reader),
        last_change=next(iter(edits.undoable(site.reader)), None),
        troubles=troubles(site),
        running=bool(every) or site.status().running,
    )


def merging(request: Request) -> Response:
    """The dialog that asks which sound this one is the same as: the most alike first, each with what would follow."""
    site = site_of(request)
    sound = find_sound(site.reader, query_of(request, ExampleQuery).sound)
    titles, learned = Titles(site.reader, sound.source), Learned(site.reader, sound.source)
    every, alike = titles.sounds.values(), learned.likeness(sound.id)
    others = [other for other in listing.ordered(every, "time") if other.id != sound.id]
    return site.page(
        "merging",
        sound=sound,
        others=sorted(others, key=lambda other: -alike.get(other.id, -1)),
        twins=learned.twins(sound.id),
        titles=titles,
        playable=Playable(site.state, site.reader),
        describe=describe,
        lost_name=lost_name,
        consequences=partial(consequences, others=every, rules=site.settings.rules),
    )


def names(request: Request) -> Response:
    """For the fields in which a user says what an occurrence is."""
    return json_response(sorted({sound.name for sound in site_of(request).reader.sounds() if sound.name}, key=folded))


def troubles(site: Site) -> list[str]:
    """A change of names must not stop a rule without a word."""
    return [rule.warning for rule in check(site.settings, site.reader) if rule.problem]


def example(request: Request) -> Response:
    state, query = site_of(request).state, query_of(request, ExampleQuery)
    return _audio(
        example_wav(state, query.sound),
        "No audio is kept for this sound. Examples stay in memory while the daemon runs; "
        "save = true under [examples] keeps them across restarts.",
    )


def clip(request: Request) -> Response:
    site, query = site_of(request), query_of(request, ClipQuery)
    wav, missing = clip_wav(site.state, query.source, query.start, query.end), "No audio is kept of this moment."
    for alert in [] if wav else site.reader.alerts(query.start, query.end, source=query.source):
        missing = why_no_audio(site.state, site.reader, alert, site.daemon.settings if site.daemon else site.settings)
    return _audio(wav, missing)


def _audio(wav: bytes | None, missing: str) -> Response:
    if wav is None:
        raise HTTPException(404, missing)
    return Response(wav, media_type="audio/wav")


def _hours(site: Site, sounds: list[rows.Sound]) -> dict[int, list[int]]:
    """Counts by hour of the day: of the latest two weeks or, for a rarer sound, of its latest occurrences."""

    @cache
    def hour_of(quarter: float) -> int:
        return datetime.fromtimestamp(quarter * 900, site.zone).hour

    hours: defaultdict[int, list[int]] = defaultdict(lambda: [0] * 24)
    frequent = {sound.source for sound in sounds if sound.count > ENOUGH}
    for source in site.reader.sources():
        if source.name in frequent and source.last_heard:
            tallies = site.reader.during("tallies", "sound, count", source.last_heard - RECENT, None, source.name)
            for _, start, id, count in tallies:
                hours[id][hour_of(start // 900)] += count
    for sound in sounds:
        if sound.backdrop:
            for backdrop in site.reader.backdrops(source=sound.source, sound=sound.id)[-ENOUGH:]:
                first, last = (
                    backdrop.start.timestamp(),
                    (backdrop.end or sound.last_heard or backdrop.start).timestamp(),
                )
                for quarter in range(int(max(first, last - 86400) // 900), int(last // 900) + 1):
                    hours[sound.id][hour_of(quarter)] += 1
        elif sum(hours[sound.id]) < ENOUGH:
            hours[sound.id] = counts = [0] * 24
            latest = site.reader.during("occurrences", "sound", None, None, sound.source, ENOUGH, True, sound=sound.id)
            for _, start, _ in latest:
                counts[hour_of(start // 900)] += 1
    return hours
