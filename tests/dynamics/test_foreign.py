"""Models of other libraries keep their spectra, as those libraries compute them."""

import numpy as np
import pytest
import statsmodels.tsa.api as tsa
from numpy.testing import assert_allclose
from scipy import signal

import pullback as pb

GRID = np.geomspace(1e-4, 3, 60)


def response(systems, points):
    A, B, C, D = systems.A[0], systems.B[0], systems.C[0], systems.D[0]
    return (C @ np.linalg.solve(points[:, None, None] * np.eye(len(A)) - A, B) + D)[:, 0, 0]


@pytest.mark.parametrize(
    "design",
    [
        signal.butter(8, 0.005, output="zpk"),
        signal.butter(7, 0.002, "high", output="zpk"),
        signal.ellip(5, 1, 60, [0.01, 0.012], "band", output="zpk"),
        ([0.3], [0.0, 1.0, -0.5, 0.0], -2.0),
        ([], [], 3.0),
    ],
)
def test_zeros_and_poles_do_not_go_through_polynomials(design):
    systems = pb.as_models(signal.dlti(*design))
    expected = signal.freqz_zpk(*design, GRID)[1]
    assert_allclose(response(systems, np.exp(1j * GRID)), expected, rtol=1e-7, atol=1e-10)
    assert_allclose(np.sort(np.abs(systems.poles()[0])), np.sort(np.abs(design[1])), atol=1e-12)


def test_analog_zeros_and_poles():
    design = signal.cheby2(9, 60, 3e4, analog=True, output="zpk")
    found = response(pb.as_models(signal.lti(*design)), 1e5j * GRID)
    assert_allclose(found, signal.freqs_zpk(*design, 1e5 * GRID)[1], atol=1e-10)


def test_narrow_filters_are_measured_rightly():
    designs = [signal.butter(8, cutoff, output="zpk") for cutoff in (0.005, 0.0052)]
    grid = np.linspace(0, 0.1, 20_001)
    p, q = (signal.freqz_zpk(*each, grid)[1] for each in designs)
    chordal = np.abs(p - q) / np.hypot(1, abs(p)) / np.hypot(1, abs(q))
    a, b = (signal.dlti(*each) for each in designs)
    assert_allclose(pb.paired_distances(a, b, "nu_gap"), chordal.max(), rtol=1e-5)
    assert chordal.max() - 1e-5 <= pb.paired_distances(a, b, "gap") < 1


def test_clustered_poles_are_measured_rightly_or_refused():
    poles = [signal.butter(8, cutoff, output="zpk")[1] for cutoff in (0.005, 0.006)]
    a, b = (signal.dlti(0.9 * np.exp(-np.arange(8.0)), each, 1) for each in poles)
    k = np.arange(1, 20_000)
    gaps = (poles[0][:, None] ** k - poles[1][:, None] ** k).sum(axis=0).real / k
    assert_allclose(pb.paired_distances(a, b, "log_spectral"), np.sqrt(gaps @ gaps), rtol=1e-5)
    assert_allclose(pb.paired_distances(a, b, "martin"), np.sqrt(k @ gaps**2), rtol=1e-5)
    for name in ("fisher", "frobenius"):
        with pytest.raises(pb.InputError, match="too clustered"):
            pb.paired_distances(a, b, name)


def test_roots_without_conjugates_are_refused():
    with pytest.raises(pb.InputError, match="conjugate pairs"):
        pb.as_models(signal.dlti([], [0.5j, -0.4j], 1))


@pytest.mark.parametrize(("ar", "ma"), [([1, -0.6], [2, 0.5]), ([2, -0.6], [0, 1, 0.5])])
def test_a_process_keeps_its_gain(ar, ma):
    found = pb.as_models(tsa.ArmaProcess(ar, ma)).spectrum(GRID).ravel()
    assert_allclose(found, np.abs(signal.freqz(ma, ar, GRID)[1]) ** 2)


@pytest.mark.parametrize(("d", "simple"), [(0, False), (1, False), (1, True)])
def test_sarimax_keeps_its_measurement_error(rng, d, simple):
    model = tsa.SARIMAX(
        rng.normal(size=50), order=(2, d, 1), measurement_error=True, simple_differencing=simple
    )
    found = pb.as_models(model.smooth([0.5, 0.2, 0.3, 3.0, 2.0])).spectrum(GRID).ravel()
    error = 3 * np.abs(1 - np.exp(1j * GRID)) ** (0 if simple else 2 * d)
    assert_allclose(
        found, 2 * np.abs(signal.freqz([1, 0.3], [1, -0.5, -0.2], GRID)[1]) ** 2 + error
    )


def test_varmax_keeps_its_measurement_error(rng):
    x, params = rng.normal(size=(50, 2)), [0.5, 0.1, -0.2, 0.3, 1.0, 0.4, 2.0]
    clean = tsa.VARMAX(x, trend="n").smooth(params)
    noisy = tsa.VARMAX(x, trend="n", measurement_error=True).smooth([*params, 0.7, 3.0])
    expected = pb.as_models(clean).spectrum(GRID) + np.diag([0.7, 3.0])
    assert_allclose(pb.as_models(noisy).spectrum(GRID), expected)
