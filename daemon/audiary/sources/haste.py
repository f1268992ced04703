"""Noticing a live source that sends more audio than time passes, as one does that states too low a sample rate."""

from audiary.sources.clock import TILT

WINDOW_SECONDS = 3.0  # over which speed is measured. Longer is steadier, and slower to notice
WINDOWS = 3  # fast ones in a row that are no passing burst. More forgives longer bursts, and holds their audio longer
HARMLESS_SECONDS = 0.5  # that a source may gain on the clock before its times would step back


class Haste:
    def __init__(self) -> None:
        self._window: tuple[float, float] | None = None  # when it opened, and the lead then
        self._fast = 0  # windows in a row
        self._gained = 0.0  # seconds, in those windows
        self.suspect = False  # it has gained too much of late for its audio to be given a time

    def verdict(self, lead: float, now: float) -> float | None:
        """How many times too fast the source is, each time that this is proved.

        `lead` is how far its audio is ahead of the clock, in seconds from any zero. That may change after a verdict.
        """
        opened, before = self._window = self._window or (now, lead)
        gained, seconds = lead - before, now - opened
        self.suspect = self._gained + gained > HARMLESS_SECONDS
        if seconds < WINDOW_SECONDS:
            return None
        self._window = now, lead
        if gained <= TILT * seconds:
            self._fast, self._gained, self.suspect = 0, 0.0, False
            return None
        self._fast, self._gained = self._fast + 1, self._gained + gained
        if self._fast < WINDOWS or not self.suspect:
            return None
        self._window = None
        return 1 + gained / seconds
