"""Whether training motion helps to fill gaps, as tried on the training sequences themselves."""

import numpy as np

from pullback.core.arrays import Ints
from pullback.core.parallel import run_tasks
from pullback.core.sampling import evenly
from pullback.shapes.graph.nodes import starts_of
from pullback.shapes.graph.shape_graph import ShapeGraph
from pullback.vision.filling.outlines import Guide, OutlineVote
from pullback.vision.pictures import mask_error
from pullback.vision.trials import is_clear_gain

_TRIALS = 24
# Trials are drawn on a square of this many pixels, where the shape's size is an eighth of that.
_SIDE = 160


def checked_guide(graph: ShapeGraph | None, gaps: Ints, n_jobs: int | None) -> Guide | None:
    """The graph as a guide, if it clearly helps on held-out gaps of the median length."""
    if graph is None or gaps.max(initial=0) < 2:
        return None
    runs = graph.frames.runs
    steps = max(min(int(np.median(gaps[gaps > 1])), int(graph.frames.lengths.max()) - 1), 2)
    firsts = np.flatnonzero(runs[:-steps] == runs[steps:])
    tasks = [(graph, first, steps) for first in evenly(firsts, _TRIALS)]
    gains = list(run_tasks(_gain, tasks, n_jobs, "Trying the metric", local=True))
    return Guide(graph) if is_clear_gain(gains) else None


def _gain(graph: ShapeGraph, first: int, steps: int) -> float:
    """How much less error the guide makes in the middle of the gap that starts at node `first`."""
    nodes, lengths, run = graph.nodes, graph.frames.lengths, graph.frames.runs[first]
    own = range(*starts_of(lengths)[run : run + 2])
    # The sequence to be filled is a new one, so a gap's own is left out where there are others.
    has_others = np.count_nonzero(lengths > steps) > 2
    held_out = own if has_others else range(first - steps, first + 2 * steps + 1)
    middle = first + steps // 2
    scale = _SIDE / 8 / nodes.sizes[middle]
    places = _SIDE / 2 + scale * (nodes.centres - nodes.centres[middle])
    numbers = [n for n in range(first - 2 * steps, first + 4 * steps, steps) if n in own]
    track = {n: nodes.placed(n, scale * nodes.sizes[n], places[n]) for n in (*numbers, middle)}
    truth = track.pop(middle)
    if not truth.closed:
        return 0
    masks = [shape.to_mask((_SIDE, _SIDE)) for shape in (track[first], track[first + steps], truth)]
    votes = (
        OutlineVote(track, first, first + steps, masks[:2], guide).at(steps // 2 / steps)[0]
        for guide in (None, Guide(graph, held_out))
    )
    plain, guided = (mask_error(levels > 0, masks[2]) for levels in votes)
    return plain - guided
