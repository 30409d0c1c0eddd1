"""DynamicsRegressor against extra trees on spectra, and MiniRocket with a ridge."""

import time

import numpy as np
from harness import DATA, Figure, benchmark, speed
from scipy.signal import welch
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import pullback as pb


def tasks():
    """(X, y, the test cases of each fold), by name."""
    lives, fat = (np.load(DATA / "jobs" / f"{name}.npz") for name in ("bearing_lives", "tecator"))
    loads = np.load(DATA / "series" / "cwru_bearing.npz")
    own = loads["recording"][:, None] == loads["recording"]
    is_later = np.tril(own, -1).sum(axis=1) >= own.sum(axis=1) / 2
    bearings = np.unique(lives["bearing"])[:, None] == lives["bearing"]
    return {
        "bearing_lives, a bearing left out": (lives["X"], lives["life"], bearings),
        "tecator": (fat["X"], fat["y"], [fat["is_test"]]),
        "cwru_bearing's load, later windows": (loads["X"], loads["load"].astype(float), [is_later]),
    }


def log_spectra(X):
    return np.log(welch(X, nperseg=min(256, X.shape[2]))[1] + 1e-20).reshape(len(X), -1)


def scored(model, X, y, folds):
    """(RMSE, CPU seconds)."""
    model.fit(X[:12], np.linspace(0, 1, 12)).predict(X[:2])
    start = time.process_time()
    errors = [model.fit(X[~test], y[~test]).predict(X[test]) - y[test] for test in folds]
    return np.sqrt(np.mean(np.concatenate(errors) ** 2)), time.process_time() - start


@benchmark
def errors():
    from aeon.regression.convolution_based import MiniRocketRegressor

    # aeon takes a target of whole numbers for classes, and scaling changes that.
    rocket = TransformedTargetRegressor(
        MiniRocketRegressor(random_state=0), transformer=StandardScaler(), check_inverse=False
    )
    trees = make_pipeline(FunctionTransformer(log_spectra), ExtraTreesRegressor(random_state=0))
    models = pb.DynamicsRegressor(), trees, rocket
    results = {name: [scored(m, *task) for m in models] for name, task in tasks().items()}
    for name, ((ours, _), (forest, _), (ridge, _)) in results.items():
        yield Figure(
            f"RMSE: {name}", f"{ours:.3f}", f"extra trees: {forest:.3f}; MiniRocket: {ridge:.3f}"
        )
    rmse, times = np.moveaxis(list(results.values()), 2, 0)
    ratios = np.exp(np.log(rmse[:, :1] / rmse[:, 1:]).mean(axis=0))
    yield Figure(
        "our RMSE over theirs, geometric mean",
        "",
        "extra trees: {:.2f}; MiniRocket: {:.2f}".format(*ratios),
    )
    yield speed("fit and predict, all of them", times[:, 0].sum(), "MiniRocket", times[:, 2].sum())


@benchmark
def intervals():
    for name, (X, y, folds) in tasks().items():
        covered = []
        for test in folds:
            low, high = pb.DynamicsRegressor().fit(X[~test], y[~test]).predict_interval(X[test]).T
            covered.extend((low <= y[test]) & (y[test] <= high))
        yield Figure(f"inside the 90% interval: {name}", f"{np.mean(covered):.1%}")
    X, y, folds = tasks()["bearing_lives, a bearing left out"]
    result = pb.evaluate(X, y, groups=folds.argmax(axis=0))
    yield Figure("the same for bearing_lives, fitted with groups", f"{result.coverage():.1%}")
