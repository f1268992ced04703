"""Fits a model to the labelled takes and to the user's examples."""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.ids import UNKNOWN, owners_by_name
from audiary_pipeline.sounds.catalogue import Catalogue
from audiary_pipeline.sounds.labels import shares
from audiary_pipeline.sounds.memory import CLEAR_DB, TAUGHT, UNCLUSTERED, Examples, Flutter, Takes, weights_of
from audiary_pipeline.sounds.metric import learn_space
from audiary_pipeline.sounds.model import Centroids, Exemplars, SoundModel, Space
from audiary_pipeline.sounds.points import centroids, nearest, numbered, unit
from audiary_pipeline.vectors import TEXTURE

MATCH = 0.62  # the least cosine at which an example is matched, built in. Higher keeps a taught sound narrower
SPREAD = 4.0  # times as far as its own lesson's examples are from it, which an example reaches at most
STRAYS, STRAY_SHARE = 2, 0.005  # of others' takes, that an example's bar passes over: so many, and this share
MARGIN = 0.2  # of the way from the rest of those takes to the example, at which the bar is. Higher is narrower
CLAIM = 0.7  # the least cosine at which an example claims a take. Higher lets one answer reach less far
CLAIM_SHARE = 0.6  # of a cluster that examples of one sound claim, from which all of it is that sound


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


def space_for(takes: Takes, examples: Examples, flutter: Flutter) -> Space:
    """Until a refit has made a better one."""
    return learn_space(completed(takes, examples, len(flutter.scatter))[0], takes, flutter)


def fit(space: Space, takes: Takes, examples: Examples, catalogue: Catalogue) -> SoundModel | None:
    """With the clusters as they are. None if there is nothing to fit to."""
    if not (len(takes) or len(examples)):
        return None
    points, given = (space.points(each) for each in completed(takes, examples, len(space.centre)))
    cluster, weights = numbered(takes["cluster"]), weights_of(takes)
    names = {id: sound.name for id, sound in catalogue.items()}
    sound = np.zeros(cluster.max(initial=-1) + 1, np.int64)
    sound[cluster] = takes["sound"]
    centres, totals = centroids(points, weights, cluster)
    said = _meant(examples, given, centres, sound, names)
    bars = _own_bars(unit(given), said, examples["start"])
    if len(takes) and len(examples):
        alike, near = (unit(each).astype(np.float32) @ unit(given).T.astype(np.float32) for each in (points, centres))
        # An example claims no cluster if another is clearly more like it.
        nearly_best = 1 - near <= 1.5 * (1 - near.max(axis=0))
        named = np.array([bool(names.get(id)) for id in sound.tolist()])
        nearly_best &= ~(named[:, None] & (examples["start"] == TAUGHT))  # only a correction takes a name away
        claims = np.where(nearly_best[cluster] & (alike > np.maximum(bars, CLAIM)), alike, 0)
        clear = (takes["height"] >= CLEAR_DB) & claims.any(axis=1)
        ids, table = shares(cluster, np.where(clear, said[claims.argmax(axis=1)], -1), weights)
        claimant = ids[table.argmax(axis=0)]
        sound = np.where((table.max(axis=0) > CLAIM_SHARE * totals) & (claimant >= 0), claimant, sound)
        bars = np.maximum(bars, _bars_against(np.where(sound[cluster][:, None] == said, -1, alike)))
    return SoundModel(space, Centroids(centres, sound, totals), Exemplars(given, said, bars), names)


def _own_bars(given: Floats, said: Ints, start: Floats) -> Floats:
    """A chime is much the same in every room and a bark is not, so a lesson shows how closely it must be matched."""
    least = MATCH * (TEXTURE.stop / given.shape[1]) ** 0.25  # wider vectors are less alike by chance
    bars = np.full(len(given), least)
    for id, when in set(zip(said.tolist(), start.tolist(), strict=True)):
        if len(lesson := np.flatnonzero((said == id) & (start == when))) > 1:
            bars[lesson] = 1 - SPREAD * np.quantile(1 - given[lesson] @ given[lesson].T, 1 / 3, axis=1).mean()
    return bars.clip(least, 0.95)


def _bars_against(alike: Floats) -> Floats:
    """All else that the place has heard counts against an example: it must be matched more closely than those are."""
    rank = min(int(STRAYS + STRAY_SHARE * len(alike)), len(alike) - 1)
    bars: Floats = MARGIN - (1 - MARGIN) * np.partition(-alike, rank, axis=0)[rank]
    return bars


def _meant(examples: Examples, given: Floats, centres: Floats, sound: Ints, names: dict[int, str | None]) -> Ints:
    """The sound of each example. One that is only said not to be a sound is the next best of another name, or none."""
    said, owners = examples["sound"].copy(), owners_by_name(names)
    owner = np.array([owners.get(id, 0) for id in sound.tolist()], np.int64)
    for row in np.flatnonzero(examples["wrong"]):
        alike = np.where(owner == owners.get(said[row], -1), -1, unit(centres) @ unit(given[[row]])[0])
        said[row] = sound[alike.argmax()] if alike.max(initial=-1) > CLAIM else UNKNOWN
    return said
