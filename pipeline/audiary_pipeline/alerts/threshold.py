"""Finds how novel a sound must be to raise an alert while someone is about, from the peaks of the latest such beats.

The peaks' tail is taken to fall exponentially, and is followed out to the wanted rate of false alerts. What raised an
alert is left out, so that intruders do not raise the threshold on each other.
"""

import math

import numpy as np

from audiary_pipeline.arrays import Records
from audiary_pipeline.settings import AlertSettings
from audiary_pipeline.units import BEAT_SECONDS

BEAT = np.dtype([("time", "f8"), ("novelty", "f4")])  # when it ended, and its peak. That is NaN if nothing sounded
MOST_BEATS = 2880  # eight hours. Higher gives a steadier threshold, and more to save
EARLY_BEATS = 120  # twenty minutes, whose peaks are left out
TAIL, FEWEST = 0.05, 6  # the share of the peaks that are the tail, and the fewest. Higher is steadier, and less exact
SLOPE_PEAKS = 10.0  # in the tail, at which they count as much as SLOPE does. Higher adapts later
SLOPE = 0.17  # the novelty that makes a peak e times rarer. Higher gives fewer alerts


def threshold(beats: Records, settings: AlertSettings, heard: float) -> float:
    """Infinite until sounds have filled half a learning period, or a quarter of all that was `heard`.

    So a first morning raises no flood."""
    recent = beats["novelty"][
        min(len(beats) // 2, EARLY_BEATS) :
    ]  # early on, all was novel only because little was known
    peaks, least = np.sort(recent[~np.isnan(recent)]), min(30 * settings.learning_minutes, heard / 4) / BEAT_SECONDS
    if len(peaks) < 2 or (~np.isnan(beats["novelty"])).sum() < least:
        return math.inf
    count = max(int(TAIL * len(peaks)), min(len(peaks) // 3, FEWEST), 1)
    per_hour = 3600 * count / (len(recent) * BEAT_SECONDS)
    start = float(peaks[-count - 1])
    slope = (float((peaks[-count:] - start).clip(max=4 * SLOPE).sum()) + SLOPE * SLOPE_PEAKS) / (count + SLOPE_PEAKS)
    return start + slope * max(math.log(per_hour / settings.false_per_hour), 0)
