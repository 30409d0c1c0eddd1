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
