"""Choosing the transport by how much held-out motion its modes explain."""

from collections.abc import Callable, Iterable

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks
from pullback.shapes.graph.shape_graph import ShapeGraph
from pullback.shapes.graph.transport import ENTRIES, Neighbourhood
from pullback.shapes.local_metric import weighted_pca
from pullback.shapes.matching.pairs import match
from pullback.shapes.shape import Shape

#: The transports compared: plain, then turning at three scales.
TURNINGS = (None, 2.0, 0.7, 0.25)
_HELD_OUT = 24
_MODES = 10


def motion_explained(
    steps: Iterable[tuple[Shape, Shape]], modes_at: Callable[[Shape], Floats]
) -> float:
    """The share of the motion between pairs of frames that modes at the first of each can fit.

    Centroids are aligned, and sums of squares are pooled over the pairs.
    """
    rest = total = 0.0
    for a, b in steps:
        sums = unexplained_motion(a, match(a, b).field + a.centroid - b.centroid, modes_at(a))
        rest, total = rest + sums[0], total + sums[1]
    if not total:
        raise InputError(
            "there is no motion to explain; give sequences of two or more frames that differ"
        )
    return 1 - rest / total


def unexplained_motion(shape: Shape, field: Floats, modes: Floats) -> tuple[float, float]:
    """The sums of squares of a field's normal part, after its best fit by `modes` and before.

    Only the normal part counts, because sliding along an outline cannot be seen.
    """
    normals = shape.normals
    motion, basis = np.vecdot(field, normals), np.vecdot(modes, normals).T
    rest = motion - basis @ np.linalg.lstsq(basis, motion)[0]
    return float(rest @ rest), float(motion @ motion)


def held_out_scores(graph: ShapeGraph) -> list[tuple[float | None, float]]:
    """Each of `TURNINGS`, with the share of some observed deformations that the others explain.

    Each is predicted without its own run of frames; or, if that run is most of the data, without
    the frames near it. Empty if nothing can be held out.
    """
    observed = np.flatnonzero(graph.edges.is_observed)
    picks = np.linspace(0, len(observed), min(_HELD_OUT, len(observed)), endpoint=False)
    tasks = [(graph, edge) for edge in observed[picks.astype(int)]]
    sums = sum(
        run_tasks(_held_out, tasks, 1, "Choosing the transport"), np.zeros((len(TURNINGS), 2))
    )
    return [
        (turning, float(1 - rest / total))
        for turning, (rest, total) in zip(TURNINGS, sums, strict=True)
        if total
    ]


def _held_out(graph: ShapeGraph, edge: int) -> Floats:
    (source, target), runs = graph.edges.pairs[edge], graph.frames.runs
    barred = runs == runs[source]
    if barred.mean() > 0.5:
        barred &= np.abs(np.arange(len(runs)) - source) <= max(2, barred.sum() // 6)
    # The target knows the way back, which would give the answer away.
    barred[target] = True
    others = np.flatnonzero(~barred)
    if not len(others):
        return np.zeros((len(TURNINGS), 2))
    entries = graph.index.nearest_among(source, others, ENTRIES)
    node = graph.nodes[source]
    near = Neighbourhood.around(graph, node, entries, barred)
    field = graph.observed_field(edge)
    found = (near.main_deformations(turning, None, _MODES) for turning in TURNINGS)
    metrics = (weighted_pca(node, fields, weights, _MODES) for fields, weights in found)
    return np.array([unexplained_motion(node, field, metric.modes) for metric in metrics])
