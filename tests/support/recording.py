"""A source's taps with made-up events and real audio, and with no engine in between."""

from pathlib import Path

import numpy as np
import soundfile

from audiary.journal.writer import Journal
from audiary.running.taps import tap_parts
from audiary.settings import Settings
from audiary.settings.sources import SourceSettings
from audiary.station.station import Station
from audiary_pipeline import events as ev
from support.happenings import ORIGIN, PROFILE

RATE = 16_000


def tone(hertz, seconds):
    return (0.1 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * RATE)) / RATE)).astype(np.float32)


def pitch(samples):
    return round(np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples), -1)


def recording(shared, label, index=0):
    return 0.1 * soundfile.read(sorted((shared / "corpus" / label).iterdir())[index], dtype="float32")[0]


def audio_files(state):
    return sorted(Path(state).rglob("*.flac*"))


class Room:
    def __init__(self, state, **settings):
        self.journal = Journal(state)
        self.station = Station(SourceSettings(name="hall"), Settings(**settings), self.journal, state, tap_parts())
        self.station.begin(ORIGIN, "stopped")
        self.events = []

    @property
    def now(self):
        return self.station.seconds

    def play(self, samples):
        for first in range(0, len(samples), RATE // 10):
            block = samples[first:][: RATE // 10]
            for tap in self.station.taps:
                tap.on_samples(block[None], self.now)
            self.station.unticked += len(block)
            self.say()

    def wait(self, seconds):
        self.play(np.zeros(round(seconds * RATE), np.float32))

    def say(self, *events):
        self.station.emit(list(events))
        if taken := self.station.take(save=False)[0]:
            self.events += self.journal.append(taken)

    def discover(self, sound, example=None):
        example = example and ev.Example(start=example[0], end=example[1], spectrogram=b"")
        self.say(ev.SoundDiscovered(time=self.now, sound=sound, profile=PROFILE, example=example))

    def occur(self, sound, samples):
        """Returns its start and end."""
        start = self.now
        self.play(samples[: RATE // 10])
        self.say(ev.SoundStarted(time=start, sound=sound))
        self.play(samples[RATE // 10 :])
        end = self.now
        self.wait(1)
        self.say(ev.SoundEnded(time=end, start=start, end=end, sound=sound, level=-30.0))
        return start, end

    def revise(self, sound, start, end):
        found = ev.Occurrence(start=start, end=end, sound=sound, level=-30.0)
        self.say(ev.SoundRevised(time=self.now, start=start, end=end, occurrences=(found,)))

    def alert(self, samples, **fields):
        start = self.now
        self.play(samples)
        self.say(ev.Alert(time=self.now, start=start, end=self.now, **fields))
        return self.events[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for tap in self.station.taps:
            tap.close()
        self.journal.close()
        assert not self.station.faults
