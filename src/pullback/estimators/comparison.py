"""Whether labelled sets of shapes or recordings differ, and where on the outline."""

import warnings
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pullback.core.arrays import Floats, Ints
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.core.sampling import evenly, evenly_by_class
from pullback.core.seeds import Seed, as_generator
from pullback.data.cases import Cases, Origin
from pullback.data.names import name_some
from pullback.data.recordings import Recordings
from pullback.data.shapes.aliases import SequencesLike
from pullback.data.shapes.collection import ShapeSet
from pullback.data.shapes.inputs import as_shape_set
from pullback.data.shapes.shape import Shape
from pullback.dynamics.fitting.ar import fit_ar
from pullback.dynamics.models.batch import Batch
from pullback.estimators.choice import as_cases
from pullback.estimators.distances import resolve_metric
from pullback.estimators.permutation import Design, holm, p_values
from pullback.learning.groups import means_by
from pullback.learning.labels import encode_column
from pullback.learning.objectives.volume import InverseVolume
from pullback.learning.pullback_metric import PullbackMetric
from pullback.metrics.distance import Distance, MetricLike, distance_matrix
from pullback.metrics.euclidean import EmbeddedDistance
from pullback.shapes.distances.invariance import SIMILARITIES
from pullback.shapes.distances.named import is_shape_metric
from pullback.shapes.metric.mean_modes import MeanModes

# Many cases of one film add little to its mean, and all pairs of cases are measured.
_MAX_CASES, _MIN_CASES_PER_UNIT = 2048, 16
_LEVEL = 0.05
_REFITS = 3
# A case is a training case if it is this near to one, as a share of the usual distance.
_SAME_CASE = 0.01


class PairComparison(NamedTuple):
    """Two of the labels, with a p-value that is corrected for the number of pairs."""

    first: Any
    second: Any
    effect_size: float
    p_value: float


class OutlineDifferences(NamedTuple):
    """Where labelled shapes differ: at each point of their mean, along its normal."""

    mean: Shape
    #: The mean of each label's shapes, laid on `mean`.
    means: dict[Any, Shape]
    #: (points,), as `GroupComparison.effect_size`.
    effect_sizes: Floats
    #: (points,), corrected for the number of points.
    p_values: Floats


@dataclass(frozen=True, eq=False)
class GroupComparison:
    """The result of `compare_groups`. `pb.plot.comparison` draws it for shapes.

    Attributes:
        p_value: the chance of so large a difference, if the labels did not matter.
        effect_size: R², the share of the cases' variance that lies between the labels.
        statistic: Welch's F: the squared distance between the labels' means, in standard errors.
        n_cases, n_units: the cases measured, and the independent units whose labels were shuffled.
        pairs: (first, second, effect_size, p_value) for each two labels, with Holm's correction.
        outline: for shapes, the `mean`, each label's mean in `means`, and `effect_sizes` and
            `p_values` at each point of the mean. None for recordings.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(12, 128))
        >>> result = pb.compare_groups(X, ["a", "b", "c"] * 4)
        >>> result.n_units, len(result.pairs)
        (12, 3)
    """

    p_value: float
    effect_size: float
    statistic: float
    n_cases: int
    n_units: int
    pairs: list[PairComparison] = field(repr=False)
    outline: OutlineDifferences | None = field(repr=False)


