from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import rel_entr

from audiary_pipeline.papers import coclustering
from audiary_pipeline.papers.coclustering import approximation, bic, cocluster, cocluster_by_bic, mutual_information

counts = st.integers(1, 6)


@st.composite
def any_tables(draw):
    """Dense to nearly empty, so that some have rows and columns of zeros."""
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    table = rng.random((draw(st.integers(2, 30)), draw(st.integers(2, 12))))
    table *= rng.random(table.shape) < draw(st.sampled_from([0.1, 0.4, 1]))
    table[0, 0] = 1
    return table


def planted(categories, groups, seed=0):
    rng = np.random.default_rng(seed)
    rows, columns = np.arange(60) % categories, np.arange(24) % groups
    return rng.poisson(np.where(rows[:, None] == columns % categories, 6, 0.2)).astype(float), rows, columns


def clusters(labels):
    return sorted(np.flatnonzero(labels == label).tolist() for label in np.unique(labels))


def divergence(table, rows, columns):
    return rel_entr(table / table.sum(), approximation(table, rows, columns)).sum() / np.log(2)


def test_figure_2_scenes_with_either_of_two_effects_that_go_together_are_one_category():
    # Gun-shot, explosion, cheer, laughter. Each pair of scenes is mostly one effect, with a little of its partner.
    table = np.repeat([[0.8, 0.2, 0, 0], [0, 0, 0.8, 0.2], [0.2, 0.8, 0, 0], [0, 0, 0.2, 0.8]], 2, axis=0)
    for result in cocluster(table, 2, 2), cocluster_by_bic(table):
        assert clusters(result.rows) == [[0, 1, 4, 5], [2, 3, 6, 7]]
        assert clusters(result.columns) == [[0, 1], [2, 3]]


def test_the_worked_example_of_dhillon_mallela_and_modha():
    table = np.array([[5, 5, 5, 0, 0, 0]] * 2 + [[0, 0, 0, 5, 5, 5]] * 2 + [[4, 4, 0, 4, 4, 4], [4, 4, 4, 0, 4, 4]])
    result = cocluster(table, 3, 2)
    assert clusters(result.rows) == [[0, 1], [2, 3], [4, 5]]
    assert clusters(result.columns) == [[0, 1, 2], [3, 4, 5]]
    q = approximation(table, result.rows, result.columns)
    np.testing.assert_allclose(q[[0, 4]], [[0.054, 0.054, 0.042, 0, 0, 0], [0.036, 0.036, 0.028, 0.028, 0.036, 0.036]])


def test_information_is_in_bits():
    assert mutual_information(np.eye(8)) == pytest.approx(3)
    assert mutual_information(np.outer([1, 2, 3], [4, 5])) == pytest.approx(0)


@given(any_tables(), counts, counts)
def test_the_loss_never_rises_and_is_the_divergence_of_equation_10(table, categories, groups):
    result = cocluster(table, categories, groups)
    assert np.all(np.diff(result.losses) <= 1e-10)
    assert result.losses[-1] == pytest.approx(divergence(table, result.rows, result.columns), abs=1e-9)
    assert set(result.rows) <= set(range(categories))
    assert set(result.columns) <= set(range(groups))


