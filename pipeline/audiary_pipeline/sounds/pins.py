"""A *pin* is a vector whose sound is given, not found. No refit moves it, so what it stands for cannot drift.

There are three kinds: an example that the user taught, an occurrence that the user corrected, and a take that was
*inherited* from an engine with fewer blocks of features. A pin may be narrower than today's vectors, and is then
compared on the blocks that it has.
"""

import math

import numpy as np

from audiary_pipeline.arrays import Floats, Ints, Records
from audiary_pipeline.sounds.distances import squared_distances
from audiary_pipeline.sounds.vectors import WIDEST

Pins = Records
PIN = np.dtype(
    [
        ("start", "f8"),
        ("end", "f8"),
        ("sound", "i8"),
        ("width", "i8"),  # of the part of `vector` that it has
        ("wrong", "?"),  # it is *not* that sound
        ("inherited", "?"),
        ("vector", "f4", (WIDEST,)),
    ],
    align=True,
)
TAUGHT = -np.inf  # the `start` of a taught example, which lies in no stretch of the stream
MOST_OF_A_SOUND = 200  # pins of one sound, past which the oldest corrections go. Higher makes labelling slower
# Pins are compared with a centroid by the mean of the nearest few, so that one odd example cannot claim a cluster.
AVERAGED_SHARE = 0.6  # the share of a sound's pins in that mean. Higher claims fewer clusters, true and false
MOST_AVERAGED = 6  # the most pins in that mean. Higher does the same for a sound with many pins
SHORTEST = 0.3  # the least length that a point is divided by. Higher trusts fewer directions near the centre


def pins_of(vectors: Floats, sound: int | Ints, start: float | Floats = TAUGHT, end: float | Floats = TAUGHT) -> Pins:
    pins = np.zeros(len(vectors), PIN)
    pins["start"], pins["end"], pins["sound"], pins["width"] = start, end, sound, vectors.shape[1]
    pins["vector"][:, : vectors.shape[1]] = vectors
    return pins


def angles(centroids: Floats, pins: Floats) -> Floats:
    """The squared distance, from 0 to 4, between each centroid's direction and that of the pins nearest to it.

    Directions are compared because a mean of varied points lies near the centre, and so near any other such mean.
    """
    count = min(math.ceil(AVERAGED_SHARE * len(pins)), MOST_AVERAGED)
    means = pins[np.argsort(squared_distances(centroids, pins), axis=1, kind="stable")[:, :count]].mean(axis=1)
    ours, theirs = (it / np.maximum(np.linalg.norm(it, axis=1, keepdims=True), SHORTEST) for it in (centroids, means))
    squared: Floats = ((ours - theirs) ** 2).sum(axis=1)
    return squared
