"""AR(1) and AR(2), against the plain formulas in 60-digit arithmetic."""

from decimal import Decimal, localcontext

import numpy as np
import pytest
from random_models import random_ar

import pullback as pb
from pullback.dynamics.models.lags import step_up


def atan(x):
    for _ in range(6):
        x /= 1 + (1 + x * x).sqrt()
    return 64 * sum((-1) ** k * x ** (2 * k + 1) / (2 * k + 1) for k in range(16))


def by_bisection(*pair):
    with localcontext(prec=60):
        places = []
        for phi in pair:
            a1, a2 = -Decimal(phi[0]), -Decimal(phi[1])
            places.append((((1 + a2) / (1 - a2)).sqrt(), atan(a1 / ((1 + a2) ** 2 - a1**2).sqrt())))
        (t0, u0), (t1, u1) = sorted(places)
        low, high = Decimal(-50), Decimal(50)
        for _ in range(75):
            middle = (low + high) / 2
            half = middle.exp()
            c, w0 = t0 * 2 * half / (1 + half**2), t0 * (1 - half**2) / (1 + half**2)
            w1, k = (t1**2 - t0**2 + w0**2).sqrt(), (1 + c**2).sqrt()
            length = 2 / k * (atan(w1 / k) - atan(w0 / k))
            missing = abs(u1 - u0) - 2 * (atan(w1 / c) - atan(w0 / c)) + c * length
            low, high = (middle, high) if missing > 0 else (low, middle)
        return float(length + c * missing)


def reflections(rng, count):
    """Half of them within 1e-1 to 1e-7 of the edge."""
    edge = rng.choice([-1, 1], (count, 2)) * (1 - 10 ** rng.uniform(-7, -1, (count, 2)))
    return np.where(rng.random((count, 2)) < 0.5, edge, rng.uniform(-1, 1, (count, 2)))


@pytest.mark.parametrize(
    "change", [(1, 1), (1, 0), (0, 1), (1e-9, 1e-9), (1e-13, 0), (1e-3, 1e-12)]
)
def test_second_order_is_exact_for_far_and_near_pairs_up_to_the_edge(rng, change):
    first = reflections(rng, 20)
    a, b = step_up(first), step_up(first + (reflections(rng, 20) - first) * change)
    expected = [by_bisection(*pair) for pair in zip(a, b, strict=True)]
    np.testing.assert_allclose(pb.paired_distances(a, b), expected, rtol=1e-8, atol=1e-20)


def test_first_order_is_the_difference_of_arcsines(rng):
    phi = np.append(rng.uniform(-1, 1, 20), [1 - 1e-15, -1 + 1e-15])[:, None]
    expected = np.abs(np.arcsin(phi) - np.arcsin(phi.T))
    np.testing.assert_allclose(pb.pairwise_distances(phi), expected, rtol=1e-12)


@pytest.mark.parametrize("order", [0, 1, 2, 3])
@pytest.mark.parametrize("ratio", [1e24, 3.0, 1 + 2**-30])
def test_noise_alone(order, ratio):
    a, b = (pb.ARModels(np.full((1, order), 0.2), noise) for noise in (1.0, ratio))
    assert pb.paired_distances(a, b)[0] == pytest.approx(np.log(ratio) / 2**0.5, rel=1e-9, abs=0)


def test_a_distance_does_not_depend_on_its_neighbours_in_the_batch(rng):
    a, b = random_ar(rng, 19, 2, size=0.999), random_ar(rng, 37, 2, size=0.999)
    rows, columns = np.divmod(rng.permutation(19 * 37), 37)
    matrix = pb.pairwise_distances(a, b)
    np.testing.assert_array_equal(matrix[rows, columns], pb.paired_distances(a[rows], b[columns]))
