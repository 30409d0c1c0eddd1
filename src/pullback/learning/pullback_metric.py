"""Learning a metric between models as the pullback of a fixed one."""

from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from pullback.core.blas import one_blas_thread
from pullback.core.display import PicturedEstimator
from pullback.core.errors import InputError
from pullback.dynamics.distances.named import NAMES, model_distance
from pullback.dynamics.models.ar import ARModels
from pullback.dynamics.models.chart import Chart, as_ar_models
from pullback.dynamics.models.convert import ModelsLike
from pullback.dynamics.models.table import as_rows, column_names
from pullback.learning.maps.family import MapFamily, ModelMap
from pullback.learning.maps.linear import LinearMaps
from pullback.learning.maps.nonlinear import NonlinearMaps
from pullback.learning.maps.triangles import CyclicMaps, SimplexMaps
from pullback.learning.objectives.losses import SimilarPairs, SoftNeighbors
from pullback.learning.objectives.objective import Objective, Training
from pullback.learning.objectives.volume import InverseVolume
from pullback.learning.pulled_back import PulledBack
from pullback.learning.supervision import ClassLabels, KnownPairs, Supervision, as_supervision
from pullback.metrics.distance import Distance

BASES: dict[str, Callable[[], Distance]] = {name: partial(model_distance, name) for name in NAMES}
FAMILIES: dict[str, Callable[[], MapFamily]] = {
    "simplex": SimplexMaps,
    "cyclic": CyclicMaps,
    "linear": LinearMaps,
    "nonlinear": NonlinearMaps,
}
OBJECTIVES: dict[str, Callable[[], Objective]] = {
    "volume": InverseVolume,
    "printed_volume": partial(InverseVolume, printed=True),
    "neighbors": SoftNeighbors,
    "pairs": SimilarPairs,
}


