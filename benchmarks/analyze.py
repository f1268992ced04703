"""The whole `audiary analyze --json` command, beside what librosa takes for the features alone.

    python benchmarks/analyze.py build/streams [--only librosa,long,formats] [--seed 0] [--runs 3] [--inputs DIR]

Times are CPU seconds, imports included, and the median of runs that alternate after one of each has warmed the caches.
The 20 hours are one FLAC of five `home` and five `watch` streams, from the seed on. The inputs take 1.5 GB and a few
minutes to make, and are kept for the next time.
"""

import argparse
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
from measuring import RATE, Cost, Row, audiary, cost, print_table, stereo

FORMATS = {
    "FLAC, 48 kHz stereo": ("flac", "flac", 48_000),
    "MP3, 44.1 kHz stereo": ("mp3", "libmp3lame", 44_100),
    "AAC, 48 kHz stereo": ("m4a", "aac", 48_000),
}


def analyze(path: Path) -> Cost:
    return audiary("analyze", path, "--json")


@cache
def two_hours(path: Path, runs: int) -> tuple[Cost, Cost]:
    """Ours and librosa's."""
    script = Path(__file__).with_name("librosa_features.py")
    pairs = [(analyze(path), cost(sys.executable, script, path)) for _ in range(runs + 1)]
    ours, theirs = np.median(pairs[1:], axis=0)
    return Cost(*ours), Cost(*theirs)


def librosa(args: argparse.Namespace) -> Iterator[Row]:
    ours, theirs = two_hours(args.home, args.runs)
    yield "librosa's features, 2 h of FLAC", f"{theirs.cpu:.2f} s, {theirs.megabytes:.0f} MB", ""
    yield "analyze, the same file", f"{ours.cpu:.2f} s, {ours.megabytes:.0f} MB ({ours.wall:.2f} s on the clock)", ""
    yield "analyze against librosa", f"{ours.cpu / theirs.cpu:.2f}x", "<= 1x; the goal is 0.5x"


def long(args: argparse.Namespace) -> Iterator[Row]:
    if not (path := args.inputs / f"long-{args.seed}.flac").exists():
        with soundfile.SoundFile(partial := path.with_stem("long-partial"), "w", RATE, 1) as file:
            for name in (f"{kind}-{args.seed + more}.flac" for kind in ("home", "watch") for more in range(5)):
                for block in soundfile.blocks(args.streams / name, 60 * RATE, dtype="int16"):
                    file.write(block)
        partial.rename(path)
    short, whole = two_hours(args.home, args.runs)[0], analyze(path)
    yield "20 h against 2 h: time", f"{whole.cpu / short.cpu:.1f}x ({whole.cpu:.1f} s)", "<= 11x"
    yield "the same: peak memory", f"{whole.megabytes / short.megabytes:.2f}x ({whole.megabytes:.0f} MB)", "<= 1.2x"


def formats(args: argparse.Namespace) -> Iterator[Row]:
    samples = soundfile.read(args.home, 1200 * RATE, dtype="float32")[0]
    paths = {}
    for name, seconds in (("10 s", 10), ("20 min", 1200)):
        paths[f"{name} of FLAC, 16 kHz mono"] = path = args.inputs / f"mono-{seconds}.flac"
        soundfile.write(path, samples[: seconds * RATE], RATE)
    for name, (suffix, codec, rate) in FORMATS.items():
        paths[f"20 min of {name}"] = stereo(args.inputs / f"stereo-{args.seed}.{suffix}", samples, codec, rate)
    for name, path in paths.items():
        yield f"analyze, {name}", f"{np.median([analyze(path).cpu for _ in range(args.runs)]):.2f} s", ""


def main() -> None:
    parts = {part.__name__: part for part in (librosa, long, formats)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", type=Path)
    parser.add_argument("--only", type=lambda names: names.split(","), default=list(parts))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--inputs", type=Path, default=Path("build/inputs"))
    args = parser.parse_args()
    args.home = args.streams / f"home-{args.seed}.flac"
    args.inputs.mkdir(parents=True, exist_ok=True)
    print_table(["Measure", "Figure", "Target"], (row for name in args.only for row in parts[name](args)))


if __name__ == "__main__":
    main()
