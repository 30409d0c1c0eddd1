"""How much each coordinate, and each group of coordinates, counts."""

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.parallel import run_tasks
from pullback.learning.discriminant.scores import Scores
from pullback.learning.groups import sums_by
from pullback.metrics.euclidean import products, squared_distances

#: The noise variance that the scores start from, beside a kernel whose diagonal is 1.
FIRST_NOISE = 0.02
_MIN_STEPS, _MAX_STEPS = 3, 8
# With less noise than this the labels are explained, and further steps only learn the session.
_LITTLE_NOISE = 0.01
_FOLDS = 8
_TINY = 1e-30


def class_indicators(codes: Ints, dtype: np.dtype) -> Floats:
    return (codes[:, None] == np.arange(codes.max() + 1)).astype(dtype)


def coordinate_weights(X: Floats, totals: Floats, codes: Ints) -> Floats:
    """The root of the share of each coordinate's variance that lies between the classes.

    `totals` are the sums of squares of the columns of `X`.

    Unlike a ratio to the variance within them, a share is bounded, so a coordinate that happens to
    be constant through one day's recordings cannot take over. No share is taken below what chance
    gives, so every weight is positive and the map one-to-one.
    """
    sizes = np.bincount(codes)
    return np.sqrt(_between_shares(sums_by(codes, X, len(sizes)), sizes, totals))


def held_out_sq_distances(
    X: Floats, codes: Ints, units: Ints, tested: Ints, n_jobs: int | None
) -> Floats:
    """From the `tested` rows of the weighted `X` to all, under weights learned without their units.

    Among thousands of coordinates, some fit any case's label by chance. The weights favour those,
    so that a training case looks classifiable even if the labels are noise.
    """
    sizes, squared = np.bincount(codes), X * X
    sums, totals = sums_by(codes, X, len(sizes)), np.ones(len(X), X.dtype) @ squared
    shares = _between_shares(sums, sizes, totals)
    fold_of = np.full(units.max() + 1, -1)
    present = units[tested][np.sort(np.unique(units[tested], return_index=True)[1])]
    fold_of[present] = np.arange(len(present)) % _FOLDS
    fold_of, ratios = fold_of[units], []
    for held in (np.flatnonzero(fold_of == fold) for fold in range(fold_of.max() + 1)):
        own_sizes = np.bincount(codes[held], minlength=len(sizes))
        rest = sums - sums_by(codes[held], X[held], len(sizes)), sizes - own_sizes
        ratio = _between_shares(*rest, totals - squared[held].sum(axis=0)) / shares
        ratios.append(ratio * (totals.sum() + _TINY) / (ratio @ totals + _TINY))
    own, rows = fold_of[tested], X[tested]
    for row, fold in zip(rows, own, strict=True):
        row *= ratios[fold]
    norms = (squared @ np.array(ratios).T).T
    return np.maximum(norms[own, tested, None] + norms[own] - 2 * products(rows, X, n_jobs), 0)


def _between_shares(sums: Floats, sizes: Ints, totals: Floats) -> Floats:
    """From each class's sum of rows and size, and the sum of all squared rows."""
    count = max(int(sizes.sum()), 2)
    overall = sums.sum(axis=0) ** 2 / count
    between = (1 / np.maximum(sizes, 1)).astype(sums.dtype) @ sums**2 - overall
    chance = max(int(np.count_nonzero(sizes)) - 1, 1) / (count - 1)
    return np.clip(between / np.maximum(totals - overall, _TINY), chance, 1)


def group_weights(X: Floats, codes: Ints, groups: Ints, n_jobs: int | None) -> tuple[Floats, float]:
    """A weight on each group's squared distances, and the noise variance of the scores.

    Class indicators are modelled as a Gaussian process with kernel exp(-weighted distance²). Each
    step multiplies a weight by the ratio of the two terms of the evidence's derivative, which is 1
    at a maximum. Only a few are taken, and fewer if the labels are already explained: the maximum
    itself overfits small training sets, and those of one session.
    """
    count = len(X)

    def within(group: int) -> Floats:
        return squared_distances(X.compress(groups == group, axis=1)).ravel()

    tasks = [(group,) for group in range(groups.max() + 1)]
    sq_distances = np.stack(list(run_tasks(within, tasks, n_jobs, local=True)))
    sizes = sq_distances.mean(axis=1)
    weights, noise = np.ones_like(sizes), FIRST_NOISE
    targets = class_indicators(codes, X.dtype)
    targets -= targets.mean(axis=0)
    if not (sizes.any() and targets.any()):
        return weights, noise
    for step in range(_MAX_STEPS):
        if step >= _MIN_STEPS and noise < _LITTLE_NOISE:
            break
        kernel = np.exp(-(weights / (weights @ sizes)) @ sq_distances).reshape(count, count)
        scores, root = Scores.exact(kernel, targets, np.full(count, noise, X.dtype))
        duals, inverse = scores.duals, root @ root.T
        fitted = -(sq_distances @ (duals @ duals.T * kernel).ravel())
        expected = -(sq_distances @ (inverse * kernel).ravel())
        amplitude = np.vdot(duals, targets) / count
        ratios = np.divide(fitted, amplitude * expected, np.ones_like(sizes), where=expected > 0)
        weights *= np.clip(ratios, 0.1, 10)
        noise *= float(np.vdot(duals, duals) / (amplitude * inverse.trace()))
        noise = min(max(noise, 0.003), 10)
    return weights, noise
