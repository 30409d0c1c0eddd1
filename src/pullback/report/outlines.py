"""Plots of outlines: alone, in a row and over an image."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.data.shapes.aliases import ShapeLike, ShapesLike
from pullback.data.shapes.inputs import as_shape, as_shapes
from pullback.data.shapes.shape import Shape
from pullback.report.axes import BLUE, ORANGE, SKY, WIDE, add_legend, as_image, axes_or_new
from pullback.vision.pictures import as_box, as_picture

# Neighbours in a row are this share of the largest extent apart.
_GAP = 0.1


def shape(shape: ShapeLike, *, color: ColorType = BLUE, ax: Axes | None = None) -> Axes:
    """Draw a shape or a mask in its own coordinates, with y down.

    Args:
        shape: a shape, mask or outline.
        color: any Matplotlib colour.
        ax: the axes to draw on; by default a new figure.

    Returns:
        The axes.

    Examples:
        >>> ax = pb.plot.shape(pb.Walker().masks(1)[0])
    """
    ax = axes_or_new(ax)
    draw_shape(ax, as_shape(shape), color, 0.2)
    return as_image(ax)


def morph(shapes: ShapesLike | Mapping[int, ArrayLike], *, ax: Axes | None = None) -> Axes:
    """Draw the steps of a morph, or any sequence of shapes or masks, from left to right.

    Args:
        shapes: the steps, or the result of `fill_masks`. Gaps, which are None, are left out.
        ax: the axes to draw on; by default a new figure.

    Returns:
        The axes.

    Examples:
        >>> ax = pb.plot.morph(pb.Walker().masks(5))
    """
    if isinstance(shapes, Mapping):
        shapes = [mask for mask in shapes.values() if np.any(mask)]
    elif isinstance(shapes, list):
        shapes = [each for each in shapes if each is not None]
    steps = side_by_side(as_shapes(shapes))
    ax = axes_or_new(ax, WIDE)
    colours = colormaps["viridis"](np.linspace(0.1, 0.8, len(steps)))
    for step, colour in zip(steps, colours, strict=True):
        draw_shape(ax, step, colour, 0.35)
    return as_image(ax)


def segmentation(
    image: ArrayLike,
    mask: ShapeLike | None,
    *,
    truth: ShapeLike | None = None,
    box: Sequence[float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a mask or an outline over an image.

    Args:
        image: (height, width) grey or (height, width, 3) RGB.
        mask: a mask, which may be empty, or a shape.
        truth: a second one, drawn dashed.
        box: (x, y, width, height) of a rectangle to draw.
        ax: the axes to draw on; by default a new figure.

    Returns:
        The axes.

    Examples:
        >>> mask = pb.Walker().masks(1)[0]
        >>> ax = pb.plot.segmentation(0.5 * mask, mask)
    """
    pixels = as_picture(image)
    size = pixels.shape[:2]
    for region in (mask, truth):
        extent: tuple[int, ...] = getattr(region, "shape", ())
        if len(extent) == 2 and extent[1] > 2 and extent != size:
            raise InputError(f"the mask is {extent} and the image {size}; give them one size")
    if pixels.dtype != np.uint8:
        # Matplotlib would clip colours outside 0 to 1.
        pixels = pixels.astype(float)
        pixels = (pixels - pixels.min()) / (np.ptp(pixels) or 1)
    ax = axes_or_new(ax)
    ax.imshow(pixels, cmap="gray", origin="upper")
    layers = (mask, ORANGE, 0.3, "-", "found"), (truth, SKY, 0, "--", "truth")
    for region, colour, opacity, dashes, name in layers:
        if region is not None and (isinstance(region, Shape) or np.asarray(region).any()):
            draw_shape(ax, as_shape(region), colour, opacity, lw=1.6, ls=dashes, label=name)
    if box is not None:
        x, y, width, height = as_box(box, size)
        ax.add_patch(Rectangle((x - 0.5, y - 0.5), width, height, fill=False, edgecolor="#f0e442"))
    if truth is not None:
        add_legend(ax, loc="upper right")
    ax.set_axis_off()
    return ax


def draw_shape(
    ax: Axes, shape: Shape, colour: ColorType, opacity: float = 0, **style: Any
) -> PathPatch:
    """The outline in `colour`, filled at `opacity` if it is closed."""
    fill = to_rgba(colour, opacity * shape.closed)
    patch = PathPatch(path_of(shape), facecolor=fill, edgecolor=colour, joinstyle="round", **style)
    # `add_patch` would find the extent one segment at a time, in Python.
    ax.add_artist(patch)
    ax.update_datalim(shape.points)
    return patch


def path_of(shape: Shape) -> Path:
    rings = (np.vstack([ring, ring[: int(shape.closed)]]) for ring in shape.rings)
    return Path.make_compound_path(*(Path(ring, closed=shape.closed) for ring in rings))


def side_by_side(shapes: Sequence[Shape]) -> list[Shape]:
    """The shapes at their own sizes, with their boxes' centres evenly spaced along y = 0."""
    extent = np.max([np.ptp(each.points, axis=0) for each in shapes], axis=0)
    step = extent[0] + _GAP * extent.max()
    return [each.transform(1, (at * step, 0) - middle(each)) for at, each in enumerate(shapes)]


def upright(shape: Shape, y_up: bool) -> Shape:
    """The shape with y down, as plots of shapes have it. Its points keep their order."""
    return shape.with_points(shape.points * (1, -1)) if y_up else shape


def middle(shape: Shape) -> Floats:
    """The centre of a shape's box."""
    return (shape.points.min(axis=0) + shape.points.max(axis=0)) / 2
