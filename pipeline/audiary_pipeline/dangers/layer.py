"""Recognises breaking glass and screams, with a linear layer on the model's embedding.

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
from audiary_pipeline.hearing.embedding import Tagger, embed
from audiary_pipeline.units import TICKS_PER_SECOND

KINDS = GLASS, SCREAM
THRESHOLDS = np.array([0.5, 1.2])  # log odds, for each kind. Raising one gives fewer false alerts and more misses
WEIGHTS = files(__package__) / "weights.npy"  # a row for each kind: a weight for each feature, and then the bias

# The model's own labels for each kind. It learned them from far more recordings than the layer has seen.
OWN_LABELS = ("Glass", "Shatter"), ("Screaming", "Yell", "Shout")
# The layer has met few animals and sirens, so the model may overrule it. Each pair bounds a run of the model's labels.
RIVALS = (
    ("Dog", "Caterwaul"), ("Horse", "Honk"), ("Roaring cats (lions, tigers)", "Whale vocalization"),
    ("Emergency vehicle", "Fire engine, fire truck (siren)"), ("Telephone", "Whistle"),
)  # fmt: skip
RIVAL_WEIGHT = 2.0  # times the likeliest rival's log odds, if positive, are taken away. Higher misses more screams

# Dishes, keys, laughter and a crying baby come in bouts, of which one second may pass for a danger. So each recent
# second that came near the threshold asks for more evidence of the next. A danger itself never does.
BOUT_SECONDS = 120.0  # seconds for which that lasts. Higher gives fewer false alerts and more misses after a bout
SAME_SOUND_SECONDS = 3.0  # seconds around a danger that are part of it, and cast no doubt. Higher doubts less
NEAR = -5.0  # the log odds from which a second casts doubt. Higher doubts less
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


class Layer:
    def __init__(self, tagger: Tagger) -> None:
        self._tagger = tagger
        self._own = [np.isin(tagger.labels, labels) for labels in OWN_LABELS]
        self._rivals = _among(tagger.labels, RIVALS)

    def features(self, embedding: Floats, cues: Floats) -> tuple[Floats, float]:
        """What the weights apply to, and the log odds that the rivals take away."""
        scores = self._tagger.scores(embedding[None] ** 2)[0].clip(1e-6, 1 - 1e-6)
        odds = np.log(scores / (1 - scores))
        own = [odds[mask].max(initial=odds.min()) for mask in self._own]
        return np.concatenate([embedding, own, cues, [1]]), RIVAL_WEIGHT * float(odds[self._rivals].max(initial=0))

    def odds(self, embedding: Floats, cues: Floats) -> Floats:
        """The log odds of each kind, for one second by itself."""
        features, rivals = self.features(embedding, cues)
        odds: Floats = shipped_weights() @ features - rivals
        return odds


class Bouts:
    """Decides on each second's log odds, in the light of the last two minutes."""

    def __init__(self) -> None:
        self._recent: deque[tuple[float, Floats]] = deque()  # times, and the doubt that each casts on each kind
        self._raised = -np.inf

    def judge(self, odds: Floats, now: float) -> Danger | None:
        while self._recent and self._recent[0][0] < now - BOUT_SECONDS:
            self._recent.popleft()
        doubt = sum(doubt for time, doubt in self._recent if time < now - SAME_SOUND_SECONDS)
        excess = odds - np.minimum(doubt, DOUBT_MOST) - THRESHOLDS
        if excess.max() >= 0:
            self._raised = now
            while self._recent and self._recent[-1][0] >= now - SAME_SOUND_SECONDS:
                self._recent.pop()
            return KINDS[excess.argmax()]
        if now - self._raised > SAME_SOUND_SECONDS:
            self._recent.append((now, DOUBT_EACH * np.clip(1 - odds / NEAR, 0, 1)))
        return None


class ModelDangers:
    def __init__(self, tagger: Tagger) -> None:
        self._tagger, self._onsets, self._layer, self._bouts = tagger, OnsetPicker(), Layer(tagger), Bouts()

    def find(self, ticks: Floats, seconds: float) -> Iterator[tuple[int, Danger]]:
        """The ticks, which hold their samples and start at this stream time, at which a danger is recognised."""
        for tick, cues, window in zip(*self._onsets.push(ticks), strict=True):
            odds = self._layer.odds(embed(self._tagger, window[None])[0], cues)
            if danger := self._bouts.judge(odds, round(seconds + tick / TICKS_PER_SECOND, 3)):
                yield int(tick), danger
