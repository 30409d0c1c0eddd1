"""How much each coordinate, and each group of coordinates, counts."""

import numpy as np
from scipy.linalg import cho_factor, get_lapack_funcs
from scipy.sparse import csr_array

from pullback.core.arrays import Floats, Ints
from pullback.core.parallel import run_tasks
from pullback.metrics.euclidean import squared_distances

#: The noise variance that the scores start from, beside a kernel whose diagonal is 1.
FIRST_NOISE = 0.02
_EVIDENCE_STEPS = 3


def class_indicators(codes: Ints, dtype: np.dtype) -> Floats:
    return (codes[:, None] == np.arange(codes.max() + 1)).astype(dtype)


def coordinate_weights(X: Floats, totals: Floats, codes: Ints) -> Floats:
    """The root of the share of each coordinate's variance that lies between the classes.

    `totals` are the sums of squares of the columns of `X`.

    Unlike a ratio to the variance within them, a share is bounded, so a coordinate that happens to
    be constant through one day's recordings cannot take over. No share is taken below what chance
    gives, so every weight is positive and the map one-to-one.
    """
    count, sizes = len(X), np.bincount(codes)
    members = csr_array((np.ones(count, dtype=X.dtype), (codes, np.arange(count))))
    sums = (members @ X).astype(np.float64)
    overall = sums.sum(axis=0) ** 2 / count
    between = (1 / np.maximum(sizes, 1)) @ sums**2 - overall
    total = totals - overall
    chance = max(int(np.count_nonzero(sizes)) - 1, 1) / max(count - 1, 1)
    share = np.clip(between / np.maximum(total, np.finfo(np.float32).tiny), chance, 1)
    return np.sqrt(share).astype(X.dtype)


def inverse_with_noise(kernel: Floats, noise: float) -> Floats:
    """(kernel + noise I)⁻¹."""
    noisy = kernel.T.copy(order="F")
    noisy[np.diag_indices(len(noisy))] += noise
    factor, _ = cho_factor(noisy, lower=True, overwrite_a=True, check_finite=False)
    lower = np.tril(get_lapack_funcs("potri", [factor])(factor, lower=True, overwrite_c=True)[0])
    return lower + np.tril(lower, -1).T


def group_weights(X: Floats, codes: Ints, groups: Ints, n_jobs: int | None) -> tuple[Floats, float]:
    """A weight on each group's squared distances, and the noise variance of the scores.

    Class indicators are modelled as a Gaussian process with kernel exp(-weighted squares). Each
    step multiplies a weight by the ratio of the two terms of the evidence's derivative, which is 1
    at a maximum. A few steps are taken on purpose: the maximum itself overfits small training sets.
    """
    count = len(X)

    def within(group: int) -> Floats:
        return squared_distances(X.compress(groups == group, axis=1)).ravel()

    tasks = [(group,) for group in range(groups.max() + 1)]
    squares = np.stack(list(run_tasks(within, tasks, n_jobs, local=True)))
    sizes = squares.mean(axis=1)
    weights, noise = np.ones_like(sizes), FIRST_NOISE
    targets = class_indicators(codes, X.dtype)
    targets -= targets.mean(axis=0)
    if not (sizes.any() and targets.any()):
        return weights, noise
    for _ in range(_EVIDENCE_STEPS):
        kernel = np.exp(-(weights / (weights @ sizes)) @ squares).reshape(count, count)
        inverse = inverse_with_noise(kernel, noise)
        duals = inverse @ targets
        fitted = -squares @ (duals @ duals.T * kernel).ravel()
        expected = -squares @ (inverse * kernel).ravel()
        amplitude = np.vdot(duals, targets) / count
        ratios = np.divide(fitted, amplitude * expected, np.ones_like(sizes), where=expected > 0)
        weights *= np.clip(ratios, 0.1, 10)
        noise *= float(np.vdot(duals, duals) / (amplitude * inverse.trace()))
        noise = min(max(noise, 0.003), 10)
    return weights, noise
