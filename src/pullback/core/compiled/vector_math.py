"""Functions of float64 lanes that LLVM has no vector form of."""

import math

import numpy as np

from pullback.core.arrays import Floats
from pullback.core.compiled.jit import fast_kernel
from pullback.core.compiled.simd import WIDTH, Lanes, where


def as_columns(rows: Floats) -> Floats:
    """One item a column, in whole lanes: the last item is repeated to fill them."""
    count = -(-len(rows) // WIDTH) * WIDTH
    return np.ascontiguousarray(rows[np.minimum(np.arange(count), len(rows) - 1)].T)


@fast_kernel
def atan2(y: Lanes, x: Lanes) -> Lanes:
    """The angle of (x, y), not both zero, to a few units in the last place."""
    steep = abs(y) > abs(x)
    short, long = where(steep, abs(x), abs(y)), where(steep, abs(y), abs(x))
    # Turning back by π/4 brings the tangent within tan(π/8), still with a single division.
    turned = short > long * math.tan(math.pi / 8)
    tangent = where(turned, short - long, short) / where(turned, short + long, long)
    z = tangent * tangent
    # A Chebyshev fit of (atan(t) / t - 1) / t² in z = t², its even and odd terms side by side.
    zz = z * z
    even = ((-0.04483334622272886 * zz - 0.06649613695291669) * zz - 0.09090852557176049) * zz
    even = (even - 0.1428571426609662) * zz - 0.3333333333333325
    odd = ((0.02275052699336167 * zz + 0.05736332165907643) * zz + 0.0769105515839315) * zz
    odd = (odd + 0.11111109636534361) * zz + 0.19999999999898407
    angle = tangent + tangent * z * (even + z * odd)
    angle = where(turned, angle + math.pi / 4, angle)
    angle = where(steep, math.pi / 2 - angle, angle)
    angle = where(x < 0.0, math.pi - angle, angle)
    return where(y < 0.0, 0.0 - angle, angle)
