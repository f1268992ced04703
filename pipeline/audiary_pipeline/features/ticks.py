"""The front end: blocks of samples in, a row for each tick out."""

import numpy as np

from audiary_pipeline.arrays import Floats
from audiary_pipeline.features.layout import PEAK, WIDTH
from audiary_pipeline.features.stream import Stream
from audiary_pipeline.units import TICK

ALIKE = 2.0  # ratio of peaks within which a tick at an edge holds nothing new: more loses more sounds of one tick


def mend_edge(edge: Floats, inner: Floats) -> None:
    """Give ticks at an edge of the audio the values of the `inner` tick beside them, unless they are of another level.

    A cut spreads a steady sound, such as a hum, into bands that are otherwise empty, where it would be taken for a
    new sound. It adds no level, as a true sound would.
    """
    peaks = edge[:, PEAK]
    edge[(peaks <= ALIKE * inner[PEAK]) & (inner[PEAK] <= ALIKE * peaks), :WIDTH] = inner[:WIDTH]


class FrontEnd:
    """`push` returns [ticks, WIDTH], laid out as in `layout`, and the same bits whatever the block sizes.

    An engine with a tagger needs the audio too. `with_samples` adds each tick's TICK samples to the end of its row.
    """

    def __init__(self, *, with_samples: bool = False) -> None:
        self._stream = Stream(by_frame=False)
        self._latest: Floats | None = None  # tick
        self._waiting = np.zeros(0, np.float32) if with_samples else None  # the samples of ticks not yet returned

    def push(self, samples: Floats) -> Floats:
        ticks = self._stream.push(samples)
        if len(ticks):
            self._latest = ticks[-1].copy()
        return self._with_samples(ticks, samples)

    def flush(self) -> Floats:
        """Complete the last whole tick, so that n samples give n // TICK ticks in all, and start afresh."""
        ticks = self._with_samples(self._stream.finish(self._stream.held // TICK), np.zeros(0, np.float32))
        if self._latest is not None:
            mend_edge(ticks, self._latest)
        self._latest = None
        if self._waiting is not None:
            self._waiting = self._waiting[:0]
        return ticks

    @property
    def held(self) -> int:
        """Samples that are in no tick yet."""
        return self._stream.held

    def _with_samples(self, ticks: Floats, samples: Floats) -> Floats:
        if self._waiting is None:
            return ticks
        samples = np.concatenate([self._waiting, samples], dtype=np.float32)
        self._waiting = samples[len(ticks) * TICK :].copy()
        return np.hstack([ticks, samples[: len(ticks) * TICK].reshape(len(ticks), TICK)])


class Tracks:
    """A front end for a mix and for each of its channels. A row holds the mix's tick, and then each channel's."""

    def __init__(self, *, with_samples: bool = False) -> None:
        self._with_samples, self._fronts = with_samples, [FrontEnd(with_samples=with_samples)]

    def push(self, samples: Floats, channels: Floats | None = None) -> Floats:
        """`channels` is [channels, samples], or None if the mix is the only one."""
        tracks = [samples, *(() if channels is None else channels)]
        del self._fronts[len(tracks) :]
        for _ in tracks[len(self._fronts) :]:
            self._fronts.append(FrontEnd(with_samples=self._with_samples))
            self._fronts[-1].push(np.zeros(self.held, np.float32))  # to be in step
        return _beside([front.push(track) for front, track in zip(self._fronts, tracks, strict=True)])

    @property
    def held(self) -> int:
        return self._fronts[0].held

    def flush(self) -> Floats:
        return _beside([front.flush() for front in self._fronts])

    def apart(self, ticks: Floats) -> tuple[Floats, list[Floats]]:
        """The ticks of the mix, and those of each channel."""
        width = WIDTH + TICK * self._with_samples
        mix, *channels = (ticks[:, first : first + width] for first in range(0, ticks.shape[1], width))
        return np.ascontiguousarray(mix), channels or [mix]


def _beside(ticks: list[Floats]) -> Floats:
    return ticks[0] if len(ticks) == 1 else np.hstack(ticks)
