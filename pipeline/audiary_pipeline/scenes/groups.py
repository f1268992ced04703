"""Sound groups: the column clusters of the table of categories by sounds."""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.ids import UNKNOWN, NewId, inherit
from audiary_pipeline.papers.coclustering import cocluster


def sound_groups(table: Floats, before: Ints, new_id: NewId) -> Ints:
    """The group of each column, which is the one it had if the table says nothing of it."""
    heard = table.sum(axis=0) > 0
    if len(table) < 2 or not heard.any():
        return before
    # A group for each category's own sounds, and one more for those that they share.
    result = cocluster(table[:, heard], len(table), len(table) + 1, rows=np.arange(len(table)), starts=2)
    cluster = np.unique(result.columns, return_inverse=True)[1]
    heirs, _ = inherit(cluster, before[heard])
    groups = before.copy()
    groups[heard] = np.array([heir if heir != UNKNOWN else new_id("group") for heir in heirs.tolist()])[cluster]
    return groups
