"""A *vector* is what a take or an occurrence is compared by: a few hundred numbers, too coarse to hold words.

It is made of blocks, in a fixed order. A vector from an engine with fewer blocks is a prefix of a fuller one, so any
two can be compared on the part that they share. Nothing here is learned, and Numba is not loaded.
"""

import numpy as np
from numpy.typing import NDArray

from audiary_pipeline.arrays import Floats

SPECTRUM, TEXTURE, EMBEDDING = slice(0, 84), slice(84, 152), slice(152, 256)
WIDEST = EMBEDDING.stop
OUTLINE = slice(0, 13)  # within SPECTRUM: brightness, harmonicity and the like, and the share of each wide band
MEL = slice(21, 61)  # the mean spectrum, within SPECTRUM
VARIATION = slice(MEL.stop, TEXTURE.start + 23)  # how much each frame value varies in a second, and in a tick
STEPS = 8  # steps of a byte to one unit, about twice what takes of one sound differ by. Higher clips sooner
UNLIKE = 1.0  # the mean squared difference at which similarity is 1/e, as for unrelated sounds. Higher raises all


def encode(vector: Floats) -> bytes:
    return np.rint(vector * STEPS).clip(-127, 127).astype(np.int8).tobytes()


def decode(vector: bytes) -> Floats:
    return np.frombuffer(vector, np.int8) / np.float32(STEPS)


def similarity(query: bytes, vectors: NDArray[np.int8]) -> Floats:
    """From 0 to 1, of an encoded vector to each row of encoded ones. A learned `Metric` tells sounds apart better."""
    width = min(len(query), vectors.shape[1])
    weights = np.ones(width, np.float32)
    weights[MEL] = 0.5  # where a sound is made changes its spectrum more than anything else
    differences = vectors[:, :width].astype(np.float32)
    differences -= np.frombuffer(query, np.int8)[:width]
    differences *= differences
    similar: Floats = np.exp(differences @ (weights / (-weights.sum() * STEPS**2 * UNLIKE)))
    return similar
