"""Tables to co-cluster: a row for each scene, and a column for each sound, feature or effect."""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints


def time_share_table(
    start: Floats,
    end: Floats,
    column: Ints,
    scene_start: Floats,
    scene_end: Floats,
    *,
    columns: int,
) -> Floats:
    """The share of each scene's time that each sound takes (occ in eq. 15).

    Occurrences are in order of time and do not overlap, and `column` numbers their sounds from 0 to `columns` - 1.
    One that crosses a scene's edge counts for the part inside. Time in no occurrence is in no column.
    """
    first = np.searchsorted(end, scene_start, side="right")
    counts = np.maximum(np.searchsorted(start, scene_end) - first, 0)
    scene = np.repeat(np.arange(len(counts)), counts)
    occurrence = np.arange(len(scene)) + (first + counts - np.cumsum(counts))[scene]
    inside = np.minimum(end[occurrence], scene_end[scene]) - np.maximum(start[occurrence], scene_start[scene])
    table = np.zeros((len(counts), columns))
    np.add.at(table, (scene, column[occurrence]), inside)
    seconds = scene_end - scene_start
    return table / np.where(seconds > 0, seconds, 1)[:, None]


def scene_means(values: Floats, first: Ints, stop: Ints) -> Floats:
    """The mean of the rows `first:stop` of `values` for each scene, or zeros if it has none."""
    means = np.zeros((len(first), values.shape[1]))
    for scene in np.flatnonzero(stop > first):
        means[scene] = values[first[scene] : stop[scene]].mean(axis=0, dtype=float)
    return means


def scale_columns(table: Floats) -> Floats:
    """Stretch each column to run from 0 to 1 (2008, eq. 12). One that never varies becomes zeros."""
    raised = table - table.min(axis=0, initial=np.inf)
    span = raised.max(axis=0, initial=0)
    scaled: Floats = raised / np.where(span > 1e-12 * np.abs(table).max(axis=0, initial=0), span, np.inf)
    return scaled


def acoustic_table(features: Floats, first: Ints, stop: Ints) -> Floats:
    """Each scene's mean features, scaled by column (2008, III-C-1). `features` has a row per frame or segment."""
    table = scene_means(features, first, stop)
    table[stop > first] = scale_columns(table[stop > first])
    return table


def effect_table(confidences: Floats, first: Ints, stop: Ints) -> Floats:
    """Each scene's mean confidence in each effect (2008, III-C-2). `confidences` has a row per window, in [0, 1]."""
    return scene_means(confidences, first, stop)


def joint_distribution(table: Floats) -> Floats:
    """Scale a table to sum to 1 (eq. 15), unless it is all zeros."""
    joint = np.array(table, float, order="C")
    total = joint.sum()
    if not np.isfinite(total) or joint.min(initial=0) < 0:
        raise ValueError("a table must hold finite values that are not negative")
    joint /= total or 1.0
    return joint
