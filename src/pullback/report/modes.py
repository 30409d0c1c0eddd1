"""Pictures and animations of the main deformations at a shape."""

import os

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from PIL import Image

from pullback.core.arrays import Floats
from pullback.core.atomic import atomic_file
from pullback.core.errors import InputError
from pullback.shapes.local_metric import LocalMetric
from pullback.shapes.shape import Shape

# Each mode is shown with its largest move at this share of the shape's size.
_SWING = 0.25
_COLUMNS = 6
_ARROWS = 60
_FRAMES, _MILLISECONDS = 20, 60
_BODY, _FORWARD, _BACKWARD = "#d5d8dc", "#d55e00", "#0072b2"


def save_modes_picture(local: LocalMetric, path: str | os.PathLike[str], n_modes: int = 6) -> None:
    """Draw the top modes: the shape in grey, moved each way in colour, with arrows for one way."""
    shape = local.shape
    figure, panels = _panels(local, n_modes)
    anchors = shape.even_positions(shape.perimeter / _ARROWS)[0]
    for axes, field in panels:
        axes.add_patch(PathPatch(_path(shape), facecolor=_fill(shape, _BODY), edgecolor=_BODY))
        for sign, colour in ((-1, _BACKWARD), (1, _FORWARD)):
            moved = shape.with_points(shape.points + sign * field)
            axes.add_patch(PathPatch(_path(moved), fill=False, edgecolor=colour, linewidth=1.1))
        tails, arrows = (shape.interpolate(each, anchors).T for each in (shape.points, field))
        axes.quiver(
            *tails, *arrows, angles="xy", scale_units="xy", scale=1, width=0.005, minlength=0
        )
    with atomic_file(path) as draft:
        figure.savefig(draft, dpi=130)


def save_modes_animation(
    local: LocalMetric, path: str | os.PathLike[str], n_modes: int = 6
) -> None:
    """Write a looping GIF in which the shape swings to and fro along each of the top modes."""
    shape = local.shape
    figure, panels = _panels(local, n_modes)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    background, frames = canvas.copy_from_bbox(figure.bbox), []
    for swing in np.sin(2 * np.pi * np.arange(_FRAMES) / _FRAMES):
        canvas.restore_region(background)
        for axes, field in panels:
            outline = _path(shape.with_points(shape.points + swing * field))
            body = PathPatch(outline, facecolor=_fill(shape, _BACKWARD), edgecolor=_BACKWARD)
            body.set_transform(axes.transData)
            axes.draw_artist(body)
        frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    with atomic_file(path) as draft:
        frames[0].save(
            draft, "GIF", save_all=True, append_images=frames[1:], duration=_MILLISECONDS, loop=0
        )


def _panels(local: LocalMetric, n_modes: int) -> tuple[Figure, list[tuple[Axes, Floats]]]:
    """A titled, empty panel for each mode, and the field to show in it."""
    if n_modes < 1:
        raise InputError(f"cannot show {n_modes} modes; ask for at least 1")
    modes, reach = local.modes[:n_modes], _SWING * local.shape.size
    low, high = (
        local.shape.points.min(axis=0) - 1.1 * reach,
        local.shape.points.max(axis=0) + 1.1 * reach,
    )
    width, height = 3 * (high - low) / (high - low).max()
    rows = -(-len(modes) // _COLUMNS)
    columns = -(-len(modes) // rows)
    figure = Figure((columns * max(width, 1.5), rows * (height + 0.35)), layout="constrained")
    panels = []
    for number, mode in enumerate(modes):
        axes = figure.add_subplot(rows, columns, number + 1)
        # Image rows run downwards.
        axes.set(xlim=(low[0], high[0]), ylim=(high[1], low[1]), aspect=1)
        axes.set_axis_off()
        share = local.variances[number] / local.variances.sum()
        axes.set_title(f"mode {number + 1}: {share:.0%}", fontsize=10)
        panels.append((axes, mode * reach / np.linalg.norm(mode, axis=1).max()))
    return figure, panels


def _path(shape: Shape) -> Path:
    rings = (np.vstack([ring, ring[: int(shape.closed)]]) for ring in shape.rings)
    return Path.make_compound_path(*(Path(ring, closed=shape.closed) for ring in rings))


def _fill(shape: Shape, colour: str) -> str:
    return colour if shape.closed else "none"
