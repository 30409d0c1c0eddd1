import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.stats import multivariate_normal

import pullback as pb
from pullback.shapes.graph.connection import (
    covariant_derivative,
    parallel_transport,
    turning_connection,
)
from pullback.shapes.graph.nodes import Nodes
from pullback.shapes.graph.paths import Links
from pullback.shapes.graph.thumbnails import ThumbnailIndex
from pullback.shapes.metric.kernel_density import KernelDensity
from pullback.shapes.metric.local_metric import LocalMetric
from pullback.shapes.metric.transport import Neighbourhood, laplacian_weights
from pullback.shapes.sobolev import Sobolev

ANGLES = np.linspace(0, 2 * np.pi, 160, endpoint=False)


def rotation(angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def star(angle=0.0):
    """Three arms, turned by `angle`. Point k is the same place on every one."""
    arm = np.array([(1.0, -1.7), (15, -1.5), (15, 1.5)])
    corners = np.concatenate([arm @ rotation(2 * np.pi * k / 3).T for k in range(3)])
    return pb.Shape.from_points(corners).resample(160).transform(rotation(angle))


@pytest.fixture(scope="module")
def turning_stars():
    return pb.ShapeMetric(turning=1.0).fit([[star(angle) for angle in np.arange(0, 1.5, 0.06)]])


def test_search_agrees_with_scipy(rng):
    pairs = np.argwhere(np.triu(rng.random((60, 60)) < 0.06, 1))
    costs = rng.random(len(pairs))
    graph = csr_array((costs, pairs.T.astype(np.int32)), shape=(60, 60))
    apart = dijkstra(graph, directed=False, indices=[3, 8])
    expected = (apart + np.array([[0.4], [0.1]])).min(axis=0)
    links = Links.both_ways(60, pairs, costs)
    paths = links.search([3, 8], [0.4, 0.1])
    np.testing.assert_allclose(paths.costs, np.sort(expected[np.isfinite(expected)]))
    np.testing.assert_allclose(paths.costs, expected[paths.nodes])
    assert len(links.search([3, 8], [0.4, 0.1], limit=1.0).nodes) == (expected <= 1).sum()
    leaving = links.search([3, 8], [0.4, 0.1], exits=(paths.nodes[[5, 9]], [100, 0]))
    assert leaving.nodes.tolist() == paths.nodes[:10].tolist()


def test_lookalikes_are_near_and_of_different_groups():
    index = ThumbnailIndex(
        Nodes.of([star(angle) for angle in np.arange(30) / 30]), np.arange(30) // 5
    )
    assert index.nearest(index.pictures[[11]], 3).tolist() == [[11, 9, 15]]


def test_composed_maps_follow_the_rotation(turning_stars):
    graph = turning_stars.graph_
    near = Neighbourhood.around(graph, graph.nodes[0], np.array([0]))
    assert len(near.paths.nodes) == 25
    for node, positions in zip(near.paths.nodes, near.positions, strict=True):
        landed = graph.nodes[node].interpolate(graph.nodes[node].points, positions)
        assert np.abs(landed - near.node.points @ rotation(0.06 * node).T).max() < 0.2


def test_the_graph_follows_an_arm_that_a_direct_match_loses(turning_stars):
    a, b = star(0.03), star(1.4).transform(3, (50, 20))
    found = turning_stars.correspond(a, b)
    direct = pb.match(a, b, invariance=("translation", "scale"))
    assert np.abs(found.map(a.points) - b.points).max() < 0.15 * b.size
    assert np.abs(direct.map(a.points) - b.points).max() > b.size
    np.testing.assert_allclose(a.points + found.field, found.map(a.points), atol=1e-6)
    assert 0 < found.reliability < turning_stars.correspond(a, star(0.5)).reliability
    same = turning_stars.correspond(a, a)
    assert same.reliability == pytest.approx(1)
    np.testing.assert_allclose(same.field, 0, atol=1e-6)


def test_labels_values_and_vectors_go_along(turning_stars):
    a, b = star(0.03), star(1.4).transform(3)
    found = turning_stars.correspond(a, b)
    parts = np.array(["first", "second", "third"])[np.arange(160) * 3 // 160]
    assert (found.transfer(parts) == parts).mean() > 0.85
    np.testing.assert_allclose(found.transfer(np.cos(ANGLES)), np.cos(ANGLES), atol=0.2)
    push = np.tile([1.0, 0.0], (160, 1))
    np.testing.assert_allclose(found.transport(push), 3 * push @ rotation(1.37).T, atol=0.6)
    with pytest.raises(pb.InputError, match="160 points"):
        found.transfer([1, 2])


def test_each_transport_has_its_own_parallel_fields():
    angles = np.arange(6) * 0.05
    shapes = [star(angle) for angle in angles]
    fixed = [np.tile([1.0, 0.0], (160, 1))] * 6
    turned = [fixed[0] @ rotation(angle).T for angle in angles]

    def rate(fields, turning):
        return np.linalg.norm(covariant_derivative(shapes, fields, turning), axis=-1).mean()

    assert rate(fixed, None) < 1e-12
    assert rate(turned, None) == pytest.approx(0.05, rel=0.01)
    assert rate(turned, 1.0) < 0.01
    assert rate(fixed, 1.0) == pytest.approx(0.05, rel=0.1)


def test_a_connection_gives_back_its_transport():
    shapes = [star(angle) for angle in np.arange(11) * 0.05]
    push = np.tile([1.0, 0.0], (160, 1))
    carried = parallel_transport(shapes, push, turning_connection(1.0))
    np.testing.assert_allclose(carried[-1], push @ rotation(0.5).T, atol=0.08)
    assert np.abs(covariant_derivative(shapes, carried, 1.0)).max() < 0.01
    fading = parallel_transport(shapes, push, lambda shape, velocity, field: 0.1 * field)
    np.testing.assert_allclose(fading[-1], push / np.e, rtol=1e-3)


@pytest.mark.parametrize("turning", ["auto", 0, np.nan])
def test_a_bad_scale_of_turning_is_refused(turning):
    with pytest.raises(pb.InputError, match="positive number"):
        turning_connection(turning)
    with pytest.raises(pb.InputError, match="positive number"):
        covariant_derivative([star()] * 2, np.zeros((2, 160, 2)), turning)


@pytest.fixture
def smoothed(rng):
    """Edge weights, covariances transported to node 0, and the whole system solved densely."""
    count, size = 5, 3
    weights = np.triu(rng.random((count, count)), 1)
    weights += weights.T
    frames = np.linalg.qr(rng.standard_normal((count, size, size)))[0]
    own = np.array([np.cov(rng.standard_normal((size, 6))) for _ in range(count)])
    laplacian = np.kron(np.diag(weights.sum(axis=1)), np.eye(size**2)) - np.block(
        [
            [weights[i, j] * np.kron(*[frames[i] @ frames[j].T] * 2) for j in range(count)]
            for i in range(count)
        ]
    )

    def solve(strength):
        system = np.eye(len(laplacian)) + strength * laplacian
        return np.linalg.solve(system, own.ravel()).reshape(own.shape)[0]

    to_first = frames[0] @ frames.mT
    return weights, to_first @ own @ to_first.mT, solve


def test_laplacian_weights_solve_the_system_of_covariances(smoothed):
    weights, transported, solve = smoothed
    np.testing.assert_allclose(
        np.tensordot(laplacian_weights(weights, 2, 0), transported, 1), solve(2)
    )


def test_reliability_weights_are_smoothing_to_first_order(smoothed):
    weights, transported, solve = smoothed

    def error(strength):
        reliabilities = np.append(1, strength * weights[0, 1:])
        return np.abs(np.average(transported, 0, reliabilities) - solve(strength)).max()

    assert error(1e-3) / error(1e-4) == pytest.approx(100, rel=0.05)


def test_kernel_density_is_a_mixture_and_its_best_gaussian_the_pca(rng):
    sobolev = Sobolev(pb.Shape.from_points([(0, 0), (2, 0), (2, 1), (0, 2)]))
    fields = rng.standard_normal((3, 4, 2))
    density = KernelDensity(sobolev, fields, np.array([0.5, 0.3, 0.2]), 0.4)
    drawn = density.sample(20_000)
    white = sobolev.whiten(drawn)
    parts = [multivariate_normal(centre, 0.16).pdf(white[:5]) for centre in sobolev.whiten(fields)]
    np.testing.assert_allclose(density.log_probability(drawn[:5]), np.log(density.weights @ parts))
    best = density.metric(3)
    assert isinstance(best, LocalMetric)
    moments = np.linalg.eigvalsh(white.T @ white / len(white))[::-1]
    np.testing.assert_allclose(moments, [*best.variances, *[best.floor] * 5], rtol=0.08)


def test_the_distribution_has_the_metrics_second_moments(turning_stars):
    shape = star(0.5)
    density, local = turning_stars.distribution(shape), turning_stars.at(shape)
    moments = density.weights @ local.scores(density.fields) ** 2
    assert moments[0] == pytest.approx(local.variances[0], rel=0.02)
    # The metric leaves out sliding that goes with no normal motion, and keeps the rest.
    assert np.all(local.variances < 1.02 * moments)
    seen, kept = (np.vecdot(each, shape.normals) for each in (density.fields, local.modes))
    expected = np.linalg.eigvalsh(seen.T * density.weights @ seen)[-3:]
    found = np.linalg.eigvalsh(kept.T * local.variances @ kept)[-3:]
    np.testing.assert_allclose(found, expected, rtol=0.02)
