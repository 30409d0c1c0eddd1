"""Distances between models, and the Fisher geometry. Sizes count pairs or models."""

from functools import partial

import numpy as np
from bench_fisher import _collocation
from scipy import linalg
from scipy.spatial.distance import pdist
from sklearn.neighbors import NearestNeighbors

import pullback as pb
from sweep.cases import Case, Count, Peer, each
from sweep.inputs import ORDER, log_spectra, models

FISHER = pb.FisherDistance()


def pair_by_pair(function):
    return lambda batch: list(map(function, batch.coefficients, batch.coefficients[::-1]))


def companion(phi):
    top = np.hstack(np.reshape(phi, (len(phi), *(np.shape(phi)[1:] or (1, 1)))))
    return np.vstack([top, np.eye(top.shape[1] - len(top), top.shape[1])])


def lag_covariance(phi):
    A = companion(phi)
    return linalg.solve_discrete_lyapunov(A, np.diag(np.arange(len(A)) < len(A) / len(phi)) * 1.0)


def line_tensors(a, b):
    return [lag_covariance(a + t * (b - a)) for t in np.linspace(0, 1, 8)]


def joint_gramian(a, b):
    A = linalg.block_diag(companion(a), companion(b))
    C = np.tile(np.eye(len(A) // 2)[: len(A) // 2 // len(a)], 2)
    return linalg.solve_discrete_lyapunov(A.T, C.T @ C)


def angles(a, b):
    bases = (np.vander(np.roots(np.r_[1, -phi]), 64, increasing=True).T for phi in (a, b))
    return linalg.subspace_angles(*bases)


def nu_gap(a, b):
    import nugap

    return nugap.nu_gap(*(nugap.tf(np.eye(ORDER + 1)[0], np.r_[1, -phi], 1.0) for phi in (a, b)))


def singular_values(batch):
    """Of the ratio of two transfer functions, at 65 frequencies."""
    first = np.broadcast_to(np.eye(batch.n_channels), batch.coefficients[:, :1].shape)
    filters = np.fft.rfft(np.concatenate([first, -batch.coefficients], axis=1), 128, axis=1)
    return np.linalg.svd(np.linalg.solve(filters, filters[::-1]), compute_uv=False)


def paired(metric):
    return lambda batch: pb.paired_distances(batch, batch[::-1], metric)


class Cityblock(pb.Distance):
    """A user's distance, with no more than it must have."""

    def prepare(self, *batches):
        return tuple(batch.coefficients for batch in batches)

    def paired(self, a, b):
        return np.abs(a - b).sum(axis=1)


SOLVE_BVP = Peer("SciPy solve_bvp", pair_by_pair(_collocation), 20)
LYAPUNOV = Peer("SciPy Lyapunov solve", pair_by_pair(joint_gramian), 100)
TENSOR = Peer("SciPy Lyapunov solve", lambda m: each(lag_covariance)(m.coefficients), 500)
GRID = Peer("NumPy SVD at 65 frequencies", singular_values)
BETWEEN_AR = {
    "fisher": SOLVE_BVP,
    "log_spectral": Peer(
        "NumPy FFT", lambda m: np.linalg.norm(log_spectra(m) - log_spectra(m[::-1]), axis=1)
    ),
    "martin": LYAPUNOV,
    "subspace_angles": Peer("SciPy subspace_angles", pair_by_pair(angles), 100),
    "nu_gap": Peer("nugap", pair_by_pair(nu_gap), 20),
    "gap": Peer("nugap, for the nu-gap", pair_by_pair(nu_gap), 20),
}
BETWEEN_VAR = {
    "fisher": Peer("SciPy, the metric at 8 points of a line", pair_by_pair(line_tensors)),
    "log_spectral": GRID,
    "martin": LYAPUNOV,
    "nu_gap": GRID,
    "gap": GRID,
}
PDIST = Peer("SciPy pdist of coefficients", lambda batch: pdist(batch.coefficients))

CASES = [
    *(
        Case(f"`paired_distances`, {name}, AR(6)", 500, models, paired(name), peer)
        for name, peer in BETWEEN_AR.items()
    ),
    *(
        Case(
            f"`paired_distances`, {name}, VAR(2) of 3",
            10,
            partial(models, order=2, channels=3),
            paired(name),
            peer,
        )
        for name, peer in BETWEEN_VAR.items()
    ),
    *(
        Case(work, 200, models, partial(pb.pairwise_distances, metric=metric), peer)
        for work, metric, peer in (
            (
                "`pairwise_distances`, log_spectral",
                "log_spectral",
                Peer("NumPy FFT and SciPy pdist", lambda batch: pdist(log_spectra(batch))),
            ),
            ("`pairwise_distances`, `ChartDistance`", pb.ChartDistance(), PDIST),
            ("`pairwise_distances`, a user's `Distance`", Cityblock(), PDIST),
        )
    ),
    Case(
        "`nearest_neighbors`, Fisher",
        500,
        models,
        pb.nearest_neighbors,
        Peer(
            "scikit-learn, on log spectra",
            lambda batch: NearestNeighbors(n_neighbors=1).fit(log_spectra(batch)).kneighbors(),
        ),
    ),
    Case("`FisherDistance.log`", 50, models, lambda m: FISHER.log(m, m[::-1]), SOLVE_BVP),
    Case(
        "`FisherDistance.exp`",
        50,
        lambda n: (models(n), FISHER.log(models(n), models(n)[::-1])),
        lambda data: FISHER.exp(*data),
        Count("one Runge-Kutta step", lambda data: 4 * 6 * ORDER**2 * len(data[0])),
    ),
    Case(
        "`FisherDistance.geodesic`",
        10,
        models,
        lambda m: [FISHER.geodesic(m[k], m[len(m) - 1 - k]) for k in range(len(m))],
        SOLVE_BVP,
    ),
    Case(
        "`FisherDistance.mean`",
        50,
        models,
        FISHER.mean,
        Peer("SciPy solve_bvp, one round", pair_by_pair(_collocation), 20),
    ),
    Case("`FisherDistance.metric_tensor`", 500, models, FISHER.metric_tensor, TENSOR),
    Case("`FisherDistance.log_volume`", 500, models, FISHER.log_volume, TENSOR),
]
