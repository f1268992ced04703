"""Says what kind of time it is, since what is usual in a busy kitchen is unusual in an empty flat."""

import math
from collections import deque
from enum import IntEnum


class Context(IntEnum):
    """What is usual in one of these is also usual in the later ones."""

    QUIET = 0
    BUSY = 1
    PROGRAMME = 2  # a television or the like is on


RECENT_BEATS = 12  # beats over which activity is counted: two minutes. Higher keeps a time busy for longer
CLEAR_DB = 6.0  # dB of prominence from which a segment is activity, and no fridge. Higher makes more time quiet
BUSY_SEGMENTS = 40  # such segments (20 s) in the recent beats that make a time busy. Higher makes more time quiet
BUSTLE_SEGMENTS = 90  # such segments that are more than someone at rest makes. Higher guards later after they leave
ABOUT_SOUNDS = 3  # household sounds that show someone to be about. Higher lets more of them raise alerts
SEPARATE_SECONDS = 15.0  # seconds between two sounds that count as two. Higher takes longer to notice someone
ABOUT_SECONDS = 600.0  # seconds within which they must follow each other. Higher delays the next quiet stretch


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