class PullbackMetric(PicturedEstimator, PulledBack, TransformerMixin, BaseEstimator):
    """The distance d(F(a), F(b)) between AR or VAR models, for a base d and a learned map F.

    F takes stable models to stable models and is one-to-one. Once fitted, the estimator is a
    `Distance`: pass it as `metric=` to `pairwise_distances`, `nearest_neighbors` and the rest.

    Args:
        base: A name that `pairwise_distances` takes, "chart", or a `Distance`.
        maps: "simplex", "cyclic", "linear", "nonlinear", or a `MapFamily`.
        objective: "volume" or "printed_volume", which use no labels and need a base with a metric
            tensor; "neighbors" or "pairs", which need labels or pairs; or an `Objective`.
        regularization: Multiplies the penalty that bounds how far F distorts. 0 gives the paper's
            method, which flattens the space on real data.

    A part left at "auto" follows from what `fit` is given: Fisher, simplex and volume with no
    labels; chart, linear and neighbors with labels; chart, linear and pairs with pairs.

    Attributes:
        base_: The base in use.
        objective_: The objective in use.
        map_: F: its `family`, `parameters` and `chart`.

    Examples:
        >>> points = np.random.default_rng(0).uniform(-1, 1, (60, 4))
        >>> models, y = pb.Chart(order=3, channels=1).models(points), points[:, 1] > 0
        >>> metric = pb.PullbackMetric().fit(models, y)
        >>> _, nearest = pb.nearest_neighbors(models, metric=metric)
        >>> bool(np.mean(y[nearest[:, 0]] == y) > 0.9)
        True

    References:
        Cuzzolin, "Learning Pullback Metrics for Linear Models".
    """

    takes = "models"

    base_: Distance
    map_: ModelMap

    def __init__(
        self,
        base: str | Distance = "auto",
        maps: str | MapFamily = "auto",
        objective: str | Objective = "auto",
        regularization: float = 1.0,
    ) -> None:
        self.base = base
        self.maps = maps
        self.objective = objective
        self.regularization = regularization

    @one_blas_thread
    def fit(
        self,
        models: ModelsLike,
        y: ArrayLike | None = None,
        *,
        similar: ArrayLike | None = None,
        dissimilar: ArrayLike | None = None,
    ) -> Self:
        """Choose F. A search that does not settle raises `ConvergenceError`.

        Args:
            models: n AR or VAR models.
            y: (n,) labels.
            similar: (pairs, 2) indices of models that are alike, in place of `y`.
            dissimilar: (pairs, 2) indices of models that are not.

        Returns:
            The fitted metric.
        """
        if not (isinstance(self.regularization, Real) and 0 <= self.regularization < np.inf):
            raise InputError(f"regularization must be 0 or more, got {self.regularization!r}")
        models = as_ar_models(models)
        if len(models) == 0:
            raise InputError("there are no models to learn from; give at least one")
        supervision = as_supervision(len(models), y, similar, dissimilar)
        base, family, objective = self._resolved(supervision)
        chart = Chart.of(models)
        points = chart.points(models)
        training = Training(chart, points, supervision, base, family, float(self.regularization))
        self.map_ = objective.choose(training)
        self.base_, self.objective_ = base, objective
        return self

    def transform(self, models: ModelsLike) -> ARModels:
        """Apply F.

        Args:
            models: AR or VAR models of the fitted channels, and of at most the fitted order.

        Returns:
            F(m) for each: stable models of the fitted order. Under `set_output`, a DataFrame with
            a row for each, which is taken wherever models are.
        """
        images = self._forward(models)
        chosen = getattr(self, "_sklearn_output_config", {}).get("transform")
        is_plain = (chosen or get_config()["transform_output"]) == "default"
        return images if is_plain else cast(ARModels, as_rows(images))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """The columns of `transform` under `set_output`: "lag1_0_0", ..., "noise_0_0", ...

        Args:
            input_features: Ignored.
        """
        chart = self._parts()[1].chart
        return np.array(column_names(chart.order, chart.channels), dtype=object)

    def _resolved(self, supervision: Supervision | None) -> tuple[Distance, MapFamily, Objective]:
        suited = {ClassLabels: "neighbors", KnownPairs: "pairs"}.get(type(supervision), "volume")
        objective = _part("objective", self.objective, suited, OBJECTIVES, Objective)
        if objective.supervised:
            _refuse_uninformative(supervision, self.objective)
        suited = "linear" if objective.supervised else "simplex"
        family = _part("maps", self.maps, suited, FAMILIES, MapFamily)
        # The paper's maps are little more than shifts of the chart, and need a curved base.
        flat = objective.supervised and isinstance(family, LinearMaps | NonlinearMaps)
        base = _part("base", self.base, "chart" if flat else "fisher", BASES, Distance)
        return base, family, objective

    def _parts(self) -> tuple[Distance, ModelMap]:
        check_is_fitted(self)
        return self.base_, self.map_


def _part(
    role: str, given: Any, automatic: str, named: Mapping[str, Callable[[], Any]], kind: type
) -> Any:
    if isinstance(given, kind):
        return given
    if not isinstance(given, str) or given not in ("auto", *named):
        raise InputError(
            f"{role}={given!r} is unknown; choose from {', '.join(named)}, "
            f"or give an instance of {kind.__name__}"
        )
    return named[automatic if given == "auto" else given]()


def _refuse_uninformative(supervision: Supervision | None, objective: Any) -> None:
    if supervision is None:
        raise InputError(
            f"objective={objective!r} learns from labels or pairs; call fit(models, y) or "
            'fit(models, similar=..., dissimilar=...), or use objective="volume"'
        )
    if isinstance(supervision, ClassLabels):
        counts = np.bincount(supervision.classes)
        if len(counts) < 2 or counts.max() < 2:
            raise InputError(
                f"y has {len(counts)} class(es) among {counts.sum()} models; learning from labels "
                "needs two classes, and two models in one of them"
            )
