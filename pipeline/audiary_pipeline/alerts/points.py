"""Turns a segment into a point, so that the distance between two points says how unlike the segments are.

Nothing is learned here. A metric that is learned from the known sounds is blind to the ways in which a new one differs.
"""

import numpy as np

from audiary_pipeline.arrays import Floats
from audiary_pipeline.blocks import Block, fingerprint
from audiary_pipeline.features.layout import BAND_FLUX, BAND_RATIO, LOG_MEL, MEL_BANDS, MFCC, VALUES
from audiary_pipeline.hearing.embedding import EMBEDDING

_PLAIN = slice(0, MFCC.start)  # energy, zero crossings, brightness, bandwidth and harmonicity
# The statistics that are used, and how much each commonly differs between segments of one sound a second apart.
_GROUPS = (
    (np.r_[_PLAIN], 0.35),
    (np.r_[BAND_RATIO, BAND_FLUX], 0.38),
    (np.r_[LOG_MEL], 0.5),
    (np.r_[_PLAIN] + VALUES, 0.46),  # from here on they are standard deviations
    (np.r_[MFCC] + VALUES, 0.4),
    (np.r_[BAND_RATIO] + VALUES, 0.9),
    (np.r_[BAND_FLUX] + VALUES, 0.28),
    (np.r_[LOG_MEL][::4] + VALUES, 4 * 0.35),  # each is the sum of four bands
)
_COLUMNS = np.concatenate([columns for columns, _ in _GROUPS])
ACOUSTIC_WIDTH = len(_COLUMNS)  # values in a point
MEANING_WIDTH = 64  # values that the model's embedding is folded to. Higher keeps its distances better, and is slower
MEANING = Block("meaning", MEANING_WIDTH, fingerprint(EMBEDDING.fingerprint, "folded with random signs"))
# With these scales, two segments of one sound lie about 1 apart.
_SCALES = np.concatenate([np.full(len(columns), 1 / unit) for columns, unit in _GROUPS]) / np.sqrt(
    1.37 * ACOUSTIC_WIDTH
)
_SIGNS = np.random.RandomState(0).choice([-1, 1], EMBEDDING.width).astype(np.float32)  # this generator is frozen


def acoustic_points(values: Floats) -> Floats:
    points = values[:, _COLUMNS]
    points[:, -MEL_BANDS // 4 :] += sum(values[:, VALUES + LOG_MEL.start + band :: 4] for band in (1, 2, 3))
    scaled: Floats = (points * _SCALES).astype(np.float32)
    return scaled


def meaning_points(embedding: Floats) -> Floats:
    """The model's embedding at unit length, folded to a size that is cheap to keep. Zeros where there is none."""
    folded = (embedding * _SIGNS).reshape(len(embedding), -1, MEANING_WIDTH).sum(axis=1)
    points: Floats = folded / np.sqrt((embedding**2).sum(axis=1, keepdims=True) + np.float32(1e-9))
    return points
