"""How long a user waits: for help, one prediction, a first result, a saved model, and Ctrl-C."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import DATA, Figure, benchmark, duration, printed_only, seconds, speed

PYTHON = [sys.executable, "-c"]
PULLBACK = [sys.executable, "-m", "pullback"]
ACTIVITY = DATA / "series" / "har_activity.npz"
FIRST_RESULT = """
import numpy as np
from {} import {} as Classifier
data = np.load({!r})
X, y, test = data["X"], data["y"], data["is_test"]
Classifier().fit(X[~test], y[~test]).predict(X[test])
"""


def waited(command, repeats=1, environment=None):
    """The least wall time of `command` in a new process."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True, env=environment)
        times.append(time.perf_counter() - start)
    return min(times)


def with_cold_cache(folder):
    return os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}


def beside_import(work, command, modules, repeats):
    ours, floor = waited(command, repeats), waited([*PYTHON, f"import {modules}"], repeats)
    peer = f"import {modules}: {duration(floor)}"
    return Figure(work, duration(ours), peer, f"{ours / floor:.2f} times as long")


@benchmark
def commands():
    yield beside_import("`pullback --help`", [*PULLBACK, "--help"], "numpy", 10)
    with tempfile.TemporaryDirectory() as folder:
        model, one = Path(folder, "model.pb"), Path(folder, "one.npy")
        np.save(one, np.load(ACTIVITY)["X"][:1])
        waited([*PULLBACK, "fit", ACTIVITY, "--label", "y", "-o", model])
        predict = [*PULLBACK, "predict", model, one]
        yield beside_import("`pullback predict`, one recording", predict, "sklearn, numba", 5)


@benchmark
def first_result():
    data = str(DATA / "series" / "basic_motions.npz")
    ours = FIRST_RESULT.format("pullback", "DynamicsClassifier", data)
    peer = FIRST_RESULT.format(
        "aeon.classification.convolution_based", "MiniRocketClassifier", data
    )
    with tempfile.TemporaryDirectory() as folder:
        yield speed(
            "first fit and predict, compiling included",
            waited([*PYTHON, ours], environment=with_cold_cache(folder)),
            "MiniRocket",
            waited([*PYTHON, peer], environment=with_cold_cache(folder)),
        )


@benchmark
@printed_only
def demo():
    with tempfile.TemporaryDirectory() as folder:
        command, environment = [*PULLBACK, "demo", "-o", folder], with_cold_cache(folder)
        for run in ("compiling included", "second run"):
            yield Figure(f"`pullback demo`, {run}", duration(waited(command, 1, environment)))


@benchmark
@printed_only
def interrupt():
    manifest = DATA / "shapes" / "weizmann_actions" / "labels.csv"
    delays = []
    with tempfile.TemporaryDirectory() as folder:
        command = [*PULLBACK, "fit", manifest, "-o", Path(folder, "model.pb")]
        for moment in (0.5, 2, 4, 7):
            environment = with_cold_cache(folder)
            with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=environment) as process:
                time.sleep(moment)
                process.send_signal(signal.SIGINT)
                start = time.perf_counter()
                if process.wait() == 130:
                    delays.append(time.perf_counter() - start)
    yield Figure(f"Ctrl-C during a first `fit`, worst of {len(delays)}", duration(max(delays)))


@benchmark
@printed_only
def saved_models():
    import pickle

    import pullback as pb

    angles = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    circle = pb.Shape.from_points(np.column_stack([np.cos(angles), np.sin(angles)]))
    shapes = [circle.with_points(circle.points + shift) for shift in range(100_000)]
    with tempfile.TemporaryDirectory() as folder:
        path, pickled = Path(folder, "shapes.pb"), Path(folder, "shapes.pickle")
        yield speed(
            "save 100,000 shapes",
            seconds(lambda: pb.save(shapes, path), 1),
            "pickle",
            seconds(lambda: pickled.write_bytes(pickle.dumps(shapes)), 1),
        )
        yield speed(
            "load 100,000 shapes",
            seconds(lambda: pb.load(path), 1),
            "pickle",
            seconds(lambda: pickle.loads(pickled.read_bytes()), 1),
        )
