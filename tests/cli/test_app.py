import os
import pkgutil
import re
import subprocess
import sys

import pytest

from pullback.cli import commands, progress
from pullback.cli.app import run
from pullback.core.progress import track


def test_help_lists_the_commands_and_loads_nothing_heavy():
    code = (
        "import sys; from pullback.cli.app import run; assert run(['--help']) == 0;"
        "heavy = {'numpy', 'rich', 'numba', 'sklearn', 'joblib'} & set(sys.modules);"
        "assert not heavy, heavy"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    for name in ("demo", "evaluate", "fit", "modes", "predict"):
        assert f"\n  {name} " in result.stdout


def test_a_named_distance_does_not_wait_for_scikit_learn(tmp_path):
    code = (
        "import sys, numpy as np; from pullback.cli.app import run;"
        "np.save('X.npy', np.random.default_rng(0).normal(size=(6, 1, 99)));"
        "assert run(['distances', 'X.npy', '--order', '2']) == 0;"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["fitt"], "No such command"),
        (["fit", "."], "--output"),
        (["fit", "absent.npz", "-o", "model"], "absent.npz"),
        (["evaluate", ".", "--folds", "x"], "--folds"),
        (["evaluate", ".", "--jobs", "0"], "-1 for all"),
    ],
)
def test_a_usage_error_is_one_line(arguments, cause, capsys):
    assert run(arguments) == 2
    printed = capsys.readouterr()
    assert printed.out == ""
    assert printed.err.count("\n") == 1
    assert cause in printed.err


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_is_drawn_on_standard_error_if_that_is_a_terminal(terminal, capsys, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with progress.shown():
        assert list(track("abc", "Counting [letters]", 3)) == ["a", "b", "c"]
    printed = capsys.readouterr()
    assert printed.out == ""
    assert ("Counting [letters]" in printed.err) == terminal


def test_a_redirected_result_is_utf_8_under_a_legacy_code_page(tmp_path):
    (tmp_path / "data.csv").write_text("歩行,y\n1.5,2\n0.5,1\n3,-1\n", encoding="utf-8")
    result = subprocess.run(
        [sys.executable, "-m", "pullback", "info", tmp_path / "data.csv"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        check=True,
    )
    assert "歩行" in result.stdout.decode("utf-8")


def test_the_help_lists_every_command_under_a_job(capsys):
    assert run(["--help"]) == 0
    listed = re.findall(r"^  ([a-z]+)  ", capsys.readouterr().out, re.MULTILINE)
    assert sorted(listed) == [each.name for each in pkgutil.iter_modules(commands.__path__)]
