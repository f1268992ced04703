"""Raises one alert for each incident that no known sound explains.

While someone is about, a sound must be far from all that the place remembers. While nobody is, it need only be unlike
what is heard at such times, and not plainly a sound of the household. What is remembered and the threshold change only
on a beat, so the size of the blocks never changes an alert.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from audiary_pipeline import vectors
from audiary_pipeline.alerts.incidents import JOINED_SECONDS, OVER_SECONDS, STIRRED_SECONDS, Incident
from audiary_pipeline.alerts.novelty import FAR, Distances, Routine
from audiary_pipeline.alerts.presence import CLEAR_DB, Presence
from audiary_pipeline.alerts.saved import FORMAT, Normal, SavedAlerts
from audiary_pipeline.alerts.steady import STATE, STEADY_LABEL, SteadySound
from audiary_pipeline.alerts.threshold import BEAT, MOST_BEATS, threshold
from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.events import Alert, Event, SourceLearned
from audiary_pipeline.features.layout import A_POWER, LOG_MEL, MEL_BANDS
from audiary_pipeline.hearing.segments import Amid, Segments
from audiary_pipeline.levels import decibels
from audiary_pipeline.saving import Parts, pack, unpack
from audiary_pipeline.settings import EngineSettings
from audiary_pipeline.sounds.learner import Learner
from audiary_pipeline.sounds.model import SoundModel
from audiary_pipeline.sounds.spells import LIKELY
from audiary_pipeline.units import BEAT_SECONDS, BEAT_TICKS, STEP_TICKS, TICKS_PER_SECOND
from audiary_pipeline.vectors import Vectors

Events = list[Event[float]]

HELD = 3  # segments that are judged together, if the run has as many. Higher is steadier, and alerts later
RUN_OVER_SECONDS = 1.0  # after its last segment, at which a run is known to have ended
MUTED = 1.3e-9  # the A-weighted power of one bit of sixteen. A beat that never passes it was not heard
FAINT_DB = 9.0  # over the floor, under which a sound is not judged
DISTINCT_DB = 21.0  # over the floor, under which it is given the benefit of doubt
FAINTNESS = 0.06  # novelty taken off for each dB under that. Higher gives fewer alerts for faint sounds
BRIEFNESS = 0.1  # novelty taken off for each factor of e by which the held time is unfilled. Higher ignores more clicks
ALIKE = 0.4  # the mean squared difference within which a sound is never unusual, however alike the usual ones are
QUIET_ANGLE = -0.05  # from what is heard while nobody is about, past which a sound is unusual then. Higher alerts less
QUIET_SLOPE = 0.02  # by which that rises for each factor of e fewer false alerts that are asked for, from 0.1 an hour
KNOWN_ANGLE = -0.1  # within which a sound is plainly a known one. Higher alerts less
SAME_ANGLE = -0.5  # the same while someone is about, when the threshold decides
HOUSEHOLD = 0.25  # by which a known sound must be nearer to bustle than to quiet, to be a sign of someone
SAME = 0.4  # by which a sound must be nearer to an earlier alert's than to all else, to be that sound again
LOUD_DB = 22.0  # over the floor, from which a sound that goes on is raised again. Higher repeats less
EXPLAINED_SECONDS = 300.0  # after an alert, in which a steady change raises none. Higher gives fewer alerts
SURE = 0.5  # the tagger's confidence, of 1, from which its word labels an alert. Higher labels fewer, and better


class Step(NamedTuple):
    """The latest segments of a run."""

    segments: Segments  # of which this is at `row`
    row: int
    start: float
    at: float
    run: int
    place: int
    height: float
    on_air: float
    doubt: float
    vector: Floats
    distances: Distances | None


class AlertTracker:
    def __init__(self, settings: EngineSettings, learner: Learner) -> None:
        self._settings, self._calibration_db, self._learner = settings.alerts, settings.calibration_db, learner
        self._presence, self._steady = Presence(), SteadySound()
        self._routine: Routine | None = None
        self._model: SoundModel | None = None  # that the routine was made for
        self._normal: list[Normal] = []
        self._heard, self._beats, self._threshold = 0.0, np.zeros(0, BEAT), math.inf
        self._incidents: list[Incident] = []
        self._raised = -math.inf
        self._earlier: Segments | None = None  # the last segments
        self._short: Step | None = None  # of a run that has yet to fill HELD segments
        self._marked = 0, Amid.QUIET  # a run that was part of an incident, and what it counts as heard amid
        self._excused = 0  # a run that is normal
        # Of the present beat:
        self._spectra, self._powers, self._ticks = np.zeros((BEAT_TICKS, MEL_BANDS), "f4"), np.zeros(BEAT_TICKS), 0
        self._peak = -math.inf

    @property
    def learning_seconds_left(self) -> float:
        return max(60 * self._settings.learning_minutes - self._heard, 0.0) if self._settings.enabled else 0.0

    def push(self, ticks: Floats) -> None:
        """Take the ticks up to the next beat at most."""
        rows = slice(self._ticks, self._ticks + len(ticks))
        self._spectra[rows], self._powers[rows], self._ticks = ticks[:, LOG_MEL], ticks[:, A_POWER], rows.stop

    def score(self, segments: Segments) -> list[Step | None]:
        """Compare segments with the routine. Each result that is not None goes to `add`, in order."""
        if not self._settings.enabled:
            return [None] * len(segments)
        both = np.concatenate([segments[:1].repeat(HELD - 1) if self._earlier is None else self._earlier, segments])
        self._earlier, places = both[1 - HELD :], segments["place"][:, None]
        held, back = (
            np.arange(HELD) <= places,
            np.arange(HELD - 1, len(both))[:, None] - np.minimum(np.arange(HELD), places),
        )
        fill = np.rint(both["fill"][back] * 10) * held  # ticks, so that the mean is exact
        means = (fill[:, :, None] * both["vector"][back]).sum(axis=1) / fill.sum(axis=1, keepdims=True)
        height = both["height"][back].max(axis=1)
        doubt = FAINTNESS * np.minimum(height - DISTINCT_DB, 0) + BRIEFNESS * np.log(fill.sum(axis=1) / (10 * HELD))
        distances: list[Distances | None] = [None] * len(segments)
        if len(judged := np.flatnonzero(segments["foreground"] & (height >= FAINT_DB))) and (routine := self._latest()):
            for row, found in zip(
                judged.tolist(), routine.distances(np.rint(means[judged]), segments["run"][judged]), strict=True
            ):
                distances[row] = found
        columns = (
            both["start"][back[:, -1]],
            *(segments[name] for name in ("at", "run", "place")),
            height,
            segments["on_air"],
            doubt,
        )
        rows = zip(*(column.tolist() for column in columns), means, distances, strict=True)
        return [Step(segments, row, *each) for row, each in enumerate(rows)]

    def _latest(self) -> Routine | None:
        model = self._learner.model
        if model and not (self._routine and self._model is model):
            self._model = model
            self._routine = Routine(model.space, self._learner.takes, self._learner.examples)
        return self._routine if model else None

    def add(self, step: Step, events: Events) -> None:
        """It also notes in the segment what that was heard amid."""
        segment = step.segments[step.row]
        bustle = self._presence.hear(step.at, segment["height"] * segment["moving"])
        self._short = step if step.place < HELD - 1 else None
        if not self._short:
            self._judge(step, step.at, events)
        if step.on_air >= LIKELY:
            self._presence.note_sign(step.at)
        if step.run == self._marked[0]:
            segment["amid"] = self._marked[1]
        elif self._presence.about(step.at):
            segment["amid"] = Amid.BUSTLE if bustle and step.on_air < LIKELY else Amid.PEOPLE

    def finish(self, latest: float, events: Events) -> None:
        """The run is over, and it is no later than `latest`."""
        if step := self._short:
            self._short = None
            self._judge(step, min(step.at + RUN_OVER_SECONDS, latest), events)
            if step.run == self._marked[0]:
                step.segments["amid"][step.row] = self._marked[1]

    def _judge(self, step: Step, now: float, events: Events) -> None:
        if not (found := step.distances) or step.run == self._excused:
            return
        about, known = self._presence.about(now), found.angle + step.doubt < KNOWN_ANGLE
        if known and (not about or found.angle < SAME_ANGLE):
            excess = -1.0
        elif about:
            excess = found.nearest + step.doubt - max(self._threshold, math.log(ALIKE * self._learner.width))
        else:
            limit = QUIET_ANGLE - QUIET_SLOPE * math.log(self._settings.false_per_hour / 0.1)
            excess = min(found.quiet, 1.0) + step.doubt - limit
        if excess >= 0 and not self.learning_seconds_left:
            self._raise(step, now, excess, not about, events)
        elif incident := next((it for it in self._incidents if self._is_again(step, it.vectors)), None):
            self._join(incident, step, now, 0.0, events)
        elif step.run != self._marked[0]:
            self._peak = (
                max(self._peak, found.nearest + step.doubt)
                if about and step.height > CLEAR_DB and found.nearest < FAR
                else self._peak
            )
            if known and found.quiet - found.bustle > HOUSEHOLD:
                self._presence.note_sign(now)

    def _is_again(self, step: Step, others: Collection[Floats] | Vectors, widths: Ints | None = None) -> bool:
        assert self._routine
        assert step.distances
        widths = np.full(len(others), vectors.WIDEST) if widths is None else widths
        return (
            bool(len(others))
            and self._routine.apart(step.vector, np.array(others), widths) < step.distances.nearest - SAME
        )

    def _raise(self, step: Step, now: float, excess: float, broke_quiet: bool, events: Events) -> None:
        assert step.distances
        if self._is_again(step, *vectors.decode([it.vector for it in self._normal], self._learner.marks)):
            self._excused, self._marked = step.run, (step.run, Amid.ALERT)  # so that taking it back leaves no trace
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
        if step.run != self._marked[0] and not (stirring and self._presence.about(now)):
            ordinary = Amid.QUIET if incident.broke_quiet else Amid.PEOPLE
            self._marked = step.run, ordinary if incident.again else Amid.ALERT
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
        heard = learner.window.between(step.start, float(segment["end"]))
        return Alert(
            time=round(now, 3),
            start=round(incident.start, 3),
            end=round(float(segment["end"]), 3),
            score=round(math.exp(min(excess, 3)), 2),
            sound=learner.nearest(step.vector),
            level=round(
                decibels(float((heard["energy"] / (heard["end"] - heard["start"])).max(initial=0)))
                + self._calibration_db,
                1,
            ),
            repeat=incident.repeats,
            label=label,
            vector=vector,
        )

    def yield_to(self, danger: Alert[float]) -> None:
        self._raised = danger.time
        incident = next((it for it in self._incidents if danger.time - it.heard <= JOINED_SECONDS), None)
        if not incident:
            broke_quiet = not self._presence.about(danger.time)
            self._incidents.append(incident := Incident(danger.start, danger.time, danger.time, 0, broke_quiet))
        incident.wait, incident.again = math.inf, False

    def beat(self, now: float) -> Events:
        ticks, self._ticks, peak, self._peak = self._ticks, 0, self._peak, -math.inf
        self._incidents = [incident for incident in self._incidents if now - incident.heard <= OVER_SECONDS]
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
        change = (
            self._steady.hear(self._spectra, now) if heard.sum() == BEAT_TICKS and not self._learner.playing else None
        )
        # In a place that is at rest at other times, people who are about switch things on and off.
        people = about and self._learner.rested and self._threshold < math.inf
        if not change or learning or people or now - self._raised < EXPLAINED_SECONDS:
            return events
        self._raised = now
        level = round(decibels(float(np.median(self._powers))) + self._calibration_db, 1)
        start, score = round(change.start, 3), round(change.score, 2)
        return [*events, Alert(time=now, start=start, end=now, score=score, level=level, label=STEADY_LABEL)]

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
        self._routine = self._earlier = None
        self._steady.erase(start, end)

    def save(self) -> Parts:
        steady = pack(self._steady.states), list(self._steady.distances)
        return FORMAT.dump(SavedAlerts(self._heard, self._learner.marks, pack(self._beats), self._normal, *steady))

    def restore(self, parts: Parts) -> None:
        if saved := FORMAT.load(parts):
            self._heard, self._normal = saved.heard, saved.normal
            self._beats = unpack(saved.beats, BEAT) if saved.marks == self._learner.marks else self._beats
            self._threshold = threshold(self._beats, self._settings, self._heard)
            self._steady = SteadySound(unpack(saved.states, STATE), saved.distances)
