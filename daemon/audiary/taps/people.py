"""Raises an alert on signs of people while the mode is away, however familiar their sounds are.

A sign is a sound whose name says so, a sound that the model takes for a person's, or a busy minute: an empty place
makes a noise now and then, and a person makes several different ones in a row.
"""

import re
from collections import deque
from math import inf
from typing import Any

import numpy as np

from audiary import events as ev
from audiary.names import folded
from audiary.shelf import at_full_level, to_floats
from audiary.sources.items import Samples
from audiary.station.tap import Events, Tap, TapContext
from audiary.status import PEOPLE_HIDDEN
from audiary.tagger.words import word
from audiary.taps.recording.recent import Recent
from audiary_pipeline.hearing.embedding import WINDOW

JUDGED_SECONDS = 3.0  # of an occurrence; a longer one is judged without waiting for its end
MARGIN = 0.2  # seconds around it that the model hears too
WINDOWS = 2  # of about a second, that it judges; raising it costs as much again for each
LEAST_SURE = 0.5  # of a named sound; raising it leaves more of its occurrences out
LEAST_NAMED_SECONDS = 0.5  # a shorter occurrence may be any click
LEAST_SCORE = 0.7  # the model's. Raising it misses more coughs; at 0.5, creaks and drips begin to pass
LABELS = (
    "Speech", "Conversation", "Shout", "Whispering", "Laughter", "Cough", "Sneeze", "Throat clearing", "Clapping",
    "Walk, footsteps", "Keys jangling", "Typing", "Dishes, pots, and pans", "Drawer open or close", "Toilet flush",
)  # fmt: skip
WORDS = {word(label) for label in LABELS}
BUSY_WITHIN = 45.0  # seconds; raising it lets sparser sounds add up
BUSY_RUNS = 10  # within that time; raising it needs a busier person
PAUSE = 1.0  # seconds between two runs; occurrences that are closer count as one
BUSY_SOUNDS = 2  # different known ones among them, since one alone is a machine or a bird
FIRST_REPEAT = 300.0  # seconds until an incident is raised again. This doubles each time,
LAST_REPEAT = 3600.0  # up to this
CALM_SECONDS = 900.0  # with no sign, after which the next one is a new incident
HIDDEN_SECONDS = 600.0  # of a programme while away, after which the user is told; as long without one ends that


