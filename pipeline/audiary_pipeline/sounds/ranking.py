"""Which sounds are key: eq. 5-7, changed so that it holds when a class is split into several sounds."""

import numpy as np

from audiary_pipeline.arrays import Floats, Mask
from audiary_pipeline.papers.key_sounds import SoundStatistics, indicators, select_key
from audiary_pipeline.settings import KeySettings

DOUBT = 2.0  # the occurrences at which a sound's statistics are half believed


def rank(statistics: SoundStatistics, heard: float, settings: KeySettings) -> tuple[Floats, Mask]:
    """Each sound's importance, and whether it is key."""
    key = np.zeros(len(statistics.sound), bool)
    if not len(key):
        return np.zeros(0), key
    measures = np.column_stack([statistics.occurrences, statistics.duration, statistics.length])
    marks = indicators(statistics, settings)
    # Part of a key sound is no less key, so only more than is expected counts against a sound.
    marks[:, :3][measures < measures.mean(axis=0) * (settings.alpha, settings.beta, settings.gamma)] = 1
    scores = marks.prod(axis=1) * statistics.occurrences / (statistics.occurrences + DOUBT)
    # Eq. 7 is only a cap: a key sound must also be nearer to the best than to what is usually heard.
    key[select_key(scores, statistics.duration, heard, eta=settings.eta)] = True
    return scores, key & (scores >= (scores.max() + np.average(scores, weights=statistics.duration)) / 2 - 1e-9)
