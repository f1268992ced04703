"""Whether a taught sound stays narrow, in the living room of each `house`.

    python benchmarks/narrow.py ../shared/corpus build/house/*.truth.json [--model MODEL]

Four sounds are taught from three clips each, before the first morning. Three are never played. The fourth is a dog,
whose clips are played 20 times, cropped and at other speeds, through the room's echo. Half of those fall among other
sounds. A sound *fires* when `sound.ended` first tells of it, as for a rule with a minute of cool-down.
"""

import argparse
import json
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
from markdown_table import markdown_table
from mechanisms import changed, tagger_at
from replay import heard, kept, replay
from scipy.signal import fftconvolve, resample_poly

from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.settings import EngineSettings
from audiary_pipeline.sounds.lessons import lesson_of
from audiary_pipeline.units import RATE

NEVER = ["rooster", "church-bells", "siren", "cat", "clock-alarm", "crow", "car-horn", "can-opening", "sheep"]
PLAYS, LEVELS_DB = 20, (-37, -26)  # as the house's own brief sounds have


def clips(corpus, label, rng):
    paths = rng.permutation(sorted((corpus / label).glob("*.ogg")))[:3]
    return [soundfile.read(path, dtype="float32")[0] for path in paths]


def with_dog(truth, folder, barks, tagger, rng):
    """What is heard of the three mornings, and when the dog barked."""
    items, times, time = [], [], np.arange(RATE // 2) / RATE
    for day, path in enumerate(sorted(folder.iterdir())):
        samples = soundfile.read(path, dtype="float32")[0]
        count = len(range(day, PLAYS, truth["days"]))
        for start in (np.arange(count) + rng.uniform(0.3, 0.7, count)) * (len(samples) / RATE - 10) / count:
            bark = resample_poly(barks[len(times) % 3], 20, rng.integers(19, 22))[: -rng.integers(1, RATE)]
            tail = rng.standard_normal(len(time)) * 10 ** (-3 * time / rng.uniform(0.2, 0.8))
            bark = fftconvolve(bark, rng.uniform(0.3, 1.5) * tail / np.linalg.norm(tail) + (time == 0))
            loud = bark[np.abs(bark) > np.abs(bark).max() / 30]
            samples[int(start * RATE) :][: len(bark)] += bark / loud.std() * 10 ** (rng.uniform(*LEVELS_DB) / 20)
            times.append(86400 * day + start)
        items += [FrontEnd(with_samples=bool(tagger)).push(samples), 86400 - len(samples) / RATE]
    return heard(items[:-1], tagger), times


def fired(truth_path, corpus, model, folder, changes):
    truth, tagger, name = json.loads(truth_path.read_text()), tagger_at(model), truth_path.name.split(".")[0]
    rng = np.random.default_rng(int(name.split("-")[1]))
    lessons = {label: clips(corpus, label, rng) for label in ["dog", *rng.permutation(NEVER)[:3].tolist()]}
    room, labels = truth_path.with_name(name) / "living", {}
    keeping = folder / f"dog-{name}-{'model' if model else 'plain'}"
    what, barks = kept(keeping, lambda: with_dog(truth, room, lessons["dog"], tagger, rng))

    def teach(engine):
        labels.update({engine.teach(lesson_of(it, tagger), label)[0]: label for label, it in lessons.items()})

    with changed(changes):
        fold, times = replay(*what, EngineSettings(), tagger, at_start=teach), defaultdict(list)
    for it in fold.live:
        times[labels.get(it.sound)].append(it.start)
    dogs = np.array(times.pop("dog", []))
    real = barks + [it["start"] for it in truth["sounds"] if it["label"] == "dog"]
    times.pop(None)
    return {
        "never played, fired": sum(map(firings, times.values())),
        "dog, fired of 20": sum(((dogs > start - 2) & (dogs < start + 6)).any() for start in barks),
        "no dog, fired": firings([it for it in dogs if np.abs(it - np.array(real)).min() > 6]),
    }


def firings(times):
    count, cool = 0, -1
    for time in times:
        count, cool = (count + 1, time + 60) if time > cool else (count, cool)
    return count


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("truths", type=Path, nargs="+")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--keep", type=Path, default=Path("build/heard"), help="the folder for what was heard")
    parser.add_argument("--try", dest="tries", action="append", help="as for mechanisms.py")
    args, table = parser.parse_args(), {}
    with ProcessPoolExecutor() as pool:
        for changes in args.tries or [""]:
            jobs = [pool.submit(fired, path, args.corpus, args.model, args.keep, changes) for path in args.truths]
            table[changes,] = [job.result() for job in jobs]
    print(markdown_table(["Tried"], table))


if __name__ == "__main__":
    main()
