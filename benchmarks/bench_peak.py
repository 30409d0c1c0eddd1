"""The main kernels' arithmetic, as a share of what one core can do.

Only the operations that the method needs are counted, and the time is that of the public call.
"""

from unittest.mock import patch

import numpy as np
from harness import Figure, benchmark, seconds

import pullback as pb
from pullback.core.compiled.jit import kernel
from pullback.core.compiled.simd import WIDTH, broadcast, lane_sum
from pullback.metrics.euclidean import squared_distances
from pullback.shapes.matching import programme, solver
from pullback.shapes.matching.blocks import FEATURES, STEPS

CHAINS = 10
# In a cell of the matcher, a step is two differences, two multiply-adds and a minimum. A feature is
# a difference and a multiply-add. The edge takes 2, adding the features 2, and the row's minimum 1.
CELL_OPERATIONS = 7 * STEPS + 3 * FEATURES + 5


@kernel
def multiply_add(start, steps):
    """Independent chains of fused multiply-adds, in registers."""
    x = broadcast(start)
    a, b, c, d, e = x + 1, x + 2, x + 3, x + 4, x + 5
    f, g, h, i, j = x + 6, x + 7, x + 8, x + 9, x + 10
    for _ in range(steps):
        a, b, c, d, e = a * x + x, b * x + x, c * x + x, d * x + x, e * x + x
        f, g, h, i, j = f * x + x, g * x + x, h * x + x, i * x + x, j * x + x
    return lane_sum(a + b + c + d + e + f + g + h + i + j)


def peak(dtype):
    steps = 20_000_000
    return 2 * CHAINS * WIDTH * steps / seconds(lambda: multiply_add(dtype(0.5), steps))


def bank_operations(bank, channels, length):
    """Two for each lagged product that the bank's VAR models need."""
    total = 0
    for view in bank.plan_.views:
        together = channels if view.family == "coupling" else 1
        k = together * len(view.observables)
        samples = length if view.family == "texture" else length >> max(view.octave - 1, 0)
        total += 2 * samples * channels // together * (view.order * k * k + k * (k + 1) // 2)
    return total


def evaluated_cells(shapes, pairs):
    """The cells that the matcher fills, in run-ups and retries too. Pruned ones do not count."""
    counts, sweep = [], programme.sweep

    def counting_sweep(work, first, last):
        states = WIDTH * len(work.before)
        cells = work.table.reshape(-1, states + 2 * WIDTH)[first + 1 : last + 1, :states]
        cells[:] = np.inf
        sweep(work, first, last)
        counts.append(np.isfinite(cells).sum())

    expected = pb.match_energies(shapes, pairs)
    # The kernels above the sweep run as plain Python, so that their calls of it can be seen.
    with (
        patch.object(solver, "_solve", solver._solve.py_func),
        patch.object(solver, "best_path", programme.best_path.py_func),
        patch.object(programme, "sweep", counting_sweep),
    ):
        np.testing.assert_allclose(pb.match_energies(shapes, pairs), expected, rtol=1e-3)
    return sum(counts)


@benchmark
def kernels():
    rng = np.random.default_rng(0)
    peaks = {dtype: peak(dtype) for dtype in (np.float32, np.float64)}
    one, six = rng.normal(size=(5000, 1, 1000)), rng.normal(size=(1000, 6, 1000))
    models, bank = pb.fit_ar(one[:2000], 2), pb.ModelBank().fit(six[:50])
    rows = rng.standard_normal((1280, 8192), np.float32)
    frames = [pb.Shape.from_mask(mask) for mask in pb.Walker().masks(33)]
    steps = np.arange(32)[:, None] + (0, 1)
    for work, dtype, operations, run in (
        ("AR(10) fits", np.float64, 2 * 11 * one.size, lambda: pb.fit_ar(one, 10)),
        ("VAR(3) fits", np.float64, 2 * 4 * 6 * six.size, lambda: pb.fit_ar(six, 3)),
        # Setting up takes about 110 operations and a Newton step 125; only one step is counted.
        (
            "Fisher AR(2), at least",
            np.float64,
            235 * 2000**2,
            lambda: pb.pairwise_distances(models, models),
        ),
        (
            "the classifier's models, 6 × 1,000",
            np.float32,
            len(six) * bank_operations(bank, 6, 1000),
            lambda: bank.transform(six),
        ),
        (
            "the classifier's distances",
            np.float32,
            2 * len(rows) * rows.size,
            lambda: squared_distances(rows, rows.copy()),
        ),
        (
            "matching consecutive frames, the cells that are not pruned",
            np.float32,
            100 * CELL_OPERATIONS * evaluated_cells(frames, steps),
            lambda: pb.match_energies(frames, np.tile(steps, (100, 1))),
        ),
    ):
        rate = operations / seconds(run)
        limit = f"{dtype.__name__} peak: {peaks[dtype] / 1e9:.0f} Gop/s"
        yield Figure(work, f"{rate / 1e9:.1f} Gop/s", limit, f"{rate / peaks[dtype]:.0%}")
