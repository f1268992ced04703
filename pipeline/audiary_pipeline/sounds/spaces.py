"""The metrics that a model compares in. Takes are clustered in one, but four kinds of vector need another.

- One with fewer blocks of features, such as an inherited pin, needs a metric of its own width.
- The segments of a run are cut into takes by how far they move, against how far they usually do.
- A sound that has only just begun is not like its whole take, and its length is not known yet.
- A sound over a backdrop is mixed with it.
"""

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.hearing import texture
from audiary_pipeline.sounds.clustering import centroids, numbered
from audiary_pipeline.sounds.metric import DIMENSIONS, Metric, Noise, learn_metric, slowest
from audiary_pipeline.sounds.pins import Pins
from audiary_pipeline.sounds.takes import Takes, weights_of
from audiary_pipeline.sounds.vectors import TEXTURE

# What the metric takes for noise, against that between the takes of a bout:
SEGMENT_SHARE = 0.2  # how segments a second apart differ
PIN_SHARE = 0.5  # how the pins of one sound differ
PIN_WEIGHT = 0.25  # of a pin, against a take, in what the metric tries to tell apart

# And the others, against that between the takes of a cluster:
LIVE_SHARE = 1.0  # how segments a second apart differ
BACKDROP_SHARE = 0.2  # how the takes over a backdrop differ, which is mostly by what it plays
LEAST_NOISE = 0.05  # in any direction. Lower tells the known takes apart better, and new ones worse
BACKDROP_PULL = 0.7  # how much of their mean difference from the other takes is put down to the backdrop
FEWEST_HELD = 12  # takes over a backdrop, before anything is learned from them

CUT_DIMENSIONS = 24
STALE_SHARE = 0.3  # of the takes that are new, at which the cutting and live metrics are learned again


class Metrics(NamedTuple):
    by_width: Mapping[int, Metric] = {}
    cutting: Metric | None = None
    live: Metric | None = None
    unlearned: float = 0.0  # the seconds of sound that came since the first of those was learned
    live_until: float = 0.0  # the start of the last take that the second was learned from
    over: Metric | None = None
    pull: Floats | None = None  # what a backdrop adds to a vector


def learn_widths(
    takes: Takes, pins: Pins, noise: Noise, widths: Collection[int], earlier: Mapping[int, Metric]
) -> dict[int, Metric]:
    """A metric for each of these widths and for that of each pin."""
    metrics, full = {}, takes["vector"].shape[1]
    for width in {*widths, *np.minimum(pins["width"], full).tolist()}:
        some = pins[(pins["width"] >= width) & ~pins["wrong"]]
        if len(some) + len(takes):
            vectors, weights = some["vector"][:, :width], np.full(len(some), PIN_WEIGHT, np.float32)
            known = SEGMENT_SHARE * noise.covariance(width) + PIN_SHARE * _within(vectors, weights, some["sound"])
            metrics[width] = learn_metric(
                np.concatenate([vectors, takes["vector"][:, :width]]),
                np.append(weights, weights_of(takes)),
                np.append(np.linspace(-1e12, -1e6, len(some)), takes["start"]),  # pins are in no bout
                np.append(some["sound"], takes["run"]),
                known,
                earlier.get(width),
            )
    return metrics


def learn_cutting(takes: Takes, vectors: Floats, noise: Noise) -> Metric:
    """From earlier takes and the `vectors` of new segments."""
    width = TEXTURE.start + texture.FILL  # what follows changes along a run, or only with every other segment
    both = np.concatenate([takes["vector"][:, :width], vectors[:, :width]])
    return slowest(both, np.ones(len(both), np.float32), noise.covariance(width), noise.pairs, CUT_DIMENSIONS)[1]


def with_views(metrics: Metrics, takes: Takes, held: Takes, noise: Noise) -> Metrics:
    """Add any missing metric for live labels, and one for backdrops. They tell the clusters of `takes` apart."""
    metrics, held = metrics._replace(over=None, pull=None), held[held["foreground"]]
    cluster = numbered(takes["cluster"])
    if ((np.bincount(cluster, takes["start"] <= metrics.live_until) == 0) & (np.bincount(cluster) > 1)).any():
        metrics = metrics._replace(live=None)  # it may be blind to a new sound
    if not len(takes) or (metrics.live and len(held) < FEWEST_HELD):
        return metrics
    vectors, weights = np.ascontiguousarray(takes["vector"]), weights_of(takes)
    width = vectors.shape[1]
    within = _within(vectors, weights, takes["cluster"]) + np.float32(LEAST_NOISE) * np.eye(width, dtype=np.float32)
    if not metrics.live:
        unfinished = within + np.float32(LIVE_SHARE) * noise.covariance(width)
        unfinished[TEXTURE.start + texture.AGE, TEXTURE.start + texture.AGE] = 1e4
        live = slowest(vectors, weights, unfinished, len(takes), DIMENSIONS)[1]
        metrics = metrics._replace(live=live, live_until=float(takes["start"][-1]))
    if len(held) < FEWEST_HELD or not takes["foreground"].any():
        return metrics
    mixed = within + np.float32(BACKDROP_SHARE) * _within(
        held["vector"], weights_of(held), np.zeros(len(held), np.int64)
    )
    weights = weights * takes["foreground"]
    over = slowest(vectors, weights, mixed, len(takes), DIMENSIONS)[1]
    pull = np.float32(BACKDROP_PULL) * (np.average(held["vector"], axis=0, weights=weights_of(held)) - over.centre)
    return metrics._replace(over=over, pull=pull)


def _within(vectors: Floats, weights: Floats, group: Ints) -> Floats:
    """The covariance of vectors about the means of their groups."""
    group = numbered(group)
    offsets = vectors - centroids(vectors, weights, group)[0][group]
    covariance: Floats = offsets.T @ offsets / np.float32(max(len(offsets), 1))
    return covariance
