"""What `distances`, `neighbors` and `cluster` share: the step from DATA and --metric to items."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import pullback as pb
from pullback.cli.data import DataSource, Reading, load_model
from pullback.cli.options import option
from pullback.cli.output import note
from pullback.cli.windows import Cutting
from pullback.core.errors import InputError

Metric = Annotated[
    str | None,
    option(
        "NAME|MODEL",
        "A model saved by `fit`, or a distance. Recordings teach their own by default; between "
        "their AR models there are fisher, chart, log_spectral, martin, subspace_angles, "
        "frobenius, gap and nu_gap. For shapes: elastic (the default), diffusion (the best for "
        "retrieval), hausdorff or symmetric_difference; add what to ignore as in "
        "hausdorff:translation,scale.",
    ),
]
Order = Annotated[int | None, option("P", "Compare AR models of this order.", min=0)]
Among = Annotated[
    Path | None, option("DATA", "Measure to these cases, not within DATA.", exists=True)
]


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
    cutting: Cutting,
    metric: str | None,
    order: int | None,
    jobs: int,
    label: str | None = None,
    among: Path | None = None,
) -> Measurable:
    """Read and cut DATA and --among. Learn a metric for recordings, or fit the models it takes."""
    chosen, kept, takes = chosen_metric(metric)
    cutting = cutting or cutting.like(chosen)
    if among is not None and cutting.events:
        raise InputError(
            "--events would mark both DATA and --among; use --window, or leave one out"
        )

    def read(source: DataSource, reason: str) -> Any:
        data = source.read_as(takes, reason, kept, label, bool(cutting))
        return cutting.cut(data, label)

    batches = [read(source, f"--metric {metric}")]
    if takes is None and batches[0].kind == "recordings":
        takes = "recordings" if order is None else "models"
    takes = takes or "shapes"
    if among is not None:
        batches.append(read(replace(source, path=among), "DATA"))
        if batches[0].kind == "recordings":
            batches[0] = _like(*batches)

    items = batches
    if takes == "models":
        chosen, items = _models(batches, chosen, order, jobs)
    elif order is not None:
        raise InputError("--order applies only to distances between AR models; leave it out")
    elif takes == "recordings" and chosen is None:
        from pullback.estimators.distances import resolve_metric

        chosen = resolve_metric(None, batches[0], batches[1] if among else None, jobs)[0]
    elif chosen is None and cutting and batches[0].kind == "sequences":
        note("The stretches are compared by their motion.")
        chosen = pb.MotionClassifier(learn=False, n_jobs=jobs).fit(
            batches[-1], [0] * len(batches[-1])
        )
    elif takes == "shapes" and any(batch.has_sequences for batch in batches):
        note("Each frame of a sequence counts as a case.")
        items = batches = [batch.frames() for batch in batches]
    return Measurable(chosen, batches[0], items[0], *batches[1:], *items[1:])


def chosen_metric(name: str | None) -> tuple[Any, Reading, str | None]:
    """What --metric names, how its data was read, and what it is a distance between."""
    from pullback.dynamics.distances.named import NAMES
    from pullback.shapes.distances import named

    if name is None or name in NAMES:
        return name, {}, name and "models"
    if named.is_shape_metric(name):
        return name, {}, "shapes"
    if not Path(name).is_file():
        known = ", ".join(NAMES + named.NAMES)
        raise InputError(f"--metric {name} is not a saved model, nor one of {known}")
    metric, kept = load_model(name)
    if not (isinstance(metric, pb.Distance) or hasattr(metric, "as_distance")):
        raise InputError(
            f"{name} holds a {type(metric).__name__}, which measures no distances; "
            "give a model saved by `fit`"
        )
    return metric, kept, getattr(metric, "takes", "models")


def _like(queries: Any, reference: Any) -> Any:
    """The recordings `queries` with the channels of `reference`, if the two can be compared."""
    from pullback.data.resampling import same_rate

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
    return queries.with_channels(reference.channels, reference.n_channels)


def _models(batches: list[Any], metric: Any, order: int | None, jobs: int) -> tuple[Any, list[Any]]:
    """The metric, and each batch's AR models of one order: that given, its own, or the last's."""
    from pullback.estimators.distances import quick_distance

    if order is None and hasattr(metric, "map_"):
        order = metric.map_.chart.order
    reference = pb.fit_ar(batches[-1], order, jobs)
    models = [*(pb.fit_ar(batch, reference.order, jobs) for batch in batches[:-1]), reference]
    metric = metric or quick_distance(reference)
    name = metric if isinstance(metric, str) else "learned"
    note(f"Measuring the {name} distance between AR models of order {reference.order}.")
    return metric, models
