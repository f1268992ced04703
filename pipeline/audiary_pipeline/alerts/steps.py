"""A *step* is what novelty is judged on: the latest few segments of a run, together."""

from typing import NamedTuple

import numpy as np

from audiary_pipeline.alerts.novelty import Distances, Routine
from audiary_pipeline.arrays import Floats
from audiary_pipeline.hearing.segments import Segments

HELD = 3  # segments in a step, if the run has as many. Higher is steadier, and alerts later
FAINT_DB = 9.0  # over the floor, under which a sound is not judged
DISTINCT_DB = 21.0  # over the floor, under which it is given the benefit of doubt
FAINTNESS = 0.06  # novelty taken off for each dB under that. Higher gives fewer alerts for faint sounds
BRIEFNESS = 0.1  # novelty taken off for each factor of e by which the held time is unfilled. Higher ignores more clicks


class Step(NamedTuple):
    segments: Segments  # of which its last is at `row`
    row: int
    start: float
    at: float
    run: int
    room: int
    place: int
    height: float
    on_air: float
    doubt: float
    audible: bool
    vector: Floats
    distances: Distances | None


def steps_of(earlier: Segments | None, segments: Segments, routine: Routine | None) -> tuple[list[Step], Segments]:
    """One for each segment, and what is `earlier` for the next call."""
    both = np.concatenate([segments[:1].repeat(HELD - 1) if earlier is None else earlier, segments])
    places = segments["place"][:, None]
    back = np.arange(HELD - 1, len(both))[:, None] - np.minimum(np.arange(HELD), places)
    fill = np.rint(both["fill"][back] * 10) * (np.arange(HELD) <= places)  # ticks, so that the mean is exact
    means = np.rint((fill[:, :, None] * both["vector"][back]).sum(axis=1) / fill.sum(axis=1, keepdims=True))
    height = both["height"][back].max(axis=1)
    doubt = FAINTNESS * np.minimum(height - DISTINCT_DB, 0) + BRIEFNESS * np.log(fill.sum(axis=1) / (10 * HELD))
    audible = segments["foreground"] & (height >= FAINT_DB)
    found = iter(routine.distances(means[audible]) if routine and audible.any() else [])
    own = (segments[name] for name in ("at", "run", "room", "place"))
    columns = both["start"][back[:, -1]], *own, height, segments["on_air"], doubt, audible
    distances = [next(found, None) if each else None for each in audible.tolist()]
    rows = zip(*(column.tolist() for column in columns), means, distances, strict=True)
    return [Step(segments, row, *each) for row, each in enumerate(rows)], both[1 - HELD :]
