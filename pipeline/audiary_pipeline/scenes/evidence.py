"""How likely it is that stretches of time are of one category.

A *row* describes a stretch: its seconds in column 0, and then its *tokens* of each sound. A token is about one short
occurrence. A category makes tokens at its own rate and in its own mix. Both are integrated out, with a gamma and a
Dirichlet prior, so a short stretch proves little and no count of categories need be given. The *kinship* of two rows
is the log Bayes factor for their being of one category.
"""

from math import lgamma, log

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints

CONCENTRATION = 8.0  # tokens of prior belief that a category has the whole stream's mix. Higher needs more evidence
RATE_TOKENS = 1.0  # tokens of the prior on a category's rate. Higher expects busier scenes
RATE_SECONDS = 6.0  # seconds in which that prior has those tokens. Higher expects quieter scenes
MOST_TOKENS = 120.0  # tokens that a row counts for at most. Higher parts long scenes by ever smaller differences


def prior_mix(rows: Floats) -> Floats:
    """The Dirichlet prior, laid out as a row."""
    tokens = np.sqrt(rows[:, 1:].sum(axis=0) + 1)
    return np.append(0, CONCENTRATION * tokens / tokens.sum())


def log_rates(rows: Floats, prior: Floats) -> Floats:
    """For each category, what a cell's row is multiplied by to give its log likelihood."""
    rows = rows * (MOST_TOKENS / np.maximum(rows[:, 1:].sum(axis=1, keepdims=True), MOST_TOKENS))
    tokens = rows[:, 1:].sum(axis=1, keepdims=True)
    rate = (tokens + RATE_TOKENS) / (rows[:, :1] + RATE_SECONDS)
    return np.hstack([-rate, np.log(rate * (rows[:, 1:] + prior[1:]) / (tokens + prior.sum()))])


@njit(cache=True, nogil=True)
def _whole(tokens: float, seconds: float, concentration: float) -> float:
    """The part of a row's log evidence that does not depend on its mix."""
    mix = lgamma(concentration) - lgamma(concentration + tokens)
    rate = lgamma(tokens + RATE_TOKENS) - (tokens + RATE_TOKENS) * log(seconds + RATE_SECONDS)
    return mix + rate - lgamma(RATE_TOKENS) + RATE_TOKENS * log(RATE_SECONDS)


@njit(cache=True, nogil=True)
def _kinship(a: Floats, b: Floats, prior: Floats) -> float:
    """The log of how much likelier two rows are if they are of one category than if of two."""
    tokens_a, tokens_b, concentration = a[1:].sum(), b[1:].sum(), prior.sum()
    scale_a, scale_b = 1 / max(tokens_a / MOST_TOKENS, 1), 1 / max(tokens_b / MOST_TOKENS, 1)
    tokens_a, tokens_b, seconds_a, seconds_b = tokens_a * scale_a, tokens_b * scale_b, a[0] * scale_a, b[0] * scale_b
    total = _whole(tokens_a + tokens_b, seconds_a + seconds_b, concentration)
    total -= _whole(tokens_a, seconds_a, concentration) + _whole(tokens_b, seconds_b, concentration)
    for sound in range(1, len(a)):
        if a[sound] > 0 and b[sound] > 0:
            x, y, z = a[sound] * scale_a, b[sound] * scale_b, prior[sound]
            total += lgamma(x + y + z) - lgamma(x + z) - lgamma(y + z) + lgamma(z)
    return total


def kinships(these: Floats, those: Floats, prior: Floats) -> Floats:
    """Of each of these rows with each of those."""
    pairs = np.divmod(np.arange(len(these) * len(those)), len(those))
    return _paired(these, those, *pairs, prior).reshape(len(these), len(those))


def paired_kinships(these: Floats, those: Floats, prior: Floats) -> Floats:
    return _paired(these, those, np.arange(len(these)), np.arange(len(those)), prior)


@njit(cache=True, nogil=True)
def _paired(these: Floats, those: Floats, this: Ints, that: Ints, prior: Floats) -> Floats:
    out = np.empty(len(this))
    for pair in range(len(this)):
        out[pair] = _kinship(these[this[pair]], those[that[pair]], prior)
    return out


@njit(cache=True, nogil=True)
def group_rows(rows: Floats, owner: Ints, prior: Floats, bias: float) -> Ints:
    """Join the most akin rows while their kinship plus `bias` is positive, and label each with a row of its group.

    Rows with different owners are never joined, where 0 is no owner.
    """
    rows, owner, size = rows.copy(), owner.copy(), len(rows)
    parent = np.arange(size)
    kinship = np.full((size, size), -np.inf)
    first, stop = 0, size  # the rows whose kinships are out of date
    while size:
        for a in range(first, stop):
            for b in range(a if stop - first > 1 else size):
                allowed = a != b and parent[b] == b and (owner[a] == owner[b] or owner[a] * owner[b] == 0)
                kinship[a, b] = kinship[b, a] = _kinship(rows[a], rows[b], prior) if allowed else -np.inf
        a, b = divmod(int(np.argmax(kinship)), size)
        if kinship[a, b] + bias <= 0:
            break
        for c in range(rows.shape[1]):
            rows[a, c] += rows[b, c]
        for c in range(size):
            kinship[b, c] = kinship[c, b] = -np.inf
            if parent[c] == b:
                parent[c] = a
        owner[a] = max(owner[a], owner[b])
        first, stop = a, a + 1
    return parent


@njit(cache=True, nogil=True)
def change_points(cells: Floats, prior: Floats, cost: float, longest: int) -> Ints:
    """Number the cells by piece, for the most evidence at a `cost` for each piece, with no category known."""
    best = np.zeros(len(cells) + 1)
    previous = np.zeros(len(cells) + 1, np.int64)
    row, terms, concentration = np.empty(cells.shape[1]), np.empty(cells.shape[1]), prior.sum()
    empty = np.array([lgamma(z) if z > 0 else 0.0 for z in prior])
    for stop in range(1, len(cells) + 1):
        best[stop], tokens, mix = -np.inf, 0.0, 0.0
        for sound in range(len(row)):
            row[sound], terms[sound] = 0, empty[sound]
        for start in range(stop - 1, max(stop - longest, 0) - 1, -1):
            row[0] += cells[start, 0]
            for sound in range(1, len(row)):
                if cells[start, sound] > 0:
                    row[sound] += cells[start, sound]
                    tokens += cells[start, sound]
                    term = lgamma(row[sound] + prior[sound])
                    mix, terms[sound] = mix + term - terms[sound], term
            score = best[start] + mix + _whole(tokens, row[0], concentration) - cost
            if score > best[stop]:
                best[stop], previous[stop] = score, start
    piece, stop = np.zeros(len(cells), np.int64), len(cells)
    while stop:
        for cell in range(previous[stop], stop):
            piece[cell] = previous[stop]
        stop = previous[stop]
    return piece