class People(Tap):
    def __init__(self, context: TapContext) -> None:
        self._context, self._model = context, context.model
        self.needs_samples = self._model is not None and context.modes.may_be_away
        self._recent: Recent | None = None  # only while away
        sounds = context.reader.sounds(context.source)
        self._ignored = {sound.id for sound in sounds if sound.ignored}
        self._suggested = {sound.id for sound in sounds if sound.suggestion in WORDS}  # the model's word is a person's
        self.room: str | None = None  # of the latest sign, in either mode
        self._heard: deque[tuple[float, int | None]] = deque(maxlen=BUSY_RUNS)  # each run's start and sound
        self._ended: list[ev.SoundEnded[float]] = []
        self._judged: set[float] = set()  # the starts of occurrences that go on
        self._last_end = self._last_sign = self._repeat_at = -inf
        self._raised = 0  # times, for this incident
        self._hidden = 0.0  # seconds for which a programme has hidden people
        self._looked = self._played = context.engine.seconds

    @property
    def hindrances(self) -> dict[str, bool]:
        return {PEOPLE_HIDDEN: True} if self._hidden >= HIDDEN_SECONDS else {}

    def on_samples(self, samples: Samples, start: float) -> None:
        if self._model and self._away_rooms(start):
            self._recent = self._recent or Recent(JUDGED_SECONDS, self._context.rooms)
            self._recent.write(samples, start)
        else:
            self._recent = None

    def on_events(self, events: Events) -> None:
        for event in events:
            match event:
                case ev.SoundEnded():
                    self._ended.append(event)
                case ev.Gap():
                    self._looked = self._context.engine.seconds
                case ev.SoundSuggested():
                    (self._suggested.add if event.label in WORDS else self._suggested.discard)(event.sound)
                case ev.SoundIgnored():
                    (self._ignored.add if event.ignored else self._ignored.discard)(event.sound)

    def report(self) -> Events:
        self._follow_programme()
        heard: list[Any] = self._ended
        self._ended = []
        going_on = self._context.engine.going_on
        heard += [each for each in going_on if each.end - each.start >= JUDGED_SECONDS]
        alerts: Events = []
        for each in heard:
            if each.start not in self._judged and (alert := self._judge(each)):
                alerts.append(alert)
        self._judged &= {each.start for each in going_on}
        return alerts

    def erase(self, start: float, end: float) -> None:
        if self._recent:
            self._recent.erase(start, end)

    def _follow_programme(self) -> None:
        before, now = self._looked, self._context.engine.seconds
        if now > self._played + HIDDEN_SECONDS or (self._hidden and not self._away_rooms(now)):
            self._hidden = 0.0
        if any(self._context.is_away(now, room) for room in self._context.engine.playing):
            self._hidden, self._played = self._hidden + now - before, now
        self._looked = now

    def _away_rooms(self, seconds: float) -> bool:
        return any(self._context.is_away(seconds, room.name) for room in self._context.rooms)

    def _judge(self, heard: "ev.Occurrence[float] | ev.SoundEnded[float]") -> "ev.Alert[float] | None":
        self._judged.add(start := heard.start)
        end = min(heard.end, start + JUDGED_SECONDS)
        # A radio that was left on is no visitor. One that a visitor switches on is heard before it counts as such.
        if heard.sound in self._ignored or heard.room in self._context.engine.playing:
            return None
        if self._by_name(heard) or heard.sound in self._suggested:
            self.room = heard.room
        if not self._context.is_away(start, heard.room):
            self._last_sign = self._last_sign if self._away_rooms(start) else -inf
            return None
        if start >= self._last_end + PAUSE:
            self._heard.append((start, heard.sound))
        self._last_end = max(self._last_end, heard.end)
        if not ((label := self._by_name(heard) or self._by_model(start, end, heard.room)) or self._is_busy()):
            return None
        if start > self._last_sign + CALM_SECONDS:
            self._raised, self._repeat_at = 0, start
        self._last_sign, self.room = start, heard.room
        if start < self._repeat_at:
            return None
        self._repeat_at = start + min(FIRST_REPEAT * 2 ** min(self._raised, 16), LAST_REPEAT)
        self._raised += 1
        return ev.Alert(
            time=round(min(end + MARGIN, self._context.engine.seconds), 3),
            start=start,
            end=round(end, 3),
            reason="people",
            sound=heard.sound,
            level=heard.level,
            label=label,
            room=heard.room,
            repeat=self._raised - 1,
        )

    def _by_name(self, heard: "ev.Occurrence[float] | ev.SoundEnded[float]") -> str | None:
        name = self._context.names.get(heard.sound or 0)
        doubtful = heard.end - heard.start < LEAST_NAMED_SECONDS or (heard.sure is not None and heard.sure < LEAST_SURE)
        if not name or doubtful:
            return None
        return name if any(_words(each) in _words(name) for each in self._context.settings.mode.people) else None

    def _by_model(self, start: float, end: float, room: str | None) -> str | None:
        if not (self._model and self._recent) or not len(
            pcm := self._recent.cut(start - MARGIN, end + MARGIN, room)[1]
        ):
            return None
        samples = np.resize(at_full_level(to_floats(pcm)), max(len(pcm), WINDOW))  # what is short is repeated
        firsts = np.linspace(0, len(samples) - WINDOW, round(len(samples) / WINDOW)).astype(int)
        loudest = sorted((samples[first : first + WINDOW] for first in firsts), key=np.var)[-WINDOWS:]
        scores = self._model.scores(self._model.embed(np.array(loudest))).max(axis=0)
        score, label = max((scores[self._model.labels.index(label)], label) for label in LABELS)
        return word(label) if score >= LEAST_SCORE else None

    def _is_busy(self) -> bool:
        sounds = {sound for _, sound in self._heard} - {None}
        quickly = len(self._heard) == BUSY_RUNS and self._heard[-1][0] - self._heard[0][0] <= BUSY_WITHIN
        return quickly and len(sounds) >= BUSY_SOUNDS


def _words(text: str) -> str:
    """With a space on both sides of each, so that only whole words match."""
    return " {} ".format(" ".join(re.findall(r"[^\W_]+", folded(text))))
