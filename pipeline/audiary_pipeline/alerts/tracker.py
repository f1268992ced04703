"""Raises one alert for each incident that is unusual here, at such a time.

The context, the routine and the thresholds change only on a beat, so the size of the blocks never changes an alert.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from audiary_pipeline.alerts.contexts import CLEAR_DB, Activity, Context
from audiary_pipeline.alerts.incidents import JOINED_SECONDS, OVER_SECONDS, Incident
from audiary_pipeline.alerts.points import MEANING, acoustic_points, meaning_points
from audiary_pipeline.alerts.routine import HEARD, QUERY, REFERENCE, Routine, measure_changes
from audiary_pipeline.alerts.saved import FORMAT, SavedAlerts
from audiary_pipeline.alerts.steady import STATE, SteadySound
from audiary_pipeline.alerts.threshold import BEAT, History, Standards
from audiary_pipeline.arrays import Floats, Records
from audiary_pipeline.events import Alert, Event, SourceLearned
from audiary_pipeline.features.layout import A_POWER, FLOOR, LOG_MEL, MEL_BANDS
from audiary_pipeline.hearing.embedding import Tagger
from audiary_pipeline.hearing.segments import Segments
from audiary_pipeline.levels import decibels
from audiary_pipeline.saving import Parts, pack, unpack
from audiary_pipeline.settings import EngineSettings
from audiary_pipeline.units import BEAT_TICKS, STEP_TICKS, TICKS_PER_SECOND

Events = list[Event[float]]

HOLD = 3  # segments whose novelty is averaged, if the run has as many. Higher is steadier, and alerts later
RUN_OVER_SECONDS = 1.0  # seconds after its last segment at which a run is known to have ended
WAIT_SECONDS = 10.0  # seconds before a segment joins the routine, in case it starts an incident. Higher learns later
MUTED = 1.3e-9  # the A-weighted power of one bit of sixteen. A beat that never passes it was not heard
FAINT_DB = 2.0  # dB of prominence under which a segment is not compared at all. Higher misses faint sounds
DISTINCT_DB = 11.0  # dB of prominence under which novelty is discounted, as noise may cause it. Higher discounts more
FAINTNESS = 1.5  # novelty taken off for each factor of e under that. Higher gives fewer alerts for faint sounds
SPARSENESS = 0.2  # novelty taken off for each factor of e by which a second is not filled. Higher ignores more clicks
DB_PER_NOVELTY = 15.0  # dB over a quiet stretch's loud level that add 1 to novelty. Higher goes less by loudness
LOUDNESS_REACH = 1.0  # the most novelty that loudness adds or takes. Higher alerts on more familiar, loud sounds
LOUD_DB = 18.0  # dB of prominence from which a sound that goes on is raised again. Higher repeats less
EXPLAINED_SECONDS = 300.0  # seconds after an alert in which a steady change raises none. Higher gives fewer alerts
STEADY_LABEL = "change in the steady sound"
SURE = 0.5  # the tagger's confidence, of 1, from which its word labels an alert. Higher labels fewer, and better


class Scored(NamedTuple):
    start: float
    end: float
    at: float
    prominence: float
    level: float
    novelty: float  # in its own context
    judged: float  # in the context that judges it
    row: int
    segments: Segments
    queries: Records

    @property
    def query(self) -> Records:
        return self.queries[self.row : self.row + 1]


class AlertTracker:
    def __init__(
        self,
        settings: EngineSettings,
        nearest_sound: Callable[[float], tuple[int | None, bool]],
        tagger: Tagger | None = None,
    ) -> None:
        """`nearest_sound` gives the known sound nearest to the segment at a time, and whether that is ignored."""
        self._settings, self._calibration_db = settings.alerts, settings.calibration_db
        self._nearest_sound, self._tagger = nearest_sound, tagger
        self._routine, self._steady = Routine(), SteadySound()
        self._activity = Activity()
        self._standards = Standards(settings.alerts)
        self._context = self._judge_as = Context.QUIET
        self._incidents: list[Incident] = []
        self._raised = -math.inf
        self._waiting: list[Records] = []
        self._earlier = np.zeros(2, QUERY)  # the last two segments
        self._held: deque[Scored] = deque(maxlen=HOLD)  # the latest segments of the present run
        # Of the present beat:
        self._spectra, self._powers, self._ticks = np.zeros((BEAT_TICKS, MEL_BANDS), "f4"), np.zeros(BEAT_TICKS), 0
        self._peak = self._level = -math.inf

    @property
    def learning_seconds_left(self) -> float:
        return self._standards.learning_seconds_left if self._settings.enabled else 0.0

    def push(self, ticks: Floats) -> None:
        """Take the ticks up to the next beat at most."""
        rows = slice(self._ticks, self._ticks + len(ticks))
        self._spectra[rows], self._powers[rows], self._ticks = ticks[:, LOG_MEL], ticks[:, A_POWER], rows.stop

    def score(self, segments: Segments) -> list[Scored | None]:
        """Compare segments with the routine. Each result that is not None goes to `add`, in order."""
        if not self._settings.enabled:
            return [None] * len(segments)
        queries = self._queries(segments)
        prominence, foreground = segments["prominence"], segments["foreground"]
        power = segments["energy"] / (segments["end"] - segments["start"])
        level = 10 * np.log10(power + FLOOR)
        doubt = FAINTNESS * np.minimum(np.log((prominence + 4) / (DISTINCT_DB + 4)), 0)
        doubt += SPARSENESS * np.log(np.maximum(segments["fill"], 0.1))
        novelty = judged = self._routine.compare(queries, self._context) + doubt
        if self._context == Context.QUIET and not math.isnan(loud_level := self._standards.loud_level):
            louder = np.clip((level - loud_level) / DB_PER_NOVELTY, -LOUDNESS_REACH, LOUDNESS_REACH)
            novelty = judged = novelty + louder
        if self._judge_as != self._context:
            judged = self._routine.compare(queries.copy(), self._judge_as) + doubt
        wanted = np.where(foreground, prominence >= FAINT_DB, power > MUTED)
        self._waiting.append(queries[wanted])
        times = segments["start"], segments["end"], segments["at"]
        rows = zip(*(column.tolist() for column in (*times, prominence, level, novelty, judged)), strict=True)
        shown = (wanted & foreground).tolist()
        return [Scored._make((*each, row, segments, queries)) if shown[row] else None for row, each in enumerate(rows)]

    def _queries(self, segments: Segments) -> Records:
        both = np.zeros(len(self._earlier) + len(segments), QUERY)
        both[: len(self._earlier)], queries = self._earlier, both[len(self._earlier) :]
        queries["start"] = queries["occasion"] = queries["used"] = segments["start"]
        queries["run"], queries["point"] = segments["run"], acoustic_points(segments["acoustic"])
        queries["context"], queries["status"] = self._context, HEARD
        # At other times the model's embedding makes routine sounds seem as novel as new ones.
        if self._tagger and self._context == Context.QUIET:
            queries["meaning"] = meanings = meaning_points(segments["embedding"])
            queries["has_meaning"] = meanings.any(axis=1)
        measure_changes(both)
        self._earlier = both[-2:]
        return queries

    def add(self, step: Scored, events: Events) -> None:
        if step.prominence >= CLEAR_DB:
            self._activity.count_clear()
            self._level = max(self._level, step.level)
        self._held.append(step)
        if len(self._held) == HOLD:
            self._judge(step.at, events)

    def finish(self, latest: float, events: Events) -> None:
        """The run is over, and it is no later than `latest`."""
        if 0 < len(self._held) < HOLD:
            self._judge(min(self._held[-1].at + RUN_OVER_SECONDS, latest), events)
        self._held.clear()

    def _judge(self, now: float, events: Events) -> None:
        held, last = self._held, self._held[-1]
        excess = sum(step.judged for step in held) / len(held) - self._standards.thresholds[self._judge_as]
        incident = next((it for it in self._incidents if it.sounds_like(last.query)), None)
        if excess >= 0:
            incident = incident or next((it for it in self._incidents if it.follows(held[0].start)), None)
        stirring = self._activity.someone_about or (excess >= 0 and self._context == Context.QUIET)
        if stirring and not (incident and incident.wait == math.inf) and self._is_household():
            self._activity.note_household(now)
        if incident:
            loud_seconds = (last.prominence >= LOUD_DB) * STEP_TICKS / TICKS_PER_SECOND
            if incident.is_due(now, loud_seconds) and (alert := self._alert(now, incident, excess)):
                events.append(alert)
        elif excess >= 0:
            wait = 60 * self._settings.repeat_minutes
            incident = Incident(held[0].start, last.end, now, wait, self._judge_as == Context.QUIET)
            if not (alert := self._alert(now, incident, excess)):
                return
            events.append(alert)
            self._incidents.append(incident)
        else:
            self._peak = max(self._peak, sum(step.novelty for step in held) / len(held))
            return
        for step in held:
            incident.add(step.query, step.end)

    def _is_household(self) -> bool:
        """Whether the loudest of the latest segments is loud for a quiet stretch, and much like one of a busy time."""
        loudest = max(self._held, key=lambda step: step.level)
        if loudest.level < self._standards.loud_level or not self._standards.known[Context.BUSY]:
            return False
        query = loudest.query.copy()
        novelty = self._routine.compare(query, Context.BUSY)[0]
        familiar = self._activity.someone_about or novelty < self._standards.household
        return bool(familiar and self._routine.nearest_context(query) == Context.BUSY)

    def _alert(self, now: float, incident: Incident, excess: float) -> Alert[float] | None:
        """An alert about the latest segments. None if they are of a sound that the user ignores."""
        sound, ignored = self._nearest_sound(max(self._held, key=lambda step: step.judged).start)
        if ignored:
            return None
        self._raised = now
        return Alert(
            time=round(now, 3),
            start=round(incident.start, 3),
            end=round(self._held[-1].end, 3),
            score=round(math.exp(max(excess, 0)), 2),
            sound=sound,
            level=round(max(step.level for step in self._held) + self._calibration_db, 1),
            repeat=incident.repeats,
            label=self._label(),
        )

    def _label(self) -> str | None:
        if not self._tagger:
            return None
        embeddings = np.array([step.segments["embedding"][step.row] for step in self._held])
        words = self._tagger.effects(self._tagger.scores(embeddings**2).mean(axis=0), recurring=False)
        return next((word for word, confidence in words.items() if confidence >= SURE), None)

    def yield_to(self, danger: Alert[float]) -> None:
        """A danger was raised. Its sound gets no alerts from here, and does not join the routine as ordinary."""
        if not self._settings.enabled:
            return
        self._raised = danger.time
        incident = next((it for it in self._incidents if danger.time - it.heard <= JOINED_SECONDS), None)
        if not incident:
            incident = Incident(danger.start, danger.time, danger.time, math.inf, self._judge_as == Context.QUIET)
            self._incidents.append(incident)
        incident.wait = math.inf

    def beat(self, now: float, *, playing: bool) -> Events:
        """`playing` says whether a programme is on, or seems to be."""
        ticks, self._ticks = self._ticks, 0
        if not self._settings.enabled:
            return []
        events: Events = []
        self._admit(now - WAIT_SECONDS)
        self._close([incident for incident in self._incidents if now - incident.heard > OVER_SECONDS])
        heard = self._powers[:ticks] > MUTED
        if heard.any():
            peak, level = (math.nan if value == -math.inf else value for value in (self._peak, self._level))
            learning = not self._standards.learned
            self._standards.add(self._context, now, peak, level)
            events += [SourceLearned(time=now)] if learning and self._standards.learned else []
        if heard.sum() == BEAT_TICKS and not playing:
            events += self._hear_steady(now)
        self._enter(self._activity.beat(now, playing=playing))
        self._peak = self._level = -math.inf
        return events

    def _hear_steady(self, now: float) -> Events:
        change = self._steady.hear(self._spectra, now)
        # In a place that is at rest at other times, people who are about switch things on and off.
        people = self._context == Context.BUSY and self._standards.known[Context.QUIET]
        if not change or not self._standards.learned or people or now - self._raised < EXPLAINED_SECONDS:
            return []
        self._raised = now
        level = round(decibels(float(np.median(self._powers))) + self._calibration_db, 1)
        start, score = round(change.start, 3), round(change.score, 2)
        return [Alert(time=now, start=start, end=now, score=score, level=level, label=STEADY_LABEL)]

    def _enter(self, context: Context) -> None:
        """Until quiet stretches are known, they are judged as busy ones. The reverse would raise a flood of alerts."""
        unknown = (
            context == Context.QUIET and self._standards.known[Context.BUSY] and not self._standards.known[context]
        )
        self._context, self._judge_as = context, Context.BUSY if unknown else context

    def _admit(self, until: float) -> None:
        """Let the segments that began by then join the routine, unless their run is part of an incident."""
        if self._waiting:
            waiting = np.concatenate(self._waiting, dtype=QUERY)
            ripe = waiting["start"] <= until
            self._waiting = [] if ripe.all() else [waiting[~ripe]]
            if self._incidents:
                ripe &= ~np.isin(waiting["run"], [run for incident in self._incidents for run in incident.runs])
            self._routine.learn(waiting[ripe])

    def _close(self, incidents: list[Incident]) -> None:
        for incident in incidents:
            self._incidents.remove(incident)
            self._routine.learn(incident.segments)

    def accept(self, start: float, end: float) -> bool:
        """What raised the alert about this stretch is normal. False if nothing of it is kept."""
        start -= 1  # times lose some precision on their way to a user and back
        self._close([incident for incident in self._incidents if start <= incident.start <= end])
        return self._routine.accept(start, end) or self._steady.holds(start, end)

    def erase(self, start: float, end: float) -> None:
        self._admit(math.inf)
        self._close([it for it in self._incidents if it.start <= end + 1 and it.heard >= start - 1])
        self._routine.erase(start - 1, end + 1)  # a segment describes the second around it
        self._steady.erase(start, end)
        self._standards.erase(start, end)
        self._enter(self._context)

    def save(self) -> Parts:
        raised = [it.segments[list(REFERENCE.names or ())].astype(REFERENCE) for it in self._incidents]
        references = np.concatenate([self._routine.references(), *raised], dtype=REFERENCE)
        routine = pack(references, [MEANING])
        if not references["has_meaning"].any():
            del routine.fields[MEANING.name], routine.fingerprints[MEANING.name]
        histories = [pack(history.beats) for history in self._standards.histories]
        states, distances = pack(self._steady.states), list(self._steady.distances)
        return FORMAT.dump(SavedAlerts(routine, histories, list(self._standards.known), states, distances))

    def restore(self, parts: Parts) -> None:
        if not (saved := FORMAT.load(parts)):
            return
        references = unpack(saved.routine, REFERENCE, [MEANING])
        references["has_meaning"] &= ~np.isnan(references["meaning"][:, 0])
        references["meaning"][references["has_meaning"] == 0] = 0
        self._routine.add(references)
        self._standards.restore([History(unpack(beats, BEAT)) for beats in saved.histories], saved.known)
        self._steady = SteadySound(unpack(saved.states, STATE), saved.distances)
        self._enter(self._context)
