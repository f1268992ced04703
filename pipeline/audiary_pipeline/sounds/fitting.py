"""Fits a model to the labelled takes and to the user's examples."""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints, Records
from audiary_pipeline.ids import UNKNOWN, owners_by_name
from audiary_pipeline.sounds.catalogue import Catalogue
from audiary_pipeline.sounds.clustering import centroids, nearest, numbered, ward
from audiary_pipeline.sounds.memory import UNCLUSTERED, Examples, Flutter, Takes, weights_of
from audiary_pipeline.sounds.model import SoundModel, Space
from audiary_pipeline.vectors import STEPS

FLUTTER_SHARE = 0.6  # of the flutter that a segment differs by from its take, since segments overlap
EXAMPLE_WEIGHT = 3.0  # takes that an example counts for in the nearest centroid of its sound
EXAMPLES_APART = 1.0  # times the usual squared distance, from which examples have centroids of their own
TYPICAL = 1.3  # times its takes' usual squared distance, within which an example is one of a cluster
CLAIM_SHARE = 0.25  # of a lesson's examples that must be one of a cluster, to claim it


def completed(takes: Takes, examples: Examples, width: int) -> tuple[Floats, Floats]:
    """Their vectors. A block that one lacks, as after the model is fetched, is that of the takes most like it."""
    both = [np.concatenate([each[field] for each in (takes, examples)]) for field in ("vector", "width")]
    vectors, whole = both[0][:, :width].astype(np.float32), both[1] >= width
    if not whole.all():
        kind = numbered(np.concatenate([takes["cluster"], -2 - examples["sound"]]))
        donors, narrow = vectors[: len(takes)][whole[: len(takes)]], both[1][~whole].min()
        known = kind != (kind[np.flatnonzero(takes["cluster"] == UNCLUSTERED)[:1]].tolist() or [-1])[0]
        centres = centroids(vectors[:, :narrow], known.astype(np.float32), kind)[0]
        centres[np.bincount(kind, known) == 0] = 1e4
        # The mean of all stands in for one more take of each kind, and for the only one of a kind that has none.
        mean = donors.mean(axis=0) if len(donors) else np.zeros(width, np.float32)
        like = np.append(nearest(donors[:, :narrow], centres), np.arange(len(centres)))
        shares = np.append(np.ones(len(donors)), np.full(len(centres), 0.1))
        given = centroids(np.vstack([donors, np.tile(mean, (len(centres), 1))]), shares, like)[0]
        vectors = np.where(np.arange(width) < both[1][:, None], vectors, np.rint(given[kind]))
    return vectors[: len(takes)], vectors[len(takes) :]


PAIR_SHARE, RESIDUAL_SHARE = 1.0, 0.5
BOUT_SECONDS, BOUT_TAKES, PAIRS, LEAST_COSINE, WILD = 90.0, 24, 2, 0.2, 3.0


def pairs_of(points: Floats, takes: Takes) -> tuple[Ints, Ints]:
    """Each take with the most similar takes of other runs that are near it in time."""
    cosines = points @ points.T
    start, run = takes["start"], takes["run"]
    cosines[(np.abs(start[:, None] - start) > BOUT_SECONDS) | (run[:, None] == run)] = -1
    best = np.argpartition(-cosines, min(PAIRS, len(points) - 1), axis=1)[:, :PAIRS]
    first, place = np.nonzero(np.take_along_axis(cosines, best, axis=1) > LEAST_COSINE)
    return first, best[first, place]


def space_of(vectors: Floats, takes: Takes, flutter: Flutter, more: Floats, pairs: tuple[Ints, Ints] | None = None) -> Space:
    """From how the takes of each cluster differ. `more` vectors only help to find the centre."""
    width, weights, cluster = vectors.shape[1], weights_of(takes), numbered(takes["cluster"])
    centres, totals = centroids(vectors, weights, cluster)
    known = weights * (takes["cluster"] != UNCLUSTERED)
    residuals = (vectors - centres[cluster]) * (np.sqrt(known / max(known.sum(), 1)) / STEPS)[:, None]
    noise = residuals.T @ residuals + FLUTTER_SHARE * flutter.covariance(width)
    if pairs and len(pairs[0]):
        differences = (vectors[pairs[0]] - vectors[pairs[1]]) / STEPS
        squared = (differences * differences).sum(axis=1, keepdims=True) + 1e-9
        pw = np.minimum(weights[pairs[0]], weights[pairs[1]])[:, None]
        differences *= np.minimum(WILD * np.median(squared) / squared, 1) * np.sqrt(pw / pw.sum() / 2)
        noise += PAIR_SHARE * differences.T @ differences + (RESIDUAL_SHARE - 1) * residuals.T @ residuals
    centre = (weights @ vectors + 0.1 * more.sum(axis=0, dtype=float)) / (weights.sum() + 0.1 * len(more))
    return Space.of(centre / STEPS, noise, float(weights.sum()))


