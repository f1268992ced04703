"""Turns spans into rows of tokens (see `evidence`), which weigh a sound's presence above its duration."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec import Struct, field
from numba import njit

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.hearing.segments import BACKGROUND_SECONDS
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds.decoder import Span

FREE_SECONDS = 30.0  # seconds up to which an occurrence is one token. Higher gives long sounds less weight
TOKEN_SECONDS = 15.0  # seconds beyond that for each further token. Higher does the same
ECHO_SECONDS = 8.0  # seconds within which a repeat counts for less than a token. Higher gives bouts less weight
BACKGROUND_TOKENS = 2.4  # for a sample of the background after ten quiet seconds. Higher parts quiet scenes more
UNKNOWN_TOKENS = 0.2  # for an occurrence of no known sound. Higher lets stray noises make scenes
REMEMBERED_TOKENS = 4000.0  # tokens past which a tally is halved. Higher lets a category change more slowly


class SparseRow(Struct):
    """A *tally*: a row that is stored by sound id, so that it outlasts changes in the set of sounds."""

    seconds: float = 0.0
    tokens: dict[int, float] = field(default_factory=dict)

    def add(self, other: "SparseRow") -> None:
        self.seconds += other.seconds
        for sound, tokens in other.tokens.items():
            self.tokens[sound] = self.tokens.get(sound, 0.0) + tokens
        if sum(self.tokens.values()) > REMEMBERED_TOKENS:
            self.seconds /= 2
            self.tokens = {sound: tokens / 2 for sound, tokens in self.tokens.items() if tokens > 0.1}

    def move(self, moves: Mapping[int, Mapping[int, float]]) -> None:
        """Hand the tokens of some sounds to others, in these shares."""
        for sound, tokens in [(sound, self.tokens.pop(sound)) for sound in moves if sound in self.tokens]:
            self.add(
                SparseRow(0.0, {heir: share * tokens for heir, share in moves[sound].items() if share * tokens > 0.05})
            )


class Columns:
    """Lays out rows for one set of sounds."""

    def __init__(self, sounds: Iterable[int]) -> None:
        self.sounds: Ints = np.array(sorted({UNKNOWN, *sounds}))

    def of_tallies(self, tallies: Sequence[SparseRow]) -> Floats:
        rows = np.zeros((len(tallies), 1 + len(self.sounds)))
        for row, tally in zip(rows, tallies, strict=True):
            row[0] = tally.seconds
            row[1 + np.searchsorted(self.sounds, list(tally.tokens))] = list(tally.tokens.values())
        return rows

    def of_spans(self, spans: Sequence[Span], starts: Floats, ends: Floats) -> Floats:
        """A row for each stretch. Stretches are in order and do not overlap."""
        rows = np.zeros((len(starts), 1 + len(self.sounds)))
        rows[:, 0] = ends - starts
        table = np.array([(span.start, span.end, span.sound, span.foreground) for span in spans], float)
        _count(table.reshape(-1, 4), self.sounds, np.array([starts, ends]), rows)
        return rows

    def tally(self, row: Floats) -> SparseRow:
        held = np.flatnonzero(row[1:])
        return SparseRow(float(row[0]), dict(zip(self.sounds[held].tolist(), row[1 + held].tolist(), strict=True)))


@njit(cache=True, nogil=True)
def _count(spans: Floats, sounds: Ints, stretches: Floats, rows: Floats) -> None:
    """`spans` has each one's start, end, sound and foreground. `stretches` has their starts and then their ends."""
    latest, before, first = np.full(len(sounds), -np.inf), -np.inf, 0
    for span in spans:
        start, end, sound, foreground = span[0], span[1], span[2], span[3]
        column = min(int(np.searchsorted(sounds, int(sound))), len(sounds) - 1)
        tokens = min((start - latest[column]) / ECHO_SECONDS, 1)
        tokens *= 1 if foreground else BACKGROUND_TOKENS * min(max(start - before, 0) / BACKGROUND_SECONDS, 1)
        tokens *= UNKNOWN_TOKENS if sound == UNKNOWN else 1
        tokens += max(end - start - FREE_SECONDS, 0) / TOKEN_SECONDS
        latest[column], before = start, end if end - start < FREE_SECONDS else before
        while first < len(rows) and stretches[1, first] <= start:
            first += 1
        # They are spread over its time, or a scene that opens with a long sound would seem to start late.
        for row in range(first, len(rows)):
            if stretches[0, row] >= end:
                break
            inside = min(end, stretches[1, row]) - max(start, stretches[0, row])
            rows[row, 1 + column] += tokens * inside / (end - start)
