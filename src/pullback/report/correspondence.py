"""A plot of where each place on one shape goes on another."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from pullback.core.arrays import Bools, Floats
from pullback.core.errors import InputError
from pullback.core.sampling import evenly
from pullback.data.shapes.shape import Shape
from pullback.report.axes import WIDE, as_image, as_text, axes_or_new, caption
from pullback.report.outlines import draw_shape, side_by_side
from pullback.shapes.graph.correspondence import Correspondence
from pullback.shapes.matching.result import Match

_DOTS, _LINKS = 900, 120
_MAX_STOPS = 5


def correspondence(
    found: Match | Correspondence,
    *,
    names: tuple[str, str] = ("source", "target"),
    ax: Axes | None = None,
) -> Axes:
    """Draw the result of `match` or of `ShapeMetric.correspond`, in colours that correspond.

    A match has the aligned shapes in the middle, joined by the field, and what vanishes or appears
    is black. A correspondence has up to five of the shapes on its path. All are at one size.

    Args:
        found: a `Match` or a `Correspondence`.
        names: the captions of its two ends.
        ax: the axes to draw on; by default a new figure.

    Returns:
        The axes.

    Examples:
        >>> square = np.array([(0, 0), (4, 0), (4, 4), (0, 4)])
        >>> ax = pb.plot.correspondence(pb.match(square, square * (1, 1.5)))
    """
    if not isinstance(found, Match | Correspondence):
        raise InputError(f"pass the result of match or correspond, not a {type(found).__name__}")
    ax = axes_or_new(ax, WIDE)
    source, target = found.source, found.target
    starts, _ = source.even_positions(source.perimeter / _DOTS)
    colours = colormaps["hsv"](np.linspace(0, 1, len(starts), endpoint=False))
    if isinstance(found, Match):
        kept = ~found.vanished[starts.astype(int)]
        starts, colours = starts[kept], colours[kept]
    ends = found.map_positions(starts)
    between = [_overlaid(found)] if isinstance(found, Match) else _some_stops(found.path)
    row = side_by_side([each.transform(1 / each.size) for each in (source, *between, target)])
    for each in row:
        draw_shape(ax, each, "0.6", 0.12)
    for each, positions in ((row[0], starts), (row[-1], ends)):
        dots = each.interpolate(each.points, positions)
        ax.scatter(dots[:, 0], dots[:, 1], s=7, c=colours, linewidths=0, zorder=3)
    if isinstance(found, Match):
        every = _DOTS // _LINKS
        _draw_field(ax, found, row[1], starts[::every], ends[::every], colours[::every])
        _draw_unmatched(ax, row[0], found.vanished)
        _draw_unmatched(ax, row[-1], found.appeared)
        summary = f"energy {found.energy:.3g}"
    else:
        summary = f"{len(found.path) - 1} steps, reliability {found.reliability:.3g}"
    last, top = row[-1].points[:, 0], ax.dataLim.y0
    for share, text in zip((0, 0.5, 1), (names[0], summary, names[1]), strict=True):
        if between or share != 0.5:
            caption(ax, as_text(text), share * (last.min() + last.max()) / 2, top)
    return as_image(ax)


def _some_stops(path: list[Shape]) -> list[Shape]:
    return [path[at] for at in evenly(np.arange(1, len(path) - 1), _MAX_STOPS)]


def _overlaid(match: Match) -> Shape:
    """The aligned source and the target, as the rings of one shape."""
    source, target = match.source, match.target
    aligned = source.points @ match.alignment[:, :2].T + match.alignment[:, 2]
    offsets = np.append(source.offsets, len(aligned) + target.offsets[1:])
    return Shape(np.vstack([aligned, target.points]), offsets, target.closed)


def _draw_field(
    ax: Axes, match: Match, placed: Shape, starts: Floats, ends: Floats, colours: Floats
) -> None:
    """Join what corresponds in the `placed` copy of the overlaid shapes."""
    source, target = np.split(placed.points, [len(match.source.points)])
    draw_shape(ax, match.source.with_points(source), "0.2")
    links = match.source.interpolate(source, starts), match.target.interpolate(target, ends)
    ax.add_collection(LineCollection(list(np.stack(links, axis=1)), colors=colours, linewidths=1))


def _draw_unmatched(ax: Axes, shape: Shape, unmatched: Bools) -> None:
    edges = np.stack([shape.points, shape.points[shape.successors]], axis=1)[unmatched]
    ax.add_collection(LineCollection(list(edges), colors="black", linewidths=2, capstyle="round"))
