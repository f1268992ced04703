"""The whole `audiary analyze --json` command, beside librosa's features alone and beside YAMNet alone.

    python benchmarks/analyze.py build/streams build/life MODEL [--only features,peers,quiet] [--seed 0] [--runs 3]

Times are CPU seconds, imports included, and the median of runs that alternate once the kernels are compiled.

- `features`: the 29 features against librosa's, in one process.
- `peers`: `home`, `takes` and `flat`, built in and with the model.
- `quiet`: a day that holds the two hours of `takes`, in twelve pieces with the room's own noise between them. Run once.
- `cards`: an hour of `takes` as one file and as short files, and cards of 2,500 and 10,000 files.
- `long`: one FLAC of five `home` and five `watch` streams, from the seed on.
- `formats`: short files, and stereo at other rates.

The inputs take 4 GB and some minutes to make, and are kept in --inputs for the next time.
"""

import argparse
import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from measuring import RATE, Cost, Row, audiary, cost, print_table, stereo

FORMATS = {
    "FLAC, 48 kHz stereo": ("flac", "flac", 48_000),
    "MP3, 44.1 kHz stereo": ("mp3", "libmp3lame", 44_100),
    "AAC, 48 kHz stereo": ("m4a", "aac", 48_000),
}


def analyze(path: Path, *options: object) -> Cost:
    return audiary("analyze", path, "--json", *options)


def script(name: str, *arguments: object) -> Cost:
    return cost(sys.executable, Path(__file__).with_name(name), *arguments)


def in_turn(runs: int, *commands: Callable[[], Cost]) -> list[Cost]:
    return [Cost(*each) for each in np.median([[command() for command in commands] for _ in range(runs)], axis=0)]


def against(ours: Cost, theirs: Cost) -> str:
    return f"{ours.cpu / theirs.cpu:.2f}x ({ours.cpu:.1f} s against {theirs.cpu:.1f} s)"


def features(args: argparse.Namespace) -> Iterator[Row]:
    import librosa_features
    from threadpoolctl import threadpool_limits

    from audiary_pipeline.features.frames import frame_features

    minutes = soundfile.read(args.home, 600 * RATE, dtype="float32")[0].reshape(10, -1)

    def timed(function: Callable[[np.ndarray], object]) -> Cost:
        function(minutes[0])
        began = time.process_time()
        for minute in minutes:
            function(minute)
        return Cost(time.process_time() - began, 0, 0)

    with threadpool_limits(1):
        ours, theirs = in_turn(args.runs, partial(timed, frame_features), partial(timed, librosa_features.features))
    yield "the 29 features against librosa's", f"{theirs.cpu / ours.cpu:.1f} times as fast", ">= 15"


def peers(args: argparse.Namespace) -> Iterator[Row]:
    for path in (args.home, args.takes, args.life / f"flat-{args.seed}.flac"):
        built_in, with_model, librosa, yamnet = in_turn(
            args.runs,
            partial(analyze, path, *args.built_in),
            partial(analyze, path, *args.with_model),
            partial(script, "librosa_features.py", path),
            partial(script, "yamnet_alone.py", args.model, path),
        )
        yield f"{path.stem}, built in, against librosa's features", against(built_in, librosa), "<= 0.4x"
        yield f"{path.stem}, with the model, against librosa's features", against(with_model, librosa), "<= 1x"
        yield f"{path.stem}, with the model, against YAMNet alone", against(with_model, yamnet), "<= 1x"


