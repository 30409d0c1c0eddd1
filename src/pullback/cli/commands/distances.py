"""`pullback distances`."""

from pathlib import Path
from typing import Annotated

import pullback as pb
from pullback.cli.data import DataSource, case_names
from pullback.cli.measuring import Among, Measurable, Metric, Order, read_measurable
from pullback.cli.options import Jobs, Json, output_option
from pullback.cli.output import note, wants_json, write_json
from pullback.cli.tables import check_table, write_table
from pullback.cli.windows import Cutting
from pullback.core.atomic import atomic_file
from pullback.core.errors import InputError

_MAX_AS_TEXT = 10_000_000


def command(
    source: DataSource,
    cutting: Cutting,
    output: Annotated[
        Path | None,
        output_option("FILE", "A .csv, .tsv, .json or .xlsx file; or .npy, for any size."),
    ] = None,
    metric: Metric = None,
    among: Among = None,
    order: Order = None,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Give the matrix of distances between recordings or between shapes."""
    array = output if output and output.suffix.lower() == ".npy" else None
    if array is None:
        check_table(output)
    data = read_measurable(source, cutting, metric, order, jobs, among=among)

    rows, columns = case_names(data.cases), case_names(data.targets)
    size = f"{len(rows):,} × {len(columns):,}"
    if array:
        _stream(data, array, jobs)
        note(f"Saved {size} distances as {output}, in the order in which the cases were read.")
        return
    if len(rows) * len(columns) > _MAX_AS_TEXT:
        raise InputError(f"{size} distances are too many for text; use -o FILE.npy, or `neighbors`")
    matrix = pb.pairwise_distances(data.items, data.other_items, data.metric, jobs)
    if wants_json(output, as_json):
        write_json({"rows": rows, "columns": columns, "distances": matrix}, output)
    else:
        lines = ([name, *line.tolist()] for name, line in zip(rows, matrix, strict=True))
        write_table(["case", *columns], lines, output)


def _stream(data: Measurable, output: Path, jobs: int) -> None:
    import shutil

    from numpy.lib.format import open_memmap

    from pullback.estimators.distances import resolve_metric
    from pullback.metrics.distance import distance_tiles, prepared

    shape = len(data.cases), len(data.targets)
    needed = 8 * shape[0] * shape[1]
    # A mapped file that outgrows its disk kills the process instead of raising.
    if needed > shutil.disk_usage(output.resolve().parent).free:
        raise InputError(
            f"{output} needs {needed / 1e9:,.1f} GB; free some space, or use `neighbors`"
        )
    distance, a, b = resolve_metric(data.metric, data.items, data.other_items, jobs)
    with atomic_file(output) as draft:
        matrix = open_memmap(draft, "w+", float, shape)
        try:
            for rows, columns, tile in distance_tiles(distance, *prepared(distance, a, b), jobs):
                matrix[rows, columns] = tile
            matrix.flush()
        finally:
            # Windows can neither move nor remove a file that is still mapped.
            del matrix
