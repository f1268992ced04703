"""The tagger's second opinion on a sound that is nearly or barely unusual.

Its samples of the routine are each sound's examples, and a few other occurrences. It asks whether the sound lies
further from the nearest sample, in YAMNet's embedding, than nearly all samples lie from each other. The samples stay in
memory, so it starts again at a restart.
"""

import math
import random
from collections import deque

import numpy as np

from audiary.tagger.yamnet import WINDOW, Yamnet
from audiary.taps.recording.recent import Recent
from audiary_pipeline.features.layout import Floats
from audiary_pipeline.units import RATE

SECONDS = WINDOW / RATE
REACH = 6.0  # seconds at the end of an occurrence that may be sampled
EARLY_APART, LATER_APART = 3.0, 90.0  # seconds between samples, before and after there are ENOUGH
LEAST, ENOUGH, MOST = 40, 150, 600
SETTLED = 30.0  # seconds before a sample counts
SAME_TIME = 10.0  # seconds within which two sounds are likely to be one happening
USUAL_SHARE = 0.98
SURE = 1.3  # so many times the usual limit is surely unusual, and the limit over this is surely routine


class Opinion:
    def __init__(self, model: Yamnet, recent: Recent, learning_seconds: float) -> None:
        self._model, self._recent = model, recent
        self._learning_left = learning_seconds
        self._samples: list[tuple[float, Floats]] = []  # each with the time at which it ends
        self._unusual: deque[tuple[float, float]] = deque(maxlen=100)
        self._next = 0.0
        self._random = random.Random(0)

    def heard(self, seconds: float) -> None:
        self._learning_left -= seconds

    def occurred(self, start: float, end: float) -> None:
        time = max(min(start + SECONDS, end), end - REACH, self._next)
        while time <= end and (point := self._point(time)) is not None:
            self.add(time, point)
            time = self._next = time + (EARLY_APART if len(self._samples) < ENOUGH else LATER_APART)

    def add(self, time: float, point: Floats) -> None:
        if not any(start < time < end for start, end in self._unusual):
            if len(self._samples) == MOST:
                del self._samples[self._random.randrange(MOST)]
            self._samples.append((time, point))

    def alerted(self, start: float, end: float) -> None:
        """What was unusual is no sample of the routine."""
        self.erase(start - SAME_TIME, end + SAME_TIME)
        self._unusual.append((start - SAME_TIME, end + SAME_TIME))

    def erase(self, start: float, end: float) -> None:
        self._samples = [each for each in self._samples if not start < each[0] < end + REACH]

    def __call__(self, start: float, end: float) -> float:
        """From -1 for routine to 1 for unusual."""
        settled = [each for each in self._samples if each[0] < start - SETTLED]
        if self._learning_left > 0 or len(settled) < LEAST:
            return 0.0
        if (point := self._point(min((start + end + SECONDS) / 2, end))) is None:
            return 0.0
        times, points = map(np.array, zip(*settled, strict=True))
        apart = np.where(np.abs(times[:, None] - times) < SAME_TIME, 1, 1 - points @ points.T)
        limit = np.quantile(apart.min(axis=1), USUAL_SHARE)
        ratio = max((1 - points @ point).min(), 1e-6) / max(limit, 1e-6)
        return min(max(math.log(ratio, SURE), -1.0), 1.0)

    def _point(self, end: float) -> Floats | None:
        _, pcm = self._recent.cut(end - SECONDS, end)
        return self._model.hear(pcm)[0].point if len(pcm) else None
