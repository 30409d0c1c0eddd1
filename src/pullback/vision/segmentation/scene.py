"""What one picture says about where the object is."""

from dataclasses import dataclass

import numpy as np

from pullback.core.arrays import Bools, Floats
from pullback.data.shapes.components import connected_parts
from pullback.vision.segmentation.appearance import colours, features
from pullback.vision.segmentation.codebook import Codebook
from pullback.vision.segmentation.cut import RelaxedCut, boundary_costs

# The evidence that pays for one pixel of outline where the picture is plain.
_SMOOTHNESS = 5.0
# The prior's log odds count this much beside the picture's, and this much where that is hidden.
_PRIOR_WEIGHT, _HIDDEN_WEIGHT = 0.35, 2.5
# The prior is never surer than this, so that a limb it did not expect can still be found.
_DOUBT = 0.02
# Parts and holes under this share of the object's area are noise.
_SPECK = 0.003
_FORBIDDEN = -10.0


@dataclass(frozen=True, eq=False)
class Scene:
    """A picture, prepared for cutting. Every map is (height, width).

    Attributes:
        allowed: where the object may be.
        hint: evidence from other pictures, which is added to this one's own.
    """

    codebook: Codebook
    solver: RelaxedCut
    allowed: Bools
    hint: Floats | float

    @classmethod
    def of(cls, picture: Floats, guess: Floats, allowed: Bools, hint: Floats | float) -> "Scene":
        """From a picture from 0 to 1, and a guess at the object's share of each pixel."""
        colour = colours(picture)
        solver = RelaxedCut(_SMOOTHNESS * boundary_costs(colour))
        return cls(Codebook.of(features(picture, colour, guess)), solver, allowed, hint)

    def evidence(self, inside: Floats, hidden: Bools, local: bool = True) -> Floats:
        """The log odds of each pixel's look, learned from the guess `inside`."""
        return self.codebook.evidence(inside * ~hidden, (1 - inside) * ~hidden, local) + self.hint

    def votes(self, evidence: Floats) -> Floats:
        """The evidence without its noise, from -1 for background to 1 for object."""
        return np.tanh(self.solver.levels(2 * evidence) / 4)

    def cut(self, evidence: Floats, prior: Floats, hidden: Bools) -> Floats:
        """Levels that are positive on the object. Where it is hidden, the prior alone decides."""
        chance = prior.clip(_DOUBT, 1 - _DOUBT)
        odds = np.log(chance / (1 - chance))
        total = np.where(hidden, _HIDDEN_WEIGHT * odds, evidence + _PRIOR_WEIGHT * odds)
        return _without_specks(self.solver.levels(np.where(self.allowed, total, _FORBIDDEN)))


def _without_specks(levels: Floats) -> Floats:
    """The levels with their sign changed on the tiny parts, and then on the tiny holes.

    Left in, they would teach the next round the background's colours as the object's.
    """
    speck = _SPECK * np.count_nonzero(levels > 0)
    for _ in range(2):
        parts, _, areas = connected_parts((levels > 0).view(np.uint8))
        levels = np.where(np.append(False, areas <= speck).take(parts), levels, -levels)
    return levels
