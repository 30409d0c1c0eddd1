"""`pullback cluster`."""

from typing import Annotated

import typer

from pullback.cli.data import DataSource, case_names, reads_data
from pullback.cli.measuring import KnownLabel, Metric, Order, read_measurable
from pullback.cli.options import Jobs, Json, TableOutput
from pullback.cli.output import note, write_table


@reads_data
def command(
    source: DataSource,
    output: TableOutput = None,
    count: Annotated[
        int | None,
        typer.Option(
            "-k", "--count", metavar="N", min=1, help="Clusters; by default the best of 2 to 12."
        ),
    ] = None,
    metric: Metric = None,
    order: Order = None,
    label: KnownLabel = None,
    embed: Annotated[
        bool, typer.Option("--embed", help="Add x and y, each case's place in a 2-D picture.")
    ] = False,
    as_json: Json = False,
    jobs: Jobs = -1,
) -> None:
    """Group recordings or shapes, and give each case's cluster and distance to its centre.

    Centres are mean models where the metric has means, and otherwise typical members. Labels are
    not used; with --label, they are compared with the clusters.
    """
    data = read_measurable(source, metric, order, jobs, output, label)
    import numpy as np
    from sklearn.metrics import adjusted_rand_score

    from pullback.estimators.clustering import Clustering
    from pullback.estimators.layout import DistanceEmbedding

    known = [] if label is None else [(label, source.column(data.cases, label))]
    clusters = Clustering(count, data.metric, n_jobs=jobs).fit(data.items)
    columns = [
        ("case", case_names(data.cases)),
        ("cluster", clusters.labels_),
        ("distance", clusters.distances_),
    ]
    # Under its own name, a label called y would be lost beside the picture's y.
    taken = [name for name, _ in columns] + (["x", "y"] if embed else [])
    columns += [(f"known {name}" if name in taken else name, labels) for name, labels in known]
    if embed:
        places = DistanceEmbedding(data.metric, n_jobs=jobs).fit_transform(data.items)
        columns += zip("xy", places.T, strict=True)
    header, values = zip(*columns, strict=True)
    write_table(header, zip(*values, strict=True), output, as_json)
    note(f"Cases in each cluster: {', '.join(map(str, np.bincount(clusters.labels_)))}.")
    for name, labels in known:
        agreement = adjusted_rand_score(labels.astype(str), clusters.labels_)
        note(f"Agreement with {name} (adjusted Rand index; 0 is chance, 1 full): {agreement:.2f}.")
