import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiary_pipeline.features.layout import A_POWER, PEAK, WIDTH
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.levels import LevelMeter
from audiary_pipeline.units import RATE


def ticks_of(powers, peaks=0.5):
    ticks = np.zeros((len(powers), WIDTH), np.float32)
    ticks[:, A_POWER], ticks[:, PEAK] = powers, peaks
    return ticks


def spans(levels):
    return [(level.time, level.seconds) for level in levels]


@pytest.mark.parametrize(("hertz", "weighting"), [(250, -8.6), (1000, 0.0), (4000, 1.0)])
def test_a_sine_reads_as_the_standard_says(hertz, weighting):
    sine = 0.1 * np.sin(2 * np.pi * hertz * np.arange(RATE + 200) / RATE)
    [level] = LevelMeter(1, 100).push(FrontEnd().push(sine.astype(np.float32)), 0.0)
    assert level.leq == pytest.approx(100 - 23.01 + weighting, abs=0.15)
    assert level.peak == 80


def test_powers_are_averaged_and_not_decibels():
    [level] = LevelMeter(1, 0).push(ticks_of([1] + [0] * 9, [0.1] * 9 + [1]), 0.0)
    assert (level.leq, level.peak) == (-10, 0)


def test_silence_reads_the_floor():
    [level] = LevelMeter(1, 0).push(ticks_of([0] * 10, 0), 0.0)
    assert (level.leq, level.peak) == (-140, -140)


@pytest.mark.parametrize("flushed", [True, False])
def test_a_gap_cuts_periods_short_and_keeps_the_grid(flushed):
    meter = LevelMeter(1, 0)
    levels = meter.push(ticks_of([1] * 13), 0.0) + (meter.flush() if flushed else [])
    levels += meter.push(ticks_of([0.01] * 17), 5.6) + meter.flush() + meter.flush()
    assert spans(levels) == [(0, 1), (1, 0.3), (5.6, 0.4), (6, 1), (7, 0.3)]
    assert [level.leq for level in levels] == [0, 0, -20, -20, -20]


@given(st.lists(st.integers(0, 200)), st.sampled_from([0.0, 12.3456875, 3e8 + 0.0125]))
def test_block_sizes_never_change_the_levels(cuts, start):
    ticks = ticks_of(*np.random.default_rng(0).random((2, 200)))
    whole, split = LevelMeter(3, 0), LevelMeter(3, 0)
    levels = []
    for first, last in itertools.pairwise([0, *sorted(cuts), 200]):
        levels += split.push(ticks[first:last], start + first / 10)
    assert levels + split.flush() == whole.push(ticks, start) + whole.flush()