def compare_groups(
    cases: Cases | Batch | SequencesLike,
    labels: ArrayLike,
    metric: MetricLike = None,
    groups: ArrayLike | None = None,
    *,
    n_permutations: int = 999,
    seed: Seed = 0,
    n_jobs: int | None = None,
) -> GroupComparison:
    """Test whether cases with different labels differ, by shuffling the labels.

    Cases of one group are not independent, so those with one label count as one unit, by their
    mean. A group with several labels has them shuffled within it.

    Args:
        cases: shapes, sequences of shapes, recordings or fitted models.
        labels: (cases,), such as each one's treatment; or one for each label image or film.
        metric: as in `pairwise_distances`. It must not have learned from these cases' labels.
            The default is "elastic" for shapes, and a `DynamicsMetric` for recordings.
        groups: (cases,), each one's film, dish or animal. By default, frames and windows are
            grouped by what they were cut from, and other cases are independent.
        n_permutations: how many shuffles. The least p-value is 1 / (1 + n_permutations).
        seed: a number or a NumPy generator.
        n_jobs: workers, as in joblib.

    Returns:
        The p-value and effect size, for all labels and for each pair.

    Examples:
        >>> t = np.linspace(0, 2 * np.pi, 60, endpoint=False)
        >>> widths = np.r_[np.linspace(0.4, 0.5, 8), np.linspace(0.7, 0.8, 8)]
        >>> ovals = [np.c_[np.cos(t), width * np.sin(t)] for width in widths]
        >>> pb.compare_groups(ovals, ["slim"] * 8 + ["round"] * 8).p_value < 0.01
        True
    """
    check_count(n_permutations, "n_permutations")
    rng = as_generator(seed)
    items: Any = cases
    if not isinstance(cases, Batch):
        takes = "shapes" if is_shape_metric(str(metric)) else getattr(metric, "takes", None)
        items = as_shape_set(cases) if takes == "shapes" else as_cases(cases)
    names, classes = _encode(labels, items, "label")
    sources = None if groups is None else _encode(groups, items, "group")[1]
    if isinstance(items, ShapeSet) and items.has_sequences and takes != "sequences":
        items = replace(items, labels={"case": np.arange(len(items))}).frames()
        classes = classes[items.labels["case"]]
        sources = None if sources is None else sources[items.labels["case"]]
    units, design = _units(classes, sources, getattr(items, "origin", None))
    _check_replicates(names, design)

    max_cases = max(_MAX_CASES, _MIN_CASES_PER_UNIT * len(design.classes))
    kept = evenly_by_class(np.arange(len(items)), units, max_cases)
    items, classes, units = items[kept], classes[kept], units[kept]
    distance, distances = _measure(items, metric, n_jobs)
    sq_distances = np.square(distances, out=distances)
    gram = -means_by(units, means_by(units, sq_distances).T) / 2
    between, counts = means_by(classes, means_by(classes, sq_distances).T), np.bincount(classes)

    def test(chosen: list[int]) -> tuple[float, Floats]:
        own = np.isin(design.classes, chosen)
        part = Design(np.searchsorted(chosen, design.classes[own]), design.strata[own])
        statistic = part.of_products(gram[np.ix_(own, own)])
        effect_size = _effect_size(between[np.ix_(chosen, chosen)], counts[chosen])
        return effect_size, part.statistics(statistic, n_permutations, rng)

    effect_size, statistics = test(list(range(len(names))))
    if effect_size and (min_p_value := p_values(statistics.max(), statistics)) > _LEVEL:
        warnings.warn(
            f"with {len(design.classes)} independent units, "
            f"no p-value can be under {min_p_value:.2f}, "
            "however much the labels differ; add films, animals or recordings",
            stacklevel=2,
        )
    chosen = [list(pair) for pair in combinations(range(len(names)), 2)]
    if len(chosen) > max(_LEVEL * (n_permutations + 1), 1):
        warnings.warn(
            f"none of {len(chosen)} pairs can reach p = {_LEVEL} after correction; "
            f"ask for at least {len(chosen) / _LEVEL:.0f} permutations",
            stacklevel=2,
        )
    tests = map(test, chosen) if len(chosen) > 1 else [(effect_size, statistics)]
    sizes, raw = np.transpose([(size, p_values(found[0], found)) for size, found in tests])
    pairs = list(map(PairComparison, *names[chosen].T.tolist(), sizes.tolist(), holm(raw).tolist()))

    outline = None
    if isinstance(items, ShapeSet) and not items.has_sequences:
        ignored = getattr(metric, "invariance", getattr(distance, "invariance", ("scale",)))
        model = MeanModes(1, {"translation", *ignored} & {*SIMILARITIES}, n_jobs)
        fields = model._fit(items)
        outline = _locate(model, fields, names, units, design, n_permutations, rng)
    p_value, statistic = float(p_values(statistics[0], statistics)), float(statistics[0])
    return GroupComparison(p_value, effect_size, statistic, len(items), len(gram), pairs, outline)


def _encode(values: Any, items: Any, name: str) -> tuple[NDArray[Any], Ints]:
    """A column's distinct values and each case's code. Objects may share their image's value."""
    if isinstance(items, ShapeSet) and items.origin is not None:
        _, firsts, images = np.unique(items.origin.sources, return_index=True, return_inverse=True)
        if np.size(values) == len(firsts) < len(items):
            names, codes = encode_column(values, len(firsts), name)
            return names, codes[firsts.argsort().argsort()[images]]
    return encode_column(values, len(items), name)


