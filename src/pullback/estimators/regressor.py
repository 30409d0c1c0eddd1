"""Predict a number from the distances to the training cases, with an interval."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats, Ints
from pullback.core.blas import one_blas_thread
from pullback.core.errors import InputError
from pullback.core.parallel import spans, with_jobs
from pullback.core.sampling import evenly
from pullback.data.cases import CasesLike
from pullback.estimators.calibration import upper_tail
from pullback.estimators.classifier import NeighborClassifier
from pullback.learning.discriminant.scores import Scores, held_out_residuals, normal_equations
from pullback.learning.groups import independent_units, with_copies_joined
from pullback.learning.labels import encode_column, encode_numbers

# The metric is learned from this many ranges of the target, each with as many cases.
_RANGES = 6
# Kernel widths, as exp(-γ) at the mean squared distance, and noise variances as shares of γ.
_GAMMAS, _NOISES = (0.03, 0.25, 1.0), (1e-3, 1e-2, 0.1, 1.0)
_MAX_TRIED = 400
# At this familiarity, half of the targets' own variance is added to a prediction's.
_STRANGER_LEVEL = 0.02
_TINY = 1e-30


class NeighborRegressor(RegressorMixin, BaseEstimator):
    """Kernel ridge regression under the metric that a classifier learns from ranges of a number.

    The kernel's width and noise are those with the least error on held-out cases, and the same
    errors set the intervals. These widen with the distance to the nearest training case, up to
    the spread of the targets themselves.
    """

    takes: ClassVar[str]
    _max_anchors: ClassVar[int] = 2048

    n_jobs: int | None

    @one_blas_thread
    def fit(self, X: CasesLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn the metric and the regression.

        Args:
            X: The training cases.
            y: (cases,) numbers.
            groups: (cases,), each case's person or machine. Whole groups are then held out, so
                that the intervals hold for new ones.

        Returns:
            The fitted regressor.
        """
        metric = self._classifier()
        cases = metric._cases(X, reset=True, y=y)
        targets = encode_numbers(y, len(cases))
        people = None if groups is None else encode_column(groups, len(cases), "group")[1]
        ranges = np.searchsorted(np.quantile(targets, np.arange(1, _RANGES) / _RANGES), targets)
        units = independent_units(np.unique(ranges, return_inverse=True)[1], people, cases.origin)
        chosen = np.sort(evenly(np.argsort(targets, kind="stable"), self._max_anchors))
        width = vars(metric).get("n_features_in_")
        self.metric_ = metric.fit(
            cases[chosen], ranges[chosen], None if people is None else people[chosen]
        )
        self.__dict__.pop("n_features_in_", None)
        if width is not None:
            self.n_features_in_ = metric.n_features_in_ = width
        self.window_, self.variance_ = metric.window_, float(targets.var())

        sq_distances = metric._sq_distances(metric._gallery()[1]).astype(float)
        units = with_copies_joined(units[chosen], sq_distances)
        centred = (targets - targets.mean())[:, None]
        self.gamma_, noise = _best_kernel(sq_distances, centred[chosen], units)
        variances, axes = _spectrum(sq_distances, self.gamma_)
        root = axes / np.sqrt(variances + noise)
        duals = root @ (root.T @ centred[chosen])
        self._calibrate(held_out_residuals(root, duals, units)[:, 0], sq_distances, units)
        self.scores_ = Scores(duals, targets.mean(keepdims=True))
        if len(chosen) < len(cases):
            equations: Any = sum(
                normal_equations(np.exp(-self.gamma_ * self._to_anchors(cases[run])), centred[run])
                for run in spans(len(cases), 8 * metric._chunk)
            )
            kernel = axes * variances @ axes.T
            self.scores_ = Scores.solved(kernel, equations, self.scores_.priors, noise)
        return self

    def assess(self, X: CasesLike, level: float = 0.9) -> tuple[Floats, Floats, Floats]:
        """`predict`, `predict_interval` and `familiarity`, for the time that one of them takes.

        Args:
            X: Cases of the training kind.
            level: The share of cases whose interval should hold the true number.

        Returns:
            (cases,) numbers, their (cases, 2) intervals, and (cases,) familiarity.
        """
        if not 0 < level < 1:
            raise InputError(f"level is a share between 0 and 1, such as 0.9; got {level!r}")
        values, strangeness = self._predicted(X)
        intervals = values[:, None] + np.outer(self._radii(strangeness, level), [-1, 1])
        return values, intervals, upper_tail(self.reference_, strangeness)

    def predict(self, X: CasesLike, return_std: bool = False) -> Any:
        """The number for each case.

        Args:
            X: Cases of the training kind.
            return_std: Whether to give a standard deviation too, of which 1.645 on either side
                is the 90% interval.

        Returns:
            (cases,) numbers, or those and their (cases,) standard deviations.
        """
        values, strangeness = self._predicted(X)
        return (values, self._radii(strangeness, 0.9) / ndtri(0.95)) if return_std else values

    def predict_interval(self, X: CasesLike, level: float = 0.9) -> Floats:
        """An interval that holds the true number in a share `level` of cases.

        Args:
            X: Cases of the training kind.
            level: Between 0 and 1.

        Returns:
            (cases, 2): the lower and the upper end.
        """
        return self.assess(X, level)[1]

    def familiarity(self, X: CasesLike) -> Floats:
        """The share of held-out known cases that lie as far from their nearest case, or farther.

        Args:
            X: Cases of the training kind.

        Returns:
            (cases,) in (0, 1].
        """
        return self.assess(X)[2]

    def _classifier(self) -> NeighborClassifier:
        raise NotImplementedError

    def _calibrate(self, residuals: Floats, sq_distances: Floats, units: Ints) -> None:
        strangeness = np.where(units[:, None] == units, np.inf, sq_distances).min(axis=1)
        # A single unit has no other to be near.
        strangeness[np.isinf(strangeness)] = sq_distances.mean()
        self.reference_ = np.sort(strangeness)
        # A few units understate how far the next one may differ.
        count = max(units.max() + 1, 2)
        widening = np.sqrt((count + 1) / (count - 1))
        self.errors_ = np.sort(widening * abs(residuals) / self._scale(strangeness))

    def _scale(self, strangeness: Floats) -> Floats:
        return np.sqrt(
            np.minimum(strangeness, self.reference_[-1]) + np.median(self.reference_) + _TINY
        )

    def _radii(self, strangeness: Floats, level: float) -> Floats:
        count = len(self.errors_)
        error = self.errors_[min(int(np.ceil(level * (count + 1))), count) - 1]
        doubt = 1 / (1 + (upper_tail(self.reference_, strangeness) / _STRANGER_LEVEL) ** 4)
        return np.hypot(
            error * self._scale(strangeness),
            ndtri((1 + level) / 2) * np.sqrt(doubt * self.variance_),
        )

    def _to_anchors(self, cases: Any) -> Floats:
        metric = with_jobs(self.metric_, self.n_jobs)
        return np.concatenate(metric._on_chunks(cases, metric._sq_distances))

    def _predicted(self, X: CasesLike) -> tuple[Floats, Floats]:
        check_is_fitted(self)
        metric = with_jobs(self.metric_, self.n_jobs)

        def predicted(items: Any) -> Floats:
            sq_distances = metric._sq_distances(items).astype(float)
            return np.stack(
                [self.scores_(self.gamma_ * sq_distances)[:, 0], sq_distances.min(axis=1)]
            )

        values, strangeness = np.hstack(metric._on_chunks(self._checked(X), predicted))
        return values, strangeness

    def _checked(self, X: CasesLike) -> Any:
        return self.metric_._checked(X)


