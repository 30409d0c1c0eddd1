"""The Fisher distance: its error, its convergence on real models, and its speed against SciPy."""

import json

import numpy as np
from harness import DATA, Figure, benchmark, duration, printed_only, seconds, speed

import pullback as pb


def _collocation(a, b):
    """The distance by SciPy's `solve_bvp` on Hamilton's equations, or NaN if that fails.

    The inverse metric is UUᵀ - VVᵀ, with U and V lower triangular Toeplitz matrices of the lag
    polynomial (Gohberg and Semencul). All mesh points are evaluated at once.
    """
    from scipy.integrate import solve_bvp

    p = len(a)
    gaps = np.subtract.outer(np.arange(p), np.arange(p))
    # Indices into (1, -φ1, ..., -φp, 0), and into (momentum, 0).
    forward, backward = np.where(gaps >= 0, gaps, p + 1), np.where(gaps >= 0, p - gaps, p + 1)
    sums = np.minimum(np.add.outer(np.arange(p + 1), np.arange(p)), p)

    def factors(phi):
        polynomial = np.vstack([np.ones_like(phi[:1]), -phi, np.zeros_like(phi[:1])])
        return polynomial[forward], polynomial[backward]

    def rates(_, state):
        (U, V), momentum = factors(state[:p]), state[p:]
        u, v = np.einsum("ijn,in->jn", U, momentum), np.einsum("ijn,in->jn", V, momentum)
        velocity = np.einsum("ijn,jn->in", U, u) - np.einsum("ijn,jn->in", V, v)
        shifted = np.vstack([momentum, np.zeros_like(momentum[:1])])[sums]
        force = np.einsum("kjn,jn->kn", shifted, u) - np.einsum("kjn,jn->kn", shifted, v)[::-1]
        return np.vstack([velocity, force[1:]])

    times = np.linspace(0, 1, 11)
    line = a[:, None] + (b - a)[:, None] * times
    U, V = (factor.transpose(2, 0, 1) for factor in factors(line))
    momenta = np.linalg.solve(U @ U.mT - V @ V.mT, b - a).T
    with np.errstate(all="ignore"):
        found = solve_bvp(
            rates,
            lambda start, end: np.concatenate([start[:p] - a, end[:p] - b]),
            times,
            np.vstack([line, momenta]),
            tol=1e-3,
        )
    return np.sqrt(np.mean((found.yp[:p] * found.y[p:]).sum(axis=0))) if found.success else np.nan


def _against_collocation(work, ours, a, b):
    """Time the peer on the pairs where it finds the same distance."""
    expected = pb.paired_distances(a, b)
    solved = [
        (x, y)
        for x, y, distance in zip(a.coefficients, b.coefficients, expected, strict=True)
        if abs(_collocation(x, y) / distance - 1) < 1e-2
    ]
    peer = seconds(lambda: [_collocation(*pair) for pair in solved], warm_up=False) / len(solved)
    return speed(work, ours, f"SciPy solve_bvp (solved {len(solved)} of {len(a)})", peer)


def _random_models(count, order, size):
    from pullback.dynamics.models.lags import step_up

    return pb.ARModels(step_up(np.random.default_rng(0).uniform(-size, size, (count, order))))


def _series(name):
    return np.load(DATA / "series" / f"{name}.npz")["X"]


@benchmark
def second_order():
    models = _random_models(4000, 2, 0.9)
    a, b = models[:2000], models[2000:]
    ours = seconds(lambda: pb.pairwise_distances(a, b)) / 2000**2
    yield _against_collocation("Fisher AR(2), a pair of 2,000 × 2,000", ours, a[:50], b[:50])


@benchmark
def tenth_order():
    models = _random_models(2000, 10, 0.5)
    a, b = models[:1000], models[1000:]
    ours = seconds(lambda: pb.paired_distances(a, b)) / 1000
    yield _against_collocation("Fisher AR(10), a random pair", ours, a[:20], b[:20])


@benchmark
@printed_only
def real_models():
    models = pb.fit_ar(_series("bonn_eeg"), order=10).with_unit_noise()
    chosen = np.random.default_rng(0).permutation(np.transpose(np.triu_indices(len(models), 1)))
    a, b = models[chosen[:10_000, 0]], models[chosen[:10_000, 1]]
    # A pair that did not converge would raise.
    converged = np.isfinite(pb.paired_distances(a, b)).sum()
    yield Figure(
        "Fisher AR(10), pairs of Bonn EEG models converged", f"{converged:,} of {len(a):,}"
    )
    ours = seconds(lambda: pb.paired_distances(a, b)) / len(a)
    yield _against_collocation("Fisher AR(10), a pair of Bonn EEG models", ours, a[:20], b[:20])

    models = pb.fit_ar(_series("basic_motions"), order=4)
    taken = seconds(lambda: pb.pairwise_distances(models[::2]), repeats=1) / (40 * 39 / 2)
    yield Figure("Fisher VAR(4), 6 channels, a pair of basic_motions models", duration(taken))


@benchmark
@printed_only
def reference_values():
    cases = json.loads((DATA.parent / "reference" / "distances.json").read_text())
    for name, exact in (("AR(2)", True), ("AR(3) to AR(10)", False)):
        errors = [
            abs(pb.paired_distances([case["a"]], [case["b"]])[0] / case["fisher"] - 1)
            for case in cases
            if (len(case["a"]) == 2) == exact
        ]
        work = f"Fisher {name}, worst relative error of {len(errors)} reference values"
        yield Figure(work, f"{max(errors):.1e}")


@benchmark
@printed_only
def pruned_neighbors():
    class Counted(pb.FisherDistance):
        solves = 0

        def paired(self, a, b):
            Counted.solves += len(a)
            return super().paired(a, b)

    windows = _series("bonn_eeg")[:, 0, :4000].reshape(500, 20, 200)
    models = pb.fit_ar(windows.reshape(-1, 200), order=10).with_unit_noise()
    # The queries straddle two windows each, so that none is among the models.
    queries = pb.fit_ar(_series("bonn_eeg")[::25, 0, 100:300], order=10).with_unit_noise()
    found = pb.nearest_neighbors(queries, models, metric=Counted())[1][:, 0]
    right = (found == pb.pairwise_distances(queries, models).argmin(axis=1)).sum()
    yield Figure(
        f"exact Fisher 1-NN among {len(models):,} AR(10) models of Bonn EEG, 20 queries",
        f"{right} equal brute force, with {Counted.solves / (20 * len(models)):.3%} of its solves",
    )
