"""Information-theoretic co-clustering (section 3.2): scenes into categories and sounds into groups, at once.

A table is any (m, n) array of finite values that are not negative. Information is in bits. A row or column of
zeros says nothing, and joins the heaviest cluster.
"""

import math
from collections.abc import Iterable
from itertools import product
from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Ints

from .coclustering_kernels import descend
from .kmeans import far_apart, unit_rows
from .tables import joint_distribution

MAX_ITERATIONS = 100
TOLERANCE = 1e-4  # the share of the table's information that an iteration must gain
NO_INFORMATION = 1e-10  # bits: less is a rounding error


class Coclustering(NamedTuple):
    rows: Ints  # the category of each row
    columns: Ints  # the group of each column
    information: float  # I(S; E)
    losses: Floats  # I(S; E) - I(S*; E*) after each iteration (eq. 10)

    @property
    def kept(self) -> float:
        """I(S*; E*)."""
        return self.information - float(self.losses[-1])


def mutual_information(table: Floats) -> float:
    """Eq. 9."""
    joint = joint_distribution(table)
    return max(_entropy(joint.sum(axis=0)) + _entropy(joint.sum(axis=1)) - _entropy(joint), 0.0)


def _entropy(shares: Floats) -> float:
    shares = shares[shares > 0]
    return -float(np.sum(shares * np.log2(shares)))


def approximation(table: Floats, rows: Ints, columns: Ints) -> Floats:
    """The distribution q that a co-clustering puts in place of the table's (eq. 11)."""
    joint = joint_distribution(table)
    pooled = np.zeros((rows.max(initial=0) + 1, columns.max(initial=0) + 1))
    np.add.at(pooled, (rows[:, None], columns), joint)
    independent = np.outer(pooled.sum(axis=1), pooled.sum(axis=0))
    lift = pooled / np.where(independent > 0, independent, 1)
    q: Floats = lift[rows[:, None], columns] * np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return q


def bic(result: Coclustering, categories: int, groups: int, *, weight: float = 1.0) -> float:
    """Eq. 16, with lambda = `weight` m n. It is minus infinity if nothing is kept, as with one category or group."""
    if result.kept < NO_INFORMATION:
        return -math.inf
    m, n = len(result.rows), len(result.columns)
    return weight * m * n * math.log(result.kept / result.information) - _penalty(m, n, categories, groups)


def _penalty(m: int, n: int, categories: int, groups: int) -> float:
    return (n * categories * math.log(m) + m * groups * math.log(n)) / 2


def cocluster(
    table: Floats,
    categories: int,
    groups: int,
    *,
    rows: Ints | None = None,
    columns: Ints | None = None,
    starts: int = 1,
    seed: int = 0,
) -> Coclustering:
    """Put the rows in at most `categories` clusters and the columns in at most `groups` (Algorithm II).

    `rows` and `columns` are labels to start from, whose numbering is kept; -1, or a label past the count, marks an
    item to be placed. A side without them starts from far-apart items, and the best of `starts` tries is returned.
    """
    return _Problem(table, categories, groups, starts, seed).solve(categories, groups, rows, columns)


def cocluster_by_bic(
    table: Floats,
    *,
    categories: Iterable[int] = range(1, 11),
    groups: Iterable[int] = range(1, 11),
    weight: float = 1.0,
    starts: int = 1,
    seed: int = 0,
) -> Coclustering:
    """The co-clustering with the highest BIC over all pairs of counts (section 3.2.2), which the table's size caps.

    A `weight` above 1 favours more clusters. One category is chosen only if no other count keeps any information.
    """
    m, n = table.shape
    row_counts = sorted({min(count, max(m, 1)) for count in categories})
    column_counts = sorted({min(count, max(n, 1)) for count in groups})
    problem = _Problem(table, row_counts[-1], column_counts[-1], starts, seed)
    best, best_score = problem.solve(row_counts[0], column_counts[0]), -math.inf
    if problem.information < NO_INFORMATION:
        return best
    for counts in product(row_counts, column_counts):
        # Keeping all the information scores minus the penalty, so these counts cannot win.
        if min(counts) == 1 or -_penalty(m, n, *counts) <= best_score:
            continue
        result = problem.solve(*counts)
        if (score := bic(result, *counts, weight=weight)) > best_score:
            best, best_score = result, score
    return best


