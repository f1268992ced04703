"""Joins *passages* to the sound that they are part of, as a tune's bars or the phases of a washing machine.

A cluster is a passage if it seldom begins by itself: a like sound mostly runs into it, with no pause or step in level.
"""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.sounds.memory import Takes
from audiary_pipeline.sounds.points import centroids, numbered, unit
from audiary_pipeline.sounds.spells import STANDS_OUT_DB, decibels_of

SEAMLESS_SHARE = 0.5  # of a cluster's beginnings, from which it is a passage. Higher leaves music in more pieces
LEAST_COSINE = 0.2  # between two clusters that are like each other. Higher does the same


def joined(takes: Takes, points: Floats, weights: Floats, owner: Ints) -> Ints:
    """A number for each take, which a passage shares with the cluster that it most often adjoins.

    `points` are the takes, on the sphere. A cluster that has an `owner` is no passage.
    """
    cluster, free = takes["cluster"], takes["spell"] == 0
    directions, before, after = unit(centroids(points, weights, cluster)[0]), cluster[:-1], cluster[1:]
    count = len(directions)
    adjoins = takes["unbroken"][1:] & (takes["start"][1:] - takes["end"][:-1] < 0.5) & (before != after)
    adjoins &= takes["run"][1:] == takes["run"][:-1]
    even = np.abs(np.diff(decibels_of(takes, takes["seconds"]))) < STANDS_OUT_DB
    seamless = adjoins & even & free[1:] & free[:-1] & ((directions @ directions.T)[before, after] > LEAST_COSINE)
    entries = np.bincount(after[seamless] * count + before[seamless], minlength=count**2).reshape(count, count)
    # The memory may have lost what ran into a take, and that beginning then counts neither way.
    beginnings = np.bincount(cluster, ~takes["unbroken"] | np.append(False, adjoins), count)
    passage = (entries.sum(axis=1) >= SEAMLESS_SHARE * (beginnings + 1)) & (np.bincount(cluster, owner, count) == 0)
    group = np.arange(count)
    for number in np.flatnonzero(passage):
        group[group == group[number]] = group[(entries[number] + entries[:, number]).argmax()]
    return numbered(group[cluster])
