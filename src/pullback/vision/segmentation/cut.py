"""The region that best agrees with per-pixel evidence and has a short outline along edges."""

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.compiled.jit import fast_kernel
from pullback.core.compiled.simd import WIDTH, aligned_zeros, clip, load, store
from pullback.vision.pictures import NEIGHBOURS, neighbour_steps

# Half would level a pair exactly; overshooting converges several times faster.
_GAIN = 0.85
# Evidence spreads a few pixels in each sweep.
_SWEEPS = 30
# What is left of the cost across the strongest edge.
_MIN_COST = 0.1
# In narrower strips, the two vectors of a pair that spans two strips could overlap.
_MIN_STRIP_WIDTH = 3


def boundary_costs(colour: Floats) -> Floats:
    """The cost of parting each pixel from four neighbours, (4, height, width), low across edges.

    `colour` is (height, width, channels). A pixel of outline costs about 1 where it is plain.
    """
    contrast = np.sum([neighbour_steps(plane) ** 2 for plane in np.moveaxis(colour, 2, 0)], axis=0)
    costs = _MIN_COST + (1 - _MIN_COST) * np.exp(-contrast / (contrast.mean() + 1e-12))
    costs *= (0.4 / np.hypot(*np.transpose(NEIGHBOURS))).astype(np.float32)[:, None, None]
    # These neighbours lie beyond the picture.
    costs[1:, -1] = costs[1, :, 0] = costs[[0, 3], :, -1] = 0
    return costs


class RelaxedCut:
    """Finds levels u that approach the minimum of ½ Σ (u - evidence)² + Σ costs |u_i - u_j|.

    At that minimum, u > 0 is the graph cut: the region with the most evidence less the costs of
    its boundary (Chambolle, "Total variation minimization and a class of binary MRF models",
    2005). |u| is how much evidence it would take to change a pixel's side.
    """

    def __init__(self, costs: Floats) -> None:
        self._capacities = _in_strips(costs)

    def levels(self, evidence: Floats) -> Floats:
        (height, width), strips = evidence.shape, _in_strips(evidence)
        flows = aligned_zeros(self._capacities.size).reshape(self._capacities.shape)
        _sweep(strips, flows, self._capacities)
        return strips.swapaxes(1, 2).reshape(len(strips), -1)[:height, :width]


def _in_strips(values: Floats) -> Floats:
    """(..., height, width) cut into upright strips, one a lane, as (..., rows, columns, WIDTH).

    A spare row takes the pairs that reach past the last.
    """
    *leading, height, width = values.shape
    columns = max(-(-width // WIDTH), _MIN_STRIP_WIDTH)
    padded = np.zeros((*leading, height + 1, WIDTH, columns), np.float32)
    padded.reshape(*leading, height + 1, -1)[..., :height, :width] = values
    strips = aligned_zeros(padded.size).reshape(*leading, height + 1, columns, WIDTH)
    strips[:] = padded.swapaxes(-1, -2)
    return strips


@fast_kernel
def _sweep(levels: Floats, flows: Floats, capacities: Floats) -> None:
    """Let `levels` flow between neighbours, within `capacities`.

    This is over-relaxed coordinate ascent on the dual of total variation.
    """
    rows, columns = levels.shape[:2]
    for _ in range(_SWEEPS):
        for row in range(rows - 1):
            for way in range(len(NEIGHBOURS)):
                down, across = NEIGHBOURS[way]
                # Along a row, every second pair goes first, so that none waits for the one before.
                step = 2 - down
                for first in range(step):
                    for column in range(first, columns, step):
                        here = (row * columns + column) * WIDTH
                        there = here + (down * columns + across) * WIDTH
                        if not 0 <= column + across < columns:
                            there += across * (1 - columns * WIDTH)
                        pair = way * levels.size + here
                        upper, lower = load(levels, here), load(levels, there)
                        before, capacity = load(flows, pair), load(capacities, pair)
                        flow = clip(before + _GAIN * (upper - lower), 0 - capacity, capacity)
                        store(flows, pair, flow)
                        store(levels, here, upper - (flow - before))
                        store(levels, there, lower + (flow - before))
