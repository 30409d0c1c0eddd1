import subprocess
import sys

import numpy as np
import pytest

import pullback as pb
from pullback.core import memory

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's limits")


def test_more_than_the_machine_has_is_refused_with_the_remedy():
    memory.check_memory(1 << 26, "A table", "ask for less")
    with pytest.raises(pb.LimitError, match=r"A table needs 1,000,000\.00 GB.*ask for less"):
        memory.check_memory(1e15, "A table", "ask for less")


@on_linux
@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/job/step", "job/memory.max"), ("4:memory:/job", "memory/memory.limit_in_bytes")],
)
def test_the_limit_of_an_enclosing_control_group_counts(tmp_path, monkeypatch, line, file):
    (tmp_path / "own").write_text(f"7:pids:/\n{line}\n")
    (tmp_path / file).parent.mkdir()
    (tmp_path / file).write_text("100000000\n")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    assert memory.free_memory() < 100_000_000


@on_linux
def test_a_matrix_past_the_ulimit_is_refused():
    code = """
import resource, numpy as np, psutil, pullback as pb
models, measure = pb.ARModels(np.zeros((20_000, 1))), pb.pairwise_distances
limit = psutil.Process().memory_info().vms + (1 << 30)
resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
measure(models, metric="frobenius")
"""
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "LimitError: A 20,000 × 20,000 matrix needs 3.20 GB" in said


@pytest.mark.parametrize(
    "work",
    [
        lambda models: models.simulate(10**6),
        lambda models: models.spectrum(np.zeros(10**5)),
        lambda models: models.poles(),
        lambda models: pb.FisherDistance().metric_tensor(models),
        lambda models: pb.FisherDistance().geodesic(models[0], models[1], 10**12),
        lambda models: pb.nearest_neighbors(models, k=9_999, metric="frobenius"),
    ],
)
def test_large_results_are_refused_before_they_are_made(monkeypatch, work):
    models = pb.ARModels(np.zeros((10_000, 40)))
    monkeypatch.setattr(memory, "free_memory", lambda: 100_000_000)
    with pytest.raises(pb.LimitError, match="GB of memory"):
        work(models)
