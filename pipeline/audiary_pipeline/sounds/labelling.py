"""Labels vectors, live and in hindsight: by the nearest centroid, unless the user's pins say otherwise.

Pins act in two ways. They *claim* a cluster whose centroid is near them, so that all of it is reported as their sound,
unless the user has shaped the cluster's own sound. They also label any single vector that is nearer to them than to a
centroid. Neither changes the clusters. So a claim lapses when the cluster moves away, and a taught sound never grows by
what it was mistaken for.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Ints, Mask
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds.clustering import centroids, numbered
from audiary_pipeline.sounds.distances import project, squared_distances
from audiary_pipeline.sounds.metric import Metric, to_sphere
from audiary_pipeline.sounds.overruling import overruled
from audiary_pipeline.sounds.pins import Pins, angles
from audiary_pipeline.sounds.spaces import Metrics
from audiary_pipeline.sounds.takes import Takes, weights_of
from audiary_pipeline.sounds.vectors import MEL

# These are squared distances between points. Unrelated sounds are about 1.5 apart.
REACH = 0.9  # within which a centroid or a pin labels a take. Higher labels more, and mistakes more new sounds
LIVE_REACH = 0.55  # the same for live labels. It is less since their metric draws all toward the known sounds
HELD_REACH = 0.55  # the same over a backdrop, after favour. Higher takes more of a television for the room's sounds
CLAIM = 0.75  # within which pins claim a cluster, by direction. Higher finds more of a taught sound, and more others
INHERITED_CLAIM = 0.45  # the same for inherited pins. It is less since they are many, and were heard in this place
PIN_FAVOUR = 1.0  # the divisor of a pin's distance. Higher lets one correction change more
CLEAR = 0.5  # the lead over the next sound, or over the reach, at which `sure` is 1. Higher lowers every `sure`
# These are mean squared differences from a cluster's mean vector, which no metric has stretched.
SAME = 0.18  # within which a pin claims the cluster, whatever the metric says. Higher claims more clusters
STRAY = 0.3  # within which a take is in reach, whatever the metric says. Higher leaves fewer takes unlabelled
UNRELATED = 1.2  # past which no pin counts, until takes have shaped the metric. Higher names more of the first sounds
FEW_TAKES = (
    30  # takes that it needs for that, since pins alone do not show it how other sounds differ. Higher is warier
)

Favour = tuple[Ints, Floats]  # from `bouts.favour`


class Votes(NamedTuple):
    sound: Ints
    sure: Floats  # 0 to 1


class Ballot(NamedTuple):
    """All that decides the labels of some vectors, but for their bouts."""

    distances: Floats  # from each vector to each cluster, and then to each sound's pins
    sounds: Ints  # of each of those columns
    clusters: int  # how many of the columns are clusters
    held: Mask  # which vectors were heard over a backdrop

    def since(self, first: int) -> "Ballot":
        return self._replace(distances=self.distances[first:], held=self.held[first:])

    def votes(self, favour: Favour | None = None) -> Votes:
        """The sound of each vector, and how sure that is."""
        distances, sounds = self.distances, self.sounds
        if favour and len(favour[0]):
            column = np.searchsorted(favour[0], sounds).clip(max=len(favour[0]) - 1)
            worth = favour[1][:, column] * (favour[0][column] == sounds)
            if len(sounds) > self.clusters:  # no bout outvotes a pin that is the nearest of all
                pinned = distances.argmin(axis=1) >= self.clusters
                worth = np.where(pinned[:, None], worth.max(axis=1, keepdims=True), worth)
            # A bout only decides among the sounds within reach, or a new sound would pass for what came before it.
            distances = distances - worth * ((distances < REACH) | self.held[:, None])
        # "No known sound" competes like a sound, at the distance of the reach.
        reach = np.where(self.held, np.float32(HELD_REACH), np.float32(REACH))
        distances, sounds = np.column_stack([distances, reach]), np.append(sounds, UNKNOWN)
        winner = sounds[distances.argmin(axis=1)]
        rival = np.where(sounds == winner[:, None], np.inf, distances).min(axis=1)
        return Votes(winner, np.minimum((rival - distances.min(axis=1)) / CLEAR, 1))


class _Space:
    """The centroids and the pins of one width, as points."""

    def __init__(self, metric: Metric, takes: Takes, cluster: Ints, pins: Pins) -> None:
        self._metric = metric
        self.centroids, _ = centroids(metric.points(takes["vector"]), weights_of(takes), cluster)
        signed, group = np.unique(np.where(pins["wrong"], -pins["sound"], pins["sound"]), return_inverse=True)
        order = np.argsort(group, kind="stable")
        self._pins = metric.points(pins["vector"])[order]
        self._first = np.searchsorted(group[order], np.arange(len(signed)))  # of each group
        width = len(metric.centre)
        self.means = centroids(takes["vector"][:, :width], weights_of(takes), cluster)[0]
        self._vectors = pins["vector"][order, :width]
        self._unproven = len(takes) < FEW_TAKES
        self.claim = np.where(np.bincount(group, ~pins["inherited"]) > 0, CLAIM, INHERITED_CLAIM)
        self.pinned = signed  # the sound of each group of pins, negative if they say what is not that sound

    def points(self, vectors: Floats) -> Floats:
        centre, projection = self._metric
        return to_sphere(project(vectors[:, : len(centre)] - centre, projection))

    def to_pins(self, points: Floats) -> Floats:
        """From each point to the nearest pin of each group."""
        return np.minimum.reduceat(squared_distances(points, self._pins), self._first, axis=1)

    def rule_out(self, vectors: Floats, distances: Floats) -> None:
        """Make infinite the distances from these vectors to the groups of pins that they are plainly unlike."""
        if self._unproven:
            distances[self._plain(vectors) >= UNRELATED] = np.inf

    def _plain(self, vectors: Floats) -> Floats:
        """The mean squared difference from each vector to the nearest pin of each group."""
        width = self._vectors.shape[1]
        squared: Floats = np.minimum.reduceat(squared_distances(vectors[:, :width], self._vectors), self._first, axis=1)
        return squared / np.float32(width)

    def from_centroids(self) -> Floats:
        """From each centroid to each group of pins."""
        learned = np.column_stack([angles(self.centroids, pins) for pins in np.split(self._pins, self._first[1:])])
        # In a place with few sounds, the metric makes much of any difference, so a plain likeness counts too.
        plain = self._plain(self.means)
        self.rule_out(self.means, learned)
        distances: Floats = np.minimum(learned, np.where(self.claim == CLAIM, CLAIM * plain / SAME, np.inf))
        return distances


class Labeller:
    def __init__(self, metrics: Metrics, takes: Takes, pins: Pins, shaped: Collection[int]) -> None:
        """`takes` must have their clusters. Pins claim no cluster of a `shaped` sound."""
        self.clusters, first = np.unique(takes["cluster"], return_index=True)
        cluster, widths = numbered(takes["cluster"]), np.minimum(pins["width"], takes["vector"].shape[1])
        self._spaces = {
            width: _Space(it, takes, cluster, pins[widths == width]) for width, it in metrics.by_width.items()
        }
        self._live, self._over = (it and _Space(it, takes, cluster, pins[:0]) for it in (metrics.live, metrics.over))
        self._pull = metrics.pull
        self._background = 2 * np.bincount(cluster, takes["foreground"]) < np.bincount(cluster)
        self.sound: Ints = takes["sound"][first]  # of each cluster, claims included
        self.claimed = np.full(len(first), np.inf)  # the distance of the pins that claim each
        free = ~np.isin(self.sound, list(shaped))
        for space in (space for space in self._spaces.values() if len(space.pinned)):
            near = space.from_centroids()
            for column in np.flatnonzero(space.pinned > 0):
                sound, distance = space.pinned[column], near[:, column]
                denied = near[:, space.pinned == -sound].min(axis=1, initial=np.inf)
                claims = free & (distance < np.minimum(np.minimum(self.claimed, denied), space.claim[column]))
                self.sound[claims], self.claimed[claims] = sound, distance[claims]
        for place, verdict in overruled(metrics.by_width[max(metrics.by_width)], takes, pins).items():
            self.sound[place] = verdict

    def ballot(
        self, vectors: Floats, *, takes: Takes | None = None, held: Mask | None = None, live: bool = False
    ) -> Ballot:
        """The vectors may have any width that has a metric.

        If they are the vectors of `takes`, each starts with its own cluster as the nearest. `held` marks those heard
        over a backdrop, and `live` says that their sounds may not have ended yet.
        """
        space = self._live if live and self._live else self._spaces[vectors.shape[1]]
        distances, sounds = squared_distances(space.points(vectors), space.centroids), self.sound
        if space is self._live:
            distances *= np.float32(REACH / LIVE_REACH)
        if takes is not None:
            own = takes["cluster"][:, None] == self.clusters
            lead = np.minimum(distances.min(axis=1, keepdims=True, initial=REACH), REACH) - np.float32(1e-3)
            distances = np.where(own, np.minimum(distances, lead), distances)
            # In a place with few sounds the metric makes much of any difference, so a plain likeness counts too.
            plain = squared_distances(vectors, space.means) / vectors.shape[1]
            if (clipped := takes["clipped"]).any():  # these lack their onset, so only their spectrum is compared
                plain[clipped] = squared_distances(vectors[clipped, MEL], space.means[:, MEL]) / (MEL.stop - MEL.start)
            distances = np.where(plain < STRAY, np.minimum(distances, REACH - np.float32(1e-3)), distances)
        if held is not None and held.any():
            if self._over and self._pull is not None:
                distances[held] = squared_distances(self._over.points(vectors[held] - self._pull), self._over.centroids)
            distances[np.ix_(held, self._background)] = np.inf
        distances[:, sounds == UNKNOWN] = np.inf
        for width, other in self._spaces.items():
            if len(other.pinned) and width <= vectors.shape[1]:
                distances, sounds = self._with_pins(other, vectors, distances, sounds)
        return Ballot(distances, sounds, len(self.sound), np.zeros(len(vectors), bool) if held is None else held)

    def _with_pins(self, space: _Space, vectors: Floats, distances: Floats, sounds: Ints) -> tuple[Floats, Ints]:
        """Add a column for each sound's pins, and rule out the sounds that pins deny."""
        points = space.points(vectors)
        near = space.to_pins(points) / np.float32(PIN_FAVOUR)
        # Distances in two metrics do not compare, so a pin is measured against the nearest centroid in its own.
        theirs = squared_distances(points, space.centroids)[:, self.sound != UNKNOWN]
        ours = distances[:, : len(self.sound)].min(axis=1, keepdims=True, initial=REACH)
        near *= (ours + 1e-3) / (theirs.min(axis=1, keepdims=True, initial=REACH) + 1e-3)
        space.rule_out(vectors, near)
        affirms = space.pinned > 0
        distances, sounds = np.hstack([distances, near[:, affirms]]), np.append(sounds, space.pinned[affirms])
        for column in np.flatnonzero(~affirms):
            denied = sounds == -space.pinned[column]
            nearer = near[:, column] < distances[:, denied].min(axis=1, initial=np.inf)
            distances[np.ix_(nearer, denied)] = np.inf
        return distances, sounds

    def nearest_sounds(self, vectors: Floats, among: Collection[int]) -> Ints:
        """For each unfinished vector, the one of these sounds whose centroid is nearest, however far."""
        allowed = np.isin(self.sound, list(among))
        if not self._live or not allowed.any():
            return np.full(len(vectors), UNKNOWN)
        distances = squared_distances(self._live.points(vectors), self._live.centroids[allowed])
        nearest: Ints = self.sound[allowed][distances.argmin(axis=1)]
        return nearest
