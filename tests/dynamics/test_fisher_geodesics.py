"""The numerical geodesics and the geometry built on them."""

import json

import numpy as np
import pytest
from random_models import awkward_recordings, in_another_basis, random_ar, random_arma, with_poles

import pullback as pb
from pullback.dynamics.distances.fisher import ar_space, geometry, var_space
from pullback.dynamics.distances.fisher.coordinates import from_coordinates, to_coordinates
from pullback.dynamics.distances.fisher.distance import FisherDistance
from pullback.dynamics.distances.fisher.filter_space import FilterSpace
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.lags import step_up
from pullback.dynamics.models.state_space import StateSpaceModels

FISHER = FisherDistance()


def nearby(rng, models, count):
    centre = to_coordinates(models)
    return from_coordinates(centre + rng.uniform(-0.05, 0.05, (count, centre.shape[1])), models)


THREE_STATES = StateSpaceModels(
    [[[0.0, 0.0, 1.0], [0.2, -0.4, 0.1], [-0.4, 0.1, 0.5]]],
    [[[0.6, 0.1], [-0.2, -0.7], [0.1, -0.2]]],
    [np.eye(2, 3)],
)
CLASSES = {
    "ar1": lambda rng: random_ar(rng, 4, 1),
    "ar6": lambda rng: random_ar(rng, 4, 6),
    "var": lambda rng: random_ar(rng, 4, 2, 3, size=0.6),
    "arma": lambda rng: nearby(rng, ARMAModels([[0.9, -0.5]], [[0.6]]), 4),
    "varma": lambda rng: nearby(rng, ARMAModels([[np.eye(2) / 2]], [[np.eye(2) / 2]]), 4),
    "state_space": lambda rng: in_another_basis(rng, nearby(rng, THREE_STATES, 4)),
}


@pytest.fixture(params=CLASSES)
def models(request, rng):
    return CLASSES[request.param](rng)


def chords(a, b):
    return pb.paired_distances(a, b, metric="log_spectral")


def resonant(rng, count, pairs, nearest):
    radii = 1 - 10 ** rng.uniform(np.log10(nearest), -1, (count, pairs))
    poles = radii * np.exp(1j * rng.uniform(0.05, 3.1, (count, pairs)))
    return ARModels.concatenate([with_poles(*each) for each in poles])


def test_reference_values(real_data):
    for case in json.loads((real_data.parent / "reference" / "distances.json").read_text()):
        found = pb.paired_distances([case["a"]], [case["b"]])[0]
        assert found == pytest.approx(case["fisher"], rel=case["fisher_rtol"])


def test_the_solver_agrees_with_the_exact_formula_up_to_the_edge(rng):
    sizes = 1 - 10 ** rng.uniform(-5, 0, (2, 200, 2))
    a, b = map(ARModels, step_up(sizes * rng.choice([-1, 1], sizes.shape)))
    solved = geometry.lengths(
        geometry.space_of(a), to_coordinates(a), to_coordinates(b), (np.arange(200),) * 2
    )
    np.testing.assert_allclose(solved, pb.paired_distances(a, b), rtol=1e-4)


def test_a_higher_ambient_order_has_shortcuts():
    a, b = [[0.9]], [[-0.9]]
    found = [pb.paired_distances(a, b, metric=FisherDistance(order))[0] for order in (1, 2, 3)]
    assert found[:2] == pytest.approx([2.2395, 1.9177], abs=1e-4)
    assert chords(a, b)[0] < found[2] < found[1]
    assert pb.paired_distances(a, [[-0.9, 0]])[0] == found[1]
    with pytest.raises(pb.InputError, match="order"):
        pb.paired_distances(a, [[0.1, 0.2]], metric=FisherDistance(1))


@pytest.mark.parametrize(("spacing", "count"), [(5, 30), (14, 3)])
def test_spreading_the_lags_keeps_the_exact_distance(rng, spacing, count):
    # z -> zⁿ is an isometry onto the fixed set of an isometry, the rotation of poles by 2π/n.
    a, b = resonant(rng, count, 1, 5e-3), resonant(rng, count, 1, 5e-3)
    spread = [np.kron(each.coefficients, np.eye(spacing)[-1]) for each in (a, b)]
    np.testing.assert_allclose(pb.paired_distances(*spread), pb.paired_distances(a, b), rtol=1e-4)


