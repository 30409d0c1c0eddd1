import ast
import tomllib
from pathlib import Path

import pullback as pb

ROOT = Path(__file__).parents[2]


def text(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_every_file_gives_the_same_version():
    assert tomllib.loads(text("pyproject.toml"))["project"]["version"] == pb.__version__
    assert f"\nversion: {pb.__version__}\n" in text("CITATION.cff")
    assert f"\n## {pb.__version__}\n" in text("CHANGELOG.md")


def test_type_checkers_see_every_public_name():
    stub = ast.parse(text("src/pullback/__init__.pyi"))
    exported = [node.asname for node in ast.walk(stub) if isinstance(node, ast.alias)]
    assert set(exported) == set(pb.__all__)
