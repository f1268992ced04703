"""The whole method as published, from the features of segments to categories of episodes.

Every segment is compared with every other, so time and memory grow with the square of the length.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.features import layout
from audiary_pipeline.papers import spectral, tables
from audiary_pipeline.papers.coclustering import Coclustering, cocluster_by_bic
from audiary_pipeline.papers.episodes import Episodes, find_episodes
from audiary_pipeline.papers.key_sounds import PAPER, importance, select_key, sound_statistics
from audiary_pipeline.settings import KeySettings
from audiary_pipeline.units import SEGMENT_TICKS, STEP_TICKS, TICKS_PER_SECOND

STEP = STEP_TICKS / TICKS_PER_SECOND
LEAD_IN = (SEGMENT_TICKS - STEP_TICKS) / 2 / TICKS_PER_SECOND  # a label stands for the middle of its segment
MOST_CATEGORIES = 10
MOST_GROUPS = 20  # the paper tries up to one group for each sound, but it had at most 16 sounds


class Occurrences(NamedTuple):
    """In order of time. Sounds are numbered from 0, as they first occur."""

    start: Floats
    end: Floats
    sound: Ints
    first: Ints  # each holds the segments `first:stop`
    stop: Ints


class Findings(NamedTuple):
    points: Floats  # the segments, standardised
    occurrences: Occurrences
    eigenvalues: Floats  # of all the segments, before any cluster is split again
    importance: Floats  # of each sound
    key: Ints  # sounds, best first
    episodes: Episodes
    table: Floats  # a row for each episode
    clusters: Coclustering  # of the table's rows and columns
    groups: Ints  # of each sound


def standardised(segments: Floats) -> Floats:
    """The 58 values of each segment's statistics, scaled so that no unit dominates a distance."""
    values = np.hstack([segments[:, part][:, : layout.FEATURES] for part in (layout.MEAN, layout.DEVIATION)])
    centred = values - values.mean(axis=0, dtype=float)
    deviations = centred.std(axis=0)
    scaled: Floats = (centred / np.where(deviations > 1e-6, deviations, np.inf)).astype(np.float32)
    return scaled


def find_occurrences(labels: Ints, times: Floats) -> Occurrences:
    """Smooth the labels of segments that begin at `times`, and join their runs. Neither reaches over a gap."""
    breaks = np.flatnonzero(np.diff(times) > STEP * 1.5) + 1
    smooth = np.concatenate([spectral.smooth_labels(part) for part in np.split(labels, breaks)])
    first = np.union1d(spectral.label_runs(smooth)[0], breaks)
    stop = np.append(first[1:], len(labels))
    _, earliest, sound = np.unique(smooth[first], return_index=True, return_inverse=True)
    start, end = times[first] + LEAD_IN, times[stop - 1] + LEAD_IN + STEP
    return Occurrences(start, end, np.argsort(np.argsort(earliest))[sound], first, stop)


def categorise(table: Floats, *, fewest: int = 1, most: int = MOST_CATEGORIES, starts: int = 1) -> Coclustering:
    return cocluster_by_bic(table, categories=range(fewest, most + 1), groups=range(1, MOST_GROUPS + 1), starts=starts)


def time_shares(found: Occurrences, start: Floats, end: Floats) -> Floats:
    return tables.time_share_table(found.start, found.end, found.sound, start, end, columns=found.sound.max() + 1)


def discover(
    segments: Floats,
    times: Floats,
    *,
    key: KeySettings = PAPER,
    table: Literal["time-share", "acoustic", "effects"] = "time-share",
    confidences: Floats | None = None,
    affinity: Callable[[Floats], Floats] = spectral.local_affinity,
    progress: Callable[[int], None] = lambda count: None,
) -> Findings:
    """Run all steps on one or more rows of `segment_statistics`, which begin at `times` seconds.

    The `effects` table needs a row of `confidences` for each segment. `progress` is told of segments as they get
    their final label.
    """
    splits: list[spectral.Split] = []

    def watch(split: spectral.Split) -> None:
        splits.append(split)
        progress(split.points if split.clusters == 1 else 0)

    points = standardised(segments)
    found = find_occurrences(spectral.recursive_clustering(points, affinity=affinity, watch=watch), times)
    statistics = sound_statistics(found.start, found.end, found.sound)
    scores = importance(statistics, key)
    key_sounds = select_key(scores, statistics.duration, len(segments) * STEP, eta=key.eta)
    episodes = find_episodes(found.start, found.end, found.sound, key_sounds)

    rows = shares = time_shares(found, episodes.start, episodes.end)
    first, stop = found.first[episodes.first], found.stop[episodes.stop - 1]
    if table == "acoustic":
        rows = tables.acoustic_table(points[:, : layout.FEATURES], first, stop)
    elif table == "effects":
        if confidences is None:
            raise ValueError("the effects table needs confidences")
        rows = tables.effect_table(confidences, first, stop)
    clusters = categorise(rows)
    groups = (clusters if rows is shares else categorise(shares)).columns  # no other table has a column for each sound
    return Findings(points, found, splits[0].eigenvalues, scores, key_sounds, episodes, rows, clusters, groups)
