"""Floors on one short yardstick stream, a little under what is measured. The full figures are in docs/accuracy.md."""

import runpy
from pathlib import Path

import msgspec
import numpy as np

import audiary

YARDSTICK = Path(__file__).parents[2] / "benchmarks" / "yardstick"
FLOORS = {"accuracy": 0.965, "class_recall": 0.92, "key_f1": 0.85, "boundary_f1": 0.8, "category_accuracy": 0.85}


def test_half_an_hour_of_show(shared):
    compose, score = (runpy.run_path(str(YARDSTICK / name)) for name in ("compose.py", "score.py"))
    stream = compose["Stream"](shared / "corpus", 30, np.random.default_rng([4, 0]))
    compose["show"](stream)
    timeline = msgspec.to_builtins(audiary.analyze(stream.mix, rate=compose["RATE"]))
    figures = score["score"](timeline, {"seconds": stream.seconds, **stream.truth})
    assert {name: figures[name] for name, floor in FLOORS.items() if figures[name] < floor} == {}
    assert figures["sounds_per_class"] <= 3.5
    assert figures["pieces"] <= 2
    assert timeline["episodes"]
