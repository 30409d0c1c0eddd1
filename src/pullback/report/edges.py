"""The map of an edge's protrusion and retraction."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from pullback.core.errors import InputError
from pullback.report.axes import GREY, WIDE, as_image, axes_or_new
from pullback.shapes.edges import EdgeVelocity

_MAX_OUTLINES = 12


def edge_velocity(edge: EdgeVelocity, *, ax: Axes | None = None) -> Axes:
    """Draw velocity by position and time, beside the outlines with the markers' numbers.

    Args:
        edge: The result of `pb.edge_velocity`. Red is protrusion, blue retraction, and grey the
            image's border or a gap.
        ax: Where to draw.

    Returns:
        The axes.

    Examples:
        >>> y, x = np.indices((60, 60))
        >>> edge = pb.edge_velocity([np.hypot(x - 30 - k, y - 30) < 20 for k in range(4)])
        >>> ax = pb.plot.edge_velocity(edge)
    """
    if not isinstance(edge, EdgeVelocity):
        raise InputError(f"pass the result of edge_velocity, not a {type(edge).__name__}")
    ax = axes_or_new(ax, WIDE)
    ax.set_axis_off()
    outlines, kymograph = ax.inset_axes((0, 0, 0.3, 1)), ax.inset_axes((0.38, 0, 0.55, 1))
    count, top = len(edge.velocity), float(np.nanquantile(abs(edge.velocity), 0.99)) or 1
    rows = np.arange(count + 1) - 0.5
    mesh = kymograph.pcolormesh(edge.times, rows, edge.velocity, cmap="RdBu_r", vmin=-top, vmax=top)
    kymograph.set(xlabel="time", ylabel="marker", facecolor=GREY)
    bar = ax.inset_axes((0.95, 0, 0.02, 1))
    ax.figure.colorbar(mesh, bar, label="velocity: retraction < 0 < protrusion", extend="both")
    shown = edge.markers[np.isfinite(edge.markers).any(axis=(1, 2))]
    for share in np.linspace(0, 1, min(len(shown), _MAX_OUTLINES)):
        points = shown[round(share * (len(shown) - 1))]
        outlines.plot(*points.T, ".-", color=colormaps["viridis"](share), lw=0.8, ms=2)
    for marker in range(0, count, -(-count // 50) * 5):
        box = {"boxstyle": "round,pad=0.15", "color": "white", "alpha": 0.8}
        outlines.annotate(str(marker), tuple(shown[-1, marker]), fontsize="small", bbox=box)
    as_image(outlines).set_title("from first (dark) to last", fontsize="small")
    return ax
