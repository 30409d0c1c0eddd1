"""`pullback changes`."""

from typing import Annotated

import pullback as pb
from pullback.cli.data import DataSource, case_names
from pullback.cli.options import Jobs, Json, TableOutput, option
from pullback.cli.output import note
from pullback.cli.tables import write_table
from pullback.core.errors import InputError


def command(
    source: DataSource,
    output: TableOutput = None,
    count: Annotated[
        int | None, option("N", "Changes in each case; by default found.", "-k", "--count", min=0)
    ] = None,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Find where the dynamics of long recordings or sequences change, without labels.

    Each row is a segment, from sample or frame `start` up to `end`. To group the segments, give
    the result to `cluster --events`.
    """
    data = source.read(whole=True)
    from itertools import pairwise

    rate, rows = getattr(data, "rate", None), []
    for case, name in enumerate(case_names(data)):
        try:
            cuts = pb.change_points(data[case : case + 1], count, n_jobs=jobs)
        except InputError as error:
            raise InputError(f"{data.describe(case)}: {error}") from error
        for number, span in enumerate(pairwise([0, *cuts, data.lengths[case]])):
            rows.append([name, *span, *(round(at / rate, 9) for at in span if rate), number])
    seconds = ["start_seconds", "end_seconds"] if rate else []
    write_table(["case", "start", "end", *seconds, "segment"], rows, output, as_json)
    note(f"Changes found: {len(rows) - len(data):,}.")
