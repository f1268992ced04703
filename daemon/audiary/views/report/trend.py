"""Whether a sound is heard more or less than it was."""

from collections.abc import Sequence
from math import fsum, sqrt

from audiary.views.report.model import Trend

WELL_HEARD = 0.8  # share of the median day's time heard; raising it leaves out more days that were heard in part
FEWEST_DAYS = 2  # in each half
LEAST_CHANGE = 0.2  # share of the larger half; raising it calls fewer changes a trend


def trend(seconds: Sequence[float], heard: Sequence[float]) -> Trend | None:
    """Takes each day's seconds of the sound, and the seconds in which it could have been heard.

    Days are compared by the sound's share of that time, so that an outage is no fall.
    """
    lengths = sorted(length for length in heard if length > 0)
    median = lengths[len(lengths) // 2] if lengths else 1.0
    days = [
        median * time / length for time, length in zip(seconds, heard, strict=True) if length >= WELL_HEARD * median
    ]
    if (count := len(days) // 2) < FEWEST_DAYS:
        return None
    halves = days[:count], days[-count:]
    earlier, later = means = [fsum(half) / count for half in halves]
    squares = fsum((day - mean) ** 2 for half, mean in zip(halves, means, strict=True) for day in half)
    error = sqrt(squares / (count * (count - 1)))
    least_errors = 2 + 2 / (count - 1)  # close to Student's t at 95%
    clear = abs(later - earlier) > max(LEAST_CHANGE * max(means), least_errors * error)
    return Trend(
        direction="unclear" if not clear else "rising" if later > earlier else "falling",
        days=count,
        earlier_seconds=round(earlier, 1),
        later_seconds=round(later, 1),
        per_seconds=round(median, 1),
    )
