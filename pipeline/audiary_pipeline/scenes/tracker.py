"""Keeps the scenes of the window, which cover it with no holes, and reports every change to them."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from audiary_pipeline.events import Event, SceneEnded, SceneEvent, SceneRevised, SceneStarted, SceneWithdrawn
from audiary_pipeline.ids import NewId
from audiary_pipeline.papers.arrays import Floats, Ints
from audiary_pipeline.papers.coclustering import cocluster_by_bic
from audiary_pipeline.papers.spectral import label_runs
from audiary_pipeline.papers.tables import scale_columns
from audiary_pipeline.scenes import cutting, evidence
from audiary_pipeline.scenes.categories import Categories, Category
from audiary_pipeline.scenes.rows import Columns, Tally
from audiary_pipeline.sounds.spans import Span

Events = list[Event[float]]
CELL_SECONDS = 5.0
LIVE_CELLS = (5, 36)  # how long ago a boundary that is found between refits may lie
LIVE_COST = 4.0  # the log odds that it needs


class Scene(Struct):
    id: int
    start: float
    category: int


class SceneTracker:
    def __init__(self, new_id: NewId) -> None:
        self.categories = Categories()
        self.columns = Columns([])
        self._new_id = new_id
        self._scenes: list[Scene] = []
        self._known: dict[int, Tally] = {}  # each category's past and ended scenes
        self._layout: tuple[Floats, Floats] | None = None  # the same as rows, and the prior that they give
        self._gaps: list[tuple[float, float]] = []
        self.restart(0.0)

    def restart(self, seconds: float) -> None:
        self._since = seconds  # the start of the window
        self._before = Tally()  # the part of the first scene that lies before it

    @property
    def present(self) -> Scene | None:
        return self._scenes[-1] if self._scenes else None

    @property
    def earliest(self) -> float:
        """The first time that an event may yet mention."""
        return self._scenes[0].start if self._scenes else self._since

    def use(self, columns: Columns) -> None:
        """Lay rows out for another set of sounds."""
        self.columns, self._layout = columns, None

    def skip(self, start: float, end: float) -> None:
        """A short gap, which scenes go on through, but which must not pass for quiet."""
        self._gaps.append((start, end))

    def rename_sound(self, sound: int, into: int) -> None:
        self.categories.rename_sound(sound, into)
        for tally in (self._before, *self._known.values()):
            tally.rename(sound, into)

    def _rows(self, spans: Sequence[Span], edges: Floats) -> Floats:
        rows = self.columns.of_spans(spans, edges[:-1], edges[1:])
        for start, end in self._gaps:
            rows[:, 0] -= np.diff(edges.clip(start, end))
        return np.maximum(rows, 0)

    def _cells(self, spans: Sequence[Span], start: float, end: float) -> tuple[Floats, Floats]:
        """Their edges and rows. The first cell holds what has settled, if the first scene is among them."""
        since = max(start, self._since)
        grid = CELL_SECONDS * np.arange(since // CELL_SECONDS + 1, np.ceil(end / CELL_SECONDS))
        edges = np.concatenate([[since], grid, [end]])
        cells = self._rows(spans, edges)
        if start < since:
            cells[0] += self.columns.of_tallies([self._before])[0]
            edges[0] = start
        return edges, cells

    def recut(self, spans: Sequence[Span], now: float, traits: Floats | None) -> Events:
        """Cut and categorise the window afresh. With `traits` of each column's sound, categorise by their means."""
        old = self._scenes
        edges, cells = self._cells(spans, old[0].start if old else self._since, now)
        ids, past, owner = self.categories.past(self.columns)
        prior = evidence.prior_mix(np.vstack([past, cells]))
        first = cutting.cut_scenes(cells, past, owner, prior)
        rows = np.add.reduceat(cells, first)
        if traits is None:
            cluster = cutting.categorise(rows, past, owner, prior)
        else:
            tokens = np.vstack([past, rows])[:, 1:]
            means = tokens @ traits / np.maximum(tokens.sum(axis=1, keepdims=True), 1e-9)
            cluster = cocluster_by_bic(scale_columns(means) if traits.min(initial=0) < 0 else means).rows

        # Each cell votes for the category that it had. A category's past settles where the category goes.
        scene_of_cell = np.searchsorted(first, np.arange(len(cells)), side="right") - 1
        had = np.array([0, *(scene.category for scene in old)])[_covering(old, edges[:-1]) + 1]
        category, merged = self.categories.adopt(
            np.append(cluster[: len(ids)], cluster[len(ids) + scene_of_cell]),
            np.append(ids, had),
            np.append(np.full(len(ids), 1e12), np.diff(edges)),
            self._new_id,
            now,
        )
        for merge in merged:
            for scene in old:
                scene.category = merge.into if scene.category == merge.category else scene.category
        first, _, category = label_runs(category[len(ids) :])
        events = [*merged, *self._replace(edges[first], category, now)]

        self.categories.prune(set(category.tolist()))
        self._layout = None
        self._known = {id: Tally(it.past.seconds, dict(it.past.tokens)) for id, it in self.categories.items()}
        for id, row in zip(category[:-1].tolist(), np.add.reduceat(cells, first), strict=False):
            self._know(id, row)
        return events

    def _know(self, category: int, row: Floats) -> None:
        self._known.setdefault(category, Tally()).add(self.columns.tally(row))
        self._layout = None

    def _known_rows(self) -> tuple[Floats, Floats]:
        if self._layout is None:
            rows = self.columns.of_tallies(list(self._known.values()))
            self._layout = rows, evidence.prior_mix(rows)
        return self._layout

    def table(self) -> Floats:
        """The tokens of each sound in each category."""
        tokens = self._known_rows()[0][:, 1:]
        return tokens[tokens.any(axis=1)]

    def _replace(self, starts: Floats, categories: Ints, now: float) -> Events:
        """Give the new scenes the ids of the old ones that they overlap most."""
        old, said = self._scenes, {event.scene: event for event in self._states(SceneRevised, now)}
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
        events: Events = [SceneWithdrawn(time=now, scene=id) for id in said if id not in ids.values()]
        for index, state in enumerate(self._states(SceneRevised, now)):
            if state.scene not in said and state.end is None:
                events.append(self._states(SceneStarted, now)[index])
            elif state.scene in said and said[state.scene].end is None and state.end is not None:
                events.append(self._states(SceneEnded, now)[index])
            elif state != said.get(state.scene):
                events.append(state)
        return events

    def _states(self, kind: type[SceneEvent[float]], now: float, end: float | None = None) -> list[SceneEvent[float]]:
        edges = [*(round(scene.start, 3) for scene in self._scenes), end and round(end, 3)]
        return [
            kind(time=now, scene=scene.id, start=round(scene.start, 3), end=stop, category=scene.category)
            for scene, stop in zip(self._scenes, edges[1:], strict=True)
        ]

    def watch(self, spans: Sequence[Span], now: float) -> Events:
        """Between refits: end the present scene if its last cells are likelier to be of another category, or a new one."""
        if not (present := self.present):
            return []
        recent = next((i for i in range(len(spans), 0, -1) if spans[i - 1].end <= present.start), 0)
        edges, cells = self._cells(spans[recent:], present.start, now)
        cuts = np.arange(max(len(cells) - LIVE_CELLS[1], 1), len(cells) - LIVE_CELLS[0] + 1)
        if not len(cuts):
            return []
        heads = np.cumsum(cells, axis=0)[cuts - 1]
        tails = np.maximum(cells.sum(axis=0) - heads, 0)
        known, prior = self._known_rows()
        own = np.array([id == present.category for id in self._known], bool)
        others = [id for id in self._known if id != present.category]
        stay = evidence.paired_kinships(heads + known[own].sum(axis=0), tails, prior)
        odds = evidence.kinships(tails, np.vstack([known[~own], np.zeros(len(prior))]), prior) - stay[:, None]
        odds[:, -1] -= cutting.BIAS
        if odds.max() < LIVE_COST:
            return []
        rival = odds.max(axis=0).argmax()
        cut = cutting.likeliest_cut(odds[:, rival]) - 1
        self._know(present.category, heads[cut])
        category = others[rival] if rival < len(others) else self.categories.create(self._new_id)
        self._scenes.append(Scene(self._new_id("scene"), float(edges[cuts[cut]]), category))
        return [self._states(SceneEnded, now)[-2], self._states(SceneStarted, now)[-1]]

    def settle(self, spans: Sequence[Span], until: float) -> None:
        """These spans have left the window, which now starts at `until`."""
        count = _covering(self._scenes, np.array([until]))[0] + 1
        edges = np.array([self._since, *(scene.start for scene in self._scenes[1:count]), until])
        rows = self._rows(spans, edges)
        rows[0] += self.columns.of_tallies([self._before])[0]
        for scene, row in zip(self._scenes[: count - 1], rows, strict=False):
            self.categories.settle(scene.category, row, self.columns)
        del self._scenes[: count - 1]
        self._since, self._before = until, self.columns.tally(rows[-1])
        self._gaps = [gap for gap in self._gaps if gap[1] > until]

    def close(self, spans: Sequence[Span], now: float) -> Events:
        """End the present scene and settle everything."""
        events: Events = [*self._states(SceneEnded, now, now)[-1:]]
        if self._scenes:
            self.settle(spans, now)
            self.categories.settle(self._scenes.pop().category, self.columns.of_tallies([self._before]), self.columns)
        self.restart(now)
        return events

    def remembered(self) -> Categories:
        """The categories as they would be if the ended scenes had settled."""
        known = self._known if self._scenes else {}
        return Categories((id, Category(known.get(id, it.past), it.name)) for id, it in self.categories.items())


def _covering(scenes: Sequence[Scene], times: Floats) -> Ints:
    return np.searchsorted([scene.start for scene in scenes], times, side="right") - 1
