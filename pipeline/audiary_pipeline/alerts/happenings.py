"""Unusual sounds that are not routine yet. A *happening* is one time that such a sound was heard, pauses and all."""

from dataclasses import dataclass

import numpy as np

from audiary_pipeline.alerts.routine import REFERENCE, References
from audiary_pipeline.arrays import Floats

MOST_STRANGERS = 32
MOST_REFERENCES = 48  # of each

STRANGER = np.dtype([*((name, REFERENCE[name]) for name in REFERENCE.names or ()), ("id", "i8"), ("times", "i8")])


@dataclass
class Happening:
    start: float
    last: float  # when it was last heard
    raised: float
    background_db: float  # before it began
    repeats: int = 0
    loud_seconds: float = 0.0  # since it was last raised


@dataclass(eq=False)
class Stranger:
    references: References
    times: int = 0  # happenings so far
    happening: Happening | None = None

    def distance(self, point: Floats) -> float:
        return float(((self.references["point"] - point) ** 2).sum(axis=1).min(initial=np.inf))

    def add(self, references: References) -> None:
        both = np.concatenate([self.references, references])
        self.references = both if len(both) <= MOST_REFERENCES else both[::2]


def flatten(strangers: list[Stranger]) -> References:
    records = np.zeros(sum(len(stranger.references) for stranger in strangers), STRANGER)
    owners = [(id, stranger.times) for id, stranger in enumerate(strangers) for _ in stranger.references]
    if owners:
        records["id"], records["times"] = np.array(owners).T
        for name in REFERENCE.names or ():
            records[name] = np.concatenate([stranger.references[name] for stranger in strangers])
    return records


def unflatten(records: References) -> list[Stranger]:
    parts = (records[records["id"] == id] for id in np.unique(records["id"]))
    return [Stranger(part[list(REFERENCE.names or ())].astype(REFERENCE), int(part["times"][0])) for part in parts]
