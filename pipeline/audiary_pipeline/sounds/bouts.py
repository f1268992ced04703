"""Sounds come in bouts, so when two sounds fit a take about equally, the one that is heard around it is the likelier.

Each nearby take is evidence for its own sound. The evidence becomes *favour*, which is taken off that sound's distance.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from audiary_pipeline.arrays import Floats, Ints

FADING_SECONDS = 30.0  # seconds in which a take's evidence falls to 1/e. Higher lets earlier bouts count
FAVOUR = 0.16  # squared distance for each factor of e in the evidence. Higher hides a lone sound amid a similar one
FAINTEST = 0.3  # evidence that counts for little, where a take of one second gives 1. Higher needs longer bouts


def favour(times: Floats, starts: Floats, sounds: Ints, seconds: Floats) -> tuple[Ints, Floats]:
    """The distinct `sounds`, and the favour of each at each of the `times`. No take is evidence for itself."""
    ids, column = np.unique(sounds, return_inverse=True)
    apart = np.abs(times[:, None] - starts).astype(np.float32)
    nearness = np.exp(apart / np.float32(-FADING_SECONDS)) * (apart > 0)
    evidence = nearness @ ((column[:, None] == np.arange(len(ids))) * np.sqrt(seconds, dtype=np.float32)[:, None])
    return ids, _worth(evidence)


def favour_now(recent: Iterable[tuple[float, int, float]]) -> tuple[Ints, Floats]:
    """The same for one time, from the age, the sound and the seconds of a few occurrences before it."""
    evidence: dict[int, float] = defaultdict(float)
    for age, sound, seconds in recent:
        evidence[sound] += math.exp(-age / FADING_SECONDS) * math.sqrt(seconds)
    ids = sorted(evidence)
    return np.array(ids, np.int64), _worth(np.array([[evidence[id] for id in ids]], np.float32))


def _worth(evidence: Floats) -> Floats:
    worth: Floats = np.float32(FAVOUR) * np.log1p(evidence / np.float32(FAINTEST))
    return worth
