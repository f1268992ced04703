"""An hour of a household with two rooms, synthesised from a few takes of each sound."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from audiary_pipeline.units import RATE

Wave = NDArray[np.float64]
Random = np.random.Generator

# Every routine sound is heard within the 20 minutes of learning, and every activity comes back.
ACTIVITIES = {
    "cooking": ("kettle", "dishes", "tap"),
    "working": ("typing", "typing", "phone"),
    "practising": ("piano",),
    "visitors": ("doorbell", "dog", "dog"),
}
PLAN = [
    ("cooking", 5),
    ("working", 5),
    ("visitors", 4),
    ("practising", 5),
    ("working", 8),
    ("cooking", 7),
    ("practising", 6),
    ("working", 8),
    ("visitors", 5),
    ("cooking", 7),
]  # minutes
UNUSUAL, UNUSUAL_AT = "smoke alarm", 44 * 60.0
TAKES = 4
ROOMS = "kitchen", "living"
IN_KITCHEN = (*ACTIVITIES["cooking"], UNUSUAL)
WALL = 0.15  # of a sound's amplitude, that reaches the other room


def clock(seconds: float) -> Wave:
    return np.arange(round(seconds * RATE)) / RATE


def noise(random: Random, seconds: float, hertz: float, octaves: float) -> Wave:
    count = round(seconds * RATE)
    distance = np.log2(np.maximum(np.fft.rfftfreq(count, 1 / RATE), 1) / hertz) / octaves
    wave = np.fft.irfft(np.fft.rfft(random.standard_normal(count)) * np.exp(-(distance**2)), count)
    return wave / float(wave.std())


def tone(hertz: Wave | float, time: Wave, partials: tuple[float, ...] = (1,)) -> Wave:
    phase = 2 * np.pi * np.cumsum(hertz + 0 * time) / RATE
    wave: Wave = np.sin(np.outer(phase, np.arange(len(partials)) + 1)) @ partials
    return wave


def strikes(random: Random, seconds: float, apart: float, strike: Callable[[Wave], Wave]) -> Wave:
    """A run of short sounds, about `apart` seconds from each other."""
    time = clock(2 * apart)
    wave = np.zeros(round(seconds * RATE) + len(time))
    for at in np.arange(0, seconds - apart / 4, apart):
        first = round((at + random.uniform(0, apart / 4)) * RATE)
        wave[first : first + len(time)] += random.uniform(0.7, 1) * strike(time)
    return wave[: round((seconds + apart / 2) * RATE)]


def take(name: str, random: Random) -> Wave:
    seconds = random.uniform(3, 5)
    time = clock(seconds)
    match name:
        case "kettle":
            return 0.08 * tone(1850 + 40 * np.sin(9 * time), time) + 0.015 * noise(random, seconds, 1800, 0.5)
        case "tap":
            return 0.04 * noise(random, seconds, 4500, 0.9) * (1 + 0.15 * np.sin(23 * time))
        case "dishes":
            return strikes(random, seconds, 0.25, lambda t: 0.15 * (tone(4300, t) + tone(6100, t)) * np.exp(-18 * t))
        case "typing":
            return strikes(random, seconds, 0.125, lambda t: 0.12 * noise(random, 0.25, 1500, 1) * np.exp(-70 * t))
        case "phone":
            return 0.09 * tone(1050 + 120 * np.sign(np.sin(100 * time)), time, (1, 0.3))
        case "piano":
            notes, partials = (196, 220, 247, 262, 294), (1, 0.6, 0.4, 0.2, 0.1)
            return strikes(
                random, 2 * seconds, 0.4, lambda t: 0.1 * tone(random.choice(notes), t, partials) * np.exp(-5 * t)
            )
        case "doorbell":
            time = clock(1.2)
            return np.concatenate([0.2 * tone(hertz, time, (1, 0, 0.2)) * np.exp(-2 * time) for hertz in (740, 587)])
        case "dog":
            return strikes(
                random, seconds, 0.35, lambda t: 0.2 * noise(random, 0.7, 480, 0.7) * 30 * t * np.exp(-20 * t)
            )
    time = clock(12)  # a smoke alarm's three pulses, three times
    return 0.5 * tone(3100, time, (1, 0.3)) * (time % 4 < 3) * (time % 1 < 0.5)


class Played(NamedTuple):
    start: float
    end: float
    name: str
    samples: NDArray[np.float32]


class Household:
    def __init__(self, seed: int = 0) -> None:
        self._random = random = np.random.default_rng(seed)
        names = [*dict.fromkeys(name for sounds in ACTIVITIES.values() for name in sounds), UNUSUAL]
        takes = {name: [take(name, random) for _ in range(TAKES)] for name in names}
        self._room = (0.002 * noise(random, 128, 300, 3)).astype(np.float32)
        self.played: list[Played] = []
        self.activities: list[tuple[float, float, str]] = []
        self.seconds = 0.0
        alarmed = False
        for activity, minutes in PLAN:
            self.activities.append((self.seconds, self.seconds + 60 * minutes, activity))
            at, self.seconds = self.seconds + 3, self.seconds + 60 * minutes
            while at < self.seconds - 10:
                name = str(random.choice(ACTIVITIES[activity]))
                if at >= UNUSUAL_AT and not alarmed:
                    name, alarmed = UNUSUAL, True
                samples = (random.uniform(0.8, 1.2) * takes[name][random.integers(TAKES)]).astype(np.float32)
                self.played.append(Played(at, at + len(samples) / RATE, name, samples))
                at = self.played[-1].end + random.uniform(4, 12)

    def blocks(self, seconds: int = 10, room: str | None = None) -> Iterator[NDArray[np.float32]]:
        """As one room's microphone hears it, or else with no wall at all."""
        size, random = seconds * RATE, np.random.default_rng(ROOMS.index(room)) if room else self._random
        for first in range(0, round(self.seconds * RATE), size):
            block = self._room[random.integers(len(self._room) - size) :][:size].copy()
            for played in self.played:
                offset = round(played.start * RATE) - first
                if -len(played.samples) < offset < size:
                    part = played.samples[max(-offset, 0) : size - offset]
                    block[max(offset, 0) :][: len(part)] += part * (1 if room in (None, room_of(played.name)) else WALL)
            yield block

    def sound_during(self, start: float, end: float) -> str | None:
        """What was really played, which the daemon is never told."""
        return _most_of([played[:3] for played in self.played], start, end)

    def activity_during(self, start: float, end: float) -> str | None:
        return _most_of(self.activities, start, end)


def room_of(name: str) -> str:
    return ROOMS[name not in IN_KITCHEN]


def _most_of(spans: list[tuple[float, float, str]], start: float, end: float) -> str | None:
    overlap, name = max((min(last, end) - max(first, start), name) for first, last, name in spans)
    return name if overlap > 0 else None
