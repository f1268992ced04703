"""Turns "how often may routine sounds raise an alert" into a threshold on oddness.

The tail of the runs' peak oddness is taken to fall exponentially, and is fitted between two quantiles that lie well
inside the routine. True intruders, even ten an hour, barely move those, so they never raise the threshold on each other.
"""

from collections.abc import Sequence

import numpy as np

QUANTILES = 0.6, 0.9
MOST_RUNS = 600
PRIOR_RUNS = 20.0  # what is assumed of a place where little happens: this many runs an hour, with this tail
PRIOR_START, PRIOR_SLOPE = 0.0, 0.17
TAIL = 1.0


def threshold(peaks: Sequence[tuple[float, float]], heard: float, false_per_hour: float) -> float:
    """`peaks` holds the time heard and the peak oddness of recent runs."""
    # Early on, everything was odd only because little was known.
    recent = np.array([peak for peak in peaks if peak[0] >= heard / 2]).reshape(-1, 2)
    start, slope, per_hour = PRIOR_START, PRIOR_SLOPE, PRIOR_RUNS
    if len(recent) > 1:
        low, high = np.quantile(recent[:, 1], QUANTILES)
        trust = len(recent) / (len(recent) + PRIOR_RUNS)
        start += trust * (high - start)
        slope += trust * (TAIL * (high - low) / np.log((1 - QUANTILES[0]) / (1 - QUANTILES[1])) - slope)
        per_hour = max(3600 * len(recent) / max(heard - recent[0, 0], 60), PRIOR_RUNS)
    return float(start + slope * np.log((1 - QUANTILES[1]) * per_hour / false_per_hour))
