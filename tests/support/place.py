"""A synthetic place for the engine's tests, and a fold that checks the promises its events make."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from scipy.signal import butter, sosfilt

from audiary_pipeline import events as e
from audiary_pipeline.engine import Engine
from audiary_pipeline.settings import AlertSettings, EngineSettings
from audiary_pipeline.units import RATE

QUICK = EngineSettings(alerts=AlertSettings(learning_minutes=4, repeat_minutes=1))


def band(rng, low, high, seconds):
    filtered = sosfilt(butter(4, [low, high], "band", fs=RATE, output="sos"), rng.standard_normal(int(seconds * RATE)))
    return filtered / filtered.std()


def tone(rng, hertz, seconds, *, harmonics=3, wobble=0.0):
    time = np.arange(int(seconds * RATE)) / RATE
    phase = 2 * np.pi * np.cumsum(hertz * rng.uniform(0.99, 1.01) * (1 + wobble * np.sin(20 * time))) / RATE
    return sum(np.sin(number * phase) / number for number in range(1, harmonics + 1))


def pulsed(samples, per_second, duty):
    return samples * ((np.arange(len(samples)) * per_second / RATE) % 1 < duty)


SOUNDS = {
    "bell": lambda rng: tone(rng, 880, 2),
    "hiss": lambda rng: band(rng, 3000, 6000, 2.5),
    "drill": lambda rng: tone(rng, 190, 3, harmonics=12),
    "taps": lambda rng: pulsed(band(rng, 500, 1500, 2), 4, 0.3),
    "siren": lambda rng: tone(rng, 1500, 3, harmonics=2, wobble=0.25),
    "growl": lambda rng: pulsed(band(rng, 1800, 2400, 2), 14, 0.5),
}


class Place:
    """Each method returns the next samples. `truth` lists the start, end and kind of every sound so far."""

    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)
        self.seconds = 0.0
        self.truth = []

    def play(self, samples):
        self.seconds += len(samples) / RATE
        return (samples + 0.001 * self.rng.standard_normal(len(samples), np.float32)).astype(np.float32)

    def quiet(self, seconds):
        return self.play(np.zeros(int(seconds * RATE), np.float32))

    def sound(self, kind):
        before = self.quiet(self.rng.uniform(2, 4))
        samples = SOUNDS[kind](self.rng) * self.rng.uniform(0.02, 0.04)
        self.truth.append((self.seconds, self.seconds + len(samples) / RATE, kind))
        return np.concatenate([before, self.play(samples), self.quiet(0.5)])

    def activity(self, kinds, seconds):
        end, parts = self.seconds + seconds, []
        while self.seconds < end:
            parts.append(self.sound(self.rng.choice(kinds)))
        return np.concatenate([*parts, self.quiet(2)])


def trained(seed=0, settings=QUICK, kinds=("bell", "hiss", "drill"), seconds=250):
    place, engine = Place(seed), Engine(settings)
    return place, engine, Fold().add(engine.feed(place.activity(kinds, seconds)))


@dataclass
class Fold:
    events: list = field(default_factory=list)
    sounds: dict = field(default_factory=dict)
    retired: set = field(default_factory=set)
    occurrences: list = field(default_factory=list)
    scenes: dict = field(default_factory=dict)
    open: list = field(default_factory=list)

    def add(self, events):
        for event in events:
            self.events.append(event)
            self._add(event)
        self.occurrences.sort(key=lambda it: it[0])
        assert all(a[0] < b[0] for a, b in pairwise(self.occurrences))
        assert all(start < end and (sound is None or sound in self.sounds) for start, end, sound in self.occurrences)
        assert sum(end is None for _, end, _ in self.scenes.values()) <= 1
        return self

    def _add(self, event):
        match event:
            case e.SoundDiscovered():
                assert event.sound not in self.sounds.keys() | self.retired
                self.sounds[event.sound] = False
            case e.SoundDescribed():
                assert event.sound in self.sounds
            case e.SoundRanked():
                assert event.sound in self.sounds
                self.sounds[event.sound] = event.key
            case e.SoundMerged():
                assert event.into in self.sounds
                self.forget(event.sound, event.into)
            case e.SoundStarted():
                self.open.append([event.time, None, event.sound])
            case e.SoundEnded():
                self.open.remove([event.start, None, event.sound])
                self.occurrences.append([event.start, event.end, event.sound])
            case e.SoundRevised():
                kept = [it for it in self.occurrences if not event.start <= it[0] < event.end]
                self.occurrences = kept + [[it.start, it.end, it.sound] for it in event.occurrences]
            case e.SceneEvent():
                assert event.end is None or event.start < event.end
                self.scenes[event.scene] = [event.start, event.end, event.category]
            case e.SceneWithdrawn():
                del self.scenes[event.scene]
            case e.CategoryMerged():
                for scene in self.scenes.values():
                    scene[2] = event.into if scene[2] == event.category else scene[2]
            case e.Alert():
                assert event.sound is None or event.sound in self.sounds
            case e.EpisodeEnded():
                assert set(event.sounds) <= self.sounds.keys()

    def forget(self, sound, into=None):
        del self.sounds[sound]
        self.retired.add(sound)
        for occurrence in [*self.occurrences, *self.open]:
            occurrence[2] = into if occurrence[2] == sound else occurrence[2]
        if into is None:
            self.occurrences = [it for it in self.occurrences if it[2] is not None]

    def of(self, kind):
        return [event for event in self.events if isinstance(event, kind)]

    def sound_at(self, start, end, _kind=None):
        middle = (start + end) / 2
        return next((sound for a, b, sound in reversed(self.occurrences) if a <= middle < b), None)

    def ids(self, truth):
        """The sounds that each kind was taken for."""
        return {kind: {self.sound_at(*it) for it in truth if it[2] == kind} for *_, kind in truth}

    def id_of(self, kind, truth):
        found = [self.sound_at(*it) for it in truth if it[2] == kind]
        return max(set(found), key=found.count)

    def timeline(self):
        return sorted(self.scenes.values(), key=lambda it: it[0])
