"""A picture of a match."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from pullback.core.arrays import Bools, Floats
from pullback.core.atomic import atomic_file
from pullback.shapes.matching import Match
from pullback.shapes.shape import Shape

_DOTS, _LINKS = 900, 120


def draw_match(match: Match, left: Axes, middle: Axes, right: Axes) -> None:
    """Draw the source, the aligned shapes joined by the field, and the target.

    Places that correspond have one colour. What vanishes or appears is black.
    """
    source, target = match.source, match.target
    positions, _ = source.even_positions(source.perimeter / _DOTS)
    starts = source.interpolate(source.points, positions)
    ends = match.map(starts)
    kept = ~match.vanished[positions.astype(int)]
    colours = colormaps["hsv"](np.linspace(0, 1, len(starts), endpoint=False))[kept]
    starts, ends = starts[kept], ends[kept]
    for axes, shape, dots, unmatched in (
        (left, source, starts, match.vanished),
        (right, target, ends, match.appeared),
    ):
        _draw_edges(axes, shape, "0.7", 1)
        axes.scatter(dots[:, 0], dots[:, 1], s=6, c=colours, linewidths=0, zorder=3)
        _draw_edges(axes, shape, "black", 2, unmatched)

    linear, shift = match.alignment[:, :2], match.alignment[:, 2]
    _draw_edges(middle, source.transform(linear, shift), "0.65", 1)
    _draw_edges(middle, target, "0.2", 1)
    every = _DOTS // _LINKS
    links = np.stack([starts @ linear.T + shift, ends], axis=1)[::every]
    middle.add_collection(LineCollection(list(links), colors=colours[::every], linewidths=1))
    for axes in (left, middle, right):
        axes.autoscale_view()
        axes.set_aspect("equal", adjustable="datalim")
        axes.invert_yaxis()
        axes.set_axis_off()


def save_match_picture(match: Match, path: Path, names: tuple[str, str] = ("a", "b")) -> None:
    """Save `draw_match`'s three panels, in the format of the path's suffix."""
    figure = Figure(figsize=(12, 4.5), layout="constrained")
    panels = figure.subplots(1, 3)
    draw_match(match, *panels)
    titles = (names[0], f"energy {match.energy:.3g}; black vanishes or appears", names[1])
    for axes, title in zip(panels, titles, strict=True):
        axes.set_title(title, parse_math=False)
    with atomic_file(path) as draft:
        figure.savefig(draft, dpi=120)


def _draw_edges(
    axes: Axes, shape: Shape, colour: str, width: float, chosen: Bools | slice = slice(None)
) -> None:
    edges: Floats = np.stack([shape.points, shape.points[shape.successors]], axis=1)[chosen]
    axes.add_collection(
        LineCollection(list(edges), colors=colour, linewidths=width, capstyle="round")
    )
