"""Which sounds characterise a stream (section 2.3)."""

from typing import NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Ints

from ..settings import KeySettings

PAPER = KeySettings(alpha=1, beta=1, gamma=1, delta=1, eta=0.25)


class SoundStatistics(NamedTuple):
    """One value for each sound, as in the paper's Table 4. Times are in seconds."""

    sound: Ints
    occurrences: Ints
    duration: Floats  # of all its occurrences together
    length: Floats  # the mean of one occurrence
    deviation: Floats  # the standard deviation of that length


def sound_statistics(start: Floats, end: Floats, sound: Ints) -> SoundStatistics:
    """Sum up occurrences by sound, in order of id."""
    ids, index, counts = np.unique(sound, return_inverse=True, return_counts=True)
    lengths = end - start
    duration = np.bincount(index, lengths).astype(float)
    mean = duration / counts
    deviation = np.sqrt(np.bincount(index, (lengths - mean[index]) ** 2) / counts)
    return SoundStatistics(ids, counts, duration, mean, deviation)


def indicators(statistics: SoundStatistics, settings: KeySettings = PAPER) -> Floats:
    """A row for each sound, of its frequency, duration, length and variation indicators (eq. 5.1-5.4), in [0, 1]."""
    tolerated = settings.delta * np.where(statistics.length > 0, statistics.length, 1)
    return np.column_stack(
        [
            _closeness(statistics.occurrences.astype(float), settings.alpha),
            _closeness(statistics.duration, settings.beta),
            _closeness(statistics.length, settings.gamma),
            np.exp(-statistics.deviation / tolerated),
        ]
    )


def _closeness(values: Floats, factor: float) -> Floats:
    """How near each value is to `factor` times the mean. A measure on which all sounds agree punishes none."""
    if len(values) == 0 or values.std() <= 1e-9 * values.mean():
        return np.ones(len(values))
    closeness: Floats = np.exp(-0.5 * ((values - factor * values.mean()) / values.std()) ** 2)
    return closeness


def importance(statistics: SoundStatistics, settings: KeySettings = PAPER) -> Floats:
    """The product of each sound's indicators (eq. 6)."""
    product: Floats = indicators(statistics, settings).prod(axis=1)
    return product


def select_key(scores: Floats, duration: Floats, seconds: float, *, eta: float = PAPER.eta) -> Ints:
    """The indices of the top sounds, best first, that together last at most `eta` of the stream (eq. 7)."""
    ranked = np.lexsort((duration, -scores.round(12)))  # ties, which two sounds often are, go to the shorter
    return ranked[np.cumsum(duration[ranked]) <= eta * seconds]


def key_sounds(start: Floats, end: Floats, sound: Ints, seconds: float, settings: KeySettings = PAPER) -> Ints:
    """The ids of the key sounds, best first, among the occurrences of a stream that lasts `seconds` (eq. 5-7)."""
    statistics = sound_statistics(start, end, sound)
    scores = importance(statistics, settings)
    return statistics.sound[select_key(scores, statistics.duration, seconds, eta=settings.eta)]
