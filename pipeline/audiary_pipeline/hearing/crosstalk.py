"""Tells what a microphone hears of its own room from what comes through from another.

A sound belongs to the room in which it stands highest over the floor. The *leak* is the share of its power that reaches
another microphone, in each band. It is learned from onsets, which coincide only if the two hear one sound, so rooms
that share nothing have no leak. A room keeps what is well over the leak, and two things at once stay two.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Mask
from audiary_pipeline.hearing.floor import BANDS, ELSEWHERE, FLOORS, HEIGHT, HUMMING, POWERS, SILENCE

BEFORE, AFTER = 4, 1  # ticks around one that are looked at, since rooms are in step only to the nearest
SPARE = 4.0  # times the usual leak, that a sound from elsewhere may have. Higher loses more of a second sound
OWN_DB = 6.0  # by which a tick must pass the floor and the leak, as an RMS over the bands. Higher does the same
FAVOUR = 2.0  # a power ratio, by which a room must pass the one that was highest. Higher flickers less between two
ONSET = 8.0  # a power ratio, by which a band must rise to show its leak. Higher learns from fewer, surer onsets
QUANTILE = 0.4  # of the shares that onsets show. It is under a half, since chance makes half of them rise
STEPS_DB = 12.0, 0.1  # by which one onset moves a leak: the first, and the least. Higher follows a door sooner
LEAST_LEAK = 1e-6


class Crosstalk:
    """The result is the same however the ticks are divided among calls."""

    def __init__(self, rooms: int) -> None:
        self._leaks = np.ones((rooms, rooms, BANDS))  # into the first room, from the second
        self._counts = np.zeros((rooms, rooms, BANDS))
        self._highest = np.zeros(1, np.int64)
        self._recent = np.zeros((BEFORE, rooms, FLOORS.stop), np.float32)

    def push(self, measures: Floats) -> Floats:
        """From [ticks, rooms, measures] to the same, AFTER ticks later, where each room has only its own sounds."""
        measures = np.concatenate([self._recent, measures])
        own = measures[BEFORE : len(measures) - AFTER].copy()
        _gate(measures, self._leaks, self._counts, self._highest, own)
        self._recent = measures[len(own) :].copy()
        return own

    def flush(self) -> Floats:
        own = self.push(np.zeros((AFTER, *self._recent.shape[1:]), np.float32))
        self._recent = np.zeros_like(self._recent[:BEFORE])
        return own


_POWER, _FLOOR = int(POWERS.start), int(FLOORS.start)


@njit(cache=True, nogil=True, error_model="numpy")
def _gate(measures: Floats, leaks: Floats, counts: Floats, highest: np.ndarray, own: Floats) -> None:
    rooms = measures.shape[1]
    floors, reach, heights = np.empty((rooms, BANDS)), np.empty((rooms, BANDS)), np.empty(rooms)
    for tick in range(len(own)):
        if not own[tick, :, 0].any():
            continue
        around, now = measures[tick : tick + BEFORE + AFTER + 1], measures[tick + BEFORE]
        floors[:] = now[:, _FLOOR:]
        for room in range(rooms):
            if floors[room].sum() < SILENCE:  # behind a noise gate, everything would stand highest
                floors[room] = now[:, _FLOOR:].sum(axis=0) / (rooms - 1) + SILENCE
            for band in range(BANDS):
                reach[room, band] = max(around[BEFORE - 2 :, room, _POWER + band].max() - floors[room, band], 0)
            heights[room] = (reach[room] / floors[room]).sum() * (FAVOUR if room == highest[0] else 1)
        order = np.argsort(-heights, kind="mergesort")
        highest[0] = top = order[0]
        for place in range(1, rooms):
            room = order[place]
            if not now[room, _FLOOR]:
                continue
            higher = reach[top] / floors[top] > reach[room] / floors[room]  # or the band's sound is this room's
            _learn(around[:, top, _POWER:], around[:, room, _POWER:], higher, leaks[room, top], counts[room, top])
            leak = np.zeros(BANDS)
            for other in order[:place]:
                leak += reach[other] * _shares(
                    leaks[room, other], counts[room, other] > 0, floors[room] / floors[other]
                )
            power = now[room, _POWER:_FLOOR]
            over = 10 * np.log10(np.maximum(power / (floors[room] + SPARE * leak), 1))
            if (over**2).mean() > OWN_DB**2 or (leak < floors[room]).all():
                height = 10 * np.log10((power / (floors[room] + leak)).mean())
                own[tick, room, HEIGHT] = min(own[tick, room, HEIGHT], height)
            elif own[tick, room, 0]:
                own[tick, room, :HUMMING] = 0
                own[tick, room, ELSEWHERE] = 1


@njit(cache=True, nogil=True, error_model="numpy")
def _shares(leaks: Floats, known: Mask, most: Floats) -> Floats:
    """No wall makes a sound stand higher, which is `most`. A band that no onset has shown is like the others."""
    heights = np.minimum(leaks / most, 1)
    return np.where(known, heights, heights[known].mean() if known.any() else 1.0) * most


@njit(cache=True, nogil=True, error_model="numpy")
def _learn(there: Floats, here: Floats, bands: Mask, leaks: Floats, counts: Floats) -> None:
    """Move each band's leak toward the share of a rise `there` that shows `here`. Both are [ticks, bands]."""
    half = len(there) // 2
    for band in np.flatnonzero(bands):
        before, after = there[:half, band].sum(), there[half:, band].sum()
        if after > ONSET * before > 0 and here[0, band]:
            share = (here[half:, band].sum() - here[:half, band].sum()) / (after - before)
            if not counts[band]:
                leaks[band] = max(share, LEAST_LEAK)
            counts[band] += 1
            step = max(STEPS_DB[0] / np.sqrt(counts[band]), STEPS_DB[1]) * (QUANTILE - (share < leaks[band]))
            leaks[band] = max(leaks[band] * 10 ** (step / 10), LEAST_LEAK)
