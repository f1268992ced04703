"""Measure how well taught sounds are recognised on the yardstick's `home`.

    python benchmarks/teach.py build/streams/home-?.flac [--only fresh,heard,alone] [--classes]

Each class is taught, under its own name, from its first five occurrences in the truth. They are cut from the first
hour of the stream, background included. The second hour is then analysed, by the same functions as the commands.

    fresh   All classes are taught to a source that has heard nothing.
    heard   All are taught to a source that has heard the first hour.
    alone   As heard, but with one class taught at a time, so that no other name competes.

A true occurrence *has* a name if occurrences with that name cover at least half of it. For one class:

    hit     an occurrence of a taught clip that has the class's name
    miss    one that has not
    false   an occurrence of another class that has the name, or a named occurrence that overlaps no true one

F1 is 2 hit / (2 hit + miss + false), and each figure is a mean over the classes. "other" puts the class's untaught
clips in place of the taught ones. "live" scores `sound.ended` as it was first published, with no later revision.
"""

import argparse
import io
import json
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import redirect_stdout
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from markdown_table import markdown_table

from audiary.cli.analyze import analyze
from audiary.cli.teach import teach
from audiary.client import listen
from audiary.events import SoundEnded
from audiary.journal.reader import Reader

EXAMPLES, HOUR, RATE = 5, 3600, 16_000
START = datetime(2026, 1, 1, tzinfo=UTC)
Named = dict[str, list[tuple[float, float]]]
Figures = dict[str, float]


def score(found: list[tuple[float, float]], later: list[dict], label: str, clips: set[str], same: bool) -> Figures:
    true = np.array([(it["start"], it["end"]) for it in later])
    spans = np.array(found).reshape(-1, 2)
    overlap = (np.minimum(true[:, 1:], spans[:, 1]) - np.maximum(true[:, :1], spans[:, 0])).clip(0)
    has = overlap.sum(axis=1) >= (true[:, 1] - true[:, 0]) / 2
    own = np.array([it["label"] == label for it in later])
    wanted = own & np.array([(it["clip"] in clips) == same for it in later])
    if not wanted.any():
        return {}
    hit, false = (has & wanted).sum(), (has & ~own).sum() + (overlap.sum(axis=0) == 0).sum()
    return {
        "F1": 2 * hit / (hit + wanted.sum() + false),
        "precision": hit / max(hit + false, 1),
        "recall": hit / wanted.sum(),
    }


def hear(folder: Path, state: Path, hour: int) -> None:
    start = (START + timedelta(hours=hour)).isoformat()
    analyze(str(folder / f"{hour}.wav"), config=str(folder / "none.toml"), state=state, start=start, json=True)


def recognised(state: Path) -> tuple[Named, Named]:
    """The second hour's occurrences by name: as they finally stand, and as they were first published."""
    reader, second = Reader(state), START + timedelta(hours=1)
    names = {sound.id: sound.name for sound in reader.sounds()}
    final = [(names.get(it.sound), it) for it in reader.occurrences(second)]
    live = [(it.name, it) for it in listen(state, since=0, follow=False) if isinstance(it, SoundEnded)]
    tables: tuple[Named, Named] = defaultdict(list), defaultdict(list)
    for table, found in zip(tables, (final, live), strict=True):
        for name, it in found:
            if it.start >= second:
                table[name].append(((it.start - START).total_seconds(), (it.end - START).total_seconds()))
    return tables


def measure(stream: Path, folder: Path, conditions: list[str]) -> Iterator[tuple[str, str, Figures]]:
    truth = json.loads(stream.with_suffix(".truth.json").read_text())["sounds"]
    samples = soundfile.read(stream, dtype="int16")[0]
    (folder / "none.toml").touch()

    def cut(name: str, start: float, end: float) -> Path:
        soundfile.write(folder / f"{name}.wav", samples[round(start * RATE) : round(end * RATE)], RATE)
        return folder / f"{name}.wav"

    for hour in (0, 1):
        cut(str(hour), hour * HOUR, (hour + 1) * HOUR)
    earlier, later = defaultdict(list), [it for it in truth if it["start"] >= HOUR]
    for it in truth:
        if it["end"] <= HOUR:
            earlier[it["label"]].append(it)
    lessons = {label: found[:EXAMPLES] for label, found in sorted(earlier.items()) if len(found) >= EXAMPLES}
    if set(conditions) - {"fresh"}:
        hear(folder, folder / "first-hour", 0)
    for condition in conditions:
        for labels in [[label] for label in lessons] if condition == "alone" else [list(lessons)]:
            state = folder / "state"
            if condition != "fresh":
                shutil.copytree(folder / "first-hour", state)
            for label in labels:
                files = [cut(f"example-{n}", it["start"], it["end"]) for n, it in enumerate(lessons[label])]
                teach(label, *files, state=state, source=["recordings"], config=str(folder / "none.toml"))
            hear(folder, state, 1)
            final, live = recognised(state)
            shutil.rmtree(state)
            for label in labels:
                clips = {it["clip"] for it in lessons[label]}
                figures = {}
                for prefix, named, same in (("", final, True), ("live ", live, True), ("other ", final, False)):
                    figures |= {prefix + k: v for k, v in score(named[label], later, label, clips, same).items()}
                yield condition, label, figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("streams", type=Path, nargs="+")
    parser.add_argument("--only", type=lambda names: names.split(","), default=["fresh", "heard", "alone"])
    parser.add_argument("--classes", action="store_true", help="add a line for each class")
    args = parser.parse_args()
    results: dict[tuple[str, str], list[Figures]] = defaultdict(list)
    for stream in args.streams:
        with TemporaryDirectory() as folder, redirect_stdout(io.TextIOWrapper(io.BytesIO())):
            for condition, label, figures in measure(stream, Path(folder), args.only):
                for key in ["all", label][: 1 + args.classes]:
                    results[condition, key].append(figures)
    shown = ("F1", "precision", "recall", "live F1", "other F1", "other recall")
    means = {
        key: [{name: fmean(values) for name in shown if (values := [it[name] for it in runs if name in it])}]
        for key, runs in results.items()
    }
    print(markdown_table(["taught", "class"], means))


if __name__ == "__main__":
    main()
