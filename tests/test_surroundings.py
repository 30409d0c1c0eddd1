"""The library with no cache folder, on threads, and with any `n_jobs`."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import pullback as pb

FIRST_USE_ON_THREADS = """
import os
from concurrent.futures import ThreadPoolExecutor
import numpy as np, pullback as pb

assert pb.__file__.startswith(os.getcwd())
X = np.random.default_rng(0).normal(size=(3, 2000))
X[:, 1:] += 0.5 * X[:, :-1]
with ThreadPoolExecutor(4) as pool:
    for models in pool.map(lambda _: pb.fit_ar(X, order=1), range(4)):
        # The first autocorrelation of this moving average is 0.5 / 1.25.
        assert np.allclose(models.coefficients, 0.4, atol=0.06)
"""


def run_python(code, folder, **variables):
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"} | variables
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert (result.returncode, result.stderr) == (0, "")


def test_first_use_from_several_threads_with_no_writable_cache(tmp_path):
    # A file in the place of each cache folder stops root too, which permissions would not.
    package = tmp_path / "pullback"
    shutil.copytree(Path(pb.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for module in list(package.rglob("__init__.py")):
        module.with_name("__pycache__").touch()
    blocked = str(package / "__pycache__" / "cache")
    run_python(
        FIRST_USE_ON_THREADS,
        tmp_path,
        HOME=blocked,
        XDG_CACHE_HOME=blocked,
        NUMBA_CACHE_DIR=blocked,
    )
    assert not list(tmp_path.rglob("*.nbi"))


def recordings():
    X = np.random.default_rng(0).normal(size=(600, 2, 64))
    X[::2] = X[::2].cumsum(axis=2)
    return X


def distances(n_jobs):
    models = pb.fit_ar(recordings()[:, 0], order=2, n_jobs=n_jobs)
    return [pb.pairwise_distances(models, None, each, n_jobs) for each in ("fisher", "martin")]


def probabilities(n_jobs):
    X = recordings()
    classifier = pb.DynamicsClassifier(n_jobs=n_jobs).fit(X, np.arange(len(X)) % 3)
    return classifier.predict_proba(X[:, ::-1])


def modes(n_jobs):
    *known, new = (pb.Walker.person(number).masks(frames=36, size=48) for number in range(3))
    return pb.ShapeMetric(turning=None, n_jobs=n_jobs).fit(known).at(new[0]).modes


@pytest.mark.parametrize("work", [distances, probabilities, modes])
def test_results_are_the_same_for_any_n_jobs_and_from_several_threads(work):
    expected = work(1)
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(work, (1, 2, 5)):
            np.testing.assert_array_equal(result, expected)
