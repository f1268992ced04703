"""Turns the model's scores into *spans*: stretches of one sound. Live labels and hindsight both come from here.

Each segment gets the one sound that is uppermost in it, by Viterbi's algorithm. A sound that lasts, such as a tap or a
television, stays open while others are heard over it, which is how spans come to overlap.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import numpy as np
from numba import njit

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.events import Kind
from audiary_pipeline.hearing.segments import Segments
from audiary_pipeline.ids import UNKNOWN
from audiary_pipeline.sounds.catalogue import Catalogue
from audiary_pipeline.sounds.memory import CLEAR_DB
from audiary_pipeline.sounds.model import SoundModel
from audiary_pipeline.sounds.spells import LIKELY

LIVE_LAG, HINDSIGHT_LAG = 2, 12  # segments that are heard after one before it is labelled. Higher is surer, and later
SWITCH_COST = 4.0  # log odds for a change of sound within a run. Higher flickers less, and misses short sounds
CHANGE_DB = 4.0  # of change in the spectrum, at which that cost has halved
OFF_AIR_COST = 8.0  # log odds against a programme while nothing shows that one is on
WORST = -7.0  # the most log odds that one segment holds against a sound, since something may have passed in front
# Seconds for which a lasting sound may be hidden by others, or twice as long as it has been heard if that is less.
HIDDEN = {Kind.BRIEF: 0.0, Kind.STEADY: 20.0, Kind.PROGRAMME: 60.0}
PAUSE = {Kind.BRIEF: 0.0, Kind.STEADY: 2.6, Kind.PROGRAMME: 40.0}  # seconds for which it may fall silent

HUM_RATIO = 1.5  # of power, by which a hum may change between two samples. Higher takes a new hum for the old
UNSAMPLED = 120.0  # seconds with no sample of its room's background, after which a hum is over
SILENCE = 1.0  # seconds that end a run


@dataclass(slots=True, eq=False)
class Span:
    start: float
    end: float
    sound: int
    kind: Kind = Kind.BRIEF
    foreground: bool = True  # when it was last heard. A sound that never pauses becomes the floor
    height: float = 0.0  # the greatest of its segments
    energy: float = 0.0
    seconds: float = 0.0  # in which it was uppermost
    parts: list[float] = field(default_factory=list)  # the starts of those segments, as far as the window has them
    resumed: float = 0.0  # after its last silence
    unbroken: float = 0.0  # the most seconds between two silences
    hidden_until: float = 0.0  # by others, with no pause in which it could be found to have stopped
    room: int = 0


Row = tuple[float, float, bool, float, float, int]  # a segment's start, end, foreground, height, energy and room
_ROW = "start", "end", "foreground", "height", "energy", "room"


class Lane:
    """One room's segments that are not yet labelled, and its best paths so far."""

    def __init__(self) -> None:
        self.waiting: list[Row] = []
        self.labels: list[int] = []  # of those and of the segments that are yet to be taken, the first last
        self.run, self.heard = -1, -np.inf  # of the last segment that came, and the end of the last that held a sound
        self.energy = 0.0  # of the last sample of the background
        self.restart(1)

    def restart(self, sounds: int) -> None:
        self._path = np.zeros(sounds)  # the best score of each sound, up to the last that was labelled
        self._scores: Floats = np.zeros((0, sounds))  # of those that wait
        self._costs = np.zeros(0)

    def label(self, segments: Segments, scores: Floats, lag: int) -> Ints:
        """The columns of those that wait and of these."""
        costs = SWITCH_COST / (1 + (segments["change"] / CHANGE_DB) ** 2)
        costs[np.diff(segments["run"], prepend=self.run) != 0] = -1
        held = len(self._scores) - len(self.waiting)
        self._scores, self._costs = np.vstack([self._scores[held:], scores]), np.append(self._costs[held:], costs)
        return self.advance(lag)

    def advance(self, lag: int) -> Ints:
        labels = np.empty(len(self._scores), np.int64)
        done = _viterbi(self._scores, self._costs, lag, self._path, labels)
        self._scores, self._costs = self._scores[done:], self._costs[done:]
        return labels

    @property
    def overdue(self) -> int:
        return len(self.waiting) - len(self._scores)


