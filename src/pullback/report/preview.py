"""A first look at data: a few of its cases, as they were understood."""

from math import ceil
from pathlib import Path
from textwrap import shorten
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pullback.core.atomic import atomic_file
from pullback.core.errors import InputError
from pullback.dynamics.recordings import Recordings

if TYPE_CHECKING:
    from pullback.shapes.collection import ShapeSet

_MOST_CASES = 12
_MOST_CHANNELS = 12
_MOST_SAMPLES = 2000
_MOST_FRAMES = 5
_COLUMNS = 3


def save_preview(data: "Recordings | ShapeSet", path: Path) -> None:
    """Draw up to twelve cases from all over `data`, in the format that the suffix names."""
    cases = np.linspace(0, len(data) - 1, min(len(data), _MOST_CASES)).round().astype(int)
    columns = min(len(cases), _COLUMNS)
    rows = ceil(len(cases) / columns)
    figure = Figure(figsize=(max(4.4 * columns, 9), max(2.6 * rows, 4)), layout="constrained")
    if path.suffix.lower()[1:] not in figure.canvas.get_supported_filetypes():
        raise InputError(f"{path} names no kind of picture; end it in .png, .svg or .pdf")
    for position, case in enumerate(cases.tolist(), 1):
        axes = figure.add_subplot(rows, columns, position)
        if isinstance(data, Recordings):
            _draw_recording(axes, data, case)
        else:
            _draw_shapes(axes, data, case)
        labels = ", ".join(f"{name} {values[case]}" for name, values in data.labels.items())
        title = f"{data.describe(case)[-55:]}\n{shorten(labels, 62, placeholder=' ...')}".strip()
        axes.set_title(title, fontsize=9, parse_math=False)
    with atomic_file(path) as draft:
        figure.savefig(draft, dpi=100)


def _draw_recording(axes: Axes, recordings: Recordings, case: int) -> None:
    """Each channel in a lane of its own, at its own scale."""
    samples = np.ma.masked_invalid(recordings[case][:_MOST_CHANNELS, :_MOST_SAMPLES].astype(float))
    low, high = samples.min(axis=1, keepdims=True), samples.max(axis=1, keepdims=True)
    lanes = (0.9 * (samples - (low + high) / 2) / (high - low)).filled(0)
    lanes[np.ma.getmaskarray(samples)] = np.nan
    times = np.arange(lanes.shape[1]) / (recordings.rate or 1)
    axes.plot(times, lanes.T - np.arange(len(lanes)), linewidth=0.7)
    names = recordings.channels or [str(number + 1) for number in range(len(lanes))]
    ticks = [name[:32] for name in names[: len(lanes)]]
    axes.set_yticks(-np.arange(len(lanes)), ticks, parse_math=False)
    length = recordings.lengths[case]
    part = f" (the first {_MOST_SAMPLES:,} of {length:,} samples)" * int(length > _MOST_SAMPLES)
    axes.set_xlabel(("seconds" if recordings.rate else "sample") + part, fontsize=8)
    axes.tick_params(labelsize=8)


def _draw_shapes(axes: Axes, shapes: "ShapeSet", case: int) -> None:
    """A shape, or a few frames of a sequence from light to dark, with y down as in an image."""
    from pullback.shapes.tracks import trace

    frames = [frame for frame in shapes.tracks[case].frames if frame is not None]
    shown = frames[:: max(ceil(len(frames) / _MOST_FRAMES), 1)]
    for number, shape in enumerate(filter(None, map(trace, shown)), 1):
        for ring in shape.rings:
            line = np.vstack([ring, ring[:1]]) if shape.closed else ring
            axes.plot(*line.T, color="C0", alpha=number / len(shown), linewidth=1)
    axes.set_aspect("equal", adjustable="datalim")
    axes.invert_yaxis()
    axes.tick_params(labelsize=8)
