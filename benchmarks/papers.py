"""The papers' method as written, on whole files, and their comparisons on the yardstick.

    python benchmarks/papers.py timeline FILE                  a timeline that yardstick/score.py can score
    python benchmarks/papers.py compare STREAMS --seeds 0 1    Markdown tables

Every segment is clustered, with no subsampling: two hours take a float32 matrix of 830 MB.
"""

import argparse
import json
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
from markdown_table import markdown_table
from xmeans import STARTS, k_means, x_means
from yardstick.score import Figures, score

from audiary_pipeline.features import layout
from audiary_pipeline.features.segments import segment_statistics
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.papers import spectral
from audiary_pipeline.papers.coclustering import cocluster_by_bic
from audiary_pipeline.papers.episodes import find_episodes
from audiary_pipeline.papers.key_sounds import key_sounds
from audiary_pipeline.papers.tables import acoustic_table, time_share_table
from audiary_pipeline.units import RATE, SEGMENT_TICKS, STEP_TICKS, TICKS_PER_SECOND

STEP = STEP_TICKS / TICKS_PER_SECOND
LEAD_IN = (SEGMENT_TICKS - STEP_TICKS) / 2 / TICKS_PER_SECOND  # a label stands for the middle of its segment
MOST_CATEGORIES = 10
MOST_GROUPS = 20  # the paper tries up to one group for each sound, but it had at most 16 sounds
STREAMS = ["show", "home", "outing"]
SCALES = {"local scales": spectral.local_affinity, "one scale": spectral.uniform_affinity}
SOUND_FIGURES = ["accuracy", "class_recall", "sounds_per_class", "later_accuracy", "pieces", "key_f1"]
SCENE_FIGURES = ["boundary_f1", "category_accuracy", "category_purity"]
Row = tuple[str, str, Figures]  # a table's title, a row's name, its figures


class Occurrences(NamedTuple):
    start: np.ndarray
    end: np.ndarray
    sound: np.ndarray


def read_segments(path: Path) -> tuple[np.ndarray, float]:
    """The 58 values of each segment, standardised so that no unit dominates a distance, and the file's seconds."""
    info = soundfile.info(path)
    if (info.samplerate, info.channels) != (RATE, 1) or info.duration < 2:
        raise SystemExit(f"{path} must be 16 kHz mono and last 2 s or more")
    front = FrontEnd()
    ticks = [front.push(block) for block in soundfile.blocks(path, 60 * RATE, dtype="float32")]
    segments = segment_statistics(np.concatenate([*ticks, front.flush()]))
    values = np.hstack([segments[:, part][:, : layout.FEATURES] for part in (layout.MEAN, layout.DEVIATION)])
    return (values - values.mean(axis=0)) / np.maximum(values.std(axis=0), 1e-12), info.duration


def discover(segments: np.ndarray, cluster: Callable, affinity: Callable) -> Occurrences:
    first, stop, sound = spectral.label_runs(spectral.smooth_labels(cluster(segments, affinity=affinity)))
    return Occurrences(LEAD_IN + first * STEP, LEAD_IN + stop * STEP, np.unique(sound, return_inverse=True)[1])


def shares(found: Occurrences, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    return time_share_table(*found, start, end, columns=found.sound.max() + 1)


def categorise(table: np.ndarray, fewest: int = 1, most: int = MOST_CATEGORIES, starts: int = 1) -> np.ndarray:
    groups = range(1, MOST_GROUPS + 1)
    return cocluster_by_bic(table, categories=range(fewest, most + 1), groups=groups, starts=starts).rows


def spans(start: np.ndarray, end: np.ndarray, field: str, values: np.ndarray) -> list[dict]:
    rows = zip(start.tolist(), end.tolist(), values.tolist(), strict=True)
    return [dict(zip(("start", "end", field), row, strict=True)) for row in rows]


def timeline(found: Occurrences, seconds: float) -> dict:
    """Key sounds, episodes and categories. The paper has no longer scenes, so each episode lasts until the next."""
    key = key_sounds(*found, seconds)
    start, end, _, _ = find_episodes(*found, key)
    category = categorise(shares(found, start, end))
    edges = np.concatenate([[0], start[1:], [seconds]])
    return {
        "seconds": seconds,
        "sounds": [{"id": sound, "name": None, "key": sound in key} for sound in range(found.sound.max() + 1)],
        "occurrences": spans(found.start, found.end, "sound", found.sound),
        "episodes": spans(start, end, "category", category),
        "gaps": [],
        "scenes": spans(edges[:-1], edges[1:], "category", category if len(start) else np.zeros(1, int)),
        "alerts": [],
    }


def category_rows(segments: np.ndarray, found: Occurrences, truth: dict) -> Iterator[Row]:
    """As in 2008, the scenes are given, and only their categories are sought. Both sides get as many starts."""
    start, end = (np.array([scene[edge] for scene in truth["scenes"]], float) for edge in ("start", "end"))
    count = len({scene["label"] for scene in truth["scenes"]})
    first, stop = (np.minimum(time // STEP, len(segments)).astype(int) for time in (start, end))
    tables = {
        "time-share": shares(found, start, end),
        "acoustic": acoustic_table(segments[:, : layout.FEATURES], first, stop),
    }
    for name, table in tables.items():
        methods = {
            ("count given", "co-clustering"): categorise(table, count, count, STARTS),
            ("count given", "k-means"): k_means(table, count),
            ("count found", "co-clustering"): categorise(table, starts=STARTS),
            ("count found", "X-means"): x_means(table, MOST_CATEGORIES),
        }
        for (case, method), category in methods.items():
            scenes = {"scenes": spans(start, end, "category", category), "alerts": []}
            figures = score(scenes, truth | {"sounds": []})
            row = {"categories": len(set(category)), "true_categories": count} | only(figures, SCENE_FIGURES[1:])
            yield f"Categories of the true scenes, {case}", f"{name} table, {method}", row


def only(figures: Figures, names: list[str]) -> Figures:
    return {name: figures[name] for name in names if name in figures}


def stream_rows(path: Path, truth: dict) -> Iterator[Row]:
    segments, seconds = read_segments(path)
    for scale, affinity in SCALES.items():
        if affinity is not spectral.local_affinity and not truth["sounds"]:
            continue
        found = discover(segments, spectral.recursive_clustering, affinity)
        result = timeline(found, seconds)
        figures = score(result, truth) | {kind: len(result[kind]) for kind in ("sounds", "scenes")}
        if affinity is spectral.local_affinity:
            yield "The method as written", "2005", only(figures, ["sounds", *SOUND_FIGURES, "scenes", *SCENE_FIGURES])
            yield from category_rows(segments, found, truth)
        if truth["sounds"]:
            yield "Local scales against one scale", scale, only(figures, ["sounds", *SOUND_FIGURES[:3]])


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
    parser.add_argument("job", choices=["timeline", "compare"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    args = parser.parse_args()
    if args.job == "compare":
        compare(args.path, args.seeds)
    else:
        segments, seconds = read_segments(args.path)
        print(json.dumps(timeline(discover(segments, spectral.recursive_clustering, spectral.local_affinity), seconds)))


if __name__ == "__main__":
    main()
