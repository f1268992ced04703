"""Which known sounds a programme itself sounds like.

A television's voices are much like the people in the room, and now and then one is loud enough to stand out of the
rest. So samples of the programme are labelled as if they were in the room. Over that programme, a sound that it is
often taken for is reported only when it is plainly louder.
"""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds.labelling import Labeller

SAMPLES = 120  # of the programme, one every ten seconds. Higher remembers what it played for longer
OFTEN = 0.12  # the share of samples that makes a sound mimicked. Higher lets more of a programme into the diary
PLAINLY_DB = 5.0  # mean dB over the loud level that a mimicked sound needs. Higher hides more of the room's sounds


class Mimicry:
    def __init__(self, width: int) -> None:
        self._samples = np.zeros((0, width), np.float32)
        self._mimicked: Ints = np.zeros(0, np.int64)

    def sample(self, vectors: Floats) -> None:
        self._samples = np.concatenate([self._samples, vectors])[-SAMPLES:]

    def judge(self, labeller: Labeller, shown: set[int]) -> None:
        sounds, counts = np.unique(labeller.nearest_sounds(self._samples, shown), return_counts=True)
        self._mimicked = sounds[counts >= OFTEN * len(self._samples)]

    def sift(self, sound: Ints, above: Floats) -> Ints:
        """`above` is the dB by which each passes its backdrop in each band, and infinite with none."""
        doubtful = (sound[:, None] == self._mimicked).any(axis=1) & (above.clip(0).mean(axis=1) < PLAINLY_DB)
        return np.where(doubtful, UNKNOWN, sound)
