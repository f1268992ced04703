"""Consuming a source in the background, as the daemon's worker does."""

import threading

import numpy as np

from audiary.settings.sources import SourceSettings
from audiary.sources import open_source
from audiary.sources.items import Audio, Down, Idle, Lost, Up
from audiary.wall import steady
from support.peers import wait_until


def audio_of(items):
    return np.concatenate([np.zeros(0, np.float32), *(item.samples for item in items if isinstance(item, Audio))])


def seconds_of(items):
    return len(audio_of(items)) / 16_000 + sum(item.seconds for item in items if isinstance(item, Lost))


class Consumer:
    def __init__(self, input, **settings):
        self.source = open_source(SourceSettings(input=str(input), **settings))
        self.items = []
        self.error = None
        self.thread = threading.Thread(target=self._listen, daemon=True)

    def _listen(self):
        try:
            for item in self.source:
                self.items.append(item)
        except Exception as error:
            self.error = error

    def of(self, *kinds):
        return [item for item in self.items if isinstance(item, kinds)]

    def story(self):
        return [item for item in self.items if not isinstance(item, Audio | Idle)]

    def health(self):
        return [type(item) for item in self.of(Down, Up)]

    def wait_for(self, kind, count=1):
        wait_until(lambda: len(self.of(kind)) >= count, lambda: f"{kind.__name__} after {self.story()} {self.error}")
        return self.of(kind)[count - 1]

    def hear(self, seconds=0.5):
        """Wait for this much more audio, and return it."""
        start = len(self.items)
        wait_until(lambda: len(audio_of(self.items[start:])) >= seconds * 16_000, lambda: f"audio {self.story()}")
        return audio_of(self.items[start:])

    def wait_in_step(self):
        """Audio and gaps together must add up to the time that has passed."""
        first = self.of(Audio, Lost)[0].at
        wait_until(lambda: abs(first + seconds_of(self.items) - steady()) < 0.6, lambda: f"time {self.story()}", 10)

    def __enter__(self):
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.source.stop()
        self.thread.join(10)
        assert not self.thread.is_alive()
