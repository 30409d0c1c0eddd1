import os
import threading

import pytest
from joblib import effective_n_jobs, parallel_config

from pullback.core.parallel import run_tasks


def test_a_configured_number_of_jobs_gives_that_many_threads():
    meeting = threading.Barrier(3, timeout=30)
    with parallel_config(n_jobs=3):
        assert sorted(run_tasks(meeting.wait, [()] * 3, None)) == [0, 1, 2]


def test_one_worker_is_the_default():
    assert set(run_tasks(threading.get_ident, [()] * 3, None)) == {threading.get_ident()}


def test_a_task_starts_no_workers_of_its_own():
    assert list(run_tasks(effective_n_jobs, [(4,), (-1,)], 2)) == [1, 1]


@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_local_tasks_stay_in_this_process(backend):
    with parallel_config(backend=backend, n_jobs=2):
        assert set(run_tasks(os.getpid, [()] * 3, None, local=True)) == {os.getpid()}
