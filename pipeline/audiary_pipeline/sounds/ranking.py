"""Which sounds are key: eq. 5-7 of the 2005 paper, changed to hold when one kind of sound is split into several."""

from collections.abc import Mapping, Sequence

import numpy as np

from audiary_pipeline.arrays import Floats, Mask
from audiary_pipeline.events import Event, SoundRanked
from audiary_pipeline.papers.key_sounds import SoundStatistics, indicators, select_key
from audiary_pipeline.settings import KeySettings
from audiary_pipeline.sounds.catalogue import Catalogue
from audiary_pipeline.sounds.decoder import Span

DOUBT = 10.0  # occurrences at which a sound gets half its score. Higher keeps rarely heard sounds from being key
FEWEST = 3  # occurrences before a sound is ranked, so that strays set no standard. Higher finds key sounds later
IMPORTANCE_STEP = 0.1  # the change in importance, of 1, that is published. Higher sends fewer events


def rank(statistics: SoundStatistics, heard: float, settings: KeySettings) -> tuple[Floats, Mask]:
    """Each sound's importance, and whether it is key."""
    key = np.zeros(len(statistics.sound), bool)
    if not len(key):
        return np.zeros(0), key
    measures = np.column_stack([statistics.occurrences, statistics.duration, statistics.length])
    marks = indicators(statistics, settings)
    # Part of a key sound is no less key, so only more than is expected counts against a sound.
    marks[:, :3][measures < measures.mean(axis=0) * (settings.alpha, settings.beta, settings.gamma)] = 1
    scores = marks.prod(axis=1) * statistics.occurrences / (statistics.occurrences + DOUBT)
    # Eq. 7 is only a cap: a key sound must also be nearer to the best than to what is usually heard.
    key[select_key(scores, statistics.duration, heard, eta=settings.eta)] = True
    return scores, key & (scores >= (scores.max() + np.average(scores, weights=statistics.duration)) / 2 - 1e-9)


def rerank(
    catalogue: Catalogue,
    spans: Sequence[Span],
    heard: float,
    groups: Mapping[int, int],
    settings: KeySettings,
    now: float,
) -> list[Event[float]]:
    """Rank the sounds by their past and the window's `spans`, and report what changed."""
    sounds = {id: sound for id, sound in catalogue.items() if sound.announced}
    sums = {id: [it.count, it.seconds, it.squares] for id, it in sounds.items() if not it.ignored and not it.faint}
    for start, end, id in ((span.start, span.end, span.sound) for span in spans):
        if id in sums:
            count, seconds, squares = sums[id]
            sums[id] = [count + 1, seconds + end - start, squares + (end - start) ** 2]
    sums = {id: values for id, values in sums.items() if values[0] >= FEWEST}
    counts, total, square = np.array(list(sums.values()), float).reshape(-1, 3).T
    length = total / counts
    deviation = np.sqrt(np.maximum(square / counts - length**2, 0))
    statistics = SoundStatistics(np.array(list(sums)), counts.astype(int), total, length, deviation)
    scores, keys = rank(statistics, heard, settings)
    ranks = dict(zip(sums, zip(scores.round(2).tolist(), keys.tolist(), strict=True), strict=True))
    events: list[Event[float]] = []
    for id, sound in sounds.items():
        (importance, key), group = ranks.get(id, (0.0, False)), groups.get(id, sound.group)
        if (key, group) != (sound.key, sound.group) or abs(importance - sound.importance) >= IMPORTANCE_STEP:
            sound.key, sound.group, sound.importance = key, group, importance
            events.append(SoundRanked(time=now, sound=id, key=key, importance=importance, group=group or None))
    return events
