"""The time by which things expire. Deleting cannot be undone, so this never jumps with the wall clock.

It follows the wall clock only as fast as time is seen to pass, and somewhat faster to make up for the time when the
daemon was stopped. Only a second opinion, from a time server or a recorder, brings it up to date at once.
"""

from audiary.wall import EARLIEST, Computer

CATCH_UP = 4.0  # seconds for each that passes; raising it expires sooner after a stop, and more under a wrong clock
SETTLED = 300.0  # seconds for which the clock must be left alone, so that what it misdated has been moved


class Ageing:
    def __init__(self, vouched: float | None, computer: Computer) -> None:
        """`vouched` is as the journal last had it."""
        self._computer = computer
        self._steady, self._setting = computer.read()
        self._set_at = self._steady
        self.vouched = self._steady + self._setting if vouched is None else vouched

    def advance(self) -> float:
        """Returns the present as far as it is sure, in seconds since 1970."""
        synchronised = self._computer.synchronised()
        steady, setting = self._computer.read()
        if abs(setting - self._setting) > 60:
            self._set_at = steady
        passed, self._steady, self._setting = steady - self._steady, steady, setting
        if (wall := steady + setting) >= EARLIEST:
            known = (synchronised or self.vouched < EARLIEST) and steady - self._set_at >= SETTLED
            self.vouched = wall if known else min(wall, self.vouched + CATCH_UP * passed)
        return min(wall, self.vouched)

    def confirm(self, posix: float) -> None:
        """Another clock has read this."""
        self.vouched = max(self.vouched, min(posix, sum(self._computer.read())))
