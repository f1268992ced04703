"""Requests and replies. Each is one frame of JSON."""

from typing import Annotated

from msgspec import Meta, Raw, Struct

MAX_REQUEST_BYTES = 65_536


class Request(Struct, frozen=True, kw_only=True, tag_field="command"):
    """Subclass it with a `tag`, which is the command's name."""


class Reply(Struct, frozen=True, kw_only=True, omit_defaults=True):
    ok: bool
    result: Raw = Raw(b"null")
    error: str | None = None


class Replay(Request, frozen=True, kw_only=True, tag="replay"):
    """The events after `since`. With a `limit` of 0, it only asks for the journal's id and latest `seq`."""

    since: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    limit: Annotated[int, Meta(ge=0, le=1000)] = 1000


class Replayed(Struct, frozen=True, kw_only=True):
    journal: str
    seq: int  # the latest
    events: list[Raw]
