"""Sound above the 8 kHz that is analysed: noticing it, and bringing a band of it down into range."""

import math
from dataclasses import dataclass

import numpy as np
import soxr

from audiary.sources.items import Notice, Samples
from audiary_pipeline.units import RATE

BAND = RATE // 2  # hertz that are analysed
WINDOW = 256  # samples in each glimpse of the spectrum
STRIDE = 8  # windows from one glimpse to the next: more costs less, and may miss a rare short call
HISS = 2.0  # a bin holds sound above this many times the median bin's power: more ignores fainter sound
LEAST_SHARE = 0.05  # of all power, that such sound above the band must have: more ignores fainter sound
FAINTEST = 1e-8  # mean power, -80 dBFS, that it must have too: the dither of a silent file has less

_TAPER = (np.hanning(WINDOW) * np.sqrt(16 / 3) / WINDOW).astype(np.float32)  # so that the bins add up to the power


@dataclass(frozen=True, slots=True)
class OutOfBand(Notice):
    """Most of a recording's sound was too high to be analysed."""


class Survey:
    """The mean spectrum of audio at its own rate."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self._windows = 0
        self._power = np.zeros(WINDOW // 2 + 1)

    def add(self, samples: Samples) -> None:
        windows = samples[: len(samples) // WINDOW * WINDOW].reshape(-1, WINDOW)[::STRIDE]
        spectra = np.fft.rfft((windows - windows.mean(axis=1, keepdims=True)) * _TAPER)
        self._power += (spectra.real**2 + spectra.imag**2).sum(axis=0)
        self._windows += len(windows)

    def notice(self, shown: str) -> OutOfBand | None:
        """The even hiss of a microphone is no sound, although most of it lies above the band too."""
        hertz = np.fft.rfftfreq(WINDOW, 1 / self.rate)
        sound = np.maximum(self._power - HISS * np.median(self._power), 0)
        above = sound * (hertz > BAND)
        if above.sum() <= max(sound.sum() / 2, LEAST_SHARE * self._power.sum(), FAINTEST * self._windows):
            return None
        peak = round(hertz[above.argmax()] / 1000)
        return OutOfBand(
            f"Most of the sound in {shown} lies near {peak} kHz, above the 8 kHz that were analysed. To listen there, "
            f"give --shift {1000 * peak - BAND // 2}, or set the source's shift_hertz to that."
        )


class Shifter:
    """Resamples to 16 kHz so that `shift` hertz becomes 0 and the 8 kHz above it follow, like a heterodyne detector.

    The band's centre is turned to 0 Hz, where a complex signal at 8 kHz holds the band and nothing else. That signal
    is brought to 16 kHz and turned up by 4 kHz, and its real part is the audio. Times and levels are kept.
    """

    def __init__(self, rate: int, shift: int) -> None:
        self._down, self._up = _Oscillator(-(shift + BAND // 2), rate), _Oscillator(BAND // 2, RATE)
        self._narrow, self._widen = soxr.ResampleStream(rate, BAND, 2), soxr.ResampleStream(BAND, RATE, 2)

    def resample_chunk(self, samples: Samples, last: bool) -> Samples:
        pairs = (samples * self._down.take(len(samples))).view(np.float32).reshape(-1, 2)
        band = self._widen.resample_chunk(self._narrow.resample_chunk(pairs, last), last).ravel().view(np.complex64)
        shifted: Samples = 2 * (band * self._up.take(len(band))).real
        return shifted


class _Oscillator:
    """A complex tone from a table of one exact period, so that its phase never drifts."""

    def __init__(self, hertz: int, rate: int) -> None:
        steps = np.arange(rate // math.gcd(hertz, rate)) * hertz % rate
        self._period = np.exp(2j * np.pi * steps / rate).astype(np.complex64)

    def take(self, count: int) -> np.ndarray:
        tone = np.tile(self._period, count // len(self._period) + 1)[:count]
        self._period = np.roll(self._period, -count)
        return tone
