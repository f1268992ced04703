"""The long-term memory: a bounded set of exemplars, shared fairly among sounds however rarely they are heard."""

import numpy as np
from numpy.typing import NDArray

from audiary_pipeline.arrays import Ints, Mask
from audiary_pipeline.features.layout import SEGMENT_WIDTH
from audiary_pipeline.hearing.segments import Segments
from audiary_pipeline.ids import UNKNOWN

Exemplars = NDArray[np.void]
EXEMPLAR = np.dtype(
    [
        ("start", "f8"),
        ("run", "i8"),
        ("take", "i8"),
        ("sound", "i8"),
        ("foreground", "?"),
        ("acoustic", "f4", SEGMENT_WIDTH),
    ],
    align=True,
)
TAUGHT = -np.inf  # the start of a user's example, which no stretch of the stream holds
CAPACITY = 2400
FEWEST = 10  # exemplars that keep a sound recognisable
MOST_SOUNDS = CAPACITY // FEWEST - 40
MOST_UNKNOWN = 300  # of takes that have not recurred yet


def rank_within(groups: Ints) -> Ints:
    """Each item's place among the items of its group, from 0, in their present order."""
    order = np.argsort(groups, kind="stable")
    rank = np.empty(len(groups), np.int64)
    rank[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return rank


def exemplars_of(segments: Segments, take: Ints) -> Exemplars:
    """Every other segment of each take, as they overlap by half, less its onset and an end that blends into another."""
    chosen = rank_within(take) % 2 == (np.bincount(take)[take] > 1)
    chosen |= (segments["start"] == TAUGHT) & (rank_within(take) == 0)
    blended = np.append((np.diff(take) != 0) & (np.diff(segments["run"]) == 0), False)
    chosen &= ~(blended & (np.bincount(take)[take] > 2))
    exemplars = np.zeros(np.count_nonzero(chosen), EXEMPLAR)
    for field in ("start", "run", "sound", "foreground", "acoustic"):
        exemplars[field] = segments[field][chosen]
    exemplars["take"] = take[chosen]
    return exemplars


def remember(memory: Exemplars, newer: Exemplars) -> Exemplars:
    """Add exemplars, and thin the sounds that have most."""
    memory = np.concatenate([memory, newer])
    memory["take"][len(memory) - len(newer) :] += memory["take"][: len(memory) - len(newer)].max(initial=-1) + 1
    return memory[_kept(memory)]


def founders(memory: Exemplars) -> Mask:
    """The earliest exemplars of each sound. They are always kept and hold its id, so no other can take it over."""
    rank = _rank_by(memory["run"] + (rank_within(memory["run"]) // 3) * 1e12, memory["sound"])
    earliest: Mask = (rank < FEWEST) & (memory["sound"] != UNKNOWN)
    return earliest


def _rank_by(key: np.ndarray, groups: Ints) -> Ints:
    order = np.argsort(key, kind="stable")
    rank = np.empty(len(key), np.int64)
    rank[order] = rank_within(groups[order])
    return rank


def _kept(memory: Exemplars) -> Mask:
    unknown = memory["sound"] == UNKNOWN
    # Runs are drawn in an order fixed by their number, and recent ones have the edge, so a sound may slowly change.
    age = memory["run"].max(initial=0) - memory["run"] + 100.0
    luck = np.where(unknown, 1, (memory["run"] * 0.6180339887) % 1 + 0.01)
    rank = _rank_by(luck * age * (1 + rank_within(memory["run"]) // 4) ** 2, memory["sound"])
    rank = _rank_by(np.where(founders(memory) | (memory["start"] == TAUGHT), -1, rank), memory["sound"])
    room = CAPACITY - min(int(unknown.sum()), MOST_UNKNOWN)
    quota = max(int(np.searchsorted(np.cumsum(np.bincount(rank[~unknown])), room, side="right")), FEWEST)
    kept: Mask = rank < np.where(unknown, MOST_UNKNOWN, quota)
    return kept
