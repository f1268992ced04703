"""Plays recordings in made-up homes, and embeds the seconds that the engine would show to the model."""

import csv
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from scipy.signal import butter, oaconvolve, sosfilt

from audiary_pipeline.dangers.layer import features
from audiary_pipeline.dangers.onsets import AFTER_TICKS, OnsetPicker
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.hearing.embedding import embed
from audiary_pipeline.units import RATE, TICK

TAKES_IN_A_HOME = 12
LONGEST_SECONDS = 4
CROWDED = 0.25  # the share of takes that the next one follows at once, so that a danger need not be followed by quiet
DANGERS = "glass", "scream"


class Take(NamedTuple):
    label: str
    path: Path | None  # None for a synthetic one


class Heard(NamedTuple):
    """A row for each embedded second, and then one for each time that a take was played."""

    features: np.ndarray
    plays: np.ndarray  # which play it holds, or -1 for the backdrop alone
    shares: np.ndarray  # its energy of that play, against the play's loudest second
    takes: list[Take]  # for each play


def read_index(folder):
    found = defaultdict(list)
    with open(folder / "index.csv", encoding="utf-8") as index:
        for row in csv.DictReader(index):
            found[row["class"]].append(Take(row["class"], folder / row["path"]))
    return found


@cache
def read(path):
    return soundfile.read(path, dtype="float32", frames=60 * RATE)[0]


