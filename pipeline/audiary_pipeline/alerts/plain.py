"""A fixed metric for alerts. The learned one is blind to the ways in which a new sound differs."""

import numpy as np

from audiary_pipeline.arrays import Floats
from audiary_pipeline.features import layout
from audiary_pipeline.features.layout import SEGMENT_WIDTH, VALUES
from audiary_pipeline.hearing.segments import UNITS


def _plain_metric() -> Floats:
    """Learns nothing and keeps all directions. Segments of one run, a second apart, are commonly 1 apart in it."""
    unit = np.eye(SEGMENT_WIDTH)
    mean, deviation = unit[:, :VALUES], unit[:, VALUES:]
    plain = slice(0, layout.MFCC.start)  # the MFCCs' means only repeat the mel bands
    columns = np.hstack(
        [
            mean[:, plain] / 0.35,
            mean[:, layout.BAND_RATIO.start : layout.FEATURES] / 0.38,
            mean[:, layout.LOG_MEL] / 0.5,
            deviation[:, plain] / 0.46,
            deviation[:, layout.MFCC] / 0.4,
            deviation[:, layout.BAND_RATIO] / 0.9,
            deviation[:, layout.BAND_FLUX] / 0.28,
            deviation[:, layout.LOG_MEL].reshape(SEGMENT_WIDTH, -1, 4).mean(axis=2) / 0.35,
        ]
    )
    return np.ascontiguousarray(columns / np.sqrt(1.37 * columns.shape[1]), np.float32)


PLAIN_METRIC = _plain_metric()
PLAIN_MEL = np.flatnonzero(PLAIN_METRIC[layout.LOG_MEL].any(axis=0))  # where a point has its mel bands
PLAIN_MEL_DB = PLAIN_METRIC[layout.LOG_MEL].max() / UNITS[layout.LOG_MEL.start]  # and the size of a decibel there
