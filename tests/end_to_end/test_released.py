"""A state folder of release 0.1.0: the first hour of `home`, named, merged, ignored, taught and partly erased."""

import csv
import io
import json
import runpy
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import soundfile

from support.daemon import audiary

YARDSTICK = Path(__file__).parents[2] / "benchmarks" / "yardstick"
HOUR = 3600


@pytest.fixture
def released(shared):
    return shared / "released/1a78781"


@pytest.fixture
def state(released, tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    copy = shutil.copytree(released / "state", tmp_path / "state", copy_function=shutil.copyfile)
    copy.chmod(0o700)
    return copy


def table(text):
    return list(csv.DictReader(io.StringIO(text.lstrip("\ufeff"))))


def as_then(rows, then):
    """Without the fields that later releases added."""
    return [{key: row[key] for key in then[0]} for row in rows]


def test_its_history_is_whole(released, state):
    sounds = json.loads((released / "sounds.json").read_text("utf-8"))
    assert as_then(json.loads(audiary("sounds", "--json", "--state", state).stdout), sounds) == sounds
    for what in ("occurrences", "scenes"):
        then = table((released / f"{what}.csv").read_text("utf-8"))
        now = table(audiary("export", "2026-03-01", "--what", what, "--state", state).stdout)
        assert as_then(now, then) == then


def test_it_goes_on_recognising_its_named_sounds(shared, released, state, tmp_path):
    compose = runpy.run_path(str(YARDSTICK / "compose.py"))
    stream = compose["Stream"](shared / "corpus", 120, np.random.default_rng([0, 1]))
    compose["home"](stream)
    soundfile.write(path := tmp_path / "second.wav", stream.mix[HOUR * 16_000 :].clip(-1, 1), 16_000)
    found = json.loads(audiary("analyze", path, "--json", "--state", state, "--start", "2026-03-02T12:00Z").stdout)

    names = {sound["id"]: sound["name"] for sound in found["sounds"]}
    seconds, rightly = Counter(), Counter()
    for each in found["occurrences"]:
        name, start, end = names[each["sound"]], HOUR + each["start"], HOUR + each["end"]
        seconds[name] += end - start
        for true in stream.truth["sounds"]:
            rightly[name] += max(min(end, true["end"]) - max(start, true["start"]), 0) * (true["label"] == name)
    then = json.loads((released / "second-hour.json").read_text())
    assert {name: round(seconds[name]) for name in then if rightly[name] < 0.7 * then[name]} == {}
    assert sum(rightly[name] for name in then) > 0.85 * sum(seconds[name] for name in then)


def test_its_sounds_can_be_corrected_and_merged_and_that_undone_before_anything_is_heard(state):
    before = audiary("export", "2026-03-01", "--state", state).stdout
    for words in ("correct", 5, "--is", "new"), ("merge", "clock-tick", "snoring"), ("undo",), ("undo",):
        audiary(*words, "--state", state)
    assert audiary("export", "2026-03-01", "--state", state).stdout == before
