"""The tagger on the yardstick's streams: how many suggestions fit, how alerts fare, and what it costs.

    python benchmarks/tagger.py suggestions|alerts|cost MODEL STREAMS [--seeds 0 1 2]

`suggestions` and `alerts` run `audiary analyze` with the tagger and without. `cost` also pipes the stream into
`audiary run`, which takes it 100 ms at a time. That leaves out capture and waking up, so its share is an upper limit.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import soundfile
from markdown_table import markdown_table
from tagger_labels import FITTING
from yardstick import score

from audiary.journal.reader import Reader
from audiary.tagger.words import word

TURNS = 3


def run(command, model, piped=None, table=None):
    """What it prints, each sound's suggestion, and the CPU seconds of the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        config, state = Path(folder, "settings.toml"), Path(folder, "state")
        tagger = f"tagger.model = {json.dumps(str(model.absolute()))}" if model else ""
        engine = f'engine.table = "{table}"' if table else ""
        config.write_text(f"web.enabled = false\n{tagger}\n{engine}\n")
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        command = [sys.executable, "-m", "audiary", *command, "--config", config, "--state", state]
        printed = subprocess.check_output(command, input=piped)
        spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return printed, {sound.id: sound.suggestion for sound in Reader(state).sounds()}, spent


def analyze(stream, model, table=None):
    printed, words, spent = run(["analyze", stream, "--json", "--start", "2025-01-01T00:00Z"], model, table=table)
    return json.loads(printed), words, spent


def truth_of(stream):
    return json.loads(stream.with_suffix(".truth.json").read_text())


def suggestions(model, streams, seed):
    """A sound stands for the class that it mostly covers. One with no suggestion, or no class, counts as a miss."""
    stream = streams / f"home-{seed}.flac"
    truth, (timeline, words, _) = truth_of(stream), analyze(stream, model)
    true, classes = score.paint(truth["sounds"], "label", truth["seconds"])
    found, ids = score.paint(timeline["occurrences"], "sound", truth["seconds"])
    meaning = dict(zip(ids, score.confusion(found, true).argmax(axis=1), strict=False))
    label = {id: classes[meaning.get(id, 0)] for id in words}
    missed = [id for id in words if words[id] not in map(word, FITTING.get(label[id], []))]
    print(f"home-{seed} missed:", "; ".join(sorted(f"{label[id]} as {words[id]}" for id in missed)), file=sys.stderr)
    figures = {"sounds": len(words), "fitting": 1 - len(missed) / len(words)}
    plain = analyze(stream, None)[0]
    return {
        ("with",): figures | {"alerts": len(timeline["alerts"])},
        ("without",): {"alerts": len(plain["alerts"])},
    }


def alerts(model, streams, seed):
    stream, rows = streams / f"watch-{seed}.flac", {}
    for name, used in ("with", model), ("without", None):
        rows[name,] = score.alerts(analyze(stream, used)[0], truth_of(stream))
    return rows


def cost(model, streams, seed):
    """CPU seconds: the least of a few runs taken in turn, since noise adds as much as the tagger does."""
    pcm = soundfile.read(streams / f"home-{seed}.flac", dtype="int16")[0].tobytes()
    jobs = {
        "analyze home": lambda used: analyze(streams / f"home-{seed}.flac", used),
        "analyze watch": lambda used: analyze(streams / f"watch-{seed}.flac", used),
        "run home": lambda used: run(["run", "-", "--format", "s16le"], used, pcm),
    }
    rows = {("with",): {}, ("without",): {}}
    for name, job in jobs.items():
        turns = [(job(model)[2], job(None)[2]) for _ in range(TURNS)]
        rows["with",][name], rows["without",][name] = map(min, zip(*turns, strict=True))
    return rows


def main():
    parts = {part.__name__: part for part in (suggestions, alerts, cost)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("model", type=Path)
    parser.add_argument("streams", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    args = parser.parse_args()
    runs = []
    for seed in args.seeds:
        runs.append(parts[args.part](args.model, args.streams, seed))
        print(f"seed {seed}: {runs[-1]}", file=sys.stderr)
    print(markdown_table(["Tagger"], {key: [run[key] for run in runs] for key in runs[0]}))


if __name__ == "__main__":
    main()
