"""Live. An open page asks twice a second, so the daemon keeps nothing for it and does nothing once it is hidden."""

import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from audiary.describing import Titles
from audiary.journal import rows
from audiary.journal.reader import Reader, utc
from audiary.status import SourceStatus, limits, watched
from audiary.taps.rules.checking import check, read_rules
from audiary.views.playback import Playable
from audiary.views.web.queries import json_response, query_of
from audiary.views.web.scenes import scene_in_words
from audiary.views.web.site import Site, site_of

MOST_ALERTS, MOST_OCCURRENCES = 8, 8
TITLES_SECONDS = 5  # for which the titles are reused, since reading them is most of an answer's work
AUDIBLE_SECONDS = 2  # likewise for which alerts have audio; a clip is written some seconds after its alert
SCENE_SECONDS = 600
HEALTH = {
    "starting": "Starting",
    "up": "Listening",
    "impaired": "Impaired",
    "muted": "Muted",
    "down": "Down",
    "done": "Finished",
    "failed": "Failed",
    "stopped": "Stopped",
}


class NowQuery(Struct):
    pictures: str = ""  # the sources that are in sight, with commas between


class AlertsQuery(Struct):
    after: int | None = None  # a `seq`


class Backdrop(NamedTuple):
    sound: int | None
    start: datetime
    masked: float  # seconds so far
    room: str | None


def page(request: Request) -> Response:
    site = site_of(request)
    _titles_for.cache_clear()  # so that a name that was just given shows at once
    return site.page("live", **_present(site))


def now(request: Request) -> Response:
    site, query = site_of(request), query_of(request, NowQuery)
    present = _present(site)
    parts: Any = site.templates.get_template("live_parts.html").make_module(present)
    html = {f"source-{each.name}": parts.source(each) for each in present["cards"]}
    html |= {"notice": parts.notice(), "alerts": parts.alert_list(), "recent": parts.recent_list()}
    html["mode"] = parts.mode()
    pictures = {name: site.daemon.spectrogram(name) for name in query.pictures.split(",")} if site.daemon else {}
    return json_response(
        {
            "html": {id: str(part) for id, part in html.items()},
            "levels": {each.name: _level(each) for each in present["cards"]},
            "pictures": {name: picture for name, picture in pictures.items() if picture},
        }
    )


def new_alerts(request: Request) -> Response:
    """For every view: the urgent alerts that wait to be seen, and a passing notice of each other one."""
    site, after = site_of(request), query_of(request, AlertsQuery).after
    seq = site.reader.head()[1]
    latest = [] if after is None else site.reader.latest_alerts(MOST_ALERTS)
    alerts = [each for each in latest if (after or 0) < each.seq <= seq and not each.urgent]
    titles = Titles(site.reader) if alerts else None
    told = [
        {
            "text": f"{site.clock(each.time)}, {each.room or each.source}: {titles.alert(each)}",
            "link": site.alert_link(each),
        }
        for each in alerts
        if titles
    ]
    return json_response({"seq": seq, "alerts": told, "unseen": site.unseen_alerts()})


def _present(site: Site) -> dict[str, Any]:
    status = site.status()
    recent = site.reader.occurrences(limit=4 * MOST_OCCURRENCES, newest_first=True)
    titles, scene_title = _titles_for(site.reader, time.monotonic() // TITLES_SECONDS)
    backdrops = {each.name: _backdrop(site.reader, each) for each in status.sources}
    sounds = {each.sound for each in status.sources}.union(each.sound for each in recent)
    if sounds.union(each.sound for each in backdrops.values() if each) - {None, *titles.sounds}:
        titles = Titles(site.reader)
    alerts = site.reader.latest_alerts(MOST_ALERTS)
    settings = site.daemon.settings if site.daemon else site.settings
    idle = _idle_rules(site, time.monotonic() // TITLES_SECONDS) if status.running else []
    return {
        "status": status,
        "cards": [each for each in status.sources if not each.place or each.place not in backdrops],
        "serving": site.daemon is not None,
        "health": HEALTH,
        "watched": watched(status),
        "limits": limits(status) + idle,
        "titles": titles,
        "scene_title": scene_title,
        "learning_seconds": settings.engine.alerts.learning_minutes * 60,
        "alerts": alerts,
        "audible": _audible(site.state, site.reader, tuple(alerts), time.monotonic() // AUDIBLE_SECONDS),
        "backdrops": backdrops,
        "fresh": datetime.now(UTC) - timedelta(minutes=5),
        "recent": [each for each in recent if each.sound is None or titles.several([each.sound])][:MOST_OCCURRENCES],
    }


@lru_cache(1)
def _titles_for(reader: Reader, _period: float) -> tuple[Titles, Callable[[str, int], str]]:
    titles = Titles(reader)
    return titles, cache(partial(_present_scene, reader, titles))


@lru_cache(1)
def _idle_rules(site: Site, _period: float) -> list[str]:
    rules = check(site.daemon.settings, site.reader) if site.daemon else read_rules(site.state)
    return [rule.warning for rule in rules if rule.problem]


@lru_cache(1)
def _audible(state: Path, reader: Reader, alerts: tuple[rows.Alert, ...], _period: float) -> set[int]:
    playable = Playable(state, reader)
    return {
        each.id for each in alerts if each.reason != "absence" and playable.stretch(each.source, each.start, each.end)
    }


def _backdrop(reader: Reader, source: SourceStatus) -> Backdrop | None:
    """The one that is on."""
    for _, start, end, sound, room in reader.during("backdrops", "end, sound, room", None, None, source.name, 1, True):
        if end is None:
            masked = reader.during("masked", "end", utc(start), None, source.name)
            return Backdrop(sound, utc(start), sum(last - first for _, first, last in masked), room)
    return None


def _present_scene(reader: Reader, titles: Titles, source: str, category: int) -> str:
    """By what the present scene has held lately."""
    end = max((each.last_heard.timestamp() for each in reader.sources(source) if each.last_heard), default=0)
    began = [start for _, start, _ in reader.during("scenes", "end", None, None, source, 1, True)]
    return scene_in_words(reader, titles, source, category, (max([end - SCENE_SECONDS, *began]), end))


def _level(source: SourceStatus) -> tuple[float, float] | None:
    """The level, and the same in dBFS, which is what the meter shows."""
    return None if source.level is None or source.stuck else (source.level, source.level - source.calibration_db)
