"""The named blocks of features that describe a stretch of sound.

A record (a segment, say) has some fields of its own, and then one field for each block that the engine computes. A
block that a record lacks, because it was made before that block existed, holds NaN.
"""

import hashlib
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np


class Block(NamedTuple):
    name: str
    width: int
    fingerprint: str  # features with different fingerprints are in different coordinates, and are never compared


def fingerprint(*recipe: Any) -> str:
    """A short digest of the texts and numbers that define a block. Retuning any of them changes it."""
    return hashlib.sha256(repr([np.asarray(part).tolist() for part in recipe]).encode()).hexdigest()[:12]


def record_type(fields: Iterable[tuple[Any, ...]], blocks: Iterable[Block]) -> np.dtype[np.void]:
    return np.dtype([*fields, *((block.name, "f4", (block.width,)) for block in blocks)], align=True)
