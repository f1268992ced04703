"""Scenes on the yardstick's streams, categorised by each of the papers' three tables.

    python benchmarks/tables.py MODEL STREAMS [--seeds 0 1]

MODEL is the tagger's, which only the effects table uses.
"""

import argparse
from pathlib import Path

from markdown_table import markdown_table
from tiers import analyze, truth_of
from yardstick import score


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("streams", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    args = parser.parse_args()
    rows = {}
    for name in "show", "home", "outing":
        streams = [args.streams / f"{name}-{seed}.flac" for seed in args.seeds]
        for table, model in ("time-share", None), ("acoustic", None), ("effects", args.model):
            more = f'engine.table = "{table}"'
            rows[name, table] = [score.scenes(analyze(each, model, more), truth_of(each)) for each in streams]
    print(markdown_table(["Stream", "Table"], rows))


if __name__ == "__main__":
    main()
