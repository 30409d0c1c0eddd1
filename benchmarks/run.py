"""Run benchmarks, each in its own process on one core, and print their figures."""

import argparse
import importlib
import multiprocessing
import os
import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from harness import Figure


def chosen_benchmarks(names: list[str]) -> Iterator[tuple[str, str]]:
    modules = sorted(path.stem for path in Path(__file__).parent.glob("bench_*.py"))
    for name in names or [module.removeprefix("bench_") for module in modules]:
        topic, _, only = name.partition(":")
        for function, value in vars(importlib.import_module(f"bench_{topic}")).items():
            if getattr(value, "is_benchmark", False) and only in ("", function):
                yield topic, function


def measure(topic: str, function: str) -> tuple[list[Figure], float]:
    figures = list(getattr(importlib.import_module(f"bench_{topic}"), function)())
    return figures, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME[:FUNCTION]")
    names = parser.parse_args().names
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "OPENCV_FOR"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    for topic, function in chosen_benchmarks(names):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            figures, megabytes = process.submit(measure, topic, function).result()
        print(f"{topic}:{function}, peak {megabytes:,.0f} MB")
        for figure in figures:
            print(f"| {figure.work} | {figure.ours} | {figure.peer} | {figure.ratio} |", flush=True)


if __name__ == "__main__":
    main()
