"""What a sound is like, for people: figures to describe it by, and a coarse picture."""

from collections.abc import Mapping
from typing import SupportsFloat

import numpy as np

from audiary_pipeline.arrays import Floats, Ints
from audiary_pipeline.events import Example, Kind, Profile
from audiary_pipeline.features import layout
from audiary_pipeline.features.tables import MEL_HERTZ
from audiary_pipeline.hearing import texture
from audiary_pipeline.hearing.segments import Segments
from audiary_pipeline.levels import decibels
from audiary_pipeline.sounds.memory import Takes
from audiary_pipeline.units import STEP_TICKS, TICKS_PER_SECOND
from audiary_pipeline.vectors import MEL, MEL_WEIGHT, STEPS, TEXTURE, UNITS

EXAMPLE_SEGMENTS = 6  # half seconds in a picture. Higher shows more of a sound, and stores more
EXAMPLE_SECONDS = EXAMPLE_SEGMENTS * STEP_TICKS / TICKS_PER_SECOND
HUM_SECONDS = 300.0  # the least length that is given for a sound that goes on as the background
RANGE_DB = 50.0  # dB from black to white in a picture. Higher shows fainter detail
RUMBLE_HERTZ = 300.0  # Hz under which power counts ever less toward the pitch. Higher describes sounds as higher
# Each pair is the values of a measure at which a figure of the profile is 0 and 1. Only descriptions depend on them.
RIPPLE_DB = 5.0, 25.0  # dB of the sharpest peak in the spectrum, for tonality
HARMONICITY = 0.03, 0.173  # of a frame, for tonality too
SWING_DB = 10.0, 2.0  # dB by which the level varies within a second, for steadiness
MOST_VOICING = 0.38  # the most tonality, of 1, that a moving pitch gives. Higher describes voices as tones


def profile(takes: Takes, calibration_db: float, kind: Kind = Kind.BRIEF) -> Profile:
    """From the takes of one sound, in order of time."""
    vectors = takes["vector"] / np.float32(STEPS)
    mel: Floats = vectors[:, MEL] * UNITS[layout.LOG_MEL] / MEL_WEIGHT
    power = 10 ** (mel / 10)
    # The ear takes little notice of rumble, which in many rooms holds most of the power.
    heard = takes["seconds"] @ (power / power.sum(axis=1, keepdims=True)) / (1 + (RUMBLE_HERTZ / MEL_HERTZ) ** 2)
    ripple_db = np.median(np.abs(np.diff(mel, n=2, axis=1)).max(axis=1))
    # A voice's harmonics move too much to show in the mean spectrum, but each frame has them.
    voicing = _between(np.median(vectors[:, layout.HARMONICITY]) * UNITS[layout.HARMONICITY], HARMONICITY)
    swing_db = np.median(np.exp(vectors[:, MEL.stop + layout.ENERGY] / 2)) * UNITS[layout.ENERGY]
    fill = np.median(vectors[:, TEXTURE.start + texture.FILL]) / texture.FULL
    apart = np.flatnonzero((np.diff(takes["run"]) != 0) | (takes["start"][1:] - takes["end"][:-1] > 1))
    lengths = takes["end"][np.append(apart, -1)] - takes["start"][np.append(0, apart + 1)]
    hum = (takes["spell"] > 0).mean() > 0.5 or not takes["foreground"].any()  # which is sampled, and not heard whole
    return Profile(
        hertz=round(float(MEL_HERTZ[np.searchsorted(np.cumsum(heard), heard.sum() / 2)])),
        tonality=round(max(_between(ripple_db, RIPPLE_DB), min(voicing, MOST_VOICING)), 2),
        steadiness=round(_between(swing_db, SWING_DB) * float(fill), 2),
        seconds=round(max(float(np.median(lengths)), HUM_SECONDS * bool(hum)), 1),
        level=round(decibels(takes["energy"].sum() / takes["seconds"].sum()) + calibration_db, 1),
        kind=kind,
    )


def _between(value: SupportsFloat, ends: tuple[float, float]) -> float:
    return min(max((float(value) - ends[0]) / (ends[1] - ends[0]), 0.0), 1.0)


def pictures(segments: Segments, first: Ints) -> dict[float, bytes]:
    """A spectrogram of the opening of each take that begins at one of these segments, by its start."""
    take = np.searchsorted(first, np.arange(len(segments)), side="right") - 1
    step = np.rint((segments["at"] - segments["at"][first][take]) * TICKS_PER_SECOND / STEP_TICKS).astype(int)
    shown = step < EXAMPLE_SEGMENTS
    power = np.zeros((len(first), EXAMPLE_SEGMENTS, STEP_TICKS * layout.FINE_BANDS), np.float32)
    power[take[shown], step[shown]] = segments["sketch"][shown].reshape(-1, STEP_TICKS * layout.FINE_BANDS)
    steps = np.zeros(len(first), int)
    np.maximum.at(steps, take[shown], step[shown] + 1)
    shade = 1 + 10 * np.log10(power / (power.max(axis=(1, 2), keepdims=True) + layout.FLOOR) + layout.FLOOR) / RANGE_DB
    rows = zip(segments["start"][first].tolist(), np.rint(255 * shade.clip(0, 1)), steps, strict=True)
    return {start: row[:count].astype(np.uint8).tobytes() for start, row, count in rows}


def example(takes: Takes, pictures: Mapping[float, bytes]) -> Example[float] | None:
    """The opening of the take that is most like the sound as a whole, and not one of its shorter ones."""
    if not len(takes := takes[np.isin(takes["start"], list(pictures))]):
        return None
    distances = np.linalg.norm(takes["vector"] - takes["vector"].mean(axis=0), axis=1)
    best = takes[np.where(takes["seconds"] >= np.median(takes["seconds"]), distances, np.inf).argmin()]
    start, end = float(best["start"]), min(float(best["end"]), float(best["start"]) + EXAMPLE_SECONDS)
    return Example(start=round(start, 3), end=round(end, 3), spectrogram=pictures[start])
