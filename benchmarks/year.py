"""How quickly the diary, the reports and the exports answer with a year of events in the journal.

python benchmarks/year.py [--state DIR] [--days 365]   # a DIR that has a journal is used again
"""

import argparse
import itertools
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

from audiary import events as ev
from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from audiary.state import JOURNAL
from audiary.views.diary.build import build_diary
from audiary.views.diary.formats import render
from audiary_pipeline.vectors import WIDEST

SOURCE = "home"
SOUNDS = 50
NAMES = {1: "kettle", 2: "dishes", 3: "talk", 5: "television", 6: "shower", 8: "doorbell", 9: "vacuum cleaner"}
KETTLE, DOORBELL = 1, 8
# By category: its name, its main sounds and its level.
ACTIVITIES = {
    1: (None, (), -62),
    2: ("cooking", (2, 1, 10), -41),
    3: (None, (3, 11), -45),
    4: (None, (4, 12), -54),
    5: (None, (5,), -44),
    6: (None, (6, 13), -38),
    7: ("cleaning", (9, 7), -30),
}
# From each hour on, the likely category.
PLAN = {0: 1, 6.5: 6, 7: 2, 8: 3, 9: 4, 12: 2, 13: 4, 17: 1, 18: 2, 19: 3, 20: 5, 23: 1}
EPISODE_CATEGORIES = 100  # and up


