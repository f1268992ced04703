"""Scenes of a place that is heard only in short *visits*, as by a recorder that wakes for a moment every ten minutes.

A visit is too short to show which sounds recur in it, so it is described by its spectrum. Neighbouring visits are
usually of one scene, so the ways in which they differ are noise, and what changes more slowly than that tells the
categories apart. A scene goes on through the pauses between its visits.
"""

import numpy as np
from msgspec import Struct

from audiary_pipeline import saving
from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.events import Event, SceneEnded, SceneRevised, SceneStarted
from audiary_pipeline.features.layout import LOG_MEL, MEL_BANDS
from audiary_pipeline.ids import UNKNOWN, NewId, inherit
from audiary_pipeline.units import LONGEST_VISIT_SECONDS, TICKS_PER_SECOND

BATCH = 1000  # visits that are categorised together, beside as many earlier ones. Higher is steadier, and reports later
MOST_CATEGORIES = 6  # in a batch. Higher divides a day more finely
LEAST_GAIN = 0.03  # the share of the slow variance that one more category must explain. Higher gives fewer
SWITCH_COST = 4.0  # of a new scene, in mean squared distances of a visit from its category. Higher gives longer scenes
SLOW = 2.0  # times more that a direction must vary in all than between neighbours. Higher finds fewer differences
SHRINKAGE = 0.1  # the least share of the noise that is taken as isotropic. Higher prefers large differences to steady
LEAST_NOISE = 0.1  # dB of noise in any direction. Higher keeps more small changes of a hum from being categories
VISITS_PER_DIRECTION = 10  # visits for each direction that is searched. Higher finds fewer that are slow by chance
ROUNDS = 6  # of fitting centres and labels in turn. Higher fits better, and takes longer

VISIT = np.dtype([("start", "f8"), ("end", "f8"), ("category", "i8"), ("spectrum", "f4", 2 * MEL_BANDS)])


class SavedVisits(Struct):
    visits: saving.Packed
    longest_pause: float


FORMAT = saving.Format("visits", SavedVisits)


class VisitTracker:
    """Scenes are reported a batch at a time, so this is for recordings and not for a live source."""

    def __init__(self, new_id: NewId) -> None:
        self.longest_pause = 0.0  # seconds that a scene goes on through
        self._new_id = new_id
        self._known = np.zeros(0, VISIT)  # the latest that have a category
        self._waiting: list[np.void] = []
        self._last: SceneEnded[float] | None = None  # which the next batch may lengthen
        self._start, self._ticks, self._sums = 0.0, 0, np.zeros((2, MEL_BANDS))  # of the present visit

    def push(self, ticks: Floats, start: float) -> list[Event[float]]:
        """A stretch that is too long for one visit is cut, on the same tick however the calls are divided."""
        room = LONGEST_VISIT_SECONDS * TICKS_PER_SECOND - self._ticks
        if len(ticks) > room:
            return (
                self.push(ticks[:room], start) + self.pause() + self.push(ticks[room:], start + room / TICKS_PER_SECOND)
            )
        levels = ticks[:, LOG_MEL].astype(float)
        self._start = self._start if self._ticks else start
        self._ticks += len(ticks)
        self._sums += levels.sum(axis=0), (levels**2).sum(axis=0)
        return []

    def pause(self) -> list[Event[float]]:
        """End the present visit."""
        if self._ticks:
            mean, square = self._sums / self._ticks
            spectrum = np.append(mean, np.sqrt(np.maximum(square - mean**2, 0)))
            end = self._start + self._ticks / TICKS_PER_SECOND
            self._waiting.append(np.array([(round(self._start, 3), round(end, 3), UNKNOWN, spectrum)], VISIT)[0])
            self._ticks, self._sums[:] = 0, 0
        return self._report() if len(self._waiting) >= BATCH else []

    def close(self) -> list[Event[float]]:
        events = self.pause() + self._report()
        self._last = None
        return events

    def erase(self, start: float, end: float) -> list[Event[float]]:
        events = self.close()
        self._known = self._known[(self._known["end"] <= start) | (self._known["start"] >= end)]
        return events

    def save(self) -> saving.Parts:
        visits = np.append(self._known, np.array(self._waiting, VISIT))
        return FORMAT.dump(SavedVisits(saving.pack(visits), self.longest_pause)) if len(visits) else {}

    def restore(self, parts: saving.Parts) -> None:
        if saved := FORMAT.load(parts):
            visits, self.longest_pause = saving.unpack(saved.visits, VISIT), saved.longest_pause
            waits = visits["category"] == UNKNOWN
            self._known, self._waiting = visits[~waits], list(visits[waits])

    def _report(self) -> list[Event[float]]:
        if not self._waiting:
            return []
        visits = np.append(self._known, np.array(self._waiting, VISIT))
        cluster = categorise(visits["spectrum"].astype(float))
        heirs, _ = inherit(cluster, visits["category"])
        new, cluster = visits[len(self._known) :], cluster[len(self._known) :]
        for orphan in np.unique(cluster[heirs[cluster] == UNKNOWN]):
            heirs[orphan] = self._new_id("category")
        new["category"] = heirs[cluster]
        self._known, self._waiting = visits[-BATCH:].copy(), []
        return self._scenes(new[["start", "end", "category"]].tolist())

    def _scenes(self, visits: list[tuple[float, float, int]]) -> list[Event[float]]:
        """Each lasts until the next begins, unless a long pause lies between them."""
        now, last = visits[-1][1], self._last
        scenes = [(last.scene, last.start, last.end or 0.0, last.category)] if last else []
        for start, end, category in visits:
            if scenes and start - scenes[-1][2] <= self.longest_pause:
                id, since, _, before = scenes[-1]
                scenes[-1] = id, since, end if category == before else start, before
                if category == before:
                    continue
            scenes.append((self._new_id("scene"), start, end, category))
        events: list[Event[float]] = []
        for id, start, end, category in scenes:
            self._last = SceneEnded(time=now, scene=id, start=start, end=end, category=category)
            if last and id == last.scene:
                events.append(SceneRevised(time=now, scene=id, start=start, end=end, category=category))
            else:
                events += [SceneStarted(time=now, scene=id, start=start, end=None, category=category), self._last]
        return events


