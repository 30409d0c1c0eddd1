"""Plots and animations of the main deformations at a shape."""

import os
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from pullback.core.arrays import Floats
from pullback.core.counts import check_count
from pullback.core.errors import InputError
from pullback.data.shapes.shape import Shape
from pullback.report.animation import save_gif
from pullback.report.axes import (
    BLUE,
    GREY,
    ORANGE,
    WIDE,
    as_image,
    axes_or_new,
    caption,
    offscreen_axes,
    save_picture,
)
from pullback.report.outlines import draw_shape, middle, upright
from pullback.shapes.metric.local_metric import LocalMetric
from pullback.shapes.metric.mean_modes import MeanModes

#: Each mode is shown with its largest move at this share of the shape's size.
SWING = 0.25
_COLUMNS = 6
_ARROWS = 60
_TO_SCALE: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "xy"}
_FRAMES, _MILLISECONDS = 20, 60


def modes(
    local: LocalMetric | MeanModes, n_modes: int = 6, *, y_up: bool = False, ax: Axes | None = None
) -> Axes:
    """Draw the top modes at a shape, each with its share of the variance.

    The shape is grey and is moved each way in colour. Arrows show the way to the orange outline.

    Args:
        local: `ShapeMetric.at(shape)`, whose modes are all drawn equally large; or a fitted
            `MeanModes`, whose modes are drawn at two standard deviations.
        n_modes: how many to draw.
        y_up: whether the outline's y points up. In an image it points down.
        ax: the axes to draw on; by default a new figure.

    Returns:
        The axes.

    Examples:
        >>> walk = pb.Walker().masks(12, size=64)
        >>> ax = pb.plot.modes(pb.ShapeMetric().fit([walk]).at(walk[3]), 3)
    """
    if not isinstance(local, LocalMetric | MeanModes):
        raise InputError(
            f"modes belong to one shape, so pass metric.at(shape), not a {type(local).__name__}"
        )
    ax = axes_or_new(ax, _figure_size(n_modes))
    for shape, field in _lay_out(ax, local, n_modes, y_up):
        anchors = shape.even_positions(shape.perimeter / _ARROWS)[0]
        draw_shape(ax, shape, GREY, 1)
        for sign, colour in ((-1, BLUE), (1, ORANGE)):
            draw_shape(ax, shape.with_points(shape.points + sign * field), colour)
        tails, arrows = (shape.interpolate(each, anchors).T for each in (shape.points, field))
        ax.quiver(*tails, *arrows, width=0.011 * shape.size, color="0.15", minlength=0, **_TO_SCALE)
    return ax


def save_modes_picture(
    local: LocalMetric | MeanModes,
    path: str | os.PathLike[str],
    n_modes: int = 6,
    y_up: bool = False,
) -> None:
    """Save the plot of `modes`, in the format that the suffix names."""
    save_picture(modes(local, n_modes, y_up=y_up, ax=offscreen_axes(_figure_size(n_modes))), path)


def save_modes_animation(
    local: LocalMetric, path: str | os.PathLike[str], n_modes: int = 6
) -> None:
    """Write a looping GIF in which the shape swings to and fro along each of the top modes."""
    ax = offscreen_axes(_figure_size(n_modes))
    panels = _lay_out(ax, local, n_modes)
    canvas = FigureCanvasAgg(ax.figure.figure)
    canvas.draw()
    left, bottom, right, top = (ax.get_tightbbox() or ax.bbox).padded(4).extents
    height = canvas.get_width_height()[1]
    background, frames = canvas.copy_from_bbox(ax.figure.bbox), []
    for swing in np.sin(2 * np.pi * np.arange(_FRAMES) / _FRAMES):
        canvas.restore_region(background)
        for shape, field in panels:
            ax.draw_artist(draw_shape(ax, shape.with_points(shape.points + swing * field), BLUE, 1))
        frame = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        frames.append(frame.crop((left, height - top, right, height - bottom)))
    save_gif(frames, _MILLISECONDS, path)


def swings(local: LocalMetric, n_modes: int) -> Floats:
    """The score along each top mode at which its largest move is `SWING` of the shape's size."""
    return SWING * local.shape.size / np.linalg.norm(local.modes[:n_modes], axis=2).max(axis=1)


def _figure_size(n_modes: int) -> tuple[float, float]:
    return WIDE[0], WIDE[1] * min(max(-(-n_modes // _COLUMNS), 1), 4)


def _lay_out(
    ax: Axes, model: LocalMetric | MeanModes, n_modes: int, y_up: bool = False
) -> list[tuple[Shape, Floats]]:
    """Make room and a caption for each mode. Returns the shape in each place, and its field."""
    check_count(n_modes, "n_modes")
    if isinstance(model, MeanModes):
        local, shares = model.metric_, model.explained_variance_ratio_
        scores = 2 * np.sqrt(local.variances[:n_modes] * (shares[:n_modes] > 1e-9))
    else:
        local, shares = model, model.variances / model.variances.sum()
        scores = swings(local, n_modes)
    shape = upright(local.shape, y_up)
    fields = scores[:, None, None] * local.modes[:n_modes] * (1, -1 if y_up else 1)
    box = np.ptp(shape.points, axis=0) + 2.2 * np.linalg.norm(fields, axis=2).max()
    box[0] = max(box[0], 0.45 * box[1])
    step = np.add(box, (0, 0.2 * box.max()))
    columns = -(-len(scores) // -(-len(scores) // _COLUMNS))
    panels = []
    for number, field in enumerate(fields):
        centre = step * divmod(number, columns)[::-1]
        ax.update_datalim([centre - box / 2, centre + box / 2])
        caption(ax, f"mode {number + 1}: {shares[number]:.0%}", centre[0], centre[1] - box[1] / 2)
        panels.append((shape.transform(1, centre - middle(shape)), field))
    as_image(ax)
    return panels
