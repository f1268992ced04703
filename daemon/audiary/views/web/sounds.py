"""Sounds: a card for each, its audio, and the changes that a user makes."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from math import ceil
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from audiary.describing import Titles, describe
from audiary.errors import AudiaryError
from audiary.journal import rows
from audiary.naming.requests import IgnoreSound, MergeSounds, NameCategory, NameSound
from audiary.views.playback import clip_wav, example_wav
from audiary.views.web.queries import query_of
from audiary.views.web.site import Site, site_of

PAGE = 48
RECENT = timedelta(days=14)
ENOUGH = 300  # occurrences to show a sound's hours by
Id = Annotated[int, Meta(ge=0, lt=2**53)]
Moment = Annotated[datetime, Meta(tz=True)]
SHOWN: dict[str, Callable[[rows.Sound], bool]] = {
    "all": lambda sound: not sound.ignored,
    "unnamed": lambda sound: not sound.ignored and not sound.name,
    "named": lambda sound: not sound.ignored and bool(sound.name),
    "ignored": lambda sound: sound.ignored,
}


class SoundsQuery(Struct):
    source: str | None = None
    show: Literal["all", "unnamed", "named", "ignored"] = "all"
    page: Annotated[int, Meta(ge=1)] = 1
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
    # Not by name, so that a card stays where it is when it is named.
    every = sorted(titles.sounds.values(), key=lambda sound: (not sound.key, -sound.count, sound.id))
    wanted = titles.sounds.get(query.sound or -1)
    show = "ignored" if wanted and wanted.ignored else query.show
    shown = [sound for sound in every if SHOWN[show](sound)]
    pages = max(ceil(len(shown) / PAGE), 1)
    number = shown.index(wanted) // PAGE + 1 if wanted in shown else min(query.page, pages)
    cards = shown[(number - 1) * PAGE : number * PAGE]
    return site.page(
        "sounds",
        source=query.source,
        sources=site.reader.sources(),
        show=show,
        counts={name: sum(map(test, every)) for name, test in SHOWN.items()},
        number=number,
        pages=pages,
        cards=cards,
        every=every,
        titles=titles,
        describe=describe,
        hours=_hours(site, cards),
        running=bool(every) or site.status().running,
    )


def example(request: Request) -> Response:
    state, query = site_of(request).state, query_of(request, ExampleQuery)
    return _audio(
        example_wav(state, query.sound),
        "No audio is kept for this sound. Examples stay in memory while the daemon runs; "
        "save = true under [examples] keeps them across restarts.",
    )


def clip(request: Request) -> Response:
    state, query = site_of(request).state, query_of(request, ClipQuery)
    return _audio(
        clip_wav(state, query.source, query.start, query.end),
        "No audio is kept for this alert. To keep a clip of each, set alerts = true under [clips].",
    )


async def change(request: Request) -> Response:
    """Takes one of the daemon's own requests."""
    site = site_of(request)
    try:
        asked: Any = msgspec.json.decode(
            await request.body(), type=NameSound | MergeSounds | IgnoreSound | NameCategory
        )
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise AudiaryError(f"That is no change to a sound or a category: {error}.") from None

    def apply() -> None:
        with site.changing:
            site.send(site.state, asked)

    await run_in_threadpool(apply)
    return Response(status_code=204)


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
        if sum(hours[sound.id]) < ENOUGH:
            hours[sound.id] = counts = [0] * 24
            latest = site.reader.during("occurrences", "sound", None, None, sound.source, ENOUGH, True, sound=sound.id)
            for _, start, _ in latest:
                counts[hour_of(start // 900)] += 1
    return hours
