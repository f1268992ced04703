"""How far one sound stands for another when scenes are compared.

Two tunes that never run on into each other stay two sounds, but either is evidence of music. That holds only for sounds
whose spectrum wanders: two steady ones of one texture, like a fan and rain, tell scenes apart.
"""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds.neighbours import squared_distances
from audiary_pipeline.sounds.takes import Takes
from audiary_pipeline.sounds.vectors import MEL, TEXTURE

STEADY = 0.2  # the deviation of the mel bands over the takes of a machine, which shares nothing
WANDERING = 0.35  # and of a tune, which shares fully
LIKENESS = 0.5  # the most that is shared. Higher joins more categories
LIKE_TEXTURE = 0.6  # the mean squared difference in texture at which that has fallen to 1/e


def likeness(takes: Takes, ids: Ints) -> Floats:
    """For each of these sounds, the shares in which it stands for each of them."""
    takes = takes[takes["foreground"] & (takes["label"] != UNKNOWN)]
    member = (takes["label"] == ids[:, None]) * takes["seconds"]
    member /= np.maximum(member.sum(axis=1, keepdims=True), 1e-9)
    means = member @ takes["vector"]
    variance = (member @ takes["vector"][:, MEL] ** 2 - means[:, MEL] ** 2).mean(axis=1)
    wanders = np.interp(np.sqrt(np.maximum(variance, 0)), (STEADY, WANDERING), (0, 1))
    textures = means[:, MEL.stop : TEXTURE.stop]
    texture = squared_distances(textures, textures) / textures.shape[1]
    shares = LIKENESS * np.outer(wanders, wanders) * np.exp(-((texture / LIKE_TEXTURE) ** 2))
    shares[shares < 0.01] = 0  # rows that are sparse are compared faster
    np.fill_diagonal(shares, 1)
    normalised: Floats = shares / shares.sum(axis=1, keepdims=True)
    return normalised
