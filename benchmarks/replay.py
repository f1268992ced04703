"""Runs the engine on segments that were heard once and kept, which makes a trial take seconds and not minutes.

What is kept depends on `hearing` and `features`, so delete the folder after changing those.
"""

import pickle
from collections import deque
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from audiary.analysis.plan import plan
from audiary.analysis.ticks import Block, Needs, read_ticks
from audiary_pipeline import events as e
from audiary_pipeline.engine import Engine
from audiary_pipeline.features.layout import A_POWER, LOG_MEL, WIDTH
from audiary_pipeline.hearing.aligning import Aligner
from audiary_pipeline.hearing.rooms import Rooms
from audiary_pipeline.settings import Room
from audiary_pipeline.units import BEAT_TICKS


def ticks_of(path, tagger):
    """The ticks of a file or a folder, and between them the seconds of each gap."""
    end = None
    for recording in plan([path], start=None, zone=None, dated=False, shift=0, fail=print, warn=print):
        if end and recording.start and (gap := recording.start.timestamp() - end) > 1:
            yield gap
        blocks = read_ticks(recording, Needs(tick_samples=tagger is not None))
        yield np.concatenate([block.ticks for block in blocks if isinstance(block, Block)])
        end = recording.start and recording.start.timestamp() + recording.seconds


def in_step(paths, tagger):
    """The same for the rooms of a place, whose recordings begin and end together."""
    aligner = None
    for each in zip(*(ticks_of(path, tagger) for path in paths), strict=True):
        if not isinstance(each[0], np.ndarray):
            yield each[0]
            continue
        aligner = aligner or Aligner(len(paths), each[0].shape[1])
        end, blocks = aligner.position + len(each[0]), []
        for room, ticks in enumerate(each):
            aligner.push(room, aligner.position, ticks)
        while aligner.position < end:
            blocks.append(aligner.take(end))
        yield np.concatenate(blocks)


def heard(items, tagger, rooms=1):
    """What an engine's hearing would answer, call by call, and what else the engine reads of the ticks.

    An item is ticks, the seconds of a gap, or the alert of a danger.
    """
    hearing, calls, answers, count = Rooms(rooms, tagger), [], [], 0

    def note(segments):
        answers.append((segments, hearing.seconds, hearing.cut_until))

    for item in chain(items, [0.0]):
        if isinstance(item, float):
            note(hearing.flush())
            hearing.skip(item)
            note(None)
        if not isinstance(item, np.ndarray):
            calls.append(item)
            continue
        whole = item.reshape(len(item), rooms, -1)
        calls.append((whole[..., LOG_MEL].astype(np.float16), whole[..., A_POWER].copy()))
        for ticks in np.split(whole, range(-count % BEAT_TICKS or BEAT_TICKS, len(item), BEAT_TICKS)):
            note(hearing.push(ticks))
        count += len(item)
    return calls, answers


def kept(path, make):
    """What `make` returns, which is made only the first time."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_bytes(pickle.dumps(make()))
        path.with_suffix(".part").rename(path)
    return pickle.loads(path.read_bytes())


class Replayed:
    """Stands in for an engine's hearing."""

    def __init__(self, answers):
        self._answers, self.seconds, self.cut_until, self.runs = deque(answers), 0.0, 0.0, 0

    def push(self, *_):
        segments, self.seconds, self.cut_until = self._answers.popleft()
        return None if segments is None else segments.copy()

    flush = skip = push


def replay(calls, answers, settings, tagger, at_gap=lambda engine, fold: None, at_start=lambda engine: None, rooms=()):
    """The `Fold` of all that an engine says. The user may act at the start, and after each recording."""
    engine, fold = Engine(settings, tagger=tagger, rooms=[Room(name) for name in rooms]), Fold()
    engine._hearing = Replayed(answers)
    at_start(engine)
    for call in calls:
        if isinstance(call, float):
            fold.add(engine.gap(call, "not recorded") if call else engine.close())
            at_gap(engine, fold)
            continue
        if isinstance(call, e.Alert):
            engine.yield_to(call)
            fold.add([call])
            continue
        ticks = np.zeros((*call[1].shape, WIDTH), np.float32)
        ticks[..., LOG_MEL], ticks[..., A_POWER] = call
        fold.add(engine.feed_ticks(ticks))
    return fold


@dataclass
class Fold:
    """The events' final state. `live` has the occurrences as they were first told."""

    keys: dict = field(default_factory=dict)
    merged: dict = field(default_factory=dict)
    occurrences: list = field(default_factory=list)
    live: list = field(default_factory=list)
    backdrops: list = field(default_factory=list)
    scenes: dict = field(default_factory=dict)
    alerts: list = field(default_factory=list)

    def add(self, events):
        for event in events:
            match event:
                case e.SoundDiscovered() | e.SoundRanked():
                    self.keys[event.sound] = getattr(event, "key", False)
                case e.SoundMerged():
                    self.merged["sound", event.sound] = event.into
                    self.keys.pop(event.sound, None)
                case e.CategoryMerged():
                    self.merged["category", event.category] = event.into
                case e.SoundEnded():
                    self.occurrences.append(event)
                    self.live.append(event)
                case e.SoundRevised():
                    self.occurrences = [it for it in self.occurrences if not event.start <= it.start < event.end]
                    self.occurrences += event.occurrences
                case e.BackdropEnded():
                    self.backdrops.append(event)
                case e.SceneEvent():
                    self.scenes[event.scene] = event
                case e.SceneWithdrawn():
                    del self.scenes[event.scene]
                case e.Alert():
                    self.alerts.append(event)

    def now(self, kind, id):
        return self.now(kind, self.merged[kind, id]) if (kind, id) in self.merged else id

    def timeline(self, live_from=np.inf):
        """As `analyze --json` gives it. From `live_from` on, hindsight is left out."""

        def spans(events):
            return [
                {"start": it.start, "end": it.end, "sound": self.now("sound", it.sound), "source": it.room}
                for it in events
                if it.sound
            ]

        told = [it for it in self.occurrences if it.start < live_from] + [
            it for it in self.live if it.start >= live_from
        ]
        return {
            "sounds": [{"id": id, "key": key} for id, key in self.keys.items()],
            "occurrences": spans(sorted(told, key=lambda it: it.start)),
            "backdrops": spans(self.backdrops),
            "scenes": [
                {"start": it.start, "end": it.end, "category": self.now("category", it.category)}
                for it in self.scenes.values()
            ],
            "alerts": [{"at": it.time, "urgent": it.urgent} for it in self.alerts],
        }
