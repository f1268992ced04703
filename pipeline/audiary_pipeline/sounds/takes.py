"""Cuts runs into *takes*: stretches of one sound, which are pooled, clustered and remembered whole."""

from functools import cache

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints, Records
from audiary_pipeline.hearing.embedding import Tagger
from audiary_pipeline.hearing.segments import SKETCH_BANDS, Segments
from audiary_pipeline.sounds.metric import Metric

Takes = Records
UNCLUSTERED = -1
TAGS = 12  # the tagger's likeliest labels that a take keeps. Higher gives rarer words a chance, and takes more space

# A cut must remove this much scatter for each dimension, in units of noise. A missed cut mixes two sounds in one take.
# A needless one parts a sound from its echo, and the two then seem to be different sounds.
CUT_COST = 3.0  # in a long run. Higher gives fewer, longer takes
SHORT_RUN_CUT_COST = 11.0  # in the shortest run, which is seldom two sounds. Higher leaves more short runs whole
LONG_RUN_SECONDS = 20.0  # seconds of a run from which the lower cost holds. Higher cuts middling runs less
SHORTEST = 2  # segments in a take, unless its whole run is shorter. Higher misses brief sounds within a run
LONGEST = 24  # the most segments in a take. Higher gives a long sound fewer takes, and cutting takes longer
FULL_SECONDS = 4.0  # seconds of a take whose weight is 1. Higher makes all lighter, so clusters join sooner
MOST_SECONDS = 6.0  # seconds past which a take's weight stops growing. Higher lets long sounds outweigh short ones


@cache
def take_type(width: int) -> np.dtype[np.void]:
    fields = [
        ("start", "f8"),
        ("end", "f8"),
        ("energy", "f8"),
        ("run", "i8"),
        ("cluster", "i8"),
        ("sound", "i8"),  # the id of its cluster's sound
        ("label", "i8"),  # the id that it is reported with, which pins or its bout may make another
        ("vouched", "i8"),  # 0 unless the user shaped its sound. Takes that were then in one cluster share a number
        ("seconds", "f4"),  # of activity, without its pauses
        ("sure", "f4"),
        ("foreground", "?"),
        ("clipped", "?"),  # its beginning was not heard
        ("unbroken", "?"),  # it follows the take before it with no pause at all
        ("held", "?"),  # it was heard over a backdrop, so it is labelled but never clustered or remembered
        ("tags", "i2", (TAGS,)),
        ("tag_scores", "f4", (TAGS,)),
        ("sketch", "f8", (1, SKETCH_BANDS)),  # the greatest power of a tick, in each band
        ("vector", "f4", (width,)),
    ]
    return np.dtype(fields, align=True)


def weights_of(takes: Takes) -> Floats:
    weights: Floats = np.sqrt(np.minimum(takes["seconds"], MOST_SECONDS) / np.float32(FULL_SECONDS))
    return weights


def shares_of(segments: Segments) -> Floats:
    """How much each segment counts when they are pooled, as a column: the share of its second that was active."""
    return np.where(segments["foreground"], segments["fill"], np.float32(1))[:, None]


def cut(segments: Segments, vectors: Floats, metric: Metric) -> Ints:
    """The first segment of each take, so as to leave the least scatter within takes at a fixed cost for each."""
    width, dimensions = metric.projection.shape
    run = np.ascontiguousarray(segments["run"])
    length = segments["age"][np.searchsorted(run, run, side="right") - 1]
    costs = dimensions * np.interp(length, (0, LONG_RUN_SECONDS), (SHORT_RUN_CUT_COST, CUT_COST))
    starts = np.zeros(len(segments), np.bool_)
    _cut((vectors[:, :width] - metric.centre) @ metric.projection, run, costs, starts)
    return np.flatnonzero(starts)


def pool(segments: Segments, vectors: Floats, first: Ints, tagger: Tagger | None = None) -> Takes:
    """The takes that begin at these segments."""
    takes = np.zeros(len(first), take_type(vectors.shape[1]))
    if not len(first):
        return takes
    for field in ("start", "run", "foreground", "clipped"):
        takes[field] = segments[field][first]
    takes["end"] = segments["end"][np.append(first[1:], len(segments)) - 1]
    takes["energy"] = np.add.reduceat(segments["energy"].astype(float), first)
    takes["seconds"] = np.add.reduceat(segments["end"] - segments["start"], first)
    takes["unbroken"] = (segments["place"][first] > 0) & (segments["fill"][first] == 1)
    takes["cluster"] = UNCLUSTERED
    takes["sketch"][:, 0] = np.maximum.reduceat(segments["sketch"].max(axis=1), first)
    shares = shares_of(segments)
    totals = np.add.reduceat(shares, first)
    takes["vector"] = np.add.reduceat(shares * vectors, first) / totals
    if tagger:
        # The mean of the roots, so that what is heard throughout outweighs a wild guess about one second.
        embedding = segments["embedding"]
        new = np.append(True, (embedding[1:] != embedding[:-1]).any(axis=1))  # most repeat the one before
        roots = np.sqrt(tagger.scores(embedding[new] ** 2))[np.cumsum(new) - 1]
        roots = np.add.reduceat(shares * roots, first) / totals
        takes["tags"] = tags = np.argpartition(-roots, TAGS, axis=1)[:, :TAGS]
        takes["tag_scores"] = np.take_along_axis(roots, tags, axis=1)
    return takes


@njit(cache=True, nogil=True)
def _cut(points: Floats, run: Ints, costs: Floats, starts: np.ndarray) -> None:
    """Optimal partitioning, by dynamic programming. Sets `starts` at the first segment of each take."""
    best = np.zeros(len(points) + 1)
    previous = np.zeros(len(points) + 1, np.int64)
    total = np.empty(points.shape[1])
    for stop in range(1, len(points) + 1):
        best[stop] = -np.inf
        total[:] = 0
        for start in range(stop - 1, max(stop - LONGEST, 0) - 1, -1):
            if run[start] != run[stop - 1]:
                break
            explained = 0.0
            for d in range(len(total)):
                total[d] += points[start, d]
                explained += total[d] ** 2
            score = best[start] + explained / (stop - start) - costs[start]
            whole = (start == 0 or run[start - 1] != run[start]) and (stop == len(run) or run[stop] != run[start])
            if score > best[stop] and (whole or stop - start >= SHORTEST):
                best[stop], previous[stop] = score, start
    stop = len(points)
    while stop:
        stop = previous[stop]
        starts[stop] = True
