"""`pullback neighbors`."""

from dataclasses import replace
from typing import Annotated

from pullback.cli.data import DataSource, case_names, reads_data
from pullback.cli.measuring import Among, Metric, Order, read_measurable
from pullback.cli.options import Jobs, Json, KnownLabel, TableOutput, option
from pullback.cli.tables import write_columns

_USUAL_COUNT = 5


@reads_data
def command(
    source: DataSource,
    output: TableOutput = None,
    count: Annotated[
        int | None, option("N", "Neighbours a case; by default 5.", "-k", "--count", min=1)
    ] = None,
    metric: Metric = None,
    among: Among = None,
    order: Order = None,
    label: KnownLabel = None,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """List the cases nearest to each recording or shape, without building the full matrix."""
    data = read_measurable(source, metric, order, jobs, output, label, among)
    import numpy as np

    from pullback.estimators.neighbors import nearest_neighbors

    searched = replace(source, path=among or source.path)
    labels = None if label is None else searched.column(data.targets, label)
    count = count or max(1, min(_USUAL_COUNT, len(data.targets) - (among is None)))
    distances, found = nearest_neighbors(data.items, data.other_items, count, data.metric, jobs)
    columns = {
        "case": np.repeat(case_names(data.cases), count),
        "rank": np.tile(np.arange(1, count + 1), len(found)),
        "neighbor": np.array(case_names(data.targets))[found.ravel()],
        "distance": distances.ravel(),
    }
    if labels is not None:
        columns[f"neighbor {label}"] = labels[found.ravel()]
    write_columns(columns, output, as_json)
