"""Joins clusters that are parts of one sound although they are not near each other.

The passages of a tune, or the voices in a talk, each have their own near copies. What shows that they belong together
is that they keep running on into each other and have the same texture. Laughter runs on from speech as often, but its
texture differs.
"""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints, Mask
from audiary_pipeline.features.layout import DEVIATION, LOG_MEL, MFCC, MFCC_COUNT, VALUES
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds.memory import Exemplars
from audiary_pipeline.sounds.metric import PLAIN_METRIC
from audiary_pipeline.sounds.neighbours import nearest

FEWEST_SUCCESSIONS = 3
LEAST_SHARE = 0.15  # of the starts and ends of the rarer one
MOST_TEXTURE, HELD_TEXTURE = 0.65, 0.8  # the second is for clusters that have been one sound
MOST_DISTANCE, TWIN_DISTANCE = 5.0, 0.25  # squared, in the plain metric
STEADY, WANDERING = 0.35, 0.55  # the deviation of the mel bands over the exemplars of a machine, and of a tune
LIKENESS, LIKE_TEXTURE = 0.5, 0.6

_WEIGHTS = np.full(VALUES, 1 / VALUES)
_WEIGHTS[MFCC] += 1 / MFCC_COUNT  # how much the spectrum's shape moves counts as much as all the rest


def _texture(difference: Floats) -> Floats:
    """How far sounds differ in how they vary within a second, from the differences between their means."""
    texture: Floats = difference[..., DEVIATION] ** 2 @ _WEIGHTS
    return texture


def likeness(exemplars: Exemplars, ids: Ints) -> Floats:
    """For each of these sounds, the shares in which it stands for each of them when scenes are compared.

    Two tunes that never run on into each other stay two sounds, but either is evidence of music. That holds only for
    sounds whose spectrum wanders: two steady ones of one texture, like a fan and rain, tell scenes apart.
    """
    exemplars = exemplars[exemplars["foreground"] & (exemplars["sound"] != UNKNOWN)]
    member = (exemplars["sound"] == ids[:, None]).astype(np.float32)
    member /= np.maximum(member.sum(axis=1, keepdims=True), 1)
    means = member @ exemplars["acoustic"]
    variance = (member @ exemplars["acoustic"][:, LOG_MEL] ** 2 - means[:, LOG_MEL] ** 2).mean(axis=1)
    wanders = np.interp(np.sqrt(np.maximum(variance, 0)), (STEADY, WANDERING), (0, 1))
    texture = np.array([_texture(means - mean) for mean in means])
    shares = LIKENESS * np.outer(wanders, wanders) * np.exp(-((texture / LIKE_TEXTURE) ** 2))
    shares[shares < 0.01] = 0  # rows that are sparse are compared faster
    np.fill_diagonal(shares, 1)
    normalised: Floats = shares / shares.sum(axis=1, keepdims=True)
    return normalised


def join_kin(cluster: Ints, exemplars: Exemplars, owner: Ints, held: Ints, past: Mask) -> Ints:
    """Renumber the clusters, of which those with different owners stay apart.

    Two that one sound has `held` need only one succession, or none if both lie in the `past`, where few are kept.
    """
    count = len(owner)
    size = np.bincount(cluster).astype(float)
    order = np.argsort(cluster, kind="stable")
    sums = np.add.reduceat(exemplars["acoustic"][order], np.searchsorted(cluster[order], np.arange(count)))
    runs_on, changes = np.diff(exemplars["run"]) == 0, np.diff(cluster) != 0
    edges = 2.0 * np.bincount(cluster[np.append(True, changes | ~runs_on)], minlength=count)
    successions = np.zeros((count, count))
    np.add.at(successions, (cluster[:-1], cluster[1:]), runs_on & changes)
    successions += successions.T
    number, owner, held = np.arange(count), owner.copy(), held.copy()
    for twin, known in _twins(sums / size[:, None], held):
        held[twin], successions[twin, known], successions[known, twin] = held[known], 1, 1
    while True:
        together: Mask = (held[:, None] == held) & (held != 0) & ((successions > 0) | (past[:, None] & past))
        a, b = np.nonzero(np.triu((successions >= FEWEST_SUCCESSIONS) | together, 1))
        difference = sums[a] / size[a, None] - sums[b] / size[b, None]
        texture = _texture(difference)
        kin = (successions[a, b] >= LEAST_SHARE * np.minimum(edges[a], edges[b])) | together[a, b]
        kin &= texture <= np.where(together[a, b], HELD_TEXTURE, MOST_TEXTURE)
        kin &= ((difference @ PLAIN_METRIC) ** 2).sum(axis=1) <= MOST_DISTANCE
        kin &= (owner[a] == owner[b]) | (owner[a] * owner[b] == 0)
        if not kin.any():
            return np.unique(number, return_inverse=True)[1]
        best = np.flatnonzero(kin)[texture[kin].argmin()]
        kept, gone = a[best], b[best]
        held[kept] = held[kept] if size[kept] >= size[gone] else held[gone]
        for totals in (size, sums, edges, successions, successions.T):
            totals[kept] += totals[gone]
        edges[kept] -= successions[kept, kept]
        successions[gone], successions[:, gone], successions[kept, kept], held[gone] = 0, 0, 0, 0
        owner[kept], number[number == gone] = max(owner[kept], owner[gone]), kept


def _twins(means: Floats, held: Ints) -> list[tuple[int, int]]:
    """New clusters that differ from a known one far less than a sound commonly varies, as by a moved microphone."""
    points = means.astype(np.float32) @ PLAIN_METRIC
    new, known = np.flatnonzero(held == 0), np.flatnonzero(held)
    closest, squared = nearest(points[new], np.ascontiguousarray(points[known].T), 1)
    twin = squared[:, 0] < TWIN_DISTANCE
    return list(zip(new[twin].tolist(), known[closest[twin, 0]].tolist(), strict=True))
