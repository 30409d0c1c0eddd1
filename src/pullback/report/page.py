"""One HTML file that needs nothing else."""

import os
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import pullback
from pullback.core.atomic import atomic_file
from pullback.report.axes import PANEL, offscreen_axes, png_bytes

_MAX_ROWS = 2000
# Every value is escaped, so labels and file names stay text.
_TEMPLATES = Environment(
    loader=PackageLoader("pullback.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["percent"] = "{:.1%}".format
_TEMPLATES.filters["thousands"] = "{:,}".format
_TEMPLATES.filters["base64"] = lambda data: b64encode(data).decode()
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def render(template: str, **values: Any) -> Markup:
    return Markup(_TEMPLATES.get_template(template).render(values))


def picture_section(
    heading: str,
    text: str,
    panels: Sequence[Callable[..., Any]],
    columns: Mapping[str, Any] | None = None,
) -> Markup:
    """Some words, what each of `panels` draws on the axes `ax`, and a table."""
    pictures = [png_bytes(draw(ax=offscreen_axes(PANEL))) for draw in panels]
    columns = columns or {}
    rows = [map(_shown, row) for row in islice(zip(*columns.values(), strict=True), _MAX_ROWS)]
    count = len(next(iter(columns.values()), ()))
    parts = {"pictures": pictures, "columns": list(columns), "rows": rows, "count": count}
    return render("picture.html", heading=heading, text=text, **parts)


def _shown(cell: Any) -> str:
    if cell is None or cell != cell:
        return ""
    return f"{cell:.6g}" if isinstance(cell, float | np.floating) else str(cell)


def save_report(path: str | os.PathLike[str], title: str, *sections: Markup) -> None:
    page = render("page.html", title=title, sections=sections, version=pullback.__version__)
    with atomic_file(path) as draft:
        # A file name may hold bytes that are no text.
        draft.write_text(page, "utf-8", errors="replace")
