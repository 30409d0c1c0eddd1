"""One HTML file that needs nothing else."""

import os
from base64 import b64encode
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import pullback
from pullback.core.atomic import atomic_file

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


def picture_section(heading: str, text: str, png: bytes) -> Markup:
    return render("picture.html", heading=heading, text=text, png=png)


def save_report(path: str | os.PathLike[str], title: str, *sections: Markup) -> None:
    page = render("page.html", title=title, sections=sections, version=pullback.__version__)
    with atomic_file(path) as draft:
        # A file name may hold bytes that are no text.
        draft.write_text(page, "utf-8", errors="replace")
