"""Clustering around means, or around medoids under any distance."""

from collections.abc import Callable
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from pullback.core.arrays import Floats, Ints
from pullback.core.blas import one_blas_thread
from pullback.core.counts import check_count
from pullback.core.errors import ConvergenceError, InputError
from pullback.core.parallel import run_tasks
from pullback.core.progress import listen, track
from pullback.data.cases import take
from pullback.dynamics.distances.chart import ChartDistance
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.chart import Chart
from pullback.dynamics.models.convert import as_models
from pullback.estimators.distances import ItemsLike, base_of
from pullback.estimators.landmarks import Landmarks, covering_sample, training_set
from pullback.estimators.neighbors import nearest_neighbors
from pullback.estimators.partitions import (
    MAX_FAR_GROUPS,
    around_medoids,
    best_of_any_count,
    best_of_one_count,
    by_linkage,
    half_whitened,
)
from pullback.metrics.distance import Distance, MetricLike
from pullback.metrics.euclidean import EmbeddedDistance

#: The first partition is of this many items, or 10 a cluster if more; twice as many if embedded.
_SAMPLE = 500
_MAX_COUNT, _MAX_EMBEDDED_COUNT = 12, 40
_MAX_ROUNDS = 300
_MIN_GAIN = 1e-4


class Clustering(ClusterMixin, BaseEstimator):
    """k-means where the metric has means, such as stable mean models, and else k-medoids.

    Args:
        n_clusters: None picks it, up to 12, or to 40 for recordings, and far groups besides.
        metric: As in `pairwise_distances`; an unfitted one is learned in `fit`. By default,
            recordings get a `DynamicsMetric` and shapes "elastic". AR models of one channel and
            at most 12 lags get "fisher", larger ones "chart", and other models "log_spectral".
        centers: "means" are Fréchet means, which exist between recordings, and between AR models
            under "fisher", "chart" and their pullbacks. "medoids" are members of the data. "auto"
            takes means where they exist.
        n_jobs: Workers, as in joblib.

    Attributes:
        labels_: (items,) each item's cluster, numbered from the largest.
        distances_: (items,) its distance to that centre.
        typical_: (clusters,) the index of the item nearest to each centre. Given the classes of
            those few, `classes[labels_]` labels all.
        cluster_centers_: A batch of one model, shape or typical recording a cluster.
        means_: For recordings, the centres as (clusters, coordinates) points; else None.
        inertia_: What was minimised: the sum of `distances_`, squared for means.
        metric_: The `Distance` in use.

    Examples:
        >>> noise = np.random.default_rng(0).normal(size=(30, 1, 256))
        >>> X = np.concatenate([noise[:20], noise[20:].cumsum(axis=2)])
        >>> np.bincount(pb.Clustering().fit(X).labels_)
        array([20, 10])
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        metric: MetricLike = None,
        centers: Literal["auto", "means", "medoids"] = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.centers = centers
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, X: ItemsLike, y: ArrayLike | None = None) -> Self:
        """Find the clusters.

        Args:
            X: Recordings, models or shapes.
            y: (items,) labels, for an unfitted `metric` to learn from. Nothing else sees them.

        Returns:
            The fitted clustering.
        """
        if self.n_clusters is not None:
            check_count(self.n_clusters, "n_clusters")
        self.metric_, items = training_set(self.metric, X, y, self.n_jobs)
        uses_means, is_embedded = self._uses_means(items), type(self.metric_) is EmbeddedDistance
        if not uses_means:
            centers = take(items, self._medoids(self.metric_, items, 1))
            distances, labels = self._assign(self.metric_, items, centers)
        elif is_embedded:
            centers, distances, labels = self._means_of_points(*self.metric_.prepare(items))
        elif isinstance(getattr(self.metric_, "base_", self.metric_), ChartDistance):
            centers, distances, labels = self._means_in_chart(as_models(items))
        else:
            centers, distances, labels = self._means_of_models(as_models(items))
        sizes = np.bincount(labels, minlength=len(centers))
        order = np.argsort(-sizes, kind="stable")
        self.labels_, self.distances_ = order.argsort()[labels], distances
        by_size = order[: np.count_nonzero(sizes)]
        self.inertia_ = float(distances @ distances if uses_means else distances.sum())
        self.cluster_centers_, self.means_ = take(centers, by_size), None
        if uses_means and is_embedded:
            self.cluster_centers_, self.means_ = take(items, self.typical_), centers[by_size]
        return self

    @one_blas_thread
    def predict(self, X: ItemsLike) -> Ints:
        """The cluster whose centre is nearest to each item.

        Args:
            X: Items of the kind that was fitted.

        Returns:
            (items,) cluster numbers.
        """
        check_is_fitted(self)
        if self.means_ is None:
            return self._assign(self.metric_, X, self.cluster_centers_)[1]
        return self._assign(_Points(), self.metric_.prepare(X)[0], self.means_)[1]

    @property
    def typical_(self) -> Ints:
        nearest_first = np.argsort(self.distances_, kind="stable")
        return nearest_first[np.unique(self.labels_[nearest_first], return_index=True)[1]]

    def _uses_means(self, items: Any) -> bool:
        if self.centers not in ("auto", "means", "medoids"):
            raise InputError(f"centers={self.centers!r} is unknown; choose auto, means or medoids")
        possible = type(self.metric_) is EmbeddedDistance or (
            hasattr(base_of(self.metric_), "mean") and isinstance(as_models(items), ARModels)
        )
        if self.centers == "means" and not possible:
            raise InputError(
                'means exist between recordings, and between AR models under "fisher", "chart" '
                'and their pullbacks; use one of those, or centers="medoids"'
            )
        return possible and self.centers != "medoids"

    def _partition(
        self, distance: Distance, items: Any, power: int | None
    ) -> tuple[Ints, Ints, Floats]:
        """A sample's indices, clusters and costs: by medoids under a `power`, else by linkage."""
        size = max(_SAMPLE if power else 2 * _SAMPLE, 10 * (self.n_clusters or 0))
        sample, weights = covering_sample(distance, items, size, self.n_jobs)
        distances = Landmarks(distance, take(items, sample), sample).among_themselves(self.n_jobs)
        different = np.count_nonzero(~np.triu(distances == 0, 1).any(axis=0))
        if different < (self.n_clusters or 0):
            raise InputError(
                f"cannot make {self.n_clusters} clusters of {different} different items; "
                "ask for fewer"
            )
        max_count = min(_MAX_COUNT if power else _MAX_EMBEDDED_COUNT, max(len(sample) // 2, 2))
        counts = range(2, max_count + 1)
        if self.n_clusters:
            counts = range(self.n_clusters, 0, -1)[: 1 + MAX_FAR_GROUPS]
        costs = distances ** (power or 2)
        if power or different <= max(counts):
            points, found = None, [around_medoids(costs, weights, count) for count in counts]
        else:
            points = half_whitened(distances, counts[0])
            found = by_linkage(points, distances, counts)
        if self.n_clusters:
            labels = best_of_one_count(distances, found)
        else:
            labels = best_of_any_count(distances, found, points)
        return sample, labels, costs * weights[:, None]

    def _medoids(self, distance: Distance, items: Any, power: int) -> Ints:
        sample, labels, costs = self._partition(distance, items, power)
        members = labels == np.unique(labels)[:, None]
        return sample[np.where(members, members @ costs, np.inf).argmin(axis=1)]

    def _assign(self, distance: Distance, items: Any, centers: Any) -> tuple[Floats, Ints]:
        distances, labels = nearest_neighbors(items, centers, 1, distance, self.n_jobs)
        return distances[:, 0], labels[:, 0]

    def _means_of_points(self, points: Floats) -> tuple[Floats, Floats, Ints]:
        sample, labels, _ = self._partition(_Points(), points, None)
        starts = [_Points().mean(points[sample[labels == each]]) for each in np.unique(labels)]
        return self._lloyd(_Points(), points, starts, np.concatenate)

    def _means_of_models(self, models: Any) -> tuple[ARModels, Floats, Ints]:
        # Seeds only have to be near, so the cheap distance will do.
        seeds = self._medoids(self.metric_.lower_bound or self.metric_, models, 2)
        starts = [models[[seed]] for seed in seeds]
        return self._lloyd(self.metric_, models, starts, ARModels.concatenate)

    def _means_in_chart(self, models: Any) -> tuple[ARModels, Floats, Ints]:
        """Rounds on the chart's points, which cost far more to find than a round does."""
        metric: Any = self.metric_
        (points,), flat = metric.prepare(models), _Points()
        starts = [points[[seed]] for seed in self._medoids(flat, points, 2)]
        means = self._lloyd(flat, points, starts, np.concatenate)[0]
        if isinstance(metric, ChartDistance):
            centers = Chart.of(models).models(means)
        else:
            centers = metric.inverse_transform(metric.map_.chart.models(means))
        # Models round their points, and `predict` sees only the models.
        return centers, *self._assign(flat, points, *metric.prepare(centers))

    def _lloyd(
        self, distance: Any, items: Any, centers: list[Any], join: Callable[[Any], Any]
    ) -> tuple[Any, Floats, Ints]:
        """Lloyd's rounds. A mean is found anew only if its members have changed."""
        distances, labels = self._assign(distance, items, join(centers))
        changed = np.unique(labels)
        for _ in track(range(_MAX_ROUNDS), "Moving the means", None):
            groups = [(items[labels == cluster],) for cluster in changed]
            means = run_tasks(distance.mean, groups, self.n_jobs, local=distance.local)
            for cluster, mean in zip(changed, means, strict=True):
                centers[cluster] = mean
            joined, before, inertia = join(centers), labels, distances @ distances
            with listen(None):
                distances, labels = self._assign(distance, items, joined)
            moved = labels != before
            changed = np.intersect1d(np.union1d(before[moved], labels[moved]), labels)
            if not moved.any() or distances @ distances > (1 - _MIN_GAIN) * inertia:
                return joined, distances, labels
        raise ConvergenceError(
            f'the means were still moving after {_MAX_ROUNDS} rounds; use centers="medoids"'
        )


class _Points(ChartDistance):
    """The Euclidean distance between rows that are coordinates already."""

    local = True

    def prepare(self, *batches: Any) -> tuple[Floats, ...]:
        return batches

    def mean(self, models: Any, weights: Any = None) -> Any:
        return np.average(models, axis=0, weights=weights, keepdims=True)