def fit(space: Space, takes: Takes, points: Floats, examples: Examples, given: Floats, flutter: Flutter, catalogue: Catalogue) -> SoundModel:
    """`points` are those of the takes, and `given` those of the examples."""
    cluster, weights = numbered(takes["cluster"]), weights_of(takes)
    centres, totals = centroids(points, weights, cluster)
    sound = np.zeros(len(centres), np.int64)
    sound[cluster] = takes["sound"]
    residuals = ((points - centres[cluster]) ** 2).sum(axis=1)
    width = len(space.centre)
    within = FLUTTER_SHARE * float((space.whitener * (flutter.covariance(width) @ space.whitener)).sum()) * STEPS**2
    # A centroid of few takes lies nearer to them than to the next, so it borrows from the others' spread.
    usual = max(float(weights @ residuals) / max(totals.sum() - len(totals) / 2, 1), width / 8)
    spread = (np.bincount(cluster, weights * residuals, len(totals)) + 3 * usual) / (totals + 2)
    if len(examples):
        sound = _claimed(centres, spread, sound, examples, given, catalogue)
        centres, totals = _drawn(centres, totals, sound, examples, given)
        own, own_sounds, counts = _examples_centroids(centres, sound, examples, given, usual, catalogue)
        centres, sound = np.vstack([centres, own]), np.append(sound, own_sounds)
        totals, spread = np.append(totals, counts), np.append(spread, np.full(len(own), usual))
    return SoundModel(space, centres, sound, totals, spread + within)


def _claimed(centres: Floats, spread: Floats, sound: Ints, examples: Examples, given: Floats, catalogue: Catalogue) -> Ints:
    """Examples claim the unnamed clusters that they are typical of. Claims are made afresh at each fit."""
    if not len(centres):
        return sound
    sound, near = sound.copy(), nearest(given, centres)
    typical = ((given - centres[near]) ** 2).sum(axis=1) < TYPICAL * spread[near]
    taught = np.isinf(examples["start"])
    for number in np.unique(near[typical]).tolist():
        if sound[number] in catalogue and catalogue[sound[number]].shaped:
            continue
        here, votes = typical & (near == number), {}
        for id in np.unique(examples["sound"][here]).tolist():
            own = examples["sound"] == id
            count = (np.where(examples["wrong"], -1, 1) * examples["count"])[own & here].sum()
            if (own & here & ~taught).any() or count >= CLAIM_SHARE * (own & taught).sum():
                votes[id] = count
        if votes and max(votes.values()) > 0:
            sound[number] = max(votes, key=votes.__getitem__)
    return sound


def _drawn(centres: Floats, totals: Floats, sound: Ints, examples: Examples, given: Floats) -> tuple[Floats, Floats]:
    """Each example that was heard here draws the nearest centroid of its sound toward itself."""
    heard = np.flatnonzero(~examples["wrong"] & np.isfinite(examples["start"]) & np.isin(examples["sound"], sound))
    if not len(heard):
        return centres, totals
    distances = (centres**2).sum(axis=1) - 2 * given[heard] @ centres.T
    near = np.where(examples["sound"][heard, None] == sound, distances, np.inf).argmin(axis=1)
    weights = np.append(totals, EXAMPLE_WEIGHT * examples["count"][heard])
    return centroids(np.vstack([centres, given[heard]]), weights, np.append(np.arange(len(centres)), near))


def _examples_centroids(
    centres: Floats, sound: Ints, examples: Examples, given: Floats, usual: float, catalogue: Catalogue
) -> tuple[Floats, Ints, Floats]:
    """Examples have centroids of their own, so that the very thing that the user spoke of is never mistaken again."""
    group, kinds = np.zeros(len(examples), np.int64), _kinds(examples)
    for kind in range(kinds.max() + 1):
        members = np.flatnonzero(kinds == kind)
        group[members] = group.max() + 1 + ward(given[members], examples["count"][members], EXAMPLES_APART * usual / 2)
    _, first, group = np.unique(group, return_index=True, return_inverse=True)
    own, counts = centroids(given, examples["count"].astype(float), group)
    own_sounds = examples["sound"][first]
    owners = owners_by_name({id: each.name for id, each in catalogue.items()})
    owner = np.array([owners.get(id, 0) for id in sound.tolist()], np.int64)
    for number in np.flatnonzero(examples["wrong"][first]):  # it is the next best, under another name
        distances = np.where(owner == owners.get(own_sounds[number], -1), np.inf, ((centres - own[number]) ** 2).sum(axis=1))
        own_sounds[number] = sound[distances.argmin()] if distances.min(initial=np.inf) < 2 * usual else UNKNOWN
    return own, own_sounds, counts


def _kinds(examples: Records) -> Ints:
    return numbered(2 * examples["sound"] + examples["wrong"])


def fitted(takes: Takes, examples: Examples, flutter: Flutter, catalogue: Catalogue) -> SoundModel | None:
    """With the clusters as they are. None if there is nothing to fit to."""
    if not (len(takes) or len(examples)):
        return None
    vectors, given = completed(takes, examples, len(flutter.scatter))
    space = space_of(vectors, takes, flutter, given)
    return fit(space, takes, space.points(vectors), examples, space.points(given), flutter, catalogue)
