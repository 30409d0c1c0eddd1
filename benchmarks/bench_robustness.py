"""What DynamicsClassifier loses to damage that carries no information, and to a turned sensor."""

import numpy as np
from harness import Figure, benchmark
from scipy.spatial.transform import Rotation
from series import SETS, load_split

import pullback as pb


def _accuracy(classifier, X, y):
    return 100 * classifier.score(X, y)


def _lengths(X):
    return np.isfinite(X[:, 0]).sum(axis=1)


def _with_wild_samples(X, rng, value=-9999):
    X = X.copy()
    X[np.arange(len(X)), rng.integers(X.shape[1], size=len(X)), rng.integers(_lengths(X))] = value
    return X


def _with_channel(X, value):
    return np.concatenate([X, np.where(np.isnan(X[:, :1]), np.nan, value)], axis=1)


def _with_pulse(X, cases):
    X = _with_channel(X, 0.0)
    X[cases, -1, 2:6] = 1
    return X


def _with_channel_lost(X, channel, share, value, rng):
    X = X.copy()
    for case, length in zip(X, _lengths(X), strict=True):
        count = round(share * length)
        start = rng.integers(length - count + 1)
        case[channel, start : start + count] = value
    return X


def _losses(name):
    """Points of accuracy lost to each kind of damage."""
    X, y, X_test, y_test = load_split(name)
    rng, fit = np.random.default_rng(0), lambda X: pb.DynamicsClassifier().fit(X, y)
    clean, peak = fit(X), np.nanmax(abs(X))
    trials = {
        "a flat channel that changes": [(fit(_with_channel(X, 5.0)), _with_channel(X_test, 5.01))],
        "a marker with one pulse": [(fit(_with_pulse(X, 0)), _with_pulse(X_test, slice(None)))],
        "a sample of -9999 in each test case": [(clean, _with_wild_samples(X_test, rng))],
        "a sample of five times the peak in each test case": [
            (clean, _with_wild_samples(X_test, rng, 5 * peak))
        ],
        "a sample of -9999 in each training case": [(fit(_with_wild_samples(X, rng)), X_test)],
    }
    for damage, share, value in (("90% of one channel missing", 0.9, np.nan), ("one dead", 1, 0)):
        if X.shape[1] > 1:
            channels = range(X.shape[1])
            trials[damage] = [
                (clean, _with_channel_lost(X_test, each, share, value, rng)) for each in channels
            ]
    before = _accuracy(clean, X_test, y_test)
    return {
        damage: before - np.mean([_accuracy(*trial, y_test) for trial in each])
        for damage, each in trials.items()
    }


@benchmark
def damage():
    losses = {name: _losses(name) for name in SETS}
    for kind in losses["har_activity"]:
        lost = {name: each[kind] for name, each in losses.items() if kind in each}
        worst = max(lost, key=lost.get)
        yield Figure(
            f"points lost to {kind}, on {len(lost)} sets",
            f"{np.mean(list(lost.values())):.1f} in the mean, {lost[worst]:.1f} on {worst}",
        )


@benchmark
def turned_sensor():
    X, y, X_test, y_test = load_split("har_activity")
    turns = Rotation.random(len(X_test), random_state=0).as_matrix()[:, None]
    turned = (turns @ X_test.reshape(len(X_test), 2, 3, -1)).reshape(X_test.shape)
    plain, invariant = (
        _accuracy(pb.DynamicsClassifier(axes=axes).fit(X, y), turned, y_test)
        for axes in (None, [(0, 1, 2), (3, 4, 5)])
    )
    yield Figure(
        "har_activity, each test case turned at random",
        f"{invariant:.1f}% with axes",
        f"without: {plain:.1f}%",
    )