def test_no_detour_through_a_third_model_is_shorter(rng):
    square = pb.pairwise_distances(resonant(rng, 16, 5, 1e-3))
    assert (square <= (square[:, :, None] + square).min(axis=1) * (1 + 1e-4)).all()


def test_fitted_sines_and_trends_have_distances(rng):
    t = np.arange(500.0)
    signals = [np.sin(0.3 * t), np.sin(t), t, t**2, t + np.sin(t), rng.normal(size=500)]
    fitted = pb.fit_ar(np.array(signals), order=10).with_unit_noise()
    square = pb.pairwise_distances(fitted)
    assert (square >= pb.pairwise_distances(fitted, metric="log_spectral")).all()
    assert (square <= (square[:, :, None] + square).min(axis=1) * (1 + 1e-3)).all()


def test_degenerate_channels_have_distances(rng):
    fitted = pb.fit_ar(awkward_recordings(rng), order=2)
    a, b = fitted[[0, 2, 0, 7]], fitted[[2, 3, 4, 7]]
    distances, bounds = pb.paired_distances(a, b), chords(a, b)
    assert ((distances >= bounds * (1 - 1e-4)) & (distances <= 1.1 * bounds)).all()


def test_nearly_equal_models_keep_their_relative_accuracy(rng):
    a = random_ar(rng, 5, 10).with_unit_noise()
    b = ARModels(a.coefficients + 1e-13 * rng.normal(size=(5, 10)))
    change = b.coefficients - a.coefficients
    expected = np.einsum("ni,nij,nj->n", change, a.lag_covariance(), change) ** 0.5
    np.testing.assert_allclose(pb.paired_distances(a, b), expected, rtol=1e-6)


def test_diagonal_vars_add_up_over_channels_however_these_are_mixed(rng):
    first = random_ar(rng, 2, 2)
    second = ARModels.concatenate([with_poles(0.9 * np.exp(1.2j)), with_poles(0.999 * np.exp(1j))])
    lags = np.stack([first.coefficients, second.coefficients], axis=2)[..., None] * np.eye(2)
    noise = np.stack([first.noise, second.noise], axis=1)[..., None] * np.eye(2)
    mixing = np.array([[1e6, 2e6], [-3e-6, 1e-6]])
    both = ARModels(mixing @ lags @ np.linalg.inv(mixing), mixing @ noise @ mixing.T)
    expected = np.hypot(*(pb.paired_distances(each[0], each[1]) for each in (first, second)))
    np.testing.assert_allclose(pb.paired_distances(both[0], both[1]), expected, rtol=1e-4)


@pytest.mark.parametrize(("order", "channels"), [(1, 5), (2, 3), (3, 4), (5, 2)])
def test_compiled_and_numpy_searches_agree(rng, monkeypatch, order, channels):
    a, b = (random_ar(rng, 3, order, channels, size=size) for size in (0.9, 0.5))
    with monkeypatch.context() as patch:
        patch.delattr(FilterSpace, "lagrangian")
        compiled = pb.paired_distances(a, b)
    monkeypatch.setattr(var_space, "_WORK_PER_GRID", 0)
    np.testing.assert_allclose(compiled, pb.paired_distances(a, b), rtol=1e-5)


def test_white_noises(rng):
    noises = random_ar(rng, 2, 1, 3).noise
    white = ARModels(np.zeros((2, 1, 3, 3)), noises)
    logs = np.log(np.linalg.eigvals(np.linalg.solve(*noises)).real)
    assert pb.paired_distances(white[0], white[1])[0] == pytest.approx(
        (logs @ logs / 2) ** 0.5, 1e-5
    )


def test_moving_averages_mirror_autoregressions(rng):
    ar = random_ar(rng, 4, 2)
    ma = ARMAModels(np.zeros((4, 0)), -ar.coefficients, ar.noise)
    np.testing.assert_allclose(pb.pairwise_distances(ma), pb.pairwise_distances(ar), rtol=1e-5)


def test_arma_paths_pass_where_a_pole_meets_a_zero(rng):
    a, b = random_arma(rng, 5, 1, 1), random_arma(rng, 5, 1, 1)
    b = ARMAModels(
        np.sign(a.ar + a.ma) * -np.abs(b.ar), np.sign(a.ar + a.ma) * -np.abs(b.ma), b.noise
    )
    ratios = pb.paired_distances(a, b) / chords(a, b)
    assert ((ratios >= 1 - 1e-4) & (ratios < 1.3)).all()


