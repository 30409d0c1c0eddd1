"""What `distances`, `neighbors` and `cluster` share: the step from DATA and --metric to items."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pullback.cli.data import DataSource, Reading, load_model
from pullback.cli.options import option
from pullback.cli.output import note
from pullback.core.atomic import check_file
from pullback.core.errors import InputError

Metric = Annotated[
    str | None,
    option(
        "NAME|MODEL",
        "A model saved by `fit`, or a distance. For recordings: fisher (the default for one "
        "channel), chart (for several), log_spectral, martin, subspace_angles, frobenius, gap or "
        "nu_gap. For shapes: elastic (the default), diffusion (the best for retrieval), hausdorff "
        "or symmetric_difference; add what to ignore as in hausdorff:translation,scale.",
    ),
]
Order = Annotated[int | None, option("P", "The AR order; by default chosen from the data.", min=0)]
Among = Annotated[
    Path | None, option("DATA", "Measure to these cases, not within DATA.", exists=True)
]
_Items = Literal["models", "recordings", "shapes", "sequences"]
_READ_AS = {
    "models": "recordings",
    "recordings": "recordings",
    "shapes": "shapes",
    "sequences": "shapes",
}


@dataclass(frozen=True)
class Measurable:
    """Cases as they were read, and the same cases as `metric` takes them."""

    metric: Any
    cases: Any
    items: Any
    #: Those of --among, or None.
    other_cases: Any = None
    other_items: Any = None

    @property
    def targets(self) -> Any:
        """The cases that are measured to."""
        return self.cases if self.other_cases is None else self.other_cases


def read_measurable(
    source: DataSource,
    metric: str | None,
    order: int | None,
    jobs: int,
    output: Path | None,
    label: str | None = None,
    among: Path | None = None,
) -> Measurable:
    """Read DATA and --among, and fit models to recordings if the metric measures models."""
    from pullback.data.recordings import Recordings

    chosen, kept = _named_or_loaded(metric, output)
    measured = None if chosen is None else _measured_by(chosen, metric)
    kind = _READ_AS[measured] if measured else source.kind
    batches = [source.read_as(kind, f"--metric {metric}", kept, label, output)]
    measured = measured or ("models" if isinstance(batches[0], Recordings) else "shapes")
    if among is not None:
        others = replace(source, path=among)
        batches.append(others.read_as(_READ_AS[measured], "DATA", kept, label, output))

    if measured == "models":
        chosen = chosen or ("fisher" if batches[0].n_channels == 1 else "chart")
        items = _models(batches, chosen, order, jobs)
    elif order is not None:
        raise InputError("--order applies only to distances between AR models; leave it out")
    elif measured == "shapes" and any(batch.has_sequences for batch in batches):
        note("Each frame of a sequence counts as a case.")
        items = batches = [batch.frames() for batch in batches]
    else:
        items = batches
    return Measurable(chosen, batches[0], items[0], *batches[1:], *items[1:])


def _named_or_loaded(metric: str | None, output: Path | None) -> tuple[Any, Reading]:
    from pullback.dynamics.distances.named import NAMES
    from pullback.shapes.distances import named

    if metric is None or metric in NAMES or named.is_shape_metric(metric):
        return metric, {}
    if not Path(metric).is_file():
        known = ", ".join(NAMES + named.NAMES)
        raise InputError(f"--metric {metric} is not a saved model, nor one of {known}")
    if output is not None:
        check_file(output, [metric])
    return load_model(metric)


def _measured_by(metric: Any, name: str | None) -> _Items:
    """What `metric` is a distance between."""
    from pullback.shapes.distances.named import is_shape_metric

    if isinstance(metric, str):
        return "shapes" if is_shape_metric(metric) else "models"
    from pullback.dynamics.bank.model_bank import ModelBank
    from pullback.estimators.dynamics_classifier import DynamicsClassifier
    from pullback.estimators.motion_classifier import MotionClassifier
    from pullback.estimators.shape_classifier import ShapeClassifier
    from pullback.metrics.distance import Distance
    from pullback.shapes.distances.diffusion import DiffusionDistance
    from pullback.shapes.distances.elastic import ElasticDistance
    from pullback.shapes.distances.hausdorff import HausdorffDistance
    from pullback.shapes.distances.symmetric_difference import SymmetricDifference
    from pullback.shapes.metric.mean_modes import MeanModes
    from pullback.shapes.metric.shape_metric import ShapeMetric

    match metric:
        case DynamicsClassifier() | ModelBank():
            return "recordings"
        case MotionClassifier():
            return "sequences"
        case ShapeMetric() | ShapeClassifier() | MeanModes():
            return "shapes"
        case ElasticDistance() | DiffusionDistance() | HausdorffDistance() | SymmetricDifference():
            return "shapes"
        case Distance():
            return "models"
    raise InputError(
        f"{name} holds a {type(metric).__name__}, which measures no distances; "
        "give a model saved by `fit`"
    )


def _models(batches: list[Any], metric: Any, order: int | None, jobs: int) -> list[Any]:
    """AR models of each batch, in one order: the one given, the metric's, or the last one's."""
    from pullback.data.resampling import same_rate
    from pullback.dynamics.fitting.ar import fit_ar

    queries, reference = batches[0], batches[-1]
    if queries.rate and reference.rate and not same_rate(queries.rate, reference.rate):
        raise InputError(
            f"DATA is sampled at {queries.rate:g} Hz and --among at {reference.rate:g} Hz; "
            f"bring both to one rate with --rate {min(queries.rate, reference.rate):g}"
        )
    if queries.n_channels != reference.n_channels and not (queries.channels and reference.channels):
        raise InputError(
            f"DATA has {queries.n_channels} channel(s) and --among has {reference.n_channels}; "
            "give recordings of the same channels"
        )
    if order is None and not isinstance(metric, str):
        # It brings in scikit-learn, which takes longer than all else that a named distance needs.
        from pullback.learning.pullback_metric import PullbackMetric

        order = metric.map_.chart.order if isinstance(metric, PullbackMetric) else None
    models = [fit_ar(reference, order, jobs)]
    if len(batches) > 1:
        queries = queries.with_channels(reference.channels, reference.n_channels)
        models.insert(0, fit_ar(queries, models[0].order, jobs))
    name = metric if isinstance(metric, str) else "learned"
    note(f"Measuring the {name} distance between AR models of order {models[0].order}.")
    return models
