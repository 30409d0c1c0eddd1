"""Signals and a full disk, in real processes that run the command line with one extra command."""

import signal
import subprocess
import sys

import pytest

resource = pytest.importorskip("resource", reason="these tests need POSIX signals and limits")

COMMAND = """
import hashlib, time
from pathlib import Path
from typing import Annotated
from typer import Argument
from pullback.core.atomic import atomic_file

def command(work: Annotated[str, Argument()], output: Annotated[Path, Argument()]):
    if work == "compute":
        print("ready", flush=True)
        # Like a kernel, this call gives up the GIL and never looks at signals. It takes minutes.
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)
    with atomic_file(output) as draft:
        draft.write_text("half" * 10_000)
        print("ready", flush=True)
        time.sleep(600)
"""
LAUNCHER = """
import sys
from pullback.cli import app, commands
commands.__path__.append(sys.argv.pop(1))
app.main()
"""


@pytest.fixture
def output(tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "results/out.txt").write_text("earlier")
    return tmp_path / "results/out.txt"


@pytest.fixture
def start(tmp_path, output):
    (tmp_path / "slow.py").write_text(COMMAND)
    processes = []

    def start_process(work, **options):
        arguments = [sys.executable, "-c", LAUNCHER, tmp_path, "slow", work, output]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(subprocess.Popen(arguments, **pipes, **options))
        return processes[-1]

    yield start_process
    for process in processes:
        process.kill()
        process.wait()


@pytest.mark.parametrize(
    ("work", "number"),
    [("write", signal.SIGINT), ("write", signal.SIGTERM), ("compute", signal.SIGINT)],
)
def test_a_signal_stops_the_command_and_leaves_nothing_behind(start, output, work, number):
    process = start(work)
    assert process.stdout.readline() == "ready\n"
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.2)
    process.send_signal(number)
    assert process.communicate(timeout=30) == ("", "stopped\n")
    assert process.returncode == 128 + number
    assert list(output.parent.iterdir()) == [output]
    assert output.read_text() == "earlier"


def test_a_kill_leaves_the_earlier_output(start, output):
    process = start("write")
    assert process.stdout.readline() == "ready\n"
    process.kill()
    process.communicate()
    assert output.read_text() == "earlier"


def test_a_full_disk_gives_one_line_and_leaves_the_earlier_output(start, output):
    process = start(
        "write", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
    )
    assert process.communicate(timeout=30) == ("", f"error: {output}: File too large\n")
    assert process.returncode == 1
    assert list(output.parent.iterdir()) == [output]
    assert output.read_text() == "earlier"
