"""A *pin* is a vector whose sound is given, not found. No refit moves it, so what it stands for cannot drift.

There are three kinds: an example that the user taught, an occurrence that the user corrected, and a take that was
*inherited* from an engine with fewer blocks of features. A pin may be narrower than today's vectors, and is then
compared on the blocks that it has.
"""

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints, Records
from audiary_pipeline.sounds.vectors import WIDEST

Pins = Records
PIN = np.dtype(
    [
        ("start", "f8"),
        ("end", "f8"),
        ("sound", "i8"),
        ("width", "i8"),  # of the part of `vector` that it has
        ("wrong", "?"),  # it is *not* that sound
        ("inherited", "?"),
        ("vector", "f4", (WIDEST,)),
    ],
    align=True,
)
TAUGHT = -np.inf  # the start of an example, which no stretch of the stream holds
MOST_OF_A_SOUND = 200  # past which the oldest corrections go
AVERAGED = 4  # the most pins whose mean stands for their sound. A mean is nearer to other takes than any one pin is


def pins_of(vectors: Floats, sound: int | Ints, start: float | Floats = TAUGHT, end: float | Floats = TAUGHT) -> Pins:
    pins = np.zeros(len(vectors), PIN)
    pins["start"], pins["end"], pins["sound"], pins["width"] = start, end, sound, vectors.shape[1]
    pins["vector"][:, : vectors.shape[1]] = vectors
    return pins


def distances(points: Floats, pins: Floats, group: Ints) -> Floats:
    """The squared distance from each point to each group of pins: to the nearest, or to the mean of the nearest few.

    Groups are numbered from 0, and pins are in order of group.
    """
    edges = np.searchsorted(group, np.arange(group.max(initial=-1) + 2))
    out = np.full((len(points), len(edges) - 1), np.inf, np.float32)
    _distances(np.ascontiguousarray(points, np.float32), np.ascontiguousarray(pins, np.float32), edges, out)
    return out


@njit(cache=True, nogil=True)
def _distances(points: Floats, pins: Floats, edges: Ints, out: Floats) -> None:
    squared, total = np.empty(len(pins), np.float32), np.empty(points.shape[1], np.float32)
    for row, point in enumerate(points):
        for pin in range(len(pins)):
            squared[pin] = 0
            for d in range(len(point)):
                squared[pin] += (point[d] - pins[pin, d]) ** 2
        for group in range(len(edges) - 1):
            first, stop = edges[group], edges[group + 1]
            total[:] = 0
            for count in range(1, min(AVERAGED, stop - first) + 1):
                pin = first + np.argmin(squared[first:stop])
                squared[pin], distance = np.inf, 0.0
                for d in range(len(point)):
                    total[d] += pins[pin, d]
                    distance += (point[d] - total[d] / count) ** 2
                out[row, group] = min(out[row, group], distance)
