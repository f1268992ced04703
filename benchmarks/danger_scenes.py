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

TAKES_IN_A_HOME = 16
LONGEST_SECONDS = 3
CROWDED = 0.25  # the share of takes that the next one follows at once, so that a danger need not be followed by quiet
DANGERS = {"glass": 0, "glass-breaking": 0, "scream": 1}  # the row of the weights for each class that is one
# The range of dBFS, by whether the homes are varied and whether the take is a danger.
LEVELS = {(True, True): (-35, -17), (True, False): (-45, -22), (False, True): (-34, -22), (False, False): (-44, -25)}


class Take(NamedTuple):
    label: str
    path: Path | None  # None for a synthetic one
    fold: int = 0


class Heard(NamedTuple):
    """A row for each embedded second, and then one for each time that a take was played."""

    features: np.ndarray
    plays: np.ndarray  # which play it holds, or -1 for the backdrop alone
    shares: np.ndarray  # its energy of that play, against the play's loudest second
    takes: list[Take]  # for each play
    televisions: np.ndarray  # and whether a television was on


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
    return oaconvolve(samples, (rng.uniform(0.2, 1.2) * tail / np.linalg.norm(tail) + (time == 0)).astype("f4"))


def filtered(samples, low, high, order=2):
    return sosfilt(butter(order, (low, high), "bandpass", fs=RATE, output="sos"), samples).astype("f4")


def backdrop(paths, rng, length, rt60):
    parts = []
    while sum(map(len, parts)) < length:
        parts.append(at_level(excerpt(paths[rng.integers(len(paths))], rng, 10), rng.uniform(-2, 2)))
    return at_level(filtered(echoing(np.concatenate(parts), rng, rt60)[:length], 150, 6500), 0)


def through_microphone(mix, rng):
    """Most microphones are good. The others are dull, thin, clipped, or a camera's with G.711."""
    match rng.integers(12):
        case 0:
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
    phase = (time * np.exp(rng.uniform(-2, 2)) + rng.random()) % 1
    shape = (phase, abs(2 * phase - 1), phase > 0.5, np.sin(np.pi * phase), 0 * phase)[rng.integers(5)]
    hertz = np.exp(rng.uniform(np.log(400), np.log(3200))) * (1 + rng.uniform(0.05, 1) * shape)
    angle, slope, step = 2 * np.pi * np.cumsum(hertz) / RATE, rng.uniform(0.5, 2.5), rng.integers(1, 3)
    wave = sum(np.sin(n * angle) / n**slope * (n * hertz < 7900) for n in range(1, 9, step))
    return (wave * (time * np.exp(rng.uniform(-0.5, 2)) % 1 < rng.choice([0.5, 1]))).astype("f4")


def hear(tagger, takes, programmes, noises, rng, *, varied):
    """Play the takes in their order, a few to each home. A television with `programmes` is on in many.

    Unless they are `varied`, homes have the echo and the levels of the yardstick's `flat`, and a good microphone.
    """
    rows, televisions = [], []
    for first in range(0, len(takes), TAKES_IN_A_HOME):
        rt60, kind = (rng.uniform(0.15, 0.7), rng.choice(3, p=(0.4, 0.4, 0.2))) if varied else (0.4, rng.integers(2))
        parts, owners = [np.zeros(6 * RATE, "f4")], [np.full(60, -1)]
        for play, take in enumerate(takes[first:][:TAKES_IN_A_HOME], first):
            samples = excerpt(take.path, rng, LONGEST_SECONDS) if take.path else electronic(rng)
            db = rng.uniform(*LEVELS[varied, take.label in DANGERS])
            samples = at_level(echoing(samples, rng, rt60), db)
            pause = 2 if varied and rng.random() < CROWDED else rng.integers(12, 30)
            ticks, offset = len(samples) // TICK + pause, rng.integers(TICK)
            parts.append(np.pad(samples, (offset, ticks * TICK - len(samples) - offset)))
            owners.append(np.full(ticks, play))
            televisions.append(kind == 1)
        clean, owner = np.concatenate([*parts, parts[0][:RATE]]), np.concatenate([*owners, owners[0][:10]])
        white = rng.standard_normal(len(clean), "f4")
        hum = sosfilt(butter(1, rng.uniform(60, 600), fs=RATE, output="sos"), white) + 0.015 * white
        mix = clean + at_level(hum, rng.uniform(-62, -46) if varied else -52)
        if kind:
            db = -39 if not varied else rng.uniform(-45, -36) if kind == 1 else rng.uniform(-52, -40)
            start = 2 * RATE  # so that the room's own level is heard first
            mix[start:] += 10 ** (db / 20) * backdrop((programmes, noises)[kind - 1], rng, len(mix) - start, rt60)
        onsets = OnsetPicker().push(FrontEnd(with_samples=True).push(through_microphone(mix, rng) if varied else mix))
        powers = step_powers(clean)
        for tick, row in zip(
            onsets.ticks - AFTER_TICKS, features(embed(tagger, onsets.windows), onsets.cues), strict=True
        ):
            second = slice(tick - 9, tick + 1)
            play = owner[second][powers[second].argmax()]
            own = np.convolve(powers * (owner == play), np.ones(10))
            share = own[tick] / own.max(initial=1e-20) if play >= 0 else 0
            rows.append((row.astype("f2"), play if share > 1e-3 else -1, share))
    return Heard(*map(np.array, zip(*rows, strict=True)), takes, np.array(televisions))
