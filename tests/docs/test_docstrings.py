"""The examples in the docstrings of the public names run, with `pb` and `np` imported."""

import doctest
import inspect

import matplotlib.pyplot as plt
import numpy as np
import pytest

import pullback as pb

PUBLIC = {name: getattr(pb, name) for name in pb.__all__ if name != "plot"} | {
    f"plot.{name}": getattr(pb.plot, name) for name in pb.plot.__all__
}


def docstrings(thing):
    members = vars(thing).values() if inspect.isclass(thing) else ()
    return [text for each in (thing, *members) if isinstance(text := each.__doc__, str)]


@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for text in docstrings(PUBLIC[name]):
        if ">>> " in text:
            names = {"np": np, "pb": pb}
            runner.run(doctest.DocTestParser().get_doctest(text, names, name, None, 0))
    plt.close("all")
    assert runner.tries > 0
    assert runner.failures == 0
