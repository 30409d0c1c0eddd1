"""One table says which laws each distance obeys, and drives the tests."""

from dataclasses import dataclass

import numpy as np
import pytest
from random_models import in_another_basis, random_ar, random_arma

from pullback import ARModels, InputError
from pullback.dynamics.distances.named import NAMES, model_distance
from pullback.dynamics.models.arma import ARMAModels
from pullback.metrics.distance import distance_matrix, distance_pairs


@dataclass(frozen=True)
class Laws:
    tolerance: float
    #: The changes, made to both models, that leave the distance as it is.
    invariant_to: tuple[str, ...]
    #: Distances that never exceed this one.
    at_least: tuple[str, ...] = ()
    at_most: float = np.inf
    #: The kinds of model for which the triangle inequality can fail.
    not_a_metric_on: tuple[str, ...] = ()
    takes_zeros: bool = True
    #: Whether models with zeros must be close to each other.
    local: bool = False


RIGID = ("state basis", "rotation", "units")
FILTER_ONLY = (*RIGID, "noise", "padding")
TABLE = {
    "fisher": Laws(2e-4, (*RIGID, "mixing"), at_least=("log_spectral",), local=True),
    "log_spectral": Laws(1e-7, (*RIGID, "mixing", "padding")),
    "martin": Laws(
        1e-7, FILTER_ONLY, ("subspace_angles",), not_a_metric_on=("VAR(2)", "VARMA(1,1)")
    ),
    "subspace_angles": Laws(1e-7, FILTER_ONLY, not_a_metric_on=("VARMA(1,1)",)),
    "frobenius": Laws(1e-9, FILTER_ONLY),
    "chart": Laws(1e-9, ("units", "padding"), takes_zeros=False),
    "gap": Laws(1e-5, FILTER_ONLY, at_least=("nu_gap",), at_most=1),
    "nu_gap": Laws(1e-6, FILTER_ONLY, at_most=1),
}
KINDS = {
    "AR(2)": lambda rng: random_ar(rng, 6, 2, size=0.95),
    "AR(5)": lambda rng: random_ar(rng, 5, 5),
    "VAR(2)": lambda rng: random_ar(rng, 4, 2, 2, size=0.4),
    "ARMA(2,1)": lambda rng: random_arma(rng, 4, 2, 1),
    "VARMA(1,1)": lambda rng: random_arma(rng, 3, 1, 1, 2, size=0.4),
}


def close_together(rng, count, channels):
    """ARMA(1, 1) models whose poles are well away from their zeros."""
    ar, ma = 0.5 * np.eye(channels) + rng.normal(scale=0.07, size=(2, count, 1, channels, channels))
    return ARMAModels(ar, ma, rng.uniform(1, 1.3, count))


def mixed(models, matrix):
    coefficients = matrix @ models.matrices @ np.linalg.inv(matrix)
    return ARModels(coefficients, matrix @ models.covariances @ matrix.T)


def random_square(rng, models):
    return rng.normal(size=(models.n_channels, models.n_channels))


CHANGES = {
    "state basis": in_another_basis,
    "rotation": lambda rng, models: mixed(models, np.linalg.qr(random_square(rng, models)).Q),
    "mixing": lambda rng, models: mixed(models, random_square(rng, models)),
    "units": lambda rng, models: ARModels(models.coefficients, 1e-24 * models.noise),
    "noise": lambda rng, models: models.with_unit_noise(),
    "padding": lambda rng, models: models.padded(models.order + 1),
}


def all_pairs(name, models):
    return distance_matrix(model_distance(name), models, models, None)


def test_every_distance_has_a_row():
    assert set(TABLE) == set(NAMES)
    with pytest.raises(InputError, match="choose from fisher"):
        model_distance("euclidean")


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        (name, kind)
        for name in TABLE
        for kind in KINDS
        if TABLE[name].takes_zeros or "MA" not in kind
    ],
)
def test_metric_laws_and_bounds(rng, name, kind):
    laws, models = TABLE[name], KINDS[kind](rng)
    if laws.local and "MA" in kind:
        models = close_together(rng, len(models), models.n_channels)
    square = all_pairs(name, models)
    np.testing.assert_array_equal(square > 0, ~np.eye(len(models), dtype=bool))
    assert np.isfinite(square).all() and square.min() == 0 and square.max() <= laws.at_most
    np.testing.assert_allclose(square, square.T, rtol=laws.tolerance, atol=laws.tolerance)
    if kind not in laws.not_a_metric_on:
        assert (square <= (square[:, :, None] + square).min(axis=1) + laws.tolerance).all()
    for lower in laws.at_least:
        assert (all_pairs(lower, models) <= square + laws.tolerance).all()


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(
    ("name", "change"), [(name, change) for name in TABLE for change in TABLE[name].invariant_to]
)
def test_invariances(rng, name, change, channels):
    models = random_ar(rng, 4, 2, channels, size=0.5)
    if change == "state basis":
        models = close_together(rng, 4, channels)
    before, after = (
        distance_pairs(model_distance(name), each[:2], each[2:], None)
        for each in (models, CHANGES[change](rng, models))
    )
    np.testing.assert_allclose(
        after, before, rtol=TABLE[name].tolerance, atol=TABLE[name].tolerance
    )


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(
    "name",
    [name for name in TABLE if TABLE[name].takes_zeros and "padding" in TABLE[name].invariant_to],
)
def test_the_class_of_a_model_does_not_matter(rng, name, channels):
    a, b = random_ar(rng, 2, 1, channels, size=0.5), random_arma(rng, 2, 2, 1, channels, size=0.4)
    distance = model_distance(name)
    np.testing.assert_allclose(
        distance_pairs(distance, in_another_basis(rng, a), in_another_basis(rng, b), None),
        distance_pairs(distance, a, b, None),
        atol=10 * TABLE[name].tolerance,
    )


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("name", TABLE)
def test_white_noises_and_empty_batches(name, channels):
    white = ARModels(np.zeros((2, 0, channels, channels)), [1, np.e])
    expected = 0 if "noise" in TABLE[name].invariant_to else np.sqrt(channels / 2)
    assert all_pairs(name, white)[0, 1] == pytest.approx(expected, abs=TABLE[name].tolerance)
    assert all_pairs(name, white.padded(2)[:0]).shape == (0, 0)
