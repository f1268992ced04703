"""Turns "how often may routine sounds raise an alert" into a threshold on oddness.

The tail of the routine runs' peak oddness is taken to fall exponentially, and is followed out to the wanted rate.
Runs that raised an alert are left out, so intruders never raise the threshold on each other.
"""

from collections.abc import Sequence

import numpy as np

TAIL = 0.15  # the share of the runs that the tail is fitted to
MOST_RUNS = 600
# What is assumed of a place where little happens, and how many runs it takes to be half believed otherwise.
PRIOR_START, PRIOR_SLOPE, PRIOR_PER_HOUR = -0.1, 0.15, 60.0
PRIOR_START_RUNS, PRIOR_SLOPE_RUNS = 20.0, 200.0


def threshold(peaks: Sequence[tuple[float, float]], heard: float, false_per_hour: float) -> float:
    """`peaks` holds the time heard and the peak oddness of recent routine runs."""
    # Early on, everything was odd only because little was known.
    times, recent = np.array([peak for peak in peaks if peak[0] >= heard / 2]).reshape(-1, 2).T
    start, slope, per_hour = PRIOR_START, PRIOR_SLOPE, PRIOR_PER_HOUR
    if runs := len(recent):
        low, high = np.quantile(recent, [1 - TAIL, 1 - TAIL / 3])
        start += (low - start) * runs / (runs + PRIOR_START_RUNS)
        slope += ((high - low) / np.log(3) - slope) * runs / (runs + PRIOR_SLOPE_RUNS)
        per_hour = max(3600 * runs / max(heard - times[0], 60), per_hour)
    return float(start + slope * np.log(TAIL * per_hour / false_per_hour))
