"""Turns "how often may routine sounds raise an alert" into a threshold on oddness.

The tail of the routine runs' peak oddness is taken to fall exponentially, and is followed out to the wanted rate.
Runs that raised an alert are left out, so intruders never raise the threshold on each other.
"""

from collections.abc import Sequence

import numpy as np

from audiary_pipeline.arrays import Floats

Peak = tuple[float, float, float]  # of a routine run: the time heard, its greatest oddness, and its stream time

TAIL = 0.15  # the share of the runs that the tail is fitted to
MOST_RUNS = 1800
# What is assumed of a place where little happens, and how many runs it takes to be half believed otherwise.
PRIOR_START, PRIOR_SLOPE, PRIOR_PER_HOUR = -0.1, 0.165, 60.0
PRIOR_START_RUNS, PRIOR_SLOPE_RUNS = 20.0, 600.0


DRIFT_DB = 0.5  # a change of the floor that makes no difference
ALLOWANCE_PER_DB, MOST_ALLOWANCE = 0.25, 0.6
RISEN = 0.2  # from this allowance on, a segment is also excused if the background would make a routine one like it
ACCUSTOMED, UNACCUSTOMED = 1 / 60, 1 / 8640  # the share of a rise and of a fall followed each beat: 10 minutes, a day


class Acclimation:
    """When a fan starts, every routine sound is heard through it and seems odd, until it has been heard so again."""

    def __init__(self) -> None:
        self._accustomed: Floats | None = None

    def allowance(self, floor_db: Floats, *, learning: bool) -> float:
        """What to add to the threshold until the next beat."""
        if self._accustomed is None:
            self._accustomed = floor_db
        change = floor_db - self._accustomed
        # Only a rise hides what told sounds apart, and a level that was got used to is remembered.
        self._accustomed = self._accustomed + change * np.where(
            change < 0, UNACCUSTOMED, ACCUSTOMED * (1 + 3 * learning)
        )
        return min(ALLOWANCE_PER_DB * float(np.maximum(change - DRIFT_DB, 0).mean()), MOST_ALLOWANCE)


def threshold(peaks: Sequence[Peak], heard: float, false_per_hour: float) -> float:
    # Early on, everything was odd only because little was known.
    times, recent, _ = np.array([peak for peak in peaks if peak[0] >= heard / 2]).reshape(-1, 3).T
    start, slope, per_hour = PRIOR_START, PRIOR_SLOPE, PRIOR_PER_HOUR
    if runs := len(recent):
        low, high = np.quantile(recent, [1 - TAIL, 1 - TAIL / 3])
        start += (low - start) * runs / (runs + PRIOR_START_RUNS)
        slope += ((high - low) / np.log(3) - slope) * runs / (runs + PRIOR_SLOPE_RUNS)
        per_hour = max(3600 * runs / max(heard - times[0], 60), per_hour)
    return float(start + slope * np.log(TAIL * per_hour / false_per_hour))
