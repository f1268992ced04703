"""Raises one alert for each incident that no known sound explains.

While someone is about, a sound must be far from all that the place remembers. While nobody is, it need only be unlike
what is heard at such times, and not plainly a sound of the household. What is remembered and the threshold change only
on a beat, so the size of the blocks never changes an alert.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np

from audiary_pipeline import vectors
from audiary_pipeline.alerts.incidents import JOINED_SECONDS, OVER_SECONDS, STIRRED_SECONDS, Incident
from audiary_pipeline.alerts.novelty import FAR, HEARD, Amid, Routine
from audiary_pipeline.alerts.presence import CLEAR_DB, Presence
from audiary_pipeline.alerts.saved import FORMAT, Normal, SavedAlerts
from audiary_pipeline.alerts.steady import STATE, STEADY_LABEL, SteadySound
from audiary_pipeline.alerts.steps import HELD, Step, steps_of
from audiary_pipeline.alerts.threshold import BEAT, MOST_BEATS, threshold
from audiary_pipeline.arrays import Floats, Ints, Records
from audiary_pipeline.events import Alert, Event, Kind, SourceLearned
from audiary_pipeline.features.layout import A_POWER, LOG_MEL, MEL_BANDS
from audiary_pipeline.hearing.segments import Segments
from audiary_pipeline.levels import decibels
from audiary_pipeline.saving import Parts, pack, unpack
from audiary_pipeline.settings import EngineSettings, Room
from audiary_pipeline.sounds.fitting import completed
from audiary_pipeline.sounds.learner import Learner
from audiary_pipeline.sounds.model import SoundModel
from audiary_pipeline.sounds.spells import LIKELY
from audiary_pipeline.units import BEAT_SECONDS, BEAT_TICKS, STEP_TICKS, TICKS_PER_SECOND
from audiary_pipeline.vectors import Vectors

Events = list[Event[float]]

TRIAL_SECONDS = 20.0  # after which a sound joins the routine. Lower lets one that fades in pass for ordinary
MUTED = 1.3e-9  # the A-weighted power of one bit of sixteen. A beat that never passes it was not heard
QUIET_ANGLE = -0.05  # from what is heard while nobody is about, past which a sound is unusual then. Higher alerts less
QUIET_SLOPE = 0.02  # by which that rises for each factor of e fewer false alerts that are asked for, from 0.1 an hour
KNOWN_ANGLE = -0.2  # within which a sound is plainly a known one. Higher alerts less
SAME_ANGLE = -0.5  # the same while someone is about, when the threshold decides
LATELY = 0.2  # by which KNOWN_ANGLE rises for each recent sign of someone who sits. Higher excuses more
HOUSEHOLD = 0.1  # by which a known sound must be nearer to bustle than to quiet, to be a sign of someone
SAME = 0.4  # by which a sound must be nearer to an earlier alert's than to all else, to be that sound again
LOUD_DB = 22.0  # over the floor, from which a sound that goes on is raised again. Higher repeats less
EXPLAINED_SECONDS = 300.0  # after an alert, in which a steady change raises none. Higher gives fewer alerts
SURE = 0.5  # the tagger's confidence, of 1, from which its word labels an alert. Higher labels fewer, and better


@dataclass
class Ear:
    """What is kept for each room."""

    steady: SteadySound = field(default_factory=SteadySound)
    earlier: Segments | None = None  # the last segments
    short: Step | None = None  # of a run that has yet to fill HELD segments
    marked: int = 0  # a run that was part of an incident,
    amid: Amid = Amid.QUIET  # and what it counts as heard amid
    excused: int = 0  # a run that is normal


class AlertTracker:
    def __init__(self, settings: EngineSettings, learner: Learner) -> None:
        self._settings, self._rooms, self._learner = settings.alerts, learner.rooms, learner
        self._presence, self._ears = Presence(), [Ear() for _ in self._rooms]
        self._routine, self._on_trial = Routine(), list[tuple[Step, Amid]]()
        self._model: SoundModel | None = None  # whose space the routine is in
        self._normal: list[Normal] = []
        self._heard, self._beats, self._threshold = 0.0, np.zeros(0, BEAT), math.inf
        self._incidents: list[Incident] = []
        self._raised = -math.inf
        # Of the present beat:
        self._spectra = np.zeros((BEAT_TICKS, len(self._rooms), MEL_BANDS), np.float32)
        self._powers, self._ticks, self._peak = np.zeros(self._spectra.shape[:2]), 0, -math.inf

    @property
    def learning_seconds_left(self) -> float:
        return max(60 * self._settings.learning_minutes - self._heard, 0.0) if self._settings.enabled else 0.0

    def push(self, ticks: Floats) -> None:
        """Take the ticks up to the next beat at most."""
        rows = slice(self._ticks, self._ticks + len(ticks))
        self._spectra[rows], self._powers[rows], self._ticks = ticks[..., LOG_MEL], ticks[..., A_POWER], rows.stop

    def score(self, segments: Segments) -> Sequence[Step | None]:
        """Compare segments with the routine. Each result that is not None goes to `add`, in order."""
        if not self._settings.enabled:
            return [None] * len(segments)
        routine, rooms, steps = self._routine if self._has_model() else None, segments["room"].tolist(), {}
        for room in set(rooms):
            ear, own = self._ears[room], segments[segments["room"] == room] if len(self._ears) > 1 else segments
            found, ear.earlier = steps_of(ear.earlier, own, routine)
            steps[room] = iter(found)
        return [next(steps[room]) for room in rooms]

    def _has_model(self) -> bool:
        model, examples, catalogue = self._learner.model, self._learner.examples, self._learner.catalogue
        if model and model is not self._model:
            self._model, given = model, model.space.filled(examples["vector"], examples["width"])
            own = [id for id, sound in catalogue.items() if sound.kind is not Kind.PROGRAMME]
            self._routine.use(model.space, given, model.centroids.points[np.isin(model.centroids.sound, own)])
        return model is not None

    def add(self, step: Step, events: Events) -> None:
        segment = step.segments[step.row]
        self._presence.hear(step.at, segment["height"] * segment["moving"])
        short = self._ears[step.room].short = step if step.place < HELD - 1 else None
        if not short:
            self._judge(step, step.at, events)
        if step.on_air >= LIKELY:
            self._presence.note_sign(step.at)
        if not short:
            self._try(step)

    def finish(self, room: int, now: float, events: Events) -> None:
        """The room's run is over."""
        if step := self._ears[room].short:
            self._ears[room].short = None
            self._judge(step, now, events)
            self._try(step)

    def _try(self, step: Step) -> None:
        if step.run == (ear := self._ears[step.room]).marked:
            amid = ear.amid
        elif self._presence.about(step.at):
            amid = Amid.BUSTLE if self._presence.bustle and step.on_air < LIKELY else Amid.PEOPLE
        else:
            amid = Amid.QUIET
        if step.audible:
            self._on_trial.append((step, amid))

    def _learn(self, until: float) -> None:
        tried = [(it.start, it.at, it.at, amid, it.vector) for it, amid in self._on_trial if it.at <= until]
        if tried and self._has_model():
            self._routine.learn(np.array(tried, HEARD))
            del self._on_trial[: len(tried)]

    def _judge(self, step: Step, now: float, events: Events) -> None:
        if not (found := step.distances) or step.run == self._ears[step.room].excused:
            return
        about, novelty = self._presence.settled(now), found.nearest + found.angle + step.doubt
        limit = QUIET_ANGLE - QUIET_SLOPE * math.log(self._settings.false_per_hour / 0.1)
        unquiet = min(found.quiet, 1.0) + step.doubt - limit
        unknown = min(found.angle, FAR if found.raised < found.nearest - SAME else found.sound) - KNOWN_ANGLE
        if about:
            excess = min(novelty - self._threshold, found.angle - SAME_ANGLE)
        else:
            excess = min(unquiet, unknown - LATELY * self._presence.returns(now))
        if excess >= 0 and not self.learning_seconds_left:
            self._raise(step, now, excess, not about, events)
        elif incident := next((it for it in self._incidents if self._is_again(step, it.vectors)), None):
            self._join(incident, step, now, 0.0, events)
        elif step.run != self._ears[step.room].marked:
            if about and step.height > CLEAR_DB and found.nearest < FAR:
                self._peak = max(self._peak, novelty)
            if unknown < 0 < unquiet and found.quiet - found.bustle > HOUSEHOLD:
                self._presence.note_sign(now)

    def _is_again(self, step: Step, others: Collection[Floats] | Vectors, widths: Ints | None = None) -> bool:
        assert step.distances
        widths = np.full(len(others), vectors.WIDEST) if widths is None else widths
        return (
            bool(len(others))
            and self._routine.apart(step.vector, np.array(others), widths) < step.distances.nearest - SAME
        )

    def _raise(self, step: Step, now: float, excess: float, broke_quiet: bool, events: Events) -> None:
        assert step.distances
        if self._is_again(step, *vectors.decode([it.vector for it in self._normal], self._learner.marks)):
            ear = self._ears[step.room]
            ear.excused, ear.marked, ear.amid = step.run, step.run, Amid.ALERT  # so that taking it back leaves no trace
            return
        for incident in self._incidents:
            if incident.follows(step.start) or self._is_again(step, incident.vectors):
                return self._join(incident, step, now, excess, events)
        again = step.distances.raised < step.distances.nearest - SAME
        incident = Incident(step.start, now, now, 60 * self._settings.repeat_minutes, broke_quiet, again)
        if alert := self._alert(step, now, incident, excess):
            events.append(alert)
            self._incidents.append(incident)
            self._join(incident, step, now, excess, events)

    def _join(self, incident: Incident, step: Step, now: float, excess: float, events: Events) -> None:
        # What goes on after a quiet stretch is broken is a household getting up, and must be learned.
        stirring = incident.broke_quiet and incident.wait < math.inf and now - incident.start > STIRRED_SECONDS
        if step.run != (ear := self._ears[step.room]).marked and not (stirring and self._presence.about(now)):
            ordinary = Amid.QUIET if incident.broke_quiet else Amid.PEOPLE
            ear.marked, ear.amid = step.run, ordinary if incident.again else Amid.ALERT
            self._on_trial = [(it, ear.amid if it.run == step.run else amid) for it, amid in self._on_trial]
        incident.heard = now
        incident.vectors.append(step.vector)
        loud_seconds = (step.height >= LOUD_DB) * STEP_TICKS / TICKS_PER_SECOND
        if incident.is_due(now, loud_seconds) and (alert := self._alert(step, now, incident, excess)):
            events.append(alert)

    def _alert(self, step: Step, now: float, incident: Incident, excess: float) -> Alert[float] | None:
        """None if it is of a sound that the user ignores."""
        learner, segment = self._learner, step.segments[step.row]
        vector = vectors.encode(vectors.rounded(step.vector), learner.marks)
        if (own := learner.catalogue.get(int(learner.judge([vector]).sound[0]))) and own.ignored:
            return None
        self._raised, label = now, None
        if tagger := learner.tagger:
            words = tagger.effects(
                tagger.scores(segment["embedding"][None].astype(np.float32) ** 2)[0], recurring=False
            )
            label = next((word for word, confidence in words.items() if confidence >= SURE), None)
        heard, room = learner.window.between(step.start, float(segment["end"])), self._rooms[step.room]
        power = (heard["energy"] / (heard["end"] - heard["start"]))[heard["room"] == step.room].max(initial=0)
        return Alert(
            time=round(now, 3),
            start=round(incident.start, 3),
            end=round(float(segment["end"]), 3),
            score=round(math.exp(min(excess, 3)), 2),
            sound=learner.nearest(step.vector),
            level=round(decibels(float(power)) + room.calibration_db, 1),
            room=room.name,
            repeat=incident.repeats,
            label=label,
            vector=vector,
        )

    def yield_to(self, danger: Alert[float]) -> None:
        self._on_trial = [(step, Amid.ALERT if step.at > danger.start else amid) for step, amid in self._on_trial]
        self._raised = danger.time
        incident = next((it for it in self._incidents if danger.time - it.heard <= JOINED_SECONDS), None)
        if not incident:
            broke_quiet = not self._presence.about(danger.time)
            self._incidents.append(incident := Incident(danger.start, danger.time, danger.time, 0, broke_quiet))
        incident.wait, incident.again = math.inf, False

    def beat(self, now: float) -> Events:
        ticks, self._ticks, peak, self._peak = self._ticks, 0, self._peak, -math.inf
        self._incidents = [incident for incident in self._incidents if now - incident.heard <= OVER_SECONDS]
        self._learn(now - TRIAL_SECONDS)
        heard, learning, about = self._powers[:ticks] > MUTED, self.learning_seconds_left, self._presence.about(now)
        if not self._settings.enabled or not heard.any():
            return []
        self._heard += BEAT_SECONDS
        if about:
            self._beats = np.append(
                self._beats[1 - MOST_BEATS :], np.array((now, peak if peak > -math.inf else math.nan), BEAT)
            )
            self._threshold = threshold(self._beats, self._settings, self._heard)
        events: Events = [SourceLearned(time=now)] if learning and not self.learning_seconds_left else []
        # In a place that is at rest at other times, people who are about switch things on and off.
        people = about and self._learner.rested and self._threshold < math.inf
        for number in np.flatnonzero(heard.sum(axis=0) == BEAT_TICKS).tolist() if not self._learner.playing else ():
            change, room = self._ears[number].steady.hear(self._spectra[:, number], now), self._rooms[number]
            if change and not learning and not people and now - self._raised >= EXPLAINED_SECONDS:
                self._raised, start, score = now, round(change.start, 3), round(change.score, 2)
                level = round(decibels(float(np.median(self._powers[:, number]))) + room.calibration_db, 1)
                events.append(
                    Alert(time=now, start=start, end=now, score=score, level=level, label=STEADY_LABEL, room=room.name)
                )
        return events

    def accept(self, vector: bytes, start: float, end: float, normal: bool) -> None:
        """An alert from release 0.2.0 is known by its time alone."""
        self._normal = [
            it
            for it in self._normal
            if it.vector != vector and not (len(it.vector) in vectors.WIDTHS and start - 1 <= it.start <= end + 60)
        ]
        self._normal += [Normal(start, end, vector)] if normal else []

    def erase(self, start: float, end: float) -> None:
        """Call after the takes are erased. The learning starts again if hardly any are left."""
        self._heard = min(self._heard, BEAT_SECONDS * len(self._learner.takes))
        self._beats = self._beats[(self._beats["time"] <= start) | (self._beats["time"] - BEAT_SECONDS >= end)]
        self._normal = [it for it in self._normal if it.end <= start or it.start >= end]
        self._incidents = [it for it in self._incidents if it.heard <= start or it.start >= end]
        heard = self._routine.heard
        self._routine = Routine(heard[(heard["end"] <= start) | (heard["start"] >= end)])
        self._on_trial = [(step, amid) for step, amid in self._on_trial if step.at <= start or step.start >= end]
        self._model = None
        for ear in self._ears:
            ear.earlier = None
            ear.steady.erase(start, end)

    def take_in(self, other: "AlertTracker", room: str, seconds: float) -> None:
        """The other's times are counted on from this one."""
        heard, beats, steady = other._routine.heard, other._beats, other._ears[0].steady
        for times in (
            heard["start"],
            heard["end"],
            heard["last"],
            beats["time"],
            steady.states["start"],
            steady.states["heard"],
        ):
            times += seconds
        self._routine, self._model = Routine(np.concatenate([self._routine.heard, heard])), None
        self._beats, self._heard = np.concatenate([self._beats, beats])[-MOST_BEATS:], max(self._heard, other._heard)
        self._normal += [Normal(it.start + seconds, it.end + seconds, it.vector) for it in other._normal]
        self._ears[[each.name for each in self._rooms].index(room)].steady = steady

    def keep_only(self, room: str) -> None:
        """It is saved as a lone source's from now on."""
        ears = {each.name: ear for each, ear in zip(self._rooms, self._ears, strict=True)}
        self._rooms, self._ears = [Room(None)], [ears.get(room, Ear())]

    def save(self) -> Parts:
        ears = zip(self._rooms, self._ears, strict=True)
        steady = {room.name or "": (pack(ear.steady.states), list(ear.steady.distances)) for room, ear in ears}
        learned = self._learner.marks, pack(self._routine.heard), pack(self._beats), self._normal
        return FORMAT.dump(SavedAlerts(self._heard, *learned, steady))

    def _takes_as_routine(self) -> Records:
        """For when the vectors have changed. They say nothing of what an empty home hears."""
        learner = self._learner
        takes, heard = learner.takes, np.zeros(len(learner.takes), HEARD)
        heard["start"], heard["end"], heard["last"] = takes["start"], takes["end"], takes["end"]
        heard["vector"][:, : learner.width] = completed(takes, learner.examples, learner.width)[0]
        heard["amid"] = np.where(takes["spell"], Amid.PEOPLE, Amid.BUSTLE)
        return heard.compress(takes["foreground"])

    def restore(self, parts: Parts) -> None:
        if saved := FORMAT.load(parts):
            self._heard, self._normal = saved.heard, saved.normal
            if saved.marks == self._learner.marks:
                self._beats, self._routine = unpack(saved.beats, BEAT), Routine(unpack(saved.routine, HEARD))
            else:
                self._routine = Routine(self._takes_as_routine())
            self._threshold = threshold(self._beats, self._settings, self._heard)
            for room, ear in zip(self._rooms, self._ears, strict=True):
                if steady := saved.steady.get(room.name or ""):
                    ear.steady = SteadySound(unpack(steady[0], STATE), steady[1])
