"""The Fisher metric of one-channel AR(p) in its coefficients, at all nodes of a path at once.

The metric is the covariance Γ of the p lags under unit noise. Arrays are (p, nodes).
"""

import math

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.compiled.jit import fast_kernel, kernel
from pullback.core.compiled.simd import WIDTH, Lanes, broadcast, load, sqrt, store, where
from pullback.dynamics.distances.fisher.node_algebra import add_scaled, inner, weigh


@fast_kernel
def _step_down(predictors: Floats, m: int) -> Lanes:
    """Fill row m - 1 from row m. Gives the growth of the error variance, NaN if unstable."""
    reflection = load(predictors, (m, m, 0))
    even, odd = 0.5 / (1.0 - reflection), 0.5 / (1.0 + reflection)
    for i in range(m):
        near, far = load(predictors, (m, i, 0)), load(predictors, (m, m - 1 - i, 0))
        store(predictors, (m - 1, i, 0), (near + far) * even + (near - far) * odd)
    return where(abs(reflection) < 1.0, 4.0 * even * odd, math.nan)


@kernel
def lagrangian(position: Floats, velocity: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """L = vᵀΓv as (1, nodes), NaN where unstable, its gradients in both, and the position again.

    The Levinson recursion run downwards expands v in the backward predictors, which are
    orthogonal (Åström's algorithm). L is then a sum of positive terms, found in O(p²) without Γ.
    The second half of the loop differentiates the first in reverse.
    """
    order, count = position.shape
    value = np.empty((1, count))
    force, momentum = np.empty((order, count)), np.empty((order, count))
    predictors = np.empty((order, order, WIDTH))
    terms, variances = np.empty((order, WIDTH)), np.empty((order, WIDTH))
    for j in range(0, count, WIDTH):
        for i in range(order):
            store(predictors, (order - 1, i, 0), load(position, (i, j)))
            store(terms, (i, 0), load(velocity, (i, j)))
        variance = broadcast(1.0)
        for m in range(order - 1, -1, -1):
            variance *= _step_down(predictors, m)
            store(variances, (m, 0), variance)
            term = load(terms, (m, 0))
            for i in range(m):
                lower = load(predictors, (m - 1, m - 1 - i, 0))
                store(terms, (i, 0), load(terms, (i, 0)) + term * lower)

        total = broadcast(0.0)
        for m in range(order):
            reflection, term = load(predictors, (m, m, 0)), load(terms, (m, 0))
            even, odd = 0.5 / (1.0 - reflection), 0.5 / (1.0 + reflection)
            scaled = term * load(variances, (m, 0))
            total += term * scaled
            by_term, by_reflection = 2.0 * scaled, 2.0 * total * (even - odd)
            for i in range((m + 1) // 2):
                k = m - 1 - i
                share = 0.5 if i == k else 1.0
                lower_i, lower_k = load(predictors, (m - 1, i, 0)), load(predictors, (m - 1, k, 0))
                push_i, push_k = load(momentum, (i, j)), load(momentum, (k, j))
                by_term += share * (push_i * lower_k + push_k * lower_i)
                pull_i = load(force, (i, j)) + term * push_k
                pull_k = load(force, (k, j)) + term * push_i
                by_sum, by_difference = (pull_i + pull_k) * even, (pull_i - pull_k) * odd
                by_reflection += share * (
                    by_sum * (lower_i + lower_k) - by_difference * (lower_i - lower_k)
                )
                store(force, (i, j), by_sum + by_difference)
                store(force, (k, j), by_sum - by_difference)
            store(momentum, (m, j), by_term)
            store(force, (m, j), by_reflection)
        store(value, (0, j), total)
    return value, force, momentum, position


@kernel
def inverse_root(position: Floats, weights: Floats) -> Floats:
    """Upper triangular R, (p, p, nodes), with R Rᵀ = Γ⁻¹ / weight: the scaled backward predictors.

    Γ⁻¹ itself would lose its small eigenvalues to rounding for a fitted sine or trend.
    """
    order, count = position.shape
    root, predictors = np.zeros((order, order, count)), np.empty((order, order, WIDTH))
    for j in range(0, count, WIDTH):
        for i in range(order):
            store(predictors, (order - 1, i, 0), load(position, (i, j)))
        variance = load(weights, (j,))
        for m in range(order - 1, -1, -1):
            variance *= _step_down(predictors, m)
            scale = 1.0 / sqrt(variance)
            store(root, (m, m, j), scale)
            for i in range(m):
                store(root, (i, m, j), 0.0 - scale * load(predictors, (m - 1, m - 1 - i, 0)))
    return root


@kernel
def preconditioner(position: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """`inverse_root`, and in its frame orthonormal directions that would move the path's end."""
    root = inverse_root(position, weights)
    order, normals = len(root), root.copy()
    for i in range(order - 1, -1, -1):
        normal = normals[i, i:]
        weigh(normal, weights)
        _orthogonalise(normals[i], normals, i + 1)
        add_scaled(normal, 1 / math.sqrt(inner(normal, normal)) - 1, normal, normal)
    return root, normals


@kernel
def _orthogonalise(field: Floats, normals: Floats, first: int) -> None:
    """Modified Gram-Schmidt against `normals[first:]`, of which the i-th is zero above row i."""
    for i in range(len(normals) - 1, first - 1, -1):
        normal, rows = normals[i, i:], field[i:]
        add_scaled(rows, -inner(normal, rows), normal, rows)


@kernel
def precondition(state: tuple[Floats, Floats], gradient: Floats) -> Floats:
    """Γ⁻¹ (gradient / weight - λ) / 2, with the λ that keeps the path's end in place."""
    root, normals = state
    order, count = gradient.shape
    step = np.empty((order, count))
    for j in range(0, count, WIDTH):
        for m in range(order):
            total = broadcast(0.0)
            for i in range(m + 1):
                total += load(root, (i, m, j)) * load(gradient, (i, j))
            store(step, (m, j), total)
    _orthogonalise(step, normals, np.intp(0))
    for j in range(0, count, WIDTH):
        for i in range(order):
            total = broadcast(0.0)
            for m in range(i, order):
                total += load(root, (i, m, j)) * load(step, (m, j))
            store(step, (i, j), 0.5 * total)
    return step


@kernel
def _angles(coefficients: Floats) -> Floats:
    """The arcsines of one model's reflection coefficients."""
    angles = coefficients.copy()
    for m in range(len(angles) - 1, -1, -1):
        reflection = angles[m]
        for i in range((m + 1) // 2):
            near, far = angles[i], angles[m - 1 - i]
            even, odd = (near + far) / (2 - 2 * reflection), (near - far) / (2 + 2 * reflection)
            angles[i], angles[m - 1 - i] = even + odd, even - odd
        angles[m] = math.asin(reflection)
    return angles


@kernel
def detour(start: Floats, end: Floats, progress: Floats, radius: Floats) -> Floats:
    """The path that is straight in the reflections' arcsines, its poles scaled by `radius`."""
    first, last = _angles(start), _angles(end)
    position = np.empty((len(start), len(progress)))
    for j in range(0, len(progress), WIDTH):
        for m in range(len(start)):
            for node in range(j, j + WIDTH):
                position[m, node] = math.sin(first[m] + progress[node] * (last[m] - first[m]))
            reflection = load(position, (m, j))
            for i in range((m + 1) // 2):
                near, far = load(position, (i, j)), load(position, (m - 1 - i, j))
                store(position, (i, j), near - reflection * far)
                store(position, (m - 1 - i, j), far - reflection * near)
        power = broadcast(1.0)
        for m in range(len(start)):
            power *= load(radius, (j,))
            store(position, (m, j), load(position, (m, j)) * power)
    return position
