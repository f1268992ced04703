"""Which of the catalogue's sounds are key."""

import numpy as np

from audiary_pipeline.papers.arrays import Floats, Mask
from audiary_pipeline.papers.key_sounds import SoundStatistics, importance, select_key
from audiary_pipeline.settings import KeySettings


def rank(statistics: SoundStatistics, heard: float, settings: KeySettings) -> tuple[Floats, Mask]:
    scores = importance(statistics, settings)
    key = np.zeros(len(scores), bool)
    key[select_key(scores, statistics.duration, heard, eta=settings.eta)] = True
    return scores, key
