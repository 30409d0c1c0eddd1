"""Principal axes of a table of any proportions."""

import numpy as np
from scipy.linalg import eigh

from pullback.core.arrays import Floats


def principal_axes(rows: Floats, count: int) -> tuple[Floats, Floats]:
    """The top eigenvalues of rowsᵀ rows, at most `count`, and their unit eigenvectors as rows."""
    size = min(rows.shape)
    if not size:
        return np.empty(0), rows
    wide = size < rows.shape[1]
    gram = rows @ rows.T if wide else rows.T @ rows
    # Finding only some eigenvectors pays if they are few.
    if 2 * count < size:
        values, vectors = eigh(gram, subset_by_index=(size - count, size - 1))
    else:
        values, vectors = np.linalg.eigh(gram)
    values, axes = np.maximum(values[::-1][:count], 0), vectors.T[::-1][:count]
    if wide:
        axes = axes @ rows
        axes /= np.maximum(np.linalg.norm(axes, axis=1, keepdims=True), np.finfo(axes.dtype).tiny)
    return values, axes
