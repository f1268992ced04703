"""What a place remembers: a bounded set of takes, shared fairly among clusters, and all of the user's examples."""

from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Ints, Mask, Records
from audiary_pipeline.vectors import STEPS, WIDEST, Vectors

Takes = Records
Examples = Records

CAPACITY = 1500  # takes. More tell sounds apart a little better, and make refits slower and the saved state larger
FEWEST = 4  # takes that each cluster may keep even past the capacity
RECENT_RUNS = 100.0  # for which takes are about equally likely to stay. Higher keeps more of the older ones
MOST_EXAMPLES = 4000  # past which the oldest are pooled with their likes
CLEAR_DB = 15.0  # over the floor, under which sounds are too alike for an example to tell them. Higher misses more
FULL_SECONDS, MOST_SECONDS = 4.0, 6.0  # of a take whose weight is 1, and past which its weight stops growing
BACKGROUND_WEIGHT = 0.1  # of a sample of the background. Higher gives it more centroids
SPELL_WEIGHT = 0.2  # of a take in a spell, since there are so many. Higher gives a television more centroids
REMEMBERED_PAIRS = 20_000.0  # of segments in the `Flutter`: about three hours of sound

UNCLUSTERED = -1
TAUGHT = -np.inf  # the `start` of a taught example, which lies in no stretch of the stream
TAGS = 12  # the tagger's likeliest labels that a take keeps
_VECTOR = [("start", "f8"), ("end", "f8"), ("sound", "i8"), ("width", "i8"), ("vector", "i1", (WIDEST,))]
TAKE = np.dtype(
    [
        *_VECTOR,
        ("run", "i8"),
        ("room", "u1"),
        ("cluster", "i8"),
        ("spell", "i8"),  # the sound of the spell that it was part of, or 0
        ("energy", "f8"),
        ("seconds", "f4"),  # of activity, without its pauses
        ("height", "f4"),
        ("foreground", "?"),
        ("unbroken", "?"),  # it follows the take before it with no pause at all
        ("lasting", "?"),  # it was part of a long stretch of one cluster
        ("tags", "i2", (TAGS,)),
        ("tag_scores", "f4", (TAGS,)),
    ],
    align=True,
)
# An *example* is a vector that the user taught or corrected. If it is `wrong`, it is not that sound.
EXAMPLE = np.dtype([*_VECTOR, ("count", "i8"), ("wrong", "?")], align=True)


class Flutter(NamedTuple):
    """How segments of one run differ, a second apart."""

    scatter: Floats  # [width, width]
    pairs: float = 0.0

    def plus(self, vectors: Vectors, run: Ints) -> "Flutter":
        """Add these segments, and let older ones fade."""
        values = vectors[:, : len(self.scatter)] / np.float32(STEPS)
        differences = (values[2:] - values[:-2])[run[2:] == run[:-2]]
        kept = float(np.exp(-len(differences) / REMEMBERED_PAIRS))
        return Flutter(kept * self.scatter + differences.T @ differences / 2, kept * self.pairs + len(differences))

    def covariance(self, width: int) -> Floats:
        return self.scatter[:width, :width] / max(self.pairs, 1)


def weights_of(takes: Takes) -> Floats:
    """The background's samples count for a little, since they tell places apart."""
    clear = np.where(takes["foreground"], 1, BACKGROUND_WEIGHT)
    length = np.sqrt(np.minimum(takes["seconds"], MOST_SECONDS) / FULL_SECONDS)
    return np.asarray(clear * length * np.where(takes["spell"], SPELL_WEIGHT, 1), np.float32)


def rank_within(groups: Ints, key: Floats) -> Ints:
    """Each item's place among the items of its group, from 0, in order of `key`."""
    order = np.lexsort((key, groups))
    rank = np.empty(len(groups), np.int64)
    rank[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return rank


def kept(takes: Takes, vouched: Mask, width: int) -> Mask:
    """Which takes stay. The largest clusters are thinned at random, older takes first so that a sound may change.

    The takes that the user `vouched` for have up to half of their cluster's places to themselves. Those that lack a
    block of features go first.
    """
    if len(takes) <= CAPACITY:
        return np.ones(len(takes), bool)
    luck = takes["start"] * 0.6180339887 % 1 + 0.01  # repeatable
    age = (takes["run"].max() - takes["run"] + RECENT_RUNS) * np.where(takes["width"] < width, 100, 1)
    rank = rank_within(takes["cluster"], rank_within(2 * takes["cluster"] + vouched, luck * age) - vouched / 2)
    stays: Mask = rank < max(int(np.searchsorted(np.cumsum(np.bincount(rank)), CAPACITY, side="right")), FEWEST)
    return stays


def examples_of(vectors: Vectors, widths: Ints, sound: int, when: tuple[float, float], wrong: bool = False) -> Examples:
    examples = np.zeros(len(vectors), EXAMPLE)
    examples["vector"], examples["width"], examples["sound"], examples["wrong"] = vectors, widths, sound, wrong
    (examples["start"], examples["end"]), examples["count"] = when, 1
    return examples[widths > 0]


def bounded(examples: Examples) -> Examples:
    """No answer is dropped. Past the limit, the oldest of the commonest kind joins the one that is most like it."""
    while len(examples) > MOST_EXAMPLES:
        kinds = np.unique(examples[["sound", "wrong", "width"]], return_inverse=True)[1]
        oldest, *others = np.flatnonzero(kinds == np.bincount(kinds).argmax())
        if not others:
            break
        vectors = examples["vector"][[oldest, *others]].astype(np.float32)
        like = 1 + ((vectors[1:] - vectors[0]) ** 2).sum(axis=1).argmin()
        pair, into = examples[[oldest, others[like - 1]]], examples[others[like - 1]]
        into["vector"] = np.rint(np.average(vectors[[0, like]], axis=0, weights=pair["count"]))
        into["start"], into["end"], into["count"] = pair["start"].min(), pair["end"].max(), pair["count"].sum()
        examples = np.delete(examples, oldest)
    return examples
