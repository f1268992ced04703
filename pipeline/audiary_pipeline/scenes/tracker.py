"""Keeps the recent scenes, which cover their time with no holes, and reports every change to them.

The edges of those in the window may still move. The rest may only change category, until they too are summed up in
their category's past.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from msgspec import Struct, field

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.events import Event, SceneEnded, SceneEvent, SceneRevised, SceneStarted, SceneWithdrawn
from audiary_pipeline.ids import UNKNOWN, NewId
from audiary_pipeline.papers.spectral import label_runs
from audiary_pipeline.saving import Format, Parts
from audiary_pipeline.scenes import cutting, evidence
from audiary_pipeline.scenes.categories import Categories, Category, SavedCategories
from audiary_pipeline.scenes.rows import Columns, SparseRow
from audiary_pipeline.sounds.decoder import Span

Events = list[Event[float]]
CELL_SECONDS = 5.0  # seconds in a cell, the step of a scene's edges. Higher is faster, and coarser
MOST_FIXED = 40  # scenes before the window that may still change category. Higher revises further back
FIXED_SECONDS = 12 * 3600.0  # seconds for which they may. Higher does the same


FORMAT = Format("scenes", SavedCategories)


class Scene(Struct):
    id: int
    start: float
    category: int
    settled: SparseRow = field(default_factory=SparseRow)  # its part before the window


class SceneTracker:
    def __init__(self, new_id: NewId) -> None:
        self.categories = Categories()
        self.columns = Columns([])
        self._new_id = new_id
        self._fixed: list[Scene] = []  # before the window, so their edges no longer move
        self._scenes: list[Scene] = []  # of the window
        self._known: dict[int, SparseRow] = {}  # all of each category but the present scene
        self._layout: tuple[Floats, Floats] | None = None  # the same as rows, and the prior that they give
        self._gaps: list[tuple[float, float]] = []
        self.since = 0.0  # the start of the window

    @property
    def present(self) -> Scene | None:
        return self._scenes[-1] if self._scenes else None

    @property
    def earliest(self) -> float:
        """The first time that an event may yet mention."""
        return (self._fixed + self._scenes)[0].start if self._scenes else self.since

    def use(self, columns: Columns) -> None:
        """Lay rows out for another set of sounds, and for those of the past."""
        tallies = [*(it.past for it in self.categories.values()), *(it.settled for it in self._fixed + self._scenes)]
        sounds = set(columns.sounds.tolist()).union(*(it.tokens for it in (*tallies, *self._known.values())))
        self.columns, self._layout = Columns(sounds), None

    def skip(self, start: float, end: float) -> None:
        """A gap. A scene goes on through it, but it must not pass for quiet."""
        if self._scenes or start > self.since:
            self._gaps.append((start, end))
        else:
            self.since = end

    def move_sounds(self, moves: Mapping[int, Mapping[int, float]]) -> None:
        self.categories.move_sounds(moves)
        for tally in (*(scene.settled for scene in self._fixed + self._scenes), *self._known.values()):
            tally.move(moves)

    def _rows(self, spans: Sequence[Span], edges: Floats) -> Floats:
        rows = self.columns.of_spans(spans, edges[:-1], edges[1:])
        for start, end in self._gaps:
            rows[:, 0] = np.maximum(rows[:, 0] - np.diff(edges.clip(start, end)), 0)
        return rows

    def _cells(self, spans: Sequence[Span], first: Scene | None, end: float, most: int = 0) -> tuple[Floats, Floats]:
        """Their edges and rows, from the start of a scene. The first takes in all but the last `most`."""
        since = max(first.start, self.since) if first else self.since
        grid = CELL_SECONDS * np.arange(since // CELL_SECONDS + 1, np.ceil(end / CELL_SECONDS))
        edges = np.concatenate([[since], grid[-most:], [end]])
        cells = self._rows(spans, edges)
        if first and first.start < since:
            cells[0] += self.columns.of_tallies([first.settled])[0]
            edges[0] = first.start
        return edges, cells

    def recut(self, spans: Sequence[Span], now: float, passages: Floats, traits: Floats | None) -> Events:
        """Cut and categorise the window afresh. With `traits` of each column's sound, categorise by their means."""
        edges, cells = self._cells(spans, self._scenes[0] if self._scenes else None, now)
        ids, past, owner = self.categories.past(self.columns, [(it.category, it.settled) for it in self._fixed])
        prior = evidence.prior_mix(np.vstack([past, cells]))
        first = cutting.cut_scenes(cells, past, owner, prior, passages)
        rows = np.add.reduceat(cells, first)
        if traits is None:
            cluster = cutting.categorise(rows, past, owner, prior, passages)
        else:
            cluster = cutting.categorise_by_traits(np.vstack([past, rows]), traits)

        # An id goes to the cluster with most of its seconds, but always follows its category's past if it has one.
        pooled = len(ids) - len(self._fixed)
        scene_of_cell = np.searchsorted(first, np.arange(len(cells)), side="right") - 1
        had = np.array([UNKNOWN, *(scene.category for scene in self._scenes)])[self._covering(edges[:-1]) + 1]
        category, merged = self.categories.adopt(
            np.append(cluster[: len(ids)], cluster[len(ids) + scene_of_cell]),
            np.append(ids, had),
            np.concatenate([np.full(pooled, 1e12), past[pooled:, 0], np.diff(edges)]),
            self._new_id,
            now,
        )
        heirs = {merge.category: merge.into for merge in merged}
        for scene in self._fixed + self._scenes:
            scene.category = heirs.get(scene.category, scene.category)

        said = self._states(now)
        for scene, id in zip(self._fixed, category[pooled:].tolist(), strict=False):
            scene.category = id
        first, _, category = label_runs(category[len(ids) :])
        self._replace(edges[first], category, now)
        self._take_stock(np.add.reduceat(cells, first))
        return [*merged, *_changes(said, self._states(now), now)]

    def _replace(self, starts: Floats, categories: Ints, now: float) -> None:
        """Give the window's new scenes the ids of the old ones that they overlap most."""
        old = self._scenes
        ends, old_edges = np.append(starts[1:], now), np.array([*(scene.start for scene in old), now])
        overlap = np.minimum(ends[:, None], old_edges[1:]) - np.maximum(starts[:, None], old_edges[:-1])
        ids: dict[int, int] = {}
        for pair in np.argsort(-overlap, axis=None, kind="stable")[: np.count_nonzero(overlap > 0)].tolist():
            new, scene = pair // len(old), old[pair % len(old)]
            if new not in ids and scene.id not in ids.values():
                ids[new] = scene.id
        self._scenes = [
            Scene(ids.get(new) or self._new_id("scene"), start, category)
            for new, (start, category) in enumerate(zip(starts.tolist(), categories.tolist(), strict=True))
        ]
        if old:
            self._scenes[0].settled = old[0].settled
        # Neighbours that have come to share a category are one scene.
        for index in range(len(self._fixed) - 1, -1, -1):
            earlier, later = (self._fixed + self._scenes)[index : index + 2]
            if earlier.category == later.category:
                later.start = earlier.start
                later.settled.add(self._fixed.pop(index).settled)

    def _take_stock(self, rows: Floats) -> None:
        """`rows` are those of the window's scenes."""
        self.categories.prune({scene.category for scene in self._fixed + self._scenes})
        self._known, self._layout = {}, None
        tallies = [(id, category.past) for id, category in self.categories.items()]
        tallies += [(scene.category, scene.settled) for scene in self._fixed]
        tallies += [
            (scene.category, self.columns.tally(row)) for scene, row in zip(self._scenes[:-1], rows, strict=False)
        ]
        for id, tally in tallies:
            self._known.setdefault(id, SparseRow()).add(tally)

    def _known_rows(self) -> tuple[Floats, Floats]:
        if self._layout is None:
            rows = self.columns.of_tallies(list(self._known.values()))
            self._layout = rows, evidence.prior_mix(rows)
        return self._layout

    def table(self) -> Floats:
        """The tokens of each sound in each category."""
        tokens = self._known_rows()[0][:, 1:]
        return tokens[tokens.any(axis=1)]

    def _states(self, now: float, end: float | None = None) -> dict[int, SceneEvent[float]]:
        scenes = self._fixed + self._scenes
        ends = [*(round(scene.start, 3) for scene in scenes), end][1:]
        return {
            scene.id: SceneRevised(
                time=now, scene=scene.id, start=round(scene.start, 3), end=end, category=scene.category
            )
            for scene, end in zip(scenes, ends, strict=True)
        }

    def watch(self, spans: Sequence[Span], now: float) -> Events:
        """Between refits, end the present scene if its last cells are of another category, or of a new one."""
        if not (present := self.present):
            return []
        recent = [span for span in spans if span.end > present.start]
        edges, cells = self._cells(recent, present, now, cutting.TAIL_CELLS[1] + cutting.SHORTEST)
        known, prior = self._known_rows()
        own = np.array([id == present.category for id in self._known], bool)
        found = cutting.cut_tail(cells, known[own].sum(axis=0), known[~own], prior)
        if not found:
            return []
        cut, rival = found
        others = [id for id in self._known if id != present.category]
        self._known.setdefault(present.category, SparseRow()).add(self.columns.tally(cells[:cut].sum(axis=0)))
        self._layout = None
        said = self._states(now)
        category = others[rival] if rival < len(others) else self.categories.create(self._new_id)
        self._scenes.append(Scene(self._new_id("scene"), float(edges[cut]), category))
        return _changes(said, self._states(now), now)

    def settle(self, spans: Sequence[Span], until: float) -> None:
        """These spans have left the window, which now starts at `until`."""
        count = self._covering(np.array([until]))[0] + 1
        edges = np.array([self.since, *(scene.start for scene in self._scenes[1:count]), until])
        for scene, row in zip(self._scenes, self._rows(spans, edges), strict=False):
            scene.settled.add(self.columns.tally(row))
        self._fixed += self._scenes[: count - 1]
        del self._scenes[: count - 1]
        while self._fixed and (len(self._fixed) > MOST_FIXED or self._fixed[0].start < until - FIXED_SECONDS):
            scene = self._fixed.pop(0)
            self.categories[scene.category].past.add(scene.settled)
        self.since = until
        self._gaps = [gap for gap in self._gaps if gap[1] > until]

    def close(self, spans: Sequence[Span], now: float) -> Events:
        """End the present scene, and sum them all up in their categories."""
        events = _changes(self._states(now), self._states(now, now), now)
        self.settle(spans, now)
        for scene in self._fixed + self._scenes:
            self.categories[scene.category].past.add(scene.settled)
        self._fixed, self._scenes = [], []
        return events

    def save(self) -> Parts:
        """The categories as they would be if the ended scenes were summed up in them."""
        known = self._known if self._scenes else {}
        categories = {id: Category(known.get(id, it.past), it.name) for id, it in self.categories.items()}
        return FORMAT.dump(SavedCategories(categories))

    def restore(self, parts: Parts, now: float) -> None:
        if saved := FORMAT.load(parts):
            self.categories.update(saved.categories)
        self.skip(0.0, now)

    def _covering(self, times: Floats) -> Ints:
        return np.searchsorted([scene.start for scene in self._scenes], times, side="right") - 1


def _changes(before: dict[int, SceneEvent[float]], after: dict[int, SceneEvent[float]], now: float) -> Events:
    events: Events = [SceneWithdrawn(time=now, scene=id) for id in before if id not in after]
    for id, state in after.items():
        was = before.get(id)
        if state != was:
            kind: type[SceneEvent[float]] = SceneRevised
            if state.end is None and not was:
                kind = SceneStarted
            elif state.end is not None and was and was.end is None:
                kind = SceneEnded
            events.append(kind(time=now, scene=id, start=state.start, end=state.end, category=state.category))
    return events
