"""A command's pictures: together in one file, or apart on the page that --report writes."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pullback.cli.output import note

#: Draws on the Matplotlib axes `ax`, as the functions of `pb.plot` do.
Panel = Callable[..., Any]


def save_panels(
    path: Path, panels: Sequence[Panel], size: tuple[float, float], rows: int = 1
) -> None:
    """One picture of `size` inches, with the `panels` in so many `rows`."""
    from pullback.report.axes import offscreen_figure, save_picture

    figure, columns = offscreen_figure(size), -(-len(panels) // rows)
    for place, draw in enumerate(panels, 1):
        draw(ax=(ax := figure.add_subplot(rows, columns, place)))
    save_picture(ax, path)


def write_report(
    path: Path,
    data: Path,
    heading: str,
    text: str,
    panels: Sequence[Panel],
    table: Mapping[str, Any],
) -> None:
    """A page about `data`, with some words, pictures and a table of columns."""
    from pullback.report.page import picture_section, save_report

    save_report(path, data.resolve().name, picture_section(heading, text, panels, table))
    note(f"Saved the report as {path}.")
