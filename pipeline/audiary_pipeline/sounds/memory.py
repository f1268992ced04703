"""The long-term memory: a bounded set of takes, shared fairly among clusters however rarely they are heard."""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints, Mask
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds.takes import Takes

CAPACITY = 1500  # takes. More tell sounds apart a little better, and make refits slower and the saved state larger
FEWEST = 6  # takes that each cluster may keep even past the capacity. Higher keeps rare sounds more recognisable
MOST_SOUNDS = 200  # sounds, past which the rarest unnamed ones go. Higher makes labels and scenes slower
MOST_UNKNOWN = 150  # takes that have not recurred yet. Higher finds sounds that recur more seldom
RECENT_RUNS = 100.0  # runs for which takes are about equally likely to stay. Higher keeps more of the older ones


def rank_within(groups: Ints, key: Floats) -> Ints:
    """Each item's place among the items of its group, from 0, in order of `key`."""
    order = np.lexsort((key, groups))
    rank = np.empty(len(groups), np.int64)
    rank[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return rank


def luck(run: Ints) -> Floats:
    """A repeatable random number for each run, above 0 and up to about 1."""
    golden_ratio = 0.6180339887
    numbers: Floats = run * golden_ratio % 1 + 0.01
    return numbers


def kept(memory: Takes) -> Mask:
    """Which takes stay. The largest clusters are thinned at random, older takes first so that a sound may change.

    The takes that the user vouched for have up to half of their cluster's places to themselves.
    """
    stays = ~memory["held"]
    memory = memory[["sound", "vouched", "cluster", "run"]][stays]
    unknown, vouched = memory["sound"] == UNKNOWN, memory["vouched"] > 0
    cluster = np.where(unknown, -1, memory["cluster"])
    age = memory["run"].max(initial=0) - memory["run"] + RECENT_RUNS
    rank = rank_within(2 * cluster + vouched, np.where(unknown, 1, luck(memory["run"])) * age)
    rank = rank_within(cluster, rank - vouched / 2)
    room = CAPACITY - min(int(unknown.sum()), MOST_UNKNOWN)
    quota = max(int(np.searchsorted(np.cumsum(np.bincount(rank[~unknown])), room, side="right")), FEWEST)
    stays[stays] = rank < np.where(unknown, MOST_UNKNOWN, quota)
    return stays
