"""The alerts of two full days in one flat, for each profile.

    python benchmarks/days.py CORPUS TAKES [--model yamnet.tflite] [--seed N]

A day starts at 23:00: eight hours of night, a morning, nine hours of an empty flat, supper, three hours of television,
and three of someone reading, who makes a sound every minute or two. The yardstick's composer makes each half hour as it
is needed. No take of the mornings and evenings comes twice, but the reader's do, and so do the television's. The empty
flat has three intruders and three dangers a day.
"""

import argparse
import sys
from collections import Counter
from pathlib import Path

import numpy as np
from markdown_table import markdown_table
from msgspec.structs import replace

from audiary.settings import load_settings
from audiary.tagger.yamnet import load
from audiary_pipeline.dangers.guard import Guard
from audiary_pipeline.engine import Engine
from audiary_pipeline.events import Alert
from audiary_pipeline.features.ticks import FrontEnd

sys.path.insert(0, str(Path(__file__).parent / "yardstick"))
from compose_life import INTRUDERS, RATE, Life

DAYS, BLOCK = 2, 1800  # seconds
PLAN = 16 * ["night"] + ["chores"] + 18 * ["empty"] + ["chores"] + 6 * ["television"] + 6 * ["reading"]
PROFILES = "surveillance", "lifelog"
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


def alerts_of(ticks, engine, guard):
    events, fed = [], 0
    for count, danger in guard.feed([ticks]):
        events += engine.feed_ticks(ticks[fed:count])
        times = {name: engine.seconds + getattr(danger, name) for name in ("time", "start", "end")}
        events.append(replace(danger, **times))
        engine.yield_to(events[-1])
        fed = count
    return [event for event in events + engine.feed_ticks(ticks[fed:]) if isinstance(event, Alert)]


def tally(counts, alerts, origin, kind, truth):
    """Count one half hour's alerts."""
    for name, spans in truth.items():
        for span in spans:
            delays = [it.time - origin - span["start"] for it in alerts if it.urgent or name == "intruders"]
            counts[f"{name} caught"] += any(0 <= delay <= SOON for delay in delays)
    spans = truth["intruders"] + truth["dangers"]
    for alert in alerts:
        counts["alerts"] += 1
        if not any(span["start"] <= alert.time - origin <= span["end"] + SOON for span in spans):
            counts["false, urgent" if alert.urgent else f"false, {kind}"] += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("takes", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    tagger = load(args.model) if args.model else None
    engines = {name: Engine(load_settings(name).engine, tagger=tagger) for name in PROFILES}
    guards = {name: Guard(load_settings(name).engine, tagger) for name in PROFILES}
    columns = [
        "alerts",
        "intruders caught",
        "dangers caught",
        "false, urgent",
        *(f"false, {kind}" for kind in dict.fromkeys(PLAN)),
    ]
    counts = {name: Counter(dict.fromkeys(columns, 0)) for name in PROFILES}
    front = FrontEnd(with_samples=tagger is not None)
    for number, (kind, samples, truth) in enumerate(
        blocks(Life(args.corpus, args.takes, np.random.default_rng(args.seed)))
    ):
        ticks = front.push(samples)
        for name, engine in engines.items():
            tally(counts[name], alerts_of(ticks, engine, guards[name]), number * BLOCK, kind, truth)
    print(markdown_table(["Profile"], {(name,): [counts[name]] for name in PROFILES}))


if __name__ == "__main__":
    main()
