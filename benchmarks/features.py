"""The frame features beside librosa's, by CPU time on one core.

    python benchmarks/features.py [FILE_AT_16_KHZ]

Without a file it uses a minute of noise. The status is 1 if a target is missed.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial

import librosa_features
import numpy as np
import soundfile
from threadpoolctl import threadpool_limits

from audiary_pipeline.features.frames import FrameFeatures, frame_features
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.units import RATE, TICK

SECONDS = 60  # the block that librosa is fastest on
ROUNDS = 15
FIRST_TICK = "import numpy, audiary_pipeline.features.ticks as t; t.FrontEnd().push(numpy.zeros(1800, 'f4'))"
FIRST_BANK = "import librosa; librosa.filters.mel(sr=16000, n_fft=512, n_mels=40)"


def in_blocks(kind, size, samples):
    stream = kind()
    for start in range(0, len(samples), size):
        stream.push(samples[start : start + size])
    stream.flush()


CASES = [  # name, function, least ratio to librosa
    ("librosa, 28 features, whole array", librosa_features.features, None),
    ("29 features, whole array", frame_features, 8),
    ("29 features, 100 ms blocks", partial(in_blocks, FrameFeatures, TICK), 3),
    ("front end, whole array", partial(in_blocks, FrontEnd, SECONDS * RATE), 8),
    ("front end, 100 ms blocks", partial(in_blocks, FrontEnd, TICK), 3),
]


def speeds(samples):
    """Seconds of audio for each CPU second, in the best round. Cases take turns, so that they share any load."""
    times = np.empty((ROUNDS, len(CASES)))
    with threadpool_limits(1):
        for turn, case in np.ndindex(times.shape):
            start = time.process_time()
            CASES[case][1](samples)
            times[turn, case] = time.process_time() - start
    return len(samples) / RATE / times.min(axis=0)


def start_up(code, **variables):
    """The CPU seconds of a new process."""
    before = os.times()
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | variables)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main():
    if len(sys.argv) > 1:
        samples, rate = soundfile.read(sys.argv[1], frames=SECONDS * RATE, dtype="float32")
        if rate != RATE or samples.ndim != 1:
            sys.exit(f"{sys.argv[1]} must be mono at 16 kHz")
    else:
        samples = np.random.default_rng(0).normal(0, 0.1, SECONDS * RATE).astype(np.float32)

    missed = False
    results = speeds(samples)
    print(f"{'':36}{'audio s / CPU s':>16}{'x librosa':>11}{'target':>8}")
    for (name, _, target), speed in zip(CASES, results, strict=True):
        ratio = speed / results[0]
        missed |= ratio < (target or 0)
        print(f"{name:36}{speed:16,.0f}{ratio:11.1f}{target or '':>8}")

    print(f"\n{'start-up':36}{'CPU s':>16}")
    with tempfile.TemporaryDirectory() as cache:
        for name in ("first tick, compiling", "first tick, kernel cached"):
            print(f"{name:36}{start_up(FIRST_TICK, NUMBA_CACHE_DIR=cache):16.2f}")
    print(f"{'librosa, as far as its mel bank':36}{start_up(FIRST_BANK):16.2f}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
