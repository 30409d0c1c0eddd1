"""Every code block of the README and the manual runs, as a reader would run it.

A page's blocks share one namespace and one folder, and run from the top down. Of a shell block,
the lines that call `pullback` are run.
"""

import pkgutil
import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from docs.samples import provide

from pullback.cli import commands
from pullback.cli.app import run

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# Up to a comment, a pipe or a redirection.
COMMAND = re.compile(r"^pullback [^#|>\n]*", re.MULTILINE)


def steps(page):
    """Yield a page's Python blocks as text, and its commands as lists of words."""
    text = page.read_text(encoding="utf-8")
    for block in BLOCK.finditer(text):
        language, body = block.groups()
        if language == "python":
            # The blank lines make a traceback point at the page's own line.
            yield "\n" * text.count("\n", 0, block.start(2)) + body
        else:
            for command in COMMAND.findall(body.replace("\\\n", " ")):
                yield shlex.split(command)


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if any(steps(page))]


@pytest.fixture
def scheduler():
    """The address of a cluster in this process, to stand in for the one that a reader starts."""
    from distributed import LocalCluster

    options = {"processes": False, "threads_per_worker": 2, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, protocol="tcp", host="127.0.0.1", **options) as cluster:
        yield cluster.scheduler_address


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    request.addfinalizer(lambda: plt.close("all"))
    namespace = {"__name__": "__main__"}
    for step in steps(page):
        if isinstance(step, str):
            provide(re.findall(r'read_\w+\("(.*?)"', step))
            exec(compile(step, page, "exec"), namespace)
            continue
        provide(step)
        if "--scheduler" in step:
            step[step.index("--scheduler") + 1] = request.getfixturevalue("scheduler")
        assert run(step[1:]) == 0, shlex.join(step)


@pytest.mark.parametrize("name", [each.name for each in pkgutil.iter_modules(commands.__path__)])
def test_each_command_is_listed_and_has_an_example(name):
    assert f"| `{name} " in (ROOT / "docs/command-line.md").read_text(encoding="utf-8")
    assert any(step[:2] == ["pullback", name] for page in PAGES for step in steps(page))


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert set(linked) == {page.name for page in ROOT.glob("docs/*.md")}