def test_tensor_is_the_squared_chord_between_close_models(rng, models):
    points = to_coordinates(models)
    change = 1e-4 * rng.normal(size=points.shape)
    a, b = (from_coordinates(points + sign * change / 2, models) for sign in (-1, 1))
    expected = np.einsum("ni,nij,nj->n", change, FISHER.metric_tensor(models), change) ** 0.5
    np.testing.assert_allclose(chords(a, b), expected, rtol=1e-4)


def test_coordinates_keep_the_spectrum(models):
    back = from_coordinates(to_coordinates(models), models)
    np.testing.assert_allclose(back.spectrum([0.3, 2]), models.spectrum([0.3, 2]), atol=1e-10)


def test_volume_is_the_root_of_the_determinant(models):
    expected = np.linalg.slogdet(FISHER.metric_tensor(models)).logabsdet / 2
    np.testing.assert_allclose(FISHER.log_volume(models), expected, atol=1e-9)


def test_exp_undoes_log(models):
    reached = FISHER.exp(models[0], FISHER.log(models[0], models[:3]))
    np.testing.assert_allclose(chords(reached, models[:3]), 0, atol=1e-4)


def test_a_path_is_evenly_spaced_and_as_long_as_its_chords(models):
    path = FISHER.geodesic(models[0], models[1], steps=101)
    distance = pb.paired_distances(models[0], models[1])[0]
    np.testing.assert_allclose(chords(path[1:], path[:-1]), distance / 100, rtol=5e-4)


def test_the_mean_of_two_is_on_their_geodesic(models):
    mean = FISHER.mean(models[:3], weights=[3, 1, 0])
    assert chords(mean, FISHER.geodesic(models[0], models[1], steps=5)[1])[0] < 5e-4


def test_the_mean_of_sharp_resonances_is_a_minimum(rng):
    sharp = resonant(rng, 12, 3, 1e-3)
    mean = FISHER.mean(sharp)
    others = from_coordinates(to_coordinates(mean) + 3e-3 * rng.normal(size=(8, 7)), mean)
    spreads = (pb.pairwise_distances(ARModels.concatenate([mean, others]), sharp) ** 2).sum(axis=1)
    assert spreads.argmin() == 0


def test_exp_refuses_to_pass_the_edge():
    assert FISHER.exp([[0.0]], [[1.5, 0]]).coefficients[0, 0] == pytest.approx(np.sin(1.5))
    with pytest.raises(pb.InputError, match="model 1 leaves the stable"):
        FISHER.exp([[0.0]], [[0.5, 0], [1.6, 0]])
    with pytest.raises(pb.InputError, match="leaves the stable"):
        FISHER.exp([[0.0, 0.0]], [[0, -2.0, 0]])
    with pytest.raises(pb.InputError, match="leaves the stable"):
        FISHER.exp(np.zeros((1, 1, 2, 2)), [[2.0, 0, 0, 0, 0, 0, 0]])


def test_a_search_that_fails_names_the_pair(rng, monkeypatch):
    impatient = tuple(grid._replace(patience=1) for grid in ar_space.grids())
    monkeypatch.setattr(ar_space, "grids", lambda: impatient)
    hard = resonant(rng, 2, 5, 1e-3)
    with pytest.raises(pb.ConvergenceError, match="from model 0 to model 2"):
        pb.pairwise_distances(hard[[0, 0, 1]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: FISHER.mean(m, [1, -1, 1]), "weight"),
        (lambda m: FISHER.mean(m[:0]), "at least one"),
        (lambda m: FISHER.exp(m, np.zeros((3, 2))), "noise included"),
        (lambda m: FISHER.log(m, m[:2]), "cannot pair"),
        (lambda m: FISHER.geodesic(m, m), "single"),
        (lambda m: FISHER.geodesic(m[0], m[1], 1), "steps"),
        (lambda m: FisherDistance(2.5), "whole number"),
        (lambda m: FISHER.log_volume(m.padded(129)), "limit"),
    ],
)
def test_bad_input_is_refused(rng, call, message):
    with pytest.raises(pb.InputError, match=message):
        call(random_ar(rng, 3, 2))
