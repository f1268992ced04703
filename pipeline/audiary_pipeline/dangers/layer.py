"""Recognises breaking glass and screams, with linear layers on the model's embedding and the onset's cues.

Neither can be told surely from dropped cutlery or a baby. So each recent sound of people asks for more evidence, and
glass in a quiet home rings where the same crash amid cooking does not.

benchmarks/fit_dangers.py fits the weights, and docs/alerts.md credits the recordings that they come from.
"""

import math
from collections import deque
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Mask
from audiary_pipeline.dangers.kinds import GLASS, SCREAM, Sign
from audiary_pipeline.dangers.onsets import AFTER_TICKS, LEVEL_CUES, LOUDNESS, SPECTRUM, OnsetPicker
from audiary_pipeline.hearing.embedding import EMBEDDING, Tagger, embed
from audiary_pipeline.units import SEGMENT_TICKS, TICKS_PER_SECOND

KINDS = GLASS, SCREAM
# What the layers tell apart: the kinds, the voices that pass for a scream, other signs of people, and all else.
VOICES = "baby", "laugh", "sneeze"
PEOPLE = *VOICES, "clapping", "cough", "dishes", "door", "doorbell", "keyboard", "keys", "paper", "talk", "appliance"
CLASSES = "glass", "scream", *PEOPLE, "electronic", "programme", "room"
WEIGHTS = files(__package__) / "weights.npy"  # [KINDS, CLASSES, features]
# The cues that each kind's layer gets. The spectrum tells glass from steel, but would tie screams to a few voices.
CUES_USED = None, LEVEL_CUES

RINGS = 0.3, 0.0  # the log odds from which each kind rings when nobody is about. Higher misses more, and rings less
RAISED = -0.7, -0.5  # the same for an alert that is not urgent
# The log odds that each recent sound adds to those, for each kind.
DOUBTS = np.array([[0.33 * (it in PEOPLE), 0.06 * (it in PEOPLE) + 0.75 * (it in VOICES)] for it in CLASSES])
DOUBT_SECONDS = 150.0  # in which such doubt fades by a factor of e. Higher rings less after people have gone
MOST_DOUBT = 2.0  # log odds that doubt adds for an alert, however busy the home is. Higher misses more amid cooking
SETTLING_SECONDS = 60  # of listening, until which it is not known that nobody is about

BEFORE_TICKS, AHEAD_TICKS = 30, 20  # a voice is judged with these around it, since a baby's next breath gives it away
SCREAMS = "Shout", "Yell", "Screaming"  # the model's own labels for one
# No recordings of animals and sirens may be fitted on, but the model knows them. Each pair bounds a run of its labels.
RIVALS = (
    ("Crying, sobbing", "Whimper"), ("Cat", "Caterwaul"), ("Livestock, farm animals, working animals", "Honk"),
    ("Emergency vehicle", "Fire engine, fire truck (siren)"), ("Siren", "Civil defense siren"),
)  # fmt: skip
RIVAL_LEAD = 2.0  # log odds by which a rival may lead a scream, before the rest is taken off. Higher doubts less
SAME_COSINE, SAME_DB = 0.7, 6.0  # of two embeddings, and between two spectra, within which they are one thing


@cache
def shipped_weights() -> Floats:
    with WEIGHTS.open("rb") as file:
        weights: Floats = np.load(file)
    return weights


def features(embeddings: Floats, cues: Floats) -> Floats:
    """What the weights apply to, with a row for each onset."""
    return np.hstack([embeddings, cues, np.ones((len(cues), 1), np.float32)])


class Onset(NamedTuple):
    tick: int  # counted from the start
    embedding: Floats
    cues: Floats
    chances: Floats  # [KINDS, CLASSES]
    doubts: Floats  # log odds, from what was heard before


