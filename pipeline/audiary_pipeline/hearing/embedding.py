"""Asks a pretrained tagger what the latest seconds sound like. The tagger itself is loaded by the caller."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from audiary_pipeline.arrays import Floats
from audiary_pipeline.units import SEGMENT_TICKS, TICK, TICKS_PER_SECOND
from audiary_pipeline.vectors import PEAK

WINDOW = 15_600  # samples that YAMNet takes
EMBEDDING = 1024  # values: the square roots of YAMNet's last activations, which tell sounds apart better than those do
MOST_TICKS = 100  # ticks that may be written at a time
HELD_TICKS = MOST_TICKS + 60  # ticks in the ring: one write, and the six seconds before it that may still be asked for


class Tagger(Protocol):
    """YAMNet, as pure functions. A row's result must not depend on the rows that come with it."""

    labels: Sequence[str]
    fingerprint: str  # of its file
    directions: Floats  # [1024, n]: the orthogonal directions of the embedding that its labels depend on most

    def embed(self, windows: Floats) -> Floats:
        """From samples [n, WINDOW] to the last layer's activations [n, 1024]."""

    def scores(self, activations: Floats) -> Floats:
        """From those to a confidence in each label [n, 521]."""

    def effects(self, scores: Floats, *, recurring: bool) -> dict[str, float]:
        """From one row of those to a few words for people, best first, with their confidences."""


def embed(tagger: Tagger, windows: Floats) -> Floats:
    """The square roots of the activations for each window [n, WINDOW], which is first scaled to PEAK."""
    peaks = np.abs(windows).max(axis=1, keepdims=True, initial=1e-9)
    roots: Floats = np.sqrt(tagger.embed(windows / (peaks / PEAK)))
    return roots


class Embedder:
    """Holds the latest samples, to embed any second of them."""

    def __init__(self, tagger: Tagger) -> None:
        self.tagger = tagger
        self._samples = np.zeros((HELD_TICKS, TICK), np.float32)  # a ring, with a row for each tick
        self.restart(0.0)

    def restart(self, seconds: float) -> None:
        """Forget the samples. The next one is heard at this stream time."""
        self._origin, self._written = seconds, 0

    def write(self, samples: Floats) -> None:
        """Take the samples of the next ticks, [ticks, TICK]."""
        self._samples[(self._written + np.arange(len(samples))) % HELD_TICKS] = samples
        self._written += len(samples)

    def windows(self, ends: Floats) -> Floats:
        """The WINDOW samples before each of these stream times, to the nearest tick. What is not held is silence."""
        stops = np.round((ends - self._origin) * TICKS_PER_SECOND).astype(int)
        ticks = stops[:, None] + np.arange(-SEGMENT_TICKS, 0)
        samples = self._samples[ticks % HELD_TICKS]
        samples[(ticks < max(self._written - HELD_TICKS, 0)) | (ticks >= self._written)] = 0
        windows: Floats = samples.reshape(len(ends), SEGMENT_TICKS * TICK)[:, -WINDOW:]
        return windows

    def embed(self, ends: Floats) -> Floats:
        """The EMBEDDING block of the second before each of these stream times."""
        return embed(self.tagger, self.windows(ends))
