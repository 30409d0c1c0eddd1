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


class HideStoredParameters(griffe.Extension):
    """An estimator's `self.x = x` would be listed as an attribute, which says nothing."""

    def on_class_members(self, *, cls, **_):
        for name, member in list(cls.members.items()):
            if member.is_attribute and str(member.value) == name:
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
