"""The inner products under which an outline can descend."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.data.shapes.shape import Shape
from pullback.shapes.graph.connection import carry_field
from pullback.shapes.matching.pairs import match
from pullback.shapes.metric.local_metric import LocalMetric, weighted_pca
from pullback.shapes.metric.mean_modes import MeanModes
from pullback.shapes.metric.shape_metric import ShapeMetric
from pullback.shapes.sobolev import DEFAULT_LENGTH, Sobolev, WeightedSobolev, as_complex

#: An inner product at one shape, as the map from an energy's L² gradient to its own gradient.
Gradient = Callable[[Floats], Floats]
Product = Callable[[Shape], Gradient]
#: The name of an inner product, a shape model, or a function that gives the product at a shape.
MetricLike = str | ShapeMetric | MeanModes | Product

# How many times cheaper the rigidifying product makes rigid motion.
_RIGIDITY = 30.0
# Under a shape model, the variance of pose as a share of the top mode's.
_POSE = 0.5


def as_product(metric: MetricLike) -> Product:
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


def _curvature(shape: Shape) -> Gradient:
    """H¹ with f·g weighted by 1 + length² κ², so that corners and tips are slow to wear away."""
    tangents = as_complex(shape.edges)
    turns = np.angle(tangents * tangents[shape.predecessors].conj())
    density = 1 + (DEFAULT_LENGTH * shape.size * turns / shape.weights) ** 2
    product = WeightedSobolev(shape, density=density)
    return lambda l2: product.gradient(l2 / density[:, None])


def _low_rank(sobolev: Sobolev, scale: float, fields: Floats, gains: Floats, l2: Floats) -> Floats:
    """The gradient in a multiple of H¹, under which some `fields` are cheaper by their `gains`."""
    rows = fields.reshape(len(fields), -1)
    scores = gains * (rows @ (sobolev.mass[:, None] * l2).ravel())
    return scale * sobolev.gradient(l2) + (scores @ rows).reshape(l2.shape)


def _rigidifying(shape: Shape) -> Gradient:
    sobolev = Sobolev(shape)
    return partial(_low_rank, sobolev, 1, _pose_fields(sobolev)[:3], np.full(3, _RIGIDITY - 1))


def _with_free_pose(local: LocalMetric) -> Gradient:
    """Shape models leave position, turn and size out; these are made as easy as a main mode."""
    top, fields = local.variances[0], np.concatenate([local.modes, _pose_fields(local.sobolev)])
    gains = np.append((local.variances - local.floor) / top, [_POSE] * 4)
    return partial(_low_rank, local.sobolev, local.floor / top, fields, gains)


def _pose_fields(sobolev: Sobolev) -> Floats:
    """The two translations, the turn and the change of size, orthonormal in L²."""
    arms = sobolev.shape.points - sobolev.mass @ sobolev.shape.points
    arms /= np.sqrt(sobolev.mass @ np.vecdot(arms, arms))
    return np.array(np.broadcast_arrays((1, 0), (0, 1), arms[:, ::-1] * (-1, 1), arms))


def _modes_at(model: MeanModes, shape: Shape) -> LocalMetric:
    """The mean's modes, carried to a shape by one direct match."""
    found = match(shape, model.mean_, invariance={"translation", "scale", *model.invariance})
    modes = carry_field(model.metric_.modes, model.mean_, shape, found.positions, None)
    fields = modes @ np.linalg.inv(found.alignment[:, :2]).T
    variances = model.metric_.variances
    fields *= np.sqrt(variances * len(fields))[:, None, None]
    return weighted_pca(shape, fields, np.ones(len(fields)), max(len(fields) - 1, 1))


_NAMED: dict[str, Product] = {
    "l2": lambda shape: lambda l2: l2,
    "h1": lambda shape: Sobolev(shape).gradient,
    "curvature": _curvature,
    "rigid": _rigidifying,
}
