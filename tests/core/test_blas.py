import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import OpenBLASController, ThreadpoolController

import pullback as pb
from pullback.core.parallel import run_tasks


def threads():
    pools = ThreadpoolController().select(internal_api="openblas").info()
    return {each["num_threads"] for each in pools if each["threading_layer"] == "pthreads"}


@pytest.fixture
def three_threads():
    if not threads():
        pytest.skip("NumPy does not use OpenBLAS's own threads here")
    pb.DynamicsClassifier()  # This loads SciPy's copy.
    with ThreadpoolController().limit(limits=3, user_api="blas"):
        OpenBLASController.clear_controlling_thread()
        yield


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_tasks_have_one_thread_and_the_caller_gets_its_own_back(three_threads, n_jobs):
    assert list(run_tasks(threads, [()] * 6, n_jobs)) == [{1}] * 6
    assert threads() == {3}


def test_the_limit_holds_after_the_thread_that_set_it_has_left(three_threads):
    both_inside, first_left = threading.Barrier(2), threading.Event()

    def second():
        both_inside.wait()
        first_left.wait()
        return threads()

    def first():
        outcome = pool.submit(list, run_tasks(second, [()], 1))
        both_inside.wait()
        return outcome

    with ThreadPoolExecutor(1) as pool:
        (outcome,) = run_tasks(first, [()], 1)
        first_left.set()
        assert outcome.result() == [{1}]
    assert threads() == {3}


def test_the_classifier_does_not_depend_on_the_threads_of_blas(three_threads, rng):
    X, y = rng.normal(size=(600, 2, 64)), np.arange(600) % 3
    found = pb.DynamicsClassifier(n_jobs=2).fit(X, y).predict_proba(X[:, ::-1])
    with ThreadpoolController().limit(limits=1, user_api="blas"):
        alone = pb.DynamicsClassifier().fit(X, y).predict_proba(X[:, ::-1])
    np.testing.assert_array_equal(found, alone)
