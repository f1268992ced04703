"""Says what kind of time it is, since what is usual in a busy kitchen is unusual in an empty flat."""

from enum import IntEnum


class Context(IntEnum):
    """What is usual in one of these is also usual in the later ones."""

    QUIET = 0
    BUSY = 1
    PROGRAMME = 2  # a television or the like is on


RECENT_BEATS = 12  # two minutes
CLEAR_DB = 6.0  # the prominence from which a segment is a sign of activity, and no fridge or street
BUSY_SEGMENTS = 40  # such segments in the recent beats: 20 s. Raising it makes more of the day a quiet stretch


def context_of(clear_segments: int, *, playing: bool) -> Context:
    if playing:
        return Context.PROGRAMME
    return Context.BUSY if clear_segments >= BUSY_SEGMENTS else Context.QUIET
