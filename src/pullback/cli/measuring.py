"""What `distances`, `neighbors` and `cluster` share: the step from DATA and --metric to items."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import typer

from pullback.cli.data import DataSource
from pullback.cli.output import note
from pullback.core.atomic import check_file
from pullback.core.errors import InputError

Metric = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|MODEL",
        help="A model saved by `fit`, or a distance. For recordings: fisher (the default for one "
        "channel), chart (for several), log_spectral, martin, subspace_angles, frobenius, gap or "
        "nu_gap. For shapes: elastic (the default), diffusion (the best for retrieval), hausdorff "
        "or symmetric_difference; add what to ignore as in hausdorff:translation,scale.",
    ),
]
Order = Annotated[
    int | None,
    typer.Option(metavar="P", min=0, help="The AR order; by default chosen from the data."),
]
Among = Annotated[
    Path | None,
    typer.Option(metavar="DATA", exists=True, help="Measure to these cases, not within DATA."),
]
KnownLabel = Annotated[
    str | None,
    typer.Option(
        "--label", metavar="COLUMN", help="A column of labels, to show beside the result."
    ),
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
    metric: str | None,
    order: int | None,
    jobs: int,
    output: Path | None,
    label: str | None = None,
    among: Path | None = None,
) -> Measurable:
    """Read DATA and --among, and fit models to recordings if the metric measures models."""
    from pullback.dynamics.recordings import Recordings

    chosen = _named_or_loaded(metric, output)
    kind = source.kind or _kind_measured_by(chosen)
    batches = [_read(source, kind, f"--metric {metric}", chosen, label, output)]
    is_recordings = isinstance(batches[0], Recordings)
    if among is not None:
        kind = "recordings" if is_recordings else "shapes"
        batches.append(_read(replace(source, path=among), kind, "DATA", chosen, label, output))

    if is_recordings and not hasattr(chosen, "as_distance"):
        chosen = chosen or ("fisher" if batches[0].n_channels == 1 else "chart")
        items = _models(batches, chosen, order, jobs)
    elif order is not None:
        raise InputError("--order applies only to distances between AR models; leave it out")
    elif is_recordings or type(chosen).__name__ == "MotionClassifier":
        items = batches
    else:
        if any(batch.has_sequences for batch in batches):
            note("Each frame of a sequence counts as a case.")
        items = batches = [batch.frames() for batch in batches]
    return Measurable(chosen, batches[0], items[0], *batches[1:], *items[1:])


def _read(
    source: DataSource, kind: Any, reason: str, metric: Any, label: str | None, output: Path | None
) -> Any:
    """Read `source` as `kind`. Where the user did not ask for that, an error gives the `reason`."""
    if output is not None:
        check_file(output, source.files())
    try:
        return replace(source, kind=kind).read_for(metric, label)
    except InputError as error:
        if kind == source.kind:
            raise
        raise type(error)(f"{error} (read as {kind}, to go with {reason})") from error


def _named_or_loaded(metric: str | None, output: Path | None) -> Any:
    from pullback.core.distance import Distance
    from pullback.dynamics.distances.named import NAMES
    from pullback.shapes.distances import named
    from pullback.storage.archive import load

    if metric is None or metric in NAMES or named.is_shape_metric(metric):
        return metric
    if not Path(metric).is_file():
        known = ", ".join(NAMES + named.NAMES)
        raise InputError(f"--metric {metric} is not a saved model, nor one of {known}")
    if output is not None:
        check_file(output, [metric])
    model = load(metric)
    if not (isinstance(model, Distance) or hasattr(model, "as_distance")):
        raise InputError(
            f"{metric} holds a {type(model).__name__}, which measures no distances; "
            "give a model saved by `fit`"
        )
    return model


def _kind_measured_by(metric: Any) -> Any:
    from pullback.estimators.choice import data_kind
    from pullback.shapes.distances.named import is_shape_metric

    if metric is None:
        return None
    if isinstance(metric, str):
        return "shapes" if is_shape_metric(metric) else "recordings"
    if type(metric).__module__.startswith("pullback.shapes"):
        return "shapes"
    return data_kind(metric) if hasattr(metric, "as_distance") else "recordings"


def _models(batches: list[Any], metric: Any, order: int | None, jobs: int) -> list[Any]:
    """AR models of each batch, in one order: the one given, the metric's, or the last one's."""
    from pullback.dynamics.ar_fit import fit_ar
    from pullback.dynamics.sampling import same_rate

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
    if order is None and hasattr(metric, "map_"):
        order = metric.map_.chart.order
    models = [fit_ar(reference, order, jobs)]
    if len(batches) > 1:
        queries = queries.with_channels(reference.channels, reference.n_channels)
        models.insert(0, fit_ar(queries, models[0].order, jobs))
    name = metric if isinstance(metric, str) else "learned"
    note(f"Measuring the {name} distance between AR models of order {models[0].order}.")
    return models