def _roots(table: Floats) -> Floats:
    """Rows whose cosine distance is Hellinger's between the table's rows. Unlike KL, it is finite on sparse ones."""
    return unit_rows(np.sqrt(table))


class _Side:
    """The rows of a distribution, and far-apart starts for up to `most` clusters of them."""

    def __init__(self, joint: Floats, most: int, starts: int, seed: int) -> None:
        self.joint = np.ascontiguousarray(joint)
        self.mass = self.joint.sum(axis=1)
        self.most, self.starts, self.seed = most, starts, seed
        self.likeness: list[Floats] = []  # for each try, of every row to the centres in the order chosen

    def start(self, count: int, attempt: int, given: Ints | None) -> Ints:
        if given is not None:
            if given.shape != self.mass.shape:
                raise ValueError(f"{len(given)} starting labels for {len(self.mass)} items")
            placed = (given >= 0) & (given < count)
            if self.mass[placed].any():
                return self.fill(np.where(placed, given, -1).astype(np.intp), count)
        if not self.likeness:
            roots = _roots(self.joint)
            drawn = np.random.default_rng(self.seed).choice(len(roots), self.starts - 1, p=self.mass)
            for first in [np.argmax(self.mass), *drawn]:
                self.likeness.append(roots @ roots[far_apart(roots, self.most, first=int(first), weights=self.mass)].T)
        labels: Ints = np.argmax(self.likeness[attempt][:, :count], axis=1)
        return labels

    def fill(self, labels: Ints, count: int) -> Ints:
        """Start each empty cluster from the row that the others fit worst."""
        for empty in np.flatnonzero(np.bincount(labels + 1, minlength=count + 1)[1:] == 0):
            centres = _roots((labels == np.arange(count)[:, None]) @ self.joint)
            misfit = self.mass * (1 - (_roots(self.joint) @ centres.T).max(axis=1))
            if misfit.max() > NO_INFORMATION:
                labels[misfit.argmax()] = empty
        return labels

    def finish(self, labels: Ints) -> Ints:
        return np.where(self.mass > 0, labels, np.argmax(np.bincount(labels, self.mass)))


class _Problem:
    """A table, with the work that all pairs of counts share."""

    def __init__(self, table: Floats, categories: int, groups: int, starts: int, seed: int) -> None:
        if min(categories, groups, starts) < 1:
            raise ValueError("there must be at least one category, group and start")
        self.joint = joint_distribution(table)
        self.information = mutual_information(self.joint)
        self.rows = _Side(self.joint, categories, starts, seed)
        self.columns = _Side(self.joint.T, groups, starts, seed)
        self.starts = starts

    def solve(
        self, categories: int, groups: int, rows: Ints | None = None, columns: Ints | None = None
    ) -> Coclustering:
        if not self.rows.mass.any():
            return Coclustering(
                np.zeros(len(self.joint), np.intp), np.zeros(len(self.joint.T), np.intp), 0, np.zeros(1)
            )
        results = []
        for attempt in range(self.starts):
            new_rows = self.rows.start(categories, attempt, rows)
            new_columns = self.columns.start(groups, attempt, columns)
            joint, kept = np.empty((categories, groups)), np.empty(MAX_ITERATIONS)
            tolerance = TOLERANCE * self.information * math.log(2)
            done = descend(self.joint, self.columns.joint, new_rows, new_columns, joint, kept, tolerance)
            losses = self.information - kept[:done] / math.log(2)
            results.append(
                Coclustering(self.rows.finish(new_rows), self.columns.finish(new_columns), self.information, losses)
            )
        return max(results, key=lambda result: result.kept)
