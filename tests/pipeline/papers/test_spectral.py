from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from audiary_pipeline.papers import spectral
from audiary_pipeline.papers.kmeans import cosine_kmeans, far_apart, unit_rows

seeds = st.integers(0, 10_000)
label_rows = st.lists(st.integers(-1, 2), max_size=30).map(lambda labels: np.array(labels, int))


def blobs(centres, spreads, size=20, seed=0):
    truth = np.repeat(np.arange(len(centres)), size)
    noise = np.random.default_rng(seed).normal(size=(len(truth), 12))
    centres = np.pad(np.array(centres, float), ((0, 0), (0, 12 - len(centres[0]))))
    return centres[truth] + noise * np.array(spreads)[truth, None], truth


def same_partition(found, truth):
    return np.array_equal(found[:, None] == found, truth[:, None] == truth)


@pytest.mark.parametrize("seed", range(5))
def test_figure_3_clusters_of_unequal_density_need_local_scales(seed):
    # Music and music with applause are dense and close; speech is sparse. Each lasts 10 s.
    points, truth = blobs([[0, 0], [1.2, 0], [0, 12]], [0.1, 0.1, 1], seed=seed)
    assert same_partition(spectral.spectral_clustering(points), truth)
    assert spectral.spectral_clustering(points, affinity=spectral.uniform_affinity).max() + 1 == 2


@given(seeds, st.integers(7, 300))
def test_affinities_follow_their_equations(seed, count):
    points = np.random.default_rng(seed).normal(size=(count, 8))
    distances = cdist(points, points)
    scales = np.sort(distances)[:, 1:6].mean(axis=1)
    local = np.exp(-(distances**2) / (2 * np.outer(scales, scales))) - np.eye(count)
    uniform = np.exp(-(distances**2) / (2 * distances[distances > 0].mean() ** 2)) - np.eye(count)
    np.testing.assert_allclose(spectral.local_affinity(points), local, atol=1e-9)
    np.testing.assert_allclose(spectral.uniform_affinity(points), uniform, atol=1e-9)


@given(seeds, st.sampled_from([1e-4, 1, 1e4]))
def test_local_affinity_ignores_units_and_offset_and_keeps_float32(seed, unit):
    points = np.random.default_rng(seed).normal(size=(30, 4))
    moved = spectral.local_affinity(np.float32((points + 1000) * unit))
    assert moved.dtype == np.float32
    np.testing.assert_allclose(moved, spectral.local_affinity(points), atol=1e-3)


def test_embedding_has_a_one_for_each_component_and_leaves_its_input():
    affinity = np.pad(np.kron(np.eye(3), 1 - np.eye(4)), (0, 1))  # three cliques and a point with no links
    before = affinity.copy()
    values, vectors = spectral.spectral_embedding(affinity, 5)
    np.testing.assert_allclose(values, [1, 1, 1, 0, -1 / 3], atol=1e-9)
    assert vectors.shape == (13, 5)
    assert np.array_equal(affinity, before)


@pytest.mark.parametrize("spread", [0, 0.05, 0.4])
def test_iterating_finds_the_exact_eigenvalues_even_when_they_repeat(spread):
    points, truth = blobs(np.eye(12) * 3, [spread] * 12, size=70)
    assert len(points) > spectral.EXACT_ROWS
    affinity = spectral.local_affinity(np.float32(points))
    values, vectors = spectral.spectral_embedding(affinity, 21, overwrite=True)
    np.testing.assert_allclose(values, np.linalg.eigvalsh(affinity)[::-1][:21], atol=1e-3)
    np.testing.assert_allclose(vectors.T @ vectors, np.eye(21), atol=1e-3)
    assert same_partition(cosine_kmeans(vectors[:, :12], 12), truth)


