"""Fitting linear models, their methods, and conversions. Sizes count recordings or models."""

from functools import cache, partial

import numpy as np
from scipy import linalg, signal

import pullback as pb
from sweep.cases import Case, Count, Peer, each
from sweep.inputs import (
    FREQUENCIES,
    ORDER,
    SAMPLES,
    models,
    polynomials,
    recordings,
    six_channels,
)


def select_order(x):
    from statsmodels.tsa.ar_model import ar_select_order

    return ar_select_order(x[0], 10).model.fit()


def var(x):
    from statsmodels.tsa.api import VAR

    return VAR(x.T).fit(3)


def arima(x):
    from statsmodels.tsa.api import ARIMA

    return ARIMA(x[0], order=(2, 0, 1)).fit()


def principal_states(x):
    """Doretto's fit of a dynamic texture, which looks at no lags."""
    states = np.linalg.svd(x, full_matrices=False)[2][:4].T
    return np.linalg.lstsq(states[:-1], states[1:])


def autocovariances(polynomial, ma=(1,)):
    from statsmodels.tsa.arima_process import arma_acovf

    return arma_acovf(polynomial, np.array(ma), ORDER + 1)


def yule_walker(sides):
    lags = autocovariances(sides[1], sides[0])
    return linalg.solve_toeplitz(lags[:-1], lags[1:])


@cache
def arma_models(count):
    return pb.ARMAModels(models(count, 2).coefficients, np.linspace(-0.8, 0.8, count)[:, None])


@cache
def state_models(count):
    return pb.to_state_space(arma_models(count))


@cache
def ar_sides(count):
    return [([1.0], polynomial) for polynomial in polynomials(models(count))]


@cache
def arma_sides(count):
    batch = arma_models(count)
    return [(np.r_[1, ma, 0], np.r_[1, -ar]) for ar, ma in zip(batch.ar, batch.ma, strict=True)]


@cache
def systems(count):
    return [signal.dlti(*sides) for sides in arma_sides(count)]


@cache
def matrices(count):
    return [signal.tf2ss(*sides) for sides in arma_sides(count)]


def methods(kind, inputs, sides):
    rng = np.random.default_rng(0)
    filtered = each(lambda pair: signal.lfilter(*pair, rng.normal(size=SAMPLES)))
    response = each(lambda pair: signal.freqz(*pair, FREQUENCIES))
    for name, run, peer, theirs in (
        ("simulate", lambda m: m.simulate(SAMPLES), "SciPy lfilter", filtered),
        ("spectrum", lambda m: m.spectrum(FREQUENCIES), "SciPy freqz", response),
        ("transfer", lambda m: m.transfer(FREQUENCIES), "SciPy freqz", response),
        ("poles", lambda m: m.poles(), "NumPy roots", each(lambda pair: np.roots(pair[1]))),
    ):
        yield Case(f"`{kind}.{name}`", 500, inputs, run, Peer(peer, theirs, 500, inputs=sides))


LEVINSON = Count("Levinson's recursion", lambda rows: len(rows) * ORDER**2)
CHART = pb.Chart(ORDER, 1)

CASES = [
    Case(
        "`fit_ar`, order chosen",
        500,
        recordings,
        pb.fit_ar,
        Peer("statsmodels ar_select_order", each(select_order), 20),
    ),
    Case(
        "`fit_ar`, VAR(3) of 6 channels",
        100,
        six_channels,
        partial(pb.fit_ar, order=3),
        Peer("statsmodels VAR", each(var), 50),
    ),
    Case(
        "`fit_arma` (2, 1)",
        100,
        recordings,
        partial(pb.fit_arma, order=(2, 1)),
        Peer("statsmodels ARIMA", each(arima), 5),
    ),
    Case(
        "`fit_state_space`, 4 states of 6 channels",
        30,
        six_channels,
        partial(pb.fit_state_space, order=4),
        Peer("NumPy SVD, without lags", each(principal_states)),
    ),
    Case(
        "`Recordings.X`, from a list",
        500,
        lambda n: list(recordings(n)),
        lambda cases: pb.Recordings(cases, np.full(len(cases), SAMPLES)).X,
        Peer("NumPy stack", np.stack),
    ),
    Case("`ARModels`, checked", 500, lambda n: models(n).coefficients, pb.ARModels, LEVINSON),
    *methods("ARModels", models, ar_sides),
    *methods("ARMAModels", arma_models, arma_sides),
    *methods("StateSpaceModels", state_models, arma_sides),
    Case(
        "`ARModels.lag_covariance`",
        500,
        models,
        lambda batch: batch.lag_covariance(),
        Peer("statsmodels arma_acovf", lambda m: each(autocovariances)(polynomials(m)), 500),
    ),
    Case(
        "`as_models`, SciPy systems to `LinearSystems`",
        100,
        systems,
        pb.as_models,
        Peer("SciPy to_ss", each(lambda system: system.to_ss())),
    ),
    Case(
        "`to_ar`",
        500,
        arma_models,
        partial(pb.to_ar, order=ORDER),
        Peer("statsmodels and solve_toeplitz", each(yule_walker), 500, inputs=arma_sides),
    ),
    Case(
        "`to_arma`",
        500,
        state_models,
        pb.to_arma,
        Peer("SciPy ss2tf", each(lambda parts: signal.ss2tf(*parts)), 500, inputs=matrices),
    ),
    Case(
        "`to_state_space`",
        500,
        arma_models,
        pb.to_state_space,
        Peer("SciPy tf2ss", each(lambda sides: signal.tf2ss(*sides)), 500, inputs=arma_sides),
    ),
    Case("`to_reflections`", 500, models, pb.to_reflections, LEVINSON),
    Case(
        "`from_reflections`",
        500,
        lambda n: pb.to_reflections(models(n)),
        pb.from_reflections,
        LEVINSON,
    ),
    Case(
        "`from_coordinates`",
        500,
        lambda n: pb.to_coordinates(models(n)),
        lambda rows: pb.from_coordinates(rows, models(1)),
        LEVINSON,
    ),
    Case("`Chart.points`", 500, models, CHART.points, LEVINSON),
    Case("`Chart.models`", 500, lambda n: CHART.points(models(n)), CHART.models, LEVINSON),
]
