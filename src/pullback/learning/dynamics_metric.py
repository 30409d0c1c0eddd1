"""A metric between recordings that the recordings teach, with no labels."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from pullback.core import limits
from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.blas import one_blas_thread
from pullback.core.parallel import run_in_place, spans
from pullback.core.sampling import evenly, evenly_by_class
from pullback.data.recordings import Recordings
from pullback.dynamics.bank.axes import Axes
from pullback.dynamics.bank.estimator_input import checked_recordings, recording_tags
from pullback.dynamics.bank.model_bank import ModelBank
from pullback.io.inputs import as_recordings
from pullback.learning.labels import encode_column
from pullback.learning.supervision import checked_pairs
from pullback.learning.whitening import WithinClassMap
from pullback.metrics.euclidean import EmbeddedDistance, squared_distances

#: The map is learned from half of the cases, within these bounds, so it costs about what the bank
#: does. Their look-alikes are sought among `_MAX_POOL`.
_MIN_HALVED, _MIN_TEACHERS, _MAX_TEACHERS = 64, 192, 384
_MAX_POOL = 2048
_LOOK_ALIKES = 4
# The ridge, in squared lengths of one difference.
_RIDGE = 1.5
# Shrinking more directions than this gains nothing.
_RANK = 32
# No weight is zero, which keeps the map one-to-one.
_MIN_RELIABILITY = 0.01
_CHUNK = 512


class DynamicsMetric(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A metric between recordings, learned without labels.

    It is ‖F(a) - F(b)‖, for a one-to-one map F of the coordinates of a `ModelBank`. The two halves
    of a recording show the same thing, and so do its closest look-alikes. F weighs each coordinate
    by how well such pairs agree on it, shrinks the directions in which they differ, and puts the
    result on the unit sphere, so distances run from 0 to 2. Pass it wherever a `metric` is taken.

    Args:
        n_jobs: Workers, as in joblib.
        axes: Vectors that turn with the sensor, as in `ModelBank`.

    Attributes:
        bank_: The fitted `ModelBank`.
        map_: F.

    Examples:
        >>> noise = np.random.default_rng(0).normal(size=(20, 256))
        >>> X = np.concatenate([noise[:10], noise[10:].cumsum(axis=1)])
        >>> metric = pb.DynamicsMetric().fit(X)
        >>> distances = pb.pairwise_distances(X, metric=metric)
        >>> bool(distances[0, :10].max() < distances[0, 10:].min())
        True
    """

    takes = "recordings"

    def __init__(self, n_jobs: int | None = None, axes: Axes | None = None) -> None:
        self.n_jobs = n_jobs
        self.axes = axes

    def fit(
        self,
        X: Recordings | ArrayLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        similar: ArrayLike | None = None,
    ) -> Self:
        """Learn the map, from at most 2,048 of the cases and those in pairs.

        Args:
            X: (cases, channels, times), (cases, times), or a list of (channels, times) arrays.
            y: (cases,), if cases are known to belong together: those of one value are alike.
            groups: (cases,), each case's person, session or machine. Look-alikes are then sought
                in other groups, so that what sets the groups apart counts less.
            similar: (pairs, 2) indices of cases that are known to be alike.

        Returns:
            The fitted metric.
        """
        self._fit(checked_recordings(self, X, reset=True, y=y), y, groups, similar)
        return self

    def fit_transform(
        self,
        X: Recordings | ArrayLike,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        similar: ArrayLike | None = None,
    ) -> Floats:
        """`fit`, then `transform`, with each recording's models fitted once.

        Args:
            X: As in `fit`.
            y: As in `fit`.
            groups: As in `fit`.
            similar: As in `fit`.

        Returns:
            (cases, dimensions) points.
        """
        recordings = checked_recordings(self, X, reset=True, y=y)
        pool = self._fit(recordings, y, groups, similar)
        return self._points(recordings, pool if len(pool) == len(recordings) else None)

    def transform(self, X: Recordings | ArrayLike) -> Floats:
        """Points whose Euclidean distances are the metric.

        Args:
            X: Recordings of the training channels, of any lengths.

        Returns:
            (cases, coordinates + 1) float32.
        """
        check_is_fitted(self)
        return self._points(checked_recordings(self, X, reset=False))

    def as_distance(self) -> EmbeddedDistance:
        """The metric as a `Distance`, for `pairwise_distances` and its kin."""
        return EmbeddedDistance(self)

    def __sklearn_tags__(self) -> Tags:
        return recording_tags(super().__sklearn_tags__())

    @property
    def _n_features_out(self) -> int:
        return len(self.map_.weights) + 1

    @one_blas_thread
    def _fit(
        self,
        recordings: Recordings,
        y: ArrayLike | None,
        groups: ArrayLike | None,
        similar: ArrayLike | None,
    ) -> Floats:
        """Fit, and give the coordinates of the cases that were looked at."""
        count = len(recordings)
        classes = np.zeros(count, int) if y is None else encode_column(y, count, "label")[1]
        sources = np.arange(count) if groups is None else encode_column(groups, count, "group")[1]
        pairs = np.empty((0, 2), int)
        if similar is not None:
            pairs = evenly(checked_pairs(similar, "similar", count), _MAX_TEACHERS)
        pool = np.union1d(evenly_by_class(np.arange(count), classes, _MAX_POOL), pairs)
        recordings, classes, sources = recordings[pool], classes[pool], sources[pool]
        self.bank_ = ModelBank(self.n_jobs, self.axes)
        table = np.asarray(self.bank_.fit_transform(recordings))

        half = min(len(pool) // 2, _MAX_TEACHERS)
        teachers = evenly_by_class(np.arange(len(pool)), classes, max(half, _MIN_TEACHERS))
        first, second = halves(self.bank_, recordings[evenly(teachers, max(half, _MIN_HALVED))])
        weights = np.sqrt(reliability(first, second))
        allowed = (classes[teachers, None] == classes) & (sources[teachers, None] != sources)
        partners = _look_alikes(table * weights, teachers, allowed) @ table
        known = table[np.searchsorted(pool, pairs)]
        own = np.concatenate([table[teachers], known[:, 0]])
        alike = np.concatenate([partners, known[:, 1]])
        weights *= reliability(own, alike)
        differences = np.concatenate([own - alike, (first - second) / 2]) * weights
        ridge = _RIDGE * float(np.vdot(differences, differences)) / len(differences) + 1e-9
        centre = table.mean(axis=0)
        self.map_ = WithinClassMap.shrinking(
            differences[None], ridge, centre, weights, table[teachers, None], _RANK
        )
        return table

    @one_blas_thread
    def _points(self, recordings: Recordings, table: Floats | None = None) -> Floats:
        limits.TABLE_ENTRIES.check(len(recordings) * self._n_features_out, "The table of models")
        points = np.empty((len(recordings), self._n_features_out), np.float32)

        def fill(cases: slice) -> None:
            rows = self.bank_.transform(recordings[cases]) if table is None else table[cases]
            # In single precision, a case's point would depend on its place in the chunk.
            points[cases] = self.map_(np.asarray(rows, float)[:, None])[:, 0]

        run_in_place(fill, [(cases,) for cases in spans(len(points), _CHUNK)], self.n_jobs)
        return points


def halves(bank: ModelBank, recordings: Recordings) -> tuple[Floats, Floats]:
    """The coordinates of each case's first and second half. One that cannot be cut stays whole."""
    pieces = []
    for case in recordings:
        cut = np.array_split(case, 2, axis=1)
        pieces += [case, case] if any(np.isnan(half).all() for half in cut) else cut
    table = np.asarray(bank.transform(as_recordings(pieces)))
    return table[::2], table[1::2]


def reliability(first: Floats, second: Floats) -> Floats:
    """Each column's concordance between two measurements of the same cases, at most 1."""
    first, second = first - first.mean(axis=0), second - second.mean(axis=0)
    shared = 2 * np.vecdot(first.T, second.T)
    total = np.vecdot(first.T, first.T) + np.vecdot(second.T, second.T)
    return np.maximum(shared / (total + 1e-20), _MIN_RELIABILITY)


def _look_alikes(table: Floats, teachers: Ints, allowed: Bools) -> Floats:
    """(teachers, cases) weights that average each teacher's nearest `allowed` cases, by angle."""
    table = table / (np.linalg.norm(table, axis=1, keepdims=True) + 1e-20)
    sq_distances = np.where(allowed, squared_distances(table[teachers], table), np.inf)
    # Among few cases, even the fourth nearest may be of another kind.
    count = np.clip(len(table) // 10, 1, _LOOK_ALIKES)
    chosen = allowed & (sq_distances <= np.sort(sq_distances, axis=1)[:, count - 1, None])
    alone = ~chosen.any(axis=1)
    chosen[alone, teachers[alone]] = True
    return (chosen / chosen.sum(axis=1, keepdims=True)).astype(table.dtype)
