"""Lasting ids: where they come from, and how they pass from one clustering to the next."""

from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np

from audiary_pipeline.arrays import Floats, Ints

IdKind = Literal["sound", "scene", "category", "group"]
NewId = Callable[[IdKind], int]

UNKNOWN = 0  # in arrays, for "no id". Ids count up from 1.


def inherit(
    cluster: Ints, before: Ints, weight: Floats | None = None, seniority: Callable[[int], Any] = int
) -> tuple[Ints, dict[int, int]]:
    """Pass each id to the cluster that holds most of the items that had it.

    That cluster is the id's *heir*. Returns the id of each cluster, or UNKNOWN, and the merges. Where several ids have
    one heir, the least by `seniority` stays and the others are merged into it.
    """
    ids, column = np.unique(before, return_inverse=True)
    overlap = np.zeros((len(ids), cluster.max(initial=-1) + 1))
    np.add.at(overlap, (column, cluster), 1 if weight is None else weight)
    heirs = np.full(overlap.shape[1], UNKNOWN)
    merges = {}
    shares = dict(zip(ids.tolist(), overlap, strict=True))
    for id in sorted(shares.keys() - {UNKNOWN}, key=seniority):
        heir = shares[id].argmax()
        if heirs[heir] == UNKNOWN:
            heirs[heir] = id
        else:
            merges[id] = int(heirs[heir])
    return heirs, merges


def owners_by_name(names: Mapping[int, str | None]) -> dict[int, int]:
    """An *owner* number from 1 for each id. Only ids with one name share an owner, and only those may be joined."""
    numbers: dict[str | int, int] = {}
    return {id: numbers.setdefault(name or id, len(numbers) + 1) for id, name in names.items()}
