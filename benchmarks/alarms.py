"""How soon alarms are recognised by their patterns, and what else is taken for one.

    python benchmarks/alarms.py CORPUS TAKES

Alarms are synthesised with random pitch, tempo, fading and glide. "Another room" has an RT60 of 0.5 to 1 s, 10 dB more
echo than direct sound, and a door that dulls what is above 1.5 kHz. The television is at -39 dBFS and the room at -52.
Each recording is played loudly, over and over for 15 s if it is shorter, which makes it more regular than it is.
"""

import argparse
import csv
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile
from markdown_table import markdown_table

from audiary_pipeline.dangers.patterns import FOUR_PULSES, THREE_PULSES, UNBROKEN, Patterns
from audiary_pipeline.features.ticks import FrontEnd

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import alarms

START, SECONDS, SOON = 3.0, 13, 8.0


def pulses(rng):
    shape = {"decay_db": rng.choice([0, 0, 8]), "glide": rng.choice([0, 0, 0.01]), "square": rng.random() < 0.7}
    return {"hertz": rng.uniform(2500, 3900), "tempo": rng.uniform(0.9, 1.1), "seconds": SECONDS, **shape}


def low(rng):
    return {"hertz": rng.uniform(490, 550), "tempo": rng.uniform(0.9, 1.1), "seconds": SECONDS}


def fast(rng):
    period, duty = 1 / rng.uniform(2, 10), rng.uniform(0.4, 0.7)
    return alarms.beeps(rng.uniform(2500, 3900), period * duty, period * (1 - duty), seconds=SECONDS)


def sweeping(rng):
    bounds = rng.uniform(2000, 2900), rng.uniform(3300, 4000)
    return alarms.sweep(*bounds, np.exp(rng.uniform(-0.5, 2.2)), SECONDS, back=rng.random() < 0.5)


ALARMS = {
    "smoke": (THREE_PULSES, lambda rng: alarms.smoke(pause=rng.uniform(0.9, 1.1), **pulses(rng))),
    "smoke, 520 Hz": (THREE_PULSES, lambda rng: alarms.smoke(**low(rng))),
    "carbon monoxide": (FOUR_PULSES, lambda rng: alarms.carbon_monoxide(pause=rng.uniform(4.4, 5.4), **pulses(rng))),
    "carbon monoxide, 520 Hz": (FOUR_PULSES, lambda rng: alarms.carbon_monoxide(**low(rng))),
    "continuous": (UNBROKEN, lambda rng: alarms.continuous(rng.choice([520, 1000, 2800, 3100, 3500]), SECONDS)),
    "fast beeps": (UNBROKEN, fast),
    "sweep": (UNBROKEN, sweeping),
}
HARMLESS = {
    "microwave": lambda rng: alarms.beeps(rng.uniform(2000, 3000), 0.5, 0.5, rng.integers(3, 6), 20, SECONDS),
    "reversing": lambda rng: alarms.beeps(rng.uniform(900, 1500), *[rng.uniform(0.25, 0.5)] * 2, seconds=SECONDS),
    "digital alarm clock": lambda rng: alarms.beeps(rng.choice([2048, 2730, 4096]), 1 / 16, 1 / 16, 4, 0.5, SECONDS),
    "flat battery": lambda rng: alarms.beeps(3100, 0.08, rng.uniform(5, 30), seconds=SECONDS),
    "telephone": lambda rng: alarms.beeps(rng.uniform(900, 3000), 0.03, 0.03, rng.choice([16, 33]), 4, SECONDS),
    "ambulance": lambda rng: alarms.sweep(650, 1500, rng.choice([0.25, 3]), SECONDS, back=True),
}


def find(samples):
    return Patterns().push(FrontEnd().push(samples.astype(np.float32)))


def recordings(folder):
    with open(folder / "index.csv", encoding="utf-8") as index:
        return [(row["class"], folder / row["path"]) for row in csv.DictReader(index)]


def read(path):
    return soundfile.read(path, dtype="float32")[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("takes", type=Path)
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--skip-recordings", action="store_true")
    args = parser.parse_args()
    rng, clips = np.random.default_rng(0), recordings(args.corpus) + recordings(args.takes)
    voices, tunes = ([path for label, path in clips if label == wanted] for wanted in ("voice", "music"))
    talk = np.concatenate([alarms.at_level(read(path), -39) for path in voices[:40]])
    music = np.concatenate([alarms.at_level(read(path)[: 20 * alarms.RATE], -45) for path in tunes])
    television = talk + np.resize(music, len(talk))

    def trial(make, far, on):
        room = (rng.uniform(0.5, 1), -10, 1500) if far else (0.4, 3)
        over = television[rng.integers(len(television) - 20 * alarms.RATE) :] if on else None
        return find(alarms.heard(alarms.in_room(make(rng), rng, *room), rng, -38 if far else -30, START, over))

    places = {"Same room": (0, 0), "With television": (0, 1), "Another room": (1, 0), "Both": (1, 1)}
    ticks, rows = int(10 * (START + SOON)), {}
    for name, (pattern, make) in ALARMS.items():
        rows[name,] = [
            {place: pattern in trial(make, *how)[:ticks] for place, how in places.items()} for _ in range(args.trials)
        ]
    for name, make in HARMLESS.items():
        rows[f"not an alarm: {name}",] = [
            {place: trial(make, *how).any() for place, how in places.items()} for _ in range(args.trials // 2)
        ]
    print(markdown_table([f"Raised within {SOON:.0f} s"], rows))

    if not args.skip_recordings:
        false = Counter()
        for label, path in clips:
            samples = read(path)
            found = find(alarms.at_level(np.resize(samples, max(len(samples), 15 * alarms.RATE)), -25))
            if found.any():
                false[label] += 1
                print(path, "patterns", np.unique(found)[1:], "after", found.astype(bool).argmax() / 10, "s")
        print(f"\n{false.total()} of {len(clips)} recordings were taken for alarms: {dict(false)}")


if __name__ == "__main__":
    main()
