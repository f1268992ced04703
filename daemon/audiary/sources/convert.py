"""Any channels at any rate to *tracks* at 16 kHz: their mix, and then each channel if there are several.

The size of the blocks never changes the result.
"""

import atexit
from typing import Any
from weakref import WeakSet

import numpy as np
import soxr
from numpy.typing import NDArray

from audiary.errors import AudiaryError
from audiary.sources.bands import Shifter, Survey
from audiary.sources.items import Samples
from audiary_pipeline.units import RATE, TICK

MEMORY = 100  # windows of 100 ms that decide a channel's weight
STRIDE = 3  # the weights need only some of the samples
VOTE = 1 << 30  # votes are integers, so that their running sums are exact
LIMIT = 1e6  # a float beyond this is damage, and would overflow when squared
NOTHING: Samples = np.zeros(0, np.float32)
NO_TRACKS: Samples = NOTHING[None]


class Unreadable(AudiaryError):
    """Its text is the cause alone, with no path or URL."""


class Mixer:
    """A weighted mean of the channels in which a dead one counts for nothing and an inverted one is turned back.

    Each window has one vote however loud it is, so the weights follow the wiring rather than where a sound came from.
    They are continuous in the votes, so the mix has no clicks.
    """

    def __init__(self, channels: int) -> None:
        self._rest = np.zeros((channels, 0), np.float32)
        self._totals = np.zeros((MEMORY, channels, channels), np.int64)  # running sums of the votes

    def mix(self, block: Samples, last: bool = False) -> Samples:
        """(channels, samples) to tracks. Holds back what does not fill a window, unless it is the last."""
        if len(block) == 1:
            return np.ascontiguousarray(block)
        block = np.concatenate([self._rest, block], axis=1)
        whole = block.shape[1] - block.shape[1] % TICK
        mixed, self._rest = self._mix(block[:, :whole], TICK) if whole else NOTHING, block[:, whole:].copy()
        if last and self._rest.size:
            mixed = np.concatenate([mixed, self._mix(self._rest, self._rest.shape[1])])
        return np.vstack([mixed, block[:, : len(mixed)]])

    def _mix(self, block: Samples, window: int) -> Samples:
        windows = block.reshape(len(block), -1, window).transpose(1, 0, 2)
        mixed: Samples = (self._weights(windows)[:, None, :] @ windows).ravel()
        return mixed

    def _weights(self, windows: Samples) -> Samples:
        """(windows, channels, samples) to (windows, channels)."""
        some = np.ascontiguousarray(windows[:, :, windows.shape[2] // 10 :: STRIDE], np.float64)  # after any start-up
        some -= some.mean(axis=2, keepdims=True)
        covariance = some @ some.transpose(0, 2, 1)
        votes = (covariance * (VOTE / (covariance.trace(0, 1, 2) + 1e-9))[:, None, None]).astype(np.int64)
        totals = np.concatenate([self._totals, self._totals[-1] + votes.cumsum(axis=0)])
        self._totals = totals[-MEMORY:].copy()
        recent = totals[MEMORY:] - totals[:-MEMORY]

        power = recent.diagonal(0, 1, 2) + 1.0
        rows, lead = np.arange(len(power)), (power > 0.01 * power.max(axis=1, keepdims=True)).argmax(axis=1)
        correlation = recent[rows, lead] / np.sqrt(power * power[rows, lead, None])
        weights = power**2 * np.clip(4 * correlation + 2, -1, 1)  # the sign turns between -0.25 and -0.75
        normalised: Samples = (weights / np.abs(weights).sum(axis=1, keepdims=True)).astype(np.float32)
        return normalised


class Converter:
    def __init__(self, shift: int = 0, *, survey: bool = False) -> None:
        """`shift` is the frequency that becomes 0 Hz. With `survey`, it looks at what resampling leaves out."""
        self.survey: Survey | None = None
        self._shift, self._wants_survey = shift, survey and not shift
        self._shape = (0, 1)
        self._mixer = Mixer(1)
        self._resamplers: list[Any] = []  # one for each channel
        _converters.add(self)

    def convert(self, block: NDArray[Any], rate: int) -> Samples:
        """Take (channels, samples) of any PCM type. The rate and channels may change from one block to the next."""
        before = NO_TRACKS
        if (rate, len(block)) != self._shape:
            before = self.flush()
            self._shape = rate, len(block)
            self._mixer = Mixer(len(block))
            if self._shift >= rate / 2:
                raise Unreadable(f"at its rate of {rate} Hz it holds nothing above the shift of {self._shift} Hz")
            if self._shift:
                self._resamplers = [Shifter(rate, self._shift) for _ in block]
            elif rate != RATE:
                self._resamplers = [soxr.ResampleStream(rate, RATE, 1) for _ in block]
            if self._wants_survey and rate > RATE and not (self.survey and self.survey.rate == rate):
                self.survey = Survey(rate)
        tracks = self._pass(_floats(block), last=False)
        if before.size:  # of other channels, so its mix stands in for these
            return np.hstack([before[:1].repeat(len(tracks), axis=0), tracks])
        return tracks

    def flush(self) -> Samples:
        """What was held back. The next block starts afresh."""
        tracks = self._pass(np.zeros((self._shape[1], 0), np.float32), last=True)
        self._shape, self._resamplers, self._mixer = (0, 1), [], Mixer(1)
        return tracks

    def _pass(self, block: Samples, last: bool) -> Samples:
        if self.survey and self.survey.rate == self._shape[0]:
            self.survey.add(block.ravel())
        if self._resamplers:
            block = np.array(
                [each.resample_chunk(row, last) for each, row in zip(self._resamplers, block, strict=True)]
            )
        return self._mixer.mix(block, last)


_converters: WeakSet[Converter] = WeakSet()


@atexit.register
def _free_resamplers() -> None:
    """soxr prints a page about leaks if a thread that is stuck in a read still holds one at exit."""
    for converter in list(_converters):
        converter._resamplers = []


def _floats(block: NDArray[Any]) -> Samples:
    if block.dtype.kind == "f":
        if not -LIMIT < block.min(initial=0) <= block.max(initial=0) < LIMIT:
            block = np.where(np.abs(block) < LIMIT, block, 0)
        return np.ascontiguousarray(block, np.float32)
    floats = block.astype(np.float32, order="C")
    full = 2.0 ** (8 * block.itemsize - 1)
    if block.dtype.kind == "u":
        floats -= full
    floats *= 1 / full
    return floats
