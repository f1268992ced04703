"""Report: the named sounds' time, day by day, to read, print or save."""

from msgspec import Struct
from starlette.requests import Request
from starlette.responses import Response

from audiary.errors import AudiaryError
from audiary.names import folded
from audiary.views.diary.days import parse_days
from audiary.views.report import layout
from audiary.views.report.build import build_report
from audiary.views.report.formats import Format, render
from audiary.views.report.html import fragment
from audiary.views.web.queries import query_of
from audiary.views.web.site import site_of

RANGES = {"week": "This week", "last-week": "Last week", "month": "This month", "last-month": "Last month"}
MEDIA = {"md": "text/markdown", "html": "text/html", "csv": "text/csv", "json": "application/json"}


class ReportQuery(Struct, omit_defaults=True):
    days: str | None = None  # as the command takes them
    first: str | None = None  # from the date pickers
    last: str | None = None
    sound: str | None = None
    source: str | None = None
    quiet: str | None = None
    format: Format | None = None  # to save it


def page(request: Request) -> Response:
    site, query = site_of(request), query_of(request, ReportQuery)
    days = query.days or ((query.first or query.last) and f"{query.first or query.last}..{query.last or ''}")
    names = {folded(sound.name): sound.name for sound in site.reader.sounds() if sound.name and not sound.ignored}
    values = {
        "query": query,
        "days": days,
        "ranges": RANGES,
        "names": [names[key] for key in sorted(names)],
        "sources": list(dict.fromkeys(name for each in site.reader.sources() for name in (each.name, *each.rooms))),
    }
    try:
        report = build_report(
            site.reader,
            parse_days(days, site.zone) if days else None,
            site.zone,
            site.settings.report.with_hours(query.quiet),
            source=query.source,
            sounds=[query.sound] if query.sound else [],
        )
    except AudiaryError as error:
        return site.page("report", 400, report=None, problem=str(error), **values)
    if query.format:
        saving = {"content-disposition": f'attachment; filename="report-{report.first}-{report.last}.{query.format}"'}
        return Response(render(report, query.format), media_type=MEDIA[query.format], headers=saving)
    body = fragment(report, site.moment_link)
    return site.page("report", report=report, period=layout.period(report), body=body, **values)
