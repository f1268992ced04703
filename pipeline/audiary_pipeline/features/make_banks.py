"""Writes `banks.npy`, the filter banks that `tables` loads: python -m audiary_pipeline.features.make_banks

Importing librosa takes longer than analysing an hour of audio, so what it computes is stored.
"""

from pathlib import Path

import librosa
import numpy as np
import scipy.fft
import scipy.signal

from audiary_pipeline.arrays import Records
from audiary_pipeline.features.layout import BANDS, FFT_SIZE, MEL_BANDS, MFCC_COUNT
from audiary_pipeline.units import FRAME, RATE


def make_banks() -> Records:
    """One record, with a field for each table."""
    hertz = librosa.fft_frequencies(sr=RATE, n_fft=FFT_SIZE)
    hann = scipy.signal.get_window("hann", FRAME)
    lower_edges = librosa.mel_frequencies(BANDS + 1, fmax=RATE / 2)[:-1]
    tables = {
        "window": hann * np.sqrt(2 / (FFT_SIZE * np.sum(hann**2))),
        "mel_bank": librosa.filters.mel(sr=RATE, n_fft=FFT_SIZE, n_mels=MEL_BANDS, norm=None),
        "mel_hertz": librosa.mel_frequencies(MEL_BANDS + 2, fmax=RATE / 2)[1:-1],
        "cosines": scipy.fft.dct(np.eye(MEL_BANDS), axis=0, norm="ortho")[:MFCC_COUNT],
        "band_edges": np.append(np.round(lower_edges / hertz[1]), len(hertz)),
        "a_weights": np.append(0, librosa.db_to_power(librosa.A_weighting(hertz[1:], min_db=None))),
    }
    return np.array(tuple(tables.values()), [(name, "<f4", table.shape) for name, table in tables.items()])


if __name__ == "__main__":
    np.save(Path(__file__).with_name("banks.npy"), make_banks())
