"""Raises one alert for each happening of a sound that is unusual here.

The routine and the threshold change only on a beat, so a score never depends on how segments are divided among calls.
What raised an alert joins the routine only once it has happened at separate times, or has become a quiet background.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from audiary_pipeline.alerts.happenings import MOST_STRANGERS, STRANGER, Happening, Stranger, flatten, unflatten
from audiary_pipeline.alerts.plain import PLAIN_METRIC
from audiary_pipeline.alerts.routine import REFERENCE, References, Routine
from audiary_pipeline.alerts.threshold import MOST_RUNS, RISEN, Acclimation, Peak, threshold
from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.events import Alert, Event, SourceLearned
from audiary_pipeline.hearing.segments import ACOUSTIC, BACKGROUND_TICKS, Segments
from audiary_pipeline.levels import decibels
from audiary_pipeline.saving import Format, Packed, Parts, pack, unpack
from audiary_pipeline.settings import EngineSettings
from audiary_pipeline.sounds.neighbours import project
from audiary_pipeline.units import TICKS_PER_SECOND

Events = list[Event[float]]

HOLD = 3  # segments whose oddness is averaged, if the run has as many
RUN_OVER_SECONDS = 1.0  # after its last segment, when a run is known to have ended
CLEAR_DB, FAINTNESS = 11.0, 1.5  # under this prominence, the background's own changes could explain a difference
SPARSENESS = 0.2  # likewise for statistics from few ticks
FAINT_DB = 2.0  # too faint to be compared at all
JOINED_SECONDS = 5.0  # whatever is unusual this soon after a happening is part of it
APART_SECONDS = 120.0  # the same sound, after a pause this long, is another happening
SAME = 0.7  # a segment is of a stranger if its squared distance from it is under this share of that from the routine
MOST_SAME = 4.0  # and under this, since two new sounds may both be very far from the routine
ROUTINE_TIMES = 3
LOUD_DB, LOUD_SHARE = 20.0, 0.2  # above the earlier background, for this share of the time
WAIT_SECONDS = 10.0  # before a segment joins the routine, in case it is the start of something unusual
FORGOTTEN_SECONDS = 30 * 86400.0


@dataclass(slots=True)
class Scored:
    start: float
    end: float
    at: float
    run: int
    foreground: bool
    energy: float
    oddness: float
    values: Floats
    neighbour: Ints
    squared: Floats
    reference: np.void
    strange: bool = False  # part of a happening


class SavedAlerts(Struct):
    routine: Packed
    strangers: Packed
    peaks: list[Peak]
    learned: bool
    heard: float


FORMAT = Format("alerts", SavedAlerts, made_from=[ACOUSTIC])


class AlertTracker:
    def __init__(self, settings: EngineSettings, nearest_sound: Callable[[float], tuple[int | None, bool]]) -> None:
        """`nearest_sound` gives the known sound nearest to a segment, and whether the segment is one to ignore."""
        self.routine = Routine()
        self.strangers: list[Stranger] = []
        self.peaks: deque[Peak] = deque(maxlen=MOST_RUNS)
        self.learned = False
        self._settings, self._calibration_db, self._nearest_sound = (
            settings.alerts,
            settings.calibration_db,
            nearest_sound,
        )
        self._calibrated = self._threshold = math.inf  # the second has the allowance in it
        self._acclimation = Acclimation()
        self._heard = 0.0
        self._background, self._background_db = np.zeros(PLAIN_METRIC.shape[1], np.float32), -math.inf
        self._earlier = np.zeros((2, PLAIN_METRIC.shape[1]), np.float32), np.full(2, -1)  # the last two points and runs
        self._waiting: list[Scored] = []
        self._confirmed = 0  # of those, how many have been counted as near their neighbours
        self._held: deque[Scored] = deque(maxlen=HOLD)
        self._length, self._peak, self._strange = 0, -math.inf, False  # of the present run
        self._ongoing: list[Stranger] = []

    def save(self) -> Parts:
        routine, strangers = pack(self.routine.references), pack(flatten(self.strangers))
        return FORMAT.dump(SavedAlerts(routine, strangers, list(self.peaks), self.learned, self._heard))

    def restore(self, parts: Parts) -> None:
        if not (saved := FORMAT.load(parts)):
            return
        self.routine = Routine(unpack(saved.routine, REFERENCE))
        self.strangers = unflatten(unpack(saved.strangers, STRANGER))
        self.peaks.extend(saved.peaks)
        self.learned = saved.learned
        if saved.learned:
            self.calibrate(saved.heard)

    def score(self, segments: Segments) -> list[Scored | None]:
        scored: list[Scored | None] = [None] * len(segments)
        if not self._settings.enabled:
            return scored
        points = np.concatenate([self._earlier[0], project(segments["acoustic"], PLAIN_METRIC)])
        run = np.concatenate([self._earlier[1], segments["run"]])
        self._earlier = points[-2:], run[-2:]
        pace = np.where(run[2:] == run[:-2], ((points[2:] - points[:-2]) ** 2).sum(axis=1), np.float32(1))
        clear = np.flatnonzero((segments["prominence"] >= FAINT_DB) | ~segments["foreground"])
        points, pace, segments = points[2:][clear], pace[clear], segments[clear]

        neighbour, squared, oddness = self.routine.compare(points, segments["run"], pace)
        oddness += FAINTNESS * np.minimum(np.log((segments["prominence"] + 4) / (CLEAR_DB + 4)), 0)
        oddness += SPARSENESS * np.log(np.maximum(segments["fill"], 0.1))
        reference = np.zeros(len(clear), REFERENCE)
        reference["start"], reference["run"], reference["used"] = segments["start"], segments["run"], self._heard
        reference["novelty"], reference["spacing"] = squared[:, 0], squared[:, 0]
        reference["pace"], reference["point"] = pace, points

        fields = (segments[field].tolist() for field in ("start", "end", "at", "run", "foreground", "energy"))
        rows = zip(*fields, oddness.tolist(), segments["acoustic"], neighbour, squared, reference, strict=True)
        for index, row in zip(clear.tolist(), rows, strict=True):
            scored[index] = Scored(*row)
        return scored

    def add(self, step: Scored, events: Events) -> None:
        self._waiting.append(step)
        if self._ongoing:
            self._follow(step, events)
        if not step.foreground:
            self._background, self._background_db = step.reference["point"], _level([step])
            return
        self._held.append(step)
        self._length += 1
        if self._length >= HOLD:
            self._judge(step.at, events)

    def finish(self, latest: float, events: Events) -> None:
        """The run is over, and it is no later than `latest`."""
        if 0 < self._length < HOLD:
            self._judge(min(self._held[-1].at + RUN_OVER_SECONDS, latest), events)
        if self._length and not self._strange:
            self.peaks.append((self._heard, self._peak, self._held[-1].start))
        self._held.clear()
        self._length, self._peak, self._strange = 0, -math.inf, False

    def _judge(self, now: float, events: Events) -> None:
        held = self._held
        oddness = sum(step.oddness for step in held) / len(held)
        self._peak = max(self._peak, oddness)
        if oddness < self._threshold:
            return
        oddest = max(held, key=lambda step: step.oddness)
        stranger = self._recognise(oddest, self.strangers)
        if stranger not in self._ongoing:
            stranger = next((s for s in self._ongoing if _pause(s, held[0]) <= JOINED_SECONDS), stranger)
        if not (stranger and stranger.happening):
            sound, ignored = self._nearest_sound(oddest.start)
            if ignored or self._is_masked(held):
                return
            stranger = self._meet(stranger, Happening(held[0].start, held[-1].end, now, self._background_db))
            events.append(self._alert(now, held[0].start, list(held), oddness, sound, 0))
        for step in held:
            self._claim(stranger, step)

    def _is_masked(self, steps: Iterable[Scored]) -> bool:
        risen = self._threshold - self._calibrated >= RISEN
        return risen and any(self.routine.explains(step.reference["point"], self._background) for step in steps)

    def _meet(self, stranger: Stranger | None, happening: Happening) -> Stranger:
        if not stranger:
            stranger = Stranger(np.zeros(0, REFERENCE))
            self.strangers = [*self.strangers[1 - MOST_STRANGERS :], stranger]
        stranger.times, stranger.happening = stranger.times + 1, happening
        self._ongoing.append(stranger)
        return stranger

    def _alert(
        self, now: float, start: float, steps: list[Scored], oddness: float, sound: int | None, repeat: int
    ) -> Alert[float]:
        return Alert(
            time=round(now, 3),
            start=round(start, 3),
            end=round(steps[-1].end, 3),
            score=round(math.exp(max(oddness - self._threshold, 0)), 2),
            sound=sound,
            level=round(_level(steps) + self._calibration_db, 1),
            repeat=repeat,
        )

    @staticmethod
    def _recognise(step: Scored, strangers: list[Stranger]) -> Stranger | None:
        point = step.reference["point"]
        distances = [stranger.distance(point) for stranger in strangers]
        limit = min(SAME * step.squared[0], MOST_SAME)
        return strangers[np.argmin(distances)] if min(distances, default=math.inf) < limit else None

    def _claim(self, stranger: Stranger, step: Scored) -> None:
        if stranger.happening:
            stranger.happening.last = max(stranger.happening.last, step.end)
        self._strange |= step.foreground
        if not step.strange:
            step.strange = True
            stranger.add(_references([step]))

    def _follow(self, step: Scored, events: Events) -> None:
        """Keep the happenings going that this segment is of, and raise a loud one again when that is due."""
        stranger = self._recognise(step, self._ongoing)
        if not stranger or not (happening := stranger.happening):
            return
        loud = _level([step]) >= happening.background_db + LOUD_DB
        if not loud and not step.foreground:
            stranger.times, stranger.happening = ROUTINE_TIMES, None
            self._ongoing.remove(stranger)
            return
        self._claim(stranger, step)
        seconds = step.end - step.start if step.foreground else BACKGROUND_TICKS / TICKS_PER_SECOND
        happening.loud_seconds += loud * seconds
        if (waited := step.at - happening.raised) >= 60 * self._settings.repeat_minutes:
            if happening.loud_seconds >= LOUD_SHARE * waited:
                happening.repeats += 1
                sound, ignored = self._nearest_sound(step.start)
                if not ignored:
                    events.append(self._alert(step.at, happening.start, [step], step.oddness, sound, happening.repeats))
            happening.raised, happening.loud_seconds = step.at, 0.0

    def beat(self, heard: float, now: float, floor_db: Floats) -> Events:
        self._heard = heard
        if not self._settings.enabled:
            return []
        self.admit(now - WAIT_SECONDS)
        for stranger in self._ongoing:
            if stranger.happening and now - stranger.happening.last > APART_SECONDS:
                stranger.happening = None
        for stranger in self.strangers:
            if not stranger.happening and stranger.times >= ROUTINE_TIMES:
                self.routine.add(stranger.references, heard)
        self._ongoing = [stranger for stranger in self._ongoing if stranger.happening]
        self.strangers = [
            stranger
            for stranger in self.strangers
            if stranger.happening
            or (stranger.times < ROUTINE_TIMES and heard - stranger.references["used"][-1] < FORGOTTEN_SECONDS)
        ]
        allowance = self._acclimation.allowance(floor_db, learning=not self.learned)
        if not self.learned and heard < 60 * self._settings.learning_minutes:
            return []
        if self._threshold == math.inf or heard % 60 == 0:
            self.calibrate(heard)
        self._threshold = self._calibrated + allowance
        events: Events = [] if self.learned else [SourceLearned(time=now)]
        self.learned = True
        return events

    def calibrate(self, heard: float) -> None:
        self._heard = heard
        self._calibrated = self._threshold = threshold(self.peaks, heard, self._settings.false_per_hour)

    def admit(self, until: float) -> None:
        """Let the segments that began by then, and were part of no happening, join the routine."""
        # Neighbours are known by their place in the routine, so they are confirmed before it changes.
        if steps := [step for step in self._waiting[self._confirmed :] if not step.strange]:
            neighbour, squared = (
                np.array([step.neighbour for step in steps]),
                np.array([step.squared for step in steps]),
            )
            self.routine.confirm(neighbour, squared, self._heard)
        ripe = [step for step in self._waiting if step.start <= until]
        del self._waiting[: len(ripe)]
        self._confirmed = len(self._waiting)
        # The quiet edges of a happening are no more routine than its middle.
        runs = {run for stranger in self._ongoing for run in stranger.references["run"].tolist()}
        if steps := [step for step in ripe if not step.strange and step.run not in runs]:
            self.routine.add(_references(steps), self._heard)

    def erase(self, start: float, end: float) -> None:
        self.admit(math.inf)
        self.routine.erase(start, end)
        self.peaks = deque((peak for peak in self.peaks if not start - 1 <= peak[2] <= end + 1), MOST_RUNS)
        for stranger in self.strangers:
            times = stranger.references["start"]
            stranger.references = stranger.references[(times < start - 1) | (times > end + 1)]
        self.strangers = [stranger for stranger in self.strangers if len(stranger.references)]
        self._ongoing = [stranger for stranger in self._ongoing if stranger in self.strangers]


def _references(steps: list[Scored]) -> References:
    return np.frombuffer(b"".join(step.reference.tobytes() for step in steps), REFERENCE)


def _level(steps: list[Scored]) -> float:
    return decibels(sum(step.energy for step in steps) / sum(step.end - step.start for step in steps))


def _pause(stranger: Stranger, step: Scored) -> float:
    return step.start - stranger.happening.last if stranger.happening else math.inf
