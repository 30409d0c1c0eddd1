"""More workers: what a task sends and does, where a cluster stops paying, and a second core."""

import logging
import pickle
import time
import timeit
from collections.abc import Callable, Iterator

import numpy as np
from harness import Figure, benchmark, duration, seconds
from joblib import parallel_config
from joblib.parallel import ThreadingBackend

import pullback as pb
from pullback.data.shapes.inputs import as_shape_set
from pullback.shapes.matching.pairs import match_energies

BYTES_A_SECOND = {"1 Gbit/s": 1e9 / 8, "10 Gbit/s": 1e10 / 8}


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


class Meter(ThreadingBackend):
    """Stands in for a cluster, and notes each task's bytes out, bytes back and CPU time."""

    uses_threads = False

    def __init__(self) -> None:
        super().__init__()
        self.tasks: list[tuple[int, int, float]] = []

    def submit(self, func, callback=None):
        def metered():
            sent, start = len(pickle.dumps(func.items)), time.thread_time()
            result = func()
            taken = time.thread_time() - start
            self.tasks.append((sent, len(pickle.dumps(result)), taken))
            return result

        return super().submit(metered, callback)


@benchmark
def tasks() -> Iterator[Figure]:
    """One process feeds all workers, so they stop paying at a task's work over its cost to feed.

    That cost is this process's CPU time, the scheduler's included, or the time on its link.
    """
    from distributed import Client, LocalCluster

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    quiet = {"scheduler_kwargs": {"dashboard": False}, "silence_logs": logging.ERROR}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback, **quiet) as cluster:
        client = Client(cluster)
        for name, work in workloads().items():
            work()
            with parallel_config(backend=(meter := Meter()), n_jobs=2):
                work()
            sent, returned, busy = np.mean(meter.tasks, axis=0)
            with parallel_config(backend="dask", client=client):
                feeding = seconds(work, repeats=1) / len(meter.tasks)
            limits = ", ".join(
                f"{busy / max(feeding, max(sent, returned) / rate):.1f} at {link}"
                for link, rate in BYTES_A_SECOND.items()
            )
            yield Figure(
                f"one Dask task of {name}",
                f"sends {sent / 1e3:,.0f} kB, returns {returned / 1e3:,.0f} kB, works "
                f"{duration(busy)}, takes {duration(feeding)} to feed; workers kept busy: {limits}",
            )
        client.close()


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
