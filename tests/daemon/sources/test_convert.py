import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiary.sources.convert import Converter
from support.broadcast import pitch, tone

RATE = 44_100
random = np.random.default_rng(0)
CLEAN = np.concatenate([np.zeros(RATE // 3), random.normal(0, 0.1, RATE)]).astype(np.float32)
HISS = random.normal(0, 1e-4, len(CLEAN)) * (CLEAN != 0)


def convert(channels, cuts=(), rate=RATE):
    converter = Converter()
    blocks = np.split(np.array(channels), sorted(cuts), axis=1)
    return np.concatenate([*(converter.convert(block, rate) for block in blocks), converter.flush()], axis=1)[0]


@pytest.mark.parametrize(
    "channels",
    [
        [CLEAN, CLEAN],
        [CLEAN, 0 * CLEAN],
        [0 * CLEAN, CLEAN],
        [HISS, CLEAN],
        [CLEAN, -CLEAN],
        [0 * CLEAN, CLEAN, -CLEAN, CLEAN, HISS],
    ],
)
def test_dead_and_inverted_channels_give_the_clean_mono(channels):
    np.testing.assert_allclose(convert(channels), convert([CLEAN]), atol=1e-6)


def test_a_dead_channel_with_an_offset():
    np.testing.assert_allclose(convert([CLEAN, 0 * CLEAN + 0.2])[8000:], convert([CLEAN])[8000:], atol=1e-6)


def test_a_sound_in_one_of_two_live_channels_is_heard():
    left, right = random.normal(0, 0.01, (2, 10 * RATE))
    right[-RATE:] += tone(1, 900, RATE)[:, 0]
    assert pitch(convert([left, right])[-16_000:]) == 900
    assert convert([left, right])[-16_000:].std() > 0.1


def test_a_channel_that_dies_later_stops_counting():
    left = random.normal(0, 0.1, 30 * 16_000).astype(np.float32)
    right = left * (np.arange(len(left)) < 15 * 16_000)
    np.testing.assert_allclose(convert([left, right], rate=16_000)[-16_000:], left[-16_000:], atol=1e-6)


@given(st.lists(st.integers(0, len(CLEAN)), max_size=12))
def test_block_size_changes_nothing(cuts):
    channels = [CLEAN, 0.6 * CLEAN[::-1] - 0.3 * CLEAN]
    np.testing.assert_array_equal(convert(channels, cuts), convert(channels))


def test_nan_and_infinity_do_not_spread():
    broken = CLEAN.copy()
    broken[[5, 50, 500]] = np.nan, np.inf, 3e38
    np.testing.assert_array_equal(convert([broken, CLEAN]), convert([CLEAN, CLEAN]))


@pytest.mark.parametrize(("kind", "scale", "zero"), [("u1", 2**7, 128), ("i2", 2**15, 0), ("i8", 2.0**63, 0)])
def test_integers_are_scaled_to_one(kind, scale, zero):
    wave = np.array([[0, 0.5, -1]])
    np.testing.assert_array_equal(convert((wave * scale + zero).astype(kind), rate=16_000), wave[0])


def test_the_format_may_change_between_blocks():
    converter = Converter()
    parts = [converter.convert(tone(1, 440, rate, n).T, rate) for rate, n in ((48_000, 2), (16_000, 1), (8000, 2))]
    seconds = np.concatenate([tracks[0] for tracks in (*parts, converter.flush())]).reshape(3, 16_000)
    assert [pitch(second) for second in seconds] == [440] * 3
