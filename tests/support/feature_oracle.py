"""The frame features as docs/features.md defines them, in float64 with librosa and numpy."""

import librosa
import numpy as np
import scipy.signal

RATE = 16_000


def varied(seconds=3):
    """Noise, a gliding buzz that comes and goes, and clicks."""
    random = np.random.default_rng(0)
    time = np.arange(round(seconds * RATE)) / RATE
    buzz = scipy.signal.sawtooth(2 * np.pi * (150 * time + 40 * time**2)) * (np.sin(7 * time) > 0)
    return (0.01 * random.normal(size=len(time)) + 0.3 * buzz + 0.5 * (random.random(len(time)) < 3e-4)).astype("f4")


def describe(samples):
    """For each frame: the 29 features and 40 log-mels, the mel powers, and the A-weighted power."""
    frames = librosa.util.frame(samples.astype(float), frame_length=400, hop_length=200)
    frames = frames - frames.mean(axis=0)
    hann = librosa.filters.get_window("hann", 400)
    magnitude = np.abs(np.fft.rfft(frames * hann[:, None], 512, axis=0)) * np.sqrt(2 / 512 / np.sum(hann**2))
    power, hertz = magnitude**2, librosa.fft_frequencies(sr=RATE, n_fft=512)
    mel = librosa.feature.melspectrogram(S=power, sr=RATE, n_mels=40, norm=None)
    log_mel = librosa.power_to_db(mel, amin=1e-14, top_db=None)
    edges = np.round(librosa.mel_frequencies(9, fmax=RATE / 2)[1:-1] * 512 / RATE).astype(int)
    bands = np.split(magnitude, edges)

    def teeth(pitch, shift):
        return magnitude[np.round((np.arange(1, 9) + shift) * pitch * 512 / RATE).astype(int)].sum(axis=0)

    combs = [teeth(pitch, 0) - (teeth(pitch, -0.5) + teeth(pitch, 0.5)) / 2 for pitch in range(100, 931, 10)]
    values = np.vstack(
        [
            10 * np.log10(np.mean(frames**2, axis=0)),
            librosa.zero_crossings(frames, threshold=0, pad=False, axis=0).mean(axis=0),
            librosa.feature.spectral_centroid(S=magnitude, sr=RATE),
            librosa.feature.spectral_bandwidth(S=magnitude, sr=RATE),
            np.max(combs, axis=0).clip(0) / magnitude.sum(axis=0),
            librosa.feature.mfcc(S=log_mel, n_mfcc=8),
            [np.sum(band**2, axis=0) / power.sum(axis=0) for band in bands],
            [np.linalg.norm(np.diff(librosa.util.normalize(band, norm=2), prepend=0), axis=0) for band in bands],
            log_mel,
        ]
    )
    return values.T, mel.T, 10 ** (librosa.A_weighting(hertz[1:], min_db=None) / 10) @ power[1:]
