"""Noticing a live source that sends more audio than time passes, as one does that states too low a sample rate.

A connection's lead is the audio that it has sent less the time since it was asked for. Making up a delay only restores
the lead, and a server's past raises it once. So a lead that sets new records on and on is a source that is too fast.
"""

from audiary.sources.clock import TILT

WINDOW_SECONDS = 3.0  # over which speed is measured. Longer is steadier, and slower to notice
WINDOWS = 3  # fast ones in a row that are no passing burst. More forgives longer bursts, and holds their audio longer
HARMLESS_SECONDS = 0.5  # that a source may gain on the clock before its times would step back
FADING = 0.002  # seconds that the record sinks each second, so that slow drift and old losses hide no later haste


class Haste:
    """For one connection."""

    def __init__(self, now: float) -> None:
        self._now = now
        self._behind = 0.0  # seconds by which the lead is below its record
        self.forgive()

    def forgive(self) -> None:
        """Take what it has gained so far for the server's past."""
        self._opened = self._now  # the present window
        self._gained = 0.0  # seconds by which the record rose in that window
        self._run: list[float] = []  # the same for each of the fast windows before it
        self.suspect = False  # it has gained too much of late for its audio to be given a time

    def verdict(self, seconds: float, now: float) -> float | None:
        """Note this much audio. Returns how many times too fast the source is, each time that this is proved."""
        self._behind += (now - self._now) * (1 - FADING) - seconds
        self._gained += max(0.0, -self._behind)
        self._now, self._behind = now, max(0.0, self._behind)
        self.suspect = sum(self._run) + self._gained > HARMLESS_SECONDS
        if (span := now - self._opened) < WINDOW_SECONDS:
            return None
        if self._gained <= TILT * span:
            self.forgive()
            return None
        times = 1 - FADING + self._gained / span
        self._opened, self._gained, self._run = now, 0.0, [*self._run[-99:], self._gained]
        return times if self.suspect and len(self._run) >= WINDOWS else None