class Layer:
    """Listens to one channel."""

    def __init__(self, tagger: Tagger, weights: Floats | None = None) -> None:
        self._tagger, self._weights = tagger, shipped_weights() if weights is None else weights
        self._screams, self._rivals = np.isin(tagger.labels, SCREAMS), _among(tagger, RIVALS)
        self._picker, self._ticks = OnsetPicker(), 0
        self._recent: deque[Onset] = deque()  # which are not yet counted as doubt
        self._unjudged: deque[Onset] = deque()  # as screams
        self._doubt, self._counted = np.zeros(len(KINDS)), 0  # of each kind, as it was at this tick

    def push(self, ticks: Floats) -> list[Sign]:
        """Take ticks that hold their samples. A sign's tick is counted in these."""
        first, onsets = self._ticks, self._picker.push(ticks)
        signs: list[Sign] = []
        embeddings = embed(self._tagger, onsets.windows) if len(onsets.ticks) else ()
        for tick, embedding, cues in zip((first + onsets.ticks).tolist(), embeddings, onsets.cues, strict=True):
            signs += self._screams_until(tick)
            odds = self._weights @ features(embedding[None], cues[None])[0]
            chances = np.exp(odds - np.logaddexp.reduce(odds, axis=1, keepdims=True), dtype=float)
            self._recent.append(onset := Onset(tick, embedding, cues, chances, self._doubts(tick)))
            self._unjudged.append(onset)
            signs += self._sign(onset, 0, _log_odds(chances[0, 0]), tick)
        self._ticks += len(ticks)
        return [sign._replace(tick=sign.tick - first) for sign in (*signs, *self._screams_until(self._ticks))]

    def skip(self, seconds: float) -> list[Sign]:
        """The audio breaks off, so what waited for more is judged as it is. Each sign's tick is -1."""
        signs = [sign._replace(tick=-1) for sign in self._screams_until(self._ticks + AHEAD_TICKS)]
        self._doubts(self._ticks + BEFORE_TICKS + AHEAD_TICKS)
        self._doubt *= math.exp(-seconds / DOUBT_SECONDS)
        return signs

    def _doubts(self, tick: int) -> Floats:
        while self._recent and self._recent[0].tick < tick - BEFORE_TICKS - AHEAD_TICKS:
            onset = self._recent.popleft()
            if onset.chances[:, : len(KINDS)].max() < 0.5:  # a danger casts no doubt on the next
                self._doubt, self._counted = self._faded(onset.tick) + onset.chances[0] @ DOUBTS, onset.tick
        return self._faded(tick)

    def _faded(self, tick: int) -> Floats:
        return self._doubt * math.exp((self._counted - tick) / (DOUBT_SECONDS * TICKS_PER_SECOND))

    def _screams_until(self, tick: int) -> Iterator[Sign]:
        while self._unjudged and (due := self._unjudged[0].tick + AHEAD_TICKS) < tick:
            onset = self._unjudged.popleft()
            around = [each for each in self._recent if onset.tick - BEFORE_TICKS <= each.tick <= due]
            shares = np.array([10 ** (each.cues[LOUDNESS] / 10) for each in around])
            shares /= shares.sum()
            odds = _log_odds(shares @ [each.chances[1, 1] for each in around])
            if odds >= RAISED[1]:
                scores = shares @ self._tagger.scores(np.array([each.embedding for each in around]) ** 2) + 1e-9
                odds -= max(math.log(scores[self._rivals].max() / scores[self._screams].max()) - RIVAL_LEAD, 0)
                best = max(around, key=lambda each: each.chances[1, 1])
                yield from self._sign(best._replace(doubts=onset.doubts), 1, odds, due)

    def _sign(self, onset: Onset, kind: int, odds: float, tick: int) -> Iterator[Sign]:
        if odds >= RAISED[kind] + min(doubt := onset.doubts[kind], MOST_DOUBT):
            settling = KINDS[kind] is GLASS and tick < SETTLING_SECONDS * TICKS_PER_SECOND
            ticks = tick - onset.tick + SEGMENT_TICKS + AFTER_TICKS
            likeness = np.concatenate([onset.embedding, 2 * onset.cues[SPECTRUM]])
            yield Sign(
                tick, KINDS[kind], ticks, bool(odds >= RINGS[kind] + max(doubt, MOST_DOUBT * settling)), likeness
            )


def sounds_alike(a: Floats, b: Floats) -> bool:
    """Whether two signs' likenesses are of one thing."""
    (first, own), (second, other) = np.split(a, [EMBEDDING]), np.split(b, [EMBEDDING])
    cosine = first @ second / (np.linalg.norm(first) * np.linalg.norm(second))
    return bool(cosine > SAME_COSINE and np.sqrt(np.mean((own - other) ** 2)) < SAME_DB)


def _log_odds(chance: float) -> float:
    return math.log((chance + 1e-12) / (1 - chance + 1e-12)) if chance < 1 else math.inf


def _among(tagger: Tagger, runs: tuple[tuple[str, str], ...]) -> Mask:
    mask = np.zeros(len(tagger.labels), bool)
    for first, last in runs:
        mask[tagger.labels.index(first) : tagger.labels.index(last) + 1] = True
    return mask
