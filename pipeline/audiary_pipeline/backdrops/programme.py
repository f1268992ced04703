"""Finds a *programme*: a backdrop whose content keeps changing, as that of a television, a radio or a playlist does.

Broadcasters avoid dead air, and fill it with music and effects. People pause, and so does what they do. Each half
second is therefore evidence for or against a programme. A running sum of it that stops at zero (Page's CUSUM) says both
that one has begun and when. A second sum finds its end. Neither looks at the level, which a programme may change.
"""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints, Records
from audiary_pipeline.backdrops.steps import MINUTE, STEP_SECONDS, SUSTAINED_TICKS

PAUSE_STEPS = 2  # still steps in a row that are a pause. Higher takes more conversations for a programme
# What a second adds to the evidence for a beginning. Speech alone gains while under one part in twenty of it is pause.
BEGINNING = (
    1.0,  # if it is sustained. Higher finds music sooner
    0.25,  # if it is broken, as speech is. Higher takes more conversations for a programme
    -5.0,  # in a pause. Higher does the same
)
SUSPECTED = 30.0  # evidence from which no new sounds are learned. Higher makes more sounds of a programme's start
CONVINCED = 120.0  # evidence that confirms a programme. Higher errs less often, and misses those with silences
# The three weights for an end. A programme has quiet passages, so it takes more pause to end one than to prevent one.
ENDING = (
    -0.5,  # if it is sustained. Higher ends a programme sooner, as do the next two
    -0.08,  # if it is broken
    1.0,  # in a pause
)
ENDED = 40.0  # evidence that ends a programme, about as many seconds of pause. Higher bridges longer silences
# The three weights for dating the start of a programme that is confirmed, when its pauses count for less against it.
HINDSIGHT = (
    1.0,  # if it is sustained. Higher dates the start earlier, as do the next two
    0.25,  # if it is broken
    -2.0,  # in a pause
)

# A drama has long silences, which the first sum never overcomes. Its music and effects show over a longer time.
DRAMA_STEPS = 10 * MINUTE  # steps that are judged together. Higher is surer, and finds a drama later
DRAMA_PAUSES = 0.1  # the greatest share of them in pauses. Higher takes a busy room for a television
DRAMA_SUSTAINED = 0.1  # the least share that is sustained. Higher misses more dramas, and mistakes less talk for one

# Without the room at rest to compare it with, a stream that seldom pauses may be the very thing to listen to, such as
# a recorded show or a walk through town. It then has to go on for much longer, with almost no long pause at all.
RELENTLESS_STEPS = 15 * MINUTE  # steps for which it must go on. Higher finds a programme later in such a stream
LONG_PAUSE_STEPS = 4  # still steps in a row that are a long pause. Higher takes more streams for a programme
RELENTLESS_PAUSES = 0.015  # the greatest share in long pauses. Higher takes a recorded show for a television


class Programme:
    def __init__(self) -> None:
        self.on = False
        self.evidence = 0.0  # for a beginning or, while it is on, for an end
        self.since = 0.0  # when that evidence began to gather

    def hear(self, steps: Records) -> None:
        gains = _gains(steps, ENDING if self.on else BEGINNING)
        for start, gain in zip(steps["start"].tolist(), gains.tolist(), strict=True):
            if not self.evidence:
                self.since = start - STEP_SECONDS * (PAUSE_STEPS - 1) * self.on
            self.evidence = max(self.evidence + gain, 0.0)

    def switch(self) -> None:
        self.on, self.evidence = not self.on, 0.0


def _paused(steps: Records, shortest: int = PAUSE_STEPS) -> Ints:
    """The steps of pause that each step proves. A pause is known once it has lasted, and then all of it counts."""
    still = steps["still"]
    return np.where(still == shortest, shortest, still > shortest)


def _gains(steps: Records, weights: tuple[float, float, float]) -> Floats:
    sustained, broken, pause = weights
    sounding = np.where(steps["unbroken"] >= SUSTAINED_TICKS, sustained, broken)
    gains: Floats = STEP_SECONDS * np.where(steps["still"], pause * _paused(steps), sounding)
    return gains


def beginning(steps: Records) -> float:
    """When the programme that is on in the last of these steps began."""
    return float(steps["start"][-1 - np.cumsum(_gains(steps, HINDSIGHT)[::-1]).argmax()])


def is_drama(steps: Records) -> bool:
    steps = steps[-DRAMA_STEPS:]
    if len(steps) < DRAMA_STEPS or _paused(steps).sum() > DRAMA_PAUSES * DRAMA_STEPS:
        return False
    return bool(np.count_nonzero(steps["unbroken"] >= SUSTAINED_TICKS) >= DRAMA_SUSTAINED * DRAMA_STEPS)


def is_relentless(steps: Records) -> bool:
    steps = steps[-RELENTLESS_STEPS:]
    return len(steps) == RELENTLESS_STEPS and bool(_paused(steps, LONG_PAUSE_STEPS).mean() <= RELENTLESS_PAUSES)
