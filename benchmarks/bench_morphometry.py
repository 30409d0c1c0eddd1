"""Comparing groups: how often it is wrong, and what it finds in real cells."""

from collections.abc import Iterator

import numpy as np
from harness import DATA, Figure, benchmark

import pullback as pb

CELLS = DATA / "cells" / "osteosarcoma.csv"
TRIALS = 1000


class Measured(pb.Distance):
    """Reads a matrix. Case k stands as the AR(1) model with the coefficient k / cases."""

    tile = 4096

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = matrix

    def prepare(self, *batches):
        return [np.rint(b.coefficients.ravel() * len(self.matrix)).astype(int) for b in batches]

    def paired(self, a, b):
        return self.matrix[a, b]


def rejections(matrix: np.ndarray, draw) -> str:
    """The share of p ≤ 0.05, where `draw(rng)` gives cases, random labels and groups."""
    rng, found = np.random.default_rng(0), []
    for _ in range(TRIALS):
        cases, labels, groups = draw(rng)
        models = pb.ARModels(cases[:, None] / len(matrix))
        result = pb.compare_groups(
            models, labels, Measured(matrix), groups, n_permutations=199, seed=rng
        )
        found.append(result.p_value <= 0.05)
    return f"{np.mean(found):.1%}"


@benchmark
def null() -> Iterator[Figure]:
    cells = pb.read_shapes(CELLS)[::3]
    matrix = pb.pairwise_distances(cells)
    independent = rejections(
        matrix, lambda rng: (rng.choice(len(cells), 40, replace=False), np.arange(40) < 12, None)
    )
    yield Figure("real cells, 12 against 28 at random: rejections at 5%", independent)

    windows = pb.windows(np.load(DATA / "series" / "bonn_eeg.npz")["X"][::5], 512, 512)
    sources = np.unique(windows.origin.sources, return_inverse=True)[1]
    matrix = pb.pairwise_distances(windows, metric=pb.DynamicsMetric().fit(windows))

    def nested(sizes, grouped=True):
        def draw(rng):
            chosen = rng.choice(sources.max() + 1, len(sizes), replace=False)
            parts = [np.flatnonzero(sources == k)[:n] for k, n in zip(chosen, sizes, strict=True)]
            groups = np.repeat(np.arange(len(sizes)), sizes)
            return np.concatenate(parts), groups < 5, groups if grouped else None

        return draw

    for name, sizes in (("8 each", [8] * 14), ("2 each against 8", [2] * 5 + [8] * 9)):
        yield Figure(
            f"EEG, 5 recordings against 9 at random, in windows ({name}): rejections at 5%",
            rejections(matrix, nested(sizes)),
            f"shuffling single windows: {rejections(matrix, nested(sizes, False))}",
        )


@benchmark
def treatments() -> Iterator[Figure]:
    cells = pb.read_shapes(CELLS)
    for line in np.unique(cells.labels["line"]):
        own = cells[cells.labels["line"] == line]
        result = pb.compare_groups(own, own.labels["treatment"])
        yield Figure(
            f"osteosarcoma, line {line}: the three treatments; the weakest pair",
            f"p = {result.p_value:.3f}, R² = {result.effect_size:.2f}; "
            f"p = {max(pair.p_value for pair in result.pairs):.3f}",
        )
