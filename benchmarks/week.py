"""Simulated days through the real daemon, piped in as PCM as fast as it takes them, with a real subscriber.

    python benchmarks/week.py build/life [--days 30] [--model yamnet.tflite] [--seeds 0 1 2 3 4]

A day is 16 hours of the folder's streams, then 8 of an empty room. The folder holds `flat` and `takes`, or the first
yardstick's streams. Each use of a stream has another seed, gain and start, but the streams do come round again, which
is easier than a real month. Memory is the resident size at the end of each day.
"""

import argparse
import json
import subprocess
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import soundfile
from measuring import RATE, Watched, print_table

from audiary.journal.reader import Reader
from support.daemon import SLOW
from support.peers import wait_until

MINUTE = 60 * RATE


class Stream(NamedTuple):
    name: str
    first: int = 0  # the minutes of it that are played
    last: int | None = None


# By day and by night. `flat` begins with a night, in whose sixth minute an alarm goes off.
LIFE = [Stream("flat"), Stream("takes")], [Stream("flat", 7, 25)]
STREAMS = [Stream(name) for name in ("home", "outing", "home", "watch", "home", "show")], [Stream("steady")]


class Day(NamedTuple):
    day: int
    megabytes: int
    most_megabytes: int
    cpu_seconds: int
    refits: int
    refit_milliseconds: int
    sounds: int
    sounds_heard: int
    categories: int
    alerts: int
    events: int
    journal_megabytes: float


HEADINGS = ["Day", "Memory, MB", "Most, MB", "CPU, s", "Refits", "Each, ms", "Sounds so far", "Heard that day"]
HEADINGS += ["Categories", "Alerts so far", "Events", "Journal, MB"]


def minutes(folder: Path, streams: list[Stream], seeds: list[int]) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    for name, first, last in cycle(streams):
        path, gain = folder / f"{name}-{rng.choice(seeds)}.flac", np.float32(10 ** rng.uniform(-0.15, 0.15))
        start = first * MINUTE + int(rng.integers(MINUTE))
        for block in soundfile.blocks(path, MINUTE, start=start, stop=last and last * MINUTE, dtype="int16"):
            if len(block) == MINUTE:
                yield (block * gain).clip(-32768, 32767).astype("<i2")


def days(daemon: Watched, args: argparse.Namespace, done: list[Day]) -> Iterator[Day]:
    plan = LIFE if any(args.streams.glob("flat-*.flac")) else STREAMS
    daytime, night = (minutes(args.streams, streams, args.seeds) for streams in plan)
    before = wait_until(lambda: (status := daemon.status()).sources and status, "the source", SLOW)
    cpu, reader, heard = daemon.cpu_seconds().sum(), Reader(daemon.state), None
    for day in range(1, args.days + 1):
        sizes = []
        for hour in range(24):
            for minute in islice(daytime if hour < 16 else night, args.hour_minutes):
                daemon.process.stdin.write(minute.tobytes())
            sizes.append(daemon.megabytes())
        now, used, sounds = daemon.status(), daemon.cpu_seconds().sum(), reader.sounds()
        refits = now.refits - before.refits
        done.append(
            Day(
                *(day, round(sizes[-1]), round(max(sizes)), round(used - cpu), refits),
                round(1000 * (now.refit_seconds - before.refit_seconds) / max(refits, 1)),
                *(len(sounds), len({row.sound for row in reader.occurrences(heard)} - {None})),
                *(len(reader.categories()), len(daemon.of("alert")), now.seq, round(now.journal_bytes / 1e6, 1)),
            )
        )
        yield done[-1]
        before, cpu, heard = now, used, now.sources[0].last_heard


def levelling(done: list[Day], field: str) -> str:
    """From the middle third of the days to the last third."""
    values, third = [getattr(day, field) for day in done], max(len(done) // 3, 1)
    middle, last = np.mean(values[-2 * third : -third] or values), np.mean(values[-third:])
    return f"{middle:.0f} to {last:.0f} ({last / max(middle, 1) - 1:+.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", type=Path)
    parser.add_argument("--days", type=int, default=7)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    parser.add_argument("--hour-minutes", type=int, default=60, help="fewer make short days, for a quick trial")
    args = parser.parse_args()
    done: list[Day] = []
    with TemporaryDirectory() as folder:
        state, config = Path(folder, "state"), Path(folder, "settings.toml")
        config.write_text(
            f"[tagger]\nmodel = {json.dumps(str(args.model.resolve()))}\n" if args.model else "tagger.enabled = false\n"
        )
        with Watched(
            state, "-", "--format", "s16le", "--rate", str(RATE), "--config", config, stdin=subprocess.PIPE
        ) as daemon:
            print_table(HEADINGS, days(daemon, args, done))
            daemon.process.stdin.close()
            daemon.wait()
        last = Reader(state).head()[1]
    lost = last - len({event["seq"] for event in daemon.events if event["durable"]})
    growth = max(day.megabytes for day in done) / done[0].megabytes - 1
    levelled = {"memory, MB": "megabytes", "sounds": "sounds", "a refit, ms": "refit_milliseconds"}
    rows = [
        ("memory growth after day one, to the highest day", f"{growth:.1%}", "< 5%"),
        *((f"{name}, middle to last third", levelling(done, field), "level") for name, field in levelled.items()),
        ("events that a plain subscriber lost", f"{lost} of {last}", "0"),
        ("gaps", len(daemon.of("gap")), "0"),
        ("times that a part of the source failed", len(daemon.of("source.impaired")), "0"),
    ]
    print()
    print_table(["Measure", "Figure", "Target"], rows)


if __name__ == "__main__":
    main()
