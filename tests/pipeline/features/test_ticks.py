import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from audiary_pipeline.features import layout
from audiary_pipeline.features.ticks import FrontEnd
from audiary_pipeline.units import TICK
from support.feature_oracle import describe, varied

SAMPLES = varied(7)


def ticks_of(*blocks, front=None):
    front = front or FrontEnd()
    return np.concatenate([*map(front.push, blocks), front.flush()])


def test_a_tick_sums_up_its_eight_frames():
    samples = SAMPLES[: 40 * TICK + 200]
    values, mel, weighted = (part.reshape(40, 8, -1) for part in describe(samples))
    ticks = FrontEnd().push(samples)
    assert ticks.dtype == np.float32
    assert_allclose(ticks[:, layout.MEAN], values.mean(axis=1), rtol=1e-4, atol=2e-4)
    assert_allclose(ticks[:, layout.VARIANCE], values.var(axis=1), rtol=1e-3, atol=1e-6)
    assert_allclose(ticks[:, layout.POWER], mel.mean(axis=1), rtol=1e-4)
    assert_allclose(ticks[:, layout.A_POWER], weighted.mean(axis=(1, 2)), rtol=1e-4)
    assert_array_equal(ticks[:, layout.PEAK], np.abs(samples[:-200]).reshape(40, TICK).max(axis=1))


@given(st.lists(st.integers(0, len(SAMPLES)), max_size=60))
def test_block_sizes_never_change_a_bit(cuts):
    assert_array_equal(ticks_of(*np.split(SAMPLES, sorted(cuts))), ticks_of(SAMPLES))


def test_a_tick_comes_with_the_sample_that_completes_it():
    front = FrontEnd()
    assert [at + 1 for at in range(4000) if len(front.push(SAMPLES[at : at + 1]))] == [1800, 3400]


@pytest.mark.parametrize("length", [0, 1, 1599, 1600, 1799, 1800, 3199, 3200, 51_200, 51_400, 52_800])
def test_flush_completes_the_whole_ticks_and_starts_afresh(length):
    front = FrontEnd()
    assert ticks_of(SAMPLES[:length], front=front).shape == (length // TICK, layout.WIDTH)
    assert_array_equal(ticks_of(SAMPLES[:5000], front=front), ticks_of(SAMPLES[:5000]))


def test_any_float_array_will_do():
    column = np.column_stack([SAMPLES, SAMPLES]).astype(np.float64)[:, 0]
    column.flags.writeable = False
    assert_array_equal(ticks_of(column), ticks_of(SAMPLES))


@pytest.mark.parametrize("decibels", [-60, 90])
def test_gain_moves_only_the_levels(decibels):
    shift = np.zeros(layout.VALUES)
    shift[layout.ENERGY] = shift[layout.LOG_MEL] = decibels
    shift[layout.MFCC.start] = decibels * np.sqrt(40)
    scaled = ticks_of(SAMPLES * np.float32(10 ** (decibels / 20)))
    assert_allclose(scaled[:, layout.MEAN] - shift, ticks_of(SAMPLES)[:, layout.MEAN], rtol=1e-4, atol=1e-3)


@pytest.mark.parametrize("offset", [0.4, -3.0])
def test_an_offset_changes_only_the_peak(offset):
    plain, shifted = ticks_of(SAMPLES), ticks_of(SAMPLES + np.float32(offset))
    assert_allclose(shifted[:, : layout.POWER.start], plain[:, : layout.POWER.start], rtol=1e-3, atol=1e-3)
    assert_allclose(shifted[:, layout.POWER.start : layout.PEAK], plain[:, layout.POWER.start : layout.PEAK], rtol=1e-3)


@pytest.mark.parametrize("value", [0, 0.3, 1e-40, np.nan, np.inf, -np.inf, 3e38])
def test_a_constant_is_silence(value):
    expected = np.zeros((3, layout.PEAK))
    expected[:, layout.ENERGY] = expected[:, layout.LOG_MEL] = -140
    expected[:, layout.MFCC.start] = -140 * np.sqrt(40)
    ticks = ticks_of(np.full(3 * TICK, value, np.float32))
    assert_allclose(ticks[:, : layout.PEAK], expected, atol=1e-3)
    assert np.isfinite(ticks).all()


@given(
    st.lists(st.floats(width=32) | st.sampled_from([np.nan, np.inf, -np.inf, 3e38, -3e38, 1, -1, 0]), min_size=1),
    st.integers(1, 2 * TICK),
)
def test_bad_samples_reach_no_further_than_the_next_frames(pattern, length):
    samples = SAMPLES[: 8 * TICK].copy()
    samples[2 * TICK : 2 * TICK + length] = np.resize(np.float32(pattern), length)
    ticks = ticks_of(samples)
    assert np.isfinite(ticks).all()
    # The tones are left out, since they remember what is steady.
    assert_array_equal(ticks[5:, : layout.TONES.start], ticks_of(SAMPLES[: 8 * TICK])[5:, : layout.TONES.start])


@pytest.mark.parametrize(
    ("module", "heavy"), [("features.ticks", {"librosa", "scipy.signal"}), ("levels", {"numba", "scipy"})]
)
def test_imports_stay_light(module, heavy):
    code = f"import sys, audiary_pipeline.{module}; print(*sys.modules)"
    assert not heavy & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
