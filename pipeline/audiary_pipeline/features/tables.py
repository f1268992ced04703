"""The fixed tables of the frame features.

The tests hold the mel bank and the A-weighting equal to librosa's. They are computed here because importing
librosa's filters takes longer than analysing an hour of audio.
"""

import numpy as np
from numpy.typing import NDArray

from audiary_pipeline.features.layout import BANDS, MEL_BANDS, MFCC_COUNT
from audiary_pipeline.units import FRAME, RATE

Table = NDArray[np.float64]

FFT_SIZE = 512
BINS = FFT_SIZE // 2 + 1
BIN_HERTZ = RATE / FFT_SIZE
HERTZ = np.arange(BINS) * BIN_HERTZ
HARMONICS = 8  # teeth in a comb
PITCHES = np.arange(100, 931, 10)  # of the combs, in Hz: a frame resolves no lower, and higher ones pass 8 kHz


def mel_frequencies(count: int) -> Table:
    """`count` frequencies from 0 to 8 kHz, evenly spaced on Slaney's scale: linear to 1 kHz, logarithmic above."""
    knee, step = 15.0, np.log(6.4) / 27
    mels = np.linspace(0, knee + np.log(RATE / 2 / 1000) / step, count)
    return np.asarray(np.where(mels < knee, 1000 * mels / knee, 1000 * np.exp(step * (mels - knee))))


MEL_HERTZ = mel_frequencies(MEL_BANDS + 2)[1:-1]  # the centre of each mel band


def window() -> Table:
    """A Hann window, scaled so that the powers of a frame's bins add up to its mean square."""
    hann = np.hanning(FRAME + 1)[:-1]
    return np.asarray(hann * np.sqrt(2 / (FFT_SIZE * np.sum(hann**2))))


def mel_bank() -> Table:
    """[MEL_BANDS, BINS]: triangles of height 1, so a band holds power and not power per hertz."""
    corners = mel_frequencies(MEL_BANDS + 2)
    return np.array([np.interp(HERTZ, corners[band : band + 3], [0, 1, 0]) for band in range(MEL_BANDS)])


def cosine_transform() -> Table:
    """[MFCC_COUNT, MEL_BANDS]: the first rows of the orthonormal DCT-II."""
    rows = np.cos(np.pi / MEL_BANDS * np.outer(np.arange(MFCC_COUNT), np.arange(MEL_BANDS) + 0.5))
    return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True))


def band_edges() -> NDArray[np.int64]:
    """[BANDS + 1]: the first bin of each mel-spaced band, then BINS."""
    return np.append(np.round(mel_frequencies(BANDS + 1)[:-1] / BIN_HERTZ), BINS).astype(np.int64)


def a_weights() -> Table:
    """[BINS]: the A-weighting of IEC 61672, as factors of power."""
    square = HERTZ**2
    low, second, third, high = (square + pole**2 for pole in (20.598997, 107.65265, 737.86223, 12194.217))
    return np.asarray(10**0.2 * (12194.217**2 * square**2 / (low * high)) ** 2 / (second * third))


def combs() -> NDArray[np.int64]:
    """[pitches, 2 * HARMONICS + 1]: the bins nearest to 0.5, 1, 1.5... times each pitch: valley, peak, valley..."""
    multiples = np.arange(1, 2 * HARMONICS + 2) / 2
    return np.round(np.outer(PITCHES, multiples) / BIN_HERTZ).astype(np.int64)


def turns() -> Table:
    """[FFT_SIZE, 2]: the cosine and sine of each step round the circle."""
    angles = 2 * np.pi * np.arange(FFT_SIZE) / FFT_SIZE
    return np.column_stack([np.cos(angles), np.sin(angles)])


def transform_order() -> NDArray[np.int64]:
    """[BINS]: the row where the radix-4 FFT leaves each bin's real part. It reverses the bin's base-4 digits."""
    places = 2 * np.arange(FFT_SIZE // 2).reshape(4, 4, 4, 4).T.ravel()
    return np.append(places, places[0])
