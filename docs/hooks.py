"""MkDocs hooks: the README and the changelog as pages, and every public name on the API page."""

import ast
from pathlib import Path

import griffe
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
SECTIONS = {
    "estimators": "Estimators and distances",
    "evaluation": "Evaluation",
    "data": "Recordings and shapes in memory",
    "dynamics": "Linear models",
    "learning": "Learned metrics between models",
    "shapes": "Shapes",
    "vision": "From pictures to masks",
    "motion": "Motion",
    "datasets": "Generated data",
    "io": "Reading and writing",
    "storage": "Saved models",
    "report": "Plots",
    "metrics": "The base of all distances",
    "core": "Errors",
}


class HideBareAttributes(griffe.Extension):
    """An estimator's parameters and fitted state are in its docstring; bare names say nothing."""

    def on_class_members(self, *, cls, **_):
        for name, member in list(cls.members.items()):
            if not member.is_attribute or member.docstring:
                continue
            if str(member.value) == name or name.endswith("_") or name in ("n_jobs", "takes"):
                cls.del_member(name)


def on_files(files, config):
    for source, page in (("README.md", "index.md"), ("CHANGELOG.md", "CHANGELOG.md")):
        text = (ROOT / source).read_text(encoding="utf-8").replace("](docs/", "](")
        files.append(File.generated(config, page, content=text))
    return files


def on_page_markdown(markdown, page, **_):
    return markdown + _reference() if page.file.src_uri == "api.md" else markdown


def _reference():
    entries = {package: [] for package in SECTIONS}
    stub = ast.parse((ROOT / "src/pullback/__init__.pyi").read_text(encoding="utf-8"))
    for line in stub.body:
        if isinstance(line, ast.ImportFrom):
            package = line.module.partition(".")[0]
            entries[package] += [(each.name, line.module) for each in line.names]
    return "".join(
        f"\n## {title}\n"
        + "".join(f"\n::: pullback.{module}.{name}\n" for name, module in sorted(entries[package]))
        for package, title in SECTIONS.items()
    )
