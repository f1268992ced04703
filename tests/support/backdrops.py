"""Synthetic backdrops, as samples for a `Place` to play."""

import numpy as np
from scipy.signal import butter, sosfilt

from audiary_pipeline.units import RATE
from support.place import band, pulsed, tone


def utterance(rng, seconds):
    voice = tone(rng, rng.uniform(100, 250), seconds, harmonics=4) + 0.5 * rng.standard_normal(int(seconds * RATE))
    return pulsed(voice, rng.uniform(2, 3), 0.6)


def programme(rng, seconds, speaker=(200, 6000), gain=0.01, swing_db=3):
    """Talk, tunes and effects with no pause between them, each at its own level."""
    items, length = [], 0
    while length < seconds * RATE:
        kind, lasts = rng.random(), rng.uniform(3, 8)
        if kind < 0.6:
            item = utterance(rng, lasts)
        elif kind < 0.8:
            item = tone(rng, rng.uniform(200, 900), lasts)
        else:
            item = band(rng, low := rng.uniform(200, 2000), 2 * low, lasts)
        items.append(item * 10 ** (rng.normal(0, swing_db) / 20))
        length += len(item)
    loudspeaker = butter(2, speaker, "band", fs=RATE, output="sos")
    return gain * sosfilt(loudspeaker, np.concatenate(items)[: int(seconds * RATE)])


def conversation(rng, seconds):
    """Turns of a few seconds, with the pauses that people leave."""
    turns, length = [], 0
    while length < seconds * RATE:
        turns += [0.02 * utterance(rng, rng.uniform(1, 6)), np.zeros(int(RATE * rng.lognormal(-0.5, 1)))]
        length += len(turns[-2]) + len(turns[-1])
    return np.concatenate(turns)[: int(seconds * RATE)]


def machine(rng, seconds, low=150, high=700, gain=0.002):
    return gain * np.resize(band(rng, low, high, 20), int(seconds * RATE))
