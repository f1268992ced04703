"""Which known sounds a programme itself sounds like.

A television's voices are much like the people in the room, and now and then one is loud enough to stand out of the
rest. So samples of the programme are labelled as if they were in the room. Over that programme, a sound that it is
often taken for is reported only when it is plainly louder.
"""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds.model import Model

SAMPLES = 120  # the latest, one every ten seconds
OFTEN = 0.12  # their share. Lower lets less of a programme into the diary, and hides more of the room's sounds
PLAINLY_DB = 5.0  # the mean, over all bands, of what passes the backdrop's loud level. Higher does the same


class Mimicry:
    def __init__(self, width: int) -> None:
        self._samples = np.zeros((0, width), np.float32)
        self._mimicked: Ints = np.zeros(0, np.int64)

    def sample(self, vectors: Floats) -> None:
        self._samples = np.concatenate([self._samples, vectors])[-SAMPLES:]

    def judge(self, model: Model, shown: set[int]) -> None:
        sounds, counts = np.unique(model.nearest_sounds(self._samples, shown), return_counts=True)
        self._mimicked = sounds[counts >= OFTEN * len(self._samples)]

    def sift(self, sound: Ints, above: Floats) -> Ints:
        """`above` is the dB by which each passes its backdrop in each band, and infinite with none."""
        doubtful = (sound[:, None] == self._mimicked).any(axis=1) & (above.clip(0).mean(axis=1) < PLAINLY_DB)
        return np.where(doubtful, UNKNOWN, sound)
