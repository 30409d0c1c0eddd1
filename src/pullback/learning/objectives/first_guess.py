"""A closed-form linear map from labels, from which the search starts."""

import numpy as np

from pullback.core.arrays import Floats

#: Coordinates are weighted by (between / within variance) to this power.
_RELEVANCE_POWER = 0.35
#: The share of the mean variance added to each coordinate's before standardising it.
_VARIANCE_FLOOR = 0.3
#: How far the within-class covariance is shrunk towards a sphere.
_SHRINKAGE = 0.4
#: The weight left to directions in which the classes do not differ, so that the map is invertible.
_KEPT_SHARE = 0.1


def first_guess(points: Floats, within: Floats) -> Floats:
    """A symmetric map that whitens the scatter `within` classes and stresses what parts them.

    Its largest eigenvalue is 1: it never moves a model further from the mean.
    """
    centred = points - points.mean(axis=0)
    total = centred.T @ centred / len(points)
    identity = np.eye(len(total))
    mean_variance = np.trace(total) / len(total)
    # The floor gives a coordinate that never varies a weight like that of any useless one.
    floor = 1e-3 * mean_variance
    between = total - within
    variances = np.diag(within) + floor
    relevance = (np.diag(between).clip(0) / variances + 0.01) ** _RELEVANCE_POWER
    weights = relevance / np.sqrt(variances + _VARIANCE_FLOOR * variances.mean())

    scatter = weights[:, None] * (within + floor * identity) * weights
    sphere = np.trace(scatter) / len(scatter) * identity
    values, axes = np.linalg.eigh((1 - _SHRINKAGE) * scatter + _SHRINKAGE * sphere)
    whitening = weights[:, None] * axes / np.sqrt(values)

    separations, axes = np.linalg.eigh(whitening.T @ between @ whitening)
    separations = separations.clip(0)
    matrix = whitening @ axes * np.sqrt(separations / (1 + separations) + _KEPT_SHARE)
    axes, stretches, _ = np.linalg.svd(matrix)
    return (axes * stretches / stretches[0]) @ axes.T
