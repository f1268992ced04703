"""A day's scenes told in few lines: neighbours are joined where that loses the least."""

import math
from collections.abc import Callable, Hashable
from itertools import pairwise
from statistics import median

from audiary.describing import added
from audiary.views.diary.hearing import LONG_GAP, Piece

MOST_BREAKS = 3  # gaps that no passage may span


def condense(pieces: list[Piece], kind: Callable[[Piece], Hashable], most: int) -> list[list[Piece]]:
    """At most `most` runs of pieces, breaks included. Neighbours of one kind are always joined."""
    breaks = _breaks(pieces)
    runs = [[piece] for piece in pieces]
    times = [{kind(piece): piece.heard} for piece in pieces]

    def loss(place: int) -> float:
        if runs[place + 1][0].start in breaks:
            return math.inf
        left, right = times[place : place + 2]
        shared = sum(_mixing(left[each], right[each]) for each in left if each in right)
        return _mixing(sum(left.values()), sum(right.values())) - shared

    losses = [loss(place) for place in range(len(runs) - 1)]
    while losses and (least := min(losses)) < math.inf and (len(runs) + len(breaks) > most or least < 1e-6):
        place = losses.index(least)
        runs[place] += runs.pop(place + 1)
        times[place] = added((times[place], times.pop(place + 1)))
        del losses[place]
        for near in range(max(place - 1, 0), min(place + 1, len(losses))):
            losses[near] = loss(near)
    return runs


def _mixing(a: float, b: float) -> float:
    """The information lost when two lengths of time are no longer told apart."""
    return a * math.log1p(b / a) + b * math.log1p(a / b)


def _breaks(pieces: list[Piece]) -> set[float]:
    """The starts of the pieces that follow the longest gaps, but not those of a recorder that naps by a schedule."""
    pauses = sorted(((b.start - a.end, b.start) for a, b in pairwise(pieces) if b.start - a.end >= LONG_GAP))[::-1]
    usual = median(seconds for seconds, _ in pauses) if len(pauses) > MOST_BREAKS else 0
    return {start for seconds, start in pauses[:MOST_BREAKS] if seconds > 2 * usual}
