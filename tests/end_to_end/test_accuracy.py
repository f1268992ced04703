"""Floors on short yardstick streams, a little under what is measured. The full figures are in docs/accuracy.md."""

import msgspec
import pytest

import audiary
from support import yardstick

MINUTES = {"show": 30, "home": 30, "watch": 60}
MOST = ("sounds_per_class", "pieces", "false_per_hour")  # the rest are floors
SOUNDS = {"accuracy": 0.92, "class_recall": 0.87, "sounds_per_class": 4.2, "pieces": 2}
TAKES = SOUNDS | {"named_f1": 0.86, "boundary_f1": 0.82, "category_accuracy": 0.92}
HOME = SOUNDS | {"boundary_f1": 0.8, "category_accuracy": 0.93}
SHOW = SOUNDS | {"accuracy": 0.965, "sounds_per_class": 5, "key_f1": 0.8, "boundary_f1": 0.8, "category_accuracy": 0.85}
LIMITS = {
    ("show", "built in"): SHOW,
    ("takes", "built in"): TAKES | {"boundary_f1": 0.75, "category_accuracy": 0.75},
    ("takes", "model"): TAKES,
    ("home", "built in"): HOME,
    ("home", "model"): HOME,
    ("watch", "built in"): {"recall": 6 / 16, "false_per_hour": 1.5},  # one false alert
    ("watch", "model"): {"recall": 7 / 16, "false_per_hour": 1.5},
}


@pytest.fixture(scope="module")
def stream(request, shared, tmp_path_factory):
    made = {}

    def stream(name):
        if name == "takes":
            return request.getfixturevalue("short_takes")
        if name not in made:
            path = tmp_path_factory.mktemp(name) / "stream.wav"
            made[name] = path, yardstick.short(shared, name, MINUTES[name], path)
        return made[name]

    return stream


@pytest.mark.parametrize(("name", "tier"), LIMITS)
def test_a_short_stream(name, tier, stream, fetch_model):
    path, truth = stream(name)
    if tier == "model":
        fetch_model()
    timeline = msgspec.to_builtins(audiary.analyze(path))
    figures = (yardstick.score_life if name == "takes" else yardstick.score).score(timeline, truth)
    limits = LIMITS[name, tier].items()
    assert not {key: figures[key] for key, at in limits if (figures[key] > at if key in MOST else figures[key] < at)}
    assert timeline["episodes"] or name != "show"
