"""Lists of single occurrences: those of a sound, those like something, and the review queue."""

from typing import Any

from msgspec import Struct
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from audiary.describing import Titles
from audiary.journal import edits, moments
from audiary.naming import review, similar
from audiary.naming.editing import find_sound
from audiary.naming.teaching import PCM, vector_of_recording
from audiary.views.playback import Playable
from audiary.views.web.queries import query_of
from audiary.views.web.site import Site, site_of
from audiary.views.web.sounds import Id, troubles
from audiary_pipeline.units import RATE

LISTED = 30  # occurrences on one page
CHANGES = 20  # that are listed for undoing
FILE_SECONDS = 60  # that a recording to search by may last
LARGEST_FILE = FILE_SECONDS * RATE * PCM.itemsize


class MomentsQuery(Struct):
    like: Id | None = None  # an occurrence
    alert: Id | None = None
    sound: Id | None = None
    before: Id | None = None  # the last occurrence on the page before


class ReviewQuery(Struct):
    source: str | None = None


def page(request: Request) -> Response:
    site, query = site_of(request), query_of(request, MomentsQuery)
    reader = site.reader
    if query.sound is not None:
        sound = find_sound(reader, query.sound)
        found = moments.latest_before(reader, query.before, sound.id, LISTED + 1)
        return _page(site, sound=sound, found=[(it, None) for it in found[:LISTED]], more=len(found) > LISTED)
    if query.like is not None:
        matches = similar.like_occurrence(reader, query.like, LISTED)
        return _page(site, origin=moments.occurrence(reader, query.like), found=_pairs(matches))
    if query.alert is not None:
        matches = similar.like_alert(reader, query.alert, LISTED)
        return _page(site, alert=query.alert, origin=moments.alert(reader, query.alert)[0], found=_pairs(matches))
    return _page(site)


async def like_file(request: Request) -> Response:
    """The browser has decoded the file, and sends 16 kHz mono s16le. Nothing of it is kept."""
    site, pcm = site_of(request), await request.body()

    def search() -> Response:
        matches = similar.like(site.reader, vector_of_recording(pcm, site.settings, site.reader), LISTED)
        return _page(site, found=_pairs(matches))

    return await run_in_threadpool(search)


def queue(request: Request) -> Response:
    site, query = site_of(request), query_of(request, ReviewQuery)
    reader = site.reader
    return site.page(
        "review",
        queue=review.review(reader, query.source),
        changes=edits.undoable(reader)[:CHANGES],
        troubles=troubles(site),
        **_for_lists(site),
    )


def _pairs(matches: list[similar.Match]) -> list[tuple[Any, float]]:
    return [(match.occurrence, match.similarity) for match in matches]


def _page(site: Site, **given: Any) -> Response:
    values = dict.fromkeys(("sound", "origin", "alert", "found", "more")) | given
    return site.page("moments", file_seconds=FILE_SECONDS, rate=RATE, **values, **_for_lists(site))


def _for_lists(site: Site) -> dict[str, Any]:
    reader = site.reader
    return {
        "titles": Titles(reader),
        "playable": Playable(site.state, reader),
        "several": len(reader.sources()) + len(reader.stays()) > 1,
    }
