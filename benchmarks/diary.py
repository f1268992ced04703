"""Measure how true the diary is, on the yardstick's `flat`.

    python benchmarks/diary.py build/life/flat-?.flac [--model yamnet.tflite] [--show]

Each of a stream's three short days is imported on a date of its own, so that its night ends at 08:00. The diary is read
with no names, and again after the ten sounds that were heard most, backdrops aside, are named for what they were.

    told rightly   the share of the time whose line says rightly whether people were busy and the television was on
    night, out     the share of the nights that is a "quiet night", and of the time out "as if nobody were about"
    television     its time in the diary, over its true time
    named          the named sounds' time in the diary over their true time: the least and the most of them

--show prints the last day's diaries.
"""

import argparse
import io
import json
from collections import Counter, defaultdict
from contextlib import redirect_stdout
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soundfile
from markdown_table import markdown_table

from audiary.cli.analyze import analyze
from audiary.events import SoundNamed
from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from audiary.views.diary.build import build_diary
from audiary.views.diary.markdown import markdown

NAMES = 10
FIRST = datetime(2026, 3, 12, 7, 35, tzinfo=UTC)


class Days:
    def __init__(self, path: Path) -> None:
        self.truth = json.loads(path.with_suffix(".truth.json").read_text())
        self.edges = [0, *(int(each["end"]) for each in self.truth["television"][:-1]), self.truth["seconds"]]
        self.starts = [FIRST + timedelta(days=day) for day in range(len(self.edges) - 1)]
        self._path = path

    def write(self, folder: Path) -> None:
        folder.mkdir()
        rate = soundfile.info(self._path).samplerate
        for start, (first, last) in zip(self.starts, pairwise(self.edges), strict=True):
            samples, _ = soundfile.read(self._path, start=first * rate, stop=last * rate, dtype="int16")
            soundfile.write(folder / f"{start:%Y%m%d_%H%M%S}.wav", samples, rate)

    def seconds(self, time: datetime) -> float:
        """Of the stream."""
        day = (time.date() - FIRST.date()).days
        return self.edges[day] + (time - self.starts[day]).total_seconds()

    def cover(self, spans: list[dict]) -> np.ndarray:
        covered = np.zeros(self.truth["seconds"], bool)
        for span in spans:
            covered[round(span["start"]) : round(span["end"])] = True
        return covered


def name_ten(state: Path, days: Days) -> None:
    with Journal(state) as journal:
        labels = np.full(10 * days.truth["seconds"], "", object)
        for span in days.truth["sounds"]:
            labels[round(10 * span["start"]) : round(10 * span["end"])] = span["label"]
        names = []
        for sound in sorted(journal.reader.sounds(), key=lambda sound: -sound.seconds):
            heard: Counter[str] = Counter()
            for each in journal.reader.occurrences(sound=sound.id):
                heard.update(labels[round(10 * days.seconds(each.start)) : round(10 * days.seconds(each.end))])
            if name := max(heard, key=heard.__getitem__, default=""):
                names.append(SoundNamed(time=FIRST, source=sound.source, sound=sound.id, name=name))
        journal.append(names[:NAMES])


def score(state: Path, days: Days, show: bool) -> dict[str, float]:
    diaries = [build_diary(Reader(state), start.date(), UTC) for start in days.starts]
    if show:
        print(markdown(diaries[-1]))
    entries = [diary.entries[0] for diary in diaries]
    lines = [passage for entry in entries for passage in entry.passages]

    def told(*words: str) -> np.ndarray:
        found = [each for each in lines if any(word in each.title for word in words)]
        return days.cover([{"start": days.seconds(each.start), "end": days.seconds(each.end)} for each in found])

    scenes, television = days.truth["scenes"], days.cover(days.truth["television"])
    busy = days.cover([scene for scene in scenes if scene["label"] != "idle"])
    idle = [scene for scene in scenes if scene["label"] == "idle"]  # four a day, starting with the night
    playing = "television", "something playing"
    calm = told("quiet") | (told(*playing) & ~told("over "))
    heard, true = defaultdict[str, float](float), defaultdict[str, float](float)
    for sound in (sound for entry in entries for sound in entry.sounds):
        heard["television" if sound.title in playing else sound.title] += sound.seconds
    for span in days.truth["sounds"]:
        true[span["label"]] += span["end"] - span["start"]
    figures = {
        "told rightly": np.mean((calm != busy) & (told(*playing) == television)),
        "night": told("quiet night")[days.cover(idle[0::4])].mean(),
        "out": told("nobody")[days.cover(idle[1::4])].mean(),
        "television": heard["television"] / television.sum(),
    }
    named = {sound.title for entry in entries for sound in entry.sounds if sound.named}
    ratios = [heard[name] / true[name] for name in named]
    return figures | ({"named, least": min(ratios), "named, most": max(ratios)} if ratios else {})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("streams", type=Path, nargs="+")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--show", action="store_true")
    args = parser.parse_args()
    rows: dict[tuple[str, ...], list[dict[str, float]]] = defaultdict(list)
    for path in args.streams:
        with TemporaryDirectory() as name:
            folder, days = Path(name), Days(path)
            days.write(folder / "days")
            tagger = (
                f"[tagger]\nmodel = {json.dumps(str(args.model.resolve()))}\n"
                if args.model
                else "tagger.enabled = false\n"
            )
            (config := folder / "settings.toml").write_text(f'timezone = "UTC"\n{tagger}')
            with redirect_stdout(io.TextIOWrapper(io.BytesIO())):
                analyze(str(folder / "days"), state=folder / "state", config=str(config), json=True)
            rows["none",].append(score(folder / "state", days, args.show))
            name_ten(folder / "state", days)
            rows["ten",].append(score(folder / "state", days, args.show))
    print(markdown_table(["Names"], rows))


if __name__ == "__main__":
    main()
