import numpy as np
import pytest
from scipy.stats import multivariate_normal

from pullback.core.errors import InputError
from pullback.data.shapes.shape import Shape
from pullback.shapes.metric.local_metric import LocalMetric, weighted_pca
from pullback.shapes.sobolev import Sobolev


def circle(count, radius=1.0, centre=0.0, uneven=0.0):
    angles = 2 * np.pi * np.arange(count) / count
    angles += uneven * np.sin(angles)
    return centre + radius * np.column_stack([np.cos(angles), np.sin(angles)])


SHAPES = {
    "ring": Shape.from_points(circle(11, uneven=0.5)),
    "hole and part": Shape.from_points([circle(8, 3), circle(5), circle(3, 1, 6)]),
    "open": Shape.from_points(circle(12, uneven=0.3)[:9], closed=False),
}
every_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


def dense_sobolev(shape, length):
    """The matrix of the product on flattened fields, added up one edge at a time."""
    matrix = np.zeros((len(shape.points),) * 2)
    for i, j in enumerate(shape.successors):
        if i != j:
            edge = np.linalg.norm(shape.points[i] - shape.points[j])
            block = edge / 2 * np.eye(2) + length**2 / edge * np.array([[1, -1], [-1, 1]])
            matrix[np.ix_([i, j], [i, j])] += block
    return np.kron(matrix / shape.perimeter, np.eye(2))


def learned(shape, rng, count=40, n_modes=4):
    strengths = rng.standard_normal((count, 8)) * 0.6 ** np.arange(8)
    fields = np.tensordot(strengths, rng.standard_normal((8, *shape.points.shape)), 1)
    weights = rng.uniform(0.1, 1, count)
    return weighted_pca(shape, fields, weights, n_modes, length=0.7), fields, weights


@every_shape
def test_sobolev_product_is_the_sum_over_edges(shape, rng):
    sobolev = Sobolev(shape, 0.7)
    f = rng.standard_normal((3, *shape.points.shape))
    expected = f.reshape(3, -1) @ dense_sobolev(shape, 0.7) @ f.reshape(3, -1).T
    np.testing.assert_allclose(sobolev.gram(f, f), expected)
    applied = np.einsum("n,inx,jnx->ij", sobolev.mass, sobolev.apply(f), f)
    np.testing.assert_allclose(applied, expected)
    np.testing.assert_allclose(sobolev.gradient(sobolev.apply(f)), f)
    np.testing.assert_allclose(sobolev.inner(f[:, None], f), expected)
    in_l2 = np.einsum("n,inx,jnx->ij", sobolev.mass, f, f)
    np.testing.assert_allclose(sobolev.inner(sobolev.gradient(f)[:, None], f), in_l2)
    np.testing.assert_allclose(sobolev.unwhiten(sobolev.whiten(f)), f)


def test_sobolev_norm_of_a_wave_on_a_circle():
    shape = Shape.from_points(circle(2000, radius=5, uneven=0.4))
    wave = np.cos(3 * np.arctan2(*shape.points.T))[:, None] * (1, 0)
    assert Sobolev(shape, 2.0).inner(wave, wave) == pytest.approx((1 + (2 * 3 / 5) ** 2) / 2, 1e-4)


def test_fourier_modes_are_the_smoothest_fields():
    sobolev = Sobolev(Shape.from_points(circle(400)), 1.0)
    modes = sobolev.fourier_modes(10)
    l2_norms = np.einsum("n,knx,knx->k", sobolev.mass, modes, modes)
    np.testing.assert_allclose(1 / l2_norms, [1] * 2 + [2] * 4 + [5] * 4, rtol=1e-3)