def categorise(spectra: Floats) -> Ints:
    """A category from 0 for each visit, in order of time. The widest is halved for as long as that explains enough."""
    points = _slow_directions(spectra)
    labels: Ints = np.zeros(len(spectra), np.intp)
    total = spread = float((points**2).sum())
    while total and labels.max() + 1 < MOST_CATEGORIES:
        more = _halve_widest(points, labels)
        for _ in range(ROUNDS):
            distances = ((points[:, None] - _centres(points, more)) ** 2).sum(axis=2)
            usual = distances[np.arange(len(more)), more].mean()
            before, more = more, np.unique(_cheapest_path(distances, SWITCH_COST * usual), return_inverse=True)[1]
            if np.array_equal(before, more):
                break
        left = float(((points - _centres(points, more)[more]) ** 2).sum())
        if more.max() <= labels.max() or spread - left < LEAST_GAIN * total:
            break
        labels, spread = more, left
    return labels


def _slow_directions(spectra: Floats) -> Floats:
    """Slow feature analysis: the visits in units of their noise, along the directions that change slowly, if any."""
    centred = spectra - spectra.mean(axis=0)
    widest = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1]
    centred = centred @ widest[:, : len(spectra) // VISITS_PER_DIRECTION]
    steps = np.diff(centred, axis=0)
    count, width = steps.shape
    if not width:
        return spectra[:, :0]
    noise = steps.T @ steps / (2 * count)
    even = max(SHRINKAGE, width / (count + width))  # few visits say little about the noise's shape
    noise = (1 - even) * noise + (even * noise.trace() / width + LEAST_NOISE**2) * np.eye(width)
    variances, axes = np.linalg.eigh(noise)
    white = centred @ axes / np.sqrt(variances)
    variances, axes = np.linalg.eigh(white.T @ white / len(white))
    points: Floats = white @ axes
    between_neighbours = (np.diff(points, axis=0) ** 2).mean(axis=0) / 2
    return points[:, variances > SLOW * np.maximum(between_neighbours, 1)]


def _centres(points: Floats, labels: Ints) -> Floats:
    return np.array([points[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


def _halve_widest(points: Floats, labels: Ints) -> Ints:
    """Cut the cluster that is longest in some direction across that direction."""
    offsets = points - _centres(points, labels)[labels]
    shapes = [
        np.linalg.eigh(offsets[labels == label].T @ offsets[labels == label]) for label in range(labels.max() + 1)
    ]
    widest = int(np.argmax([shape.eigenvalues[-1] for shape in shapes]))
    beyond = (labels == widest) & (offsets @ shapes[widest].eigenvectors[:, -1] > 0)
    return np.unique(np.where(beyond, len(shapes), labels), return_inverse=True)[1]


def _cheapest_path(costs: Floats, switch: float) -> Ints:
    """Viterbi: a column for each row of `costs`, where every change of column costs `switch` more."""
    totals: list[list[float]] = []
    before = [0.0] * costs.shape[1]
    for row in costs.tolist():
        switched = min(before) + switch
        totals.append(before := [min(stayed, switched) + cost for stayed, cost in zip(before, row, strict=True)])
    path = [before.index(min(before))]
    for total in reversed(totals[:-1]):
        path.append(path[-1] if total[path[-1]] <= min(total) + switch else total.index(min(total)))
    return np.array(path[::-1])
