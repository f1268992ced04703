"""Cuts runs into *takes*: stretches of one sound, which are pooled, clustered and remembered whole."""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.hearing.embedding import Tagger
from audiary_pipeline.hearing.segments import Segments
from audiary_pipeline.sounds.memory import TAGS, TAKE, UNCLUSTERED, Takes
from audiary_pipeline.vectors import rounded

# A cut must remove this much scatter, in units of noise. A missed cut mixes two sounds in one take. A needless one
# parts a sound from its echo, and the two then seem to be different sounds.
CUT_COSTS = 170.0, 45.0  # in the shortest run, and in a long one. Higher gives fewer, longer takes
LONG_RUN_SECONDS = 20.0  # from which the second holds
LEVEL_WEIGHT = 0.3  # units of noise for each dB. Higher cuts more at changes of level
SHORTEST, LONGEST = 2, 24  # segments in a take, unless its whole run is shorter


def cut(segments: Segments, points: Floats) -> Ints:
    """The first segment of each take, so as to leave the least scatter within takes at a fixed cost for each."""
    run = np.ascontiguousarray(segments["run"])
    length = segments["age"][np.searchsorted(run, run, side="right") - 1]
    level = LEVEL_WEIGHT * 10 * np.log10(segments["energy"] + 1e-14)
    starts = np.zeros(len(segments), np.bool_)
    _cut(
        np.column_stack([points, level]).astype(float), run, np.interp(length, (0, LONG_RUN_SECONDS), CUT_COSTS), starts
    )
    return np.flatnonzero(starts)


def pool(segments: Segments, first: Ints, width: int, tagger: Tagger | None = None) -> Takes:
    """The takes that begin at these segments."""
    takes = np.zeros(len(first), TAKE)
    if not len(first):
        return takes
    for field in ("start", "run", "room", "foreground"):
        takes[field] = segments[field][first]
    takes["end"] = segments["end"][np.append(first[1:], len(segments)) - 1]
    takes["energy"] = np.add.reduceat(segments["energy"].astype(float), first)
    takes["seconds"] = np.add.reduceat(segments["end"] - segments["start"], first)
    takes["height"] = np.maximum.reduceat(segments["height"], first)
    takes["unbroken"] = (segments["place"][first] > 0) & (segments["fill"][first] == 1)
    takes["cluster"], takes["width"] = UNCLUSTERED, width
    shares = segments["fill"][:, None]
    totals = np.add.reduceat(shares, first)
    takes["vector"] = rounded(np.add.reduceat(shares * segments["vector"], first) / totals)
    if tagger:
        # The mean of the roots, so that what is heard throughout outweighs a wild guess about one second.
        embedding = segments["embedding"]
        new = np.append(True, (embedding[1:] != embedding[:-1]).any(axis=1))  # most repeat the one before
        roots = np.sqrt(tagger.scores(embedding[new].astype(np.float32) ** 2))[np.cumsum(new) - 1]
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
            begins, ends = start == 0 or run[start - 1] != run[start], stop == len(run) or run[stop] != run[start]
            # The segments at a run's edges are partly empty, and would often be taken for another sound.
            if score > best[stop] and ((begins and ends) or stop - start >= SHORTEST + (begins or ends)):
                best[stop], previous[stop] = score, start
    stop = len(points)
    while stop:
        stop = previous[stop]
        starts[stop] = True