def step_powers(samples):
    return (samples[: len(samples) // TICK * TICK].reshape(-1, TICK) ** 2).mean(axis=1)


def at_level(samples, db):
    power = step_powers(samples)
    return (samples * 10 ** (db / 20) / np.sqrt(power[power >= power.max() * 10**-2.5].mean() + 1e-20)).astype("f4")


def excerpt(path, rng, seconds):
    """At a slightly different speed, around a part that is audible."""
    samples = np.pad(read(path), (0, TICK))
    power = step_powers(samples)
    centre = rng.choice(np.flatnonzero(power >= power.max() / 10)) * TICK
    start = np.clip(centre - int(seconds * RATE) // 2, 0, max(len(samples) - int(seconds * RATE), 0))
    return soxr.resample(samples[start:][: int(seconds * RATE)], RATE * rng.uniform(0.92, 1.08), RATE, "LQ")


def echoing(samples, rng, rt60):
    time = np.arange(int(rt60 * RATE)) / RATE
    tail = rng.standard_normal(len(time)) * 10 ** (-3 * time / rt60) * (time > 0.003)
    return oaconvolve(samples, (rng.uniform(0.2, 1.6) * tail / np.linalg.norm(tail) + (time == 0)).astype("f4"))


def filtered(samples, low, high, order=2):
    return sosfilt(butter(order, (low, high), "bandpass", fs=RATE, output="sos"), samples).astype("f4")


def backdrop(paths, rng, length, rt60):
    parts = []
    while sum(map(len, parts)) < length:
        parts.append(at_level(excerpt(paths[rng.integers(len(paths))], rng, 10), rng.uniform(-2, 2)))
    return at_level(filtered(echoing(np.concatenate(parts), rng, rt60)[:length], 150, 6500), 0)


def through_microphone(mix, rng):
    """Most microphones are good. The others are dull, thin, clipped, or a camera's with G.711."""
    match rng.integers(10):
        case 0 | 4:
            return filtered(mix, 50, rng.uniform(3000, 6000))
        case 1:
            return filtered(mix, rng.uniform(200, 600), 7900)
        case 2:
            return np.clip(mix, -0.08, 0.08)
        case 3:
            narrow = soxr.resample(mix, RATE, 8000).clip(-1, 1)
            steps = np.round(127 * np.log1p(255 * abs(narrow)) / np.log(256))
            return soxr.resample(np.sign(narrow) * (256 ** (steps / 127) - 1) / 255, 8000, RATE).astype("f4")
    return mix


def electronic(rng):
    """A siren, an alarm or a tune of beeps. The recordings that may be used hold none."""
    time = np.arange(LONGEST_SECONDS * RATE) / RATE
    phase = (time * np.exp(rng.uniform(-2.2, 1.6)) + rng.random()) % 1
    shape = (phase, abs(2 * phase - 1), phase > 0.5, np.sin(np.pi * phase), 0 * phase)[rng.integers(5)]
    hertz = np.exp(rng.uniform(np.log(400), np.log(rng.choice([1000, 3200])))) * (1 + rng.uniform(0.05, 1.2) * shape)
    angle, slope, step = 2 * np.pi * np.cumsum(hertz) / RATE, rng.uniform(0.5, 2.5), rng.integers(1, 3)
    wave = sum(np.sin(n * angle) / n**slope * (n * hertz < 7900) for n in range(1, 9, step))
    return (wave * (time * np.exp(rng.uniform(-0.5, 2)) % 1 < rng.choice([0.5, 1]))).astype("f4")


def chime(rng):
    """A doorbell of a few struck notes, or the buzz of a clapper on a bell."""
    time = np.arange(LONGEST_SECONDS * RATE) / RATE
    pitch, decay = np.exp(rng.uniform(np.log(450), np.log(2500))), rng.uniform(1, 6)
    partials = ((1, 2.76, 5.4), (1, 2, 3, 4), (1, 3, 5), (1, *rng.uniform(1.3, 5, 5)))[rng.integers(4)]
    count, spacing = (rng.integers(15, 40), rng.uniform(0.03, 0.07)) if rng.random() < 0.25 else (rng.integers(1, 6), 0)
    wave = np.zeros(len(time))
    for strike in range(count):
        age = time - strike * (spacing or 0.45)
        hertz = pitch if spacing else pitch * 2 ** (rng.integers(-5, 5) / 12)
        tone = sum(np.sin(2 * np.pi * hertz * n * age) / n**0.7 * (hertz * n < 7900) for n in partials)
        wave += (age > 0) * tone * np.exp(-decay * abs(age))
    return wave.astype("f4")


SYNTHETIC = {"electronic": electronic, "doorbell": chime}


def hear(tagger, takes, programmes, noises, rng):
    """Play the takes in their order, a few to each home. A television with `programmes` is on in many."""
    rows = []
    for first in range(0, len(takes), TAKES_IN_A_HOME):
        rt60, kind = rng.uniform(0.15, 0.8), rng.choice(3, p=(0.35, 0.3, 0.35))
        parts, owners = [np.zeros(6 * RATE, "f4")], [np.full(60, -1)]
        for play, take in enumerate(takes[first:][:TAKES_IN_A_HOME], first):
            samples = excerpt(take.path, rng, LONGEST_SECONDS) if take.path else SYNTHETIC[take.label](rng)
            db = rng.uniform(*(-35, -17) if take.label in DANGERS else (-42, -18))
            samples = at_level(echoing(samples, rng, rt60), db)
            pause = 2 if rng.random() < CROWDED else rng.integers(12, 30)
            ticks, offset = len(samples) // TICK + pause, rng.integers(TICK)
            parts.append(np.pad(samples, (offset, ticks * TICK - len(samples) - offset)))
            owners.append(np.full(ticks, play))
        clean, owner = np.concatenate([*parts, parts[0][:RATE]]), np.concatenate([*owners, owners[0][:10]])
        white = rng.standard_normal(len(clean), "f4")
        hum = sosfilt(butter(1, rng.uniform(60, 600), fs=RATE, output="sos"), white) + 0.015 * white
        mix = clean + at_level(hum, rng.uniform(-62, -46))
        if kind:
            db = rng.uniform(-45, -36) if kind == 1 else rng.uniform(-48, -34)
            start = 2 * RATE  # so that the room's own level is heard first
            mix[start:] += 10 ** (db / 20) * backdrop(
                programmes if kind == 1 else rng.choice(noises, 2), rng, len(mix) - start, rt60
            )
        onsets = OnsetPicker().push(FrontEnd(with_samples=True).push(through_microphone(mix, rng)))
        powers = step_powers(clean)
        for tick, row in zip(
            onsets.ticks - AFTER_TICKS, features(embed(tagger, onsets.windows), onsets.cues), strict=True
        ):
            second = slice(tick - 9, tick + 1)
            play = owner[second][powers[second].argmax()]
            own = np.convolve(powers * (owner == play), np.ones(10))
            share = own[tick] / own.max(initial=1e-20) if play >= 0 else 0
            rows.append((row.astype("f2"), play if share > 1e-3 else -1, share))
    return Heard(*map(np.array, zip(*rows, strict=True)), takes)
