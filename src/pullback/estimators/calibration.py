"""From distances to familiarity and probabilities, as held-out training cases teach."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from pullback.core.arrays import Floats, Ints

# A case is as likely to be of no known class as of one when its familiarity is this low. As in
# Witten and Bell's estimate, the level grows with how often a training case brought a new class.
_MIN_STRANGER_LEVEL, _LEVEL_OF_NEW_CLASSES = 0.003, 0.06
#: Fewer held-out cases with a classmate than this say nothing.
MIN_HELD_OUT = 4
_TINY = float(np.finfo(np.float32).tiny)


class Evidence(NamedTuple):
    """What the neighbours of some cases say."""

    #: (cases, classes): the lower, the likelier.
    costs: Floats
    #: (cases,): the squared distance to the nearest training case.
    strangeness: Floats


def upper_tail(reference: Floats, values: Floats) -> Floats:
    """The share of the sorted `reference` at or above each value, which counts itself in.

    Past the largest, it falls as the exponential tail that the top tenth suggests.
    """
    count = len(reference)
    shares = np.interp(values, reference, np.arange(count, 0, -1) / (count + 1), left=1)
    top = reference[-max(count // 10, 4) :]
    scale = max(float(np.mean(top - top[0])), 0.03 * abs(float(top[-1])), _TINY)
    return np.maximum(shares * np.exp(np.minimum(reference[-1] - values, 0) / scale), _TINY)


@dataclass(frozen=True, eq=False)
class Calibration:
    """p = softmax(-costs / (temperature + slope × strangeness)), faded for unfamiliar cases."""

    temperature: float
    #: Differences between distances say less, the longer those distances are.
    slope: float
    #: The strangeness of held-out cases of known classes, sorted.
    reference: Floats
    #: The strangeness from which on the class priors take over. None turns all fading off.
    horizon: float | None
    #: The share of the training labels that were guessed, and may be wrong.
    label_doubt: float = 0.0

    @classmethod
    def fit(cls, held_out: Evidence, codes: Ints, temperature: float) -> Self:
        """From held-out cases of the classes `codes`; too few of them keep `temperature`."""
        costs, strangeness = held_out
        known = np.isfinite(costs[np.arange(len(codes)), codes])
        if known.sum() < MIN_HELD_OUT:
            # With no classmate to hold out, one is taken to be nearly as strange as another class.
            others = strangeness[np.isfinite(strangeness)].astype(float)
            # The fewer the cases, the better the metric suits them and the worse any new one.
            factors = np.linspace(0.6, 0.8 + 8 / max(len(others), 1), 5)
            reference = np.sort(np.outer(others if len(others) else 1, factors), axis=None)
            return cls(temperature, 0.0, reference, 4 * float(reference[-1]) + _TINY)
        costs, strangeness = costs[known].astype(float), strangeness[known].astype(float)
        typical = float(np.median(strangeness)) + _TINY
        gaps = (costs - costs.min(axis=1, keepdims=True)) / (typical + strangeness[:, None])
        slope = 1 / _sharpness(gaps, codes[known])
        # Where costs are squared distances, the second least is that to another class.
        rival = np.median(np.nan_to_num(np.sort(costs)[:, :2][:, -1], posinf=0))
        horizon = max(2 * strangeness.max(), 0.6 * rival, _TINY)
        # The bank's own scaling suits a few training cases better than it will suit new ones.
        reference = np.sort(strangeness) * (1 + 2 / len(costs))
        return cls(slope * typical, slope, reference, float(horizon))

    def familiarity(self, strangeness: Floats) -> Floats:
        return upper_tail(self.reference, strangeness)

    def probabilities(self, evidence: Evidence, counts: Ints) -> Floats:
        """(cases, classes), given the `counts` of training cases in each class."""
        costs, strangeness = evidence
        shares = softmax(costs / -(self.temperature + self.slope * strangeness[:, None]), axis=1)
        if self.horizon is None:
            return shares
        # Doubt first flattens the shares, which keeps their order, and only then gives them up.
        priors = counts / counts.sum()
        level = max(_MIN_STRANGER_LEVEL, _LEVEL_OF_NEW_CLASSES * (len(counts) - 1) / counts.sum())
        known = (1 + level) / (1 + level / self.familiarity(strangeness))
        known = np.maximum(known * (1 - self.label_doubt), 1e-6)[:, None]
        shares = known * shares + (1 - known) / len(priors)
        far = np.clip(2 * strangeness / self.horizon - 2, 0, 1)[:, None]
        return (1 - far + 1e-6 * far) * shares + (1 - 1e-6) * far * priors


def _sharpness(gaps: Floats, codes: Ints) -> float:
    """The β under which softmax(-β gaps) makes the classes `codes` most likely.

    As in Platt's scaling, each case is taken to be of its nearest rival with probability
    1 / (cases + 2), so that cases which are all right do not make β infinite.
    """
    gaps = np.minimum(gaps, gaps[np.isfinite(gaps)].max())
    own = gaps[np.arange(len(codes)), codes]
    rival = np.where(codes[:, None] == np.arange(gaps.shape[1]), gaps.max(), gaps).min(axis=1)
    target = np.mean(own + (rival - own) / (len(codes) + 2))

    def slope(log_sharpness: float) -> float:
        odds = np.exp(-np.exp(log_sharpness) * gaps)
        return float(target - np.mean(np.vecdot(odds, gaps) / odds.sum(axis=1)))

    low, high = np.log([1e-2, 1e3]) - np.log(gaps.mean() + 1e-9)
    if slope(low) >= 0 or slope(high) <= 0:
        return float(np.exp(low if slope(low) >= 0 else high))
    return float(np.exp(brentq(slope, low, high, xtol=1e-6)))
