"""An *incident* is one time that something unusual was heard, pauses and all. It gets one alert, and may repeat."""

from collections import deque
from dataclasses import dataclass, field

from audiary_pipeline.arrays import Floats

JOINED_SECONDS = 5.0  # after an incident, in which anything unusual is part of it. Higher gives fewer alerts
STIRRED_SECONDS = 60.0  # the same for one that broke a quiet stretch, after which every sound is unusual
OVER_SECONDS = 120.0  # of pause, after which the same sound is a new incident. Higher gives fewer alerts
GOING_ON = 0.5  # the share of the time that a loud sound must fill to be raised again. Higher repeats less
LONGEST_WAIT_SECONDS = 3600.0  # between repeats, up to which the wait doubles. Higher reminds less often


@dataclass(eq=False)
class Incident:
    start: float
    heard: float  # when it last was
    raised: float
    wait: float  # seconds until it may be raised again. Infinite for a danger, which has its own alerts
    broke_quiet: bool
    again: bool = False  # its sound has raised an earlier one, and so becomes ordinary
    repeats: int = 0
    loud_seconds: float = 0.0  # since it was last raised
    vectors: deque[Floats] = field(default_factory=lambda: deque(maxlen=16))

    def follows(self, start: float) -> bool:
        """Whether an unusual sound at this time is part of it, whatever it sounds like."""
        return start - self.heard <= (STIRRED_SECONDS if self.broke_quiet else JOINED_SECONDS)

    def is_due(self, now: float, loud_seconds: float) -> bool:
        """Count more of its sound, and say whether to raise it again now."""
        self.loud_seconds += loud_seconds
        if (waited := now - self.raised) < self.wait:
            return False
        due = self.loud_seconds >= GOING_ON * waited
        self.raised, self.loud_seconds = now, 0.0
        if due:
            self.repeats, self.wait = self.repeats + 1, min(2 * self.wait, LONGEST_WAIT_SECONDS)
        return due
