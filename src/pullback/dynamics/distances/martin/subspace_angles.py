"""The principal angles between the spaces of outputs that two models can give from rest."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.dynamics.distances.chunks import in_chunks
from pullback.dynamics.distances.martin.output_spaces import ModelSpaces, OutputSpaces, model_spaces
from pullback.dynamics.models.stein import solve_stein
from pullback.metrics.distance import IndexedDistance

_ENTRIES_PER_CHUNK = 1 << 16


@dataclass(frozen=True)
class SubspaceAngleDistance(IndexedDistance):
    """The 2-norm of the subspace angles of De Cock and De Moor (2002), in radians.

    They lie between the ranges of two infinite observability matrices: that of one model's poles
    with the other's zeros, and the reverse. Dynamic textures are compared by (A, C) alone. The
    noise plays no part. With zeros and several channels, the triangle inequality can fail.
    """

    def prepare(self, *batches: Any) -> tuple[Any, ...]:
        return model_spaces(*batches)

    def indexed(self, a: Any, b: Any, rows: Ints, columns: Ints) -> Floats:
        return by_angles(_norm_of_angles, a, b, rows, columns)


def by_angles(
    measure: Callable[[OutputSpaces, OutputSpaces], Floats],
    a: ModelSpaces,
    b: ModelSpaces,
    rows: Ints,
    columns: Ints,
) -> Floats:
    """`measure(larger, smaller)` of the two spaces of each pair of models."""
    entries = max(a.entries, b.entries, 1)
    return in_chunks(partial(_measure, measure), a, b, rows, columns, _ENTRIES_PER_CHUNK // entries)


def overlaps(larger: OutputSpaces, smaller: OutputSpaces) -> Floats:
    """Inner products of the orthonormal bases. The singular values are the angles' cosines."""
    return solve_stein(larger.A.mT, smaller.A.mT, larger.C.mT @ smaller.C)


def squared_sines(larger: OutputSpaces, smaller: OutputSpaces, overlap: Floats) -> Floats:
    """sin² of the angles, from what projection leaves, so that small ones keep their digits."""
    left_over = np.concatenate(
        [overlap @ smaller.A - larger.A @ overlap, smaller.C - larger.C @ overlap], axis=1
    )
    backward = smaller.A.mT
    gram = solve_stein(backward, backward, left_over.mT @ left_over)
    return np.linalg.eigvalsh(gram).clip(0, 1)


def _measure(
    measure: Callable[[OutputSpaces, OutputSpaces], Floats],
    a: ModelSpaces,
    b: ModelSpaces,
    rows: Ints,
    columns: Ints,
) -> Floats:
    distances, hidden = np.empty(len(rows)), np.column_stack([a.hidden[rows], b.hidden[columns]])
    for counts in set(map(tuple, hidden.tolist())):
        pairs = (hidden == counts).all(axis=1)
        a_poles, a_zeros = a[rows[pairs]].shown(counts[0])
        b_poles, b_zeros = b[columns[pairs]].shown(counts[1])
        spaces = a_poles.followed_by(b_zeros), b_poles.followed_by(a_zeros)
        distances[pairs] = measure(*sorted(spaces, key=lambda each: -each.size))
    return distances


def _norm_of_angles(larger: OutputSpaces, smaller: OutputSpaces) -> Floats:
    sines = np.sqrt(squared_sines(larger, smaller, overlaps(larger, smaller)))
    return np.linalg.norm(np.arcsin(sines), axis=1)
