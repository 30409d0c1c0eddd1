"""Run benchmarks, each in its own process on one core, and put their figures in the manual."""

import argparse
import importlib
import multiprocessing
import os
import re
import resource
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple
from itertools import chain, repeat
from pathlib import Path

from harness import Figure

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
HEADER = "| benchmark | work | pullback | peer | ratio | peak MB |\n|---|---|---|---|---|---|\n"


def chosen_benchmarks(names: list[str]) -> Iterator[tuple[str, str, bool]]:
    modules = sorted(path.stem for path in Path(__file__).parent.glob("bench_*.py"))
    for name in names or [
        module.removeprefix("bench_") for module in modules if module != "bench_sweep"
    ]:
        topic, _, only = name.partition(":")
        for function, value in vars(importlib.import_module(f"bench_{topic}")).items():
            if getattr(value, "is_benchmark", False) and only in ("", function):
                yield topic, function, hasattr(value, "is_printed_only")


def measure(topic: str, function: str) -> tuple[list[Figure], float]:
    figures = list(getattr(importlib.import_module(f"bench_{topic}"), function)())
    return figures, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def record(name: str, rows: list[str]) -> None:
    """Replace one benchmark's rows in the table that ends the page."""
    text, _, table = PAGE.read_text(encoding="utf-8").partition(HEADER)
    kept = [row for row in table.splitlines() if not row.startswith(f"| {name} |")]
    ordered = sorted(kept + rows, key=lambda row: row.split("|")[1])
    PAGE.write_text(text + HEADER + "\n".join(ordered) + "\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME[:FUNCTION]")
    names = parser.parse_args().names
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "OPENCV_FOR"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    # Both sides get the best kernels that BLAS has for this processor.
    for setting in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(setting, None)
    for topic, function, is_printed_only in chosen_benchmarks(names):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            figures, megabytes = process.submit(measure, topic, function).result()
        name = f"{topic}:{function}"
        peaks = chain([f"{megabytes:,.0f}"], repeat(""))
        cells = ((name, *astuple(figure), next(peaks)) for figure in figures)
        rows = [re.sub(r"\| +(?=\|)", "|", f"| {' | '.join(row)} |") for row in cells]
        print(*rows, sep="\n", flush=True)
        if not is_printed_only:
            record(name, rows)


if __name__ == "__main__":
    main()
