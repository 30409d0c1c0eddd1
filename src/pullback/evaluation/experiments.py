"""The experiments of Cuzzolin, "Learning pullback metrics for linear models" (2008), section 5."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pullback.core.arrays import Floats, Ints
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks
from pullback.dynamics.fitting.ar import fit_ar
from pullback.dynamics.models.ar import ARModels
from pullback.estimators.distances import pairwise_distances
from pullback.io.inputs import as_recordings
from pullback.learning.labels import encode_column
from pullback.learning.pullback_metric import PullbackMetric
from pullback.motion.signals import BoxWidth
from pullback.vision.silhouettes.footage import as_tracks

FIXED = ("frobenius", "gap", "nu_gap", "subspace_angles", "martin", "fisher")
#: The paper's maps (19) and (10) as printed, and this library's default without labels.
_UNLABELLED = {
    "cyclic": ("fisher", "cyclic", "printed_volume", 0.0),
    "simplex": ("fisher", "simplex", "printed_volume", 0.0),
    "regularised": ("fisher", "simplex", "volume", 1.0),
}
METRICS = (*FIXED, *_UNLABELLED, "labelled")
_MOST_TRAINING, _MOST_TESTS, _LEAST_CASES = 50, 300, 12


@dataclass(frozen=True, eq=False)
class Experiment:
    """Nearest-neighbour accuracy for one label, within one view or, if `view` is None, all."""

    label: str
    view: str | None
    training_sizes: Ints
    test_sizes: Ints
    #: By metric, as (training sizes, test sizes, repeats). All metrics get the same draws.
    accuracy: dict[str, Floats]

    def best_fixed(self) -> str:
        """The a-priori distance that is right most often."""
        return max(FIXED, key=lambda name: self.accuracy[name].mean())

    def by_repeat(self, metric: str) -> Floats:
        """The accuracy in each repeat, averaged over the sizes."""
        return self.accuracy[metric].mean(axis=(0, 1))


def paper_experiments(
    X: Any,
    labels: Mapping[str, Any],
    views: Any = None,
    repeats: int = 10,
    n_jobs: int | None = None,
) -> list[Experiment]:
    """Box width, AR(2) and the nearest neighbour, on random training and test sets of growing size.

    `X` holds sequences of silhouettes, `labels` one or more named columns, and `views` one value
    a sequence. There is an experiment for each label, on all views and then on each alone.
    """
    check_count(repeats, "repeats", least=2)
    if not isinstance(labels, Mapping) or not labels:
        raise InputError('give the labels by name, as in {"action": y}')
    cases = as_tracks(X)
    codes = np.array([encode_column(y, len(cases), "label")[1] for y in labels.values()])
    scopes: dict[str | None, NDArray[Any]] = {None: np.arange(len(cases))}
    if views is not None:
        names, numbers = encode_column(views, len(cases), "view")
        scopes |= {str(name): np.flatnonzero(numbers == k) for k, name in enumerate(names)}
    for view, members in scopes.items():
        if len(members) < _LEAST_CASES:
            raise InputError(
                f"{'the data' if view is None else f'view {view}'} has {len(members)} sequences; "
                f"the experiments need at least {_LEAST_CASES}"
            )
    widths = as_recordings(BoxWidth(n_jobs).transform(cases), list(cases.names))
    # The paper's manifold holds the two coefficients alone.
    models = fit_ar(widths, 2, n_jobs).with_unit_noise()

    experiments = []
    rng = np.random.default_rng(0)
    for view, members in scopes.items():
        training = _sizes(min(_MOST_TRAINING, len(members) // 2), 5)
        tests = _sizes(min(_MOST_TESTS, len(members) - training[-1]), 6)
        draws = [
            (rng.permutation(members)[: size + tests[-1]], size)
            for size, _ in product(training.tolist(), range(repeats))
        ]
        tasks = [(models[drawn], codes[:, drawn], size) for drawn, size in draws]
        hits = np.array(list(run_tasks(_trial, tasks, n_jobs, f"Trials, view {view or 'all'}")))
        rates = hits.cumsum(axis=3)[..., tests - 1] / tests
        rates = rates.reshape(len(training), repeats, *rates.shape[1:]).transpose(2, 3, 0, 4, 1)
        experiments += [
            Experiment(label, view, training, tests, dict(zip(METRICS, rate, strict=True)))
            for label, rate in zip(labels, rates, strict=True)
        ]
    return experiments


def _sizes(most: int, count: int) -> Ints:
    return np.unique(np.maximum(np.arange(1, count + 1) * most // count, 2))


def _trial(models: ARModels, codes: Ints, size: int) -> NDArray[np.bool_]:
    """Train on the first `size` models. Gives (labels, metrics, other models): is it right?"""
    training, test = models[:size], models[size:]

    def nearest(metric: Any) -> Ints:
        return pairwise_distances(test, training, metric, n_jobs=1).argmin(axis=1)

    learned = [PullbackMetric(*parts).fit(training) for parts in _UNLABELLED.values()]
    shared = [nearest(metric) for metric in (*FIXED, *learned)]
    hits = []
    for y in codes:
        # Labels teach nothing unless two models share one and two differ.
        teaches = 1 < len(np.unique(y[:size])) < size
        own = nearest(PullbackMetric().fit(training, y[:size]) if teaches else "chart")
        hits.append(y[np.array([*shared, own])] == y[size:])
    return np.array(hits)
