import numpy as np

from pullback.core.compiled.jit import kernel
from pullback.core.compiled.simd import WIDTH, load, store
from pullback.core.compiled.vector_math import as_columns, atan2


@kernel
def angles(points):
    out = np.empty(points.shape[1])
    for j in range(0, len(out), WIDTH):
        store(out, (j,), atan2(load(points, (0, j)), load(points, (1, j))))
    return out


def test_atan2_is_accurate_at_all_scales_and_on_the_axes(rng):
    points = rng.normal(size=(5000, 2)) * 10 ** rng.uniform(-3, 3, (5000, 2))
    points = np.vstack(
        [points, [[0, 1], [0, -1], [1, 0], [-1, 0], [1, 1], [1e-200, 1], [1, 1e-200]]]
    )
    found = angles(as_columns(points))[: len(points)]
    np.testing.assert_allclose(found, np.arctan2(*points.T), rtol=1e-15)
