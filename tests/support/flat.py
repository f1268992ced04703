"""A synthesised flat in which a test says what sounds when and where. Every microphone hears it, through walls."""

from datetime import timedelta

import numpy as np
import soundfile

from audiary_pipeline.features.ticks import FrontEnd
from support.happenings import ORIGIN
from support.room import RATE, hiss, sound

ROOMS = ("kitchen", "living", "hall")
GAINS = 1.0, 0.4, 2.0
USUAL = {"kettle": "kitchen", "dog": "living", "doorbell": "hall", "typing": "living"}


def rounds(count, start=4.0, seed=0):
    """Each sound in its usual room, at uneven times."""
    rng, names = np.random.default_rng(seed), list(USUAL)
    starts = start + np.cumsum([0, *rng.uniform(7.5, 11, count - 1)])
    return [(round(at, 1), names[turn % 4], USUAL[names[turn % 4]]) for turn, at in enumerate(starts)]


def flat(seconds, played, *, wall=0.2, lags=(0, 0, 0)):
    """The samples of each room. Each of `played` is a start, a name or samples, and a room."""
    mixes = {}
    for number, (room, gain, lag) in enumerate(zip(ROOMS, GAINS, lags, strict=True)):
        mix = np.resize(np.roll(hiss(), 7 * RATE * number), round(seconds * RATE))
        for seed, (start, what, where) in enumerate(played, 100):
            wave = sound(what, seed=seed % 4) if isinstance(what, str) else what
            part = mix[round((start + lag) * RATE) :][: len(wave)]
            part += wave[: len(part)] * (1 if where == room else wall)
        mixes[room] = (gain * mix).astype(np.float32)
    return mixes


def ticks_of(mixes):
    return np.stack([FrontEnd().push(mix) for mix in mixes.values()], axis=1)


def recorded(folder, mixes, at=0):
    """A folder for each room, with a file that begins this many seconds after ORIGIN."""
    for room, mix in mixes.items():
        (folder / room).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / room / f"{ORIGIN + timedelta(seconds=at):%Y%m%dT%H%M%SZ}.wav", mix, RATE)
    return [folder / room for room in mixes]
