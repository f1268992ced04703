"""Tells what a microphone hears of its own room from what comes through from another.

A sound belongs to the room in which it stands highest over the floor. The *leak* is the share of its power that reaches
another microphone, in each band. It is learned from onsets, which coincide only if the two hear one sound, so rooms
that share nothing have no leak. A room keeps what is well over the leak, and two things at once stay two.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.hearing.floor import BANDS, ELSEWHERE, FLOORS, HEIGHT, HUMMING, POWERS, PROMINENCE, SILENCE

BEFORE, AFTER = 4, 1  # ticks around one that are looked at, since rooms are in step only to the nearest
SPARE = 4.0  # times the usual leak, that a sound from elsewhere may have. Higher loses more of a second sound
OWN_DB = 6.0  # by which a tick must pass the floor and the leak, as an RMS over the bands. Higher does the same
FAVOUR = 2.0  # a power ratio, by which a room must pass the one that was highest. Higher flickers less between two
ONSET = 8.0  # a power ratio, by which a band must rise to show its leak. Higher learns from fewer, surer onsets
QUANTILE = 0.4  # of the shares that onsets show. It is under a half, since chance makes half of them rise
ONSETS = 32  # of the latest, that it is taken over. Higher is steadier, and follows an opened door later


class Crosstalk:
    """The result is the same however the ticks are divided among calls."""

    def __init__(self, rooms: int) -> None:
        self._leaks = np.ones((rooms, rooms, BANDS))  # into the first room, from the second
        self._shown = np.zeros((rooms, rooms, BANDS, ONSETS), np.float32)  # rings of what the onsets showed
        self._counts = np.zeros((rooms, rooms, BANDS), np.int64)
        self._highest = np.zeros(1, np.int64)
        self._recent = np.zeros((BEFORE, rooms, FLOORS.stop), np.float32)

    def push(self, measures: Floats) -> Floats:
        """From [ticks, rooms, measures] to the same, AFTER ticks later, where each room has only its own sounds."""
        measures = np.concatenate([self._recent, measures])
        own = measures[BEFORE : len(measures) - AFTER].copy()
        _gate(measures, self._leaks, self._shown, self._counts, self._highest, own)
        self._recent = measures[len(own) :].copy()
        return own

    def flush(self) -> Floats:
        own = self.push(np.zeros((AFTER, *self._recent.shape[1:]), np.float32))
        self._recent = np.zeros_like(self._recent[:BEFORE])
        return own


_POWER, _FLOOR = int(POWERS.start), int(FLOORS.start)


@njit(cache=True, nogil=True, error_model="numpy")
def _gate(measures: Floats, leaks: Floats, shown: Floats, counts: Ints, highest: Ints, own: Floats) -> None:
    rooms = measures.shape[1]
    floors, reach = np.empty((rooms, BANDS)), np.empty((rooms, BANDS))  # a room's reach is its height, in floors
    heights, leak = np.empty(rooms), np.empty(BANDS)
    for tick in range(len(own)):
        around, now, active = measures[tick : tick + BEFORE + AFTER + 1], measures[tick + BEFORE], False
        for room in range(rooms):
            active |= now[room, PROMINENCE] > 0
            if now[room, ELSEWHERE]:  # what was learned of it may be from while it was out of step
                counts[room], counts[:, room] = 0, 0
        if not active:
            continue
        for room in range(rooms):
            gated = now[room, _FLOOR:].sum() < SILENCE  # behind a noise gate, everything would stand highest
            for band in range(BANDS):
                floor = now[:, _FLOOR + band].sum() / (rooms - 1) + SILENCE if gated else now[room, _FLOOR + band]
                floors[room, band] = floor
                reach[room, band] = max(around[BEFORE - 2 :, room, _POWER + band].max() / floor - 1, 0)
            heights[room] = reach[room].sum() * (FAVOUR if room == highest[0] else 1)
        highest[0] = top = heights.argmax()
        for room in range(rooms):
            if room == top or now[room, ELSEWHERE]:
                continue
            for band in range(BANDS):
                share = _share(around[:, top, _POWER + band], around[:, room, _POWER + band])
                if share >= 0 and reach[top, band] > reach[room, band]:  # or else the band's sound is this room's
                    ring, count = shown[room, top, band], counts[room, top, band]
                    ring[count % ONSETS], counts[room, top, band] = share, count + 1
                    leaks[room, top, band] = np.sort(ring[: count + 1])[int(QUANTILE * min(count + 1, ONSETS))]
            leak[:] = 0
            for other in range(rooms):
                if other == top or heights[other] > heights[room]:
                    _add_leak(leaks[room, other], counts[room, other], floors[other], floors[room], reach[other], leak)
            if now[room, PROMINENCE] > 0:
                _keep_own(now[room, _POWER:], floors[room], leak, own[tick, room])


@njit(cache=True, nogil=True, error_model="numpy")
def _share(there: Floats, here: Floats) -> float:
    """Of a band's rise `there`, that shows `here`. It is under 0 if that is no onset."""
    half = len(there) // 2
    before, after = there[:half].sum(), there[half:].sum()
    if after > ONSET * before > 0 and here[0] > 0:
        return float(max((here[half:].sum() - here[:half].sum()) / (after - before), 0.0))
    return -1.0


@njit(cache=True, nogil=True, error_model="numpy")
def _add_leak(leaks: Floats, counts: Ints, theirs: Floats, ours: Floats, reach: Floats, leak: Floats) -> None:
    """In floors. No wall makes a sound stand higher, and a band that no onset has shown is like the others."""
    total, known = 0.0, 0
    for band in range(BANDS):
        if counts[band]:
            total, known = total + min(leaks[band] * theirs[band] / ours[band], 1), known + 1
    for band in range(BANDS):
        usual = total / known if known else 1.0
        leak[band] += reach[band] * (min(leaks[band] * theirs[band] / ours[band], 1) if counts[band] else usual)


@njit(cache=True, nogil=True, error_model="numpy")
def _keep_own(powers: Floats, floors: Floats, leak: Floats, measures: Floats) -> None:
    squares = height = 0.0
    for band in range(BANDS):
        over = powers[band] / floors[band]
        squares += (10 * np.log10(max(over / (1 + SPARE * leak[band]), 1))) ** 2 / BANDS
        height += over / (1 + leak[band]) / BANDS
    if squares > OWN_DB**2 or leak.max() < 1:
        measures[HEIGHT] = min(measures[HEIGHT], 10 * np.log10(height))
    else:
        measures[:HUMMING], measures[ELSEWHERE] = 0, 1
