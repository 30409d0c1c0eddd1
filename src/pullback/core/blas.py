"""OpenBLAS, as NumPy's and SciPy's wheels bring it, held to one thread while the library works.

Its own threads compete with our workers, which can make two of those slower than one, and it
rounds differently for each number of them.
"""

import sys
import threading
from contextlib import ContextDecorator
from functools import lru_cache
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController


class _OneThread(ContextDecorator):
    """The setting is the whole process's, so the last thread to leave is the one to restore it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._inside = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                pools = _pools(len(sys.modules))
                self._before = {pool: count for pool in pools if (count := pool.num_threads) > 1}
                _resize(dict.fromkeys(self._before, 1))
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                _resize(self._before)


@lru_cache(maxsize=1)
def _pools(modules: int) -> list[Any]:
    """Those that all threads share. Looking takes milliseconds, and only an import adds one."""
    found = ThreadpoolController().select(internal_api="openblas").lib_controllers
    return [each for each in found if each.threading_layer == "pthreads"]


def _resize(threads: dict[Any, int]) -> None:
    for pool, count in threads.items():
        pool.set_num_threads(count)
    # Otherwise only this thread could change them again.
    OpenBLASController.clear_controlling_thread()


#: A context manager and a decorator.
one_blas_thread = _OneThread()
