"""Fitting linear models, and the classical distances between them."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from harness import (
    DATA,
    Figure,
    allocated_megabytes,
    benchmark,
    duration,
    printed_only,
    seconds,
    speed,
)

import pullback as pb


def random_models(count, order, channels=1, seed=0):
    rng = np.random.default_rng(seed)
    shape = (count, order) if channels == 1 else (count, order, channels, channels)
    return pb.from_reflections(rng.uniform(-0.7, 0.7, shape) / channels)


def eeg_models(count):
    X = np.load(DATA / "series" / "bonn_eeg.npz")["X"][:, 0, :4096].reshape(-1, 1024)
    return pb.fit_ar(X[np.random.default_rng(0).permutation(len(X))[:count]], 10)


def per_pair(metric, models, repeats=3):
    """Seconds a pair, for all pairs between the two halves of `models`."""
    half = len(models) // 2
    pb.pairwise_distances(models[:9], models[9:12], metric=metric)
    work = partial(pb.pairwise_distances, models[:half], models[half:], metric=metric)
    return seconds(work, repeats, warm_up=False) / half**2


@benchmark
def fitting():
    from statsmodels.regression.linear_model import burg
    from statsmodels.tsa.api import ARIMA, VAR

    X = random_models(5000, 10).simulate(1000)[:, 0]
    ours = seconds(lambda: pb.fit_ar(X, 10)) / len(X)
    peer = seconds(lambda: [burg(x, 10) for x in X[:300]]) / 300
    yield speed("fit AR(10), 1,000 samples", ours, "statsmodels Burg", peer)

    X = random_models(1000, 3, 6).simulate(1000)
    ours = seconds(lambda: pb.fit_ar(X, 3)) / len(X)
    peer = seconds(lambda: [VAR(x.T).fit(3) for x in X[:50]]) / 50
    yield speed("fit VAR(3), 6 channels, 1,000 samples", ours, "statsmodels", peer)

    X = pb.ARMAModels([[1.2, -0.6]] * 20, [[0.5]] * 20).simulate(1000)[:, 0]
    ours = seconds(lambda: pb.fit_arma(X, (2, 1))) / len(X)
    peer = seconds(lambda: [ARIMA(x, order=(2, 0, 1)).fit() for x in X[:3]]) / 3
    yield speed("fit ARMA(2, 1), 1,000 samples", ours, "statsmodels exact likelihood", peer)


@benchmark
@printed_only
def fitting_at_scale():
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        for work, shape, order in (
            ("AR(10), one recording of 5 million samples", (1, 1, 5_000_000), 10),
            ("AR(10), one recording of 50 million samples", (1, 1, 50_000_000), 10),
            ("VAR(3), 20,000 recordings of 6 × 256", (20_000, 6, 256), 3),
            ("VAR(3), 200,000 recordings of 6 × 256", (200_000, 6, 256), 3),
        ):
            path = Path(folder) / f"{np.prod(shape)}.npy"
            X = np.lib.format.open_memmap(path, "w+", np.float32, shape)
            rng.standard_normal(dtype=np.float32, out=X)
            pb.fit_ar(X[:1, :, :2_000_000], order)
            time_taken = seconds(partial(pb.fit_ar, X, order), repeats=1, warm_up=False)
            with allocated_megabytes() as megabytes:
                pb.fit_ar(X, order)
            yield Figure(f"fit {work}, mapped", f"{duration(time_taken)}, {megabytes():.0f} MB")


@benchmark
def martin():
    from scipy.linalg import block_diag, companion, solve_discrete_lyapunov

    def by_lyapunov(first, second):
        A = block_diag(*(companion(np.append(1, -phi)) for phi in (first, second)))
        C = np.tile(np.eye(len(first))[-1:], 2)
        gram, p = solve_discrete_lyapunov(A.T, C.T @ C), len(first)
        own, other, cross = (
            np.linalg.slogdet(g)[1] for g in (gram[:p, :p], gram[p:, p:], gram[:p, p:])
        )
        return np.sqrt(own + other - 2 * cross)

    models = eeg_models(2000)
    pairs = list(zip(models.coefficients[:100], models.coefficients[100:200], strict=True))
    peer = seconds(lambda: [by_lyapunov(*pair) for pair in pairs]) / len(pairs)
    yield speed(
        "Martin, AR(10) of EEG, all pairs", per_pair("martin", models), "Lyapunov solve", peer
    )


@benchmark
def nu_gap():
    import nugap

    models = eeg_models(600)
    systems = [nugap.tf(np.eye(11)[0], np.append(1, -phi), 1.0) for phi in models.coefficients[:40]]
    peer = seconds(lambda: [nugap.nu_gap(*systems[i : i + 2]) for i in range(0, 40, 2)]) / 20
    yield speed("nu-gap, AR(10) of EEG, all pairs", per_pair("nu_gap", models), "nugap", peer)


@benchmark
@printed_only
def distances_without_a_peer():
    eeg = eeg_models(2000)
    for metric, count in (("log_spectral", 2000), ("subspace_angles", 200), ("gap", 200)):
        yield Figure(f"{metric}, AR(10) of EEG, a pair", duration(per_pair(metric, eeg[:count])))
    motion = pb.fit_ar(np.load(DATA / "series" / "har_activity.npz")["X"][::16], 4)
    for metric, count in (("log_spectral", 100), ("martin", 100), ("nu_gap", 60), ("gap", 60)):
        time_taken = per_pair(metric, motion[:count], repeats=1)
        yield Figure(f"{metric}, VAR(4) of 6 motion channels, a pair", duration(time_taken))


@benchmark
@printed_only
def log_spectral_neighbors():
    models = pb.fit_ar(np.random.default_rng(0).normal(size=(20_000, 200)).cumsum(axis=1), 6)
    few, many, fisher = (
        seconds(partial(pb.nearest_neighbors, models[:count], metric=name), repeats=1)
        for count, name in ((2_000, "log_spectral"), (20_000, "log_spectral"), (20_000, "fisher"))
    )
    ours = f"{duration(many)}, {many / few:.0f} times that of 2,000"
    yield Figure("log-spectral 1-NN among 20,000 AR(6)", ours, f"Fisher: {duration(fisher)}")
