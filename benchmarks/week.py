"""Simulated days through the real daemon, piped in as PCM as fast as it takes them, with a real subscriber.

    python benchmarks/week.py build/streams [--days 7] [--seeds 0 1 2 3 4]

A day is 16 hours of the yardstick's streams, then 8 of its empty room. Each seed has other voices, animals and music,
and each use of a stream has another gain and start. Memory is the resident size at the end of each day.
"""

import argparse
import subprocess
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from measuring import RATE, Watched, print_table

from audiary.journal.reader import Reader
from support.peers import wait_until

DAYTIME = ["home", "outing", "home", "watch", "home", "show"]
MINUTE = 60 * RATE


def minutes(streams: Path, names: list[str], seeds: list[int]) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    for name in cycle(names):
        path, gain = streams / f"{name}-{rng.choice(seeds)}.flac", np.float32(10 ** rng.uniform(-0.15, 0.15))
        for block in soundfile.blocks(path, MINUTE, start=int(rng.integers(MINUTE)), dtype="int16"):
            if len(block) == MINUTE:
                yield (block * gain).clip(-32768, 32767).astype("<i2")


def days(daemon: Watched, args: argparse.Namespace, memory: list[float]) -> Iterator[tuple]:
    daytime, night = (minutes(args.streams, names, args.seeds) for names in (DAYTIME, ["steady"]))
    before, cpu = wait_until(lambda: (status := daemon.status()).sources and status), daemon.cpu_seconds().sum()
    for day in range(1, args.days + 1):
        sizes = []
        for hour in range(24):
            for minute in islice(daytime if hour < 16 else night, 60):
                daemon.process.stdin.write(minute.tobytes())
            sizes.append(daemon.megabytes())
        memory.append(sizes[-1])
        now, reader, used = daemon.status(), Reader(daemon.state), daemon.cpu_seconds().sum()
        refits = now.refits - before.refits
        yield (
            *(day, f"{memory[-1]:.0f}", f"{max(sizes):.0f}", f"{used - cpu:.0f}", refits),
            f"{1000 * (now.refit_seconds - before.refit_seconds) / refits:.0f}",
            *(len(reader.sounds()), len(reader.categories()), len(daemon.of("alert")), now.seq),
            f"{now.journal_bytes / 1e6:.1f}",
        )
        before, cpu = now, used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", type=Path)
    parser.add_argument("--days", type=int, default=7)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    args = parser.parse_args()
    memory: list[float] = []
    with TemporaryDirectory() as folder:
        state, config = Path(folder, "state"), Path(folder, "defaults.toml")
        config.touch()
        with Watched(
            state, "-", "--format", "s16le", "--rate", str(RATE), "--config", config, stdin=subprocess.PIPE
        ) as daemon:
            daily = ["Day", "Memory, MB", "Most, MB", "CPU, s", "Refits", "Each, ms"]
            so_far = ["Sounds", "Categories", "Alerts", "Events", "Journal, MB"]
            print_table([*daily, *so_far], days(daemon, args, memory))
            daemon.process.stdin.close()
            daemon.wait()
        last = Reader(state).head()[1]
    lost = last - len({event["seq"] for event in daemon.events if event["durable"]})
    growth = max(memory[1:], default=memory[0]) / memory[0] - 1
    rows = [
        ("memory growth after day one, to the highest day", f"{growth:.1%}", "< 5%"),
        ("events that a plain subscriber lost", f"{lost} of {last}", "0"),
        ("gaps", len(daemon.of("gap")), "0"),
    ]
    print()
    print_table(["Measure", "Figure", "Target"], rows)


if __name__ == "__main__":
    main()
