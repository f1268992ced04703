"""The state folder of each release: named, merged, ignored, taught and partly erased. Most tests take 0.1.0's."""

import csv
import io
import json
import os
import runpy
import shutil
import subprocess
from collections import Counter
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import soundfile

from audiary.journal import moments
from audiary.journal.reader import Reader
from audiary.journal.unseen import unseen
from audiary.naming.similar import Learned
from audiary_pipeline import vectors
from support import alarms
from support.daemon import Running, audiary
from support.integrations import Receiver, toml

YARDSTICK = Path(__file__).parents[2] / "benchmarks" / "yardstick"
HOUR = 3600


@pytest.fixture
def released(shared, request):
    return shared / "released" / getattr(request, "param", "1a78781")


@pytest.fixture
def state(released, tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    copy = shutil.copytree(released / "state", tmp_path / "state", copy_function=shutil.copyfile)
    copy.chmod(0o700)
    return copy


@pytest.fixture
def disk(tmp_path):
    """Of ext4 if possible, where even an empty folder needs room. Its blocks are a real disk's, as SQLite assumes."""
    (path := tmp_path / "disk").mkdir()
    ext4 = 'mkfs.ext4 -q -b 4096 -m 0 "$0.img" 24M && mount -o loop "$0.img" "$0"'
    mount = ["sh", "-c", f'{ext4} || mount -t tmpfs -o size=16m tmpfs "$0"', path]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        pytest.skip("cannot mount a file system")
    yield path
    subprocess.run(["umount", "-l", path], check=True)


def fill(disk, spare):
    with (disk / "filler").open("wb", buffering=0) as file:
        for size in 1 << 16, 1 << 10, 1 << 10:
            with suppress(OSError):
                while True:
                    file.write(bytes(size))
            os.fsync(file.fileno())  # which frees what was only reserved
        file.truncate(file.tell() - spare)


def table(text):
    return list(csv.DictReader(io.StringIO(text.lstrip("\ufeff"))))


def as_then(rows, then):
    """Without the fields that later releases added."""
    if isinstance(then, dict):
        return {key: as_then(rows[key], value) for key, value in then.items()}
    return [as_then(*pair) for pair in zip(rows, then, strict=True)] if isinstance(then, list) else rows


@pytest.mark.parametrize("released", ["1a78781", "3e19aec"], indirect=True)
def test_its_history_is_whole(released, state):
    sounds = json.loads((released / "sounds.json").read_text("utf-8"))
    assert as_then(json.loads(audiary("sounds", "--json", "--state", state).stdout), sounds) == sounds
    for path in released.glob("*.csv"):
        then = table(path.read_text("utf-8"))
        now = table(audiary("export", "2026-03-01", "--what", path.stem, "--state", state).stdout)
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
    # One name shared its class with a sound that had none, which now gets more of it.
    assert sum(rightly[name] < 0.7 * then[name] for name in then) <= 1
    assert sum(rightly[name] for name in then) > 0.85 * sum(then.values())
    assert sum(rightly[name] for name in then) > 0.85 * sum(seconds[name] for name in then)


@pytest.mark.parametrize("released", ["3e19aec"], indirect=True)
def test_what_had_a_name_in_0_2_would_get_it_again(released, state):
    reader = Reader(state)
    names = {sound.id: sound.name for sound in reader.sounds()}
    named = {each.id: names[each.sound] for each in reader.occurrences() if names.get(each.sound)}
    stored, learned = moments.vectors(reader, named), Learned(reader, "recordings")
    found = learned.model.judge(*vectors.decode(list(stored.values()), learned.marks)).sound
    assert len(stored) > 200
    assert np.mean([names.get(sound) == named[id] for id, sound in zip(stored, found, strict=True)]) > 0.8


def test_its_sounds_can_be_corrected_and_merged_and_that_undone_before_anything_is_heard(state):
    before = audiary("export", "2026-03-01", "--state", state).stdout
    for words in ("correct", 5, "--is", "new"), ("merge", "clock-tick", "snoring"), ("undo",), ("undo",):
        audiary(*words, "--state", state)
    assert audiary("export", "2026-03-01", "--state", state).stdout == before


@pytest.mark.parametrize("spare", [0, 100_000])
def test_on_a_full_disk_it_guards_and_is_upgraded_once_there_is_room(released, state, disk, tmp_path, spare):
    state, settings = shutil.copytree(state, disk / "state"), tmp_path / "settings.toml"
    fill(disk, spare)
    source = toml(name="recordings", input="-", format="f32le")
    with Receiver() as phone:
        hook = toml(url=phone.url, urgent_only=True)
        settings.write_text(f"[web]\nport = 0\n[[sources]]\n{source}[[webhooks]]\n{hook}")
        with Running(state, "--config", settings, stdin=subprocess.PIPE) as daemon:
            daemon.process.stdin.write(alarms.heard(alarms.smoke(), np.random.default_rng(0)).astype("<f4").tobytes())
            daemon.process.stdin.flush()
            assert [json.loads(each.body)["type"] for each in phone.taken(2)] == ["source.disk_full", "alert"]
            assert "The disk is full" in audiary("status", "--state", state).stdout
            assert (state / "journal.sqlite").read_bytes() == (released / "state/journal.sqlite").read_bytes()
            reader = Reader(state)
            test_its_history_is_whole(released, state)

            (disk / "filler").unlink()
            daemon.wait_for("source.disk_recovered")
            assert daemon.stop() == 0
        assert [json.loads(each.body)["type"] for each in phone.taken(3)][2] == "source.disk_recovered"
    assert [each.latest.label for each in unseen(reader)] == ["smoke alarm"]
    for ids in [each.id for each in reader.alerts()], [each.id for each in reader.occurrences()]:
        assert len(ids) == len(set(ids))
    then = table((released / "occurrences.csv").read_text("utf-8"))
    for row in then:
        del row["title"]  # which gets a number once a later sound is described alike
        row["sound"] = row["sound"] and str(reader.sound(int(row["sound"])).id)  # a refit may merge unnamed sounds
    assert as_then(table(audiary("export", "2026-03-01", "--state", state).stdout), then) == then
