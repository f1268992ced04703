import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose

from audiary_pipeline.features.layout import DEVIATION, MEAN, SEGMENT_WIDTH, WIDTH
from audiary_pipeline.features.segments import pool, segment_statistics
from audiary_pipeline.features.ticks import FrontEnd
from support.feature_oracle import describe, varied

SAMPLES = varied(3.05)


def test_a_segment_is_the_mean_and_deviation_of_its_frames():
    frames = describe(SAMPLES)[0]
    seconds = np.array([frames[start : start + 80] for start in range(0, 161, 40)])
    segments = segment_statistics(FrontEnd().push(SAMPLES))
    assert_allclose(segments[:, MEAN], seconds.mean(axis=1), rtol=1e-4, atol=2e-4)
    assert_allclose(segments[:, DEVIATION], seconds.std(axis=1), rtol=1e-4, atol=2e-4)


@pytest.mark.parametrize(("ticks", "segments"), [(0, 0), (9, 0), (10, 1), (14, 1), (15, 2)])
def test_only_whole_segments_count(ticks, segments):
    assert segment_statistics(np.zeros((ticks, WIDTH), np.float32)).shape == (segments, SEGMENT_WIDTH)


def test_a_kernel_can_pool_with_weights():
    @njit
    def caller(ticks, weights, out):
        pool(ticks[2:6], weights, out)

    out = np.full(SEGMENT_WIDTH, np.nan, np.float32)
    caller(FrontEnd().push(SAMPLES), np.float32([0.5, 0, 1.5, 1]), out)
    frames = np.repeat(describe(SAMPLES)[0][16:48], np.repeat([1, 0, 3, 2], 8), axis=0)
    assert_allclose(out, np.append(frames.mean(axis=0), frames.std(axis=0)), rtol=1e-4, atol=2e-4)


def test_no_weight_gives_zeros():
    out = np.full(SEGMENT_WIDTH, np.nan, np.float32)
    pool(np.ones((3, WIDTH), np.float32), np.zeros(3, np.float32), out)
    assert not out.any()
