"""Plots of sets of outlines: their morphospace, where labels differ, and a trend."""

from itertools import product

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.estimators.comparison import GroupComparison
from pullback.estimators.shape_trend import ShapeTrend
from pullback.report.axes import WIDE, add_legend, as_image, as_text, axes_or_new, by_class, caption
from pullback.report.outlines import draw_shape, middle, side_by_side, upright
from pullback.shapes.metric.mean_modes import MeanModes

#: Figure sizes in inches.
SPACE, PAIR = (8.0, 6.0), (9.0, 5.0)
_STEPS = 5
_OUTLINES_ACROSS, _MIN_OUTLINES = 7, 3
_LEVEL = 0.05


def morphospace(
    model: MeanModes,
    scores: ArrayLike,
    y: ArrayLike | None = None,
    *,
    modes: tuple[int, int] = (0, 1),
    y_up: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw shapes as points along two modes, over the outlines that lie at each place.

    Args:
        model: a fitted `MeanModes`.
        scores: (shapes, n_modes), from `model.transform`.
        y: (shapes,) labels to colour the points by.
        modes: the two modes, counted from 0.
        y_up: whether the outlines' y points up. In an image it points down.
        ax: the axes to draw on; by default a new figure.

    Returns:
        The axes.

    Examples:
        >>> masks, model = pb.Walker().masks(12), pb.MeanModes(2)
        >>> ax = pb.plot.morphospace(model, model.fit_transform(masks))
    """
    shares = model.explained_variance_ratio_
    if np.shape(scores)[1:] != shares.shape or len({*modes} & {*range(len(shares))}) != 2:
        raise InputError(f"give scores from transform, and two of the {len(shares)} modes")
    ax = axes_or_new(ax, SPACE)
    points = np.asarray(scores, float)[:, list(modes)]
    extent = np.ptp(points, axis=0)
    step = extent.max() / (_OUTLINES_ACROSS - 1) or model.mean_.size
    counts = np.maximum(np.rint(extent / step) + 1, _MIN_OUTLINES)
    centre = points.min(axis=0) + extent / 2
    places = centre + step * (np.array([*product(*map(np.arange, counts))]) - (counts - 1) / 2)
    outlines = model.inverse_transform(places @ np.eye(len(shares))[list(modes)])
    for place, outline in zip(places, outlines, strict=True):
        outline = upright(outline, not y_up)
        scale = 0.85 * step / np.ptp(outline.points, axis=0).max()
        draw_shape(ax, outline.transform(scale, place - scale * middle(outline)), "0.65", 0.2)
    for cases, style in by_class(y, len(points)):
        ax.plot(*points[cases].T, "o", ms=4, mew=0, alpha=0.75, zorder=3, **style)
    across, up = (f"mode {mode + 1} ({shares[mode]:.1%} of the variance)" for mode in modes)
    ax.set(xlabel=across, ylabel=up, aspect="equal")
    add_legend(ax, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def comparison(result: GroupComparison, *, y_up: bool = False, ax: Axes | None = None) -> Axes:
    """Draw each label's mean outline, and beside them where on the outline they differ.

    Colour is the share of the variance that the labels explain at each place. The line is thick
    where p ≤ 0.05, corrected for the number of places.

    Args:
        result: from `compare_groups` on shapes.
        y_up: whether the outlines' y points up. In an image it points down.
        ax: the axes to draw on; by default a new figure.

    Returns:
        The axes.

    Examples:
        >>> ax = pb.plot.comparison(pb.compare_groups(pb.Walker().masks(10), list("aaaaabbbbb")))
    """
    if (found := result.outline) is None:
        raise InputError(
            "only a comparison of shapes has an outline to draw; leave the picture out"
        )
    ax = axes_or_new(ax, PAIR)
    means = [upright(each, y_up) for each in found.means.values()]
    for (at,), style in by_class(list(found.means), len(means)):
        draw_shape(ax, means[at], style["color"], lw=1.5, label=style["label"])
    mean, gap = upright(found.mean, y_up), 1.15 * ax.dataLim.width
    points = mean.points + np.array([gap, 0])
    edges = LineCollection(
        list(np.stack([points, points[mean.successors]], axis=1)),
        array=found.effect_sizes,
        linewidths=np.where(found.p_values <= _LEVEL, 6, 1.5),
        capstyle="round",
        clim=(0, None),
    )
    ax.add_collection(edges)
    ax.figure.colorbar(edges, ax=ax, shrink=0.6, label="share of the variance explained")
    summary = f"p = {result.p_value:.2g}, R² = {result.effect_size:.2g}"
    caption(ax, f"mean outlines: {summary}", middle(mean)[0], ax.dataLim.y0)
    caption(ax, f"thick where p ≤ {_LEVEL}", middle(mean)[0] + gap, ax.dataLim.y0)
    add_legend(ax, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=4)
    return as_image(ax)


def trend(
    model: ShapeTrend,
    values: ArrayLike | None = None,
    *,
    name: str = "value",
    y_up: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw the predicted shapes in a row, and then all of them in one place.

    Args:
        model: a fitted `ShapeTrend`.
        values: where to predict; by default five steps over the range of training.
        name: what the values are.
        y_up: whether the outlines' y points up. In an image it points down.
        ax: the axes to draw on; by default a new figure.

    Returns:
        The axes.

    Examples:
        >>> ax = pb.plot.trend(pb.ShapeTrend().fit(range(6), pb.Walker().masks(6)), name="frame")
    """
    values = np.ravel(trend_steps(model) if values is None else values)
    shapes = [upright(each, y_up) for each in model.predict(values)]
    ax = axes_or_new(ax, WIDE)
    *row, last = side_by_side([*shapes, shapes[0]])
    colours = colormaps["viridis"](np.linspace(0.05, 0.85, len(row)))
    top = min(each.points[:, 1].min() for each in row)
    for value, shape, placed, colour in zip(values, shapes, row, colours, strict=True):
        draw_shape(ax, placed, colour, 0.3)
        draw_shape(ax, shape.transform(1, middle(last) - middle(shapes[0])), colour)
        caption(ax, f"{as_text(name, 16)} {value:.4g}", middle(placed)[0], top)
    caption(ax, f"held-out R² = {model.score_:.2f}", middle(last)[0], top)
    return as_image(ax)


def trend_steps(model: ShapeTrend) -> Floats:
    """Values from the first knot to the last, as many between each two."""
    knots = model.knots_
    return np.interp(np.linspace(0, 1, _STEPS), np.linspace(0, 1, len(knots)), knots)
