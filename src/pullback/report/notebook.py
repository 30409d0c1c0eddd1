"""The picture that an object shows of itself in Jupyter."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from sklearn.preprocessing import FunctionTransformer

from pullback.core.arrays import Ints
from pullback.core.sampling import evenly, evenly_by_class
from pullback.data.shapes.shape import Shape
from pullback.estimators.dynamics_classifier import DynamicsClassifier
from pullback.estimators.layout import DistanceEmbedding
from pullback.estimators.motion_classifier import MotionClassifier
from pullback.estimators.shape_classifier import ShapeClassifier
from pullback.learning.pullback_metric import PullbackMetric
from pullback.learning.whitening import MirrorDistance
from pullback.report import plot
from pullback.report.axes import WIDE, offscreen_axes, png_bytes
from pullback.report.triangle import AR2
from pullback.shapes.graph.correspondence import Correspondence
from pullback.shapes.matching.result import Match
from pullback.shapes.metric.local_metric import LocalMetric
from pullback.shapes.metric.mean_modes import MeanModes
from pullback.shapes.metric.shape_metric import ShapeMetric
from pullback.vision.segmentation.segmenter import Segmenter

_SMALL, _MEDIUM, _ROW = (2.5, 2.5), (5.5, 3.0), (0.75 * WIDE[0], 0.75 * WIDE[1])
# Probing larger models takes seconds, and nobody has asked for the picture.
_MAX_COORDINATES = 200
_MAX_CASES, _MAX_EXAMPLES = 120, 6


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
        case PullbackMetric(map_=mapping) if mapping.chart.width <= _MAX_COORDINATES:
            return plot.weights(thing, ax=offscreen_axes(_MEDIUM))
        case DynamicsClassifier(map_=learned) if learned is not None:
            return plot.weights(thing, ax=offscreen_axes(_MEDIUM))
        case ShapeClassifier(gallery_=shapes):
            cases = _some_cases(thing.codes_)
            return _training_cases(thing, cases, shapes[cases], thing.as_distance())
        case MotionClassifier(gallery_=points):
            cases = _some_cases(thing.codes_)
            return _training_cases(
                thing, cases, points[cases], MirrorDistance(FunctionTransformer())
            )
        case Segmenter(metric_=ShapeMetric() | MeanModes() as metric):
            return _draw(metric)
        case Segmenter(examples_=examples):
            some = evenly(np.arange(len(examples.shapes)), _MAX_EXAMPLES).tolist()
            return plot.morph([examples.shapes[at] for at in some], ax=offscreen_axes(_ROW))
    return None


def _some_cases(codes: Ints) -> Ints:
    return evenly_by_class(np.arange(len(codes)), codes, _MAX_CASES)


def _training_cases(classifier: Any, cases: Ints, items: Any, distance: Any) -> Axes:
    places = DistanceEmbedding(distance).fit_transform(items)
    labels = classifier.classes_[classifier.codes_[cases]]
    ax = plot.embedding(places, labels, ax=offscreen_axes(_MEDIUM))
    ax.set_title("training cases under the metric", fontsize="medium")
    return ax


def _lively_shape(nodes: Any) -> Shape:
    """A long outline has its limbs apart, and the very longest may be a broken mask."""
    some = [nodes[node] for node in evenly(np.arange(len(nodes)), 50).tolist()]
    return sorted(some, key=lambda shape: shape.perimeter)[3 * len(some) // 4]
