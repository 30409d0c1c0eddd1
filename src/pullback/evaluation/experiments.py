"""The experiments of Cuzzolin, "Learning pullback metrics for linear models" (2008), section 5."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pullback.core.arrays import Floats, Ints
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks
from pullback.data.cases import CasesLike
from pullback.data.recordings import Recordings
from pullback.dynamics.fitting.ar import fit_ar
from pullback.dynamics.models.ar import ARModels
from pullback.estimators.distances import pairwise_distances
from pullback.io.inputs import as_recordings
from pullback.learning.dynamics_metric import DynamicsMetric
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
METRICS = (*FIXED, *_UNLABELLED, "dynamics", "labelled")
_MAX_TRAINING, _MAX_TESTS, _MIN_CASES = 50, 300, 12


@dataclass(frozen=True, eq=False)
class Experiment:
    """Nearest-neighbour accuracy for one label, within one view or, if `view` is None, all.

    Attributes:
        label: The name of the column that was to be told.
        view: The camera, or None for all together.
        training_sizes: The numbers of training sequences.
        test_sizes: The numbers of test sequences.
        accuracy: By metric, (training sizes, test sizes, repeats). All metrics get the same draws.

    Examples:
        >>> rates = {"fisher": np.array([[[0.5, 1.0]], [[0.7, 0.8]]])}
        >>> pb.Experiment("gait", None, [10, 20], [50], rates).by_repeat("fisher")
        array([0.6, 0.9])
    """

    label: str
    view: str | None
    training_sizes: Ints
    test_sizes: Ints
    accuracy: dict[str, Floats]

    def best_fixed(self) -> str:
        """The name of the a-priori distance that is right most often."""
        return max(FIXED, key=lambda name: self.accuracy[name].mean())

    def by_repeat(self, metric: str) -> Floats:
        """The accuracy of each repeat, averaged over the sizes.

        Args:
            metric: A key of `accuracy`.

        Returns:
            (repeats,) accuracies.
        """
        return self.accuracy[metric].mean(axis=(0, 1))


def paper_experiments(
    X: CasesLike,
    labels: Mapping[str, ArrayLike],
    views: ArrayLike | None = None,
    repeats: int = 10,
    n_jobs: int | None = None,
) -> list[Experiment]:
    """Box width, AR(2) and the nearest neighbour, on random training and test sets of growing size.

    Args:
        X: At least 12 sequences of silhouettes.
        labels: One or more named columns, each (sequences,).
        views: (sequences,), each one's camera.
        repeats: Draws of each size.
        n_jobs: Workers, as in joblib.

    Returns:
        An `Experiment` for each label, on all views and then on each alone.

    Examples:
        >>> walks = pb.synthetic_walks(people=1, frames=20)[:12]
        >>> (result,) = pb.paper_experiments(walks, {"gait": walks.labels["action"]}, repeats=2)
        >>> result.training_sizes
        array([2, 3, 4, 6])

    References:
        Cuzzolin, "Learning pullback metrics for linear models" (2008), section 5.
    """
    check_count(repeats, "repeats", minimum=2)
    if not isinstance(labels, Mapping) or not labels:
        raise InputError('give the labels by name, as in {"action": y}')
    cases = as_tracks(X)
    codes = np.array([encode_column(y, len(cases), "label")[1] for y in labels.values()])
    scopes: dict[str | None, NDArray[Any]] = {None: np.arange(len(cases))}
    if views is not None:
        names, numbers = encode_column(views, len(cases), "view")
        scopes |= {str(name): np.flatnonzero(numbers == k) for k, name in enumerate(names)}
    for view, members in scopes.items():
        if len(members) < _MIN_CASES:
            raise InputError(
                f"{'the data' if view is None else f'view {view}'} has {len(members)} sequences; "
                f"the experiments need at least {_MIN_CASES}"
            )
    widths = as_recordings(BoxWidth(n_jobs).transform(cases), list(cases.names))
    # The paper's manifold holds the two coefficients alone.
    models = fit_ar(widths, 2, n_jobs).with_unit_noise()

    experiments = []
    rng = np.random.default_rng(0)
    for view, members in scopes.items():
        training = _sizes(min(_MAX_TRAINING, len(members) // 2), 5)
        tests = _sizes(min(_MAX_TESTS, len(members) - training[-1]), 6)
        draws = [
            (rng.permutation(members)[: size + tests[-1]], size)
            for size, _ in product(training.tolist(), range(repeats))
        ]
        tasks = [(widths[drawn], models[drawn], codes[:, drawn], size) for drawn, size in draws]
        hits = np.array(list(run_tasks(_trial, tasks, n_jobs, f"Trials, view {view or 'all'}")))
        rates = hits.cumsum(axis=3)[..., tests - 1] / tests
        rates = rates.reshape(len(training), repeats, *rates.shape[1:]).transpose(2, 3, 0, 4, 1)
        experiments += [
            Experiment(label, view, training, tests, dict(zip(METRICS, rate, strict=True)))
            for label, rate in zip(labels, rates, strict=True)
        ]
    return experiments


def _sizes(largest: int, count: int) -> Ints:
    return np.unique(np.maximum(np.arange(1, count + 1) * largest // count, 2))


def _trial(widths: Recordings, models: ARModels, codes: Ints, size: int) -> NDArray[np.bool_]:
    """Train on the first `size` models. Gives (labels, metrics, other models): is it right?"""
    training, test = models[:size], models[size:]

    def nearest(metric: Any) -> Ints:
        return pairwise_distances(test, training, metric, n_jobs=1).argmin(axis=1)

    learned = [PullbackMetric(*parts).fit(training) for parts in _UNLABELLED.values()]
    shared = [nearest(metric) for metric in (*FIXED, *learned)]
    # It fits its own models, to the same signal.
    dynamics = DynamicsMetric(n_jobs=1).fit(widths[:size])
    shared.append(pairwise_distances(widths[size:], widths[:size], dynamics, 1).argmin(axis=1))
    hits = []
    for y in codes:
        # Labels teach nothing unless two models share one and two differ.
        teaches = 1 < len(np.unique(y[:size])) < size
        own = nearest(PullbackMetric().fit(training, y[:size]) if teaches else "chart")
        hits.append(y[np.array([*shared, own])] == y[size:])
    return np.array(hits)
