"""Samples of cases that need no random numbers."""

import numpy as np

from pullback.core.arrays import Floats, Ints


def golden_steps(numbers: Ints) -> Floats:
    """Points of [0, 1) whose every beginning is evenly spread, and in step with no period."""
    return numbers * 0.6180339887 % 1


def evenly(ordered: Ints, count: int) -> Ints:
    """At most `count` of `ordered`, evenly spaced."""
    if len(ordered) <= count:
        return ordered
    return ordered[((np.arange(count) + 0.5) * len(ordered) / count).astype(np.int64)]


def evenly_by_class(ordered: Ints, codes: Ints, count: int) -> Ints:
    """At most `count` of `ordered`, spread through each class, and alike for all classes."""
    if len(ordered) <= count:
        return ordered
    ordered = ordered[np.argsort(codes[ordered], kind="stable")]
    sizes = np.bincount(codes[ordered])
    rank = np.arange(len(ordered)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    shuffled = np.lexsort((golden_steps(rank), codes[ordered]))
    return ordered[np.sort(shuffled[np.argsort(rank, kind="stable")[:count]])]
