"""The speed-up of `audiary analyze` on many files: one core, all cores, and a Dask cluster on this machine.

python benchmarks/archives.py RECORDING... [--runs 3] [--minutes 10] [--mp3]

The recordings, such as two of the yardstick's `home` streams, are cut into files of so many minutes. These are analysed
as one source, and then as two. Times are of the wall clock, start-up included, so the machine must be idle.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
import soxr
from markdown_table import markdown_table

from audiary.analysis.processes import usable_cores

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.broadcast import encode
from support.cluster import Cluster


def cut(recordings, folder, minutes, mp3):
    """Into two folders of about the same length."""
    paths = []
    for recording in recordings:
        rate = soundfile.info(recording).samplerate
        for samples in soundfile.blocks(recording, round(60 * minutes * rate), dtype="float32"):
            paths.append(folder / f"{len(paths):05}.{'mp3' if mp3 else 'flac'}")
            if mp3:
                encode(paths[-1], soxr.resample(np.column_stack([samples, samples]), rate, 44_100), "mp3", 44_100)
            else:
                soundfile.write(paths[-1], samples, rate)
    halves = [folder / "first", folder / "second"]
    for place, path in enumerate(paths):
        half = halves[2 * place // len(paths)]
        half.mkdir(exist_ok=True)
        path.rename(half / path.name)
    return halves


def timed(arguments, runs):
    """The least time, and the timelines."""
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        printed = subprocess.check_output([sys.executable, "-m", "audiary", "analyze", "--json", *arguments])
        times.append(time.perf_counter() - began)
    return min(times), printed


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recordings", nargs="+", type=Path)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--mp3", action="store_true", help="44.1 kHz stereo MP3, in place of FLAC at their own rate")
    options = parser.parse_args()
    cores, rows = usable_cores(), {}
    with tempfile.TemporaryDirectory() as folder:
        halves = cut(options.recordings, Path(folder), options.minutes, options.mp3)
        with Cluster(Path(folder), cores) as dask:
            ways = {
                "one core": ["--jobs", "1"],
                f"{cores} cores": [],
                f"Dask, {cores} workers": ["--scheduler", dask.address],
            }
            for sources, each in (("one", []), ("two", ["--each"])):
                results = {way: timed([*halves, *each, *more], options.runs) for way, more in ways.items()}
                serial, expected = results["one core"]
                for way, (seconds, printed) in results.items():
                    if printed != expected:
                        sys.exit(f"{way}: the timeline differs from the serial one.")
                    rows[sources, way] = [{"seconds": seconds, "speed-up": serial / seconds}]
    hours = sum(soundfile.info(recording).duration for recording in options.recordings) / 3600
    print(f"{hours:.1f} hours in files of {options.minutes:g} minutes; the least of {options.runs} runs.\n")
    print(markdown_table(["sources", "on"], rows))


if __name__ == "__main__":
    main()
