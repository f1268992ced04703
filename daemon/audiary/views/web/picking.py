"""What the timeline tells of the occurrence, alert or backdrop that is picked."""

from typing import Annotated, Literal

from msgspec import Meta, Struct
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from audiary.describing import Titles
from audiary.journal import rows
from audiary.journal.reader import Reader, utc
from audiary.views.playback import Playable
from audiary.views.web.queries import json_response, query_of
from audiary.views.web.site import site_of

ROUNDING = 0.1  # seconds by which the timeline's times may be off
Seconds = Annotated[float, Meta(ge=0, lt=1e11)]  # since 1970
Picked = rows.Occurrence | rows.Alert | rows.Backdrop


class PickQuery(Struct):
    source: str
    kind: Literal["occurrence", "alert", "backdrop"]
    start: Seconds
    end: Seconds
    id: int | None = None  # of an alert


def picked(request: Request) -> Response:
    site, query = site_of(request), query_of(request, PickQuery)
    reader = site.reader.narrowed(query.source)
    if not (found := _find(reader, query)):
        raise HTTPException(404, "Audiary has since revised this, or it was erased.")
    occurrence = found if isinstance(found, rows.Occurrence) else None
    if isinstance(found, rows.Alert) and found.reason != "absence":
        occurrence = _longest_in(reader, found)
    html = site.templates.get_template("picked.html").render(
        kind=query.kind,
        found=found,
        end=found.end or utc(query.end),
        occurrence=occurrence,
        titles=Titles(reader, query.source),
        playable=Playable(site.state, site.reader),
    )
    return json_response({"level": found.level, "html": html})


def _find(reader: Reader, query: PickQuery) -> Picked | None:
    around = utc(query.start - ROUNDING), utc(query.end + ROUNDING)
    if query.kind == "alert":
        return next((each for each in reader.alerts(*around, source=query.source) if each.id == query.id), None)
    starting = around[0], utc(query.start + ROUNDING)
    read = reader.occurrences if query.kind == "occurrence" else reader.backdrops
    found: list[Picked] = [*read(*starting, source=query.source)]
    return min(found, key=lambda each: abs(each.start.timestamp() - query.start), default=None)


def _longest_in(reader: Reader, alert: rows.Alert) -> rows.Occurrence | None:
    during = reader.occurrences(
        alert.start, alert.end, source=alert.source, sound=alert.sound if alert.reason == "sound" else None
    )
    during = [each for each in during if alert.room in (None, each.room)]
    return max(during, key=lambda each: min(each.end, alert.end) - max(each.start, alert.start), default=None)
