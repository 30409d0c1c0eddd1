import numpy as np

from pullback.core.compiled.jit import kernel
from pullback.core.compiled.simd import WIDTH, delayed, lane_min, lane_sum, load, minimum, store


@kernel
def running_minima(values, out):
    before, x = load(values, 0), load(values, WIDTH)
    store(out, 0, minimum((delayed(before, x, 0), delayed(before, x, 1), delayed(before, x, 11))))
    return lane_min(x), lane_sum(x)


def test_shifts_and_reductions_agree_with_numpy(rng):
    values, out = rng.permutation(2 * WIDTH).astype(np.float32), np.empty(WIDTH, np.float32)
    assert running_minima(values, out) == (values[WIDTH:].min(), values[WIDTH:].sum())
    shifted = [np.roll(values, count)[WIDTH:] for count in (0, 1, 11)]
    np.testing.assert_array_equal(out, np.min(shifted, axis=0))
