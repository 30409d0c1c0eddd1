"""The picture that an object shows of itself in Jupyter."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from pullback.core.sampling import evenly
from pullback.estimators.dynamics_classifier import DynamicsClassifier
from pullback.learning.pullback_metric import PullbackMetric
from pullback.report import plot
from pullback.report.axes import WIDE, offscreen_axes, png_bytes
from pullback.report.triangle import AR2
from pullback.shapes.graph.correspondence import Correspondence
from pullback.shapes.graph.nodes import Nodes
from pullback.shapes.local_metric import LocalMetric
from pullback.shapes.matching.result import Match
from pullback.shapes.mean_modes import MeanModes
from pullback.shapes.metric import ShapeMetric
from pullback.shapes.shape import Shape

_SMALL, _MEDIUM, _ROW = (2.5, 2.5), (5.5, 3.0), (0.75 * WIDE[0], 0.75 * WIDE[1])
# Probing larger models takes seconds, and nobody has asked for the picture.
_MOST_COORDINATES = 200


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
            return _draw(thing.at(_lively_shape(graph.nodes)))
        case PullbackMetric(map_=mapping) if mapping.chart == AR2:
            return plot.triangle(metric=thing, ax=offscreen_axes(_MEDIUM))
        case PullbackMetric(map_=mapping) if mapping.chart.width <= _MOST_COORDINATES:
            return plot.weights(thing, ax=offscreen_axes(_MEDIUM))
        case DynamicsClassifier(map_=learned) if learned is not None:
            return plot.weights(thing, ax=offscreen_axes(_MEDIUM))
    return None


def _lively_shape(nodes: Nodes) -> Shape:
    """A long outline has its limbs apart, and the very longest may be a broken mask."""
    some = [nodes[node] for node in evenly(np.arange(len(nodes)), 50).tolist()]
    return sorted(some, key=lambda shape: shape.perimeter)[3 * len(some) // 4]
