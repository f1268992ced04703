"""A refit: a pure function from a snapshot to a model. It draws no random numbers.

Every take in the window and the memory is clustered afresh, but sounds that have a past are slow to
merge. Clusters are not identities: the catalogue matches them to its sounds.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Ints, Mask
from audiary_pipeline.hearing.segments import Segments
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds.kin import join_kin
from audiary_pipeline.sounds.linkage import join
from audiary_pipeline.sounds.memory import TAUGHT, Exemplars, exemplars_of
from audiary_pipeline.sounds.metric import Noise, learn_metric, project
from audiary_pipeline.sounds.neighbours import nearest
from audiary_pipeline.sounds.takes import cut_takes

NEIGHBOURS = 24
SCALE_NEIGHBOURS = 5  # eq. 3
LEAST_SCALE, MOST_SCALE = 0.35, 2.0  # of the distance that noise alone puts between two segments
FULL_AFFINITY = 4.0  # an exemplar hands out one unit of links, or less if its affinities add up to less than this
LEAST_CLOSENESS = 0.085
TOGETHER = 2.0  # links within a sound that has a past count this much more, as a split leaves that past behind
APART = 3.0  # links between two sounds that have a past count this much less, as a merge cannot be undone


class Snapshot(NamedTuple):
    memory: Exemplars
    window: Segments  # `sound` is what the last refit made of each, or UNKNOWN
    noise: Noise
    owners: Mapping[int, int]  # the sounds that the user has shaped, and a number that differs if they must stay apart
    taught: list[int]  # those of them that their examples alone define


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
    memory, window, noise, owners, taught = snapshot
    metric = learn_metric(np.concatenate([memory["acoustic"], window["acoustic"][::2]]), noise)
    window_take = cut_takes(project(window["acoustic"], metric), window["run"])
    exemplars = np.concatenate([memory, exemplars_of(window, window_take)])
    take, sound = exemplars["take"], exemplars["sound"]
    # Were a taught sound to hold what it was heard in, each wrong take would pull in more.
    sound[np.isin(sound, taught) & (exemplars["start"] != TAUGHT)] = UNKNOWN
    remembered, take[: len(memory)] = np.unique(memory["take"], return_inverse=True)
    take[len(memory) :] += len(remembered)

    points = project(exemplars["acoustic"], metric)
    columns = np.ascontiguousarray(points.T)
    neighbour, squared = nearest(points, columns, NEIGHBOURS, (take, take))
    scales = local_scales(squared, len(columns))
    weights = affinities(squared, scales, scales[neighbour])
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), FULL_AFFINITY)
    has_past = np.isin(sound, memory["sound"]) & (sound != UNKNOWN) & (exemplars["start"] != TAUGHT)
    weights[has_past[:, None] & has_past[neighbour] & (sound[:, None] != sound[neighbour])] /= APART
    weights[has_past[:, None] & (sound[:, None] == sound[neighbour])] *= TOGETHER
    # A sound that is not being heard has few exemplars, which must reach far for neighbours. Only new ones count.
    absent = has_past & ~np.isin(sound, sound[len(memory) :])
    weights[absent[:, None] & (neighbour < len(memory)) & (sound[:, None] != sound[neighbour])] = 0

    owner = np.array([owners.get(id, 0) for id in sound.tolist()])
    cluster = join(take, neighbour, weights, _greatest(take, owner), LEAST_CLOSENESS)
    held = _majority(cluster[take], sound * has_past)
    past = _majority(cluster[take], np.arange(len(sound)) < len(memory)) > 0
    cluster = join_kin(cluster[take], exemplars, _greatest(cluster[take], owner), held, past)[cluster]
    cluster = _unite(cluster[take], exemplars, owners)[cluster]
    return Fit(metric, exemplars, columns, scales, cluster[take], window_take, cluster[window_take + len(remembered)])


def _greatest(group: Ints, values: Ints) -> Ints:
    greatest = np.zeros(group.max() + 1, np.int64)
    np.maximum.at(greatest, group, values)
    return greatest


def _majority(group: Ints, values: Ints | Mask) -> Ints:
    """The value that over half of each group has, or 0."""
    _, pair, counts = np.unique(values * (group.max() + 1) + group, return_inverse=True, return_counts=True)
    return _greatest(group, np.where(2 * counts[pair] > np.bincount(group)[group], values, 0))


def _unite(cluster: Ints, exemplars: Exemplars, shaped: Iterable[int]) -> Ints:
    """Renumber the clusters, so that a shaped sound keeps all that are mostly of it or hold its examples."""
    sound = exemplars["sound"]
    size = np.bincount(cluster, sound != UNKNOWN)
    number = np.arange(len(size))
    for id in shaped:
        own = 2 * np.bincount(cluster, sound == id) > size
        own[cluster[(sound == id) & (exemplars["start"] == TAUGHT)]] = True
        number[own] = own.argmax()
    return np.unique(number, return_inverse=True)[1]
