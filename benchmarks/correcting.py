"""How much corrections help, and how good and how quick "more like this" is.

python benchmarks/correcting.py quality build/life/takes-?.flac [--model FILE] [--keep DIR]
python benchmarks/correcting.py speed [--state DIR]   # a DIR that has a journal is used again

An occurrence's class is that of the true take which covers most of it, or "nothing" if none covers half.

Corrections: a stream is imported, and its 40 most heard sounds are named for what they mostly are. Twenty times, the
occurrence at the head of the review queue is then given its class, be that a change or not. An error is an occurrence
that has another class's name, or lacks the name of its own class although a sound has that name.

More like this: the share of the first ten results that are of the query's class. Results from the query's own take
are passed over. The queries are 200 random occurrences, and 50 random takes cut from the stream as files.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import soundfile
from year import build_year

from audiary.journal import moments, rows
from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from audiary.naming import correcting, handlers, requests, review, similar
from audiary.naming.teaching import vector_of_recording
from audiary.settings import Settings, load_settings
from audiary.state import JOURNAL
from audiary.station.host import Host

START = datetime(2026, 3, 1, tzinfo=UTC)
NAMED, CORRECTIONS, FIRST = 40, 20, 10
QUERIES, FILES = 200, 50
NOTHING = "nothing"


class Truth:
    def __init__(self, stream: Path) -> None:
        self.takes = json.loads(stream.with_suffix(".truth.json").read_text())["sounds"]
        self._starts, self._ends = (np.array([take[edge] for take in self.takes]) for edge in ("start", "end"))

    def take(self, occurrence: rows.Occurrence) -> int | None:
        start, end = ((moment - START).total_seconds() for moment in (occurrence.start, occurrence.end))
        shared = np.minimum(self._ends, end) - np.maximum(self._starts, start)
        best = int(shared.argmax())
        return best if 2 * shared[best] >= min(end - start, self._ends[best] - self._starts[best]) else None

    def label(self, occurrence: rows.Occurrence) -> str:
        return NOTHING if (take := self.take(occurrence)) is None else self.takes[take]["label"]


def errors(reader: Reader, truth: Truth, classes: set[str]) -> tuple[int, float]:
    """How many, and their seconds."""
    names = {sound.id: sound.name for sound in reader.sounds() if sound.name in classes}
    wrong = [
        (it.end - it.start).total_seconds()
        for it in reader.occurrences()
        if names.get(it.sound) != (label if (label := truth.label(it)) in classes else None)
    ]
    return len(wrong), sum(wrong)


def corrections(state: Path, settings: Settings, truth: Truth) -> dict[str, float]:
    with Journal(state) as journal:
        host, reader = Host(settings, state, journal), journal.reader
        heard: defaultdict[int, Counter] = defaultdict(Counter)
        for it in reader.occurrences():
            if it.sound:
                heard[it.sound][truth.label(it)] += (it.end - it.start).total_seconds()
        most = sorted(heard, key=lambda id: -heard[id].total())[:NAMED]
        names = {id: label for id in most if (label := heard[id].most_common(1)[0][0]) != NOTHING}
        for id, name in names.items():
            handlers.name_sound(host, requests.NameSound(sound=id, name=name))
        before, were_wrong = errors(reader, truth, {*names.values()}), 0
        for _ in range(CORRECTIONS):
            if not (doubts := review.review(reader).doubts):
                break
            it = doubts[0].occurrence
            label = truth.label(it)
            were_wrong += not it.sound or reader.sound(it.sound).name != label
            answer = {"wrong": it.sound} if label == NOTHING else {"sound": label}
            correcting.correct(host, requests.Correct(occurrences=(it.id,), **answer))
        after = errors(reader, truth, {*names.values()})
    return {
        "errors before": before[0],
        "of the twenty, wrong": were_wrong,
        "errors removed": 1 - after[0] / before[0],
        "their seconds removed": 1 - after[1] / before[1],
    }


def precision(stream: Path, reader: Reader, settings: Settings, truth: Truth) -> dict[str, float]:
    def share(vector: bytes, take: int) -> float:
        found = [it.occurrence for it in similar.like(reader, vector, 5 * FIRST) if truth.take(it.occurrence) != take]
        return statistics.mean(truth.label(it) == truth.takes[take]["label"] for it in found[:FIRST])

    def cut(take: dict) -> bytes:
        first, last = (max(round(seconds * 16_000), 0) for seconds in (take["start"] - 0.5, take["end"] + 0.5))
        return soundfile.read(stream, start=first, stop=last, dtype="int16")[0].tobytes()

    rng = random.Random(0)
    takes = {it.id: take for it in reader.occurrences() if (take := truth.take(it)) is not None}
    vectors = moments.vectors(reader, rng.sample(sorted(takes), QUERIES))
    files = rng.sample(range(len(truth.takes)), FILES)
    return {
        "first ten, by occurrence": statistics.mean(share(vector, takes[id]) for id, vector in vectors.items()),
        "first ten, by file": statistics.mean(
            share(vector_of_recording(cut(truth.takes[take]), settings, reader), take) for take in files
        ),
    }


def quality(streams: list[Path], model: Path | None, kept: Path, scratch: Path) -> None:
    config = scratch / "settings.toml"
    config.write_text(f"[tagger]\nmodel = {json.dumps(str(model.resolve()))}" if model else "tagger.enabled = false\n")
    settings, figures = load_settings(str(config)), defaultdict(list)
    for stream in streams:
        imported, truth = kept / f"{stream.stem}-{'model' if model else 'plain'}", Truth(stream)
        if not imported.exists():
            options = "--state", imported, "--config", config, "--start", START.isoformat(), "--json"
            subprocess.run(
                [sys.executable, "-m", "audiary", "analyze", stream, *options], check=True, stdout=subprocess.DEVNULL
            )
        state = shutil.copytree(imported, scratch / f"corrected-{stream.stem}")
        for name, value in (
            precision(stream, Reader(state), settings, truth) | corrections(state, settings, truth)
        ).items():
            figures[name].append(value)
    for name, values in figures.items():
        print(f"{name:28}{statistics.mean(values):8.3f}   ", *(f"{value:.2f}" for value in values))


def speed(state: Path) -> None:
    if not (state / JOURNAL).exists():
        build_year(state)
    reader = Reader(state)
    print(f"{moments.latest_id(reader):,} occurrences, {reader.size() / 1e6:.0f} MB. Medians of five, in ms.")

    def command(*words: str):
        line = [sys.executable, "-m", "audiary", *words, "--state", str(state)]
        return lambda: subprocess.run(line, stdout=subprocess.DEVNULL, check=True)

    def once(job) -> tuple[float, float]:
        before, began = sum(os.times()[:4]), time.perf_counter()
        job()
        return time.perf_counter() - began, sum(os.times()[:4]) - before

    for name, job in {
        "the search": lambda: similar.like_occurrence(reader, 1000, FIRST),
        "audiary similar": command("similar", "1000"),
        "audiary review": command("review"),
    }.items():
        wall, cpu = map(statistics.median, zip(*(once(job) for _ in range(5)), strict=True))
        print(f"{name:28}wall {1000 * wall:5.0f}   CPU {1000 * cpu:5.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=("quality", "speed"))
    parser.add_argument("streams", type=Path, nargs="*")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder for the imports, which are used again")
    parser.add_argument("--state", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "quality":
            quality(options.streams, options.model, options.keep or Path(folder), Path(folder))
        else:
            speed(options.state or Path(folder) / "state")


if __name__ == "__main__":
    main()
