"""What all plots share: axes, colours, classes, literal text and saving."""

import os
from collections.abc import Iterator, Sequence
from io import BytesIO
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pullback.core.arrays import Ints
from pullback.core.atomic import atomic_file
from pullback.core.errors import InputError

# Okabe and Ito's colours, which people with colour blindness can tell apart.
_PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
BLUE, ORANGE, GREEN, PINK, YELLOW, SKY, _ = _PALETTE
GREY = "#d5d8dc"
#: Figure sizes in inches, for one panel and for several in a row.
PANEL, WIDE = (6.0, 4.0), (11.0, 4.0)
_MAX_IN_LEGEND = 12
_DPI = 120


def axes_or_new(ax: Axes | None, size: tuple[float, float] = PANEL) -> Axes:
    if ax is not None:
        return ax
    # Only here is pyplot needed, and with it a backend.
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained").add_subplot()


def offscreen_figure(size: tuple[float, float]) -> Figure:
    """A figure that pyplot does not know of, and that needs no backend."""
    return Figure(size, _DPI, layout="constrained")


def offscreen_axes(size: tuple[float, float]) -> Axes:
    return offscreen_figure(size).add_subplot()


def save_picture(ax: Axes, path: str | os.PathLike[str]) -> None:
    """Save the figure of `ax` without its margins, in the format that the suffix names."""
    with atomic_file(path) as draft:
        _save(ax, draft)


def png_bytes(ax: Axes) -> bytes:
    picture = BytesIO()
    _save(ax, picture, "png")
    return picture.getvalue()


def _save(ax: Any, target: Any, kind: str | None = None) -> None:
    ax.figure.savefig(target, format=kind, dpi=_DPI, bbox_inches="tight", facecolor="white")


def as_text(label: Any, max_length: int = 40) -> str:
    """A label in a form that Matplotlib shows literally, on one line and cut to `max_length`."""
    text = "".join(each if each.isprintable() else " " for each in str(label))
    if len(text) > max_length:
        text = f"{text[: max_length // 2]}…{text[-(max_length - 1) // 2 :]}"
    # Dollars would start a formula, and legends skip what begins with an underscore.
    return " " * text.startswith("_") + text.replace("$", r"\$")


def titled(ax: Axes, title: Any) -> Axes:
    ax.set_title(as_text(title, 80))
    return ax


def channel_names(names: Sequence[str] | None, count: int) -> list[str]:
    """Channels without names count from 1, as the command line has them."""
    return list(names or (f"channel {number + 1}" for number in range(count)))


def by_class(y: Any, count: int) -> Iterator[tuple[Ints, dict[str, Any]]]:
    """The cases of each class, with its `color` and `label`. With no `y`, all are one class."""
    if y is None:
        yield np.arange(count), {"color": BLUE}
        return
    if np.shape(y) != (count,):
        raise InputError(
            f"there are {count} cases and labels of shape {np.shape(y)}; give one each"
        )
    labels = np.asarray(y)
    # Text among None or NaN, as pandas gives it, cannot be sorted as it is.
    labels = labels.astype(str) if labels.dtype == object else labels
    classes, codes = np.unique(labels, return_inverse=True)
    many = colormaps["turbo"](np.linspace(0.03, 0.97, len(classes)))
    colours: Any = _PALETTE if len(classes) <= len(_PALETTE) else many
    for code, label in enumerate(classes):
        yield np.flatnonzero(codes == code), {"color": colours[code], "label": as_text(label)}


def add_legend(ax: Axes, **place: Any) -> None:
    """A legend, unless there is nothing to name or too much."""
    if 0 < len(ax.get_legend_handles_labels()[1]) <= _MAX_IN_LEGEND:
        # Without a frame, the markers of a legend would pass for data.
        ax.legend(fontsize="small", edgecolor=GREY, **place)


def as_image(ax: Axes) -> Axes:
    """Fit the view to what was drawn: at one scale, with y down as in an image, and no frame."""
    ax.margins(0.02)
    ax.autoscale_view()
    ax.set_aspect("equal")
    ax.yaxis.set_inverted(True)
    ax.set_axis_off()
    return ax


def caption(ax: Axes, text: str, x: float, y: float) -> None:
    """Text centred above a point of an image."""
    style: dict[str, Any] = {"ha": "center", "va": "bottom", "fontsize": "small"}
    ax.annotate(text, (x, y), (0, 3), textcoords="offset points", annotation_clip=False, **style)
