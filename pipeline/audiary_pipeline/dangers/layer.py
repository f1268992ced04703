"""Recognises breaking glass and screams, with a linear layer on the model's embedding and the onset's cues.

benchmarks/fit_dangers.py fits the weights, and docs/alerts.md credits the recordings that they come from.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import cache
from importlib.resources import files

import numpy as np

from audiary_pipeline.arrays import Floats, Mask
from audiary_pipeline.dangers.kinds import GLASS, SCREAM, Danger
from audiary_pipeline.dangers.onsets import OnsetPicker
from audiary_pipeline.hearing.embedding import EMBEDDING, Tagger, embed
from audiary_pipeline.units import TICKS_PER_SECOND

KINDS = GLASS, SCREAM
THRESHOLDS = np.array([0.5, 1.0])  # log odds, for each kind. Raising one gives fewer false alerts and more misses
# A row for each kind, and then for each other class of sound. It has a weight for each feature, and then the bias.
WEIGHTS = files(__package__) / "weights.npy"

SCREAMS = "Shout", "Yell", "Screaming"  # the model's own labels for one
# The layer has met few animals and sirens, so the model may doubt a scream. Each pair bounds a run of its labels.
RIVALS = (
    ("Dog", "Caterwaul"), ("Horse", "Honk"), ("Roaring cats (lions, tigers)", "Whale vocalization"),
    ("Emergency vehicle", "Fire engine, fire truck (siren)"), ("Telephone", "Whistle"),
)  # fmt: skip
RIVAL_LEAD = 4.0  # log odds by which a rival may lead a scream, before the rest is taken off. Higher doubts less

# Dishes, keys, laughter and a crying baby come in bouts, of which one second may pass for a danger. So each recent
# second that came near the threshold asks for more evidence of the next. A danger itself never does.
BOUT_SECONDS = 120.0  # seconds for which that lasts. Higher gives fewer false alerts and more misses after a bout
SAME_SOUND_SECONDS = 3.0  # seconds around a danger that are part of it, and cast no doubt. Higher doubts less
NEAR = -8.0  # the log odds from which a second casts doubt. Higher doubts less
DOUBT_EACH = 1.5  # the most log odds that one second takes away. Higher misses more dangers amid similar sounds
DOUBT_MOST = 5.0  # the most that all of them take away. Higher does the same


@cache
def shipped_weights() -> Floats:
    with WEIGHTS.open("rb") as file:
        weights: Floats = np.load(file)
    return weights


def _among(labels: Sequence[str], runs: Sequence[tuple[str, str]]) -> Mask:
    mask = np.zeros(len(labels), bool)
    for first, last in runs:
        if first in labels:
            mask[labels.index(first) : labels.index(last) + 1] = True
    return mask


def features(embeddings: Floats, cues: Floats) -> Floats:
    """What the weights apply to, with a row for each onset."""
    return np.hstack([embeddings, cues, np.ones((len(cues), 1), np.float32)])


class Layer:
    def __init__(self, tagger: Tagger, weights: Floats) -> None:
        self._tagger, self._weights = tagger, weights
        self._screams, self._rivals = np.isin(tagger.labels, SCREAMS), _among(tagger.labels, RIVALS)

    def odds(self, row: Floats) -> Floats:
        """The log odds of each kind against all that is no danger, for one row of `features` by itself."""
        classes = self._weights @ row
        odds: Floats = classes[: len(KINDS)] - np.logaddexp.reduce(classes[len(KINDS) :])
        if odds[scream := KINDS.index(SCREAM)] >= THRESHOLDS[scream]:
            scores = self._tagger.scores(row[None, : EMBEDDING.width] ** 2)[0].clip(1e-6, 1 - 1e-6)
            own, rival = (scores[mask].max(initial=1e-6) for mask in (self._screams, self._rivals))
            odds[scream] -= max(np.log(rival * (1 - own) / (own * (1 - rival))) - RIVAL_LEAD, 0)
        return odds


class Bouts:
    """Decides on each second's log odds, in the light of the last two minutes."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, Floats]] = deque()  # times, and the doubt that each casts on each kind
        self._raised = -np.inf

    def judge(self, odds: Floats, now: float) -> Danger | None:
        while self._recent and self._recent[0][0] < now - BOUT_SECONDS:
            self._recent.popleft()
        excess = odds - THRESHOLDS
        if excess.max() >= 0:
            excess -= np.minimum(sum(doubt for at, doubt in self._recent if at < now - SAME_SOUND_SECONDS), DOUBT_MOST)
        if excess.max() >= 0:
            self._raised = now
            while self._recent and self._recent[-1][0] >= now - SAME_SOUND_SECONDS:
                self._recent.pop()
            return KINDS[excess.argmax()]
        if now - self._raised > SAME_SOUND_SECONDS and odds.max() > NEAR:
            self._recent.append((now, DOUBT_EACH * np.clip(1 - odds / NEAR, 0, 1)))
        return None


class ModelDangers:
    def __init__(self, tagger: Tagger) -> None:
        self._tagger, self._layer = tagger, Layer(tagger, shipped_weights())
        self._onsets, self._bouts = OnsetPicker(), Bouts()

    def find(self, ticks: Floats, seconds: float) -> Iterator[tuple[int, Danger]]:
        """The ticks, which hold their samples and start at this stream time, at which a danger is recognised."""
        onsets = self._onsets.push(ticks)
        if not len(onsets.ticks):
            return
        for tick, row in zip(
            onsets.ticks.tolist(), features(embed(self._tagger, onsets.windows), onsets.cues), strict=True
        ):
            if danger := self._bouts.judge(self._layer.odds(row), round(seconds + tick / TICKS_PER_SECOND, 3)):
                yield tick, danger
