"""Synthetic alarms, beeps that are no alarms, and rooms to hear them in."""

import numpy as np
from scipy.signal import butter, fftconvolve, sosfilt

RATE = 16_000


def wave(hertz, square=True):
    """A tone that follows `hertz`, which has a value for each sample."""
    phase = 2 * np.pi * np.cumsum(hertz) / RATE
    return sum(np.sin(n * phase) / n for n in (range(1, int(7900 / hertz.max()) + 1, 2) if square else [1]))


def beeps(hertz, on, off, count=1, pause=0.0, seconds=20, decay_db=0.0, glide=0.0, square=True):
    """Groups of `count` beeps, with `pause` more after each group. Each beep may fade, and glide by a share."""
    within = np.arange(int(seconds * RATE)) / RATE % (count * (on + off) + pause)
    age = within % (on + off) / on
    sounding = (within < count * (on + off)) & (age < 1)
    return sounding * 10 ** (-decay_db * age / 20) * wave(hertz * (1 + glide * np.minimum(age, 1)), square)


def smoke(hertz=3100, tempo=1.0, pause=1.0, **more):
    return beeps(hertz, 0.5 * tempo, 0.5 * tempo, 3, pause, **more)


def carbon_monoxide(hertz=3100, tempo=1.0, pause=5.0, **more):
    return beeps(hertz, 0.1 * tempo, 0.1 * tempo, 4, pause, **more)


def continuous(hertz=3100, seconds=20):
    return wave(np.full(int(seconds * RATE), float(hertz)))


def sweep(low=2600, high=3600, per_second=4.0, seconds=20, back=False):
    phase = np.arange(int(seconds * RATE)) / RATE * per_second % 1
    return wave(low + (high - low) * (1 - abs(2 * phase - 1) if back else phase))


def in_room(samples, rng, rt60=0.5, direct_db=0.0, cutoff=None):
    """With a tail that falls by 60 dB in `rt60` seconds, and through a door that dulls what is above `cutoff`."""
    time = np.arange(int(rt60 * RATE)) / RATE
    tail = rng.standard_normal(len(time)) * 10 ** (-3 * time / rt60) * (time > 0.003)
    samples = fftconvolve(samples, tail / np.linalg.norm(tail) + 10 ** (direct_db / 20) * (time == 0))
    return sosfilt(butter(2, cutoff, fs=RATE, output="sos"), samples) if cutoff else samples


def at_level(samples, db):
    """Scale so that what lies within 25 dB of the loudest 50 ms has this level."""
    power = (samples[: len(samples) // 800 * 800].reshape(-1, 800) ** 2).mean(axis=1)
    return (samples * 10 ** (db / 20) / np.sqrt(power[power > power.max() * 10**-2.5].mean())).astype(np.float32)


def room_tone(rng, seconds, db=-52):
    white = rng.standard_normal(int(seconds * RATE))
    return at_level(sosfilt(butter(1, 130, fs=RATE, output="sos"), white) + 0.015 * white, db)


def heard(samples, rng, db=-30, start=3.0, over=None):
    """In a quiet room, from `start` on, perhaps over other samples."""
    mix = room_tone(rng, start + len(samples) / RATE + 1)
    mix[int(start * RATE) :][: len(samples)] += at_level(samples, db)
    return mix if over is None else mix + np.resize(over, len(mix))


def guarded(guard, samples, cuts=()):
    """The alerts for samples, or for a row of them for each channel, with their times from the start."""
    from msgspec.structs import replace

    from audiary_pipeline.features.ticks import FrontEnd

    channels, ticks, raised = np.atleast_2d(np.asarray(samples, np.float32)), 0, []
    fronts = [FrontEnd(with_samples=guard.needs_samples) for _ in channels]
    for block in np.split(channels, cuts, axis=1):
        pushed = [front.push(np.ascontiguousarray(row)) for front, row in zip(fronts, block, strict=True)]
        raised += [((ticks + count) / 10, alert) for count, alert in guard.feed(pushed)]
        ticks += len(pushed[0])
    raised += [(ticks / 10, alert) for alert in guard.skip(600)]
    return [replace(alert, time=at, start=at + alert.start) for at, alert in raised]
