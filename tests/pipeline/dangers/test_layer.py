import numpy as np

from audiary_pipeline.dangers.kinds import GLASS, SCREAM
from audiary_pipeline.dangers.layer import DOUBT_MOST, THRESHOLDS, Bouts
from audiary_pipeline.dangers.onsets import AFTER_TICKS, OnsetPicker
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.units import RATE
from support import alarms

BARELY_GLASS = np.array([THRESHOLDS[0] + 0.5, -10])
NEARLY_GLASS = np.array([THRESHOLDS[0] - 0.5, -10])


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


def test_a_bout_of_clatter_asks_for_more_evidence_of_glass_and_only_for_a_while():
    bouts = Bouts()
    assert not any(bouts.judge(NEARLY_GLASS, now) for now in range(0, 40, 5))
    assert bouts.judge(BARELY_GLASS, 45) is None
    assert bouts.judge(np.array([-10, THRESHOLDS[1]]), 50) == SCREAM
    assert bouts.judge(BARELY_GLASS + DOUBT_MOST, 55) == GLASS
    assert bouts.judge(BARELY_GLASS, 200) == GLASS


def test_a_danger_casts_no_doubt_on_the_next():
    bouts = Bouts()
    for now in range(0, 200, 10):
        found = [bouts.judge(odds, now + at) for at, odds in enumerate((NEARLY_GLASS, BARELY_GLASS, NEARLY_GLASS))]
        assert found == [None, GLASS, None]
