import numpy as np
import pytest
import scipy.signal
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from audiary_pipeline.features import layout, tables
from audiary_pipeline.features.frames import FrameFeatures, frame_features
from audiary_pipeline.features.make_banks import make_banks
from audiary_pipeline.units import RATE
from support.feature_oracle import describe, varied

TIME = np.arange(RATE) / RATE
NOISE = np.random.default_rng(0).normal(0, 0.1, RATE)


def typical(samples):
    return np.median(frame_features(samples.astype(np.float32)), axis=0)


def test_the_stored_banks_are_what_librosa_gives():
    made = make_banks()
    assert made.dtype == tables.BANKS.dtype
    for name in made.dtype.names:
        assert_allclose(tables.BANKS[name], made[name], rtol=1e-6, atol=1e-9)


def test_the_features_equal_the_oracles():
    samples = varied(3.05)
    assert_allclose(frame_features(samples), describe(samples)[0][:, :29], rtol=1e-4, atol=2e-4)


@pytest.mark.parametrize("kind", ["speech", "dog", "music", "bed-rain"])
def test_they_do_on_real_recordings(shared, kind):
    samples, _ = soundfile.read(min((shared / "corpus" / kind).glob("*.ogg")), frames=2 * RATE, dtype="float32")
    samples += np.random.default_rng(0).normal(0, 1e-4, len(samples))  # the oracle has no floors for silence
    assert_allclose(frame_features(samples), describe(samples)[0][:, :29], rtol=1e-3, atol=6e-3)


@pytest.mark.parametrize("length", [0, 1, 399, 400, 599, 600, 1799, 1800, 1801, 1999, 2000, 60_000])
def test_there_is_a_row_for_each_whole_frame(length):
    assert frame_features(np.ones(length, np.float32)).shape == (len(range(400, length + 1, 200)), 29)


@given(st.lists(st.integers(0, 20_000)))
def test_block_sizes_never_change_a_bit(cuts):
    samples, stream = varied(1.25), FrameFeatures()
    rows = [stream.push(block) for block in np.split(samples, sorted(cuts))]
    assert_array_equal(np.concatenate([*rows, stream.flush()]), frame_features(samples))


def test_a_sine_has_its_known_values():
    features = typical(np.sin(2 * np.pi * 1000 * TIME + 0.1))
    assert features[layout.ENERGY] == pytest.approx(-3.01, abs=0.01)
    assert features[layout.ZERO_CROSSING_RATE] == pytest.approx(2000 / RATE, abs=0.003)
    assert features[layout.BRIGHTNESS] == pytest.approx(1000, abs=1)
    assert features[layout.BANDWIDTH] < 60
    assert features[layout.BAND_RATIO][2] == pytest.approx(1, abs=1e-3)
    assert features[layout.BAND_FLUX][2] < 1e-3


def test_noise_has_flux_and_no_harmonics():
    features = typical(NOISE)
    assert_allclose(features[layout.BAND_FLUX], 0.6, atol=0.1)
    assert features[layout.HARMONICITY] < 0.04


@pytest.mark.parametrize("pitch", [123, 220, 347, 615, 880])
def test_harmonics_are_prominent(pitch):
    buzz = sum(np.sin(2 * np.pi * pitch * harmonic * TIME) / harmonic for harmonic in range(1, 7))
    assert typical(buzz)[layout.HARMONICITY] > 0.2


def test_rumble_is_less_harmonic_than_a_buzz():
    assert typical(scipy.signal.lfilter([1], [1, -0.99], NOISE))[layout.HARMONICITY] < 0.1
