"""What a command or the web page asks of whoever holds the audio."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from audiary.wire.messages import Request

LEAST_SHARED = 0.05  # seconds; audio that shares less with a stretch is that of its neighbour


class AskExample(Request, frozen=True, kw_only=True, tag="example"):
    """The reply is a WAV file from the daemon's memory, or None."""

    sound: int
    index: int = 0


class AskHeld(Request, frozen=True, tag="held"):
    """The reply is a list of `Held`."""


class Held(Struct, frozen=True):
    """A stretch of audio in the daemon's memory."""

    source: str
    start: datetime
    end: datetime
    example_of: int | None


class AskAudio(Request, frozen=True, kw_only=True, tag="audio"):
    """The reply is a WAV file of the held audio that shares most with this stretch, or None."""

    source: str
    start: Annotated[datetime, Meta(tz=True)]
    end: Annotated[datetime, Meta(tz=True)]


class Erase(Request, frozen=True, kw_only=True, tag="erase"):
    """Remove a time range for good, of one source or of all."""

    start: Annotated[datetime, Meta(tz=True)]
    end: Annotated[datetime, Meta(tz=True)]
    source: str | None = None


class Erasure(Struct, frozen=True, kw_only=True):
    clips: int
    examples: int  # on disk
    sounds: int  # that were heard only then
    left: list[str]  # files that may still hold some of the range
    misdated: list[str] = []  # sources whose true times are not known, since the clock is wrong
    relearned: list[str] = []  # sources whose learned state could not be read, and so went whole
    lost: list[str] = []  # the names of the sounds that are no longer recognised