def quiet(args: argparse.Namespace) -> Iterator[Row]:
    if not (path := args.inputs / f"quiet-day-{args.seed}.flac").exists():
        takes = soundfile.read(args.takes, 7200 * RATE, dtype="int16")[0]
        seconds = takes[: 600 * RATE].reshape(-1, RATE)
        quietest = seconds[np.argsort(seconds.std(axis=1))[:60]]
        room = np.sqrt(np.mean(np.abs(np.fft.rfft(quietest * np.hanning(RATE))) ** 2, axis=0) / (3 / 8))
        minute = np.interp(np.arange(30 * RATE + 1) / 60, np.arange(len(room)), room) * np.sqrt(60)
        rng = np.random.default_rng(args.seed)
        with soundfile.SoundFile(unfinished := path.with_stem("quiet-partial"), "w", RATE, 1) as file:
            for piece in np.array_split(takes, 12):
                file.write(piece)
                for _ in range(110):
                    file.write(np.fft.irfft(minute * np.exp(2j * np.pi * rng.random(len(minute)))).astype(np.int16))
        unfinished.rename(path)
    ours, yamnet = analyze(path, *args.with_model), script("yamnet_alone.py", args.model, path)
    yield "a mostly quiet day, with the model, against YAMNet alone", against(ours, yamnet), "<= 0.5x"


def cards(args: argparse.Namespace) -> Iterator[Row]:
    hour = soundfile.read(args.takes, 3600 * RATE, dtype="int16")[0]

    def card(count: int, seconds: int, period: int) -> Path:
        if not (folder := args.inputs / f"card-{args.seed}-{count}-{seconds}-{period}").exists():
            (unfinished := folder.with_name("card-partial")).mkdir(exist_ok=True)
            for number in range(count):
                turn, piece = divmod(number, 3600 // seconds)
                name = f"{datetime(2025, 3, 1) + timedelta(seconds=number * period):%Y%m%dT%H%M%SZ}.wav"
                soundfile.write(unfinished / name, np.roll(hour.reshape(-1, seconds * RATE)[piece], turn), RATE)
            unfinished.rename(folder)
        return folder

    def imported(folder: Path) -> Cost:
        with tempfile.TemporaryDirectory() as state:
            return analyze(folder, "--jobs", 1, "--state", state, *args.built_in)

    shapes = {"5 s in every 10 min": (720, 5, 600), "1 min in every 10": (60, 60, 600), "10 s on end": (360, 10, 10)}
    folders = [card(1, 3600, 0), *(card(*shape) for shape in shapes.values())]
    one, *others = in_turn(args.runs, *(partial(imported, folder) for folder in folders))
    for name, many in zip(shapes, others, strict=True):
        yield f"an hour in files of {name}, against one file", against(many, one), "<= 1.5x"
    yield (
        "10,000 files against 2,500",
        against(imported(card(10_000, 2, 600)), imported(card(2500, 2, 600))),
        "about 4x",
    )


def long(args: argparse.Namespace) -> Iterator[Row]:
    if not (path := args.inputs / f"long-{args.seed}.flac").exists():
        with soundfile.SoundFile(unfinished := path.with_stem("long-partial"), "w", RATE, 1) as file:
            for name in (f"{kind}-{args.seed + more}.flac" for kind in ("home", "watch") for more in range(5)):
                for block in soundfile.blocks(args.streams / name, 60 * RATE, dtype="int16"):
                    file.write(block)
        unfinished.rename(path)
    short, whole = in_turn(args.runs, partial(analyze, args.home))[0], analyze(path)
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
    parts = {
        part.__name__: part for part in (long, features, peers, quiet, cards, formats)
    }  # `long` weighs memory, which the others raise
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("streams", "life", "model"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--only", type=lambda names: names.split(","), default=list(parts))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--inputs", type=Path, default=Path("build/inputs"))
    args = parser.parse_args()
    args.home = args.streams / f"home-{args.seed}.flac"
    args.inputs.mkdir(parents=True, exist_ok=True)
    args.takes = args.life / f"takes-{args.seed}.flac"
    named = f"tagger.model = {json.dumps(str(args.model.absolute()))}"
    for tier, text in ("built_in", "tagger.enabled = false"), ("with_model", named):
        (settings := args.inputs / f"{tier}.toml").write_text(text)
        setattr(args, tier, ("--config", settings))
    soundfile.write(
        short := args.inputs / "warm-up.flac", soundfile.read(args.takes, 900 * RATE, dtype="int16")[0], RATE
    )
    for tier in (args.built_in, args.with_model):
        analyze(short, *tier)
    script("librosa_features.py", short)
    print_table(["Measure", "Figure", "Target"], (row for name in args.only for row in parts[name](args)))


if __name__ == "__main__":
    main()
