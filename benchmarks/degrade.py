"""Score Audiary on yardstick streams that are louder, quieter, telephone-coded or reverberant.

    python benchmarks/degrade.py STREAMS OUT [--only home,watch] [--seeds 0 1] [--variants clean,room]

Each variant of a stream is a temporary WAV file. Its timeline and a copy of the truth go to OUT/VARIANT, where
yardstick/score.py can score them again. Prints a Markdown table of means over the seeds.
"""

import argparse
import io
import json
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile
import soxr
from markdown_table import markdown_table
from scipy.signal import oaconvolve
from yardstick.compose import RATE
from yardstick.score import score

TELEPHONE_RATE = 8_000
BLOCK = 60 * RATE


def gain(samples: np.ndarray, db: float) -> np.ndarray:
    """Scale without clipping."""
    return samples * np.float32(10 ** (db / 20))


def write_g711(file: Path | BinaryIO, samples: np.ndarray) -> None:
    narrow = soxr.resample(samples, RATE, TELEPHONE_RATE).clip(-1, 1)
    soundfile.write(file, narrow, TELEPHONE_RATE, "ULAW", format="WAV")


def telephone(samples: np.ndarray) -> np.ndarray:
    """Through 8 kHz G.711 mu-law, as most cameras send it, and back to 16 kHz."""
    coded = io.BytesIO()
    write_g711(coded, samples)
    coded.seek(0)
    return soxr.resample(soundfile.read(coded, dtype="float32")[0], TELEPHONE_RATE, RATE)[: len(samples)]


def impulse_response(rt60: float = 0.5, direct_db: float = 0.0, seed: int = 0) -> np.ndarray:
    """A click, then noise that falls 60 dB in `rt60` seconds and has `direct_db` less energy. The total is 1."""
    time = np.arange(1, int(1.5 * rt60 * RATE)) / RATE
    tail = np.random.default_rng(seed).standard_normal(len(time)) * 10 ** (-3 * time / rt60)
    tail[time < 0.005] = 0  # the first reflection has further to go
    response = np.append(10 ** (direct_db / 20), tail / np.linalg.norm(tail))
    return (response / np.linalg.norm(response)).astype(np.float32)


def room(samples: np.ndarray, rt60: float = 0.5, direct_db: float = 0.0, seed: int = 0) -> np.ndarray:
    """Add reverberation, with no delay and about the same level."""
    response = impulse_response(rt60, direct_db, seed)
    wet = np.zeros(len(samples) + len(response) - 1, np.float32)
    for start in range(0, len(samples), BLOCK):  # hours at once would take gigabytes
        block = oaconvolve(samples[start : start + BLOCK], response)
        wet[start : start + len(block)] += block
    return wet[: len(samples)]


VARIANTS = {
    "clean": partial(gain, db=0),
    "louder": partial(gain, db=12),
    "quieter": partial(gain, db=-12),
    "telephone": telephone,
    "room": room,
}


def analyse(samples: np.ndarray, variant: str, command: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        audio = Path(folder, "stream.wav")
        if variant == "telephone":
            write_g711(audio, samples)  # left coded, so that Audiary meets the real format
        else:
            soundfile.write(audio, VARIANTS[variant](samples), RATE, "FLOAT")
        return subprocess.check_output([word.replace("{}", str(audio)) for word in shlex.split(command)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("streams", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--only", type=lambda names: names.split(","), default=["home", "watch"])
    parser.add_argument("--seeds", nargs="+", default=["*"], help="by default, all in the folder")
    parser.add_argument("--variants", type=lambda names: names.split(","), default=list(VARIANTS))
    parser.add_argument("--run", default=f"{shlex.quote(str(Path(sys.executable).parent))}/audiary analyze {{}} --json")
    args = parser.parse_args()
    if not set(args.variants) <= set(VARIANTS):
        parser.error(f"the variants are {', '.join(VARIANTS)}")
    for stream in args.only:
        paths = [path for seed in args.seeds for path in sorted(args.streams.glob(f"{stream}-{seed}.flac"))]
        if not paths:
            parser.error(f"{args.streams} holds no such {stream} stream: make it with yardstick/compose.py")
        rows = defaultdict(list)
        for path in paths:
            samples, truth = soundfile.read(path, dtype="float32")[0], path.with_suffix(".truth.json")
            for variant in args.variants:
                print(path.name, variant, file=sys.stderr)
                timeline, folder = analyse(samples, variant, args.run), args.out / variant
                folder.mkdir(parents=True, exist_ok=True)
                (folder / f"{path.stem}.timeline.json").write_bytes(timeline)
                shutil.copyfile(truth, folder / truth.name)
                rows[stream, variant].append(score(json.loads(timeline), json.loads(truth.read_text())))
        print(markdown_table(["stream", "variant"], rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