@given(any_tables(), counts, counts, st.integers(0, 100))
def test_a_warm_start_is_never_made_worse_nor_changed_in_place(table, categories, groups, seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.integers(categories, size=len(table)), rng.integers(groups, size=len(table.T))
    before = rows.copy()
    result = cocluster(table, categories, groups, rows=rows, columns=columns)
    assert np.array_equal(rows, before)
    assert result.losses[0] <= divergence(table, rows, columns) + 1e-9


@given(any_tables(), st.integers(0, 100))
def test_any_starting_labels_end_in_range(table, seed):
    rng = np.random.default_rng(seed)
    rows, columns = (rng.integers(-1, 9, size) for size in table.shape)
    result = cocluster(table, 2, 2, rows=rows, columns=columns)
    assert {*result.rows, *result.columns} <= {0, 1}
    assert result.losses[-1] == pytest.approx(divergence(table, result.rows, result.columns), abs=1e-9)


def test_a_warm_start_keeps_its_numbers_and_places_new_items():
    table, rows, columns = planted(4, 4)
    rows, columns = 3 - rows, (columns + 1) % 4
    known_rows, known_columns = np.append(rows[:-9], [-1] * 9), np.append(columns[:-3], [-1] * 3)
    result = cocluster(table, 4, 4, rows=known_rows, columns=known_columns)
    assert np.array_equal(result.rows, rows)
    assert np.array_equal(result.columns, columns)


def test_local_search_escapes_where_equation_13_is_stuck():
    # The middle row is infinitely far from the last, which has a zero where it has none.
    table = np.array([[0.1, 0.9, 0], [0, 0.9, 0.1], [0, 0.1, 0.9]])
    result = cocluster(table, 2, 3, rows=np.array([0, 1, 1]), columns=np.arange(3))
    assert clusters(result.rows) == [[0, 1], [2]]


def test_a_warm_start_with_one_more_category_splits_the_mixed_one():
    table, rows, columns = planted(3, 3)
    assert clusters(cocluster(table, 3, 3, rows=np.minimum(rows, 1), columns=columns).rows) == clusters(rows)


@given(any_tables())
def test_more_starts_are_repeatable_and_no_worse(table):
    result = cocluster(table, 3, 3, starts=4, seed=7)
    assert result.kept >= cocluster(table, 3, 3).kept
    assert np.array_equal(result.rows, cocluster(table, 3, 3, starts=4, seed=7).rows)


@pytest.mark.parametrize("count", [2, 3, 4, 6])
def test_bic_finds_planted_counts(count):
    table, rows, columns = planted(count, count)
    result = cocluster_by_bic(table)
    assert clusters(result.rows) == clusters(rows)
    assert clusters(result.columns) == clusters(columns)


def test_bic_is_equation_16():
    result = coclustering.Coclustering(np.zeros(8, int), np.zeros(4, int), 2.0, np.array([1.5]))
    assert bic(result, 3, 2) == pytest.approx(32 * np.log(0.25) - (4 * 3 * np.log(8) + 8 * 2 * np.log(4)) / 2)


@given(any_tables(), st.sampled_from([1, 10]))
def test_the_search_skips_no_winner(table, weight):
    tried = product(range(1, min(len(table), 4) + 1), range(1, min(len(table.T), 4) + 1))
    best = max(tried, key=lambda pair: bic(cocluster(table, *pair), *pair, weight=weight))
    found = cocluster_by_bic(table, categories=range(1, 5), groups=range(1, 5), weight=weight)
    assert found.kept == pytest.approx(cocluster(table, *best).kept)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (1, 1), (1, 4), (4, 1), (5, 4)])
@pytest.mark.parametrize("value", [0, 0.3])
def test_a_table_with_no_information_is_one_category_and_one_group(shape, value):
    for result in cocluster_by_bic(np.full(shape, value)), cocluster(np.full(shape, value), 3, 3):
        assert result.rows.tolist() == [0] * shape[0]
        assert result.columns.tolist() == [0] * shape[1]
        assert result.kept == pytest.approx(0)


def test_rows_and_columns_of_zeros_join_the_heaviest_cluster():
    result = cocluster(np.diag([1, 0, 5.0]), 3, 3)
    assert clusters(result.rows) == clusters(result.columns) == [[0], [1, 2]]


def test_bad_arguments_are_named():
    with pytest.raises(ValueError, match="at least one"):
        cocluster(np.eye(3), 0, 2)
    with pytest.raises(ValueError, match="2 starting labels for 3 items"):
        cocluster(np.eye(3), 2, 2, rows=np.array([0, 1]))
