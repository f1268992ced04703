import numpy as np

from audiary_pipeline.dangers.onsets import AFTER_TICKS, OnsetPicker
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.units import RATE
from support import alarms


def pick(blocks):
    front, picker, rows, ticks = FrontEnd(with_samples=True), OnsetPicker(), [], 0
    for block in blocks:
        pushed = front.push(block)
        rows += [
            (ticks + tick, cues.tobytes(), window) for tick, cues, window in zip(*picker.push(pushed), strict=True)
        ]
        ticks += len(pushed)
    return rows


def test_only_loud_onsets_are_picked_whatever_the_block_sizes():
    rng = np.random.default_rng(0)
    samples = alarms.room_tone(rng, 30)
    for second, level in ((5, 0.05), (12, 0.0002), (20, 0.02)):
        samples[second * RATE :][: RATE // 4] += level * rng.standard_normal(RATE // 4)
    whole, split = pick([samples]), pick(np.split(samples, np.sort(rng.integers(len(samples), size=200))))
    assert [round((tick - AFTER_TICKS) / 10 - 0.7) for tick, *_ in whole] == [5, 20]
    for (tick, cues, window), other in zip(whole, split, strict=True):
        assert (tick, cues) == other[:2]
        assert np.array_equal(window, other[2])
        assert np.array_equal(window, samples[: (tick + 1 - AFTER_TICKS) * RATE // 10][-len(window) :])
