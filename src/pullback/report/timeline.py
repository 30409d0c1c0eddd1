"""The picture of a timeline."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from pullback.core.sampling import evenly
from pullback.estimators.timeline import Timeline
from pullback.report.axes import GREY, WIDE, add_legend, axes_or_new, by_class

_MAX_CHANNELS = 8
_COLUMNS = 2000
_UNFAMILIAR = 0.001


def timeline(
    line: Timeline,
    signal: ArrayLike | None = None,
    *,
    rate: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a signal above its labels and their confidence, and hatch what is unfamiliar.

    Args:
        line: Windows or segments, from `timelines`. Spans that are "unknown" are hatched;
            if there are none, windows whose familiarity is under 0.001 are.
        signal: (channels, times) or (times,). At most 8 channels are drawn, each to its own scale.
        rate: Samples a second, for an axis in seconds.
        ax: The axes to draw on.

    Returns:
        The axes.

    Examples:
        >>> starts, shares = np.array([0, 50]), np.array([[0.9, 0.1], [0.3, 0.7]])
        >>> line = pb.Timeline(starts, starts + 50, np.array(["sit", "walk"]), shares)
        >>> pb.plot.timeline(line, np.sin(np.arange(100) ** 2 / 200)).get_xlabel()
        'sample'
    """
    ax = axes_or_new(ax, WIDE)
    top = 2.2 if signal is None else 6.4

    def bars(line: Timeline, spans: Any, bottom: float, height: Any, **style: Any) -> None:
        starts, ends = np.array(line.halfway()) / (rate or 1)
        x = np.column_stack([starts[spans], ends[spans]]).repeat(2, axis=1).ravel()
        y = np.outer(np.broadcast_to(height, len(line))[spans], [0, 1, 1, 0]).ravel()
        ax.fill(x, bottom + y, linewidth=0, **style)

    strange = np.zeros(len(line), bool) if line.codes is None else line.codes < 0
    # Every class gets its colour, so that it has the same one in each picture.
    for (code,), style in by_class(line.classes, len(line.classes)):
        if (own := (line.labels == line.classes[code]) & ~strange).any():
            bars(line, own, 1.3, 0.8, **style)
    windows = line.windows or line
    bars(windows, slice(None), 0, windows.confidence, color="#8a929c")
    if not strange.any() and windows.familiarity is not None:
        line, strange = windows, windows.familiarity < _UNFAMILIAR
    if strange.any():
        style = {"facecolor": "none", "edgecolor": "#555555", "hatch": "///"}
        bars(line, strange, 1.3, top - 1.3, label="unfamiliar", **style)
    ticks = {0: "0", 0.5: "confidence", 1: "1", 1.7: "label"}
    if signal is not None:
        _draw_signal(ax, np.atleast_2d(signal), rate or 1, 2.3, top)
        ticks[4.35] = "signal"
    ax.axhline(1, color=GREY, linewidth=0.5, zorder=0)
    ax.set_yticks(list(ticks), list(ticks.values()))
    ax.tick_params(axis="y", length=0)
    ax.set(xlabel="seconds" if rate else "sample", ylim=(0, top), xmargin=0)
    add_legend(ax, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _draw_signal(ax: Axes, signal: Any, rate: float, bottom: float, top: float) -> None:
    """The range of each channel in each column of the picture, which keeps every peak."""
    channels = evenly(np.arange(len(signal)), _MAX_CHANNELS)
    edges = np.arange(0, signal.shape[1], -(-signal.shape[1] // _COLUMNS))
    height = (top - bottom) / len(channels)
    for row, channel in enumerate(channels, 1):
        ends = np.array(
            [each.reduceat(signal[channel], edges) for each in (np.fmin, np.fmax)], float
        )
        ends -= np.fmin.reduce(ends, axis=None)
        y = top - row * height + 0.9 * height * ends / (np.fmax.reduce(ends, axis=None) or 1)
        ax.plot(edges.repeat(2) / rate, y.T.ravel(), color="#333333", linewidth=0.5)
