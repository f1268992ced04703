"""Recognising a recorder that listens for a short while at fixed intervals, so that its pauses are told only once."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

LEAST_PAUSES = 4  # that are alike; fewer are better listed
SLACK_SECONDS = 2.0  # by which a recorder's pauses differ, since it wakes late and names its files in whole seconds
SLACK_SHARE = 0.02  # or by this share of their length, if that is more


class DutyCycle(NamedTuple):
    on: float  # seconds that are recorded
    period: float  # in every so many

    def explains(self, gap_seconds: float) -> bool:
        """Whether a gap of this length is just one of its pauses."""
        pause = self.period - self.on
        return abs(gap_seconds - pause) <= max(SLACK_SECONDS, SLACK_SHARE * pause)


def duty_cycle(gaps: Sequence[tuple[float, float]]) -> DutyCycle | None:
    """The cycle that explains most of these gaps, which are starts and ends in seconds, in order."""
    if len(gaps) < LEAST_PAUSES:
        return None
    on = median_low(later[0] - earlier[1] for earlier, later in pairwise(gaps))
    period = on + median_low(end - start for start, end in gaps)
    cycle = DutyCycle(round(on) if on > SLACK_SECONDS else on, period)  # recorders are set in whole seconds
    explained = sum(cycle.explains(end - start) for start, end in gaps)
    return cycle if explained >= max(LEAST_PAUSES, len(gaps) / 2) else None
