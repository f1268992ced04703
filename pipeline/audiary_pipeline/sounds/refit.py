"""A refit: a pure function from a snapshot to a model. It draws no random numbers.

Every take in the window and the memory is clustered afresh, but with a bias towards the last answer, so that ids
last. Clusters are not identities: the catalogue matches them to its sounds.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from audiary_pipeline.features.layout import Floats
from audiary_pipeline.hearing.segments import Segments
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.papers.arrays import Ints
from audiary_pipeline.sounds.linkage import join, link
from audiary_pipeline.sounds.memory import TAUGHT, Exemplars, exemplars_of
from audiary_pipeline.sounds.metric import PLAIN_METRIC, Noise, learn_metric, project
from audiary_pipeline.sounds.neighbours import NONE, nearest
from audiary_pipeline.sounds.takes import cut_takes

NEIGHBOURS = 24
SCALE_NEIGHBOURS = 5  # eq. 3
LEAST_SCALE, MOST_SCALE = 0.1, 2.0  # of the distance that noise alone puts between two segments
LEAST_CLOSENESS = 0.07
SHARP = 1
APART = 3.0
FOLLOW = 7.0
FOLLOW_POWER = 1
FOLLOW_LOCAL = 2.0
FOLLOW_SIZE = 3.0
FOLLOW_SCALE = 1.0
LOYALTY = 1.0  # links within a known sound count this much more, and links between two this much less


class Snapshot(NamedTuple):
    memory: Exemplars
    window: Segments  # `sound` is what the last refit made of each, or UNKNOWN
    noise: Noise
    owners: Mapping[int, int]  # the sounds that the user has shaped, and a number that differs if they must stay apart


class Fit(NamedTuple):
    metric: Floats
    exemplars: Exemplars  # the memory's and then the window's, each with the sound that it had before
    columns: Floats  # the same in the metric, [dimensions, exemplars]
    scales: Floats  # their local scales
    cluster: Ints  # of each exemplar
    window_take: Ints  # of each segment of the window
    window_cluster: Ints


def affinities(squared: Floats, scale: Floats, neighbour_scales: Floats) -> Floats:
    """Eq. 4, for the nearest neighbours alone."""
    affinity: Floats = np.exp(-squared / (2 * scale[:, None] * neighbour_scales))
    return affinity


def local_scales(squared: Floats, dimensions: int) -> Floats:
    """Eq. 3, within limits: with none, a sound like no other would still be tied to its nearest."""
    noise = np.float32(np.sqrt(2 * dimensions))
    distances = np.sqrt(squared[:, :SCALE_NEIGHBOURS]).clip(LEAST_SCALE * noise, MOST_SCALE * noise)
    scales: Floats = distances.sum(axis=1) / SCALE_NEIGHBOURS
    return scales


def refit(snapshot: Snapshot) -> Fit:
    memory, window, noise, owners = snapshot
    metric = learn_metric(np.concatenate([memory["values"], window["values"][::2]]), noise)
    window_take = cut_takes(project(window["values"], metric), window["run"])
    exemplars = np.concatenate([memory, exemplars_of(window, window_take)])
    remembered = memory["take"].max(initial=-1) + 1
    exemplars["take"][len(memory) :] += remembered
    take, sound = exemplars["take"], exemplars["sound"]

    points = project(exemplars["values"], metric)
    columns = np.ascontiguousarray(points.T)
    neighbour, squared = nearest(points, columns, NEIGHBOURS, (take, take))
    scales = local_scales(squared, len(columns))
    weights = affinities(squared, scales, scales[neighbour]) * (neighbour != NONE)
    weights = (weights * 1.65) ** SHARP / 1.65
    # An exemplar hands out one unit of links, or less if it has no close neighbour.
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), FULL)
    same = (sound[:, None] == sound[neighbour]) & (sound[:, None] != UNKNOWN)
    old = np.isin(sound, memory["sound"]) & (sound != UNKNOWN) & (exemplars["start"] != TAUGHT)
    weights *= np.where(same, LOYALTY, np.where(old[:, None] & old[neighbour], 1 / APART, 1))

    owner = np.zeros(take[-1] + 1, np.int64)
    owner[take] = [owners.get(id, 0) for id in sound.tolist()]
    links = np.zeros((len(owner), len(owner)), np.float32)
    link(links, take, take[neighbour], weights.astype(np.float32))
    earlier, likeness = _successions(exemplars)
    link(links, take[earlier], take[earlier + 1, None], FOLLOW * likeness[:, None])
    joined = join(links, 2 * np.bincount(take).astype(np.float32), owner, LEAST_CLOSENESS)
    cluster = np.unique(joined, return_inverse=True)[1]
    cluster = _unite(cluster[take], exemplars, owners)[cluster]
    return Fit(metric, exemplars, columns, scales, cluster[take], window_take, cluster[window_take + remembered])


FULL = 4.0


def _successions(exemplars: Exemplars) -> tuple[Ints, Floats]:
    """The last exemplar of each take that runs on into another, and how alike the two takes are.

    The parts of a tune may each have their own near copies, and then only this shows that they belong together.
    """
    first = np.flatnonzero(np.diff(exemplars["take"], prepend=-1))
    size = np.diff(first, append=len(exemplars))
    points = exemplars["values"] @ PLAIN_METRIC
    means = np.add.reduceat(points, first) / size[:, None]
    spread = np.add.reduceat(((points - np.repeat(means, size, axis=0)) ** 2).sum(axis=1), first)
    scale = np.minimum(
        (spread[1:] + spread[:-1] + 1e-3) / np.maximum(size[1:] + size[:-1] - 2, 1) * FOLLOW_LOCAL, FOLLOW_SCALE
    )
    likeness = np.exp(-(((np.diff(means, axis=0) ** 2).sum(axis=1) / scale) ** FOLLOW_POWER)) * np.minimum(
        np.minimum(size[1:], size[:-1]) / FOLLOW_SIZE, 1
    )
    runs_on = np.diff(exemplars["run"][first]) == 0
    return first[1:][runs_on] - 1, likeness[runs_on].astype(np.float32)


def _unite(cluster: Ints, exemplars: Exemplars, shaped: Iterable[int]) -> Ints:
    """Renumber the clusters so that a sound the user has shaped keeps all that are mostly of it, or hold its examples."""
    sound = exemplars["sound"]
    size = np.bincount(cluster, sound != UNKNOWN)
    number = np.arange(len(size))
    for id in shaped:
        own = 2 * np.bincount(cluster, sound == id) > size
        own[cluster[(sound == id) & (exemplars["start"] == TAUGHT)]] = True
        number[own] = own.argmax()
    return np.unique(number, return_inverse=True)[1]