def _units(classes: Ints, groups: Ints | None, origin: Origin | None) -> tuple[Ints, Design]:
    """The independent unit of each case, and how the units' labels may be shuffled."""
    stretches = classes
    if groups is None and origin is not None:
        groups = np.unique(origin.sources, return_inverse=True)[1]
        order = np.lexsort((origin.starts, groups))
        # Along one recording, each stretch of a label is a trial of its own.
        if (np.diff(groups[order]) | np.diff(origin.starts[order])).all():
            stretches = np.cumsum(np.diff(classes[order], prepend=0) != 0)[np.argsort(order)]
    elif groups is None:
        groups = np.arange(len(classes))
    keys = np.column_stack([groups, stretches])
    _, firsts, units = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    owners = groups[firsts]
    strata = np.where(np.bincount(owners)[owners] > 1, owners, -1)
    return units, Design(classes[firsts], np.unique(strata, return_inverse=True)[1])


def _check_replicates(names: NDArray[Any], design: Design) -> None:
    if len(names) < 2:
        raise InputError("all cases have one label; give cases of at least two to compare")
    counts = np.bincount(design.classes, minlength=len(names))
    if counts.min() < 2:
        raise InputError(
            f"only one case or group has the label {name_some(list(map(str, names[counts < 2])))}, "
            "so chance cannot be told from a difference; add more, or leave the label out. "
            "Frames and windows of one source count as one, unless other groups are given. "
            "ShapeTrend follows shapes along a measured number"
        )


def _measure(items: Any, metric: Any, n_jobs: int | None) -> tuple[Distance, Floats]:
    """The distance that `metric` stands for, and its matrix, for which no label has been used."""
    takes_models = isinstance(metric, str | Distance) and not isinstance(metric, EmbeddedDistance)
    if isinstance(items, Recordings) and takes_models:
        order = metric.map_.chart.order if isinstance(metric, PullbackMetric) else None
        items = fit_ar(items, order, n_jobs)
    distance, batch, _ = resolve_metric(metric, items, None, n_jobs)
    distances = distance_matrix(distance, batch, None, n_jobs)
    if hasattr(metric, "classes_"):
        to_training = metric.kneighbors(items[evenly(np.arange(len(items)), 64)], 1)[0]
        if to_training.min() < _SAME_CASE * np.median(distances):
            raise InputError(
                "the metric was trained on these cases, and would find even random labels to "
                "differ; leave the metric out, or give one that was fitted to other cases"
            )
    elif (
        isinstance(metric, PullbackMetric) and type(vars(metric)["objective_"]) is not InverseVolume
    ):
        warnings.warn(
            "the metric was learned from labels; the test holds only if they were of other cases",
            stacklevel=3,
        )
    return distance, distances


def _effect_size(mean_sq_distances: Floats, counts: Ints) -> float:
    """R², from the mean squared distance between the cases of each two classes."""
    total = counts @ mean_sq_distances @ counts / counts.sum()
    return max(float(total - counts @ mean_sq_distances.diagonal()), 0) / float(total or 1)


def _locate(
    model: MeanModes,
    fields: Floats,
    names: NDArray[Any],
    units: Ints,
    design: Design,
    n_permutations: int,
    rng: np.random.Generator,
) -> OutlineDifferences:
    mean, classes = model.mean_, design.classes[units]
    shifts = means_by(classes, fields.reshape(len(fields), -1)).reshape(-1, *mean.points.shape)
    heights = _heights(model, fields)
    explained = means_by(classes, heights)[classes].var(axis=0)
    found = design.statistics(design.of_columns(means_by(units, heights)), n_permutations, rng)
    return OutlineDifferences(
        mean,
        dict(zip(names.tolist(), map(mean.with_points, mean.points + shifts), strict=True)),
        explained / (heights.var(axis=0) + np.finfo(float).tiny),
        # Each point must beat the largest statistic that a shuffle gives anywhere on the outline.
        p_values(found[0], found.max(axis=1)),
    )


def _heights(model: MeanModes, fields: Floats) -> Floats:
    """The fields' normal parts, each pose refitted to the places that vary least.

    Procrustes alignment would spread one bump over the whole outline, by shifting and scaling it.
    """
    normals, arms = model.mean_.normals, model.mean_.points - model.mean_.centroid
    arms /= model.mean_.size
    moves = {"scale": arms, "rotation": arms[:, ::-1] * (-1, 1)}
    free = [np.vecdot(move, normals) for name, move in moves.items() if name in model.invariance]
    basis, heights = np.column_stack([normals, *free]), np.vecdot(fields, normals)
    for _ in range(_REFITS):
        variances = heights.var(axis=0)
        weighted = basis.T / (variances + np.median(variances) + 1e-24 * model.mean_.size**2) ** 2
        heights -= heights @ (basis @ np.linalg.pinv(weighted @ basis) @ weighted).T
    return heights
