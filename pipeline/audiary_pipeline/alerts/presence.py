"""Tells from the sounds whether someone is about. What is ordinary then may be unusual in an empty home."""

import math
from collections import deque

CLEAR_DB = 16.0  # over the floor, from which a segment counts toward bustle. Higher takes more for an empty home
BUSTLE_SEGMENTS, BUSTLE_SECONDS = 18, 20.0  # so many clear segments within so long are bustle
ABOUT_SECONDS = 150.0  # after a sign of someone, for which they are taken to be about. Higher guards later
ARRIVING_SECONDS = 5.0  # after a first sign, in which sounds are still judged as in an empty home
# Someone who sits and reads gives a sign only now and then. After a few such pauses, longer ones are expected.
PAUSE_SECONDS, RETURNS, SITTING_SECONDS = 60.0, 3, 900.0


class Presence:
    def __init__(self) -> None:
        self._clear = deque[float](maxlen=BUSTLE_SEGMENTS)
        self._returns = deque([-math.inf] * RETURNS, RETURNS)
        self._sign, self._since, self.bustle = -math.inf, -math.inf, False

    def hear(self, now: float, height: float) -> None:
        if height > CLEAR_DB:
            self._clear.append(now)
        self.bustle = len(self._clear) == BUSTLE_SEGMENTS and now - self._clear[0] < BUSTLE_SECONDS
        if self.bustle:
            self.note_sign(now)
            self._returns.extend([-math.inf] * RETURNS)

    def note_sign(self, now: float) -> None:
        self._since = self._since if self.about(now) else now
        if PAUSE_SECONDS < now - self._sign < SITTING_SECONDS:
            self._returns.append(now)
        self._sign = now

    def returns(self, now: float) -> int:
        """How many signs have lately come after a pause."""
        return sum(now - it < SITTING_SECONDS for it in self._returns)

    def settled(self, now: float) -> bool:
        """Whether someone was about before the present sound, which cannot excuse itself."""
        return self.about(now) and now - self._since >= ARRIVING_SECONDS

    def about(self, now: float) -> bool:
        sitting = self._sign - self._returns[0] < 2 * SITTING_SECONDS
        return now - self._sign < (SITTING_SECONDS if sitting else ABOUT_SECONDS)
