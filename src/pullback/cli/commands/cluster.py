"""`pullback cluster`."""

from functools import partial
from typing import Annotated, Any

import pullback as pb
from pullback.cli.data import DataSource, case_names
from pullback.cli.measuring import Metric, Order, read_measurable
from pullback.cli.options import Jobs, Json, KnownLabel, Report, TableOutput, flag, option
from pullback.cli.output import note
from pullback.cli.reports import write_report
from pullback.cli.tables import with_known, write_columns
from pullback.cli.windows import Cutting

_MAX_DRAWN = 12


def command(
    source: DataSource,
    cutting: Cutting,
    output: TableOutput = None,
    count: Annotated[
        int | None, option("N", "Clusters; by default found from the data.", "-k", "--count", min=1)
    ] = None,
    metric: Metric = None,
    order: Order = None,
    label: KnownLabel = None,
    embed: Annotated[
        bool, flag("--embed", "Add x and y, each case's place in a 2-D picture.")
    ] = False,
    typical: Annotated[
        bool, flag("--typical", "Add the typical case of each case's cluster.")
    ] = False,
    report: Report = None,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Group recordings or shapes, and give each case's cluster and distance to its centre.

    Each cluster's typical case is named, so that labelling those few labels the rest. Labels are
    not used; with --label, they are compared with the clusters.
    """
    data = read_measurable(source, cutting, metric, order, jobs, label)
    import numpy as np
    from sklearn.metrics import adjusted_rand_score

    known = None if label is None else source.column(data.cases, label)
    clusters = pb.Clustering(count, data.metric, n_jobs=jobs).fit(data.items)
    names = case_names(data.cases)
    columns: dict[str, Any] = {
        "case": names,
        "cluster": clusters.labels_,
        "distance": clusters.distances_,
    }
    if typical:
        columns["typical"] = np.take(names, clusters.typical_)[clusters.labels_]
    if embed or report:
        places = pb.DistanceEmbedding(data.metric, n_jobs=jobs).fit_transform(data.items)
    if embed:
        columns["x"], columns["y"] = places.T
    columns = with_known(columns, label, known) if label else columns
    write_columns(columns, output, as_json)
    words = [
        f"Cases in each cluster: {', '.join(map(str, np.bincount(clusters.labels_)))}.",
        f"Typical of each: {', '.join(np.take(names, clusters.typical_))}.",
    ]
    if known is not None:
        score = adjusted_rand_score(known.astype(str), clusters.labels_)
        words += [
            f"Agreement with {label} (adjusted Rand index; 0 is chance, 1 full): {score:.2f}."
        ]
    note(*words)
    if report is not None:
        drawn = range(len(clusters.typical_))[:_MAX_DRAWN]
        panels = [partial(pb.plot.embedding, places, clusters.labels_)]
        panels += [partial(_draw_cluster, data.cases, clusters, number) for number in drawn]
        write_report(report, source.path, "Clusters", " ".join(words), panels, columns)


def _draw_cluster(cases: Any, clusters: Any, number: int, ax: Any) -> Any:
    """A cluster's typical case, beside two more of its members."""
    typical, (members,) = int(clusters.typical_[number]), (clusters.labels_ == number).nonzero()
    others = cases[members[members != typical][:2] if len(members) > 1 else members]
    pb.plot.neighbors(cases[typical], others, ["another"] * len(others), ax=ax)
    ax.texts[0].set_text("typical")
    ax.set_title(f"cluster {number}", pad=24)
    return ax
