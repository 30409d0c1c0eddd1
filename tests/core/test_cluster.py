"""Work on a real Dask cluster: one scheduler and two worker processes, all on loopback."""

import logging
import os
import socket
import sys
import time
from itertools import islice, permutations

import dask
import dask.array as da
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from random_models import random_ar

import pullback as pb
from pullback.cli.app import run
from pullback.core.parallel import run_tasks
from pullback.core.sealing import Sealer
from pullback.data.stored import Stored
from pullback.io.inputs import as_recordings
from pullback.learning.discriminant import map as discriminant
from pullback.shapes.matching.pairs import match_energies, match_pairs


@pytest.fixture(scope="module")
def client():
    with (
        # A worker may die once under a task; the second time, the task is blamed.
        dask.config.set({"distributed.scheduler.allowed-failures": 1}),
        # Otherwise a worker that is slow to restart is given up.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def on_cluster(client):
    """Call a function with the cluster as joblib's backend, and check that it was used."""
    client.wait_for_workers(2, timeout=60)

    def call(work):
        before = tasks_seen(client)
        with parallel_config(backend="dask", client=client):
            result = work()
        assert tasks_seen(client) >= before + 2
        return result

    return call


def tasks_seen(client):
    return client.cluster.scheduler.n_tasks


def worker_ids(client):
    return [nanny.pid for nanny in client.cluster.workers.values()]


@pytest.fixture(scope="module")
def shapes():
    return [pb.Shape.from_mask(mask) for mask in pb.Walker().masks(30, size=64)]


PAIRS = list(permutations(range(30), 2))


def test_models_from_a_mapped_file(on_cluster, rng, tmp_path):
    np.save(tmp_path / "X.npy", rng.normal(size=(1500, 3, 512)).astype(np.float32))
    X = np.load(tmp_path / "X.npy", mmap_mode="r")
    here, there = pb.fit_ar(X, 2), on_cluster(lambda: pb.fit_ar(X, 2))
    assert_array_equal(there.coefficients, here.coefficients)
    assert_array_equal(there.noise, here.noise)


@pytest.fixture
def sent(monkeypatch):
    """The sizes of all that the client seals for the workers."""
    sizes, seal = [], Sealer.seal

    def counting(self, value):
        sealed = seal(self, value)
        sizes.append(sealed.size)
        return sealed

    monkeypatch.setattr(Sealer, "seal", counting)
    return sizes


@pytest.mark.parametrize("form", ["mapped", "strided", "dask"])
def test_workers_read_an_array_where_it_lies(on_cluster, rng, tmp_path, sent, form):
    X = rng.normal(size=(1500, 3, 512)).astype(np.float32)
    X[7, :, 400:] = np.nan
    np.save(tmp_path / "X.npy", X)
    far = np.load(tmp_path / "X.npy", mmap_mode="r")
    if form == "strided":
        X, far = X[::-1, 1:], far[::-1, 1:]
    elif form == "dask":
        far = da.from_array(X, (400, 2, 300))
    there = on_cluster(lambda: pb.fit_ar(far))
    assert_array_equal(there.coefficients, pb.fit_ar(X).coefficients)
    assert sum(sent) < 0.01 * X.nbytes
    picked = on_cluster(lambda: as_recordings(far)[[1400, 7, 2]].X)
    assert_array_equal(picked, X[[1400, 7, 2]])


def test_a_mapped_file_that_workers_cannot_see_is_sent(on_cluster, rng, tmp_path):
    X = rng.normal(size=(1500, 1, 1024)).astype(np.float32)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    np.save(tmp_path / "other.npy", X[::-1])
    (tmp_path / "other.npy").replace(tmp_path / "X.npy")
    assert_array_equal(on_cluster(lambda: pb.fit_ar(mapped, 2)).noise, pb.fit_ar(X, 2).noise)


def write_folder(folder, rng):
    """Tables of unequal lengths, some of them with their columns in another order."""
    for number in range(12):
        path = folder / "ab"[number % 2] / f"{number}.csv"
        path.parent.mkdir(exist_ok=True)
        samples = np.c_[np.arange(300 + number) / 50, rng.normal(size=(300 + number, 2))]
        header = "time,y,x" if number % 5 == 4 else "time,x,y"
        np.savetxt(path, samples, delimiter=",", header=header, comments="")


@pytest.mark.parametrize("rate", [None, 25])
def test_workers_read_a_folder_as_this_machine_does(on_cluster, rng, tmp_path, monkeypatch, rate):
    write_folder(tmp_path, rng)
    monkeypatch.chdir(tmp_path)
    here = pb.read_recordings(".", rate=rate)
    there = on_cluster(lambda: pb.read_recordings(".", rate=rate))
    assert isinstance(there.cases, Stored)
    assert (there.channels, there.rate) == (here.channels, here.rate)
    for name in ("X", "y", "names", "lengths"):
        assert_array_equal(getattr(there, name), getattr(here, name))
    swapped = there.with_channels(["y", "x"], 2)
    assert_array_equal(on_cluster(lambda: swapped[[9, 3]].X), here[[9, 3]].X[:, ::-1])
    assert_array_equal(there[-1], here[-1])
    pb.save(there, tmp_path / "kept.pb")
    assert_array_equal(pb.load(tmp_path / "kept.pb").X, here.X)


def test_workers_name_every_bad_file(on_cluster, rng, tmp_path):
    write_folder(tmp_path, rng)
    for name in ("a/bad.npy", "b/worse.wav"):
        (tmp_path / name).write_text("no samples")
    with pytest.raises(pb.InputError, match=r"(?s)bad\.npy.*worse\.wav"):
        on_cluster(lambda: pb.read_recordings(tmp_path))


def test_a_large_function_is_sent_once(on_cluster, rng, sent):
    table = rng.normal(size=100_000)
    found = on_cluster(lambda: list(run_tasks(table.take, [(i,) for i in range(50)], None)))
    assert_array_equal(found, table[:50])
    assert sum(sent) < 1.1 * table.nbytes


def test_a_cluster_whose_workers_are_gone_is_an_error():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "processes": False}
    with (
        LocalCluster(n_workers=1, protocol="tcp", silence_logs=logging.CRITICAL, **options) as few,
        Client(few, set_as_default=False) as client,
        parallel_config(backend="dask", client=client, wait_for_workers_timeout=0.3),
    ):
        results = run_tasks(time.sleep, [(0.05,)] * 200, None)
        next(results)
        # Results that are finished and not yet fetched are lost too.
        time.sleep(0.3)
        few.scale(0)
        for work in (lambda: list(results), lambda: list(run_tasks(abs, [(1,), (2,)], None))):
            with pytest.raises(pb.ClusterError, match="no workers"):
                work()


