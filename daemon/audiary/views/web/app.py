"""The page's addresses."""

from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from audiary.errors import AudiaryError
from audiary.settings import Settings
from audiary.views.context import Send, ServiceContext, send_to_daemon
from audiary.views.diary.html import STYLE as DIARY_STYLE
from audiary.views.report.html import STYLE as REPORT_STYLE
from audiary.views.web import alerts, changes, day, live, moments, picking, report, search, sounds
from audiary.views.web.access import private_path
from audiary.views.web.guard import Guard
from audiary.views.web.site import Site, site_of

LARGEST_BODY = 16_384

ROUTES = [
    Route("/", live.page),
    Route("/live/now", live.now),
    Route("/live/alerts", live.new_alerts),
    Route("/alert/{id:int}", alerts.page),
    Route("/day", day.page),
    Route("/day/{day}", day.page),
    Route("/day/{day}/sounds", day.sounds),
    Route("/picked", picking.picked),
    Route("/sounds", sounds.page),
    Route("/sounds/merging", sounds.merging),
    Route("/sounds/names", sounds.names),
    Route("/review", moments.queue),
    Route("/moments", moments.page),
    Route("/moments", moments.like_file, methods=["POST"], max_body_size=moments.LARGEST_FILE),
    Route("/audio/sound", sounds.example),
    Route("/audio/alert", sounds.clip),
    Route("/change", changes.change, methods=["POST"], max_body_size=LARGEST_BODY),
    Route("/search", search.page),
    Route("/report", report.page),
    Route("/static/diary.css", lambda _: FileResponse(DIARY_STYLE)),
    Route("/static/report-body.css", lambda _: FileResponse(REPORT_STYLE)),
    Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
]


def make_app(
    settings: Settings,
    state: Path,
    token: str,
    daemon: ServiceContext | None = None,
    *,
    local: bool = True,
    send: Send = send_to_daemon,
) -> ASGIApp:
    app = Starlette(routes=ROUTES, exception_handlers={AudiaryError: _explain, HTTPException: _explain})
    app.state.site = site = Site(settings, state, daemon, private_path(token), send)
    locked = partial(site.page, "locked", 401, root="")  # a stranger must not learn the path
    return Guard(app, token=token, names=settings.web.hosts, local=local, locked=locked)


def _explain(request: Request, error: Exception) -> Response:
    """A page for a person, and a bare sentence for the scripts to show."""
    status, message = (error.status_code, error.detail) if isinstance(error, HTTPException) else (400, str(error))
    if "text/html" in request.headers.get("accept", ""):
        return site_of(request).page("error", status, message=message)
    return PlainTextResponse(message, status)
