"""A source that cannot wait: one thread captures and reconnects for ever, while the consumer takes what it can."""

import threading
from collections.abc import Iterator
from contextlib import closing
from typing import Protocol

from audiary.errors import AudiaryError
from audiary.settings.sources import SourceSettings
from audiary.sources.backlog import Backlog
from audiary.sources.cutouts import with_cutouts
from audiary.sources.items import IDLE_SECONDS, Audio, Danger, Idle, IsRecording, Item, Lost, Samples, Source, Watch
from audiary.sources.muting import with_muting
from audiary.sources.pacer import Pacer
from audiary.wall import steady
from audiary_pipeline.units import RATE

FIRST_RETRY, LAST_RETRY = 0.5, 10.0  # seconds between tries, which double
HEALTHY = 30  # seconds of audio after which the next failure is retried quickly again


class Capture(Protocol):
    def blocks(self) -> Iterator[Samples]:
        """Connect, and yield tracks until raising `AudiaryError`, as it must if nothing arrives for long."""

    def interrupt(self) -> None:
        """From another thread: make `blocks` raise."""

    def close(self) -> None: ...


class LiveSource:
    def __init__(self, settings: SourceSettings, capture: Capture) -> None:
        self.name = settings.name or settings.default_name
        self.finite = False
        self.watch: Watch = iter
        self._settings = settings
        self._capture = capture
        self._stopped = threading.Event()
        self._changed = threading.Condition()  # guards the pacer and the backlog
        self._recording: Source | None = None
        self._thread: threading.Thread | None = None

    @property
    def live(self) -> bool:
        return not self.finite

    def __iter__(self) -> Iterator[Item]:
        try:
            yield from with_muting(with_cutouts(self._take()), self._settings.mute_seconds)
            if self._recording and not self._stopped.is_set():
                yield from self._recording
        finally:
            self.stop()
            if self._thread:
                self._thread.join(IDLE_SECONDS)  # time to hang up, unless it is stuck

    def stop(self) -> None:
        self._stopped.set()
        self._capture.interrupt()
        with self._changed:
            if self._recording:
                self._recording.stop()
            self._changed.notify()

    def _take(self) -> Iterator[Item]:
        backlog = Backlog()
        pacer = Pacer(backlog, self._settings.stall_seconds, steady())
        self._thread = threading.Thread(
            target=self._fill, args=(pacer, backlog), name=f"capture {self.name}", daemon=True
        )
        self._thread.start()
        while not self._stopped.is_set() and not self._recording:
            with self._changed:
                if not (item := backlog.take(pacer.origin)):
                    if not self._changed.wait(IDLE_SECONDS):
                        pacer.wait(steady())
                    item = backlog.take(pacer.origin)
            yield item or Idle()
        with self._changed:
            pacer.close(steady(), up=self._recording is not None)
            rest = list(iter(lambda: backlog.take(pacer.origin), None))
        yield from rest

    def _fill(self, pacer: Pacer, backlog: Backlog) -> None:
        with closing(self._capture):
            self._keep_capturing(pacer, backlog)

    def _keep_capturing(self, pacer: Pacer, backlog: Backlog) -> None:
        retry = FIRST_RETRY
        while not self._stopped.is_set():
            heard, reason = 0, "the audio ended"
            with self._changed:
                pacer.connect(steady())
            try:
                for tracks in self._capture.blocks():
                    if self._stopped.is_set():
                        return
                    now, heard = steady(), heard + tracks.shape[1]
                    with self._changed:
                        pacer.hear(tracks[0], now)
                        self._changed.notify()
                    for item in self.watch([Audio.of(tracks, now - tracks.shape[1] / RATE)]):
                        if isinstance(item, Danger):
                            with self._changed:
                                backlog.mark(item)
            except IsRecording:
                from audiary.sources.finite import FiniteSource

                if not pacer.has_heard:  # or else it is a live source's "back soon" file
                    recording = FiniteSource(self._settings)
                    recording.watch = self.watch
                    with self._changed:
                        self._recording, self.finite = recording, True
                        self._changed.notify()
                    return
            except AudiaryError as fault:
                reason = str(fault)
            except Exception as error:  # a thread that died would leave the source deaf. The text could hold a secret
                reason = f"capture failed with {type(error).__name__}"
            for _ in self.watch([Lost(0, reason)]):  # a scream may be waiting for the audio after it
                pass
            with self._changed:
                if not self._stopped.is_set():
                    pacer.fail(reason)
                    self._changed.notify()
            retry = FIRST_RETRY if heard > HEALTHY * RATE else retry
            self._stopped.wait(retry)
            retry = min(2 * retry, LAST_RETRY)
