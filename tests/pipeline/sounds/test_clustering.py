import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audiary_pipeline.sounds.clustering import regroup, ward
from audiary_pipeline.sounds.memory import UNCLUSTERED

SEEDS = st.integers(0, 10_000)


def blobs(rng, sizes, spread=0.06):
    kind = np.repeat(np.arange(len(sizes)), sizes)
    return (np.eye(32)[kind] * 0.9 + spread * rng.standard_normal((len(kind), 32))).astype(np.float32), kind


def regrouped(points, before, owner=0):
    size = len(points)
    return regroup(points, np.ones(size, np.float32), before, np.resize(owner, size), np.zeros(size, bool))


def same_groups(a, b):
    return np.array_equal(a[:, None] == a, b[:, None] == b)


@settings(max_examples=25, deadline=None)
@given(SEEDS, st.floats(0.2, 3))
def test_agglomeration_equals_the_plain_definition(seed, limit):
    rng = np.random.default_rng(seed)
    points, weights = rng.standard_normal((14, 3)).astype(np.float32), rng.uniform(0.3, 2, 14)
    groups = [[index] for index in range(14)]

    def cost(a, b):
        (x, m), (y, n) = ((np.average(points[it], 0, weights[it]), weights[it].sum()) for it in (a, b))
        return ((x - y) ** 2).sum() * m * n / (m + n)

    while len(groups) > 1:
        cheapest, a, b = min((cost(a, b), a, b) for a in groups for b in groups if a < b)
        if cheapest >= limit:
            break
        groups = [*(it for it in groups if it not in (a, b)), a + b]
    expected = np.array([next(n for n, it in enumerate(groups) if index in it) for index in range(14)])
    assert same_groups(ward(points, weights, limit), expected)


@pytest.mark.parametrize("sizes", [[400], [300, 2], [40, 40, 40, 3]])
def test_a_rare_sound_stays_apart_and_a_common_one_stays_whole(sizes):
    points, kind = blobs(np.random.default_rng(0), sizes)
    assert same_groups(regrouped(points, np.full(len(kind), UNCLUSTERED)), kind)


def with_new_takes(before):
    return np.where(np.arange(len(before)) % 5, before, UNCLUSTERED)


def test_a_cluster_that_has_swallowed_several_sounds_comes_apart_and_needless_parts_join():
    points, kind = blobs(np.random.default_rng(1), [30, 30, 30])
    assert same_groups(regrouped(points, with_new_takes(0 * kind)), kind)
    assert same_groups(regrouped(points, with_new_takes(2 * kind + np.arange(90) % 2)), kind)


def test_what_is_owned_by_two_is_never_joined():
    points, _ = blobs(np.random.default_rng(2), [40])
    halves = np.arange(40) % 2
    assert same_groups(regrouped(points, halves, owner=halves + 1), halves)
