"""How well sounds are recognised that were taught from five other takes, on the yardstick's `takes`.

    python benchmarks/teach.py build/life/takes-?.flac [--model MODEL] [--only fresh,heard,alone] [--classes]

The stream is cut at `named_from`. Five takes of each class are cut from the part before, room noise included, and are
given to `audiary teach`. The part after, which holds none of them, is then analysed.

    fresh   All classes are taught to a source that has heard nothing.
    heard   All are taught to a source that has heard the first part.
    alone   As fresh, but one class at a time, so that no other name competes.

F1, precision and recall are over seconds, as in score_life.py, and are means over the classes. "Live F1" scores
`sound.ended` as it was first published, with no later revision. With --model, both tiers are measured.
"""

import argparse
import io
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
from tiers import settings, truth_of
from yardstick.score import f1

from audiary.cli import app
from audiary.client import listen
from audiary.events import SoundEnded
from audiary.journal.reader import Reader

EXAMPLES, RATE = 5, 16_000
MARGIN = 0.25  # seconds of the room around an example. Takes lie at least 0.5 s apart
START = datetime(2026, 1, 1, tzinfo=UTC)
LATER = START + timedelta(days=1)
Spans = list[tuple[float, float]]
Figures = dict[str, float]


def cover(spans: Spans, seconds: int) -> np.ndarray:
    covered = np.zeros(seconds, bool)
    for start, end in spans:
        covered[max(int(start), 0) : int(np.ceil(end))] = True
    return covered


def command(*arguments: object) -> None:
    """In this process, since starting hundreds would take longer than they do."""
    with redirect_stdout(io.TextIOWrapper(io.BytesIO())):
        if app(list(map(str, arguments))):
            raise SystemExit(f"{arguments} failed")


def recognised(state: Path) -> tuple[dict[str, Spans], dict[str, Spans]]:
    """The second part's occurrences by name: as they finally stand, and as they were first published."""
    reader = Reader(state)
    names = {sound.id: sound.name for sound in reader.sounds()}
    final = [(names.get(it.sound), it) for it in reader.occurrences(LATER)]
    live = [(it.name, it) for it in listen(state, since=0, follow=False) if isinstance(it, SoundEnded)]
    tables: tuple[dict[str, Spans], dict[str, Spans]] = defaultdict(list), defaultdict(list)
    for table, found in zip(tables, (final, live), strict=True):
        for name, it in found:
            if it.start >= LATER:
                table[name].append(((it.start - LATER).total_seconds(), (it.end - LATER).total_seconds()))
    return tables


def measure(stream: Path, folder: Path, model: Path | None, ways: list[str]) -> Iterator[tuple[str, str, Figures]]:
    truth, samples = truth_of(stream), soundfile.read(stream, dtype="int16")[0]
    split, state, config = int(truth["named_from"]), folder / "state", settings(folder, model)
    seconds = truth["seconds"] - split

    def cut(name: str, start: float, end: float) -> Path:
        soundfile.write(folder / f"{name}.wav", samples[round(start * RATE) : round(end * RATE)], RATE)
        return folder / f"{name}.wav"

    def hear(path: Path, start: datetime) -> None:
        command("analyze", path, "--json", "--config", config, "--state", state, "--start", start.isoformat())

    earlier, later = defaultdict(list), defaultdict(list)
    for it in truth["sounds"]:
        if it["end"] <= split:
            earlier[it["label"]].append((it["start"] - MARGIN, it["end"] + MARGIN))
        else:
            later[it["label"]].append((it["start"] - split, it["end"] - split))
    lessons = {
        label: [cut(f"{label}-{n}", *spans[n * len(spans) // EXAMPLES]) for n in range(EXAMPLES)]
        for label, spans in sorted(earlier.items())
    }
    second = cut("second", split, truth["seconds"])
    for way in ways:
        for labels in [[label] for label in lessons] if way == "alone" else [list(lessons)]:
            if way == "heard":
                hear(cut("first", 0, split), START)
            for label in labels:
                command("teach", label, *lessons[label], "--config", config, "--state", state, "--source", "recordings")
            hear(second, LATER)
            tables = recognised(state)
            shutil.rmtree(state)
            for label in labels:
                real, final, live = (cover(each[label], seconds) for each in (later, *tables))
                hits = (real & final).sum()
                figures = {
                    "F1": f1(hits, final.sum(), real.sum()),
                    "Precision": hits / max(final.sum(), 1),
                    "Recall": hits / real.sum(),
                    "Live F1": f1((real & live).sum(), live.sum(), real.sum()),
                }
                yield way, label, figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("streams", type=Path, nargs="+")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--only", type=lambda names: names.split(","), default=["fresh", "heard", "alone"])
    parser.add_argument("--classes", action="store_true", help="add a line for each class")
    args = parser.parse_args()
    results: dict[tuple[str, str, str], list[Figures]] = defaultdict(list)
    for tier, model in [("built in", None), ("with the model", args.model)][: 1 + bool(args.model)]:
        for stream in args.streams:
            with TemporaryDirectory() as folder:
                for way, label, figures in measure(stream, Path(folder), model, args.only):
                    for key in ["all", label][: 1 + args.classes]:
                        results[tier, way, key].append(figures)
    means = {key: [{name: fmean(it[name] for it in runs) for name in runs[0]}] for key, runs in results.items()}
    print(markdown_table(["Tier", "Taught", "Class"], means))


if __name__ == "__main__":
    main()
