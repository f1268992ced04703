"""The metrics in which vectors are compared. Takes are clustered in one, and four other jobs each need their own.

- A vector with fewer blocks of features, such as an inherited pin, needs a metric of its own width (`by_width`).
- Cutting a run into takes compares single segments, which vary more than takes do (`cutting`).
- A sound that has only just begun is not like its whole take, and its length is not known yet (`live`).
- A sound over a backdrop is mixed with it (`over`).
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

# The main metric's noise is how the takes of a bout differ, plus these shares of other differences.
SEGMENT_SHARE = 0.2  # of how segments a second apart differ. Higher ignores more of what changes within a sound
PIN_SHARE = 0.5  # of how the pins of one sound differ. Higher draws a taught sound's examples closer together
PIN_WEIGHT = 0.25  # of a pin, against a take, in what the metric tells apart. Higher favours the taught sounds

# For the live and backdrop metrics, the noise is how the takes of a cluster differ, plus these.
LIVE_SHARE = 1.0  # of how segments a second apart differ. Higher gives steadier, coarser live labels
BACKDROP_SHARE = 0.2  # of how takes over a backdrop differ. Higher ignores more of what it plays, and of the sounds
LEAST_NOISE = 0.05  # variance in every direction. Higher tells known takes apart worse, and new ones better
# Takes over a backdrop differ from the others on average. Part of that *pull* is subtracted before they are labelled.
BACKDROP_PULL = 0.7  # the share that is subtracted. Higher corrects more, and wrongly if other sounds come then
FEWEST_HELD = 12  # takes over a backdrop, before its metric is learned. Higher is surer, and later

CUT_DIMENSIONS = 24  # of the cutting metric. Higher notices more kinds of change, and lets in more noise
STALE_SHARE = 0.3  # the share of new sound at which the cutting and live metrics are relearned. Higher saves time
MAIN_STALE_SHARE = 0.05  # the same for the main metric, so a quiet night leaves it be. Higher saves time


class Metrics(NamedTuple):
    by_width: Mapping[int, Metric] = {}
    unseen: float = np.inf  # the seconds of sound that came since those were learned. Infinite after an edit
    cutting: Metric | None = None
    live: Metric | None = None
    unlearned: float = 0.0  # the seconds of sound that came since `cutting` was learned
    live_until: float = 0.0  # the start of the last take that `live` was learned from
    over: Metric | None = None  # for takes over a backdrop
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
