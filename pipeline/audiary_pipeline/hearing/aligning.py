"""Puts the ticks of a place's rooms in step. Streams lag each other and drift, so the lags are found from the audio.

The onsets of each two rooms are cross-correlated. One clear peak shows that they hear the same sounds, and how far
apart. The place's time is that of its promptest room. Block sizes never change the result.
"""

from collections import deque
from itertools import combinations

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Mask
from audiary_pipeline.features.layout import POWER
from audiary_pipeline.hearing.floor import BANDS, band_powers
from audiary_pipeline.hearing.rooms import heard

MOST_LAG = 100  # ticks. Higher follows slower streams, and a place's events come as late as its slowest
LOOK_TICKS = 50  # between looks at the correlations
RISE_DB = 3.0, 9.0  # of a tick's bands over the ticks before, between which it comes to count as one onset
EVIDENCE, CLEAR = 2.5, 1.5  # onsets by which, and times by which, a peak must pass any other. Higher locks on later
REMEMBERED = 100.0  # onsets, over which the evidence fades. Higher follows a change of lag later
APART = 30.0  # onsets in each of two rooms, after which they share nothing if no peak has shown
BRIDGED = 2  # ticks of a hole that repeat the tick before, since drift leaves such holes


class Aligner:
    def __init__(self, rooms: int, width: int) -> None:
        self.position = 0  # the next tick of the place
        self.lags = np.zeros(rooms, np.int64)  # tick `t` of the place is tick `t + lag` of a room
        self._queues = [deque[tuple[int, Floats]]() for _ in range(rooms)]
        self._ends, self._taken = np.zeros(rooms, np.int64), np.zeros(rooms, np.int64)
        self._last = np.zeros((BRIDGED, rooms, width), np.float32)
        self._levels = np.full((2, rooms, BANDS), np.inf, np.float32)  # of the last ticks
        self._onsets = np.zeros((MOST_LAG, rooms), np.float32)  # likewise
        self._table = np.zeros((rooms, rooms, MOST_LAG + 1))  # how often the first follows the second by so many ticks
        self._counts, self._linked = np.zeros(rooms), np.eye(rooms, dtype=bool)
        self._faded = 0.0  # the count of onsets when the evidence last faded

    @property
    def reach(self) -> list[int]:
        """For each room, the tick of the place up to which it has been given."""
        ticks: list[int] = (self._ends - self.lags).tolist()
        return ticks

    @property
    def apart(self) -> Mask:
        """[rooms, rooms]: those that have turned out to share nothing."""
        apart: Mask = ~self._linked & (np.minimum.outer(self._counts, self._counts) >= APART)
        return apart

    @property
    def settled(self) -> bool:
        """Whether every two rooms are known to be in step, or to be apart."""
        return bool((self._linked | self.apart).all())

    @property
    def upcoming(self) -> int:
        """The first tick of the place that some room has been given, or else as far as any reaches."""
        firsts = [queue[0][0] - int(lag) for queue, lag in zip(self._queues, self.lags, strict=True) if queue]
        return max(min(firsts, default=max(self.reach)), self.position)

    def held(self, room: int) -> int:
        """The ticks that wait to be taken."""
        return sum(len(ticks) for _, ticks in self._queues[room])

    def adopt(self, other: "Aligner") -> None:
        """Start from what another has found of the same rooms."""
        self.lags, self._table, self._linked = other.lags, other._table, other._linked
        self._counts, self._faded = other._counts, other._faded

    def push(self, room: int, first: int, ticks: Floats) -> None:
        """`first` is by the room's own clock. What comes too late, or a second time, is dropped."""
        if first + len(ticks) > self._ends[room]:
            self._queues[room].append((first, ticks))
            self._ends[room] = first + len(ticks)

    def skip(self, until: int) -> None:
        """No room was heard up to this tick."""
        self.position, self._last[:], self._levels[:], self._onsets[:] = until, 0, np.inf, 0

    def take(self, until: int) -> Floats:
        """The place's next ticks, [ticks, rooms, width]. It stops early if the lags change, and with them `reach`."""
        blocks, changed = [self._last[:0]], False
        while self.position < until and not changed:
            blocks.append(self._gather(min(until - self.position, -self.position % LOOK_TICKS or LOOK_TICKS)))
            self.position += len(blocks[-1])
            changed = self.position % LOOK_TICKS == 0 and self._look()
        return np.concatenate(blocks)

    def _gather(self, count: int) -> Floats:
        both = np.concatenate([self._last, np.zeros((count, *self._last.shape[1:]), np.float32)])
        block = both[BRIDGED:]
        for room, queue in enumerate(self._queues):
            start = self.position + int(self.lags[room])
            while queue and (first := queue[0][0]) < start + count:
                ticks = queue[0][1]
                low, high = max(first, start, int(self._taken[room])), min(first + len(ticks), start + count)
                if low < high:
                    block[low - start : high - start, room], self._taken[room] = ticks[low - first : high - first], high
                if first + len(ticks) > start + count:
                    break
                queue.popleft()
        self._last = both[-BRIDGED:].copy()
        for _ in range(BRIDGED * (not heard(block).all())):
            holes = ~heard(both[1:])
            both[1:][holes] = both[:-1][holes]
        self._correlate(block)
        return block

    def _correlate(self, block: Floats) -> None:
        powers = band_powers(block[:, :, : POWER.stop].reshape(-1, POWER.stop)).reshape(len(block), -1, BANDS)
        levels = np.concatenate([self._levels, np.where(heard(block)[:, :, None], 10 * np.log10(powers), np.inf)])
        onsets = np.concatenate([self._onsets, np.zeros(block.shape[:2], np.float32)])
        _correlate(levels, onsets, self._table, self._counts)
        self._levels, self._onsets = levels[-2:], onsets[-MOST_LAG:]

    def _look(self) -> bool:
        """Take up the lags that the correlations show. Returns whether they changed."""
        if not (new := float(self._counts.max()) - self._faded):
            return False
        self._faded += new
        self._table *= np.exp(-new / REMEMBERED)
        links = []
        for a, b in combinations(range(len(self.lags)), 2):
            evidence, later = _peak(self._between(a, b))
            self._linked[a, b] = self._linked[b, a] = self._linked[a, b] or evidence > 0
            links += [(evidence, a, b, later)] * bool(self._linked[a, b])
        if not any(later for *_, later in links):
            return False
        lags, group = self.lags.copy(), np.arange(len(self.lags))
        for _, a, b, later in sorted(links, reverse=True):  # the surest links first, and none that closes a circle
            if group[a] != group[b]:
                lags[group == group[a]] += later + self.lags[a] - self.lags[b] - (lags[a] - lags[b])
                group[group == group[a]] = group[b]
        for each in set(group.tolist()):
            lags[group == each] -= lags[group == each].min()
        moved, self.lags = np.minimum(lags, MOST_LAG) - self.lags, np.minimum(lags, MOST_LAG)
        for a, b in combinations(range(len(lags)), 2):
            shifted = np.roll(self._between(a, b), moved[b] - moved[a])
            self._table[a, b], self._table[b, a] = shifted[MOST_LAG:], shifted[MOST_LAG::-1]
        self._onsets[:, moved != 0] = 0
        # A jump leaves a hole, by which the crosstalk knows to learn that room again.
        self._taken = np.maximum(self._taken, (self.position + self.lags + BRIDGED + 1) * (np.abs(moved) > BRIDGED))
        return bool(moved.any())

    def _between(self, a: int, b: int) -> Floats:
        """How often `a` is later than `b`, by each count of ticks from -MOST_LAG."""
        return np.concatenate([self._table[b, a, :0:-1], self._table[a, b]])


