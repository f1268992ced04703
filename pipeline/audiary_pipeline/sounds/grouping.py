"""Decides which clusters are one sound. Most sounds are one cluster, but there are three ways to be several.

- The user said so, by naming or merging. The takes that the sound then had are *vouched* for.
- They keep running on into each other and have one texture, as the passages of a tune or the voices in a talk do.
  Laughter runs on from speech as often, but its texture differs.
- They were one sound at the last refit, and are still fairly alike. This does not hold a part that has just split off.
"""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints, Mask
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds.clustering import centroids, numbered
from audiary_pipeline.sounds.distances import squared_distances
from audiary_pipeline.sounds.takes import Takes, weights_of
from audiary_pipeline.sounds.vectors import OUTLINE, VARIATION

VOUCHED_SHARE = 0.25  # of a vouched cluster, that a part needs to keep the name. Higher spreads a name to fewer parts
VOUCHED_WEIGHT = 1000.0  # of a vouched take, against 1. It is high so that a name follows what was named
FEWEST_SUCCESSIONS = 2  # times that two clusters must follow each other with no pause. Higher joins fewer
# How unlike two clusters are is the squared distance of their centroids, times the geometric mean of their mean squared
# differences in OUTLINE, which parts applause from music, and in VARIATION, which parts laughter from speech.
JOINING = 0.13  # the unlikeness under which such clusters join. Higher joins more tunes, and laughter with speech
STAYING = 0.35  # the unlikeness under which joined clusters stay so. Higher keeps ids longer, and mistakes too


def group_clusters(takes: Takes, points: Floats, cluster: Ints, shaped: list[int]) -> tuple[Ints, Ints]:
    """The group of each take, numbered from 0, and its new `vouched`. `takes` still have their earlier clusters."""
    weights, count = weights_of(takes), cluster.max() + 1
    sound = np.full(count, UNKNOWN)
    old = np.flatnonzero(takes["sound"] != UNKNOWN)
    heavy = weights * np.where(takes["vouched"] > 0, VOUCHED_WEIGHT, 1)
    table, first = _overlap(takes["cluster"][old], cluster[old], heavy[old], count)
    for row in np.argsort(table.max(axis=1), kind="stable"):  # the heavier of two rivals is written last
        sound[table[row].argmax()] = takes["sound"][old[first[row]]]

    vouched = np.flatnonzero(takes["vouched"])
    table, first = _overlap(takes["vouched"][vouched], cluster[vouched], weights[vouched], count)
    for shares, take in zip(table, vouched[first], strict=True):
        sound[shares >= min(VOUCHED_SHARE * shares.sum(), shares.max())] = takes["sound"][take]
    still_vouched = np.where(sound[cluster] == takes["sound"], takes["vouched"], 0)

    vectors = centroids(takes["vector"], weights, cluster)[0]
    means, outline, variation = centroids(points, weights, cluster)[0], vectors[:, OUTLINE], vectors[:, VARIATION]
    textures = squared_distances(outline, outline) * squared_distances(variation, variation)
    unlike = squared_distances(means, means) * np.sqrt(textures / (outline.shape[1] * variation.shape[1]))
    theirs, together = np.isin(sound, shaped), (sound[:, None] == sound) & (sound != UNKNOWN)
    linked = (together & (unlike < STAYING)) | (_run_on(takes, cluster) & (unlike < JOINING))
    group = np.where(theirs, -sound, np.arange(count))
    for a, b in np.argwhere(np.triu(linked, 1)).tolist():
        kept, gone = sorted(group[[a, b]].tolist())
        if gone >= 0:  # two of the user's sounds are never joined
            group[group == gone] = kept
    return numbered(group)[cluster], still_vouched


def _overlap(before: Ints, cluster: Ints, weights: Floats, count: int) -> tuple[Floats, Ints]:
    """A row for each earlier group, of its weight in each cluster, and one of its members."""
    _, first, row = np.unique(before, return_index=True, return_inverse=True)
    return np.bincount(row * count + cluster, weights, len(first) * count).astype(float).reshape(-1, count), first


def _run_on(takes: Takes, cluster: Ints) -> Mask:
    """Which pairs of clusters keep following each other with no pause."""
    follows = takes["unbroken"][1:] & (takes["start"][1:] - takes["end"][:-1] < 0.05)
    counts = np.zeros((cluster.max() + 1, cluster.max() + 1))
    np.add.at(counts, (cluster[:-1][follows], cluster[1:][follows]), 1)
    often: Mask = counts + counts.T >= FEWEST_SUCCESSIONS
    return often