class Decoder:
    """The result is the same however the segments are divided among calls."""

    def __init__(self, model: SoundModel | None, catalogue: Catalogue, going_on: list[Span], rooms: int = 1) -> None:
        self._catalogue, self.lag = catalogue, LIVE_LAG
        self.open = going_on
        self.ended: list[Span] = []
        self.samples: list[Span] = []  # of the background
        self._lanes = [Lane() for _ in range(rooms)]
        self.use(model)

    def use(self, model: SoundModel | None) -> None:
        """The segments that wait are labelled as the model before had them."""
        self.model, self._sounds = model, np.array([UNKNOWN]) if model is None else model.sounds
        self._programmes = [
            id in self._catalogue and self._catalogue[id].kind is Kind.PROGRAMME for id in self._sounds.tolist()
        ]
        for lane in self._lanes:
            self._label(lane, len(lane.waiting))
            lane.restart(len(self._sounds))

    def hear(self, segments: Segments) -> Iterator[int]:
        """Yields each segment's place after taking it in, so that the caller can tell what has changed."""
        if not len(segments):
            return
        faint = segments["foreground"] & (segments["height"] < CLEAR_DB)
        scores: Floats = (
            self.model.scores(segments["vector"], faint, rough=self.lag > LIVE_LAG)
            if self.model
            else np.zeros((len(segments), 1))
        )
        scores[:, self._programmes] -= OFF_AIR_COST * (segments["on_air"] < LIKELY)[:, None]
        scores = np.maximum(scores - scores.max(axis=1, keepdims=True), WORST) * segments["fill"][:, None]
        for room in set(segments["room"].tolist()):
            lane, own = self._lanes[room], segments["room"] == room if len(self._lanes) > 1 else slice(None)
            columns = lane.label(segments[["change", "run"]][own], scores[own], self.lag)
            lane.labels = self._sounds[columns[::-1]].tolist()
        rows = zip(*(segments[name].tolist() for name in _ROW), strict=True)
        for place, (row, run) in enumerate(zip(rows, segments["run"].tolist(), strict=True)):
            if run != (lane := self._lanes[row[-1]]).run:
                self.finish_run(row[-1])
                lane.run = run
            lane.waiting.append(row)
            if len(lane.waiting) > self.lag:
                self._label(lane, 1)
            yield place

    def catch_up(self) -> None:
        """Label what waits for longer than the lag, which was just shortened."""
        for lane in self._lanes:
            if lane.waiting:
                lane.advance(self.lag)
                self._label(lane, lane.overdue)

    def finish_run(self, room: int) -> None:
        """Nothing sounds there any more, so the last segments are labelled as they are."""
        self._label(self._lanes[room], len(self._lanes[room].waiting))
        if self.open:
            self._close([span for span in self.open if span.kind is Kind.BRIEF and span.room == room])

    def _label(self, lane: Lane, count: int) -> None:
        for _ in range(count):
            self._add(lane, lane.labels.pop(), lane.waiting.pop(0))

    def rename(self, sound: int, into: int) -> None:
        """Until the next model is in use."""
        self._sounds = np.where(self._sounds == sound, into, self._sounds)
        for lane in self._lanes:
            lane.labels = [into if each == sound else each for each in lane.labels]
        for span in self.open + self.ended + self.samples:
            span.sound = into if span.sound == sound else span.sound

    def expire(self, now: float, sounding: Collection[int]) -> None:
        """End what has paused for too long, in the rooms in which nothing sounds."""
        quiet = (span for span in self.open if span.room not in sounding)
        self._close([it for it in quiet if now - it.end > (PAUSE[it.kind] + 10 if it.foreground else UNSAMPLED)])

    def close(self, but: Span | None = None) -> None:
        for room in range(len(self._lanes)):
            self.finish_run(room)
        for span in self.open:
            span.end = max(span.end, span.hidden_until)
        self._close([span for span in self.open if span is not but])

    def _add(self, lane: Lane, sound: int, row: Row) -> None:
        start, end, foreground, height, energy, room = row
        silence, lane.heard = start - lane.heard, end if foreground or height else lane.heard
        here = self.open.copy() if len(self._lanes) == 1 else [span for span in self.open if span.room == room]
        if not foreground and height and 1 / HUM_RATIO < lane.energy / energy < HUM_RATIO:
            # A hum stays the sound that it was until its level changes, or two like sounds would take turns.
            sound = next((span.sound for span in here if not span.foreground), sound)
        kind = self._catalogue[sound].kind if sound in self._catalogue else Kind.BRIEF
        if not foreground:
            self.samples.append(Span(start, end, sound, kind, False, height, energy, end - start, room=room))
            lane.energy = energy
            sound = sound if height and kind is not Kind.BRIEF else -1  # the room at rest is no sound
        own = None
        for span in here:
            if not self._goes_on(span, sound, start, silence, foreground):
                self._close([span])
                continue
            if span.kind is Kind.STEADY and foreground and span.foreground and silence > SILENCE:
                span.resumed = start
            if span.sound == sound:
                own = span
            elif foreground and start - max(span.end, span.hidden_until) < 0.5:
                span.hidden_until = end
        if not foreground and sound <= UNKNOWN:
            return
        if not own:
            self.open.append(own := Span(start, end, sound, kind, resumed=start, room=room))
        own.unbroken = max(own.unbroken, end - own.resumed)
        own.end, own.foreground, own.height = end, foreground, max(own.height, height)
        own.energy, own.seconds = own.energy + energy, own.seconds + end - start
        own.parts.append(start)

    def _goes_on(self, span: Span, sound: int, start: float, silence: float, foreground: bool) -> bool:
        if span.kind is Kind.BRIEF:
            return span.sound == sound
        if not foreground and (span.sound == sound or not span.foreground):
            return span.sound == sound and (span.foreground or silence <= UNSAMPLED)
        if not span.foreground:
            return True  # only the background can tell that it has stopped
        return silence <= PAUSE[span.kind] and start - span.end <= min(HIDDEN[span.kind], 2 * span.seconds + 1)

    def _close(self, spans: list[Span]) -> None:
        for span in spans:
            self.open.remove(span)
            self.ended.append(span)


@njit(cache=True, nogil=True)
def _viterbi(scores: Floats, costs: Floats, lag: int, path: Floats, labels: Ints) -> int:
    """Label each row by the best path through it and the `lag` rows after it. A cost under 0 starts a run.

    Returns how many labels no later row can change. `path` is moved on to the last of those.
    """
    count, kinds = scores.shape
    forward, backward, done = path.copy(), np.empty(kinds), count
    for row in range(count):
        switched = forward.max() - costs[row]
        for kind in range(kinds):
            forward[kind] = scores[row, kind] + (max(forward[kind] - switched, 0) if costs[row] >= 0 else 0)
        last = row
        while last < min(row + lag, count - 1) and costs[last + 1] >= 0:
            last += 1
        if last == count - 1 and last < row + lag:
            done = min(done, row)
        elif done == count:
            path[:] = forward
        backward[:] = 0
        for later in range(last, row, -1):
            backward += scores[later]
            switched = backward.max() - costs[later]
            for kind in range(kinds):
                backward[kind] = max(backward[kind], switched)
        backward += forward
        labels[row] = backward.argmax()
    return int(done)
