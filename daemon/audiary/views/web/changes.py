"""The changes that a user makes on the page."""

from typing import Any

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from audiary.errors import AudiaryError
from audiary.journal import edits, rows
from audiary.modes import SetMode
from audiary.naming import requests
from audiary.naming.seeing import MarkSeen
from audiary.views.web.queries import json_response
from audiary.views.web.site import site_of

Change = (
    requests.NameSound | requests.MergeSounds | requests.IgnoreSound | requests.ForgetSound | requests.NameCategory
    | requests.Correct | requests.SplitSound | requests.Undo | requests.NameAlert | requests.AcceptAlert
    | MarkSeen | SetMode
)  # fmt: skip


async def change(request: Request) -> Response:
    """Takes one of the daemon's own requests, and answers with the `rows.Edit` that it made, if any."""
    site = site_of(request)
    try:
        asked: Any = msgspec.json.decode(await request.body(), type=Change)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise AudiaryError(f"That is no change to a sound or a category: {error}.") from None

    def apply() -> rows.Edit | None:
        with site.changing:
            before = edits.undoable(site.reader)
            site.send(site.state, asked)
            return next((edit for edit in edits.undoable(site.reader) if edit not in before), None)

    return json_response(await run_in_threadpool(apply))
