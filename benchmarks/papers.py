"""The papers' method as published, and their comparisons, on the yardstick. Prints Markdown tables.

python benchmarks/papers.py STREAMS --seeds 0 1
"""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
from markdown_table import markdown_table
from xmeans import STARTS, k_means, x_means
from yardstick.score import Figures, score

from audiary import Settings, Timeline
from audiary.analysis.papers import Whole
from audiary.analysis.plan import Recording
from audiary.analysis.ticks import read_ticks
from audiary_pipeline.features import layout
from audiary_pipeline.papers import spectral
from audiary_pipeline.papers.method import MOST_CATEGORIES, STEP, Findings, categorise, time_shares
from audiary_pipeline.papers.tables import acoustic_table

STREAMS = ["show", "home", "outing"]
SOUND_FIGURES = ["accuracy", "class_recall", "sounds_per_class", "later_accuracy", "pieces", "key_f1"]
SCENE_FIGURES = ["boundary_f1", "category_accuracy", "category_purity"]
Row = tuple[str, str, Figures]  # a table's title, a row's name, its figures


def spans(start: np.ndarray, end: np.ndarray, field: str, values: np.ndarray) -> list[dict]:
    rows = zip(start.tolist(), end.tolist(), values.tolist(), strict=True)
    return [dict(zip(("start", "end", field), row, strict=True)) for row in rows]


def category_rows(findings: Findings, truth: dict) -> Iterator[Row]:
    """As in 2008, the scenes are given, and only their categories are sought. Both sides get as many starts."""
    start, end = (np.array([scene[edge] for scene in truth["scenes"]], float) for edge in ("start", "end"))
    count = len({scene["label"] for scene in truth["scenes"]})
    first, stop = (np.minimum(time // STEP, len(findings.points)).astype(int) for time in (start, end))
    tables = {
        "time-share": time_shares(findings.occurrences, start, end),
        "acoustic": acoustic_table(findings.points[:, : layout.FEATURES], first, stop),
    }
    for name, table in tables.items():
        methods = {
            ("count given", "co-clustering"): categorise(table, fewest=count, most=count, starts=STARTS).rows,
            ("count given", "k-means"): k_means(table, count),
            ("count found", "co-clustering"): categorise(table, starts=STARTS).rows,
            ("count found", "X-means"): x_means(table, MOST_CATEGORIES),
        }
        for (case, method), category in methods.items():
            scenes = {"scenes": spans(start, end, "category", category), "alerts": []}
            figures = score(scenes, truth | {"sounds": []})
            row = {"categories": len(set(category)), "true_categories": count} | only(figures, SCENE_FIGURES[1:])
            yield f"Categories of the true scenes, {case}", f"{name} table, {method}", row


def only(figures: Figures, names: list[str]) -> Figures:
    return {name: figures[name] for name in names if name in figures}


def figures_of(timeline: Timeline, truth: dict) -> Figures:
    return score(msgspec.to_builtins(timeline), truth) | {
        "sounds": len(timeline.sounds),
        "scenes": len(timeline.scenes),
    }


def stream_rows(path: Path, truth: dict) -> Iterator[Row]:
    """As `audiary analyze --method papers` does it, and then with one step changed."""
    whole, recording = Whole(path.stem, Settings(), None, print), Recording(path, None, None)
    whole.add(recording, read_ticks(recording, whole.needs))
    timeline, findings, _ = whole.finish()
    figures = figures_of(timeline, truth)
    yield "The method as written", "2005", only(figures, ["sounds", *SOUND_FIGURES, "scenes", *SCENE_FIGURES])
    yield from category_rows(findings, truth)
    if truth["sounds"]:
        uniform = figures_of(whole.finish(affinity=spectral.uniform_affinity).timeline, truth)
        for scale, each in {"local scales": figures, "one scale": uniform}.items():
            yield "Local scales against one scale", scale, only(each, ["sounds", *SOUND_FIGURES[:3]])


def compare(folder: Path, seeds: list[int]) -> None:
    tables: dict[str, dict] = defaultdict(lambda: defaultdict(list))
    paths = [(stream, folder / f"{stream}-{seed}.flac") for stream in STREAMS for seed in seeds]
    if missing := [path.name for _, path in paths if not path.exists()]:
        raise SystemExit(f"{folder} lacks {', '.join(missing)}: make them with yardstick/compose.py")
    for stream, path in paths:
        print(path.name, file=sys.stderr)
        for title, method, figures in stream_rows(path, json.loads(path.with_suffix(".truth.json").read_text())):
            tables[title][stream, method].append(figures)
    print(f"Means of seeds {', '.join(map(str, seeds))}.")
    for title, rows in tables.items():
        print(f"\n### {title}\n\n{markdown_table(['stream', 'method'], rows)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("path", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    args = parser.parse_args()
    compare(args.path, args.seeds)


if __name__ == "__main__":
    main()
