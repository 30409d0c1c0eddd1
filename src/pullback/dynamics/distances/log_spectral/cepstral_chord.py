"""The log-spectral distance of one channel: d² = ½ log²(σ₁²/σ₂²) + Σ_k (c_k - c'_k)².

The cepstrum is c_k = (Σ pole^k - Σ zero^k) / k. Its first terms are stored. Past them only the
roots near the unit circle are left, and each pair of those adds a geometric series weighted by
1/k², which is summed in closed form by writing 1/k² as a sum of exponentials.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pullback.core.arrays import Complexes, Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.core.memory import check_memory
from pullback.dynamics.models.arma import ARMAModels
from pullback.dynamics.models.batch import FEWER_MODELS, Batch
from pullback.dynamics.models.lags import lag_roots, scaled_roots
from pullback.dynamics.models.stability import are_stable

_STORED_TERMS = 255
# A root inside this radius moves the distance by under 2e-9 after the stored terms.
_SLOW_RADIUS = 1e-7 ** (1 / _STORED_TERMS)

# 1/k² = ∫ t² e^(-kt) d(log t), by the trapezoid rule, which is good to 1e-8 at this step.
_STEP = 0.4
_RATES = np.exp(3.2 - _STEP * np.arange(48)) / (_STORED_TERMS + 1)
_DECAYS = np.exp(-_RATES)
_WEIGHTS = _STEP * _RATES**2 * _DECAYS ** (_STORED_TERMS + 1)


@dataclass(frozen=True, eq=False)
class Cepstra(Batch):
    #: log σ² / √2, then c_1, c_2, ...
    heads: Floats
    #: (n, roots, 2): each slow root on or above the real axis, and its term in k c_k for the first
    #: k not stored, doubled for a conjugate pair. Zeros fill the rest.
    slow: Complexes
    #: Σ c_k² over the terms not stored.
    tails: Floats

    @classmethod
    def of(cls, models: ARMAModels) -> Self:
        check_memory(8 * len(models) * _STORED_TERMS, "The table of cepstra", FEWER_MODELS)
        heads = np.zeros((len(models), _STORED_TERMS + 1))
        heads[:, 0] = np.log(models.noise) / np.sqrt(2)
        slow = []
        for lags, sign in ((models.ar, 1.0), (-models.ma, -1.0)):
            if lags.size:
                _add_cepstra(lags.copy(), sign, heads)
            roots = np.zeros(lags.shape, dtype=np.complex128)
            sharp = ~are_stable(scaled_roots(lags, 1 / _SLOW_RADIUS))
            roots[sharp] = lag_roots(lags[sharp])
            roots[(np.abs(roots) < _SLOW_RADIUS) | (roots.imag < 0)] = 0
            terms = sign * np.where(roots.imag > 0, 2, 1) * roots ** (_STORED_TERMS + 1)
            slow.append(np.stack([roots, terms], axis=2))
        joined = np.concatenate(slow, axis=1)
        slow_first = np.argsort(joined[:, :, :1] == 0, axis=1, kind="stable")
        joined = np.ascontiguousarray(np.take_along_axis(joined, slow_first, axis=1))
        joined.flags.writeable = False
        return cls.unchecked(heads, joined, _tail_sq_norms(joined))


def cepstral_chords(a: Cepstra, b: Cepstra, rows: Ints, columns: Ints) -> Floats:
    return _chords(a.heads, a.slow, a.tails, b.heads, b.slow, b.tails, rows, columns)


@fast_kernel
def _add_cepstra(lags: Floats, sign: float, heads: Floats) -> None:
    """Newton's identities give the sums of the roots' powers, without finding the roots."""
    count, order = lags.shape
    terms, lanes = heads.shape[1], 32
    phi, sums = np.zeros((order, lanes)), np.zeros((terms, lanes))
    for first in range(0, count, lanes):
        width = min(lanes, count - first)
        for lane in range(width):
            for i in range(order):
                phi[i, lane] = lags[first + lane, i]
        for k in range(1, terms):
            for lane in range(lanes):
                sums[k, lane] = k * phi[k - 1, lane] if k <= order else 0.0
            for i in range(min(order, k - 1)):
                for lane in range(lanes):
                    total = sums[k, lane] + phi[i, lane] * sums[k - 1 - i, lane]
                    # Subnormal numbers would be a hundred times slower to work with.
                    sums[k, lane] = total if abs(total) > 1e-100 else 0.0
        for lane in range(width):
            for k in range(1, terms):
                heads[first + lane, k] += sign * sums[k, lane] / k


@fast_kernel
def _tail_product(own: Complexes, other: Complexes) -> float:
    """Σ c_k c'_k over the terms not stored."""
    total = 0.0
    for i in range(len(own)):
        if own[i, 0] == 0:
            break
        for j in range(len(other)):
            root, term = other[j, 0], other[j, 1]
            if root == 0:
                break
            if abs((own[i, 1] * term).real) + abs((own[i, 1] * term).imag) < 1e-14:
                continue
            for _ in range(2):
                ratio, first = own[i, 0] * root, own[i, 1] * term
                for node in range(len(_DECAYS)):
                    real, imag = 1 - ratio.real * _DECAYS[node], ratio.imag * _DECAYS[node]
                    share = first.real * real - first.imag * imag
                    total += _WEIGHTS[node] * share / (real * real + imag * imag)
                root, term = root.conjugate(), term.conjugate()
    return total / 2


@fast_kernel
def _tail_sq_norms(slow: Complexes) -> Floats:
    sq_norms = np.empty(len(slow))
    for i in range(len(slow)):
        sq_norms[i] = _tail_product(slow[i], slow[i])
    return sq_norms


@fast_kernel
def _chords(
    heads: Floats,
    slow: Complexes,
    tails: Floats,
    other_heads: Floats,
    other_slow: Complexes,
    other_tails: Floats,
    rows: Ints,
    columns: Ints,
) -> Floats:
    chords = np.empty(len(rows))
    for pair in range(len(rows)):
        i, j, total = rows[pair], columns[pair], 0.0
        for k in range(heads.shape[1]):
            total += (heads[i, k] - other_heads[j, k]) ** 2
        both = tails[i] + other_tails[j]
        if total > 0 and both > 0:
            tail = both - 2 * _tail_product(slow[i], other_slow[j])
            # Less than this is the rounding of the subtraction.
            total += tail if tail > 1e-14 * both else 0.0
        chords[pair] = np.sqrt(total)
    return chords
