import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audiary_pipeline.sounds.clustering import SIZE_POWER, agglomerate, numbered, regroup
from audiary_pipeline.sounds.distances import squared_distances
from audiary_pipeline.sounds.metric import learn_metric
from audiary_pipeline.sounds.takes import UNCLUSTERED

SEEDS = st.integers(0, 10_000)


def blobs(rng, sizes, spread=0.06):
    kind = np.repeat(np.arange(len(sizes)), sizes)
    return (np.eye(32)[kind] * 0.9 + spread * rng.standard_normal((len(kind), 32))).astype(np.float32), kind


def regrouped(points, before, owner=0, recent=True):
    size = len(points)
    return regroup(points, np.ones(size, np.float32), before, np.resize(owner, size), np.resize(recent, size))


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
        return ((x - y) ** 2).sum() * (2 * m * n / (m + n)) ** SIZE_POWER

    while len(groups) > 1:
        cheapest, a, b = min((cost(a, b), a, b) for a in groups for b in groups if a < b)
        if cheapest >= limit:
            break
        groups = [*(it for it in groups if it not in (a, b)), a + b]
    expected = np.array([next(n for n, it in enumerate(groups) if index in it) for index in range(14)])
    assert same_groups(agglomerate(points, weights, limit), expected)


@pytest.mark.parametrize("sizes", [[400], [300, 2], [40, 40, 40, 3]])
def test_a_rare_sound_stays_apart_and_a_common_one_stays_whole(sizes):
    points, kind = blobs(np.random.default_rng(0), sizes)
    assert same_groups(regrouped(points, np.full(len(kind), UNCLUSTERED)), kind)


def test_a_cluster_that_has_swallowed_several_sounds_comes_apart_and_needless_parts_join():
    points, kind = blobs(np.random.default_rng(1), [30, 30, 30])
    assert same_groups(regrouped(points, np.zeros(90, np.int64)), kind)
    assert same_groups(regrouped(points, 2 * kind + np.arange(90) % 2), kind)


def test_what_is_owned_by_two_or_is_not_being_heard_is_never_joined():
    points, _ = blobs(np.random.default_rng(2), [40])
    halves = np.arange(40) % 2
    assert same_groups(regrouped(points, halves, owner=halves + 1), halves)
    assert same_groups(regrouped(points, halves, recent=False), halves)


@pytest.mark.parametrize("width", [1, 3, 4, 7, 30])
def test_distances_are_exact_at_any_width(width):
    points, others = np.random.default_rng(width).standard_normal((2, 50, width)).astype(np.float32)
    squared = ((points[:, None] - others) ** 2).sum(axis=2)
    assert squared_distances(points, others) == pytest.approx(squared, abs=1e-4)


def test_bouts_show_the_metric_what_does_not_matter():
    """Sounds differ a little in a few values, and each take differs much in the others, as by where it was made."""
    rng = np.random.default_rng(3)
    kind = np.repeat(np.tile(np.arange(6), 5), 20)
    vectors = rng.standard_normal((600, 40)) * np.where(np.arange(40) < 6, 0.3, 1.5)
    vectors[np.arange(600), kind] += 2.5
    start = 4.0 * np.arange(600) + 200 * (np.arange(600) // 20)
    vectors, ones = vectors.astype(np.float32), np.ones(600, np.float32)
    metric = learn_metric(vectors, ones, start, np.arange(600), np.zeros((40, 40), np.float32))

    def nearest_is_alike(points):
        return np.mean(kind[(squared_distances(points, points) + 1e6 * np.eye(600)).argmin(axis=1)] == numbered(kind))

    assert nearest_is_alike(vectors) < 0.6 < 0.9 < nearest_is_alike(metric.points(vectors))
