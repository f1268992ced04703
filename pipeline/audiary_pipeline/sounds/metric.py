"""Learns from time what to compare sounds by.

Segments a second apart are usually the same sound, so the way in which they differ is noise. The metric makes that
noise equal in all directions, and keeps the directions in which the sounds heard here differ most.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats
from audiary_pipeline.features import layout
from audiary_pipeline.features.layout import SEGMENT_WIDTH, VALUES
from audiary_pipeline.hearing.segments import UNITS, Segments

DIMENSIONS = 24
RIDGE = 0.01  # noise that every direction is taken to have
PRIOR_PAIRS, PRIOR_NOISE = 20.0, 0.3  # what is assumed before much is heard
REMEMBERED_PAIRS = 20_000.0  # about three hours of sound


class Noise(NamedTuple):
    scatter: Floats = np.zeros((SEGMENT_WIDTH, SEGMENT_WIDTH))
    pairs: float = 0.0

    def plus(self, segments: Segments) -> "Noise":
        """Add the differences between segments of one run that do not overlap, and let older ones fade."""
        values, run = segments["acoustic"], segments["run"]
        differences = (values[2:] - values[:-2])[run[2:] == run[:-2]]
        kept = np.exp(-len(differences) / REMEMBERED_PAIRS)
        return Noise(kept * self.scatter + differences.T @ differences / 2, kept * self.pairs + len(differences))

    def covariance(self, ridge: float) -> Floats:
        identity = np.eye(SEGMENT_WIDTH)
        return (self.scatter + PRIOR_PAIRS * PRIOR_NOISE * identity) / (self.pairs + PRIOR_PAIRS) + ridge * identity


def learn_metric(values: Floats, noise: Noise) -> Floats:
    """The projection [SEGMENT_WIDTH, DIMENSIONS] on the slowest directions of `values`, with unit noise in each."""
    centred = values - values.mean(axis=0)
    whiten = np.linalg.inv(np.linalg.cholesky(noise.covariance(RIDGE)))
    _, directions = np.linalg.eigh(whiten @ (centred.T @ centred) @ whiten.T)
    return np.ascontiguousarray(whiten.T @ directions[:, -DIMENSIONS:], np.float32)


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


def project(values: Floats, metric: Floats) -> Floats:
    """`values @ metric`, but with each row's rounding independent of the other rows."""
    points = np.zeros((len(values), metric.shape[1]), np.float32)
    _project(np.ascontiguousarray(values), metric, points)
    return points


@njit(cache=True, nogil=True, fastmath={"contract"})
def _project(values: Floats, metric: Floats, points: Floats) -> None:
    for row in range(len(values)):
        point = points[row]
        for value in range(len(metric)):
            weight, direction = values[row, value], metric[value]
            for d in range(len(point)):
                point[d] += weight * direction[d]
