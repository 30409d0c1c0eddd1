"""Positive definite systems that couple each point of a ring to its two neighbours.

The matrix is factored as L D Lᵀ, where L has ones on its diagonal, a band below it, and a full last
row, which the ring's closing edge fills in. All work is in place.
"""

from pullback.core.arrays import Floats
from pullback.core.compiled.jit import fast_kernel, kernel

_MIN_PIVOT = 1e-30
# The last row dies away geometrically, and arithmetic on subnormal numbers is slow.
_NEGLIGIBLE = 1e-60


@kernel
def factor(diagonal: Floats, behind: Floats, border: Floats) -> None:
    """Factor the matrix in which `behind[i]` couples i and i - 1, cyclically.

    `diagonal` becomes 1 / D, `border` L's last row, and `behind` L's band above that row.
    """
    last = len(diagonal) - 1
    fill, closing = behind[0], behind[last]
    behind[0] = behind[last] = border[last] = 0
    for i in range(last):
        coupling = behind[i + 1]
        fill += closing if i + 1 == last else 0.0
        diagonal[i] = 1 / (diagonal[i] + _MIN_PIVOT)
        border[i], behind[i + 1] = fill * diagonal[i], coupling * diagonal[i]
        diagonal[last] -= border[i] * fill
        diagonal[i + 1] -= behind[i + 1] * coupling
        fill = -behind[i + 1] * fill if abs(fill) > _NEGLIGIBLE else 0.0
    diagonal[last] = 1 / max(diagonal[last], _MIN_PIVOT)


@fast_kernel
def solve_lower(behind: Floats, border: Floats, x: Floats) -> None:
    """x becomes L⁻¹ x."""
    latest = total = 0.0
    for i in range(len(x) - 1):
        latest = x[i] = x[i] - behind[i] * latest
        total += border[i] * latest
    x[-1] -= total


@fast_kernel
def solve_upper(behind: Floats, border: Floats, scales: Floats, x: Floats) -> None:
    """x becomes L⁻ᵀ (scales × x)."""
    latest = end = x[-1] = x[-1] * scales[-1]
    for i in range(len(x) - 2, -1, -1):
        latest = x[i] = (x[i] * scales[i] - border[i] * end) - behind[i + 1] * latest
