"""CPU seconds to turn two hours of each format into 16 kHz mono, beside soundfile with soxr and bare PyAV.

python benchmarks/decoding.py RECORDING    (its first minutes are encoded in each format)
"""

import sys
import tempfile
import time
from collections import deque
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr

from audiary.sources.files import read_all, read_file

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.broadcast import encode

SECONDS = 120
FORMATS = [
    ("flac", None, 16_000, 1),
    ("flac", None, 48_000, 2),
    ("wav", None, 48_000, 2),
    ("mp3", "mp3", 44_100, 2),
    ("m4a", "aac", 48_000, 2),
]


def audiary(path):
    deque(read_file(path), 0)


def soundfile_and_soxr(path):
    samples, rate = soundfile.read(path, dtype="float32")
    if samples.ndim > 1:
        soxr.resample(samples.mean(axis=1), rate, 16_000)


def decoding_alone(path):
    with av.open(path) as container:
        deque(container.decode(audio=0), 0)


def cost(read, path):
    times = []
    for _ in range(5):
        began = time.process_time()
        try:
            read(path)
        except soundfile.SoundFileError:
            return "-"
        times.append(time.process_time() - began)
    return f"{min(times) * 7200 / SECONDS:.1f}"


def main():
    mono = np.resize(read_all(Path(sys.argv[1])), SECONDS * 16_000)
    readers = (audiary, soundfile_and_soxr, decoding_alone)
    print(" " * 22, *(f"{read.__name__:>20}" for read in readers))
    with tempfile.TemporaryDirectory() as folder:
        for suffix, codec, rate, channels in FORMATS:
            path = Path(folder, f"recording.{suffix}")
            samples = soxr.resample(np.stack([mono, mono[::-1]][:channels], axis=1), 16_000, rate)
            if codec:
                encode(path, samples, codec, rate)
            else:
                soundfile.write(path, samples, rate)
            print(f"{f'{suffix} {rate} Hz x {channels}':22}", *(f"{cost(read, path):>20}" for read in readers))


if __name__ == "__main__":
    main()
