"""The page that --report writes for a command whose result is pictures and a table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pullback.cli.data import DataSource
from pullback.cli.output import note


def write_report(
    path: Path,
    source: DataSource,
    heading: str,
    text: str,
    pictures: Sequence[Any],
    columns: Mapping[str, Any],
) -> None:
    """`pictures` are Matplotlib axes, each of a figure of its own."""
    from pullback.report.axes import png_bytes
    from pullback.report.page import picture_section, save_report

    section = picture_section(heading, text, list(map(png_bytes, pictures)), columns)
    save_report(path, source.path.resolve().name, section)
    note(f"Saved the report as {path}.")
