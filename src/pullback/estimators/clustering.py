"""Clustering around mean models, or around medoids under any distance."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.metrics import silhouette_score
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
from pullback.estimators.distances import base_of
from pullback.estimators.landmarks import Landmarks, training_set
from pullback.estimators.medoids import choose_medoids
from pullback.estimators.neighbors import nearest_neighbors
from pullback.metrics.distance import Distance

#: Medoids, which also seed the means, are chosen among this many items, or 10 a cluster if more.
_SAMPLE = 500
_COUNTS_TRIED = range(2, 13)
_MOST_ROUNDS = 300
_LEAST_GAIN = 1e-4


class Clustering(ClusterMixin, BaseEstimator):
    """k-means whose centres are stable models, or k-medoids where a metric has no mean.

    Args:
        n_clusters: None picks the number from 2 to 12 with the best silhouette.
        metric: As in `pairwise_distances`. An unfitted one is learned in `fit`.
        centers: "means" are Fréchet means, which AR models have under "fisher", "chart" and their
            pullbacks. "medoids" are members of the data. "auto" takes means where they exist.

    Attributes:
        labels_: Each item's cluster, numbered from the largest.
        distances_: Its distance to that centre.
        cluster_centers_: A batch of one model, or shape, a cluster.
        inertia_: What was minimised: the sum of `distances_`, squared for means.
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        metric: Any = None,
        centers: Literal["auto", "means", "medoids"] = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.centers = centers
        self.n_jobs = n_jobs

    @one_blas_thread
    def fit(self, X: Any, y: Any = None) -> Self:
        if self.n_clusters is not None:
            check_count(self.n_clusters, "n_clusters")
        self.metric_, items = training_set(self.metric, X, y)
        uses_means = self._uses_means(items)
        items = as_models(items) if uses_means else items
        if not uses_means:
            centers = take(items, self._seeds(self.metric_, items, uses_means))
            distances, labels = self._assign(self.metric_, items, centers)
        elif isinstance(getattr(self.metric_, "base_", self.metric_), ChartDistance):
            centers, distances, labels = self._means_in_chart(items)
        else:
            centers, distances, labels = self._means(self.metric_, items, ARModels.concatenate)
        by_size = np.argsort(-np.bincount(labels, minlength=len(centers)), kind="stable")
        self.cluster_centers_, self.labels_ = take(centers, by_size), by_size.argsort()[labels]
        self.distances_ = distances
        self.inertia_ = float(distances @ distances if uses_means else distances.sum())
        return self

    def predict(self, X: Any) -> Ints:
        """The cluster whose centre is nearest to each item."""
        check_is_fitted(self)
        return self._assign(self.metric_, X, self.cluster_centers_)[1]

    def _uses_means(self, items: Any) -> bool:
        if self.centers not in ("auto", "means", "medoids"):
            raise InputError(f"centers={self.centers!r} is unknown; choose auto, means or medoids")
        possible = hasattr(base_of(self.metric_), "mean") and isinstance(as_models(items), ARModels)
        if self.centers == "means" and not possible:
            raise InputError(
                'means exist for AR models under "fisher", "chart" and their pullbacks; '
                'use one of those, or centers="medoids"'
            )
        return possible and self.centers != "medoids"

    def _seeds(self, distance: Distance, items: Any, uses_means: bool) -> Ints:
        size = max(_SAMPLE, 10 * (self.n_clusters or 0))
        sample = Landmarks.drawn(distance, items, size)
        if uses_means and distance.lower_bound is not None:
            # Seeds only have to be near, so the cheap distance will do.
            sample = replace(sample, distance=distance.lower_bound)
        distances = sample.among_themselves(self.n_jobs)
        costs = distances**2 if uses_means else distances
        if self.n_clusters is None:
            choices = [choose_medoids(costs, count) for count in _COUNTS_TRIED]
            return sample.indices[max(choices, key=lambda each: _silhouette(distances, each))]
        medoids = choose_medoids(costs, self.n_clusters)
        if len(medoids) < self.n_clusters:
            raise InputError(
                f"cannot make {self.n_clusters} clusters of {len(medoids)} different items; "
                "ask for fewer"
            )
        return sample.indices[medoids]

    def _assign(self, distance: Distance, items: Any, centers: Any) -> tuple[Floats, Ints]:
        distances, labels = nearest_neighbors(items, centers, 1, distance, self.n_jobs)
        return distances[:, 0], labels[:, 0]

    def _means_in_chart(self, models: Any) -> tuple[ARModels, Floats, Ints]:
        """`_means` on the chart's points, which cost far more to find than a round does."""
        metric: Any = self.metric_
        (points,), flat = metric.prepare(models), _ChartPoints()
        means = self._means(flat, points, np.concatenate)[0]
        if isinstance(metric, ChartDistance):
            centers = Chart.of(models).models(means)
        else:
            centers = metric.inverse_transform(metric.map_.chart.models(means))
        # Models round their points, and `predict` sees only the models.
        return centers, *self._assign(flat, points, *metric.prepare(centers))

    def _means(
        self, distance: Any, items: Any, join: Callable[[Any], Any]
    ) -> tuple[Any, Floats, Ints]:
        """Lloyd's rounds. A mean is found anew only if its members have changed."""
        centers = [items[[seed]] for seed in self._seeds(distance, items, uses_means=True)]
        distances, labels = self._assign(distance, items, join(centers))
        changed = np.unique(labels)
        for _ in track(range(_MOST_ROUNDS), "Moving the means", None):
            groups = [(items[labels == cluster],) for cluster in changed]
            means = run_tasks(distance.mean, groups, self.n_jobs, local=distance.local)
            for cluster, mean in zip(changed, means, strict=True):
                centers[cluster] = mean
            joined, before, inertia = join(centers), labels, distances @ distances
            with listen(None):
                distances, labels = self._assign(distance, items, joined)
            moved = labels != before
            changed = np.intersect1d(np.union1d(before[moved], labels[moved]), labels)
            if not moved.any() or distances @ distances > (1 - _LEAST_GAIN) * inertia:
                return joined, distances, labels
        raise ConvergenceError(
            f'the means were still moving after {_MOST_ROUNDS} rounds; use centers="medoids"'
        )


class _ChartPoints(ChartDistance):
    """The chart distance between points that are already in the chart."""

    local = True

    def prepare(self, *batches: Any) -> tuple[Floats, ...]:
        return batches

    def mean(self, models: Any, weights: Any = None) -> Any:
        return np.average(models, axis=0, weights=weights, keepdims=True)


def _silhouette(distances: Floats, medoids: Ints) -> float:
    labels = distances[:, medoids].argmin(axis=1)
    if not 1 < len(np.unique(labels)) < len(labels):
        return -1.0
    return silhouette_score(distances, labels, metric="precomputed")
