"""More workers: what a task sends and does, where a cluster stops paying, and a second core."""

import logging
import time
import timeit
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from harness import Figure, benchmark, duration, printed_only
from joblib import parallel_config

import pullback as pb
from pullback.data.shapes.inputs import as_shape_set
from pullback.shapes.matching.pairs import match_energies

BYTES_A_SECOND = 1e9 / 8


def workloads(scale: int = 1) -> dict[str, Callable[[], object]]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((4000 * scale, 6, 256), np.float32)
    bank = pb.ModelBank().fit(X[:100])
    side = round(scale**0.5 * 2000)
    second, eighth = pb.fit_ar(X[:side, 0], 2), pb.fit_ar(X[: side // 8, 0], 8)
    walks = as_shape_set([pb.Walker.person(k).masks(100, seed=k) for k in range(10 * scale)])
    shapes = [shape for walk in walks[:2] for shape in walk]
    pairs = np.argwhere(np.ones((len(shapes), len(shapes))))[: 10_000 * scale]
    return {
        "fit_ar, VAR(3) of 6 × 256": lambda: pb.fit_ar(X, 3),
        "fit_arma, (2, 1) of 256": lambda: pb.fit_arma(X[: 800 * scale, 0], (2, 1)),
        "ModelBank, 6 × 256": lambda: bank.transform(X[: 1000 * scale]),
        "Fisher tiles, AR(2)": lambda: pb.pairwise_distances(second),
        "Fisher tiles, AR(8)": lambda: pb.pairwise_distances(eighth),
        "match energies": lambda: match_energies(shapes, pairs),
        "ShapeMetric.fit": lambda: pb.ShapeMetric().fit(walks),
    }


def write_recordings(folder: Path, count: int, per_file: int) -> int:
    """Recordings of six channels in a folder a class. Gives their bytes."""
    rng = np.random.default_rng(0)
    # A few distinct files, linked under many names, spare the disk and the time to write it.
    for label in range(4):
        (folder / str(label)).mkdir()
        for number in range(count // per_file // 4):
            path = folder / str(label) / f"{number}.npy"
            if number * per_file >= 2000:
                path.hardlink_to(path.with_stem(str(number - 2000 // per_file)))
                continue
            X = rng.standard_normal((per_file, 6, 257), np.float32)
            X = X[:, :, 1:] + 0.1 * label * X[:, :, :-1]
            np.save(path, X[0] if per_file == 1 else X)
    return count * 6 * 256 * 4


class Cost(NamedTuple):
    wall: float
    #: CPU time of this process, which holds the client and the scheduler, and of the workers.
    here: float
    there: float
    #: Bytes of tasks and results.
    moved: int

    def __str__(self) -> str:
        busy = min(self.there / self.here, self.there * BYTES_A_SECOND / self.moved)
        return (
            f"{duration(self.there)} of work; client {duration(self.here)}, "
            f"{self.moved / 1e6:,.1f} MB; {busy:.1f} workers stay busy"
        )


@contextmanager
def cluster_of(workers: int) -> Iterator[Callable[[Callable[[], object]], tuple[object, Cost]]]:
    """Gives a function that does some work on a new cluster, and returns it with its cost."""
    from distributed import Client, LocalCluster

    from pullback.core.sealing import Sealed, Sealer

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    quiet = {"scheduler_kwargs": {"dashboard": False}, "silence_logs": logging.ERROR}
    sizes, seal, unseal = [], Sealer.seal, Sealed.open

    def counted_seal(sealer, value):
        sizes.append((sealed := seal(sealer, value)).size)
        return sealed

    def counted_open(sealed, *values):
        sizes.append(sealed.size)
        return unseal(sealed, *values)

    def clocks():
        there = sum(client.run(time.process_time).values())
        return np.array([time.perf_counter(), time.process_time(), there, sum(sizes)])

    def measure(work):
        before, result = clocks(), work()
        cost = clocks() - before
        # Heartbeats and monitors cost by the second, not by the task.
        return result, Cost(*(cost - [0, idle[1], idle[2], 0] * (cost[:1] / idle[0])))

    with (
        LocalCluster(
            n_workers=workers, threads_per_worker=1, memory_limit=0, **loopback, **quiet
        ) as cluster,
        Client(cluster) as client,
        parallel_config(backend="dask", client=client),
        patch.object(Sealer, "seal", counted_seal),
        patch.object(Sealed, "open", counted_open),
    ):
        start, _ = clocks(), time.sleep(3)
        idle = clocks() - start
        yield measure


@benchmark
@printed_only
def tasks() -> Iterator[Figure]:
    """Data in memory. One process feeds all workers, by its CPU and by a link of 1 Gbit/s."""
    with cluster_of(2) as measure:
        for name, work in workloads(4).items():
            measure(work)
            yield Figure(f"on Dask, {name}", str(measure(work)[1]))


def _from_files(count: int, per_file: int, fits: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        size = write_recordings(Path(folder), count, per_file)
        runs = []
        for workers in (1, 2):
            with cluster_of(workers) as measure:
                X, reading = measure(lambda: pb.read_recordings(folder))
                few = X[np.arange(600) * (count // 600)]
                # This also has every worker load its kernels.
                model = pb.DynamicsClassifier().fit(few, few.y)
                model.predict(X[:2048])
                costs = {"read": reading}
                if fits:
                    _, costs["fit"] = measure(partial(model.fit, X, X.y))
                else:
                    _, costs["predict"] = measure(partial(model.predict, X))
            runs.append(costs)
    title = f"{count:,} recordings of 6 × 256 in files of {per_file:,}"
    for step, cost in runs[1].items():
        yield Figure(f"{title}: {step}", f"{cost}; {cost.moved / size:.2%} of the data's bytes")
    one, two = (sum(cost.wall for cost in costs.values()) for costs in runs)
    yield Figure(
        f"{title}: two workers", duration(two), f"one: {duration(one)}", f"{one / two:.2f}×"
    )


@benchmark
def predict_from_files(count: int = 200_000, per_file: int = 100) -> Iterator[Figure]:
    """The classifier is fitted on 600 of them."""
    yield from _from_files(count, per_file, fits=False)


@benchmark
@printed_only
def predict_from_single_files(count: int = 40_000) -> Iterator[Figure]:
    yield from _from_files(count, 1, fits=False)


@benchmark
def fit_from_files(count: int = 200_000) -> Iterator[Figure]:
    yield from _from_files(count, 100, fits=True)


@benchmark
def two_cores() -> Iterator[Figure]:
    X, y = (
        np.random.default_rng(0).standard_normal((12_000, 6, 256), np.float32),
        np.arange(12_000) % 6,
    )
    classifier, var = pb.DynamicsClassifier().fit(X[:2000], y[:2000]), pb.fit_ar(X[:120, :3], 2)
    walks = [pb.Walker.person(k).masks(100, seed=k) for k in range(60)]
    local = {
        "MotionClassifier.fit": lambda: pb.MotionClassifier().fit(walks, y[:60]),
        "Fisher tiles, VAR(2) of 3": lambda: pb.pairwise_distances(var),
        "classifier, fit of 4,000": lambda: pb.DynamicsClassifier().fit(X[:4000], y[:4000]),
        "classifier, fit of 12,000": lambda: pb.DynamicsClassifier().fit(X, y),
        "classifier, predict 6,000": lambda: classifier.predict(X[:6000]),
    }
    for name, work in (workloads(8) | local).items():
        taken = []
        for jobs in (1, 2):
            with parallel_config(n_jobs=jobs):
                taken.append(min(timeit.repeat(work, number=1, repeat=2)))
        one, two = taken
        yield Figure(
            f"{name}, two cores", duration(two), f"one: {duration(one)}", f"{one / two:.2f}×"
        )
