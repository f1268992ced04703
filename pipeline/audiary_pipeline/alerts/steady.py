"""Notices when the steady sound of a place changes and stays changed, as that of a failing machine does.

Each beat gives a median spectrum, which passing sounds hardly move. A *state* is the mean of those over 100 s,
which evens out a noisy hall. A state is a change if it is much further from all earlier ones than states usually are.
"""

from collections import deque
from statistics import median
from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Records
from audiary_pipeline.features.layout import MEL_BANDS
from audiary_pipeline.units import BEAT_SECONDS, BEAT_TICKS

STATE_BEATS = 10  # beats in a state. Higher finds smaller changes, later
EXTREMES = 2  # the loudest and the quietest beats of each band that are left out. Higher ignores longer noises
RESTLESS_DB = 5.0  # dB between a beat's quartiles, past which nothing is steady. Higher watches livelier places too
LEAST_DB = 1.3  # dB of the least change, as a root mean square over the bands. Higher ignores more drift and faults
USUAL_TIMES = 2.0  # the least change, in median distances. Higher gives fewer alerts in a noisy place
USUAL_BEATS = 180  # beats that this median is taken over. Higher adapts more slowly
SMOOTH = 0.95  # the correlation of level with time that is drift; a step has 0.87 at most. Higher alerts on more drift
KNOWN_DB = 0.4  # dB within which a state only renews a kept one. Higher keeps fewer states
MOST_STATES = 400  # states that are kept. Higher remembers more of a machine's ways of running
FORGOTTEN_SECONDS = 7 * 86400.0  # seconds unheard after which a state is a change again. Higher gives fewer alerts

STEADY_LABEL = "change in the steady sound"  # of its alerts
_QUARTILES = np.arange(1, 4) * BEAT_TICKS // 4
STATE = np.dtype([("start", "f8"), ("heard", "f8"), ("spectrum", "f4", MEL_BANDS)])


class Change(NamedTuple):
    start: float
    score: float  # 1 is the threshold


class SteadySound:
    def __init__(self, states: Records | None = None, distances: list[float] | None = None) -> None:
        self.states = np.zeros(0, STATE) if states is None else states
        self.distances = deque(distances or (), USUAL_BEATS)
        self._beats, self._count = np.zeros((STATE_BEATS, 3, MEL_BANDS), np.float32), 0  # a ring of quartiles
        self._spreads: deque[float] = deque(maxlen=STATE_BEATS)
        self._waiting: deque[tuple[float, Floats]] = deque()  # states that share beats with the present one
        self._changed, self._latest = False, 0.0

    def hear(self, levels: Floats, now: float) -> Change | None:
        """Take a beat's log-mel spectra [BEAT_TICKS, MEL_BANDS], and return a change when one begins to show."""
        if now - self._latest > 1.5 * BEAT_SECONDS:
            self._count = 0
        self._latest = now
        self._beats[self._count % STATE_BEATS] = quartiles = np.sort(levels.T)[:, _QUARTILES].T
        self._spreads.append(float((quartiles[2] - quartiles[0]).sum()) / MEL_BANDS)
        self._count += 1
        start = now - STATE_BEATS * BEAT_SECONDS
        while self._waiting and self._waiting[0][0] <= start:
            self._keep(*self._waiting.popleft())
        if self._count < STATE_BEATS or median(self._spreads) > RESTLESS_DB:
            return None
        middle = np.sort(self._beats[:, 1], axis=0)[EXTREMES:-EXTREMES]
        state = middle.sum(axis=0) / len(middle)
        self._waiting.append((now, state))
        if not len(self.states):
            return None
        distance = float(self._distances(state).min())
        score = (
            distance / max(USUAL_TIMES * median(self.distances or [np.inf]), LEAST_DB) if distance > LEAST_DB / 2 else 0
        )
        self.distances.append(distance)
        changed = score >= 1 and self._is_step() and self._is_even(state)
        began, self._changed = changed and not self._changed, changed or (self._changed and score > 0.5)
        return Change(start, score) if began else None

    def _is_step(self) -> bool:
        """Whether the change shows in most of the beats, and is no smooth drift of the level."""
        spectra = np.roll(self._beats[:, 1], -self._count, axis=0)
        levels, times = spectra.mean(axis=1) - spectra.mean(), np.arange(STATE_BEATS) - (STATE_BEATS - 1) / 2
        drifts = abs(levels @ times) > SMOOTH * np.linalg.norm(levels) * np.linalg.norm(times)
        return bool(self._distances(np.median(spectra, axis=0)).min() > LEAST_DB and not drifts)

    def _is_even(self, state: Floats) -> bool:
        """Whether the bands that changed hold their level. Those of a piano do not, however still the rest are."""
        change = (state - self.states["spectrum"][self._distances(state).argmin()]) ** 2
        spreads = np.median(self._beats[:, 2] - self._beats[:, 0], axis=0)
        return bool(np.average(spreads, weights=change) <= RESTLESS_DB)

    def _distances(self, state: Floats) -> Floats:
        distances: Floats = np.sqrt(((self.states["spectrum"] - state) ** 2).sum(axis=1) / MEL_BANDS)
        return distances

    def _keep(self, end: float, state: Floats) -> None:
        distances = self._distances(state)
        if distances.min(initial=np.inf) < KNOWN_DB:
            self.states["heard"][distances < KNOWN_DB] = end
        else:
            kept = self.states[self.states["heard"] > end - FORGOTTEN_SECONDS]
            if len(kept) >= MOST_STATES:
                kept = np.delete(kept, kept["heard"].argmin())
            self.states = np.append(kept, np.array((end - STATE_BEATS * BEAT_SECONDS, end, state), STATE))

    def erase(self, start: float, end: float) -> None:
        starts = self.states["start"]
        self.states = self.states[(starts + STATE_BEATS * BEAT_SECONDS <= start) | (starts >= end)]
        self._count = 0
        self._waiting.clear()
