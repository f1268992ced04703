"""Compare the engine's clustering with the 2005 paper's, on the same takes in the same learned metric.

    python benchmarks/clusterers.py build/life/takes-[0-4].flac [--model yamnet.tflite]

The paper's method sees all the takes that the engine remembers at the end of a stream, at once. Each cluster stands for
the class that it mostly covers, and the figure is the mean over the classes of the share of its time that is right.
"""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
from markdown_table import markdown_table
from tiers import truth_of

from audiary.tagger.yamnet import load
from audiary_pipeline.engine import Engine
from audiary_pipeline.papers.spectral import recursive_clustering, spectral_clustering
from audiary_pipeline.settings import EngineSettings
from audiary_pipeline.sounds.clustering import on_sphere, telling
from audiary_pipeline.sounds.memory import weights_of
from audiary_pipeline.sounds.points import numbered


def remembered(stream, tagger):
    """The foreground takes, and their points."""
    engine = Engine(EngineSettings(), tagger=tagger)
    for block in soundfile.blocks(stream, 160_000, dtype="float32"):
        engine.feed(block)
    engine.close()
    takes = engine._sounds.takes[engine._sounds.takes["foreground"]]
    points = engine._sounds.space.points(takes["vector"])
    return takes, on_sphere(points @ telling(points, weights_of(takes)))


def class_recall(takes, cluster, truth):
    labels, column = np.unique([span["label"] for span in truth], return_inverse=True)
    start, end = np.array([(span["start"], span["end"]) for span in truth]).T
    overlap = (np.minimum(takes["end"][:, None], end) - np.maximum(takes["start"][:, None], start)).clip(0)
    table = np.zeros((cluster.max() + 1, len(labels)))
    np.add.at(table, cluster, overlap @ np.eye(len(labels))[column])
    right = table * (table.argmax(axis=1)[:, None] == np.arange(len(labels)))
    return (right.sum(axis=0) / table.sum(axis=0)).mean()


def methods(takes, points):
    own = numbered(takes["cluster"])
    count = own.max() + 1
    return {
        "the engine's": lambda: own,
        "spectral, told the engine's count": lambda: spectral_clustering(points, fewest=count, most=count),
        "spectral, count by eigengap": lambda: spectral_clustering(points, most=60),
        "spectral, recursive": lambda: recursive_clustering(points),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("streams", type=Path, nargs="+")
    parser.add_argument("--model", type=Path)
    args = parser.parse_args()
    results = defaultdict(list)
    for stream in args.streams:
        takes, points = remembered(stream, args.model and load(args.model))
        for name, method in methods(takes, points).items():
            cluster = numbered(method())
            figures = {"clusters": cluster.max() + 1}
            results[name,].append(figures | {"class recall": class_recall(takes, cluster, truth_of(stream)["sounds"])})
    print(markdown_table(["method"], results))


if __name__ == "__main__":
    main()
