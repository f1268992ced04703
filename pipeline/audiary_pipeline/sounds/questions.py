"""Picks the occurrences whose true names would teach the model most. Numba is not loaded.

An answer also settles the occurrences that are like it. So the best question is typical of many doubtful ones, and
unlike those that were already asked.
"""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints, Mask
from audiary_pipeline.sounds.model import SoundModel

NEIGHBOURS = 8  # occurrences that an answer is taken to settle. Higher prefers common sounds to doubtful ones
MOST_ASKED = 1000  # of the most doubtful occurrences, that are considered. Higher is slower
LEAST_DOUBT = 0.1  # the chance of a wrong name, under which an occurrence is not worth asking about


def questions(
    model: SoundModel, vectors: Floats, sound: Ints, open: Mask, checked: Mask, count: int
) -> tuple[Ints, Floats]:
    """The places of the best among the `open` occurrences, and what each is worth. The `checked` have been answered."""
    doubt = np.where(open, 1 - model.sureness(vectors, sound), 0)
    asked = np.argsort(-doubt, kind="stable")[: min(MOST_ASKED, int((doubt >= LEAST_DOUBT).sum()))]
    if not len(asked):
        return asked, doubt[asked]
    points = model.space.points(vectors).astype(np.float32)
    rows = np.append(asked, np.flatnonzero(checked)[-MOST_ASKED:])
    distances = (points * points).sum(axis=1) - 2 * points[rows] @ points.T
    near = np.argpartition(distances, min(NEIGHBOURS, len(points) - 1), axis=1)[:, :NEIGHBOURS]
    doubt[near[len(asked) :]] /= 4
    chosen, worths = [], []
    for _ in range(min(count, len(asked))):
        worth = doubt[asked] * doubt[near[: len(asked)]].sum(axis=1)
        chosen.append(asked[best := worth.argmax()])
        worths.append(worth[best])
        doubt[near[best]] /= 4
        doubt[asked[best]] = 0
    return np.array(chosen), np.array(worths)
