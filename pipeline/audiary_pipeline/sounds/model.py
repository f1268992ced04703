"""Labels segments as they arrive, by a vote of the nearest exemplars."""

from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds.metric import project
from audiary_pipeline.sounds.neighbours import NONE, nearest
from audiary_pipeline.sounds.refit import SCALE_NEIGHBOURS, affinities, local_scales

LEAST_AFFINITY = 0.25  # of the nearest exemplar, for a segment to be of any known sound


class Votes(NamedTuple):
    """For each segment."""

    sound: Ints
    share: Floats  # of the vote that it won


class Model(NamedTuple):
    metric: Floats
    columns: Floats
    scales: Floats
    sound: Ints  # of each exemplar

    def vote(self, values: Floats) -> Votes:
        neighbour, squared = nearest(project(values, self.metric), self.columns, SCALE_NEIGHBOURS)
        weights = affinities(squared, local_scales(squared, len(self.columns)), self.scales[neighbour])
        sound = self.sound[neighbour]
        sharp = weights**4 + np.float32(1e-30)  # the nearest of all may be the only exemplar of a rare sound
        tally = ((sound[:, :, None] == sound[:, None, :]) * sharp[:, None, :]).sum(axis=2)
        rows, winner = np.arange(len(sound)), tally.argmax(axis=1)
        # An onset or an echo is often like nothing, so a vote for no sound is never a clear one.
        near = (weights.max(axis=1) >= LEAST_AFFINITY) & (sound[rows, winner] != UNKNOWN)
        share = np.where(near, tally[rows, winner] / sharp.sum(axis=1), 0.5)
        return Votes(np.where(near, sound[rows, winner], UNKNOWN), share)

    def nearest_sound(self, values: Floats, among: list[int]) -> int | None:
        """The one of these sounds that is nearest to a segment, however far."""
        excluded = np.zeros(1, np.int64), np.isin(self.sound, among).astype(np.int64)
        neighbour = nearest(project(values[None], self.metric), self.columns, 1, excluded)[0][0, 0]
        return None if neighbour == NONE else int(self.sound[neighbour])
