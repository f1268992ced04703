"""Tells from the sounds whether someone is about. What is ordinary then may be unusual in an empty home."""

import math
from collections import deque

CLEAR_DB = 16.0  # over the floor, from which a segment counts toward bustle. Higher takes more for an empty home
BUSTLE_SEGMENTS, BUSTLE_SECONDS = 18, 20.0  # so many clear segments within so long are bustle
ABOUT_SECONDS = 150.0  # after a sign of someone, for which they are taken to be about. Higher guards later
# Someone who sits and reads gives a sign only now and then. After a few such pauses, longer ones are expected.
PAUSE_SECONDS, RETURNS, SITTING_SECONDS = 60.0, 3, 900.0


class Presence:
    def __init__(self) -> None:
        self._clear = deque[float](maxlen=BUSTLE_SEGMENTS)
        self._returns = deque([-math.inf] * RETURNS, RETURNS)
        self._sign = -math.inf

    def hear(self, now: float, height: float) -> bool:
        """Take a segment, and say whether it is heard amid bustle."""
        if height > CLEAR_DB:
            self._clear.append(now)
        if bustle := len(self._clear) == BUSTLE_SEGMENTS and now - self._clear[0] < BUSTLE_SECONDS:
            self._returns.extend([-math.inf] * RETURNS)
            self._sign = now
        return bustle

    def note_sign(self, now: float) -> None:
        if PAUSE_SECONDS < now - self._sign < SITTING_SECONDS:
            self._returns.append(now)
        self._sign = now

    def about(self, now: float) -> bool:
        sitting = self._sign - self._returns[0] < 2 * SITTING_SECONDS
        return now - self._sign < (SITTING_SECONDS if sitting else ABOUT_SECONDS)
