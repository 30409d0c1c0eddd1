"""A first look at data: a few of its cases, as they were understood."""

from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from pullback.core.errors import InputError
from pullback.dynamics.recordings import Recordings
from pullback.report.axes import BLUE, as_text, offscreen_figure, save_picture
from pullback.report.sketches import lanes, some_frames

if TYPE_CHECKING:
    from pullback.shapes.collection import ShapeSet

_MOST_CASES = 12
_MOST_CHANNELS = 12
_MOST_SAMPLES = 2000
_COLUMNS = 3


def save_preview(data: "Recordings | ShapeSet", path: Path) -> None:
    """Draw up to twelve cases from all over `data`, in the format that the suffix names."""
    cases = np.linspace(0, len(data) - 1, min(len(data), _MOST_CASES)).round().astype(int)
    columns = min(len(cases), _COLUMNS)
    rows = ceil(len(cases) / columns)
    figure = offscreen_figure((max(4.4 * columns, 9), max(2.6 * rows, 4)))
    if path.suffix.lower()[1:] not in figure.canvas.get_supported_filetypes():
        raise InputError(f"{path} names no kind of picture; end it in .png, .svg or .pdf")
    for position, case in enumerate(cases.tolist(), 1):
        axes = figure.add_subplot(rows, columns, position)
        if isinstance(data, Recordings):
            _draw_recording(axes, data, case)
        else:
            _draw_shapes(axes, data, case)
        labels = ", ".join(f"{name} {values[case]}" for name, values in data.labels.items())
        title = f"{as_text(data.describe(case), 55)}\n{as_text(labels, 62)}"
        axes.set_title(title.strip(), fontsize=9)
        axes.invert_yaxis()
        axes.tick_params(labelsize=8)
    save_picture(axes, path)


def _draw_recording(axes: Axes, recordings: Recordings, case: int) -> None:
    """Each channel in a lane of its own, at its own scale."""
    (shown,) = lanes([recordings[case][:_MOST_CHANNELS, :_MOST_SAMPLES]])
    axes.plot(np.arange(shown.shape[1]) / (recordings.rate or 1), shown.T, linewidth=0.7)
    names = recordings.channels or range(1, len(shown) + 1)
    axes.set_yticks(range(len(shown)), [as_text(name, 32) for name in names[: len(shown)]])
    length = recordings.lengths[case]
    part = f" (the first {_MOST_SAMPLES:,} of {length:,} samples)" * int(length > _MOST_SAMPLES)
    axes.set_xlabel(("seconds" if recordings.rate else "sample") + part, fontsize=8)


def _draw_shapes(axes: Axes, shapes: "ShapeSet", case: int) -> None:
    """A shape, or a few frames of a sequence from light to dark."""
    from pullback.report.outlines import draw_shape

    frames = some_frames(shapes, case)
    for number, shape in enumerate(frames, 1):
        draw_shape(axes, shape, (BLUE, number / len(frames)))
    axes.autoscale_view()
    axes.set_aspect("equal", adjustable="datalim")
