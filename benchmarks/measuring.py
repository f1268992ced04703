"""What the benchmarks of whole commands share. Linux only."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
import soxr

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.broadcast import Encoder
from support.daemon import COMMAND, Running

RATE = 16_000
Row = tuple[str, str, str]  # a measure, its figure and its target


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float  # the peak, which is never below this process's own


def cost(*command: object) -> Cost:
    began = time.monotonic()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - began, usage.ru_maxrss * 1024 / 1e6)


def audiary(*arguments: object) -> Cost:
    return cost(*COMMAND, *arguments)


def print_table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    """Each row is printed as soon as it is measured."""
    headings = list(headings)
    print("|", " | ".join(headings), "|\n|" + " --- |" * len(headings))
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def stereo(path: Path, samples: np.ndarray, codec: str, rate: int) -> Path:
    """Encode 16 kHz mono as stereo with some hiss in each channel, unless that was done before."""
    if not path.exists():
        rng = np.random.default_rng(0)
        partial = path.with_stem(f"{path.stem}-partial")
        encoder = Encoder(f"file:{partial}", codec, rate, 2)
        for tenth in soxr.resample(samples, RATE, rate).reshape(-1, rate // 10, 1):
            encoder.write(tenth + 1e-4 * rng.standard_normal((len(tenth), 2), np.float32))
        encoder.close()
        partial.rename(path)
    return path


class Received(list):
    """Keeps the least of each event, with when it came."""

    def append(self, event: dict) -> None:
        kept = {key: event[key] for key in ("type", "source", "time", "seq", "durable")}
        super().append(kept | {"received": time.time()})


class Watched(Running):
    """`audiary run` with a subscriber, and what its processes use."""

    def __init__(self, state: Path, *arguments: object, **options: object) -> None:
        self.began = time.time()
        super().__init__(state, *arguments, **options)
        self.events = Received()

    def processes(self) -> list[psutil.Process]:
        daemon = psutil.Process(self.process.pid)
        return [daemon, *daemon.children(recursive=True)]

    def cpu_seconds(self) -> np.ndarray:
        """Of each process, the daemon first."""
        return np.array([sum(process.cpu_times()[:2]) for process in self.processes()])

    def megabytes(self, kind: str = "rss") -> float:
        """`rss` counts a shared page in every process, and `pss` divides it among them."""
        return sum(getattr(process.memory_full_info(), kind) for process in self.processes()) / 1e6

    def private_megabytes(self) -> float:
        return sum(each.memory_info().rss - each.memory_info().shared for each in self.processes()) / 1e6

    def __exit__(self, failure: object, *_: object) -> None:
        if (status := self.stop()) or failure or "Traceback" in self.log:
            print(f"The daemon ended with status {status}:\n{self.log}", file=sys.stderr)
