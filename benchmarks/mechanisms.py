"""What each mechanism of the engine is worth: the figures with all of them, and with each one switched off.

    python benchmarks/mechanisms.py build/house/*.truth.json build/life/{takes,flat}-?.truth.json [--model MODEL]

Any stream of the yardstick will do, but for the forest. `--try labels.FAINT_DB=12,memory.CAPACITY=900` measures other
values in their place, and may be given several times. Dangers are left out, since they need nothing of the engine.
"""

import argparse
import json
import sys
from ast import literal_eval
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
from markdown_table import markdown_table
from replay import heard, in_step, kept, replay, ticks_of
from threadpoolctl import threadpool_limits

from audiary.tagger.yamnet import load
from audiary_pipeline.settings import EngineSettings

sys.path.insert(0, str(Path(__file__).parent / "yardstick"))
import score
import score_house
import score_life

OFF = {
    "noise within a run": "metric.FLUTTER_SHARE=0",
    "noise within a cluster": "metric.CLUSTER_SHARE=0",
    "noise within a bout": "metric.BOUT_SHARE=0",
    "the ordinary centre": "metric.ORDINARY_TAKES=1,metric.ORDINARY_SHARE=0",
    "cheap splits while young": "clustering.YOUNG_SHARE=1",
    "reluctance to join": "clustering.JOIN_SHARE=1",
    "near groups are one": "clustering.NEAR=0.0",
    "passages": "passages.SEAMLESS_SHARE=9",
    "less weight for spells": "memory.SPELL_WEIGHT=1",
    "hiding faint sounds": "labels.FAINT_DB=0.0,labels.STEADY_DB=0.0",
    "kin are one sound": "labels.KIN=9",
    "steady sounds": "labels.LASTING_SHARE=9",
    "the cost of a switch": "decoder.SWITCH_COST=0.0",
    "programmes only on air": "decoder.OFF_AIR_COST=0",
    "unknown sounds": "model.REACH=99",
    "doubt of faint and brief sounds": "steps.FAINTNESS=0,steps.BRIEFNESS=0",
    "known sounds in an empty home": "tracker.KNOWN_ANGLE=-9",
    "a first sign excuses nothing": "presence.ARRIVING_SECONDS=0",
}
SHOWN = {
    "house": ("named_f1", "over_another_recall", "alone_recall", "live_f1", "sounds"),
    "takes": ("named_f1", "boundary_f1", "category_accuracy"),
    "flat": ("named_f1", "named_f1_over_television", "television_f1", "sounds", "intruder_recall", "false_per_day"),
    "home": ("accuracy", "boundary_f1", "category_accuracy"),
    "show": ("accuracy", "key_f1", "sounds_per_class"),
    "watch": ("recall", "false_per_hour"),
}
tagger_at = cache(lambda model: load(model) if model else None)


def what_is_heard(path, model, folder):
    tagger, name = tagger_at(model), "-".join([*path.parts[-2:], "model" if model else "plain"]).replace(".", "-")
    return kept(folder / name, lambda: heard(ticks_of(path, tagger), tagger))


def folded(path, model, folder):
    return replay(*what_is_heard(path, model, folder), EngineSettings(), tagger_at(model))


def together(path, truth, model, folder):
    tagger, rooms = tagger_at(model), truth["rooms"]
    name = f"{path.parent.name}-{path.name}-{'model' if model else 'plain'}"
    what = kept(folder / name, lambda: heard(in_step([path / room for room in rooms], tagger), tagger, len(rooms)))
    fold = replay(*what, EngineSettings(), tagger, rooms=rooms)
    live = score_house.sounds({None: fold.timeline(truth["named_from"])}, truth)["named_f1"]
    return score_house.sounds({None: fold.timeline()}, truth) | {"live_f1": live, "sounds": len(fold.keys)}


def figures(truth_path, model, folder, as_one):
    truth, path = json.loads(truth_path.read_text()), truth_path.with_name(truth_path.name.removesuffix(".truth.json"))
    if "rooms" in truth and as_one:
        return together(path, truth, model, folder)
    if "rooms" in truth:
        folds = {room: folded(path / room, model, folder) for room in truth["rooms"]}
        live = score_house.sounds({room: it.timeline(truth["named_from"]) for room, it in folds.items()}, truth)
        final = score_house.sounds({room: it.timeline() for room, it in folds.items()}, truth)
        return final | {"live_f1": live["named_f1"], "sounds": np.mean([len(it.keys) for it in folds.values()])}
    timeline = folded(path if path.is_dir() else path.with_suffix(".flac"), model, folder).timeline()
    return (score_life if "dangers" in truth else score).score(timeline, truth)


@contextmanager
def changed(changes):
    """`changes` is like "labels.FAINT_DB=12,memory.CAPACITY=900"."""
    with ExitStack() as stack, threadpool_limits(1):
        for target, value in (change.split("=") for change in changes.split(",") if change):
            short, name = target.split(".")
            [module] = [it for key, it in sys.modules.items() if f".{key}".endswith(f".{short}") and name in vars(it)]
            stack.enter_context(patch.object(module, name, literal_eval(value.replace(";", ","))))
        yield


def trial(truth_path, model, folder, changes, as_one):
    with changed(changes):
        return figures(truth_path, model, folder, as_one)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("truths", type=Path, nargs="+")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--keep", type=Path, default=Path("build/heard"), help="the folder for what was heard")
    parser.add_argument("--try", dest="tries", action="append")
    parser.add_argument("--together", action="store_true", help="take the rooms of a house as one place")
    args = parser.parse_args()
    rows = {changes: changes for changes in args.tries} if args.tries else {"nothing": ""} | OFF
    table = {}
    with ProcessPoolExecutor() as pool:
        for title, changes in rows.items():
            jobs = [pool.submit(trial, path, args.model, args.keep, changes, args.together) for path in args.truths]
            values = defaultdict(list)
            for path, job in zip(args.truths, jobs, strict=True):
                kind = "together" if args.together else path.name.split("-")[0]
                for name in SHOWN.get(kind, job.result()):
                    values[f"{kind}.{name}"].append(float(job.result()[name]))
            table[title,] = [{name: np.mean(each) for name, each in values.items()}]
            print(title, *(f"{mean:.3f}" for mean in table[title,][0].values()), file=sys.stderr, flush=True)
    print(markdown_table(["Tried" if args.tries else "Switched off"], table))


if __name__ == "__main__":
    main()
