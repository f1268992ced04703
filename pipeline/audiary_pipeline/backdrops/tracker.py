"""Keeps one source's backdrops: which is on, what is known of each, and the events that follow.

Invariants:
- At most one is on. A programme takes the place of a steady one, which cannot be followed under it.
- What it says of segments changes only on a beat, so the size of the blocks cannot change it.
"""

from collections.abc import Callable

import numpy as np
from msgspec import Struct

from audiary_pipeline.arrays import Floats, Mask
from audiary_pipeline.backdrops import looks, programme, words
from audiary_pipeline.backdrops.backdrop import MARGIN_DB, Backdrop, Spell
from audiary_pipeline.backdrops.looks import Look, Looks
from audiary_pipeline.backdrops.masking import Masking
from audiary_pipeline.backdrops.room import Hum, Room
from audiary_pipeline.backdrops.steps import MINUTE, Steps
from audiary_pipeline.events import BackdropEnded, BackdropStarted, Event, Occurrence, SoundDiscovered, SoundMerged
from audiary_pipeline.hearing.embedding import Embedder
from audiary_pipeline.hearing.floor import FINE_BANDS
from audiary_pipeline.hearing.segments import ACOUSTIC, Segments
from audiary_pipeline.ids import NewId
from audiary_pipeline.levels import decibels
from audiary_pipeline.saving import Format, Parts
from audiary_pipeline.settings import EngineSettings

Events = list[Event[float]]

EXAMPLE_STEPS = 6  # steps in a backdrop's picture
FAINT_DB = 12.0  # dB over the room from which a steady backdrop makes a scene. Higher ignores light rain too


class SavedBackdrops(Struct):
    looks: list[Look]
    room: list[float] | None
    room_known: bool
    room_db: float
    levels: list[float]


FORMAT = Format("backdrops", SavedBackdrops, made_from=[ACOUSTIC])


