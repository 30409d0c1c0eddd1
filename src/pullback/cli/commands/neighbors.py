"""`pullback neighbors`."""

from dataclasses import replace
from typing import Annotated, Any

import pullback as pb
from pullback.cli.data import DataSource, case_names
from pullback.cli.measuring import Among, Measurable, Metric, Order, read_measurable
from pullback.cli.options import Jobs, Json, KnownLabel, TableOutput, option
from pullback.cli.tables import write_columns
from pullback.cli.windows import Cutting

_USUAL_COUNT = 5


def command(
    source: DataSource,
    cutting: Cutting,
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
    """List the cases nearest to each recording or shape, without building the full matrix.

    Windows that overlap a window come after all others, since they are near it by construction.
    """
    data = read_measurable(source, cutting, metric, order, jobs, label, among)
    import numpy as np

    searched = replace(source, path=among or source.path)
    labels = None if label is None else searched.column(data.targets, label)
    count = count or max(1, min(_USUAL_COUNT, len(data.targets) - (among is None)))
    distances, found = _search(data, count, jobs)
    columns = {
        "case": np.repeat(case_names(data.cases), count),
        "rank": np.tile(np.arange(1, count + 1), len(found)),
        "neighbor": np.array(case_names(data.targets))[found.ravel()],
        "distance": distances.ravel(),
    }
    if labels is not None:
        columns[f"neighbor {label}"] = labels[found.ravel()]
    write_columns(columns, output, as_json)


def _search(data: Measurable, count: int, jobs: int) -> tuple[Any, Any]:
    import numpy as np

    origin = data.cases.origin
    if data.other_items is not None or origin is None or origin.window is None:
        return pb.nearest_neighbors(data.items, data.other_items, count, data.metric, jobs)
    length, step = origin.window
    wanted = max(count, min(count + 2 * -(-length // step), len(data.cases) - 1))
    distances, found = pb.nearest_neighbors(data.items, None, wanted, data.metric, jobs)
    overlaps = origin.sources[found] == origin.sources[:, None]
    overlaps &= abs(origin.starts[found] - origin.starts[:, None]) < length
    kept = np.argsort(overlaps, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(distances, kept, 1), np.take_along_axis(found, kept, 1)
