"""The alerts of two full days in one flat, for each profile.

    python benchmarks/days.py CORPUS TAKES [--model yamnet.tflite] [--seeds N...]

A day starts at 23:00: eight hours of night, a morning, nine hours of an empty flat, supper, three hours of television,
and three of someone reading, who makes a sound every minute or two. The yardstick's composer makes each half hour as it
is needed. No take of the mornings and evenings comes twice, but the reader's do, and so do the television's. The empty
flat has three intruders and three dangers a day.
"""

import argparse
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
from markdown_table import markdown_table
from mechanisms import changed, tagger_at
from msgspec.structs import replace
from replay import heard, kept, replay

from audiary.settings import load_settings
from audiary_pipeline.dangers.guard import Guard
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.settings import EngineSettings
from audiary_pipeline.units import TICKS_PER_SECOND

sys.path.insert(0, str(Path(__file__).parent / "yardstick"))
from compose_life import INTRUDERS, RATE, Life

DAYS, BLOCK = 2, 1800  # seconds
PLAN = 16 * ["night"] + ["chores"] + 18 * ["empty"] + ["chores"] + 6 * ["television"] + 6 * ["reading"]
PROFILES = "surveillance", "lifelog"
COLUMNS = ["intruders caught", "dangers caught", "false, urgent", *(f"false, {kind}" for kind in dict.fromkeys(PLAN))]
SOON = 12  # seconds within which an intruder or a danger must be raised


def room(life):
    """An hour of what is always there: the room's tone, the street and the fridge."""
    life.seconds, life.mix = 2 * BLOCK, np.zeros(2 * BLOCK * RATE, "f4")
    life.room_tone(drift_db=0)
    life.fridge()
    life.bed("bed-street", 0, life.seconds, -58)
    return life.mix.reshape(2, -1)


def blocks(life):
    """Each half hour's kind, its samples, and what in it should be raised."""
    halves, intruders = room(life), life.rng.permutation(INTRUDERS).tolist()
    takes = [(label, path) for label, bouts in life.bouts.items() for bout in bouts for path in bout]
    for number, kind in enumerate(DAYS * PLAN):
        day, slot = divmod(number, len(PLAN))
        life.seconds, life.mix = BLOCK, halves[number % 2].copy()
        life.truth["intruders"], life.truth["dangers"] = [], []
        life.idle(0, BLOCK / 60)
        if kind == "chores":
            life.activity_round(60, 3 * day + (slot > PLAN.index("chores")))
        elif kind == "television":
            life.television(0, BLOCK, day)
            if slot == PLAN.index("television") + 2:
                life.activity_round(60, 3 * day + 2)
        elif kind == "reading":
            for start in np.sort(life.rng.uniform(0, BLOCK - 15, 20)):
                label, path = life.pick(takes)
                life.heard(start, life.clip(path, 10), life.level[label], "sounds", label)
        elif kind == "empty" and slot % 3 == 0:
            if slot % 2:
                life.danger(900, ("smoke", "glass", "scream")[slot // 6 % 3])
            else:
                label = intruders.pop()
                life.heard(900, life.clip(life.pick(life.cast[label]), 5), -35, "intruders", label)
        yield kind, life.mix, {name: life.truth[name] for name in ("intruders", "dangers")}


def items(life, tagger, halves):
    """The ticks, with each danger where the guard raised it. Each half hour's kind and truth goes to `halves`."""
    front, guard, count = FrontEnd(with_samples=bool(tagger)), Guard(EngineSettings(), tagger), 0
    for kind, samples, truth in blocks(life):
        halves.append((kind, truth))
        ticks, fed = front.push(samples), 0
        for until, danger in guard.feed([ticks]):
            if until > fed:
                yield ticks[fed:until]
            fed, now = until, (count + until) / TICKS_PER_SECOND
            yield replace(danger, time=now + danger.time, start=now + danger.start, end=now + danger.end)
        if fed < len(ticks):
            yield ticks[fed:]
        count += len(ticks)


def lived(args, seed):
    def make():
        halves, life = [], Life(args.corpus, args.takes, np.random.default_rng(seed))
        return heard(items(life, tagger_at(args.model), halves), tagger_at(args.model)), halves

    return kept(args.keep / f"days-{seed}-{'model' if args.model else 'plain'}", make)


def tally(counts, alerts, origin, kind, truth):
    """Count one half hour's alerts."""
    for name, spans in truth.items():
        for span in spans:
            delays = [it.time - origin - span["start"] for it in alerts if it.urgent or name == "intruders"]
            counts[f"{name} caught"] += any(0 <= delay <= SOON for delay in delays)
    spans = truth["intruders"] + truth["dangers"]
    for alert in alerts:
        if not any(span["start"] <= alert.time - origin <= span["end"] + SOON for span in spans):
            counts["false, urgent" if alert.urgent else f"false, {kind}"] += 1


def counted(args, seed, profile, changes):
    what, halves = lived(args, seed)
    with changed(changes):
        alerts = replay(*what, load_settings(profile).engine, tagger_at(args.model)).alerts
    counts = Counter(dict.fromkeys(COLUMNS, 0))
    for number, (kind, truth) in enumerate(halves):
        tally(counts, [it for it in alerts if it.time // BLOCK == number], number * BLOCK, kind, truth)
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("takes", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--profiles", nargs="+", default=PROFILES)
    parser.add_argument("--keep", type=Path, default=Path("build/heard"), help="the folder for what was heard")
    parser.add_argument("--try", dest="tries", action="append", help="as for mechanisms.py")
    args, table = parser.parse_args(), {}
    with ProcessPoolExecutor() as pool:
        for changes, profile in product(args.tries or [""], args.profiles):
            jobs = [pool.submit(counted, args, seed, profile, changes) for seed in args.seeds]
            table[f"{profile} {changes}",] = [job.result() for job in jobs]
    print(markdown_table(["Profile"], table))


if __name__ == "__main__":
    main()