class BackdropTracker:
    def __init__(
        self, settings: EngineSettings, new_id: NewId, is_named: Callable[[float], bool], embedder: Embedder | None
    ) -> None:
        """`is_named` says whether nearly all that was heard since a time is one sound that the user has named."""
        self._is_named, self._embedder = is_named, embedder
        self.looks = Looks()
        self.present: Backdrop | None = None
        self.recent: list[Backdrop] = []  # those that the window may still hold, with the present one last
        self._settings, self._new_id = settings, new_id
        self._steps, self._room, self._masking = Steps(), Room(), Masking()
        self._programme, self._hum = programme.Programme(), Hum()
        self._suspect: Backdrop | None = None
        self._room_db = 0.0  # A-weighted, when it was last at rest
        self._free = 0.0  # the time since which no backdrop has been on
        self._beat = 0.0  # the time of the last beat
        self._unmeasured = 0  # steps of the present backdrop since it was last measured

    @property
    def playing(self) -> bool:
        """Whether a programme is on or suspected."""
        return any(it and not it.steady for it in (self.present, self._suspect))

    @property
    def ceiling(self) -> Floats | None:
        """The power in each band that a tick must pass to be foreground."""
        it = self.present
        return 10 ** ((it.loud + MARGIN_DB) / 10) if it and it.end == np.inf else None

    def sift(self, segments: Segments) -> Segments:
        """Leave out the samples of the background during a programme, since they would all differ."""
        surely_on = self._programme.on and not self._programme.evidence
        return segments.compress(segments["foreground"]) if surely_on else segments

    @property
    def undecided_since(self) -> float | None:
        """The start of the time that may yet be reported as a backdrop or as masked."""
        times = self._masking.since, self._suspect.start if self._suspect else None
        return min((time for time in times if time is not None), default=None)

    @property
    def open(self) -> Occurrence[float] | None:
        """The backdrop that goes on, as far as it surely did at the last beat."""
        if not (it := self.present):
            return None
        sound = it.look.sound if it.look else None
        return Occurrence(start=it.start, end=self._sure_until(self._beat), sound=sound, level=self._level(it))

    def spells(self) -> list[Spell]:
        found = []
        for it in filter(None, (*self.recent, self._suspect)):
            if it.steady and it.loudest < self._room_db + FAINT_DB:
                found.append(Spell(it.start, it.end, None))
            elif it.look:
                found.append(Spell(it.start, it.end, it.look.sound))
        return found

    def above(self, segments: Segments) -> Floats:
        """The dB by which each segment's loudest tick passes its backdrop's loud level, by band. Infinite with none."""
        above = np.full((len(segments), FINE_BANDS), np.inf, np.float32)
        for it in self.recent:
            inside = it.holds(segments)
            above[inside] = it.above(segments[inside])
        return above

    def drowned(self, segments: Segments) -> Mask:
        """Which segments hold only their backdrop. Under a steady one, the samples of the background are spared."""
        drowned = np.zeros(len(segments), bool)
        for it in self.recent:
            drowned |= it.drowns(segments)
        return drowned

    def held(self, segments: Segments) -> Mask:
        """Which segments no sound may be learned from, since they may hold some of a backdrop."""
        held = np.zeros(len(segments), bool)
        for it in filter(None, (*self.recent, self._suspect)):
            held |= it.drowns(segments) if it.steady else it.holds(segments)
        return held

    def push(self, ticks: Floats, start: float) -> None:
        """Take the ticks up to the next beat at most. The first is at this stream time."""
        if self._settings.backdrops.enabled:
            self._steps.push(ticks, start)

    def beat(self, now: float) -> Events:
        if not len(new := self._steps.take()):
            return []
        self._beat, minute, events = now, self._steps.last(MINUTE), []
        self._room.hear(minute, len(new), self._steps.base)
        self._programme.hear(new)
        if self._programme.on:
            if self._programme.evidence >= programme.ENDED:
                events += self._end(self._programme.since, now)
                self._programme.switch()
        else:
            if self._programme.evidence < programme.SUSPECTED:
                self._masking.learn(new)
            ended = self._hum.hear(self._room, self._steps.base, new, self._free)
            if ended is not None and self.present:
                self.present.end = min(self.present.end, ended)
            if self._hum.since is None and minute["still"][-1] >= len(new):
                self._room_db = float(new["loudest"].min())
            events += self._look_out(now)
            # A steady one's end waits while a programme is suspected, since that may have taken its place sooner.
            if self.present and self.present.end < now and not self.playing:
                events += self._end(now, now)
        if self.present:
            events += self._follow(self.present, len(new), now)
            if self._embedder and self.present.look and self._sure_until(now) == now:
                events += words.listen(self.present.look, self._embedder, now)
        horizon = now - 2 * 60 * self._settings.window_minutes
        self.recent = [it for it in self.recent if it.end > horizon]
        return events

    def _look_out(self, now: float) -> Events:
        """Suspect a backdrop, or be convinced of it."""
        found, steps = self._programme, self._steps.since(self._free)
        lasting = now - 60 * self._settings.backdrops.minutes
        self._suspect = None
        drama = self._room.known and found.evidence > 0 and programme.is_drama(steps)
        if drama or found.evidence >= programme.SUSPECTED:
            if self._room.known or programme.is_relentless(steps):
                start = max(min(found.since, programme.beginning(steps)), self._free)
                self._suspect = self._unless_named(Backdrop(round(start, 3), steady=False))
                proven = found.evidence >= programme.CONVINCED and found.since <= lasting
                if self._suspect and (proven or (drama and start <= lasting)):
                    found.switch()
                    self._hum.since = None
                    return self._begin(self._suspect, now)
        elif self._hum.since is not None and not self.present:
            self._suspect = self._unless_named(Backdrop(round(max(self._hum.since, self._free), 3), steady=True))
            if self._suspect and self._suspect.start <= lasting:
                return self._begin(self._suspect, now)
            if self._suspect:
                self._suspect.measure(self._steps.last(MINUTE))
        return []

    def _unless_named(self, it: Backdrop) -> Backdrop | None:
        """A named dog that barks for ten minutes is still the dog, and its rules and reports must see it."""
        if not self._is_named(it.start):
            return it
        trial = Backdrop(it.start, it.steady)
        trial.measure(self._steps.since(it.start))
        return it if self.looks.nearest(trial.traits, steady=it.steady) else None

    def _begin(self, it: Backdrop, now: float) -> Events:
        events = self._end(it.start, now)
        it.start, it.known = max(it.start, self._free), now
        steps = self._steps.since(it.start)
        it.measure(steps)
        self.present, self._suspect, self._unmeasured = it, None, 0
        self.recent.append(it)
        traits = it.traits
        it.look = self.looks.nearest(traits, steady=it.steady)
        if not it.look:
            self.looks.make_room()
            it.look = Look(self._new_id("sound"), it.steady, traits.tolist(), 0.0, it.start, now)
            self.looks.append(it.look)
            profile = looks.profile(it.loud, self._room.level, now - it.start, self._level(it), steady=it.steady)
            latest = steps[-EXAMPLE_STEPS:]
            example = looks.example(latest["peak"], float(latest["start"][0]))
            events.append(SoundDiscovered(time=now, sound=it.look.sound, profile=profile, example=example))
        it.look.add(traits, len(steps) / MINUTE, now)
        if self._masking.masks(it.loudest, self._room_db):
            self._masking.begin(it.start)
        started = BackdropStarted(time=now, start=it.start, end=None, sound=it.look.sound, level=self._level(it))
        return [*events, started]

    def _follow(self, it: Backdrop, count: int, now: float) -> Events:
        """Measure it again after each minute in which it surely went on."""
        self._unmeasured += count
        until = self._sure_until(now)
        if self._unmeasured < MINUTE or now - until > programme.ENDED / 2:
            return []
        it.measure(self._steps.last(MINUTE))
        self._unmeasured = 0
        events: Events = []
        if it.look:
            it.look.add(it.traits, 1.0, until)
            events += self._join_twin(it.look, now)
        masked = self._masking.masks(it.loudest, self._room_db)
        if masked:
            self._masking.begin(max(now - 60, it.start))
        return events + self._masking.report(until, now, over=not masked)

    def _sure_until(self, now: float) -> float:
        doubted = self._programme.on and self._programme.evidence
        return round(min(self._programme.since if doubted else now, self.present.end if self.present else now), 3)

    def _end(self, end: float, now: float) -> Events:
        if not (it := self.present):
            return []
        it.end = self._free = round(max(min(end, it.end), it.start), 3)
        self.present, sound = None, it.look.sound if it.look else None
        events = self._masking.report(it.end, now, over=True)
        events.append(BackdropEnded(time=now, start=it.start, end=it.end, sound=sound, level=self._level(it)))
        return events

    def _join_twin(self, look: Look, now: float) -> Events:
        """Merge a look with a known one that it has grown to resemble, since its first minutes may have misled."""
        twin = self.looks.nearest(np.array(look.traits), steady=look.steady, but=look)
        if not twin or twin.sound == look.sound:
            return []
        kept, gone = sorted((look, twin), key=lambda it: (not it.pinned, it.sound))
        if gone.pinned:
            return []
        kept.add(np.array(gone.traits), gone.minutes, gone.last_heard)
        self._replace(gone.sound, kept)
        return [SoundMerged(time=now, sound=gone.sound, into=kept.sound)]

    def _replace(self, sound: int, look: Look | None) -> None:
        self.looks[:] = [it for it in self.looks if it.sound != sound]
        for it in self.recent:
            if it.look and it.look.sound == sound:
                it.look = look

    def _level(self, it: Backdrop) -> float:
        return round(decibels(it.power) + self._settings.calibration_db, 1)

    def close(self, now: float) -> Events:
        """End the present one, and forget the latest minutes, since what is heard next does not follow them."""
        self._programme.hear(self._steps.take())
        events = self._end(self._sure_until(now), now)
        self._programme, self._hum, self._suspect, self._free = programme.Programme(), Hum(), None, now
        self._steps.clear()
        return events

    def pin(self, sound: int) -> None:
        """The user named, merged or ignored this sound, so its looks are never dropped."""
        for look in self.looks:
            look.pinned |= look.sound == sound

    def merge(self, sound: int, into: int) -> None:
        """Follow a merge that the user made."""
        for look in self.looks:
            if look.sound == sound:
                look.sound = into
        self.pin(into)

    def forget(self, sound: int) -> None:
        self._replace(sound, None)

    def erase(self, start: float, end: float) -> None:
        """Drop the looks that were heard only in this stretch, unless the user made them theirs."""
        for look in list(self.looks):
            if start <= look.first_heard and look.last_heard <= end and not look.pinned:
                self.forget(look.sound)
            elif start < look.last_heard <= end:
                look.last_heard = start
            if start < look.first_heard <= end:
                look.first_heard = start

    def save(self) -> Parts:
        room = None if self._room.level is None else self._room.level.tolist()
        counts = self._masking.counts.tolist()
        return FORMAT.dump(SavedBackdrops(list(self.looks), room, self._room.known, self._room_db, counts))

    def restore(self, parts: Parts, now: float) -> None:
        self._free = now
        if saved := FORMAT.load(parts):
            self.looks[:] = saved.looks
            self._room.level = None if saved.room is None else np.array(saved.room, np.float32)
            self._room.known, self._room_db = saved.room_known, saved.room_db
            self._masking.counts = np.array(saved.levels)
