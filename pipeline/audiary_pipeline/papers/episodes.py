"""Bursts of key sounds that belong together, which the paper calls auditory scenes (section 3.1).

Occurrences are three arrays, `start` and `end` in seconds and `sound`, in order of time and with no overlaps.
There may be time between them. "Background" here means the occurrences of sounds that are not key.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints, Mask

MEMORY_SECONDS = 16.0  # T_m
LEAST_AFFINITY = 0.01  # or two lone occurrences would be joined, however far apart: their affinity is the mean


class Episodes(NamedTuple):
    """One value for each episode, which holds the occurrences `first:stop`."""

    start: Floats
    end: Floats
    first: Ints
    stop: Ints


def mean_intervals(start: Floats, end: Floats, index: Ints) -> Floats:
    """E in eq. 8: the mean time from an occurrence of one sound to the nearest of another, made symmetric.

    `index` numbers the sounds from 0 with no holes. The time runs from edge to edge. On the diagonal it is to the
    nearest other occurrence, which is infinite for a sound heard once.
    """
    counts = np.bincount(index)
    sums = np.zeros((len(counts), len(counts)))
    _sum_intervals(np.array(start, float), np.array(end, float), np.array(index, np.intp), sums)
    means: Floats = sums / counts[:, None]
    return (means + means.T) / 2


@njit(cache=True, nogil=True)
def _sum_intervals(start: Floats, end: Floats, index: Ints, sums: Floats) -> None:
    """Add to sums[i, j] the time from each occurrence of i to the nearest of j."""
    last_end = np.full(len(sums), -np.inf)
    next_start = np.full(len(sums), np.inf)
    following = np.empty(len(index))  # when the same sound starts next
    for at in range(len(index) - 1, -1, -1):
        following[at] = next_start[index[at]]
        next_start[index[at]] = start[at]
    for at in range(len(index)):
        own = index[at]
        next_start[own] = following[at]
        for other in range(len(sums)):
            sums[own, other] += max(min(start[at] - last_end[other], next_start[other] - end[at]), 0.0)
        last_end[own] = end[at]


def sound_affinity(intervals: Floats, among: Mask) -> Floats:
    """The first factor of eq. 8 for all pairs of sounds, with the mean of E taken over the pairs marked in `among`."""
    known = intervals[among & np.isfinite(intervals)]
    affinity: Floats = np.exp(-intervals / (known.mean() if known.any() else 1.0))
    return affinity


def affinity_threshold(affinities: Floats) -> float:
    """The mean plus one standard deviation."""
    paper = float(affinities.mean() + affinities.std()) if len(affinities) else 0.0
    return max(paper - 1e-9, LEAST_AFFINITY)  # rounding must not cut a flat curve


def find_episodes(
    start: Floats,
    end: Floats,
    sound: Ints,
    key: Ints,
    *,
    memory: float = MEMORY_SECONDS,
    threshold: float | None = None,
    merge_background: bool = True,
) -> Episodes:
    """Cut between adjacent occurrences of the `key` sounds (ids) where eq. 8 is low, then merge in background.

    A `threshold` replaces the paper's, which depends on the whole stream, in both steps.
    """
    ids, index = np.unique(sound, return_inverse=True)
    is_key = np.isin(ids, key)
    keys = np.flatnonzero(is_key[index])
    if len(keys) == 0:
        return Episodes(start[:0], end[:0], keys, keys)
    intervals = mean_intervals(start, end, index)

    def affinity(earlier: Ints, later: Ints, among: Mask) -> Floats:
        """Eq. 8 between pairs of occurrences."""
        nearness: Floats = np.exp((end[earlier] - start[later]) / memory)
        return sound_affinity(intervals, among)[index[earlier], index[later]] * nearness

    curve = affinity(keys[:-1], keys[1:], np.outer(is_key, is_key))
    cut = curve < (affinity_threshold(curve) if threshold is None else threshold)
    first, last = keys[np.append(True, cut)], keys[np.append(cut, True)]
    if merge_background:
        every = np.arange(len(sound))
        after = np.searchsorted(last, every)  # the episode that an occurrence is in, or else the next
        outside = after == np.searchsorted(first, every, side="right")
        has_left, has_right = outside & (after > 0), outside & (after < len(first))
        left, right, mixed = np.zeros(len(sound)), np.zeros(len(sound)), np.outer(is_key, ~is_key)
        left[has_left] = affinity(last[after[has_left] - 1], every[has_left], mixed)
        right[has_right] = affinity(every[has_right], first[after[has_right]], mixed)
        least = affinity_threshold(np.append(left[has_left], right[has_right])) if threshold is None else threshold
        joins_left = has_left & (left >= least) & (left >= right)
        joins_right = has_right & (right >= least) & (right > left)
        first, last = _extend(first, joins_right, -1), _extend(last, joins_left, 1)
    return Episodes(start[first], end[last], first, last + 1)


def _extend(edges: Ints, joins: Mask, step: int) -> Ints:
    """Move each edge, which is not itself marked in `joins`, by `step` over the marked occurrences next to it."""
    others = np.flatnonzero(np.concatenate([[True], ~joins, [True]])) - 1
    return others[np.searchsorted(others, edges) + step] - step
