"""How many clips with speech the speech rule withholds, and how many without.

    python benchmarks/speech.py build/corpus [--count 300] [--seed 1]

A clip is 3 s of pre-roll, one of the corpus's other sounds, and 1 s more, over room tone. Speech is mixed in at the
same level as that sound or louder; each level is that of the audible part. The rule was tuned on other mixes
of these recordings, some with other speakers.
"""

import argparse
import csv
import time
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.signal import lfilter
from yardstick.compose import RATE, STEP, at_level, audible, load

from audiary.shelf import to_pcm
from audiary.taps.recording.speech import holds_speech

PRE_ROLL = 3 * RATE
ROOM_DB = -17  # below the sound, as on the yardstick
# Seconds of speech, its dB over the sound, and whether it is in the pre-roll alone.
CASES = {
    "3 s at 0 dB": (3, (0, 0), False),
    "3 s at 0 to 20 dB": (3, (0, 20), False),
    "1 s at 0 dB": (1, (0, 0), False),
    "1 s at 0 to 20 dB": (1, (0, 20), False),
    "0.5 s at 0 dB": (0.5, (0, 0), False),
    "0.5 s at 0 to 20 dB": (0.5, (0, 20), False),
    "0.5 s at 0 dB, in the pre-roll only": (0.5, (0, 0), True),
}
LEFT_OUT = ("speech", "bed-cafe")  # people talk in the cafe


def stretch(samples, seconds, rng, share=0.0):
    """A piece around an audible moment, of which at least `share` is audible if there is such a piece."""
    loud, steps = audible(samples), round(seconds * RATE / STEP)
    if len(loud) <= steps:
        return samples
    cover = np.convolve(loud, np.ones(steps), "valid") / steps
    first = rng.choice(np.flatnonzero((cover > 0) & (cover >= min(share, cover.max()))))
    return samples[first * STEP : (first + steps) * STEP]


def make_clip(other, rng, speech=None, seconds=0.0, over_db=(0, 0), in_pre_roll=False):
    level = rng.uniform(-50, -20)
    sound = at_level(stretch(load(other), 5, rng), level)
    white = rng.standard_normal(PRE_ROLL + len(sound) + RATE)
    clip = at_level(lfilter([1], [1, -0.95], white) + 0.3 * white, level + ROOM_DB)
    clip[PRE_ROLL : PRE_ROLL + len(sound)] += sound
    if speech:
        words = at_level(stretch(load(speech), seconds, rng, share=0.7), level + rng.uniform(*over_db))
        if in_pre_roll:
            start = rng.integers(PRE_ROLL - len(words))
        else:  # over the sound itself, not in its pauses
            centre = PRE_ROLL + rng.choice(np.flatnonzero(audible(sound))) * STEP
            start = np.clip(centre - len(words) // 2, PRE_ROLL, len(clip) - len(words))
        clip[start : start + len(words)] += words
    return to_pcm(clip.astype(np.float32))


def read_index(corpus):
    with open(corpus / "index.csv", encoding="utf-8") as index:
        rows = list(csv.DictReader(index))
    speech = [corpus / row["path"] for row in rows if row["class"] == "speech"]
    return speech, [corpus / row["path"] for row in rows if row["class"] not in LEFT_OUT]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--count", type=int, default=300, help="clips for each row")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    speech, others = read_index(args.corpus)
    rng = np.random.default_rng(args.seed)
    rows = []
    for name, case in CASES.items():
        clips = (make_clip(rng.choice(others), rng, rng.choice(speech), *case) for _ in range(args.count))
        rows.append([name, sum(map(holds_speech, clips))])
    wrongly, seconds, spent = Counter(), 0, 0.0
    for other in rng.choice(others, args.count):
        clip, began = make_clip(other, rng), time.process_time()
        wrongly[other.parent.name] += holds_speech(clip)
        seconds, spent = seconds + len(clip) / RATE, spent + time.process_time() - began
    rows.append(["none", wrongly.total()])
    print("| Speech | Withheld |\n|---|---|")
    for name, count in rows:
        print(f"| {name} | {count} of {args.count} ({count / args.count:.1%}) |")
    print("Withheld without speech:", ", ".join(f"{name} {n}" for name, n in wrongly.most_common() if n))
    print(f"{1000 * spent / seconds:.1f} ms of CPU for each second of a clip")


if __name__ == "__main__":
    main()
