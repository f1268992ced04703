"""Which sounds are passages of music, or of anything else that flows on and keeps changing.

Each tune becomes several sounds, and the next tune others. Scenes treat them all as one, since a change of tune is no
change of activity. Two steady sounds, such as a fan and rain, still tell scenes apart.
"""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds.takes import Takes
from audiary_pipeline.sounds.vectors import MEL

# A sound's weight as a passage rises from 0 to 1 between each pair. Higher gives each tune a category of its own.
UNBROKEN = (0.8, 0.95)  # the share of a sound's time that follows another take with no pause
WANDERING = (0.2, 0.35)  # the deviation of the mel bands over its takes


def passage_weights(takes: Takes, ids: Ints) -> Floats:
    """For each of these sounds, from 0 to 1."""
    takes = takes[takes["foreground"] & (takes["label"] != UNKNOWN)]
    member = (takes["label"] == ids[:, None]) * takes["seconds"]
    member /= np.maximum(member.sum(axis=1, keepdims=True), 1e-9)
    mel = takes["vector"][:, MEL]
    deviation = np.sqrt(np.maximum((member @ mel**2 - (member @ mel) ** 2).mean(axis=1), 0))
    weights: Floats = np.interp(member @ takes["unbroken"], UNBROKEN, (0, 1)) * np.interp(deviation, WANDERING, (0, 1))
    return weights
