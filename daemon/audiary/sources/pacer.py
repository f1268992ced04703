"""Judging a live source by the samples that arrive, and when.

The lag of a block is how long after its place in the stream it arrived. Lag that builds up slowly is the drift of the
sample clock, and moves the origin. Sudden lag is either a delay, which a burst of blocks then makes up, or a loss. So
after a connection or sudden lag, blocks are held until the lag stops shrinking, and what remains of it is a gap.
A source whose lag never stops shrinking is faster than time. Its audio has no true place, so it counts as down.
"""

import numpy as np

from audiary.sources.backlog import Backlog
from audiary.sources.child import START_SECONDS
from audiary.sources.clock import TILT
from audiary.sources.haste import Haste
from audiary.sources.items import Down, Lost, Samples, Up
from audiary_pipeline.units import RATE

LATE = 0.5  # seconds of lag that are more than jitter
SETTLE = 0.5  # seconds for which the lag must stop shrinking after a connection
PATIENCE = 2.0  # and later on, when a busy computer or network is the likelier cause
PROGRESS = 0.15  # seconds by which it must shrink for that to count
SCRAP = 0.4  # seconds. Less late audio than this is what a dying connection had left, and is counted in the gap
LONGEST_DELAY = 300  # seconds of late audio that are held. Raising it costs 64 kB a second while a delay is made up
DROPOUT = "audio was lost on the way"


class Pacer:
    """It has no lock and no clock: `now` is always `clock.steady()`."""

    def __init__(self, backlog: Backlog, stall_seconds: float, now: float) -> None:
        self.origin = now  # when stream time 0 was heard
        self.has_heard = False
        self._backlog = backlog
        self._stall = stall_seconds
        self._deadline = now + START_SECONDS + stall_seconds
        self._position = 0  # the samples of audio and gaps that have been passed on
        self._down: str | None = None
        self._connecting = True
        self._held: list[Samples] = []
        self._held_samples = 0
        self._arrived = now  # when the last held block came
        self._lag = 0.0  # the least that a held block had
        self._last_progress = 0.0  # the lag when it last shrank enough to count
        self._settled_at = 0.0
        self._haste = Haste(now)
        self._too_fast = False  # that is why it is down
        self._awake = now  # when this process was last seen to run

    def connect(self, now: float) -> None:
        """A connection is asked for."""
        self._haste = Haste(now)

    def hear(self, samples: Samples, now: float) -> None:
        if not len(samples):
            return
        self.has_heard = True
        lag = self._lag_of(len(samples), now)
        if not self._held or lag < self._last_progress - PROGRESS:
            self._settled_at, self._last_progress = now + (SETTLE if self._connecting else PATIENCE), lag
        self._lag = min(self._lag, lag) if self._held else lag
        self._held.append(samples)
        self._arrived = self._awake = now
        self._held_samples += len(samples)
        if times := self._haste.verdict(len(samples) / RATE, now):
            self._refuse(times)
        in_time = lag < LATE and not self._connecting and not self._down
        settled = now >= self._settled_at
        if ((in_time or settled) and not self._is_suspect()) or self._held_samples > LONGEST_DELAY * RATE:
            self._release()

    def fail(self, reason: str) -> None:
        """The connection is lost."""
        self._release()
        self._connecting = True
        self._go_down(reason)

    def wait(self, now: float) -> None:
        """Call often while nothing arrives."""
        if now - self._awake > PATIENCE:  # it was this process that stood still, and the audio may be waiting for it
            self._deadline = max(self._deadline, now + PATIENCE)
            self._settled_at = max(self._settled_at, now + PATIENCE)
        self._awake = now
        if now >= self._settled_at and (not self._is_suspect() or now >= self._arrived + self._stall):
            self._release()
        if now >= self._deadline and not self._held:
            self._go_down(f"no audio arrived for {self._stall:g} s")

    def close(self, now: float, up: bool = False) -> None:
        """Account for all the time until now. `up` says that audio will follow by another way."""
        self._release()
        if self._down:
            if up:
                self._backlog.mark(Up())
            self._skip(self._lag_of(0, now), self._down)

    def _lag_of(self, samples: int, now: float) -> float:
        return now - self.origin - (self._position + self._held_samples + samples) / RATE

    def _go_down(self, reason: str) -> None:
        if not self._down:
            self._down = reason
            self._backlog.mark(Down(reason))

    def _is_suspect(self) -> bool:
        """A burst at the start of a connection is the server's past, unless the source has been too fast before."""
        return self._haste.suspect and (self._too_fast or not self._connecting)

    def _refuse(self, times: float) -> None:
        self._held, self._held_samples, self._connecting = [], 0, True
        if not self._too_fast:
            self._too_fast = True
            self._down = f"it sends audio {times:.2f} times as fast as it should; check the sample rate that it states"
            self._backlog.mark(Down(self._down))

    def _release(self) -> None:
        if not self._held:
            return
        samples, lag = np.concatenate(self._held), self._lag
        self._held, self._held_samples = [], 0
        if (len(samples) < SCRAP * RATE and (self._down or lag >= LATE)) or (self._too_fast and self._haste.suspect):
            return
        self._deadline = self._arrived + self._stall
        if self._connecting and lag < 0:  # servers start with some of their past, which is already accounted for
            samples, lag = samples[round(-lag * RATE) :], 0.0
        if self._down:
            self._backlog.mark(Up())
            self._skip(lag, self._down)
        elif self._connecting or lag < 0:
            self.origin += lag
        elif lag >= LATE:
            self._skip(lag, DROPOUT)
        else:
            self.origin += min(lag, TILT * len(samples) / RATE)
        if self._connecting:
            self._haste.forgive()
        self._down, self._connecting, self._too_fast = None, False, False
        self._backlog.write(samples)
        self._position += len(samples)

    def _skip(self, seconds: float, reason: str) -> None:
        if (samples := round(seconds * RATE)) > 0:
            self._backlog.mark(Lost(samples / RATE, reason))
            self._position += samples
