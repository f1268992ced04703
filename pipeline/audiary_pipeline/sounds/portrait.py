"""What a sound is like, for people: figures to describe it by, and a coarse picture."""

import numpy as np

from audiary_pipeline.arrays import Floats
from audiary_pipeline.events import Example, Profile
from audiary_pipeline.features import layout
from audiary_pipeline.features.tables import MEL_HERTZ
from audiary_pipeline.hearing.segments import SKETCH_BANDS, UNITS, Segments
from audiary_pipeline.levels import decibels
from audiary_pipeline.units import STEP_TICKS, TICKS_PER_SECOND

EXAMPLE_SEGMENTS = 6
RANGE_DB = 50.0
MOST_VOICING = 0.38  # only a pitch that is held gives more tonality


def _stretches(segments: Segments) -> list[Segments]:
    apart = (np.diff(segments["run"]) != 0) | (segments["start"][1:] - segments["end"][:-1] > 1)
    return np.split(segments, np.flatnonzero(apart) + 1)


def profile(segments: Segments, calibration_db: float) -> Profile:
    """From the segments of one sound, in order of time."""
    values = segments["acoustic"]
    mel: Floats = values[:, layout.LOG_MEL] * UNITS[layout.LOG_MEL]
    power = 10 ** (mel / 10)
    # The ear takes little notice of rumble, which in many rooms holds most of the power.
    heard = (power / power.sum(axis=1, keepdims=True)).mean(axis=0) / (1 + (300 / MEL_HERTZ) ** 2)
    ripple_db = np.median(np.abs(np.diff(mel, n=2, axis=1)).max(axis=1))
    # A voice's harmonics move too much to show in the mean spectrum, but each frame has them.
    voicing = 7 * (np.median(values[:, layout.HARMONICITY]) * UNITS[layout.HARMONICITY] - 0.03)
    swing_db = np.median(np.exp(values[:, layout.VALUES + layout.ENERGY] / 2)) * UNITS[layout.ENERGY]
    lengths = [stretch["end"][-1] - stretch["start"][0] for stretch in _stretches(segments)]
    mean_power = segments["energy"].sum() / (segments["end"] - segments["start"]).sum()
    return Profile(
        hertz=round(float(MEL_HERTZ[np.searchsorted(np.cumsum(heard), heard.sum() / 2)])),
        tonality=round(float(np.clip(max((ripple_db - 5) / 20, min(voicing, MOST_VOICING)), 0, 1)), 2),
        steadiness=round(float(np.clip((10 - swing_db) / 8, 0, 1) * np.median(segments["fill"])), 2),
        seconds=round(float(np.median(lengths)), 1),
        level=round(decibels(mean_power) + calibration_db, 1),
    )


def example(segments: Segments) -> Example[float]:
    """The start of the stretch that is most like the sound as a whole, and not one of its shorter ones."""
    stretches, centre = _stretches(segments), segments["acoustic"].mean(axis=0)
    usual = np.median([len(stretch) for stretch in stretches])
    best = min(
        (stretch for stretch in stretches if len(stretch) >= usual),
        key=lambda stretch: float(np.linalg.norm(stretch["acoustic"].mean(axis=0) - centre)),
    )
    step = np.round((best["at"] - best["at"][0]) * TICKS_PER_SECOND / STEP_TICKS).astype(int)
    best, step = best[step < EXAMPLE_SEGMENTS], step[step < EXAMPLE_SEGMENTS]
    power = np.zeros((step[-1] + 1, STEP_TICKS, SKETCH_BANDS))
    power[step] = best["sketch"]
    shade = 1 + 10 * np.log10(power / (power.max() + layout.FLOOR) + layout.FLOOR) / RANGE_DB
    return Example(
        start=round(float(best["start"][0]), 3),
        end=round(float(best["end"][-1]), 3),
        spectrogram=np.round(255 * shade.clip(0, 1)).astype(np.uint8).tobytes(),
    )
