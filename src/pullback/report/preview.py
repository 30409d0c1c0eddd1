"""A first look at data: a few of its cases, as they were understood."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from pullback.core.arrays import Ints
from pullback.core.errors import InputError
from pullback.core.sampling import evenly
from pullback.data.cases import Cases
from pullback.data.recordings import Recordings
from pullback.io.tables.names import STRETCH_NAMES, find_name
from pullback.report.axes import BLUE, as_text, offscreen_figure, save_picture
from pullback.report.sketches import lanes, some_frames

if TYPE_CHECKING:
    from pullback.data.shapes.collection import ShapeSet

_MIN_CASES, _MAX_CASES = 12, 120
_MAX_CHANNELS = 12
_MAX_SAMPLES = 2000
_MIN_COLUMNS = 3


def save_preview(
    data: "Recordings | ShapeSet", path: Path, classes: NDArray[Any] | None = None
) -> None:
    """Draw some cases of each of the `classes`, in the format that the suffix names."""
    cases = _shown_cases(data, classes)
    columns = min(len(cases), max(_MIN_COLUMNS, round(len(cases) ** 0.5 * 0.8)))
    rows = -(-len(cases) // columns)
    figure = offscreen_figure((max(4.4 * columns, 9), max(2.6 * rows, 4)))
    if path.suffix.lower()[1:] not in figure.canvas.get_supported_filetypes():
        raise InputError(f"{path} names no kind of picture; end it in .png, .svg or .pdf")
    for position, case in enumerate(cases.tolist(), 1):
        ax = figure.add_subplot(rows, columns, position)
        if isinstance(data, Recordings):
            _draw_recording(ax, data, case)
        else:
            _draw_shapes(ax, data, case)
        labels = ", ".join(f"{name} {values[case]}" for name, values in data.labels.items())
        title = f"{as_text(data.describe(case), 55)}\n{as_text(labels, 62)}"
        ax.set_title(title.strip(), fontsize=9)
        ax.invert_yaxis()
        ax.tick_params(labelsize=8)
    save_picture(ax, path)


def _shown_cases(data: Cases, classes: NDArray[Any] | None) -> Ints:
    """About twelve cases, spread over each class, or one of each if there are more classes."""
    if classes is None:
        usual = find_name(list(data.labels), ("y", *STRETCH_NAMES))
        classes = [*data.labels.values(), np.zeros(len(data))][usual or 0]
    codes = np.unique(classes, return_inverse=True)[1]
    shown = evenly(np.arange(codes.max() + 1), _MAX_CASES)
    each = max(_MIN_CASES // len(shown), 1)
    return np.concatenate([evenly(np.flatnonzero(codes == code), each) for code in shown])


def _draw_recording(ax: Axes, recordings: Recordings, case: int) -> None:
    """Each channel in a lane of its own, at its own scale."""
    (shown,) = lanes([recordings[case][:_MAX_CHANNELS, :_MAX_SAMPLES]])
    ax.plot(np.arange(shown.shape[1]) / (recordings.rate or 1), shown.T, linewidth=0.7)
    names = recordings.channels or range(1, len(shown) + 1)
    ax.set_yticks(range(len(shown)), [as_text(name, 32) for name in names[: len(shown)]])
    length = recordings.lengths[case]
    part = f" (the first {_MAX_SAMPLES:,} of {length:,} samples)" * int(length > _MAX_SAMPLES)
    ax.set_xlabel(("seconds" if recordings.rate else "sample") + part, fontsize=8)


def _draw_shapes(ax: Axes, shapes: "ShapeSet", case: int) -> None:
    """A shape, or a few frames of a sequence from light to dark."""
    from pullback.report.outlines import draw_shape

    frames = some_frames(shapes, case)
    for number, shape in enumerate(frames, 1):
        draw_shape(ax, shape, (BLUE, number / len(frames)))
    ax.autoscale_view()
    ax.set_aspect("equal", adjustable="datalim")