def _at(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _event(kind: type, time: float, **fields: object) -> ev.Event:
    return ev.stamp(kind(time=time, **fields), SOURCE, _at)


def _discovered(sound: int, time: float, rng: random.Random) -> Iterator[ev.Event]:
    hertz, seconds = 100 * 2 ** rng.uniform(0, 6), 2 ** rng.uniform(-1, 4)
    profile = ev.Profile(hertz=hertz, tonality=rng.random() ** 2, steadiness=rng.random(), seconds=seconds, level=-35)
    example = ev.Example(start=time, end=time + 2, spectrogram=rng.randbytes(400))
    yield _event(ev.SoundDiscovered, time, sound=sound, profile=profile, example=example, name=NAMES.get(sound))
    yield _event(ev.SoundRanked, time, sound=sound, key=sound > 6, importance=rng.random(), group=sound % 6)


def day_events(start: float, *, busy: bool, rng: random.Random, scene_ids: Iterator[int]) -> Iterator[ev.Event]:
    """An ordinary day has 48 scenes and about 2,800 occurrences. A busy one has 300 and about 25,000, and no kettle."""
    count, every = (300, 2.0) if busy else (48, 20.0)
    lost = (start + 14.4 * 3600, start + 14.8 * 3600) if busy else (0, 0)
    for place in range(count):
        begin, end = start + place * 86400 / count, start + (place + 1) * 86400 / count
        if lost[0] <= begin + 1 < lost[1]:
            yield _event(ev.Gap, end, start=begin, end=end, reason="the microphone was unplugged")
            continue
        category = PLAN[max(hour for hour in PLAN if hour * 3600 <= begin - start)]
        if rng.random() < (0.35 if busy else 0.05) and category != 1:
            category = rng.choice(list(ACTIVITIES))
        _, sounds, level = ACTIVITIES[category]
        for minute in range(-int(-begin // 60), -int(-end // 60)):
            yield _event(ev.Level, minute * 60, seconds=60.0, leq=round(rng.gauss(level, 2), 2), peak=level + 20.0)
        for step in range(int((end - begin) / every) if sounds else 0):
            main = rng.choices(sounds, (6, 2, 1)[: len(sounds)])[0]
            sound = main if rng.random() < 0.9 else rng.randint(14, SOUNDS - 1)
            a = begin + step * every
            if not (busy and sound == KETTLE):
                b = a + every * rng.uniform(0.2, 0.8)
                yield _event(
                    ev.SoundEnded,
                    b,
                    start=a,
                    end=b,
                    sound=sound,
                    level=round(rng.gauss(level, 4), 1),
                    sure=1.0,
                    vector=os.urandom(WIDEST),
                )
                if step % 20 == 5:
                    yield _event(
                        ev.EpisodeEnded, b, start=a, end=b, category=EPISODE_CATEGORIES + sound, sounds=(sound,)
                    )
        if sounds and rng.random() < 2 / count:
            a, rare = end - 0.3, rng.choice((DOORBELL, DOORBELL, SOUNDS) if busy else (DOORBELL,))
            yield _event(ev.SoundEnded, end, start=a, end=end, sound=rare, level=-25.0)
            yield _event(ev.EpisodeEnded, end, start=a, end=end, category=EPISODE_CATEGORIES + rare, sounds=(rare,))
        if rng.random() < (60 if busy else 3) / count:
            a, label = rng.uniform(begin, end - 2), rng.choice((None, None, "Glass", "Dog", "Siren", "Door"))
            score, loud = rng.uniform(1, 3), rng.uniform(-40, -15)
            yield _event(ev.Alert, a + 1.5, start=a, end=a + 1, score=score, level=loud, label=label)
        yield _event(ev.SceneEnded, end, scene=next(scene_ids), start=begin, end=end, category=category)


def build_year(state: Path, days: int = 365) -> list[date]:
    """One source, for so many UTC days up to yesterday, which is the busy one."""
    dates = [datetime.now(UTC).date() - timedelta(days=back) for back in range(days, 0, -1)]
    starts = [datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp() for day in dates]
    rng, scene_ids = random.Random(0), itertools.count(1)
    with Journal(state) as journal:
        for sound in range(1, SOUNDS + 1):
            journal.append(list(_discovered(sound, starts[-1 if sound == SOUNDS else 0], rng)))
        for category, (name, _, _) in ACTIVITIES.items():
            journal.append([ev.CategoryNamed(time=_at(starts[0]), source=SOURCE, category=category, name=name)])
        for start in starts:
            journal.append(list(day_events(start, busy=start == starts[-1], rng=rng, scene_ids=scene_ids)))
    return dates


def _row(what: str, target: str, job, runs: int = 5) -> None:
    def once() -> tuple[float, float]:
        before, began = sum(os.times()[:4]), time.perf_counter()
        job()
        return time.perf_counter() - began, sum(os.times()[:4]) - before

    wall, cpu = map(statistics.median, zip(*(once() for _ in range(runs)), strict=True))
    print(f"| {what} | {1000 * wall:.0f} | {1000 * cpu:.0f} | {target} |", flush=True)


def measure(state: Path, scratch: Path) -> None:
    reader = Reader(state)
    busy = reader.sources()[0].last_heard.date() - timedelta(days=1)
    occurrences = sum(sound.count for sound in reader.sounds())
    print(f"{occurrences:,} occurrences, {reader.size() / 1e6:.0f} MB. Medians.\n")
    print("| What | Wall ms | CPU ms | Target ms |\n|---|---|---|---|")

    # An installed package has its bytecode. The median leaves out the run that writes it.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    environment["PYTHONPYCACHEPREFIX"] = str(scratch / "bytecode")

    def command(*words: object):
        line = [sys.executable, "-m", "audiary", *map(str, words)]
        return lambda: subprocess.run(line, stdout=subprocess.DEVNULL, check=True, env=environment)

    where = "--state", state, "--timezone", "UTC"
    _row("an ordinary day's diary", "300", lambda: render([build_diary(reader, busy - timedelta(days=1), UTC)], "md"))
    _row("the busy day's diary", "300", lambda: render([build_diary(reader, busy, UTC)], "md"))
    _row("the same as HTML", "300", lambda: render([build_diary(reader, busy, UTC)], "html"))
    _row("`audiary --help`", "700", command("--help"))
    for format in "md", "html", "json", "ics":
        _row(f"`audiary diary --format {format}`, busy day", "700", command("diary", busy, "--format", format, *where))
    for name, length in ("a week", 7), ("a month", 31), ("a year", 365):
        for format in ("md", "html", "csv", "json") if length == 31 else ("md",):
            words = f"{busy - timedelta(days=length - 1)}..{busy}", "--format", format, *where
            _row(f"`audiary report --format {format}`, {name}", "700", command("report", *words))
    _row("`audiary export`, busy day", "", command("export", busy, *where))
    _row("`audiary export --what scenes`, all", "", command("export", "--what", "scenes", *where), 1)
    _row("`audiary export`, all", "", command("export", *where), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--state", type=Path)
    parser.add_argument("--days", type=int, default=365)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        state = options.state or Path(folder) / "state"
        if not (state / JOURNAL).exists():
            build_year(state, options.days)
        measure(state, Path(folder))


if __name__ == "__main__":
    main()
