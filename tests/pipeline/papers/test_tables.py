import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from audiary_pipeline.papers import tables


@given(
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 9), st.integers(0, 2)), max_size=20),
    st.lists(st.tuples(st.integers(0, 100), st.integers(0, 40)), max_size=6),
)
def test_time_shares_match_counting_seconds(occurrences, scenes):
    pause, length, sound = np.array(occurrences, int).reshape(-1, 3).T
    scene_start, scene_length = np.array(scenes, int).reshape(-1, 2).T
    end = np.cumsum(pause + length)
    heard = np.zeros((300, 4))
    for first, stop, column in zip(end - length, end, sound, strict=True):
        heard[first:stop, column] = 1
    expected = [heard[first : first + seconds].sum(axis=0) / max(seconds, 1) for first, seconds in scenes]
    table = tables.time_share_table(end - length, end, sound, scene_start, scene_start + scene_length, columns=4)
    np.testing.assert_allclose(table, np.reshape(expected, (-1, 4)))


def test_acoustic_columns_run_from_zero_to_one_and_an_empty_scene_has_no_say():
    features = np.array([[-70, 0.1], [-50, 0.1], [-40, 0.1], [-20, 0.1], [-20, 0.1], [-20, 0.1]])
    table = tables.acoustic_table(features, np.array([0, 2, 3, 6]), np.array([2, 3, 6, 6]))
    assert table.tolist() == [[0, 0], [0.5, 0], [1, 0], [0, 0]]


def test_acoustic_tables_of_no_scene_and_one():
    assert tables.acoustic_table(np.ones((3, 2)), np.zeros(0, int), np.zeros(0, int)).shape == (0, 2)
    assert tables.acoustic_table(np.ones((3, 2)), np.array([0]), np.array([3])).tolist() == [[0, 0]]


def test_effects_are_mean_confidences():
    confidences = np.array([[1, 0], [0.5, 0.5], [0, 0.25]])
    assert tables.effect_table(confidences, np.array([0, 2]), np.array([2, 3])).tolist() == [[0.75, 0.25], [0, 0.25]]


def test_a_joint_distribution_sums_to_one():
    assert tables.joint_distribution(np.array([[1, 3], [0, 4]])).tolist() == [[0.125, 0.375], [0, 0.5]]


@pytest.mark.parametrize("bad", [-1, np.nan, np.inf])
def test_a_table_that_is_no_distribution_is_refused(bad):
    with pytest.raises(ValueError, match="finite values that are not negative"):
        tables.joint_distribution(np.array([[5.0, bad]]))
