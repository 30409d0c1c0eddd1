"""The region that best agrees with per-pixel evidence and has a short outline along edges."""

import numpy as np

from pullback.core.arrays import Floats
from pullback.shapes.segmentation.kernels import level_pairs
from pullback.shapes.segmentation.pictures import NEIGHBOURS, neighbour_steps

# Half would level a pair exactly; overshooting converges several times faster.
_GAIN = np.float32(0.85)
# What is left of the cost across the strongest edge.
_LEAST_COST = 0.1


def boundary_costs(colour: Floats) -> Floats:
    """The cost of parting each pixel from four neighbours, (4, height, width), low across edges.

    `colour` is (height, width, channels). A pixel of outline costs about 1 where it is plain.
    """
    contrast = neighbour_steps(colour) ** 2 @ np.ones(colour.shape[2], np.float32)
    costs = _LEAST_COST + (1 - _LEAST_COST) * np.exp(-contrast / (contrast.mean() + 1e-12))
    costs *= (0.4 / np.hypot(*np.transpose(NEIGHBOURS)))[:, None, None]
    # These neighbours lie beyond the picture.
    costs[1:, -1] = costs[1, :, 0] = costs[[0, 3], :, -1] = 0
    return costs


def relaxed_cut(evidence: Floats, costs: Floats, sweeps: int = 30) -> Floats:
    """Levels u that approach the minimum of ½ Σ (u - evidence)² + Σ costs |u_i - u_j|.

    At that minimum, u > 0 is the graph cut: the region with the most evidence less the costs of
    its boundary (Chambolle, "Total variation minimization and a class of binary MRF models",
    2005). |u| is how much evidence it would take to change a pixel's side. Evidence spreads a few
    pixels in each of the `sweeps`.
    """
    levels = np.array(evidence, np.float32, order="C")
    capacities = np.ascontiguousarray(costs, np.float32).reshape(4, -1)
    strides = np.maximum(np.array(NEIGHBOURS) @ (levels.shape[1], 1), 1)
    level_pairs(levels.reshape(-1), np.zeros_like(capacities), capacities, strides, _GAIN, sweeps)
    return levels
