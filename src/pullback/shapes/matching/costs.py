"""The weights of the matching energy, which follow from the gap between the two shapes.

Close shapes get a supple field that breaks readily, since what differs between video frames is
mostly limbs that touch or hide each other. Far shapes get a stiff one, which is led by the tangents
and bends along the outline, and hardly by position. Lengths are in units of the source's size.

Shapes are *alike* if they have as many large rings. If they are not, the match has to break
somewhere, and position is the best guide to where.
"""

from pullback.core.compiled.jit import fast_kernel

#: A ring with landmarks breaks this much less readily, so that it follows them.
PINNED_JUMP = 30.0


@fast_kernel
def natural_farness(gap: float) -> float:
    """0 for the gaps between video frames, rising to 1 for those between different objects."""
    return min(max((gap - 0.04) / 0.07, 0.0), 1.0)


@fast_kernel
def natural_stiffness(gap: float, offset: float, alike: bool) -> float:
    """√α for outlines that lie `gap` apart, with an `offset` of centres that is not taken out."""
    return min(0.25 + 8 * gap, (1.5 if alike else 0.7) + 8 * offset)


@fast_kernel
def feature_shares(farness: float) -> tuple[float, float]:
    """The weights of a squared difference of unit tangents, and of bends, as shares of α."""
    return 0.2 + 1.8 * farness, 0.5 + 2 * farness


@fast_kernel
def break_costs(
    alpha: float, gap: float, farness: float, has_counterpart: bool
) -> tuple[float, float]:
    """The cost of a jump, and of vanishing for each unit of length.

    Shrinking to a point costs a little over α a unit, which a ring with no counterpart undercuts.
    """
    far = (3 * gap) ** 2
    if has_counterpart:
        dearer = 1 + 2 * farness
        return alpha * (0.5 + 250 * gap * gap) * dearer, alpha * (1 + 6 * gap) * dearer + far
    return alpha * (0.15 + gap), alpha + far
