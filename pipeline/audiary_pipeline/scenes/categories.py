"""The categories of scenes, or of episodes: their ids, and each one's *past*, the sum of its older stretches."""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct, field

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.events import CategoryMerged
from audiary_pipeline.ids import UNKNOWN, NewId, inherit, owners_by_name
from audiary_pipeline.scenes.rows import Columns, SparseRow

MOST_CATEGORIES = 40  # past which the smallest unnamed ones go. Higher keeps rare activities, and is slower


class Category(Struct):
    past: SparseRow = field(default_factory=SparseRow)
    name: str | None = None


class SavedCategories(Struct):
    categories: dict[int, Category]


class Categories(dict[int, Category]):
    def past(self, columns: Columns, more: Sequence[tuple[int, SparseRow]] = ()) -> tuple[Ints, Floats, Ints]:
        """The id, row and owner of each category that has a past, and then of `more` stretches of known category."""
        pasts = [*((id, category.past) for id, category in self.items() if category.past.seconds), *more]
        owners = owners_by_name({id: category.name for id, category in self.items() if category.name})
        rows = columns.of_tallies([tally for _, tally in pasts])
        return (
            np.array([id for id, _ in pasts], np.int64),
            rows,
            np.array([owners.get(id, 0) for id, _ in pasts], np.int64),
        )

    def adopt(
        self, cluster: Ints, before: Ints, weight: Floats, new_id: NewId, now: float
    ) -> tuple[Ints, list[CategoryMerged[float]]]:
        """The category of each row, from its cluster and the category that it had."""
        heirs, merges = inherit(cluster, before, weight, lambda id: (not self[id].name, id))
        events: list[CategoryMerged[float]] = []
        for id, into in merges.items():
            if self[id].name in (None, self[into].name):
                self[into].past.add(self.pop(id).past)
                events.append(CategoryMerged(time=now, category=id, into=into))
        for heir in np.unique(cluster[heirs[cluster] == UNKNOWN]):
            heirs[heir] = self.create(new_id)
        return heirs[cluster], events

    def create(self, new_id: NewId) -> int:
        id = new_id("category")
        self[id] = Category()
        return id

    def prune(self, present: set[int]) -> None:
        """Drop the unnamed categories that nothing is in, and the smallest if there are too many."""
        spare = [id for id, category in self.items() if not category.name and id not in present]
        for id in sorted(spare, key=lambda id: self[id].past.seconds):
            if len(self) > MOST_CATEGORIES or not self[id].past.seconds:
                del self[id]

    def move_sounds(self, moves: Mapping[int, Mapping[int, float]]) -> None:
        for category in self.values():
            category.past.move(moves)