def test_a_large_fit_and_its_predictions(on_cluster, rng, tmp_path, monkeypatch):
    for name, size in (("MAX_ANCHORS", 64), ("_CHUNK", 100), ("_CASES_PER_SUM", 200)):
        monkeypatch.setattr(discriminant, name, size)
    X, y = rng.normal(size=(600, 1, 64)), np.arange(600) % 2
    X[1::2] = X[1::2].cumsum(axis=2)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    there = on_cluster(lambda: pb.DynamicsClassifier().fit(mapped, y))
    expected = pb.DynamicsClassifier().fit(X, y).predict_proba(X)
    assert_allclose(on_cluster(lambda: there.predict_proba(mapped)), expected, atol=1e-5)


def test_model_bank(on_cluster, rng):
    X = rng.normal(size=(600, 2, 1000))
    here = pb.ModelBank().fit_transform(X)
    assert_array_equal(on_cluster(lambda: pb.ModelBank().fit_transform(X)), here)


@pytest.mark.parametrize("metric", ["fisher", "log_spectral"])
def test_distance_tiles(on_cluster, rng, metric):
    models = random_ar(rng, 1200, 2)
    here = pb.pairwise_distances(models, metric=metric)
    assert_allclose(on_cluster(lambda: pb.pairwise_distances(models, metric=metric)), here, 1e-12)


def test_shape_metric(on_cluster):
    walks = [pb.Walker.person(number).masks(40, size=64) for number in range(3)]
    here = pb.ShapeMetric(turning=None).fit(walks).graph_.edges
    there = on_cluster(lambda: pb.ShapeMetric(turning=None).fit(walks)).graph_.edges
    assert_array_equal(there.maps, here.maps)
    assert_array_equal(there.fields, here.fields)


