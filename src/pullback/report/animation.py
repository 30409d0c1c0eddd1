"""A run of shapes as a GIF."""

import os
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from pullback.core import limits
from pullback.core.atomic import atomic_file
from pullback.data.shapes.shape import Shape

_SIDE, _MARGIN = 400, 12
# Shapes are drawn this many times too large and scaled down, which smooths their edges.
_FINENESS = 3
_MILLISECONDS, _PAUSE = 80, 600


def save_morph_animation(shapes: Sequence[Shape], path: str | os.PathLike[str]) -> None:
    """Write a looping GIF, white on black, in one view that holds all the shapes."""
    limits.ANIMATION_FRAMES.check(len(shapes), "The animation")
    points = np.concatenate([shape.points for shape in shapes])
    low, extent = points.min(axis=0), np.ptp(points, axis=0)
    scale, margin = _FINENESS * _SIDE / extent.max(), _FINENESS * _MARGIN
    width, height = (scale * extent + 2 * margin).astype(int).tolist()
    frames = [
        _draw(shape.transform(scale, margin - scale * low), width, height).reduce(_FINENESS)
        for shape in shapes
    ]
    save_gif(frames, [_PAUSE, *[_MILLISECONDS] * (len(shapes) - 2), _PAUSE], path)


def save_gif(
    frames: Sequence[Image.Image], milliseconds: int | list[int], path: str | os.PathLike[str]
) -> None:
    """Write a GIF that loops, with one duration for all the frames or one for each."""
    first, *rest = frames
    with atomic_file(path) as draft:
        first.save(draft, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0)


def _draw(shape: Shape, width: int, height: int) -> Image.Image:
    if shape.closed:
        return Image.fromarray(shape.to_mask((height, width))).convert("L")
    picture = Image.new("L", (width, height))
    for curve in shape.rings:
        ImageDraw.Draw(picture).line(curve.ravel().tolist(), 255, 2 * _FINENESS, "curve")
    return picture
