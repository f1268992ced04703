"""The engine: blocks of one source or of a place's rooms in, events out.

Invariants:
- The events depend on the samples alone, never on how they are divided among calls or how long a refit takes.
- Anything slower than labelling happens on a *beat*, every ten seconds that are heard. A refit starts on one beat and
  takes effect on the next.
- The window never holds a long gap: before one, everything is refitted and settles into the memory. A source
  that is heard in *visits* is the exception, since it has a gap every few seconds.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import count
from typing import Literal

import msgspec

from audiary_pipeline import saving
from audiary_pipeline.alerts.tracker import AlertTracker
from audiary_pipeline.arrays import Floats
from audiary_pipeline.events import Alert, Event, Gap, Occurrence
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.hearing.embedding import Tagger
from audiary_pipeline.hearing.rooms import Rooms
from audiary_pipeline.hearing.segments import OVER_SECONDS, Segments
from audiary_pipeline.ids import IdKind, NewId
from audiary_pipeline.scenes.story import Story
from audiary_pipeline.settings import EngineSettings, Room
from audiary_pipeline.sounds import edits, joining
from audiary_pipeline.sounds.learner import Learner
from audiary_pipeline.sounds.lessons import lesson_of
from audiary_pipeline.sounds.model import Verdicts
from audiary_pipeline.sounds.refit import Learned, refit
from audiary_pipeline.sounds.schedule import Pending, Schedule
from audiary_pipeline.units import BEAT_TICKS, SEGMENT_TICKS, TICKS_PER_SECOND

Events = list[Event[float]]

LONG_GAP_SECONDS = 60.0  # seconds of a gap that end the scene and empty the window. Higher bridges longer outages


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
        rooms: Sequence[Room] = (),
    ) -> None:
        """`submit` is like `Executor.submit` and runs refits; with none they run in place. `saved` is from `save`.

        The engine of a place has `rooms`, and is fed ticks only.
        """
        self._settings, self.rooms = settings, rooms or [Room(None, settings.calibration_db)]
        self._counters: dict[str, count[int]] = defaultdict(lambda: count(1))
        self.tagger, self.needs_samples = tagger, tagger is not None
        self._front = FrontEnd(with_samples=self.needs_samples)
        self._hearing = Rooms(len(self.rooms), tagger)
        self._sounds = Learner(settings, new_id or self._count, tagger, self.rooms)
        self._story = Story(self._sounds, new_id or self._count)
        self._in_visits = False  # if so, scenes are cut from the visits
        self._alerts = AlertTracker(settings, self._sounds)
        self._sounding: dict[int, tuple[float, int]] = {}  # for a room, when its latest segment was heard, and its run
        self._heard_ticks = 0
        self._settled_ticks = 0  # ticks that had been heard when the window was last empty
        self._refits = Schedule(settings.window_minutes, submit)
        if saved:
            self._restore(saving.decode(saved))

    @property
    def seconds(self) -> float:
        """Stream time, gaps included."""
        return self._hearing.seconds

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
    def going_on(self) -> list[Occurrence[float]]:
        """The occurrences that have begun and not ended, as far as they surely go."""
        return self._sounds.occurrences(self._sounds.reporter.open, scored=False)

    @property
    def backdrop(self) -> Occurrence[float] | None:
        span = self._sounds.reporter.backdrop
        return self._sounds.occurrences([span], scored=False)[0] if span else None

    @property
    def playing(self) -> Collection[str | None]:
        """The rooms in which a programme is on. That of a lone source is None."""
        return self._sounds.playing

    @property
    def undecided_since(self) -> float:
        return self._sounds.undecided_since

    def last_heard(self, sounds: Collection[int], before: float, least_db: float) -> float:
        """When the window last holds one of these sounds as the background, at this level or more. Else 0."""
        return min(self._sounds.last_heard(sounds, before, least_db), before)

    def last_settled(self, sounds: Collection[int]) -> float:
        """The same for what has left the window, at any level."""
        return max((sound.last_heard for id, sound in self._sounds.catalogue.items() if id in sounds), default=0.0)

    def hear_in_visits(self, longest_pause: float) -> None:
        """Call before feeding a recorder's short files. Scenes then go on through gaps of up to this many seconds."""
        self._in_visits, self._story.visits.longest_pause = True, longest_pause

    def foresee(self, ticks: Floats) -> None:
        """Show a recording's first seconds before feeding them, so that a sound at its very start is no background."""
        self._hearing.foresee(ticks if ticks.ndim == 3 else ticks[:, None])

    def feed(self, samples: Floats) -> Events:
        """Take any number of 16 kHz mono samples. Waits if a refit is due and late."""
        return self.feed_ticks(self._front.push(samples))

    def feed_ticks(self, ticks: Floats) -> Events:
        """The same for a caller that runs `FrontEnd` itself, `with_samples` if the engine `needs_samples`.

        A place's are [ticks, rooms, values], in step, with zeros for a room that was not heard.
        """
        events: Events = []
        ticks = ticks if ticks.ndim == 3 else ticks[:, None]
        while len(ticks):
            left = BEAT_TICKS - self._heard_ticks % BEAT_TICKS
            taken, ticks = ticks[:left], ticks[left:]
            self._heard_ticks += len(taken)
            events += self._story.visits.push(taken[:, 0], self.seconds) if self._in_visits else []
            self._alerts.push(taken)
            self._hear(self._hearing.push(taken), events)
            self._finish_runs(self._hearing.cut_until, events)
            if len(taken) == left:
                events += self._beat()
        return events

    def yield_to(self, danger: Alert[float]) -> None:
        """The guard has just raised this. Its sound is not reported as unusual too, and does not become routine."""
        self._alerts.yield_to(danger)

    def gap(self, seconds: float, reason: str) -> Events:
        """Skip time that was not heard, and report it. A long gap ends the scene."""
        if self._in_visits:
            events = self.pause() + self._story.visits.pause() + self._sounds.break_off(self._now)
        else:
            events = self.close() if seconds > LONG_GAP_SECONDS else self.pause()
        start = self._now
        self._hearing.skip(seconds)
        if not self._in_visits:
            self._story.scenes.skip(start, self._now)
        return [*events, Gap(time=start, start=start, end=self._now, reason=reason)]

    def pause(self) -> Events:
        """End the open occurrences at once, because the source went down. `gap` follows when its length is known."""
        events = self.feed_ticks(self._front.flush())
        self._hear(self._hearing.flush(), events)
        self._finish_runs(math.inf, events)
        return events + self._sounds.break_off(self._now, but_backdrop=True)

    def close(self) -> Events:
        """Refit once more, end all that is open, and empty the window. The engine may go on afterwards."""
        events = self.pause() + self._story.visits.close()
        if self._heard_ticks - self._settled_ticks >= SEGMENT_TICKS:
            self._refits.pending = None
            events += self._adopt(refit(self._sounds.snapshot(())), final=True)
            events += self._story.close(self._now)
            self._settled_ticks = self._heard_ticks
        self._sounds.settle(self.seconds)
        self._story.follow()
        return events

    def _hear(self, segments: Segments, events: Events) -> None:
        if not len(segments):
            return
        sounds = self._sounds
        sounds.keep(segments)
        columns = (segments[name].tolist() for name in ("room", "run", "at", "foreground"))
        heard = zip(*columns, self._alerts.score(segments), strict=True)
        taken = sounds.decoder.hear(segments)
        for room, run, at, foreground, scored in heard:
            self._finish_runs(at - 0.25, events)
            if self._sounding.get(room, (0, run))[1] != run:
                self._finish_run(room, events)
            self._sounding[room] = at, run
            next(taken)
            sounds.reporter.follow(sounds.decoder, events)
            if scored:
                self._alerts.add(scored, events)
            if not foreground:
                self._finish_run(room, events)

    def _finish_runs(self, now: float, events: Events) -> None:
        """Those that are known by now to be over, in the order in which that became known."""
        for at, room in sorted((at, room) for room, (at, _) in self._sounding.items()):
            if at + OVER_SECONDS < now + 0.01:
                self._finish_run(room, events)

    def _finish_run(self, room: int, events: Events) -> None:
        over = min(self._sounding.pop(room)[0] + OVER_SECONDS, self.seconds + 1 / TICKS_PER_SECOND)
        self._sounds.decoder.finish_run(room)
        self._sounds.reporter.follow(self._sounds.decoder, events)
        self._alerts.finish(room, over, events)

    def _beat(self) -> Events:
        now, sounding = self._now, self._sounding.keys()
        events = self._sounds.beat(now, sounding) + self._alerts.beat(now)
        if pending := self._refits.pending:
            self._refits.pending = None
            return events + self._adopt(pending.result(), final=False)
        events += self._story.watch(now)
        unready = not self._sounds.model or not (self._story.scenes.present or self._in_visits)
        if unready or self._refits.is_due(self._heard, self._sounds.unexplained_seconds):
            self._refits.begin(self._sounds.snapshot(sounding), self._heard)
        return events

    def _adopt(self, learned: Learned | None, *, final: bool) -> Events:
        now, sounds = self._now, self._sounds
        events = sounds.adopt(learned, now) + sounds.look_back(now, self._sounding.keys(), final=final)
        events += self._story.retell(now, self._heard, scenes=not self._in_visits, final=final)
        if not final:
            until = now - 60 * self._settings.window_minutes
            self._story.settle(until)
            sounds.settle(until)
            self._story.follow()
        return events

    def name(self, kind: Literal["sound", "category"], id: int, name: str | None) -> None:
        """What has a name is never dropped, nor merged with what has another. An id that was dropped is passed over."""
        if kind == "category":
            for categories in (self._story.scenes.categories, self._story.episodes.categories):
                if id in categories:
                    categories[id].name = name
        elif id in self._sounds.catalogue:
            edits.shape(self._sounds, id, self._now).name = name
            self._edited()

    def ignore(self, sound: int, ignored: bool = True) -> Events:
        """An ignored sound is still recognised, but is never key or unusual."""
        if sound in self._sounds.catalogue:
            edits.shape(self._sounds, sound, self._now).ignored = ignored
            self._edited()
        return self._story.rank(self._now, self._heard)

    def merge(self, sound: int, into: int) -> Events:
        return self._edited(edits.merge(self._sounds, sound, into, self._now))

    def forget(self, sound: int) -> Events:
        """Drop all that was learned of a sound. If it recurs, it is found again under a new id."""
        self._sounds.drop(sound)
        return self._edited()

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
        edits.correct(self._sounds, vector, (start, end), sound, wrong, self._now)
        return self._edited()

    def accept(self, vector: bytes, start: float, end: float, *, normal: bool = True) -> None:
        """The sound of the alert with this vector is normal here, or no longer is."""
        self._alerts.accept(vector, start, end, normal)

    def split(self, sound: int) -> tuple[list[int], Events]:
        """Part a sound, and return the new sounds. There are none if too little is known of it."""
        made, events = edits.split(self._sounds, sound, self._now)
        return made, self._edited(events)

    def detach(self, sound: int) -> bytes:
        """What `restore` needs, to undo the merge or the forgetting of this sound."""
        return edits.detach(self._sounds, sound)

    def restore(self, detached: bytes) -> Events:
        edits.restore(self._sounds, detached, self._now)
        return self._edited()

    def knows(self, sound: int) -> bool:
        """Whether it has anything left by which to recognise this sound."""
        takes, examples = self._sounds.takes, self._sounds.examples
        looks = sound in self._sounds.catalogue and self._sounds.catalogue[sound].looks
        return sound in takes["sound"] or sound in examples["sound"][~examples["wrong"]] or bool(looks)

    def classify(self, encoded: Sequence[bytes]) -> Verdicts:
        """What occurrences with these vectors would now be reported as."""
        return self._sounds.judge(list(encoded))

    def erase(self, start: float, end: float) -> Events:
        """Drop all that was kept from this stretch of stream time. Only the events returned may still mention it."""
        events = self.close() if end > min(self._story.scenes.earliest, self._sounds.window.since) else []
        events += self._story.visits.erase(start, end)
        edits.erase(self._sounds, start, end)
        self._alerts.erase(start, end)
        return self._edited(events)

    def take_in(self, other: "Engine", room: str) -> None:
        """Add all that a lone source has learned, which is now this room. Its stream is put after this one's.

        Nothing may be open in either.
        """
        offset = self.seconds
        joining.take_in(self._sounds, other._sounds, offset, self._hearing.runs)
        self._story.take_in(other._story)
        self._alerts.take_in(other._alerts, room, offset)
        self._heard_ticks = self._settled_ticks = max(self._heard_ticks, other._heard_ticks)
        self._hearing.runs += other._hearing.runs
        self._edited(self.gap(other.seconds, "joined"))

    def renumber(self, room: str) -> tuple[dict[int, int], dict[int, int]]:
        """Become the engine of one room that leaves. Returns the new id of each sound and of each category."""
        sounds = joining.renumber(self._sounds)
        self._alerts.keep_only(room)
        self._edited()
        return sounds, self._story.renumber()

    def _edited(self, events: Events | None = None) -> Events:
        self._refits.discard()
        self._sounds.outdate()
        self._story.follow()
        return events or []

    def _count(self, kind: IdKind) -> int:
        return next(self._counters[kind])

    def save(self) -> bytes:
        """All that was learned and the stream time. Nothing is open in an engine made from it."""
        parts = TIMES.dump(SavedTimes(self.seconds, self._heard, self._hearing.runs))
        return saving.encode(parts | self._sounds.save() | self._story.save() | self._alerts.save())

    def _restore(self, parts: saving.Parts) -> None:
        if times := TIMES.load(parts):
            self._hearing = Rooms(len(self.rooms), self.tagger, times.seconds, times.runs)
            self._heard_ticks = self._settled_ticks = round(times.heard * TICKS_PER_SECOND)
            self._refits.began = times.heard
        self._sounds.restore(parts, self._now)
        self._story.restore(parts, self._now)
        self._alerts.restore(parts)