@pytest.mark.filterwarnings("ignore:.*tasks")
def test_matches_stream_while_other_runs_start_and_are_abandoned(on_cluster, shapes):
    def work():
        matches = match_pairs(shapes, PAIRS * 2)
        first = list(islice(matches, 10))
        assert list(run_tasks(abs, [(-1,), (-2,)], None)) == [1, 2]
        assert next(run_tasks(abs, [(-3,)] * 50, None)) == 3
        return [found.energy for found in (*first, *matches)]

    assert_array_equal(on_cluster(work), match_energies(shapes, PAIRS * 2))


def test_local_tasks_and_single_jobs_are_not_sent(client):
    with parallel_config(backend="dask", client=client):
        assert set(run_tasks(os.getpid, [()] * 4, None, local=True)) == {os.getpid()}
        assert set(run_tasks(os.getpid, [()] * 4, 1)) == {os.getpid()}
        assert set(run_tasks(os.getpid, [()] * 4, None)) <= set(worker_ids(client))


def test_short_tasks_share_a_message_and_large_ones_do_not(client, on_cluster):
    def messages(tasks):
        before = tasks_seen(client)
        assert on_cluster(lambda: sum(run_tasks(len, tasks, None))) == sum(len(x) for (x,) in tasks)
        return tasks_seen(client) - before

    assert messages([(np.zeros(1 << 19),)] * 24) == 24
    assert messages([("short",)] * 400) < 400


def test_bad_input_is_the_same_error(on_cluster):
    with pytest.raises(pb.InputError, match="overflow"):
        on_cluster(lambda: pb.fit_ar(np.tile([1e200, -1e200], (3, 300_000)), 1))


def test_the_command_line(client, rng, tmp_path):
    np.save(tmp_path / "X.npy", rng.normal(size=(600, 1, 64)))
    command = ["distances", tmp_path / "X.npy", "--metric", "log_spectral", "-o"]
    assert run([*command, tmp_path / "here.npy"]) == 0
    before = tasks_seen(client)
    assert run([*command, tmp_path / "there.npy", "--scheduler", client.scheduler.address]) == 0
    assert tasks_seen(client) > before
    assert_allclose(np.load(tmp_path / "there.npy"), np.load(tmp_path / "here.npy"), 1e-12)


def test_an_unusable_scheduler_is_one_line(tmp_path, capsys, monkeypatch):
    def error(*options):
        assert run(["distances", tmp_path, *options]) != 0
        (line,) = capsys.readouterr().err.splitlines()
        return line

    with socket.socket() as deaf, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        assert f"no Dask scheduler answers at {address}" in error("--scheduler", address)
        assert "leave out --jobs" in error("--scheduler", address, "--jobs", 1)
        assert "a host and a port" in error("--scheduler", "")
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "pip install distributed" in error("--scheduler", address)


def test_a_killed_worker_loses_nothing(client, on_cluster, shapes):
    before = worker_ids(client)

    def work():
        matches = match_pairs(shapes, PAIRS * 4)
        first = next(matches)
        psutil.Process(before[0]).kill()
        return [found.energy for found in (first, *matches)]

    assert_array_equal(on_cluster(work), np.tile(match_energies(shapes, PAIRS), 4))
    assert worker_ids(client) != before


def test_arrays_survive_the_worker_that_was_given_them(on_cluster, tmp_path):
    def total(values):
        if values[0] == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        time.sleep(0.02)
        return values.sum()

    tasks = [(np.full(10_000, number),) for number in range(8)]
    assert on_cluster(lambda: list(run_tasks(total, tasks, None))) == list(range(0, 80_000, 10_000))
    assert (tmp_path / "died").exists()


def test_a_task_that_kills_every_worker_is_an_error(on_cluster):
    def fatal(is_fatal):
        if is_fatal:
            os._exit(1)

    with pytest.raises(pb.ClusterError, match="KilledWorker"):
        on_cluster(lambda: list(run_tasks(fatal, [(False,), (True,)], None)))


def test_a_scheduler_that_stops_is_an_error(client, on_cluster):
    """This ends the cluster, so it comes last."""

    def work():
        results = run_tasks(time.sleep, [(0.3,)] * 200, None)
        next(results)
        client.cluster.close()
        list(results)

    with pytest.raises(pb.ClusterError, match="check that it is running"):
        on_cluster(work)
