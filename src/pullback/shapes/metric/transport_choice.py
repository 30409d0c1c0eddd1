"""Choosing the transport by how much held-out motion it explains."""

from collections.abc import Callable, Iterable

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.core.parallel import run_tasks
from pullback.core.sampling import evenly
from pullback.data.shapes.shape import Shape
from pullback.shapes.graph.shape_graph import ENTRIES, ShapeGraph
from pullback.shapes.matching.pairs import match
from pullback.shapes.metric.transport import Neighbourhood
from pullback.shapes.metric.unseen_motion import normal_parts
from pullback.shapes.sobolev import as_complex

#: The transports compared: plain, then turning at three scales.
TURNINGS = (None, 2.0, 0.7, 0.25)
_HELD_OUT = 24
# Directions with under this share of the variance hardly count, which leaves about ten.
_RIDGE = 0.02
# So few steps cannot tell transports apart that leave the same motion to within this share.
_CLEAR_GAIN = 0.05


def motion_explained(
    steps: Iterable[tuple[Shape, Shape]], modes_at: Callable[[Shape], Floats]
) -> float:
    """The share of the motion between pairs of frames that modes at the first of each can fit.

    Only the normal part counts, because sliding along an outline cannot be seen. Centroids are
    aligned, and sums of squares are pooled over the pairs.
    """
    rest = total = 0.0
    for a, b in steps:
        motion = np.vecdot(match(a, b).field + a.centroid - b.centroid, a.normals)
        basis = np.vecdot(modes_at(a), a.normals).T
        missed = motion - basis @ np.linalg.lstsq(basis, motion)[0]
        rest, total = rest + float(missed @ missed), total + float(motion @ motion)
    if not total:
        raise InputError(
            "there is no motion to explain; give a list of sequences, such as [masks], "
            "each of two or more frames that differ"
        )
    return 1 - rest / total


def held_out_scores(graph: ShapeGraph, n_jobs: int | None) -> list[tuple[float | None, float]]:
    """Each of `TURNINGS`, with the share of some observed deformations that the others explain.

    Each is predicted without its own run of frames; or, if that run is most of the data, without
    the frames near it. Empty if nothing can be held out.
    """
    observed = np.flatnonzero(graph.edges.is_observed)
    tasks = [(graph, edge) for edge in evenly(observed, _HELD_OUT)]
    results = run_tasks(_held_out, tasks, n_jobs, "Choosing the transport", local=True)
    total, *rests = sum(results, np.zeros(1 + len(TURNINGS)))
    scores = (1 - np.divide(rests, total)).tolist() if total else []
    return list(zip(TURNINGS, scores, strict=False))


def best_turning(scores: list[tuple[float | None, float]]) -> float | None:
    """The transport with the best score, if it is clearly better than the plain one."""
    rests = {turning: 1 - score for turning, score in scores} or {None: 0.0}
    rests[None] *= 1 - _CLEAR_GAIN
    return min(rests, key=rests.__getitem__)


def _held_out(graph: ShapeGraph, edge: int) -> Floats:
    """The sum of squares of an edge's normal motion, then what each transport leaves of it."""
    (source, target), runs = graph.edges.pairs[edge], graph.frames.runs
    barred = runs == runs[source]
    if barred.mean() > 0.5:
        barred &= np.abs(np.arange(len(runs)) - source) <= max(2, barred.sum() // 6)
    # The target knows the way back, which would give the answer away.
    barred[target] = True
    others = np.flatnonzero(~barred)
    if not len(others):
        return np.zeros(1 + len(TURNINGS))
    entries = graph.index.nearest_among(source, others, ENTRIES)
    node = graph.nodes[source]
    near = Neighbourhood.around(graph, node, entries, barred)
    rows, fields, weights = near.observed(near.weights(None))
    motion = normal_parts(as_complex(graph.observed_field(edge)), node)
    fields *= np.sqrt(weights)[:, None]
    carried = (fields if scale is None else fields * near.turns(scale)[rows] for scale in TURNINGS)
    rests = [_ridge_rest(normal_parts(each, node), motion) for each in carried]
    return np.array([motion @ motion, *rests])


def _ridge_rest(examples: Floats, motion: Floats) -> float:
    """The sum of squares left by a ridge fit, which is a soft cut to the examples' main modes."""
    examples = np.ascontiguousarray(examples)
    gram = examples @ examples.T
    gram[np.diag_indices_from(gram)] += _RIDGE * np.trace(gram) or 1
    missed = motion - np.linalg.solve(gram, examples @ motion) @ examples
    return float(missed @ missed)