def _spectrum(sq_distances: Floats, gamma: float) -> tuple[Floats, Floats]:
    variances, axes = np.linalg.eigh(np.exp(-gamma * sq_distances))
    # Distances that are not Euclidean give negative eigenvalues, which noise must well outweigh.
    return variances - 3 * min(variances[0], 0), axes


def _best_kernel(sq_distances: Floats, targets: Floats, units: Ints) -> tuple[float, float]:
    """The γ of exp(-γ sq_distances), and the noise, with the least held-out error."""
    some, mean = evenly(np.arange(len(units)), _MAX_TRIED), sq_distances.mean() + _TINY
    trials = []
    for gamma in _GAMMAS:
        variances, axes = _spectrum(sq_distances[np.ix_(some, some)], gamma / mean)
        for noise in gamma * np.array(_NOISES):
            root = axes / np.sqrt(variances + noise)
            residuals = held_out_residuals(root, root @ (root.T @ targets[some]), units[some])
            trials.append((float(np.vdot(residuals, residuals)), float(gamma / mean), float(noise)))
    return min(trials)[1:]


class DynamicsRegressor(NeighborRegressor):
    """Predicts a number, such as a speed, a load or an age, from recordings.

    Args:
        n_jobs: Workers, as in joblib.
        axes: Channels that form vectors which turn with the sensor, as in `DynamicsClassifier`.

    Attributes:
        metric_: The `DynamicsClassifier` of six ranges of the target, whose weights are the metric.

    Examples:
        >>> rng = np.random.default_rng(0)
        >>> speed = rng.uniform(0.5, 1.5, 80)
        >>> X = np.sin(np.outer(speed, np.arange(200))) + 0.3 * rng.normal(size=(80, 200))
        >>> regressor = pb.DynamicsRegressor().fit(X[:60], speed[:60])
        >>> bool(regressor.score(X[60:], speed[60:]) > 0.95)
        True
        >>> regressor.predict_interval(X[60:]).shape
        (20, 2)
    """

    takes = "recordings"

    def __init__(
        self, n_jobs: int | None = None, axes: Sequence[Sequence[int | str]] | None = None
    ) -> None:
        self.n_jobs = n_jobs
        self.axes = axes

    def __sklearn_tags__(self) -> Tags:
        from pullback.dynamics.bank.estimator_input import recording_tags

        return recording_tags(super().__sklearn_tags__())

    def _classifier(self) -> NeighborClassifier:
        from pullback.estimators.dynamics_classifier import DynamicsClassifier

        return DynamicsClassifier(n_jobs=self.n_jobs, axes=self.axes)

    def _checked(self, X: CasesLike) -> Any:
        from pullback.dynamics.bank.estimator_input import checked_recordings

        return super()._checked(checked_recordings(self, X, reset=False))


