"""`pullback cluster`."""

from typing import Annotated, Any

from pullback.cli.data import DataSource, case_names, reads_data
from pullback.cli.measuring import Metric, Order, read_measurable
from pullback.cli.options import Jobs, Json, KnownLabel, TableOutput, flag, option
from pullback.cli.output import note
from pullback.cli.tables import with_known, write_columns
from pullback.cli.windows import Cutting, cuts_windows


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
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Group recordings or shapes, and give each case's cluster and distance to its centre.

    Each cluster's typical case is named, so that labelling those few labels the rest. Labels are
    not used; with --label, they are compared with the clusters.
    """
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
    if embed:
        places = DistanceEmbedding(data.metric, n_jobs=jobs).fit_transform(data.items)
        columns["x"], columns["y"] = places.T
    write_columns(with_known(columns, label, known) if label else columns, output, as_json)
    note(f"Cases in each cluster: {', '.join(map(str, np.bincount(clusters.labels_)))}.")
    note(f"Typical of each: {', '.join(np.take(names, clusters.typical_))}.")
    if known is not None:
        agreement = adjusted_rand_score(known.astype(str), clusters.labels_)
        note(f"Agreement with {label} (adjusted Rand index; 0 is chance, 1 full): {agreement:.2f}.")
