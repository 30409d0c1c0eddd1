"""What one picture says about where the object is."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import label
from scipy.special import logit

from pullback.core.arrays import Bools, Floats
from pullback.shapes.segmentation.appearance import Palette, colours, features
from pullback.shapes.segmentation.cut import boundary_costs, relaxed_cut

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

    palette: Palette
    costs: Floats
    allowed: Bools
    hint: Floats

    @classmethod
    def of(cls, picture: Floats, guess: Floats, allowed: Bools, hint: Floats) -> "Scene":
        """From a picture from 0 to 1, and a guess at the object's share of each pixel."""
        costs = _SMOOTHNESS * boundary_costs(colours(picture))
        return cls(Palette.of(features(picture, guess)), costs, allowed, hint)

    def evidence(self, inside: Floats, hidden: Bools, local: bool = True) -> Floats:
        """The log odds of each pixel's look, learned from the guess `inside`."""
        return self.palette.evidence(inside * ~hidden, (1 - inside) * ~hidden, local) + self.hint

    def votes(self, evidence: Floats) -> Floats:
        """The evidence without its noise, from -1 for background to 1 for object."""
        return np.tanh(relaxed_cut(evidence, 0.5 * self.costs) / 2)

    def cut(self, evidence: Floats, prior: Floats, hidden: Bools) -> Floats:
        """Levels that are positive on the object. Where it is hidden, the prior alone decides."""
        odds = logit(prior.clip(_DOUBT, 1 - _DOUBT))
        total = np.where(hidden, _HIDDEN_WEIGHT * odds, evidence + _PRIOR_WEIGHT * odds)
        levels = relaxed_cut(np.where(self.allowed, total, _FORBIDDEN), self.costs)
        speck = _SPECK * np.count_nonzero(levels > 0)
        return -_without_specks(-_without_specks(levels, speck), speck)


def _without_specks(levels: Floats, speck: float) -> Floats:
    """Turn negative each positive part of at most `speck` pixels."""
    parts, _ = label(levels > 0, np.ones((3, 3)))
    return np.where(np.bincount(parts.ravel())[parts] <= speck, -np.abs(levels), levels)
