"""`pullback cluster`."""

from typing import Annotated, Any

from pullback.cli.data import DataSource, case_names, reads_data
from pullback.cli.measuring import Metric, Order, read_measurable
from pullback.cli.options import Jobs, Json, KnownLabel, Report, TableOutput, flag, option
from pullback.cli.output import note
from pullback.cli.reports import write_report
from pullback.cli.tables import with_known, write_columns
from pullback.cli.windows import Cutting, cuts_windows
from pullback.core.atomic import check_file

_MAX_DRAWN = 12


@reads_data
@cuts_windows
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
    if report is not None:
        check_file(report, source.files())
    data = read_measurable(source, cutting, metric, order, jobs, output, label)
    import numpy as np
    from sklearn.metrics import adjusted_rand_score

    from pullback.estimators.clustering import Clustering
    from pullback.estimators.layout import DistanceEmbedding

    known = None if label is None else source.column(data.cases, label)
    clusters = Clustering(count, data.metric, n_jobs=jobs).fit(data.items)
    names = case_names(data.cases)
    columns: dict[str, Any] = {
        "case": names,
        "cluster": clusters.labels_,
        "distance": clusters.distances_,
    }
    if typical:
        columns["typical"] = np.take(names, clusters.typical_)[clusters.labels_]
    if embed or report:
        places = DistanceEmbedding(data.metric, n_jobs=jobs).fit_transform(data.items)
    if embed:
        columns["x"], columns["y"] = places.T
    write_columns(with_known(columns, label, known) if label else columns, output, as_json)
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
        pictures = _pictures(data.cases, clusters, places)
        shown = with_known(columns, label, known) if label else columns
        write_report(report, source, "Clusters", " ".join(words), pictures, shown)


def _pictures(cases: Any, clusters: Any, places: Any) -> list[Any]:
    """The cases in a plane, and each cluster's typical case beside two more of its members."""
    import numpy as np

    from pullback.report.axes import PANEL, offscreen_axes
    from pullback.report.cases import embedding, neighbors

    pictures = [embedding(places, clusters.labels_, ax=offscreen_axes(PANEL))]
    for number, typical in enumerate(clusters.typical_[:_MAX_DRAWN]):
        members = np.flatnonzero(clusters.labels_ == number)
        others = members[members != typical][:2] if len(members) > 1 else members
        ax = neighbors(cases[int(typical)], cases[others], ax=offscreen_axes((6, 3)))
        ax.set_title(f"cluster {number}: its typical case, and others", pad=24)
        pictures.append(ax)
    return pictures
