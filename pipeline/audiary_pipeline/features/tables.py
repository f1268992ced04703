"""The fixed tables of the frame features. `make_banks` computes the filter banks with librosa."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from audiary_pipeline.features.layout import FFT_SIZE
from audiary_pipeline.units import RATE

Table = NDArray[np.float64]

BINS = FFT_SIZE // 2 + 1
BIN_HERTZ = RATE / FFT_SIZE
HERTZ = np.arange(BINS) * BIN_HERTZ
HARMONICS = 8  # teeth in a comb
PITCHES = np.arange(100, 931, 10)  # of the combs, in Hz: a frame resolves no lower, and higher ones pass 8 kHz

BANKS = np.load(Path(__file__).with_name("banks.npy"))
WINDOW = BANKS["window"]  # [FRAME]: Hann, scaled so that the powers of a frame's bins add up to its mean square
MEL_BANK = BANKS["mel_bank"]  # [MEL_BANDS, BINS]: triangles of height 1, so a band holds power and not power per hertz
MEL_HERTZ = BANKS["mel_hertz"]  # [MEL_BANDS]: the centre of each
COSINES = BANKS["cosines"]  # [MFCC_COUNT, MEL_BANDS]: the first rows of the orthonormal DCT-II
BAND_EDGES = BANKS["band_edges"]  # [BANDS + 1]: the first bin of each mel-spaced band, then BINS
A_WEIGHTS = BANKS["a_weights"]  # [BINS]: factors of power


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
