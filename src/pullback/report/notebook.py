"""The picture that an object shows of itself in Jupyter."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pullback.estimators.dynamics_classifier import DynamicsClassifier
from pullback.learning.pullback_metric import PullbackMetric
from pullback.report import plot
from pullback.report.axes import WIDE, offscreen_axes, png_bytes
from pullback.report.triangle import AR2
from pullback.shapes.correspondence import Correspondence
from pullback.shapes.local_metric import LocalMetric
from pullback.shapes.matching import Match
from pullback.shapes.mean_modes import MeanModes
from pullback.shapes.metric import ShapeMetric
from pullback.shapes.shape import Shape

_SMALL, _MEDIUM, _ROW = (2.5, 2.5), (5.5, 3.0), (0.75 * WIDE[0], 0.75 * WIDE[1])


def png_of(thing: Any) -> bytes | None:
    """None where there is nothing to show, as for an estimator that is not fitted."""
    ax = _draw(thing)
    return None if ax is None else png_bytes(ax)


def _draw(thing: Any) -> Axes | None:
    match thing:
        case Shape():
            return plot.shape(thing, ax=offscreen_axes(_SMALL))
        case Match() | Correspondence():
            return plot.correspondence(thing, ax=offscreen_axes(_ROW))
        case LocalMetric():
            return plot.modes(thing, ax=offscreen_axes(_ROW))
        case MeanModes(metric_=local):
            return _draw(local)
        case ShapeMetric(graph_=graph):
            # A long outline has its limbs apart, and the very longest may be a broken mask.
            some = [
                graph.nodes[node] for node in range(0, len(graph.nodes), len(graph.nodes) // 50 + 1)
            ]
            ranked = np.argsort([shape.perimeter for shape in some])
            return _draw(thing.at(some[ranked[3 * len(some) // 4]]))
        case PullbackMetric(map_=mapping) if mapping.chart == AR2:
            return plot.triangle(metric=thing, ax=offscreen_axes(_MEDIUM))
        case PullbackMetric(map_=learned) | DynamicsClassifier(map_=learned) if learned is not None:
            return plot.weights(thing, ax=offscreen_axes(_MEDIUM))
    return None
