"""How well short snippets of the training recordings match anywhere in a recording.

A model of a whole recording averages over time, and so hardly sees a waveform that occurs once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.core.compiled.simd import WIDTH, broadcast, clip, load, sqrt, store, where
from pullback.core.sampling import golden_steps
from pullback.dynamics.bank.layout import Block
from pullback.dynamics.bank.signals import Signals
from pullback.dynamics.bank.views import SLOPE
from pullback.dynamics.bank.yule_walker_kernels import filtered

_TAPS = 9
# Snippets are matched in sets that fill two vectors.
_SET = 2 * WIDTH
_SETS_PER_OCTAVE = 2
# Past this many, a smoothed recording is searched only at every lag.
_MANY_PLACES = 512
# A stretch much fainter than the snippets matches none of them, whatever its shape.
_FAINT = 0.02
# Keeps the root from magnifying the rounding of a perfect match.
_NOISE = 1e-3


@dataclass(frozen=True, eq=False)
class Snippets:
    """For each snippet and its negative, the distance to the stretch that correlates best."""

    #: 0 for snippets of the samples, 1 for those of their slopes.
    differences: int
    #: (sets,) each: where a set is looked for, and what is added to a stretch's squared length.
    octaves: Ints
    channels: Ints
    floors: Floats
    #: (sets, taps, snippets), each with mean 0 and length 1.
    shapes: Floats

    @classmethod
    def for_sample(cls, pyramid: Sequence[Signals], channels: Ints, differences: int) -> Self:
        """Cut from `channels` in turn, so that the cost does not grow with their number."""
        middle = np.argsort(pyramid[0].lengths)[len(pyramid[0].lengths) // 2]
        fits = [each.lengths[middle] > _TAPS * each.spacing for each in pyramid]
        octaves = np.repeat(np.arange(max(sum(fits), 1)), _SETS_PER_OCTAVE)
        turns = golden_steps(2 * np.arange(len(octaves)) + differences)
        channels = channels[(turns * len(channels)).astype(int)]
        draws = np.random.default_rng(differences).random((len(octaves), 2, _SET))
        stretches = np.empty((len(octaves), _TAPS + differences, _SET), np.float32)
        for stretch, octave, channel, draw in zip(stretches, octaves, channels, draws, strict=True):
            signals = pyramid[int(octave)]
            lags = signals.spacing * np.arange(_TAPS + differences)[:, None]
            case = (draw[0] * len(signals.lengths)).astype(int)
            start = (draw[1] * np.maximum(signals.lengths[case] - lags[-1], 1)).astype(int)
            stretch[:] = signals.values[case, channel, start + lags]
        shapes = np.diff(stretches, differences, axis=1)
        shapes -= shapes.mean(axis=1, keepdims=True)
        sq_lengths = np.square(shapes).sum(axis=1, keepdims=True)
        floors = _FAINT * sq_lengths.mean(axis=(1, 2)) + 1e-8
        return cls(differences, octaves, channels, floors, shapes / np.sqrt(sq_lengths + 1e-8))

    def block(self) -> Block:
        family = "slope snippets" if self.differences else "snippets"
        return Block(family, self.channels, 2 * _SET, self.octaves)

    def features(self, pyramid: Sequence[Signals], trust: Floats) -> Floats:
        out = np.empty((len(trust), len(self.shapes) * 2 * _SET), np.float32)
        # A shape's mean is 0, so its product with a stretch is one with the steps, a term shorter.
        weights = -self.shapes.cumsum(axis=1)
        work = np.empty((2, pyramid[0].values.shape[2]), np.float32)
        for number, octave in enumerate(self.octaves):
            signals = pyramid[octave]
            _match(
                signals.values,
                signals.lengths,
                signals.spacing,
                self.channels[number],
                SLOPE + self.differences,
                weights[number],
                self.floors[number],
                work,
                out,
                number * 2 * _SET,
            )
        return out


@fast_kernel
def _match(
    values: Floats,
    lengths: Ints,
    spacing: int,
    channel: int,
    kind: int,
    weights: Floats,
    floor: float,
    work: Floats,
    out: Floats,
    column: int,
) -> None:
    """Correlate one set with every stretch: norms with time across the lanes, then snippets."""
    steps, gains, zero = work[0], work[1], broadcast(np.float32(0))
    span = (_TAPS - 2) * spacing
    for case in range(len(values)):
        row = (case * values.shape[1] + channel) * values.shape[2]
        places = max(lengths[case] - span - kind * spacing, 1)
        for t in range(0, places + span + WIDTH, WIDTH):
            store(steps, t, filtered(values, row + t, spacing, kind))
        for t in range(0, places, WIDTH):
            change = total = sq_total = zero
            for tap in range(_TAPS - 1):
                change += load(steps, t + tap * spacing)
                total += change
                sq_total += change * change
            store(gains, t, 1 / sqrt(sq_total - total * total * np.float32(1 / _TAPS) + floor))
        best_low = best_high = zero - 1
        worst_low = worst_high = zero + 1
        for t in range(0, places, spacing if places > _MANY_PLACES else 1):
            low = high = zero
            for tap in range(_TAPS - 1):
                step = steps[np.uint64(t + tap * spacing)]
                low += load(weights, tap * _SET) * step
                high += load(weights, tap * _SET + WIDTH) * step
            low, high = low * gains[np.uint64(t)], high * gains[np.uint64(t)]
            best_low = where(low > best_low, low, best_low)
            best_high = where(high > best_high, high, best_high)
            worst_low = where(low < worst_low, low, worst_low)
            worst_high = where(high < worst_high, high, worst_high)
        store(out, (case, column + 2 * WIDTH), sqrt(clip(1 + worst_low, 0, 2) + _NOISE))
        store(out, (case, column + 3 * WIDTH), sqrt(clip(1 + worst_high, 0, 2) + _NOISE))
        store(out, (case, column), sqrt(clip(1 - best_low, 0, 2) + _NOISE))
        store(out, (case, column + WIDTH), sqrt(clip(1 - best_high, 0, 2) + _NOISE))
