"""Says what kind of time it is, since what is usual in a busy kitchen is unusual in an empty flat."""

import math
from collections import deque
from enum import IntEnum


class Context(IntEnum):
    """What is usual in one of these is also usual in the later ones."""

    QUIET = 0
    BUSY = 1
    PROGRAMME = 2  # a television or the like is on


RECENT_BEATS = 12  # two minutes
CLEAR_DB = 6.0  # the prominence from which a segment is a sign of activity, and no fridge or street
BUSY_SEGMENTS = 40  # such segments in the recent beats: 20 s. Raising it makes more of the day a quiet stretch
BUSTLE_SEGMENTS = 90  # likewise, for more than someone at rest makes
ABOUT_SOUNDS = 3  # household sounds that show someone to be about. Each may raise an alert
SEPARATE_SECONDS = 15.0  # between two of them
ABOUT_SECONDS = 600.0  # within which they must follow each other. Raising it delays the next quiet stretch


class Activity:
    """A time is busy if much is heard, or if someone is about who makes a household sound now and then."""

    def __init__(self) -> None:
        self._clear = deque([0], RECENT_BEATS)  # segments in each beat
        self._household = 0  # such sounds in a row
        self._latest = -math.inf  # when the last of them was heard

    @property
    def someone_about(self) -> bool:
        return self._household >= ABOUT_SOUNDS

    def count_clear(self) -> None:
        self._clear[-1] += 1

    def note_household(self, time: float) -> None:
        """Something loud was heard that is usual at busy times."""
        self._household += time - self._latest > SEPARATE_SECONDS
        self._latest = time

    def beat(self, now: float, *, playing: bool) -> Context:
        """The context until the next beat."""
        clear = sum(self._clear)
        self._clear.append(0)
        # Going out ends with a bustle, and the empty place must be guarded soon after it.
        if clear >= BUSTLE_SEGMENTS or playing or now - self._latest > ABOUT_SECONDS:
            self._household = 0
        if playing:
            return Context.PROGRAMME
        return Context.BUSY if clear >= BUSY_SEGMENTS or self.someone_about else Context.QUIET
