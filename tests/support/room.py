"""A synthesised room in which a test says what sounds when, heard by a real station into a real journal."""

from datetime import timedelta
from functools import cache

import msgspec
import numpy as np
import soundfile

from audiary import events as ev
from audiary.demo.household import clock, noise, take, tone
from audiary.journal.writer import Journal
from audiary.naming.requests import Teach
from audiary.naming.teaching import teach
from audiary.running.handlers import HANDLERS
from audiary.running.taps import tap_parts
from audiary.settings import Settings
from audiary.settings.sources import SourceSettings
from audiary.station.host import Host
from audiary.station.station import Station
from support.happenings import ORIGIN

RATE = 16_000
NAMES = ("kettle", "dog", "doorbell")
ROUND = [(5 + 10 * turn, NAMES[turn % 3]) for turn in range(18)]


@cache
def hiss():
    return 0.002 * noise(np.random.default_rng(0), 64, 300, 3)


@cache
def sound(name, seconds=None, seed=0):
    if name == "pump":
        time = clock(4)
        wave = 0.02 * tone(200, time, (1, 0.7, 0.5, 0.4, 0.3)) * (1 + 0.1 * np.sin(6 * np.pi * time))
    elif name == "fan":  # like the room, but louder
        wave = 10 * hiss()[(seed % 8 + 1) * 5 * RATE :][: 4 * RATE]
    else:
        wave = take(name, np.random.default_rng(seed))
    return wave if seconds is None else np.resize(wave, round(seconds * RATE))


def room(seconds, *played):
    """Each of `played` is a start, a name and perhaps a length."""
    samples = np.resize(hiss(), round(seconds * RATE))
    for seed, (start, name, *length) in enumerate(played, 100):
        wave = sound(name, *length, seed=seed)
        part = samples[round(start * RATE) :][: len(wave)]
        part += wave[: len(part)]
    return samples.astype(np.float32)


def examples(name):
    waves = [sound(name, seed=seed) for seed in range(3)]
    return [wave + hiss()[seed * RATE :][: len(wave)] for seed, wave in enumerate(waves)]


def lesson(name, called=None, sources=("hall",)):
    pcm = tuple((32767 * wave).astype("<i2").tobytes() for wave in examples(name))
    return Teach(name=called or name, examples=pcm, sources=sources)


def wav(path, samples):
    soundfile.write(path, samples, RATE)
    return path


class Hall:
    """The source `hall`, from a start to a stop. `at` is seconds after ORIGIN, and `taught` are learned first."""

    def __init__(self, state, *rules, at=0, taught=(), block=1.0, **settings):
        self.settings = msgspec.convert({"rules": rules, "timezone": "UTC", **settings}, Settings)
        self.journal, self.block, self.events = Journal(state), block, []
        self.journal.append(self.journal.left_open())
        for name in taught:
            teach(Host(self.settings, state, self.journal), lesson(name))
        self.station = Station(SourceSettings(name="hall"), self.settings, self.journal, state, tap_parts())
        self.station.begin(ORIGIN + timedelta(seconds=at), "stopped")

    def hear(self, seconds, *played):
        samples, size = room(seconds, *played), round(self.block * RATE)
        for first in range(0, len(samples), size):
            self.station.hear(samples[first : first + size])
            self.write()
        return self

    def write(self, save=None):
        events, saved = self.station.take(save=save)
        if events or saved:
            self.events += self.journal.append(events, saved=saved)

    def send(self, request):
        """Handle a request as a daemon does, with the station that is listening."""

        def change(source, command):
            result = command(self.station)
            self.write(save=True)
            return result

        host = Host(self.settings, self.journal.state, self.journal)
        host.change = change
        host.look = lambda source, command: command(self.station)
        return next(each for each in HANDLERS if each.request is type(request)).handle(host, request)

    def alerts(self):
        return [event for event in self.events if isinstance(event, ev.Alert) and event.rule]

    def times(self):
        return [(alert.time - ORIGIN).total_seconds() for alert in self.alerts()]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.station.close()
        self.write(save=True)
        self.journal.close()


def heard_later(state, at=1000):
    with Hall(state, at=at, block=10) as hall:
        hall.hear(190, *ROUND)
    ended = [event for event in hall.events if isinstance(event, ev.SoundEnded)]
    # An onset or a tail may be split off.
    return [(event.sound, event.name) for event in ended if (event.end - event.start).total_seconds() > 1]
