"""The inner products under which an outline can descend."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.shapes.local_metric import LocalMetric, weighted_pca
from pullback.shapes.matching.pairs import match
from pullback.shapes.mean_modes import MeanModes
from pullback.shapes.metric import ShapeMetric
from pullback.shapes.shape import Shape
from pullback.shapes.sobolev import DEFAULT_LENGTH, Sobolev

#: An inner product at one shape, as the map from an energy's L² gradient to its own gradient.
Gradient = Callable[[Floats], Floats]
Product = Callable[[Shape], Gradient]

# How many times cheaper the rigidifying product makes rigid motion.
_RIGIDITY = 30.0
# Under a shape model, the variance of pose as a share of the top mode's.
_POSE = 0.5


def as_product(metric: Any) -> Product:
    """The product that a name, a fitted model or a user's function stands for."""
    if isinstance(metric, ShapeMetric | MeanModes):
        check_is_fitted(metric)
        if isinstance(metric, MeanModes):
            return lambda shape: _with_free_pose(_modes_at(metric, shape))
        return lambda shape: _with_free_pose(metric.at(shape))
    if callable(metric):
        return metric
    if not isinstance(metric, str) or metric not in _NAMED:
        raise InputError(
            f"there is no metric {metric!r} to evolve under; choose from {', '.join(_NAMED)}, "
            "a fitted ShapeMetric or MeanModes, or a function of the shape"
        )
    return _NAMED[metric]


class _Curved(Sobolev):
    """H¹ with f·g weighted by 1 + length² κ², so that corners and tips are slow to wear away."""

    @cached_property
    def heaviness(self) -> Floats:
        tangents = self.shape.edges @ (1, 1j)
        turns = np.angle(tangents * tangents[self.shape.predecessors].conj())
        return 1 + (DEFAULT_LENGTH * self.shape.size * turns / self.shape.weights) ** 2

    @cached_property
    def mass(self) -> Floats:
        return Sobolev(self.shape).mass * self.heaviness


def _curvature(shape: Shape) -> Gradient:
    product = _Curved(shape)
    return lambda l2: product.gradient(l2 / product.heaviness[:, None])


def _rigidifying(shape: Shape) -> Gradient:
    sobolev = Sobolev(shape)
    rigid = _projection(sobolev, scaling=False)
    return lambda l2: sobolev.gradient(l2) + (_RIGIDITY - 1) * rigid(l2)


def _with_free_pose(local: LocalMetric) -> Gradient:
    """Shape models leave position, turn and size out; these are made as easy as a main mode."""
    pose = _projection(local.sobolev, scaling=True)
    return lambda l2: local.gradient(l2) / local.variances[0] + _POSE * pose(l2)


def _projection(sobolev: Sobolev, scaling: bool) -> Gradient:
    """The L² projection onto translations and turns, and onto changes of size if `scaling`."""
    mass, points = sobolev.mass, sobolev.shape.points @ (1, 1j)
    arms = points - mass @ points

    def project(field: Floats) -> Floats:
        vectors = field @ (1, 1j)
        rate = mass @ (vectors * arms.conj()) / (mass @ np.abs(arms) ** 2)
        moved = mass @ vectors + (rate if scaling else 1j * rate.imag) * arms
        return np.column_stack([moved.real, moved.imag])

    return project


def _modes_at(model: MeanModes, shape: Shape) -> LocalMetric:
    """The mean's modes, carried to a shape by one direct match."""
    found = match(shape, model.mean_, invariance={"translation", "scale", *model.invariance})
    modes = model.mean_.interpolate(np.moveaxis(model.metric_.modes, 1, 0), found.positions)
    fields = np.moveaxis(modes, 0, 1) @ np.linalg.inv(found.alignment[:, :2]).T
    variances = model.metric_.variances
    fields *= np.sqrt(variances * len(fields))[:, None, None]
    return weighted_pca(shape, fields, np.ones(len(fields)), max(len(fields) - 1, 1))


_NAMED: dict[str, Product] = {
    "l2": lambda shape: lambda l2: l2,
    "h1": lambda shape: Sobolev(shape).gradient,
    "curvature": _curvature,
    "rigid": _rigidifying,
}
