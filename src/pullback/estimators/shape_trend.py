"""Shape as a function of one number."""

import warnings
from collections.abc import Collection
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import make_interp_spline
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats, Ints
from pullback.core.blas import one_blas_thread
from pullback.core.errors import InputError
from pullback.data.shapes.aliases import ShapesLike
from pullback.data.shapes.inputs import as_shape_set
from pullback.data.shapes.shape import Shape
from pullback.learning.labels import encode_column
from pullback.shapes.metric.mean_modes import MeanModes

_KNOT_COUNTS = (2, 3, 4, 5, 7, 10, 14, 20)
_FOLDS = 10
# More knots must leave this much less of the held-out variance.
_CLEAR_GAIN = 0.01


class ShapeTrend(BaseEstimator):
    """Predicts the shape from a number, such as size, dose or time.

    Shapes are laid on their mean, as in `MeanModes`. Each point then moves along a line that may
    bend at quantiles of the values. Cross-validation chooses how many bends, starting from none.

    Args:
        invariance: what is no part of a shape, as in `match`.
        n_jobs: workers for tracing and matching, as in joblib.

    Attributes:
        mean_: the mean `Shape`.
        knots_: (k,) values, from the least to the greatest, between which the line is straight.
        fields_: (k, n, 2), the predicted displacement of `mean_.points` at each knot.
        score_: the share of the variance of held-out shapes that is predicted. Near or under 0,
            the values say nothing about shape.

    Examples:
        >>> t = np.linspace(0, 2 * np.pi, 100, endpoint=False)
        >>> doses = np.arange(6)
        >>> ovals = [np.c_[np.cos(t), (0.5 + 0.04 * dose) * np.sin(t)] for dose in doses]
        >>> trend = pb.ShapeTrend(invariance=()).fit(doses, ovals)
        >>> print(trend.predict([2.5])[0].points[:, 1].max().round(2))
        0.6
    """

    mean_: Shape
    knots_: Floats
    fields_: Floats
    score_: float

    def __init__(
        self,
        invariance: Collection[str] = ("translation", "scale", "rotation"),
        n_jobs: int | None = None,
    ) -> None:
        self.invariance = invariance
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, X: ArrayLike, y: ShapesLike, groups: ArrayLike | None = None) -> Self:
        """Fit the line by least squares.

        Args:
            X: (shapes,) or (shapes, 1), each shape's value.
            y: shapes, masks or outlines.
            groups: (shapes,), each one's film or animal, to be held out whole. By default frames
                are grouped by their film, if there are several.

        Returns:
            The model itself.
        """
        shapes, values = as_shape_set(y, sequences=False).frames(), _as_values(X)
        distinct = encode_column(values, len(shapes), "value")[0]
        if len(distinct) < 2 or len(values) < 3:
            raise InputError("a trend needs at least three shapes, and two different values")
        if groups is None and shapes.origin is not None:
            groups = shapes.origin.sources
        folds = 0 if groups is None else encode_column(groups, len(shapes), "group")[1]
        if not np.any(folds):
            folds = np.argsort(np.argsort(values, kind="stable"))
        model = MeanModes(1, self.invariance, self.n_jobs)
        fields = model._fit(shapes).reshape(len(shapes), -1)
        centre = fields.mean(axis=0)
        fields, min_error = fields - centre, np.inf
        for count in _KNOT_COUNTS:
            knots = np.unique(np.quantile(distinct, np.linspace(0, 1, count), method="nearest"))
            basis = _basis(knots, values)
            error = _held_out_error(basis, fields, np.mod(folds, _FOLDS))
            if error < (1 - _CLEAR_GAIN) * min_error:
                min_error, self.knots_, fitted = error, knots, np.linalg.pinv(basis) @ fields
        self.mean_, self.fields_ = model.mean_, (centre + fitted).reshape(len(fitted), -1, 2)
        total = np.vdot(fields, fields)
        self.score_ = float((total - min_error) / (total or 1))
        return self

    def predict(self, X: ArrayLike) -> list[Shape]:
        """The shape at each value. Beyond those of training, the line goes on, with a warning.

        Args:
            X: (values,) or (values, 1).

        Returns:
            An outline for each, where the mean lies.
        """
        check_is_fitted(self)
        values, (low, high) = _as_values(X), self.knots_[[0, -1]]
        if ((values < low) | (values > high)).any():
            warnings.warn(f"shapes beyond {low:g} to {high:g} are extrapolated", stacklevel=2)
        fields = np.tensordot(_basis(self.knots_, values), self.fields_, axes=1)
        return [self.mean_.with_points(self.mean_.points + field) for field in fields]


def _as_values(X: ArrayLike) -> Floats:
    try:
        values = np.array(np.asarray(X).tolist(), float, ndmin=1)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"a trend runs along numbers ({error}); compare classes instead"
        ) from error
    if values.size != len(values) or not np.isfinite(values).all():
        raise InputError("give one finite number for each shape, and leave out shapes with none")
    return values.ravel()


def _basis(knots: Floats, values: Floats) -> Floats:
    """(values, knots) weights of linear interpolation."""
    return make_interp_spline(knots, np.eye(len(knots)), k=1)(values)


def _held_out_error(basis: Floats, fields: Floats, folds: Ints) -> float:
    error = 0.0
    for held in folds == np.unique(folds)[:, None]:
        missed = fields[held] - basis[held] @ (np.linalg.pinv(basis[~held]) @ fields[~held])
        error += float(np.vdot(missed, missed))
    return error
