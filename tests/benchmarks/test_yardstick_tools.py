import csv
import importlib
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
RATE = 16_000


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module


def run(script, *arguments):
    return subprocess.check_output([sys.executable, BENCHMARKS / script, *arguments], text=True)


def tone(hertz, seconds=1.0, rate=RATE):
    return (0.5 * np.sin(2 * np.pi * hertz * np.arange(int(seconds * rate)) / rate)).astype(np.float32)


def test_a_corpus_is_built_from_a_miniature_of_the_data_sets(load, tmp_path):
    corpus = load("yardstick.corpus")
    clips = ["1-7-A-30.wav", "2-8-B-0.wav", "4-9-A-0.wav"]
    files = [f"esc50/audio/{clip}" for clip in clips] + [f"music/mp3/{piece}.mp3" for piece in corpus.PIECES]
    files += [f"blanket/data/resources/sounds/{name}.ogg" for name in corpus.BEDS.values()]
    for chapter in corpus.CHAPTERS:
        files += [f"librispeech/test-other/{chapter.replace('-', '/')}/{chapter}-{n:04}.flac" for n in range(11)]
    for file in files:
        (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(tmp_path / file, np.column_stack([tone(440, 0.2, 44_100)] * 2), 44_100)
    (tmp_path / "blanket/SOUNDS_LICENSING.md").write_text("authors")
    (tmp_path / "esc50/LICENSE").write_text("- [1-7-A.ogg]: clip derived from a knock, by someone [CC0]\n")
    (tmp_path / "esc50/meta").mkdir()
    (tmp_path / "esc50/meta/esc50.csv").write_text(
        "filename,fold,target,category,esc10,src_file,take\n"
        "1-7-A-30.wav,1,30,door_knock,False,7,A\n2-8-B-0.wav,2,0,dog,True,8,B\n4-9-A-0.wav,4,0,dog,True,9,A\n"
    )
    out = tmp_path / "corpus"
    run("yardstick/corpus.py", out, *(f"--{n}={tmp_path / n}" for n in ("esc50", "librispeech", "music", "blanket")))
    rows = list(csv.DictReader((out / "index.csv").read_text().splitlines()))
    assert [row["path"] for row in rows[:2]] == ["dog/2-8-B.ogg", "door-knock/1-7-A.ogg"]
    assert rows[1]["credit"].endswith("by someone [CC0]")
    assert len(rows) == 2 + 50 + 12 + 7
    samples, rate = soundfile.read(out / rows[0]["path"])
    assert (rate, samples.shape) == (RATE, (3200,))
    assert abs(samples).max() == pytest.approx(0.9, abs=0.1)
    stream = load("yardstick.compose").Stream(out, 1, np.random.default_rng(0))
    assert stream.sound(1, "speech", -30) > 1


def test_the_telephone_keeps_speech_frequencies_and_adds_its_noise(load):
    telephone = load("degrade").telephone
    error = (telephone(tone(997)) - tone(997))[500:-500]
    assert 30 < 20 * np.log10(tone(997).std() / error.std()) < 45
    assert telephone(tone(5000))[500:-500].std() < 1e-3


def test_the_room_decays_in_half_a_second_and_is_half_direct_sound(load):
    degrade = load("degrade")
    click = np.zeros(degrade.BLOCK + RATE, np.float32)
    click[degrade.BLOCK - 100] = 1  # its echo crosses into the next block
    energy = degrade.room(click)[degrade.BLOCK - 100 :].astype(float) ** 2
    assert [energy[0], energy[1:].sum()] == pytest.approx([0.5, 0.5], abs=1e-3)
    assert 10 * np.log10(energy[RATE // 4 + 1 :].sum() / 0.5) == pytest.approx(-30, abs=1.5)


def test_each_variant_reaches_the_command_and_can_be_scored_again(tmp_path):
    soundfile.write(tmp_path / "steady-0.flac", tone(440), RATE)
    (tmp_path / "steady-0.truth.json").write_text(json.dumps({"intruders": [], "scenes": [{}]}))
    probe = (
        "import json, sys, soundfile; samples, rate = soundfile.read(sys.argv[1]);"
        "print(json.dumps(dict(sounds=[], scenes=[1], alerts=[], rate=rate, peak=round(samples.max(), 2))))"
    )
    command = shlex.join([sys.executable, "-c", probe, "{}"])
    assert "| steady | room | 0.000 | 1.000 |" in run(
        "degrade.py", tmp_path, tmp_path, "--only=steady", "--run", command
    )
    seen = {path.parent.name: json.loads(path.read_text()) for path in tmp_path.glob("*/steady-0.timeline.json")}
    assert (seen["louder"]["peak"], seen["quieter"]["peak"], seen["telephone"]["rate"]) == (1.99, 0.13, 8000)
    assert json.loads(run("yardstick/score.py", tmp_path / "louder").splitlines()[-1])["steady.scenes"] == 1


@pytest.mark.parametrize("count", [1, 2, 5])
def test_x_means_counts_separate_clusters(load, count):
    truth = np.arange(100) % count
    labels = load("xmeans").x_means(10 * np.eye(6)[truth] + np.random.default_rng(0).normal(size=(100, 6)))
    assert np.array_equal(labels[:, None] == labels, truth[:, None] == truth)


def test_the_papers_benchmark_scores_a_beep_in_noise(load, tmp_path):
    samples = np.random.default_rng(0).normal(scale=0.01, size=120 * RATE)
    beeps = [{"start": start, "end": start + 4, "label": "beep"} for start in range(10, 110, 20)]
    for beep in beeps:
        samples[beep["start"] * RATE : beep["end"] * RATE] += tone(880, 4)
    soundfile.write(tmp_path / "beeps.flac", samples, RATE)
    scenes = [{"start": 0, "end": 60, "label": "a"}, {"start": 60, "end": 120, "label": "b"}]
    truth = {"seconds": 120, "sounds": beeps, "key": [], "scenes": scenes, "intruders": []}
    rows = list(load("papers").stream_rows(tmp_path / "beeps.flac", truth))
    assert rows[0][2]["accuracy"] > 0.95
    assert [name for _, name, _ in rows[-2:]] == ["local scales", "one scale"]