class MotionRegressor(NeighborRegressor):
    """Predicts a number from sequences of silhouettes, which are as in `MotionClassifier`.

    Args:
        n_jobs: Workers, as in joblib.

    Attributes:
        metric_: The `MotionClassifier` of six ranges of the target.

    Examples:
        >>> leans = np.linspace(0, 0.3, 13)
        >>> X = [pb.Walker(lean=lean).masks(24, size=64) for lean in leans]
        >>> bool(pb.MotionRegressor().fit(X[::2], leans[::2]).score(X[1::2], leans[1::2]) > 0.9)
        True
    """

    takes = "sequences"

    def __init__(self, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def _classifier(self) -> NeighborClassifier:
        from pullback.estimators.motion_classifier import MotionClassifier

        # Its learned map draws each training range together, which would hide the errors.
        return MotionClassifier(learn=False, n_jobs=self.n_jobs)


class ShapeRegressor(NeighborRegressor):
    """Predicts a number from single masks or outlines, which are as in `ShapeClassifier`.

    Args:
        n_jobs: Workers, as in joblib.

    Attributes:
        metric_: The `ShapeClassifier` of six ranges of the target.

    Examples:
        >>> y, x = np.mgrid[-30:31, -30:31]
        >>> widths = np.linspace(8, 24, 17)
        >>> X = np.array([np.hypot(x / width, y / 28) < 1 for width in widths])
        >>> bool(pb.ShapeRegressor().fit(X[::2], widths[::2]).score(X[1::2], widths[1::2]) > 0.9)
        True
    """

    takes = "shapes"
    # Every case is matched with every anchor.
    _max_anchors = 512

    def __init__(self, n_jobs: int | None = None) -> None:
        self.n_jobs = n_jobs

    def _classifier(self) -> NeighborClassifier:
        from pullback.estimators.shape_classifier import ShapeClassifier

        return ShapeClassifier(n_jobs=self.n_jobs)
