"""Holds one place's sounds: the memory, the model, the window, and the events that follow from changing them."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import takewhile
from operator import attrgetter

import numpy as np

from audiary_pipeline import events as e
from audiary_pipeline import vectors
from audiary_pipeline.arrays import Floats
from audiary_pipeline.hearing.embedding import Tagger
from audiary_pipeline.hearing.segments import BACKGROUND_SECONDS, Segments, segment_type
from audiary_pipeline.ids import UNKNOWN, NewId
from audiary_pipeline.levels import decibels
from audiary_pipeline.saving import Parts
from audiary_pipeline.settings import EngineSettings, Room
from audiary_pipeline.sounds import labels, migrating, portrait, spells
from audiary_pipeline.sounds.catalogue import MOST_SOUNDS, Catalogue, Sound
from audiary_pipeline.sounds.decoder import HINDSIGHT_LAG, LIVE_LAG, Decoder, Span
from audiary_pipeline.sounds.fitting import fit, space_for
from audiary_pipeline.sounds.masking import Masking, masks
from audiary_pipeline.sounds.memory import EXAMPLE, TAKE, Examples, Flutter, Takes
from audiary_pipeline.sounds.model import SoundModel, Space, Verdicts
from audiary_pipeline.sounds.refit import FIRST_NEW, Learned, Moves, Snapshot
from audiary_pipeline.sounds.reporter import Events, Reporter
from audiary_pipeline.sounds.saved import FORMAT, Kept, SavedSounds
from audiary_pipeline.sounds.suggesting import suggest
from audiary_pipeline.sounds.window import Window

PROGRAMME_SECONDS = 30.0  # of a programme that are heard before it is reported, since a voice may pass for it
DESCRIBE_AGAIN = 3  # times more must be heard of a sound before it is described again. Higher sends fewer events


class Learner:
    def __init__(self, settings: EngineSettings, new_id: NewId, tagger: Tagger | None, rooms: Sequence[Room]) -> None:
        self.settings, self.new_id, self.tagger, self.rooms = settings, new_id, tagger, rooms
        self.marks = vectors.marks_for(tagger.fingerprint if tagger else None)
        self.kept_marks = self.marks  # of the memory, which loses no block by a start without the model
        self.width = vectors.WIDTHS[len(self.marks)]
        self.catalogue: Catalogue = {}
        self.takes: Takes = np.zeros(0, TAKE)
        self.examples: Examples = np.zeros(0, EXAMPLE)
        self.flutter = Flutter(np.zeros((self.width, self.width), np.float32))
        self.space: Space | None = None
        self.rested = False
        self._model: SoundModel | None = None
        self._outdated = False  # the model, since the user has changed something
        self._snapshot_at = 0.0
        self._masking = Masking()
        self.window, self.moves = Window(), list[Moves]()  # which the scenes have yet to follow
        self._long = 60 * settings.backdrops.minutes if settings.backdrops.enabled else math.inf
        self.decoder = Decoder(None, self.catalogue, [], len(rooms))
        self.reporter = Reporter(self.shows, self.announce, self.occurrences, self._long, rooms)
        self._fresh = [np.zeros(0, segment_type(tagger))]
        self._pictures: dict[float, bytes] = {}
        self._least_height = 0.0  # of what is reported although it is no known sound

    @property
    def model(self) -> SoundModel | None:
        """It is fitted again only when it is next wanted, since one command may make hundreds of changes."""
        if self._outdated:
            self._outdated = False
            self.space = self.space or space_for(self.takes, self.examples, self.flutter)
            self._model = fit(self.space, self.takes, self.examples, self.catalogue)
            self.decoder.use(self._model)
        return self._model

    def outdate(self) -> None:
        self._outdated = self.reporter.stale = True

    @property
    def playing(self) -> set[str | None]:
        """The rooms in which a programme is on."""
        on = (span for span in self.decoder.open if span.kind is e.Kind.PROGRAMME and span.seconds >= PROGRAMME_SECONDS)
        return {self.rooms[span.room].name for span in on}

    @property
    def undecided_since(self) -> float:
        """The start of what has been heard since, and may yet turn out to be a backdrop. Infinite if nothing may."""
        last = self.window.segments[-1 if len(self.rooms) == 1 else -4 * len(self.rooms) :]
        starts = [span.start for span in self.decoder.open if span.unbroken >= spells.LIKELY]
        starts += last["on_air_since"][last["on_air"] >= spells.LIKELY].tolist()
        return min((it for it in starts if last["end"].max(initial=0) - it < self._long + 120), default=math.inf)

    @property
    def unexplained_seconds(self) -> float:
        """Of no known sound, since the last snapshot."""
        recent = takewhile(lambda span: span.end > self._snapshot_at, reversed(self.decoder.ended + self.decoder.open))
        samples = takewhile(lambda span: span.end > self._snapshot_at, reversed(self.decoder.samples))
        hum = BACKGROUND_SECONDS * sum(span.height > 0 and span.kind is e.Kind.BRIEF for span in samples)
        return hum + sum(span.seconds for span in recent if span.sound == UNKNOWN and self.shows(span))

    def beat(self, now: float, sounding: Collection[int]) -> Events:
        """`sounding` are the rooms in which a run goes on."""
        events: Events = []
        self.decoder.expire(now, sounding)
        self.reporter.follow(self.decoder, events)
        return events + self.reporter.beat(self.decoder, now) + self._mask(now)

    def break_off(self, now: float, *, but_backdrop: bool = False) -> Events:
        """The audio has stopped, so all that is open ends."""
        events: Events = []
        self.decoder.close(but=self.reporter.backdrop if but_backdrop else None)
        self.reporter.follow(self.decoder, events)
        return events + self._mask(now)

    def _mask(self, now: float) -> Events:
        backdrop, ended = self.reporter.backdrop, self.reporter.backdrops
        if backdrop:
            own = [id for id, sound in self.catalogue.items() if sound.kind is e.Kind.BRIEF and not sound.faint]
            if loud := masks(backdrop, self.takes[["sound", "energy", "seconds"]][np.isin(self.takes["sound"], own)]):
                self._masking.begin(self.reporter.since, self.rooms[backdrop.room].name)
            return self._masking.report(backdrop.end, now, over=not loud)
        return self._masking.report(ended[-1].end if ended else now, now, over=True)

    def save(self) -> Parts:
        kept = Kept.of(self.catalogue, self.takes, self.examples, self.kept_marks)
        return FORMAT.dump(SavedSounds.of(kept, self.flutter, self.space, self.rested))

    def restore(self, parts: Parts, now: float) -> None:
        self.window.since = now
        if saved := FORMAT.load(parts):
            self.catalogue.update(saved.kept.catalogue)
            migrating.add_looks(self.catalogue, migrating.looks_in(parts))
            if saved.kept.marks[: len(self.marks)] == self.marks:
                self.kept_marks = saved.kept.marks
            self.takes, self.examples = saved.kept.records(self.kept_marks)
            self.flutter, self.rested, self._outdated = saved.flutter(self.marks), saved.rested, True
            self.space, self._least_height = saved.space(self.marks), labels.faint_db(self.takes)

    def keep(self, segments: Segments) -> None:
        """Call before the decoder hears them."""
        if (model := self.model) and len(resting := np.flatnonzero(segments["height"] == 0)):
            segments["height"][resting] = [self._hum(model, segments[row : row + 1]) for row in resting]
        self.window.add(segments)
        self._fresh.append(segments)

    def _hum(self, model: SoundModel, sample: Segments) -> float:
        """A machine that was running before the listening began is taken for the room at rest, unless it is known."""
        id = int(model.sounds[model.scores(sample["vector"]).argmax()])
        if id not in self.catalogue or self.catalogue[id].kind is not e.Kind.STEADY:
            return 0.0
        takes = self.takes[["energy", "seconds", "height"]][self.takes["sound"] == id]
        apart = spells.decibels_of(takes, takes["seconds"]) - spells.decibels_of(
            sample, sample["end"] - sample["start"]
        )
        usual = len(takes) and abs(np.median(apart)) < min(spells.STANDS_OUT_DB, np.median(takes["height"]) / 2)
        return float(np.median(takes["height"])) if usual else 0.0

    def snapshot(self, sounding: Collection[int]) -> Snapshot:
        self._fresh = [np.concatenate(self._fresh)]
        self._snapshot_at = float(self.window.segments["end"][-1:].max(initial=0))
        spell_seconds = min(self._long, 48 * self.settings.window_minutes) if self._long < math.inf else self._long
        return Snapshot(
            self.takes, self.examples, self.flutter, self.space, dict(self.catalogue), self.rested,
            self.window.segments.copy(), self._fresh[0], tuple(sounding), spell_seconds, self.tagger,
        )  # fmt: skip

    def adopt(self, learned: Learned | None, now: float) -> Events:
        """Take up a refit's result. `look_back` should follow."""
        self._model, self._outdated = learned and learned.model, False
        if learned is None:
            return []
        model = learned.model
        used = {*model.sounds.tolist(), *learned.takes["sound"].tolist(), *learned.takes["spell"].tolist()}
        ids = {id: self.new_id("sound") for id in learned.catalogue if id >= FIRST_NEW and id in used}
        for id, sound in learned.catalogue.items():
            if id < FIRST_NEW or id in ids:
                own = self.catalogue.setdefault(ids.get(id, id), sound)
                own.kind, own.faint, own.looks, own.shaped_at = sound.kind, sound.faint, sound.looks, sound.shaped_at
        self.takes, self.flutter, self.space, self.rested = learned.takes, learned.flutter, model.space, learned.rested
        for column in (
            self.takes["sound"],
            self.takes["spell"],
            model.centroids.sound,
            model.examples.sound,
            model.sounds,
        ):
            column[column >= FIRST_NEW] = [ids[id] for id in column[column >= FIRST_NEW].tolist()]
        self.moves.append(
            {
                id: {ids.get(to, to): share for to, share in heirs.items() if to in used}
                for id, heirs in learned.moves.items()
            }
        )
        self._fresh[0], self._pictures = self._fresh[0][~learned.used], self._pictures | learned.pictures
        self._least_height = labels.faint_db(self.takes)
        events = [event for id, into in learned.merges.items() for event in self.merge(id, ids.get(into, into), now)]
        heard = self.takes["sound"][self.takes["start"] >= min(learned.pictures, default=math.inf)]
        return events + [event for id in np.unique(heard).tolist() for event in self._describe(id, now)]

    def merge(self, id: int, into: int, now: float) -> Events:
        gone = self.catalogue.pop(id, Sound(announced=True))
        self.catalogue[into].take_in(gone)
        for column in (self.takes["sound"], self.takes["spell"], self.examples["sound"]):
            column[column == id] = into
        self.reporter.rename(id, into)
        self.decoder.rename(id, into)
        self.moves.append({id: {into: 1.0}})
        return [*self.announce(into, now), e.SoundMerged(time=now, sound=id, into=into)] if gone.announced else []

    def look_back(self, now: float, sounding: Collection[int], *, final: bool = False) -> Events:
        """Decode the window again with the latest model, and go on from there."""
        since, segments = self.window.since, self.window.segments
        spells.look_back(segments)
        carried = [
            self._as_it_was(span, since) for span in self.decoder.ended + self.decoder.open if span.start < since
        ]
        self.decoder = decoder = Decoder(
            self.model, self.catalogue, [span for span in carried if span.sound in self.catalogue], len(self.rooms)
        )
        decoder.lag = HINDSIGHT_LAG
        for _ in decoder.hear(segments):
            pass
        decoder.lag = LIVE_LAG
        decoder.catch_up()
        if final:
            decoder.close()
        for room in set(range(len(self.rooms))).difference(sounding):
            decoder.finish_run(room)
        decoder.expire(now, sounding)
        return self.reporter.revise(decoder, since, now) + self._mask(now)

    def _as_it_was(self, span: Span, since: float) -> Span:
        share = (since - span.start) / (span.end - span.start)
        was = replace(span, end=since, parts=[], resumed=min(span.resumed, since), hidden_until=0.0)
        was.energy, was.seconds = span.energy * share, span.seconds * share
        return was

    def settle(self, until: float) -> None:
        """What has ended by then leaves the window."""
        until = min(
            [
                until,
                *(
                    span.start
                    for span in self.decoder.ended + self.decoder.open
                    if span.kind is e.Kind.BRIEF and span.end > until
                ),
            ]
        )
        for sample in self.decoder.samples:
            if sample.end <= until and (sound := self.catalogue.get(sample.sound)):
                sound.count_in(0, 0, 0, sample.end)
        for span in self.reporter.settle(self.decoder, until):
            if sound := self.catalogue.get(span.sound):
                sound.count_in(1, span.end - span.start, (span.end - span.start) ** 2, span.end)
        for span in self.decoder.open:
            span.parts = [start for start in span.parts if start >= until]
        self.window.drop(until)
        self._pictures = {start: picture for start, picture in self._pictures.items() if start >= until}
        self._drop_surplus(until)

    def _drop_surplus(self, now: float) -> None:
        """The sounds that have no take left go, and then the rarest and longest unheard."""
        present = {span.sound for span in self.spans()} | {span.sound for span in self.decoder.open}
        known = {*self.takes["sound"].tolist(), *self.takes["spell"].tolist()}
        spare = [id for id, sound in self.catalogue.items() if not (sound.shaped or sound.looks or id in present)]
        spare.sort(
            key=lambda id: (
                id in known,
                self.catalogue[id].count ** 2 / (max(now - self.catalogue[id].last_heard, 0) + 1),
            )
        )
        for id in spare[: max(len(self.catalogue) - MOST_SOUNDS, len(set(spare) - known))]:
            self.drop(id)

    def drop(self, id: int) -> None:
        self.catalogue.pop(id, None)
        self.takes = self.takes[self.takes["sound"] != id]
        self.takes["spell"][self.takes["spell"] == id] = 0
        self.examples = self.examples[self.examples["sound"] != id]
        self.decoder.rename(id, UNKNOWN)
        self.moves.append({id: {}})

    def spans(self) -> list[Span]:
        """All that was heard in the window, faint or not, in order of start."""
        return sorted(self.decoder.ended + self.decoder.open + self.decoder.samples, key=attrgetter("start"))

    def shows(self, span: Span) -> bool:
        """Whether it is an occurrence."""
        if sound := self.catalogue.get(span.sound):
            return not sound.faint and (span.kind is not e.Kind.PROGRAMME or span.seconds >= PROGRAMME_SECONDS)
        return span.height >= self._least_height

    def occurrences(self, spans: list[Span], *, scored: bool = True) -> list[e.Occurrence[float]]:
        pooled, sure = np.zeros((len(spans), vectors.WIDEST), np.int8), [0.0] * len(spans)
        if scored and spans:
            pooled = vectors.rounded(np.array([self.window.pooled(span.parts) for span in spans]))
            sure = (
                self.model.sureness(pooled, np.array([span.sound for span in spans])).tolist() if self.model else sure
            )
        return [
            e.Occurrence(
                start=round(span.start, 3),
                end=round(span.end, 3),
                sound=span.sound if span.sound in self.catalogue else None,
                level=round(decibels(span.energy / max(span.seconds, 0.1)) + self.rooms[span.room].calibration_db, 1),
                room=self.rooms[span.room].name,
                sure=round(how_sure, 2) if scored and span.sound in self.catalogue else None,
                vector=vectors.encode(vector, self.marks) if scored and span.parts else b"",
            )
            for span, vector, how_sure in zip(spans, pooled, sure, strict=True)
        ]

    def judge(self, encoded: list[bytes]) -> Verdicts:
        """What occurrences with these vectors would now be reported as."""
        if not self.model:
            return Verdicts(np.full(len(encoded), UNKNOWN), np.zeros(len(encoded)))
        sound, sure = self.model.judge(*vectors.decode(encoded, self.marks))
        shown = [id for id, each in self.catalogue.items() if each.announced]
        return Verdicts(np.where(np.isin(sound, shown), sound, UNKNOWN), sure)

    def nearest(self, vector: Floats) -> int | None:
        """The reported sound that is most like it, however unlike that is."""
        if not self.model:
            return None
        ids = self.model.sounds[np.argsort(-self.model.scores(vector[None])[0], kind="stable")].tolist()
        return next((id for id in ids if id in self.catalogue and self.catalogue[id].announced), None)

    def last_heard(self, sounds: Collection[int], before: float, least_db: float) -> float:
        """When the window last holds one of these sounds as the background, at this level or more. Else 0."""
        samples = [span for span in self.decoder.samples if span.sound in sounds and span.start < before]
        levels = (it.level for it in self.occurrences(samples, scored=False))
        return max((span.end for span, level in zip(samples, levels, strict=True) if level >= least_db), default=0.0)

    def announce(self, id: int, now: float) -> Events:
        """Call before any event that holds this id."""
        if not (sound := self.catalogue.get(id)) or sound.announced:
            return []
        sound.announced, takes = True, self._takes_of(id)
        sound.described = float(takes["seconds"].sum())
        profile, example = self.profile(id), portrait.example(takes, self._pictures)
        return [
            e.SoundDiscovered(time=round(now, 3), sound=id, profile=profile, example=example),
            *self._describe(id, now),
        ]

    def profile(self, id: int) -> e.Profile:
        return portrait.profile(self._takes_of(id), self.rooms[0].calibration_db, self.catalogue[id].kind)

    def _takes_of(self, id: int) -> Takes:
        return self.takes.compress((self.takes["sound"] == id) | (self.takes["spell"] == id))

    def _describe(self, id: int, now: float) -> Events:
        if not (sound := self.catalogue.get(id)) or not sound.announced or not len(takes := self._takes_of(id)):
            return []
        events: Events = [*suggest(id, sound, takes, self.tagger, round(now, 3))] if self.tagger else []
        if (
            seconds := float(takes["seconds"].sum())
        ) >= DESCRIBE_AGAIN * sound.described or sound.kind is not sound.told_kind:
            if sound.told_kind is not None or seconds >= DESCRIBE_AGAIN * sound.described:
                events.append(e.SoundDescribed(time=round(now, 3), sound=id, profile=self.profile(id)))
            sound.described, sound.told_kind = seconds, sound.kind
        return events
