"""The tagger on the yardstick's streams: how many suggestions fit, how alerts fare, and what it costs.

    python benchmarks/tagger.py suggestions|alerts|live MODEL STREAMS [--seeds 0 1 2]

`suggestions` and `alerts` run `audiary analyze` with the tagger and without. `live` feeds a source's listener 100 ms
at a time, as the daemon does, and leaves out capture, so the share that it gives is an upper limit.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

import soundfile
from markdown_table import markdown_table
from tagger_labels import FITTING
from threadpoolctl import threadpool_limits
from yardstick import score

from audiary.journal.reader import Reader
from audiary.journal.writer import Journal
from audiary.running.listener import Listener
from audiary.settings import Settings
from audiary.sources.settings import SourceSettings
from audiary.tagger.settings import TaggerSettings
from audiary.tagger.words import word
from audiary_pipeline.units import RATE, TICK


def analyze(stream, model, more=""):
    """The timeline, each sound's suggestion, and the CPU seconds of the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        config, state = Path(folder, "settings.toml"), Path(folder, "state")
        config.write_text(more + (f"\n[tagger]\nmodel = {json.dumps(str(model.absolute()))}\n" if model else ""))
        options = ["--json", "--config", config, "--state", state, "--start", "2025-01-01T00:00Z"]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        timeline = json.loads(subprocess.check_output([sys.executable, "-m", "audiary", "analyze", stream, *options]))
        spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return timeline, {sound.id: sound.suggestion for sound in Reader(state).sounds()}, spent


def truth_of(stream):
    return json.loads(stream.with_suffix(".truth.json").read_text())


def suggestions(model, streams, seed):
    """A sound stands for the class that it mostly covers. One with no suggestion, or no class, counts as a miss."""
    stream = streams / f"home-{seed}.flac"
    truth, (timeline, words, spent) = truth_of(stream), analyze(stream, model)
    true, classes = score.paint(truth["sounds"], "label", truth["seconds"])
    found, ids = score.paint(timeline["occurrences"], "sound", truth["seconds"])
    meaning = dict(zip(ids, score.confusion(found, true).argmax(axis=1), strict=False))
    label = {id: classes[meaning.get(id, 0)] for id in words}
    missed = [id for id in words if words[id] not in map(word, FITTING.get(label[id], []))]
    print(f"home-{seed} missed:", "; ".join(sorted(f"{label[id]} as {words[id]}" for id in missed)), file=sys.stderr)
    figures = {"sounds": len(words), "fitting": 1 - len(missed) / len(words)}
    plain, _, plain_spent = analyze(stream, None)
    return {
        ("with",): figures | {"alerts": len(timeline["alerts"]), "CPU s": spent},
        ("without",): {"alerts": len(plain["alerts"]), "CPU s": plain_spent},
    }


def alerts(model, streams, seed):
    stream, rows = streams / f"watch-{seed}.flac", {}
    for name, used in ("with", model), ("without", None):
        timeline, _, spent = analyze(stream, used)
        rows[name,] = score.alerts(timeline, truth_of(stream)) | {"CPU s": spent}
    return rows


def live(model, streams, seed):
    samples, rows = soundfile.read(streams / f"home-{seed}.flac", frames=3600 * RATE, dtype="float32")[0], {}
    for name, used, length in ("", model, 120 * RATE), ("with", model, None), ("without", None, None):
        with Journal(None) as journal:
            settings = Settings(tagger=TaggerSettings(model=used))
            listener = Listener(SourceSettings(name="home"), settings, journal, None, live=True)
            listener.begin(datetime.now(UTC), "stopped")
            began = time.process_time()
            for block in samples[:length].reshape(-1, TICK):
                listener.hear(block)
                if events := listener.take(save=False)[0]:
                    journal.append(events)
            if name:  # the first run only loads the kernels
                rows[name,] = {"CPU s": time.process_time() - began}
    return rows


def main():
    parts = {part.__name__: part for part in (suggestions, alerts, live)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("model", type=Path)
    parser.add_argument("streams", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    args = parser.parse_args()
    threadpool_limits(1)
    runs = []
    for seed in args.seeds:
        runs.append(parts[args.part](args.model, args.streams, seed))
        print(f"seed {seed}: {runs[-1]}", file=sys.stderr)
    print(markdown_table(["Tagger"], {key: [run[key] for run in runs] for key in runs[0]}))


if __name__ == "__main__":
    main()