@pytest.mark.parametrize(
    ("values", "limits", "count"),
    [
        ([1, 0.99, 0.97, 0.4, 0.3], {}, 3),
        ([1, 0.99, 0.97, 0.4, 0.3], {"most": 2}, 2),
        ([1, 0.3, 0.28, 0.2], {"fewest": 1}, 1),
        ([1, 0.3, 0.28, 0.2], {}, 3),
        ([1, 0.9, 0.1, 0.01, -0.01, -0.1], {}, 2),
        ([1, -0.5, -0.5], {}, 1),
        ([], {}, 1),
    ],
)
def test_eigengap(values, limits, count):
    assert spectral.eigengap(np.array(values), **limits) == count


def test_recursion_splits_what_the_first_pass_left_together():
    points, truth = blobs([[0, 0], [0, 12], [100, 0], [100, 12]], [1] * 4, size=40)
    assert spectral.spectral_clustering(points, most=2).max() == 1
    assert same_partition(spectral.recursive_clustering(points, most=2), truth)


@pytest.mark.parametrize("cluster", [spectral.spectral_clustering, spectral.recursive_clustering])
@pytest.mark.parametrize("affinity", [spectral.local_affinity, spectral.uniform_affinity])
@pytest.mark.parametrize("count", [0, 1, 2, 50])
def test_identical_points_are_one_cluster(cluster, affinity, count):
    assert cluster(np.full((count, 3), 0.1, np.float32), affinity=affinity).tolist() == [0] * count


@given(seeds, st.integers(1, 60))
def test_labels_are_repeatable_and_have_no_holes(seed, count):
    points = np.random.default_rng(seed).integers(3, size=(count, 2)).astype(np.float32)  # with many copies
    labels = spectral.recursive_clustering(points, seed=seed)
    assert np.bincount(labels).all()
    assert np.array_equal(labels, spectral.recursive_clustering(points, seed=seed))


def test_kmeans_starts_from_orthogonal_rows():
    units = unit_rows(np.array([[1, 0, 0], [1, 0.1, 0], [1, 1, 1], [0, 1, 0], [0, 0, 1.0]]))
    assert far_apart(units, 3, first=0).tolist() == [0, 3, 4]
    assert far_apart(units, 2, first=0, weights=np.array([1, 1, 9, 1, 1.0])).tolist() == [0, 2]


@given(seeds)
def test_kmeans_goes_by_direction_alone(seed):
    points, truth = blobs(np.eye(4), [0.05] * 4, seed=seed)
    lengths = np.random.default_rng(seed).uniform(0.01, 100, (len(points), 1))
    assert same_partition(cosine_kmeans(points * lengths, 4, seed=seed), truth)


def test_a_heavy_row_pulls_its_centre_away_from_the_others():
    angles = np.radians([0, 40, 60, 90])
    points = np.column_stack([np.cos(angles), np.sin(angles)])
    assert same_partition(cosine_kmeans(points, 2), np.array([0, 0, 1, 1]))
    assert same_partition(cosine_kmeans(points, 2, weights=np.array([99, 1, 99, 1.0])), np.array([0, 1, 1, 1]))


def test_kmeans_with_more_centres_than_directions():
    assert cosine_kmeans(np.zeros((3, 2)), 5).tolist() == [0, 0, 0]
    assert sorted(cosine_kmeans(np.eye(2), 5)) == [0, 1]


@pytest.mark.parametrize(
    ("before", "after"),
    [("AABAA", "AAAAA"), ("AABBAA", "AABBAA"), ("AABCC", "AABCC"), ("ABABA", "AAAAA"), ("BA", "BA"), ("", "")],
)
def test_smoothing(before, after):
    assert bytes(spectral.smooth_labels(np.frombuffer(before.encode(), np.uint8))).decode() == after


@given(label_rows)
def test_smoothing_leaves_no_lone_label(labels):
    smooth = spectral.smooth_labels(labels)
    assert not np.any((smooth[:-2] == smooth[2:]) & (smooth[1:-1] != smooth[2:]))


@given(label_rows)
def test_runs_rebuild_the_labels(labels):
    first, stop, sound = spectral.label_runs(labels)
    assert sound.tolist() == [label for label, _ in groupby(labels)]
    assert np.array_equal(np.repeat(sound, stop - first), labels)
