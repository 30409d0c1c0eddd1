"""Wild samples, gaps and dead channels: finding them, and how far a channel can be trusted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pullback.core.arrays import Bools, Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.core.sampling import evenly

# Up to this many steps of a recording, and one in a thousand more, may be those of wild samples.
_WILD_STEPS = 6
# A wild sample stands out by this many times the largest of the recording's other steps.
_WILD_RATIO = 4
# Lone spikes that most training cases have are signal, up to this many times the other steps.
_MAX_SPIKE_RATIO = 20
_CASES_FOR_STEPS = 64
# A flat channel is dead if it moves in at least this share of the training cases.
_MIN_MOTION = 0.9
# A channel with less than this share of the best one's samples is better guessed than read.
_MIN_TRUST = 0.4


class Repaired(NamedTuple):
    """A batch with no missing or wild sample."""

    block: Floats
    lengths: Ints
    #: (cases, channels): the share of the samples that were recorded, or are well estimated.
    coverage: Floats
    #: (cases, channels): whether the samples are not all the same.
    moves: Bools


@dataclass(frozen=True, eq=False)
class ChannelProfile:
    """What is usual for each channel in training. All fields are (channels,)."""

    #: No sample that stands out by less is wild.
    max_step: Floats
    #: The mean share of its samples that a case has, if it has any.
    coverage: Floats
    #: The share of the cases in which it moves.
    motion: Floats
    #: The share of the cases in which it moves, or rests at an unusual level.
    activity: Floats

    def trust(self, batch: Repaired) -> Floats:
        """From 0 to 1, as (cases, channels): how much of the usual each channel knows."""
        trust = np.minimum(batch.coverage / self.coverage, 1)
        trust[~batch.moves & (self.motion >= _MIN_MOTION)] = 0
        best = (trust * (batch.moves & (self.motion > 0))).max(axis=1, keepdims=True)
        trust[trust < _MIN_TRUST * best] = 0
        # With no usable channel, a case must lie far from the others and not at their centre.
        return np.divide(trust, best, np.ones_like(trust), where=best > 0).clip(max=1)


def max_steps(block: Floats) -> Floats:
    """For each channel of the training cases, the least that a wild sample stands out by."""
    sample = block[evenly(np.arange(len(block)), _CASES_FOR_STEPS)]
    largest, ordinary = np.quantile(_steps(sample), 0.9, axis=1)
    # Where there is nothing but spikes, they are the signal.
    return np.minimum(2 * largest, np.where(ordinary > 0, _MAX_SPIKE_RATIO * ordinary, np.inf))


def repaired(block: Floats, lengths: Ints, max_step: Floats) -> Repaired:
    """`block` with its wild samples taken as missing, and the missing ones filled or cut out."""
    suspect, moves = np.empty((2, *block.shape[:2]), dtype=bool)
    _survey(block, lengths, max_step, suspect, moves)
    batch = Repaired(block, lengths, np.ones(moves.shape), moves)
    for case in np.flatnonzero(suspect.any(axis=1)):
        samples = block[case, :, : lengths[case]]
        floors = np.maximum(max_step, _WILD_RATIO * _steps(samples)[1])
        if (abs(np.diff(samples)) <= floors[:, None]).all() and not np.isnan(samples[:, 0]).any():
            continue
        # Imported here because few recordings need SciPy's solvers or the AR kernels.
        from pullback.dynamics.bank.gaps import made_whole, off_median

        samples = samples.copy()
        for channel in np.flatnonzero(suspect[case]):
            samples[channel, off_median(samples[channel]) > floors[channel]] = np.nan
        if batch.block is block:
            batch = batch._replace(block=block.copy(), lengths=lengths.copy())
        whole, batch.coverage[case] = made_whole(samples)
        batch.lengths[case], moves[case] = whole.shape[1], np.ptp(whole, axis=1) > 0
        batch.block[case] = np.nan
        batch.block[case, :, : whole.shape[1]] = whole
    batch.block.flags.writeable = False
    return batch


def _steps(samples: Floats) -> Floats:
    """Along the last axis: the largest step, and the largest that no wild sample explains."""
    steps = np.fmax(abs(np.diff(samples, prepend=samples[..., :1])), 0)
    steps.sort()
    count = steps.shape[-1]
    return np.stack([steps[..., -1], steps[..., -1 - min(_WILD_STEPS + count // 1000, count // 4)]])


@fast_kernel
def _survey(block: Floats, lengths: Ints, max_step: Floats, suspect: Bools, moves: Bools) -> None:
    """Which rows have a NaN or a step above `max_step`, and which have any step."""
    for case in range(len(block)):
        for channel in range(block.shape[1]):
            row, limit = block[case, channel], max_step[channel]
            usual, level = np.int64(row[0] == row[0]), 1
            for t in range(lengths[case] - 1):
                step = abs(row[np.uint64(t + 1)] - row[t])
                usual += step <= limit
                level += step == 0
            suspect[case, channel] = usual < lengths[case]
            moves[case, channel] = level < lengths[case]
