"""`pullback compare`."""

from functools import partial
from typing import Annotated

import pullback as pb
from pullback.cli.data import DataSource
from pullback.cli.measuring import chosen_metric
from pullback.cli.options import Group, Jobs, Json, Label, Picture, TableOutput, option
from pullback.cli.output import note
from pullback.cli.reports import save_panels
from pullback.cli.shape_arguments import YUp, points_up
from pullback.cli.tables import write_table
from pullback.cli.windows import Cutting


def command(
    source: DataSource,
    cutting: Cutting,
    label: Label = None,
    group: Group = None,
    output: TableOutput = None,
    picture: Picture = None,
    metric: Annotated[
        str | None,
        option("NAME|MODEL", "As in `distances`; a model must not have seen these cases' labels."),
    ] = None,
    permutations: Annotated[int, option("N", "How often to shuffle the labels.", min=1)] = 999,
    y_up: YUp = None,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Test whether shapes or recordings with different labels differ, and show where.

    The first row is for all labels, and the others for each pair, corrected for their number.
    The effect size is the share of the variance that lies between the labels. With --group, and
    for frames and windows, the labels of whole groups are shuffled.
    """
    chosen, kept, takes = chosen_metric(metric)
    label, cutting = label or cutting.label, cutting or cutting.like(chosen)
    # The group's column is named as a label, so that it is never read as a channel.
    kept = kept | {"label": group}
    data = source.read_as(takes, f"--metric {metric}", kept, label, bool(cutting))
    data = cutting.cut(data, label)
    label = label or source.only_label(data, group)
    labels, groups = source.classes(data, label), source.classes(data, group) if group else None

    result = pb.compare_groups(
        data, labels, chosen, groups, n_permutations=permutations, n_jobs=jobs
    )
    if picture:
        from pullback.report.morphometry import PAIR, comparison

        y_up = bool(result.outline) and points_up(source, data, y_up)
        save_panels(picture, [partial(comparison, result, y_up=y_up)], PAIR)
    tests = [("all", "all", result.effect_size, result.p_value), *result.pairs]
    rows = [(*names, round(size, 4), round(p_value, 8)) for *names, size, p_value in tests]
    write_table(("first", "second", "effect_size", "p_value"), rows, output, as_json)
    note(f"Measured {result.n_cases:,} cases, as {result.n_units:,} independent units.")
    for name, values in {} if group else data.labels.items():
        count = len({*map(str, values)})
        is_nested = count == len({*zip(map(str, values), labels, strict=True)})
        if is_nested and len({*labels}) < count < result.n_units:
            note(
                f"warning: each {name} has one {label}. If its cases are not independent, "
                f"these p-values are too small; add --group {name}."
            )
