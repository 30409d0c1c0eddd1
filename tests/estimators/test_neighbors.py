import numpy as np
import pytest
from random_models import random_ar

import pullback as pb


class Taxicab(pb.Distance):
    tile = 7

    def __init__(self):
        self.measured = 0

    def paired(self, a, b):
        self.measured += len(a)
        return np.abs(a - b).sum(axis=1)


class Straight(pb.Distance):
    def paired(self, a, b):
        return np.linalg.norm(a - b, axis=1)


class Uphill(pb.Distance):
    tile = 5
    symmetric = False

    def paired(self, a, b):
        return np.maximum(b - a, 0).sum(axis=1)


def brute_force(matrix, k):
    indices = np.argsort(matrix, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(matrix, indices, axis=1), indices


@pytest.mark.parametrize("bound", [None, Straight()])
@pytest.mark.parametrize("k", [1, 4, 39])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_neighbours_are_those_of_brute_force_ties_included(rng, bound, k, n_jobs):
    points, queries = rng.integers(0, 4, (40, 3)) * 1.0, rng.integers(0, 4, (9, 3)) * 1.0
    metric = Taxicab()
    metric.lower_bound = bound
    across = np.abs(queries[:, None] - points).sum(axis=2)
    found = pb.nearest_neighbors(queries, points, k, metric, n_jobs)
    np.testing.assert_array_equal(found, brute_force(across, k))
    within = np.abs(points[:, None] - points).sum(axis=2) + np.diag(np.full(40, np.inf))
    found = pb.nearest_neighbors(points, None, k, metric, n_jobs)
    np.testing.assert_array_equal(found, brute_force(within, k))


def test_a_lower_bound_spares_most_measurements(rng):
    metric = Taxicab()
    metric.lower_bound = Straight()
    pb.nearest_neighbors(rng.random((10, 3)), rng.random((1000, 3)), metric=metric)
    assert metric.measured < 100


def test_fisher_neighbours_are_those_of_the_full_matrix(rng):
    models = random_ar(rng, 40, 4, 1)
    matrix = pb.pairwise_distances(models[:8], models[8:])
    distances, indices = pb.nearest_neighbors(models[:8], models[8:], k=3)
    np.testing.assert_array_equal(indices, brute_force(matrix, 3)[1])
    np.testing.assert_allclose(distances, brute_force(matrix, 3)[0])


def test_an_asymmetric_distance_is_measured_both_ways(rng):
    points = rng.random((12, 2))
    expected = np.maximum(points - points[:, None], 0).sum(axis=2)
    np.testing.assert_allclose(pb.pairwise_distances(points, metric=Uphill()), expected)


@pytest.mark.parametrize("k", [0, 5, 1.5])
def test_an_impossible_count_is_refused(rng, k):
    with pytest.raises(pb.InputError, match="neighbours among 4"):
        pb.nearest_neighbors(rng.random((5, 2)), k=k, metric=Straight())


def test_unequal_batches_cannot_be_paired(rng):
    with pytest.raises(pb.InputError, match="got 3 and 4"):
        pb.paired_distances(random_ar(rng, 3, 2, 1), random_ar(rng, 4, 2, 1))


@pytest.mark.parametrize("k", [1, 7])
@pytest.mark.parametrize("among_themselves", [False, True])
@pytest.mark.parametrize("metric", ["fisher", "log_spectral"])
def test_the_tree_finds_what_brute_force_does_among_repeated_models(
    rng, k, among_themselves, metric
):
    models = random_ar(rng, 200, 2, size=0.99)[np.r_[0:200, [0] * 60, 0:60]]
    queries = models if among_themselves else random_ar(rng, 300, 2, size=0.99)
    matrix = pb.pairwise_distances(queries, models, metric)
    if among_themselves:
        np.fill_diagonal(matrix, np.inf)
    distances, indices = pb.nearest_neighbors(
        queries, None if among_themselves else models, k, metric
    )
    np.testing.assert_allclose(distances, brute_force(matrix, k)[0], atol=1e-7)
    np.testing.assert_array_equal(indices, brute_force(matrix, k)[1])
