"""How well the model's suggestions fit, on the yardstick's `takes` or `home`.

    python benchmarks/tagger.py MODEL build/life/takes-?.flac [--misses]

*Heard time* is the time in which the truth has a sound and the timeline has an occurrence. It *fits* if the last
suggestion for that occurrence's sound is among the labels that tagger_labels.py gives for the true class. So a sound
with no suggestion misses, and so does whatever strays into a sound of another class. Each further row keeps only the
sounds of at least some confidence. "Covered" is their share of the heard time.
"""

import argparse
import json
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from markdown_table import markdown_table
from tagger_labels import FITTING
from tiers import audiary, settings, truth_of
from yardstick import score

from audiary.journal.reader import Reader
from audiary.tagger.words import word

CONFIDENCES = (0, 0.05, 0.1, 0.15, 0.3)


def heard(stream, model):
    """For each sound and true class: the class, the suggestion, its confidence, and their seconds together."""
    with tempfile.TemporaryDirectory() as folder:
        state, truth = Path(folder, "state"), truth_of(stream)
        options = "--config", settings(folder, model), "--state", state, "--start", "2026-01-01T00:00Z"
        timeline = json.loads(audiary("analyze", stream, "--json", *options))
        sounds = {sound.id: sound for sound in Reader(state).sounds()}
    true, classes = score.paint(truth["sounds"], "label", truth["seconds"])
    found, ids = score.paint(timeline["occurrences"], "sound", truth["seconds"])
    return [
        (label, sounds[id].suggestion, sounds[id].confidence or 0, cells / score.CELLS)
        for id, row in zip(ids[1:], score.confusion(found, true)[1:], strict=False)
        for label, cells in zip(classes[1:], row[1:], strict=False)
    ]


def fits(label, suggestion):
    return suggestion in map(word, FITTING[label])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("streams", type=Path, nargs="+")
    parser.add_argument("--misses", action="store_true", help="list the commonest misses")
    args = parser.parse_args()
    rows, misses = defaultdict(list), Counter()
    for stream in args.streams:
        pairs = heard(stream, args.model)
        total = sum(seconds for *_, seconds in pairs)
        for least in CONFIDENCES:
            kept = [(fits(label, said), seconds) for label, said, confidence, seconds in pairs if confidence >= least]
            covered, fitting = sum(seconds for _, seconds in kept), sum(fit * seconds for fit, seconds in kept)
            rows[str(least),].append({"Fits": fitting / (covered or 1), "Covered": covered / total})
        for label, said, _, seconds in pairs:
            misses[f"{label} as {said}"] += seconds / total / len(args.streams) * (not fits(label, said))
    print(markdown_table(["Confidence from"], rows))
    for miss, share in misses.most_common(12 * args.misses):
        print(f"{share:6.1%}  {miss}", file=sys.stderr)


if __name__ == "__main__":
    main()
