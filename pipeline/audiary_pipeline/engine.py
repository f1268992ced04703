"""The engine: blocks of one source in, events out.

Invariants:
- The events depend on the samples alone, never on how they are divided among calls or how long a refit takes.
- Anything slower than labelling happens on a *beat*, every ten seconds that are heard. A refit starts on one beat and
  takes effect on the next.
- The window never holds a long gap: before one, everything is refitted and settles into the memory. A source
  that is heard in *visits* is the exception, since it has a gap every few seconds.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import count, takewhile
from typing import Literal

import msgspec
import numpy as np

from audiary_pipeline import saving
from audiary_pipeline.alerts.tracker import AlertTracker
from audiary_pipeline.arrays import Floats
from audiary_pipeline.backdrops.looks import Look
from audiary_pipeline.backdrops.tracker import BackdropTracker
from audiary_pipeline.events import Alert, Event, Gap, Occurrence
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.hearing.embedding import Embedder, Tagger
from audiary_pipeline.hearing.segments import Segmenter, Segments
from audiary_pipeline.ids import UNKNOWN, IdKind, NewId
from audiary_pipeline.scenes.episodes import EpisodeTracker
from audiary_pipeline.scenes.groups import sound_groups
from audiary_pipeline.scenes.rows import Columns
from audiary_pipeline.scenes.tracker import SceneTracker
from audiary_pipeline.scenes.visits import VisitTracker
from audiary_pipeline.settings import EngineSettings
from audiary_pipeline.sounds import edits
from audiary_pipeline.sounds.labelling import Votes
from audiary_pipeline.sounds.lessons import lesson_of
from audiary_pipeline.sounds.passages import passage_weights
from audiary_pipeline.sounds.ranking import rerank
from audiary_pipeline.sounds.refit import Fit, refit
from audiary_pipeline.sounds.schedule import Pending, Schedule
from audiary_pipeline.sounds.tracker import SoundTracker
from audiary_pipeline.units import BEAT_TICKS, SEGMENT_TICKS, TICKS_PER_SECOND

Events = list[Event[float]]

LONG_GAP_SECONDS = 60.0  # seconds of a gap that end the scene and empty the window. Higher bridges longer outages
NAMED_SHARE = 0.75  # of a would-be backdrop, that one named sound must fill to prevent it. Higher gives more backdrops


class SavedTimes(msgspec.Struct):
    seconds: float  # stream time
    heard: float
    runs: int


TIMES = saving.Format("times", SavedTimes)


class Engine:
    """Not thread-safe: one thread calls everything."""

    def __init__(
        self,
        settings: EngineSettings,
        *,
        new_id: NewId | None = None,
        submit: Callable[..., Pending] | None = None,
        saved: bytes | None = None,
        tagger: Tagger | None = None,
    ) -> None:
        """`submit` is like `Executor.submit` and runs refits; with none they run in place. `saved` is from `save`."""
        self._settings = settings
        self._new_id = new_id or self._count
        self._counters: dict[str, count[int]] = defaultdict(lambda: count(1))
        self.tagger = tagger
        self._embedder = Embedder(tagger) if tagger else None
        self.needs_samples = tagger is not None
        self._front = FrontEnd(with_samples=self.needs_samples)
        self._segmenter = Segmenter(embedder=self._embedder)
        self.backdrops = BackdropTracker(settings, self._new_id, self._is_named, self._embedder)
        self._sounds = SoundTracker(settings, self._new_id, self.backdrops, tagger)
        self._scenes = SceneTracker(self._new_id)
        self._visits = VisitTracker(self._new_id)
        self._in_visits = False  # if so, `_visits` cuts the scenes, and `_scenes` rests
        self._episodes = EpisodeTracker(self._new_id)
        self._alerts = AlertTracker(settings, self._sounds.nearest, tagger)
        self._run = 0
        self._heard_ticks = 0
        self._settled_ticks = 0  # ticks that had been heard when the window was last empty
        self._refits = Schedule(settings.window_minutes, submit)
        if saved:
            self._restore(saving.decode(saved))

    @property
    def seconds(self) -> float:
        """Stream time, gaps included."""
        return self._segmenter.seconds

    @property
    def learning_seconds_left(self) -> float:
        return self._alerts.learning_seconds_left

    @property
    def _heard(self) -> float:
        return self._heard_ticks / TICKS_PER_SECOND

    @property
    def _now(self) -> float:
        return round(self.seconds, 3)

    @property
    def open_occurrence(self) -> Occurrence[float] | None:
        """The occurrence that goes on, as far as it surely does."""
        spans = self._sounds.spans
        return spans.occurrence(spans.open) if spans.open and spans.open.shown else None

    def last_heard(self, sounds: Collection[int], before: float, least_db: float) -> float:
        """When the window last holds one of these sounds, as an occurrence or as a background of that level. Else 0."""
        for span in reversed(self._sounds.spans.all()):
            counts = span.sound in sounds and span.start < before
            if counts and (span.shown or self._sounds.spans.occurrence(span).level >= least_db):
                return min(span.end, before)
        return 0.0

    def last_settled(self, sounds: Collection[int]) -> float:
        """The same for what has left the window, at any level."""
        return max((sound.last_heard for id, sound in self._sounds.catalogue.items() if id in sounds), default=0.0)

    def hear_in_visits(self, longest_pause: float) -> None:
        """Call before feeding a recorder's short files. Scenes then go on through gaps of up to this many seconds."""
        self._in_visits, self._visits.longest_pause = True, longest_pause

    def foresee(self, ticks: Floats) -> None:
        """Show a recording's first seconds before feeding them, so that a sound at its very start is no background."""
        self._segmenter.floor.foresee(ticks)

    def feed(self, samples: Floats) -> Events:
        """Take any number of 16 kHz mono samples. Waits if a refit is due and late."""
        return self.feed_ticks(self._front.push(samples))

    def feed_ticks(self, ticks: Floats) -> Events:
        """The same for a caller that runs `FrontEnd` itself, `with_samples` if the engine `needs_samples`."""
        events: Events = []
        while len(ticks):
            room = BEAT_TICKS - self._heard_ticks % BEAT_TICKS
            taken, ticks = ticks[:room], ticks[room:]
            self._heard_ticks += len(taken)
            self.backdrops.push(taken, self.seconds)
            events += self._visits.push(taken, self.seconds) if self._in_visits else []
            self._alerts.push(taken)
            self._hear(self._segmenter.push(taken), events)
            if len(taken) == room:
                events += self.backdrops.beat(self._now)
                self._segmenter.floor.ceiling = self.backdrops.ceiling
                self._scenes.follow(self.backdrops.spells())
                events += self._alerts.beat(self._now, playing=self.backdrops.playing) + self._beat()
        return events

    def yield_to(self, danger: Alert[float]) -> None:
        """The guard has just raised this. Its sound is not reported as unusual too, and does not become routine."""
        self._alerts.yield_to(danger)

    def gap(self, seconds: float, reason: str) -> Events:
        """Skip time that was not heard, and report it. A long gap ends the scene."""
        if self._in_visits:
            events = self.pause() + self._visits.pause() + self._close_backdrop()
        else:
            events = self.close() if seconds > LONG_GAP_SECONDS else self.pause()
        start = self.seconds
        self._segmenter.restart(start + seconds)
        if not self._in_visits:
            self._scenes.skip(round(start, 3), self._now)
        return [*events, Gap(time=round(start, 3), start=round(start, 3), end=self._now, reason=reason)]

    def pause(self) -> Events:
        """Close the open occurrence at once, because the source went down. `gap` follows when its length is known."""
        events = self.feed_ticks(self._front.flush())
        self._hear(self._segmenter.flush(), events)
        return events

    def close(self) -> Events:
        """Refit once more, end the open occurrence and scene, and empty the window. The engine may go on afterwards."""
        events = self.pause() + self._visits.close() + self._close_backdrop()
        if self._heard_ticks - self._settled_ticks >= SEGMENT_TICKS:
            events += self._refit_now(final=True)
            events += self._scenes.close(self._sounds.spans.ended, self._now)
            self._settle(self.seconds)
            self._settled_ticks = self._heard_ticks
        return events

    def _close_backdrop(self) -> Events:
        self._segmenter.floor.ceiling = None
        self._scenes.follow(self.backdrops.spells())
        return self.backdrops.close(self._now)

    def _hear(self, segments: Segments, events: Events) -> None:
        sifted = self.backdrops.sift(segments)
        if len(sifted) < len(segments):
            self._sounds.hear_programme(segments[~segments["foreground"]])
        if len(segments := sifted):
            labelled = self._sounds.hear(segments)
            for each, scored, at in zip(labelled, self._alerts.score(segments), segments["at"].tolist(), strict=True):
                if each.run != self._run:
                    self._finish_run(at, events)
                    self._run = each.run
                if scored:
                    self._alerts.add(scored, events)
                self._sounds.spans.add(each, events)
                self._refits.unknown += each.sound == UNKNOWN and not each.held
        if not self._segmenter.sounding:
            self._finish_run(self.seconds + 1 / TICKS_PER_SECOND, events)

    def _finish_run(self, latest: float, events: Events) -> None:
        self._alerts.finish(latest, events)
        self._sounds.spans.finish(events)

    def _beat(self) -> Events:
        self._sounds.beat(self._now)
        if pending := self._refits.pending:
            self._refits.pending = None
            return self._adopt(pending.result(), final=False)
        events = self._scenes.watch(self._sounds.spans.all(), self._now)
        unready = not self._sounds.labeller or not (self._scenes.present or self._in_visits)
        if unready or self._refits.is_due(self._heard):
            self._refits.begin(self._sounds.snapshot(sounding=self._segmenter.sounding), self._heard)
        return events

    def _refit_now(self, *, final: bool = False) -> Events:
        self._refits.pending = None
        self._sounds.outdate_metric()
        snapshot = self._sounds.snapshot(sounding=self._segmenter.sounding)
        return self._adopt(refit(snapshot) if snapshot else None, final=final)

    def _adopt(self, fit: Fit | None, *, final: bool) -> Events:
        now, sounds, scenes = self._now, self._sounds, self._scenes
        events = sounds.adopt(fit, now) if fit else []
        self._follow_sounds()
        if not self._in_visits and (final or self._heard_ticks - self._settled_ticks >= SEGMENT_TICKS):
            passages = passage_weights(sounds.takes, scenes.columns.sounds)
            events += scenes.recut(self._sounds.spans.all(), now, passages, self._traits())
        events += self._rank()
        keys = [id for id, sound in sounds.catalogue.items() if sound.key]
        events += self._episodes.report(sounds.spans.ended, keys, scenes.columns, now, final=final)
        if not final:
            self._settle(now - 60 * self._settings.window_minutes)
        return events

    def _settle(self, until: float) -> None:
        spans = self._sounds.settle(until)
        if spans and self._scenes.present:
            self._scenes.settle(spans, spans[-1].end)
        self._sounds.drop_surplus(until)
        self._follow_sounds()

    def _follow_sounds(self) -> None:
        """Tell the scenes of the sounds that were merged, dropped or added."""
        for moves in self._sounds.take_moves():
            self._scenes.move_sounds(moves)
            self._episodes.categories.move_sounds(moves)
        self._scenes.use(Columns(self._sounds.catalogue))

    def _is_named(self, since: float) -> bool:
        """Whether nearly all that has sounded since then has one name."""
        seconds: dict[str | None, float] = defaultdict(float)
        for span in takewhile(lambda span: span.end > since, reversed(self._sounds.spans.all())):
            sound = self._sounds.catalogue.get(span.sound)
            seconds[sound.name if sound else None] += span.foreground * (span.end - max(span.start, since))
        return any(name and time > NAMED_SHARE * sum(seconds.values()) for name, time in seconds.items())

    def _rank(self) -> Events:
        catalogue, ids = self._sounds.catalogue, self._scenes.columns.sounds
        shown = np.array([id in catalogue and catalogue[id].announced for id in ids.tolist()])
        before = np.array([catalogue[id].group for id in ids[shown].tolist()], np.int64)
        groups = sound_groups(self._scenes.table()[:, shown], before, self._new_id)
        group_of = dict(zip(ids[shown].tolist(), groups.tolist(), strict=True))
        return rerank(catalogue, self._sounds.spans.ended, self._heard, group_of, self._settings.key, self._now)

    def _traits(self) -> Floats | None:
        ids = self._scenes.columns.sounds
        if self._settings.table == "acoustic":
            return self._sounds.mean_features(ids)
        return self._sounds.catalogue.effects(ids) if self._settings.table == "effects" else None

    def name(self, kind: Literal["sound", "category"], id: int, name: str | None) -> None:
        """What has a name is never dropped, nor merged with what has another. An id that was dropped is passed over."""
        if kind == "category":
            for categories in (self._scenes.categories, self._episodes.categories):
                if id in categories:
                    categories[id].name = name
            return
        self.backdrops.pin(id)
        if id in self._sounds.catalogue:
            self._refits.discard()
            edits.shape(self._sounds, id).name = name
            self._sounds.rebuild()

    def ignore(self, sound: int, ignored: bool = True) -> Events:
        """An ignored sound is still recognised, but is never key or unusual."""
        self.backdrops.pin(sound)
        if sound in self._sounds.catalogue:
            self._refits.discard()
            edits.shape(self._sounds, sound).ignored = ignored
        return self._rank()

    def merge(self, sound: int, into: int) -> Events:
        self.backdrops.merge(sound, into)
        return self._edited(edits.merge(self._sounds, sound, into, self._now))

    def forget(self, sound: int) -> Events:
        """Drop all that was learned of a sound. If it recurs, it is found again under a new id."""
        self.backdrops.forget(sound)
        return self._edited(edits.forget(self._sounds, sound))

    def teach(
        self, examples: list[Floats] | bytes, name: str, *, heard: tuple[float, float] | None = None
    ) -> tuple[int, Events]:
        """Learn a sound, or add to the sound of that name, from recordings (16 kHz mono) or from their `lesson_of`.

        If they were `heard` in a stretch of this stream, erasing that stretch takes them too.
        """
        lesson = examples if isinstance(examples, bytes) else lesson_of(examples, self.tagger)
        id, events = edits.teach(self._sounds, lesson, name, self._now, heard)
        return id, self._edited(events)

    def correct(self, vector: bytes, start: float, end: float, *, sound: int | None, wrong: int | None) -> Events:
        """The occurrence with this vector is `sound`, or is not `wrong`. Giving neither takes that back."""
        return self._edited(edits.correct(self._sounds, vector, start, end, sound, wrong, self._now))

    def split(self, sound: int) -> tuple[list[int], Events]:
        """Part a sound, and return the new sounds. There are none if too little is known of it."""
        made, events = edits.split(self._sounds, sound, self._now)
        return made, self._edited(events)

    def detach(self, sound: int) -> bytes:
        """What `restore` needs, to undo the merge or the forgetting of this sound."""
        looks = [look for look in self.backdrops.looks if look.sound == sound]
        return msgspec.msgpack.encode((edits.detach(self._sounds, sound), looks))

    def restore(self, detached: bytes) -> Events:
        learned, looks = msgspec.msgpack.decode(detached, type=tuple[bytes, list[Look]])
        self.backdrops.looks.take_back(looks)
        return self._edited(edits.restore(self._sounds, learned, self._now))

    def knows(self, sound: int) -> bool:
        """Whether it has anything left by which to recognise this sound."""
        takes, pins = self._sounds.takes, self._sounds.pins
        looks = [look.sound for look in self.backdrops.looks]
        return sound in takes["sound"] or sound in pins["sound"][~pins["wrong"]] or sound in looks

    def classify(self, encoded: Sequence[bytes]) -> Votes:
        """What occurrences with these vectors would now be reported as."""
        return edits.classify(self._sounds, encoded)

    def accept(self, start: float, end: float) -> bool:
        """What raised the unusual alert about this stretch of stream time is normal. False if it is forgotten."""
        return self._alerts.accept(start, end)

    def erase(self, start: float, end: float) -> Events:
        """Drop all that was kept from this stretch of stream time. Only the events returned may still mention it."""
        events = self.close() if end > self._scenes.earliest else []
        events += self._visits.erase(start, end)
        self.backdrops.erase(start, end)
        edits.erase(self._sounds, start, end)
        self._alerts.erase(start, end)
        self._follow_sounds()
        return events + self._refit_now()

    def _edited(self, events: Events) -> Events:
        self._refits.discard()
        self._sounds.outdate_metric()
        self._follow_sounds()
        return events

    def _count(self, kind: IdKind) -> int:
        return next(self._counters[kind])

    def save(self) -> bytes:
        """All that was learned and the stream time. Nothing is open in an engine made from it."""
        parts = TIMES.dump(SavedTimes(self.seconds, self._heard, self._segmenter.runs))
        for tracker in (self.backdrops, self._sounds, self._scenes, self._visits, self._episodes, self._alerts):
            parts |= tracker.save()
        return saving.encode(parts)

    def _restore(self, parts: saving.Parts) -> None:
        if times := TIMES.load(parts):
            self._segmenter = Segmenter(times.seconds, times.runs, embedder=self._embedder)
            self._heard_ticks = self._settled_ticks = round(times.heard * TICKS_PER_SECOND)
            self._refits.began = times.heard
        self.backdrops.restore(parts, self._now)
        self._sounds.restore(parts)
        self._scenes.restore(parts, self._now)
        self._visits.restore(parts)
        self._episodes.restore(parts)
        self._alerts.restore(parts)
        self._follow_sounds()
