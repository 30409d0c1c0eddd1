"""The timing sweep in benchmarks/ leaves out no public name."""

import importlib
import pkgutil
import re
from pathlib import Path

import pullback as pb
from pullback.cli import commands

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


def is_error(value):
    return isinstance(value, type) and issubclass(value, Exception)


def test_every_public_function_class_and_command_has_a_case(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    topics = pkgutil.iter_modules([str(BENCHMARKS / "sweep")], "sweep.")
    modules = [importlib.import_module(topic.name) for topic in topics]
    titles = " ".join(case.work for module in modules for case in getattr(module, "CASES", ()))
    named = set(re.findall("`(.+?)`", titles))
    named |= {name.partition(".")[0] for name in named}

    public = {name for name in pb.__all__ if not is_error(getattr(pb, name))}
    public |= {f"plot.{name}" for name in pb.plot.__all__}
    public |= {f"pullback {module.name}" for module in pkgutil.iter_modules(commands.__path__)}
    assert public - named == set()