def _peak(counts: Floats) -> tuple[float, int]:
    """The evidence for a correlation's peak, and its lag. Both are 0 if it is not clear."""
    counts = np.convolve(counts - counts.mean(), (0.5, 1, 0.5), "same")  # a lag may fall between two ticks
    best = int(counts.argmax())
    rival = max(counts[: max(best - 3, 0)].max(initial=0), counts[best + 4 :].max(initial=0))
    if counts[best] < max(rival + EVIDENCE, CLEAR * rival):
        return 0.0, 0
    return float(counts[best] - rival), (best - MOST_LAG) * bool(counts[best] > 1.1 * counts[MOST_LAG])


@njit(cache=True, nogil=True)
def _correlate(levels: Floats, onsets: Floats, table: Floats, counts: Floats) -> None:
    """`levels` has two earlier ticks, and `onsets` has MOST_LAG. A room that was not heard has infinite levels."""
    rooms = levels.shape[1]
    for tick in range(len(levels) - 2):
        now = tick + MOST_LAG
        for room in range(rooms):
            rise = 0.0
            for band in range(BANDS):
                level, before = (
                    levels[tick + 2, room, band],
                    max(levels[tick, room, band], levels[tick + 1, room, band]),
                )
                rise += (level - before) ** 2 / BANDS if before < level < np.inf else 0.0
            onsets[now, room] = min(max((np.sqrt(rise) - RISE_DB[0]) / (RISE_DB[1] - RISE_DB[0]), 0), 1)
        for room in range(rooms):
            if onsets[now, room]:
                counts[room] += onsets[now, room]
                for other in range(rooms):
                    for lag in range(MOST_LAG + 1):
                        table[room, other, lag] += onsets[now, room] * onsets[now - lag, other]
