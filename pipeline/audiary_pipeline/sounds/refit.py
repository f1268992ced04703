"""A refit: a pure function from a snapshot to a fit. It draws no random numbers.

It cuts the new segments into takes, learns the metric again, and mends the clusters. Clusters are not identities: the
catalogue matches their groups to its sounds.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Ints, Mask
from audiary_pipeline.hearing.embedding import Tagger
from audiary_pipeline.hearing.segments import Segments
from audiary_pipeline.sounds import portrait
from audiary_pipeline.sounds.clustering import regroup
from audiary_pipeline.sounds.grouping import group_clusters
from audiary_pipeline.sounds.metric import Noise
from audiary_pipeline.sounds.pins import Pins
from audiary_pipeline.sounds.spaces import (
    MAIN_STALE_SHARE,
    STALE_SHARE,
    Metrics,
    learn_cutting,
    learn_widths,
    with_views,
)
from audiary_pipeline.sounds.takes import LONG_RUN_SECONDS, UNCLUSTERED, Takes, cut, pool, weights_of


class Snapshot(NamedTuple):
    takes: Takes  # the memory's and then the window's
    settled: int  # how many are the memory's
    segments: Segments  # that are in no take yet
    vectors: Floats  # one for each segment
    held: Mask  # which segments were heard over a backdrop
    sounding: bool  # whether their last run may go on
    pins: Pins
    noise: Noise
    metrics: Metrics
    owners: Mapping[int, int]  # for each sound that the user shaped, a number. Those that differ are never joined
    tagger: Tagger | None


class Fit(NamedTuple):
    takes: Takes  # the snapshot's and the new ones, in their new clusters but with their earlier sounds
    group: Ints  # of each take that is not held: those in one group are one sound
    used: int  # the segments that went into takes
    pictures: dict[float, bytes]  # a spectrogram of each new take, by its start
    noise: Noise
    metrics: Metrics


def refit(snapshot: Snapshot) -> Fit:
    segments, vectors, held = snapshot.segments, snapshot.vectors, snapshot.held
    first: Ints = np.zeros(0, np.int64)
    group, used, noise = first, 0, snapshot.noise
    metrics, known = snapshot.metrics, snapshot.takes[~snapshot.takes["held"]]
    if len(segments):
        seconds = float((segments["end"] - segments["start"])[~held].sum())
        metrics = metrics._replace(unseen=metrics.unseen + seconds, unlearned=metrics.unlearned + seconds)
        if not metrics.cutting or metrics.unlearned >= STALE_SHARE * (known["seconds"].sum() + seconds):
            cutting = learn_cutting(known, vectors, noise.plus(vectors[~held], segments["run"][~held]))
            metrics = metrics._replace(cutting=cutting, live=None, unlearned=0.0)
        assert metrics.cutting
        first = cut(segments, vectors, metrics.cutting)
        used = _finished(segments, first) if snapshot.sounding else len(segments)
        first, segments, vectors, held = first[first < used], segments[:used], vectors[:used], held[:used]
        noise = noise.plus(vectors[~held], segments["run"][~held])
    new = pool(segments, vectors, first, snapshot.tagger)
    new["held"] = held[first]
    takes = np.concatenate([snapshot.takes, new])

    clear = np.flatnonzero(~takes["held"])
    some = takes[clear]
    if metrics.unseen >= MAIN_STALE_SHARE * some["seconds"].sum() or vectors.shape[1] not in metrics.by_width:
        by_width = learn_widths(some, snapshot.pins, noise, [vectors.shape[1]], metrics.by_width)
        metrics = metrics._replace(by_width=by_width, unseen=0.0)
    takes["cluster"] = UNCLUSTERED
    if len(some):
        points = metrics.by_width[vectors.shape[1]].points(some["vector"])
        owner = np.zeros(len(some), np.int64)
        owner[some["vouched"] > 0] = [snapshot.owners[id] for id in some["sound"][some["vouched"] > 0].tolist()]
        takes["cluster"][clear] = cluster = regroup(
            points, weights_of(some), some["cluster"], owner, clear >= snapshot.settled
        )
        group, takes["vouched"][clear] = group_clusters(some, points, cluster, list(snapshot.owners))
    metrics = with_views(metrics, takes[clear], takes[takes["held"]], noise)
    return Fit(takes, group, used, portrait.pictures(segments, first), noise, metrics)


def _finished(segments: Segments, first: Ints) -> int:
    """How many segments can go into takes now. The rest are of a run that goes on, and may yet be cut otherwise."""
    if segments["age"][-1] > LONG_RUN_SECONDS:
        return int(first[-1])
    return int(np.searchsorted(segments["run"], segments["run"][-1]))
