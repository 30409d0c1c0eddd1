"""What every benchmark shares: the data folder, the clock, and the rows of the results table.

A benchmark is a module `bench_NAME.py` whose functions marked `@benchmark` yield `Figure`s.
`python benchmarks/run.py [NAME[:FUNCTION] ...]` runs each function in a process of its own, on one
core, and rewrites its rows in docs/benchmarks.md.
"""

import os
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

DATA = Path(os.environ.get("PULLBACK_DATA", Path(__file__).parents[2] / "shared" / "data"))


@dataclass(frozen=True)
class Figure:
    """One row of the results: what was measured, our value, and the peer's from the same run."""

    work: str
    ours: str
    peer: str = ""
    ratio: str = ""


def benchmark(function: Callable[[], Iterator[Figure]]) -> Callable[[], Iterator[Figure]]:
    """Mark a function for the runner to find."""
    function.is_benchmark = True
    return function


def printed_only(function: Callable[[], Iterator[Figure]]) -> Callable[[], Iterator[Figure]]:
    """Mark a benchmark that is printed only: its table is on its own page, or on none."""
    function.is_printed_only = True
    return function


def seconds(work: Callable[[], object], repeats: int = 3, warm_up: bool = True) -> float:
    """The least CPU time of `repeats` runs, after one that may compile."""
    if warm_up:
        work()
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


@contextmanager
def allocated_megabytes() -> Iterator[Callable[[], float]]:
    """Gives a function for the most memory allocated in the block; mapped pages do not count."""
    tracemalloc.start()
    peak = []
    try:
        yield lambda: peak[0] / 1e6
    finally:
        peak.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()


def duration(time_taken: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if time_taken >= size:
            return f"{time_taken / size:,.4g} {unit}"
    return f"{time_taken * 1e9:.3g} ns"


def speed(work: str, ours: float, peer_name: str, peer: float) -> Figure:
    """A row that compares two times for the same work."""
    ratio = peer / ours
    shown = f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.2f}×"
    return Figure(work, duration(ours), f"{peer_name}: {duration(peer)}", shown)
