import numpy as np

from pullback.core.compiled.jit import fast_kernel, kernel


def test_a_strict_kernel_rounds_alike_whatever_was_compiled_before_it(rng):
    # A function with no file is never cached, and so is compiled now.
    fast, strict = (each(eval("lambda x, y: x * y")) for each in (fast_kernel, kernel))
    values = rng.normal(size=(200, 4)).astype(np.float32)
    pairs = values.view(np.complex64)
    fast(*pairs[0])
    a, b, c, d = values.T
    assert [strict(*pair).real for pair in pairs] == (a * c - b * d).tolist()