@every_shape
@pytest.mark.parametrize("count", [2, 12, 60])
def test_pca_solves_the_generalised_eigenproblem(shape, count, rng):
    local, fields, weights = learned(shape, rng, count)
    flat, modes = fields.reshape(count, -1), local.modes.reshape(4, -1)
    h1 = dense_sobolev(shape, 0.7)
    operator = (flat.T * weights / weights.sum()) @ flat @ h1
    rank = min(count, 4)
    expected = np.sort(np.linalg.eigvals(operator).real)[::-1]
    np.testing.assert_allclose(local.variances[:rank], expected[:rank])
    np.testing.assert_allclose(modes[:rank] @ operator.T, expected[:rank, None] * modes[:rank])
    np.testing.assert_allclose(modes @ h1 @ modes.T, np.eye(4), atol=1e-10)
    assert local.variances[-1] >= local.floor > 0


def test_pca_has_the_least_kullback_leibler_divergence(rng):
    """Up to the data's own entropy, the divergence is minus the weighted mean log density."""
    shape = SHAPES["ring"]
    best, fields, weights = learned(shape, rng)
    likelihood = weights @ best.log_probability(fields)
    axes = best.sobolev.whiten(best.modes)
    for step in np.repeat([0.01, 0.1, 1], 30):
        turned = np.linalg.qr((axes + step * rng.standard_normal(axes.shape)).T)[0].T
        variances = np.maximum(best.variances * np.exp(step * rng.standard_normal(4)), best.floor)
        for rival in (
            LocalMetric(best.sobolev, best.sobolev.unwhiten(turned), best.variances, best.floor),
            LocalMetric(best.sobolev, best.modes, variances, best.floor),
        ):
            assert weights @ rival.log_probability(fields) < likelihood


@every_shape
def test_norm_density_and_samples_belong_to_one_gaussian(shape, rng):
    local, fields, _ = learned(shape, rng)
    h1, modes = dense_sobolev(shape, 0.7), local.modes.reshape(4, -1)
    covariance = local.floor * np.linalg.inv(h1) + modes.T * (local.variances - local.floor) @ modes
    flat = fields.reshape(len(fields), -1)
    expected = flat[0] @ np.linalg.solve(covariance, flat[1])
    assert local.inner(fields[0], fields[1]) == pytest.approx(expected)
    density = multivariate_normal(cov=covariance).logpdf(flat) - np.linalg.slogdet(h1)[1] / 2
    np.testing.assert_allclose(local.log_probability(fields), density)
    drawn = local.sample(20_000).reshape(20_000, -1)
    assert np.abs(drawn.T @ drawn / 20_000 - covariance).max() < 0.04 * covariance.max()


@every_shape
def test_gradient_represents_the_derivative(shape, rng):
    local, fields, _ = learned(shape, rng)
    l2_gradient = rng.standard_normal(shape.points.shape)
    derivatives = np.einsum("n,nx,mnx->m", local.sobolev.mass, l2_gradient, fields)
    np.testing.assert_allclose(local.inner(local.gradient(l2_gradient), fields), derivatives)


def test_scores_come_back_from_an_outline(rng):
    local, _, _ = learned(SHAPES["ring"], rng)
    moved = local.outline([0.3, -0.1]).points - local.shape.points
    np.testing.assert_allclose(local.scores(moved), [0.3, -0.1, 0, 0], atol=1e-12)


@every_shape
def test_no_motion_gives_the_plain_metric(shape, rng):
    still = weighted_pca(shape, np.zeros((3, *shape.points.shape)), np.ones(3), n_modes=100)
    f = rng.standard_normal(shape.points.shape)
    assert len(still.modes) == shape.points.size
    for local in (still, LocalMetric.plain(shape)):
        assert local.inner(f, f) * local.floor == pytest.approx(Sobolev(shape).inner(f, f))


def test_a_field_of_another_shape_is_refused():
    with pytest.raises(InputError, match=r"\(11, 2\)"):
        LocalMetric.plain(SHAPES["ring"]).norm(np.zeros((10, 2)))


def test_no_fields_give_no_fields():
    assert LocalMetric.plain(SHAPES["ring"]).sample(0).shape == (0, 11, 2)


@pytest.mark.parametrize("seed", ["one", 1.5, -1])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(InputError, match="seed must be"):
        LocalMetric.plain(SHAPES["ring"]).sample(1, seed)
