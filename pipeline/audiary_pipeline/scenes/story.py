"""From a place's sounds to key sounds, episodes, scenes, categories and sound groups: the papers' later steps."""

import numpy as np

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.events import Event
from audiary_pipeline.hearing.segments import BACKGROUND_SECONDS
from audiary_pipeline.ids import UNKNOWN, NewId
from audiary_pipeline.saving import Parts
from audiary_pipeline.scenes.episodes import EpisodeTracker
from audiary_pipeline.scenes.groups import sound_groups
from audiary_pipeline.scenes.rows import Columns
from audiary_pipeline.scenes.tracker import SceneTracker
from audiary_pipeline.scenes.visits import VisitTracker
from audiary_pipeline.sounds.decoder import Span
from audiary_pipeline.sounds.learner import Learner
from audiary_pipeline.sounds.ranking import rerank
from audiary_pipeline.vectors import MEL, SPECTRUM, STEPS

Events = list[Event[float]]

# Each tune becomes several sounds, and the next tune others. A change of tune is no change of activity, so scenes treat
# such *passages* as one. A sound's weight as a passage rises from 0 to 1 between each pair.
UNBROKEN = (0.8, 0.95)  # the share of a sound's time that follows another take with no pause
WANDERING = (0.2, 0.35)  # the deviation of the mel bands over its takes


class Story:
    def __init__(self, learner: Learner, new_id: NewId) -> None:
        self._learner, self._new_id = learner, new_id
        self.scenes, self.visits, self.episodes = SceneTracker(new_id), VisitTracker(new_id), EpisodeTracker(new_id)
        self._room = UNKNOWN  # the sound of the background when it was last at rest

    def watch(self, now: float) -> Events:
        """Between refits."""
        return self.scenes.watch(self._spans(), now)

    def retell(self, now: float, heard: float, *, scenes: bool, final: bool) -> Events:
        """After a refit."""
        self.follow()
        ids, catalogue = self.scenes.columns.sounds, self._learner.catalogue
        events = self.scenes.recut(self._spans(), now, self._passages(ids), self._traits(ids)) if scenes else []
        events += self.rank(now, heard)
        keys = [id for id, sound in catalogue.items() if sound.key]
        return events + self.episodes.report(self._occurrences(), keys, self.scenes.columns, now, final=final)

    def settle(self, until: float) -> None:
        if self.scenes.present and until > self.scenes.since:
            self.scenes.settle(self._spans(), until)

    def close(self, now: float) -> Events:
        return self.scenes.close(self._spans(), now)

    def follow(self) -> None:
        """Take in that sounds were merged, split, dropped or added."""
        learner = self._learner
        for moves in learner.moves:
            self.scenes.move_sounds(moves)
            self.episodes.categories.move_sounds(moves)
        learner.moves.clear()
        self.scenes.use(Columns(learner.catalogue))

    def rank(self, now: float, heard: float) -> Events:
        catalogue, ids = self._learner.catalogue, self.scenes.columns.sounds
        shown = np.array([id in catalogue and catalogue[id].announced for id in ids.tolist()])
        before = np.array([catalogue[id].group for id in ids[shown].tolist()], np.int64)
        groups = sound_groups(self.scenes.table()[:, shown], before, self._new_id)
        group_of = dict(zip(ids[shown].tolist(), groups.tolist(), strict=True))
        return rerank(catalogue, self._occurrences(), heard, group_of, self._learner.settings.key, now)

    def _occurrences(self) -> list[Span]:
        catalogue = self._learner.catalogue
        return [
            Span(start, it.end, it.sound)
            for start, it in sorted(self._learner.reporter.told.items())
            if it.sound in catalogue
        ]

    def _spans(self) -> list[Span]:
        """A backdrop replaces the background. A faint one counts as the room, so a fridge's cycles make no scenes."""
        learner = self._learner
        spans, catalogue = learner.spans(), learner.catalogue
        self._room = next((it.sound for it in reversed(learner.decoder.samples) if not it.height), self._room)
        for backdrop in filter(None, [*learner.reporter.backdrops, learner.reporter.backdrop]):
            faint = backdrop.sound in catalogue and catalogue[backdrop.sound].faint
            start, end = max(backdrop.start, learner.window.since), backdrop.end
            spans = [
                it for it in spans if not (it.start < end and start < it.end and it.sound == backdrop.sound and faint)
            ]
            spans = [it for it in spans if it.parts or it.foreground or not start <= it.start < end]
            times = np.arange(start, end, BACKGROUND_SECONDS).tolist() if faint else []
            spans += [Span(time, time + 0.5, self._room, foreground=False) for time in times]
        spans.sort(key=lambda span: span.start)
        return [
            it if it.sound in catalogue else Span(it.start, it.end, UNKNOWN, foreground=it.foreground) for it in spans
        ]

    def _members(self, ids: Ints) -> Floats:
        """For each of these sounds, the share of its time that each take has."""
        takes = self._learner.takes
        member = (takes["sound"] == ids[:, None]) * takes["seconds"] * (ids != UNKNOWN)[:, None]
        shares: Floats = member / np.maximum(member.sum(axis=1, keepdims=True), 1e-9)
        return shares

    def _passages(self, ids: Ints) -> Floats:
        takes, member = self._learner.takes, self._members(ids)
        mel = takes["vector"][:, MEL] / np.float32(STEPS)
        deviation = np.sqrt(np.maximum((member @ mel**2 - (member @ mel) ** 2).mean(axis=1), 0))
        weights: Floats = np.interp(member @ takes["unbroken"], UNBROKEN, (0, 1)) * np.interp(
            deviation, WANDERING, (0, 1)
        )
        return weights

    def _traits(self, ids: Ints) -> Floats | None:
        """What stands for each sound in the 2008 paper's tables: its mean features, or each effect's confidence."""
        learner = self._learner
        if learner.settings.table == "acoustic":
            means: Floats = self._members(ids) @ learner.takes["vector"][:, SPECTRUM]
            return means - means[means.any(axis=1)].mean(axis=0) if means.any() else None
        if learner.settings.table != "effects":
            return None
        sounds = [learner.catalogue.get(id) for id in ids.tolist()]
        effects = [{} if not it else {it.name: 1.0} if it.name else it.effects for it in sounds]
        words = sorted({word for each in effects for word in each})
        return np.array([[each.get(word, 0.0) for word in words] for each in effects]) if words else None

    def take_in(self, other: "Story") -> None:
        self.scenes.categories.update(other.scenes.categories)
        self.episodes.categories.update(other.episodes.categories)

    def renumber(self) -> dict[int, int]:
        """Give each category a new id."""
        ids = {}
        for categories in self.scenes.categories, self.episodes.categories:
            for id in list(categories):
                ids[id] = self._new_id("category")
                categories[ids[id]] = categories.pop(id)
        return ids

    def save(self) -> Parts:
        return self.scenes.save() | self.visits.save() | self.episodes.save()

    def restore(self, parts: Parts, now: float) -> None:
        self.scenes.restore(parts, now)
        self.visits.restore(parts)
        self.episodes.restore(parts)
        self.follow()
