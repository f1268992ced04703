"""An *incident* is one time that something unusual was heard, pauses and all. It gets one alert, and may repeat."""

from dataclasses import dataclass, field

import numpy as np

from audiary_pipeline.alerts.routine import QUERY, RAISED
from audiary_pipeline.arrays import Records

JOINED_SECONDS = 5.0  # seconds after an incident in which anything unusual is part of it. Higher gives fewer alerts
STIRRED_SECONDS = 60.0  # the same for an incident that broke a quiet stretch, after which every sound is unusual
OVER_SECONDS = 120.0  # seconds of pause after which the same sound is a new incident. Higher gives fewer alerts
# A segment is an incident's sound if its squared distance from it is under both of these. Higher joins more sounds.
SAME = 0.7  # a share of its squared distance from the routine
MOST_SAME = 2.0  # a fixed limit, since two new sounds may both be very far from the routine
GOING_ON = 0.5  # the share of the time that a loud sound must fill to be raised again. Higher repeats less
LONGEST_WAIT_SECONDS = 3600.0  # seconds between repeats, up to which the wait doubles. Higher reminds less often
MOST_SEGMENTS = 64  # segments that are kept of an incident. Higher recognises a varied sound better, and is slower


@dataclass(eq=False)
class Incident:
    start: float
    heard: float  # when it last was
    raised: float
    wait: float  # seconds until it may be raised again. Infinite for a danger, which has its own alerts
    broke_quiet: bool
    repeats: int = 0
    loud_seconds: float = 0.0  # since it was last raised
    runs: set[int] = field(default_factory=set)
    segments: Records = field(default_factory=lambda: np.zeros(0, QUERY))

    def follows(self, start: float) -> bool:
        """Whether an unusual sound at this time is part of it, whatever it sounds like."""
        return start - self.heard <= (STIRRED_SECONDS if self.broke_quiet else JOINED_SECONDS)

    def sounds_like(self, query: Records) -> bool:
        squared = ((self.segments["point"] - query["point"]) ** 2).sum(axis=1).min(initial=np.inf)
        return bool(squared < min(SAME * query["distance"][0], MOST_SAME))

    def add(self, query: Records, end: float) -> None:
        self.heard = max(self.heard, end)
        self.runs.add(int(query["run"][0]))
        if query["start"][0] > self.segments["start"].max(initial=-np.inf):
            kept = self.segments if len(self.segments) < MOST_SEGMENTS else self.segments[::2]
            self.segments = np.concatenate([kept, query], dtype=QUERY)
            self.segments["status"], self.segments["occasion"] = RAISED, self.start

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
