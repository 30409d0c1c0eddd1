"""Yule-Walker kernels. Sums run with time across the lanes, and the rest with 16 models."""

from typing import Any

import numpy as np

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel, kernel
from pullback.core.compiled.simd import (
    WIDTH,
    Lanes,
    broadcast,
    clip,
    evens,
    first,
    lane_sum,
    load,
    log,
    odds,
    sqrt,
    store,
    where,
)
from pullback.dynamics.bank.views import BEND, LEVEL, PLAIN, ROOT, SIGN

# A sign saturates only past the rounding of the samples, so that ties stay ties in any units.
_SIGN_GAIN = 1e3
_ZERO = np.float32(0)


@fast_kernel
def filtered(values: Floats, at: int, spacing: int, kind: int) -> Lanes:
    """Sixteen samples, first differences or second differences."""
    here = load(values, at)
    if kind == LEVEL:
        return here
    ahead = load(values, at + spacing)
    if kind == BEND:
        return (load(values, at + 2 * spacing) - ahead) - (ahead - here)
    return ahead - here


@fast_kernel
def _observe(
    values: Floats, at: int, count: int, spacing: int, kind: int, curve: int, rows: Floats, to: int
) -> float:
    """Write an observable about its mean, which is returned."""
    running = broadcast(_ZERO)
    for t in range(0, count, WIDTH):
        value = filtered(values, at + t, spacing, kind)
        if curve == ROOT:
            value = sqrt(abs(value))
        elif curve == SIGN:
            value = clip(value * _SIGN_GAIN, -1, 1)
        store(rows, to + t, value)
        running += where(first(count - t), value, 0)
    mean = lane_sum(running) / np.float32(count)
    for t in range(0, count, WIDTH):
        store(rows, to + t, where(first(count - t), load(rows, to + t) - mean, 0))
    return mean


@fast_kernel
def _add_products(sums: Any, u: Any, v: Any) -> Any:
    return sums[0] + u * v[0], sums[1] + u * v[1], sums[2] + u * v[2], sums[3] + u * v[3]


@fast_kernel
def _gather(sums: Any) -> Lanes:
    """Four values side by side, each summed down to four lanes."""
    low = evens(sums[0], sums[1]) + odds(sums[0], sums[1])
    high = evens(sums[2], sums[3]) + odds(sums[2], sums[3])
    return evens(low, high) + odds(low, high)


@fast_kernel
def _tile_sums(rows: Floats, tiles: Ints, tile: int, count: int) -> Any:
    """The sixteen inner products of a tile's first four sequences with its last four."""
    u0, u1, u2, u3 = tiles[tile, 0], tiles[tile, 1], tiles[tile, 2], tiles[tile, 3]
    v0, v1, v2, v3 = tiles[tile, 4], tiles[tile, 5], tiles[tile, 6], tiles[tile, 7]
    a = b = c = d = (broadcast(_ZERO), broadcast(_ZERO), broadcast(_ZERO), broadcast(_ZERO))
    for t in range(0, count, WIDTH):
        v = load(rows, v0 + t), load(rows, v1 + t), load(rows, v2 + t), load(rows, v3 + t)
        a = _add_products(a, load(rows, u0 + t), v)
        b = _add_products(b, load(rows, u1 + t), v)
        c = _add_products(c, load(rows, u2 + t), v)
        d = _add_products(d, load(rows, u3 + t), v)
    return _gather((_gather(a), _gather(b), _gather(c), _gather(d)))


@fast_kernel
def _factor(
    moments: Floats, entries: Ints, floors: Floats, ridge: float, factor: Floats, features: Floats
) -> None:
    """Turn sixteen models' moments into their features, by one Cholesky factorisation each."""
    k, size = len(floors), len(entries)
    past = size - k
    for lane in range(WIDTH):
        for a in range(k):
            features[a, lane] = moments[lane, moments.shape[1] - k + a]
    # Until the end, the place of the log standard deviations holds their reciprocals.
    for a in range(k):
        for lane in range(WIDTH):
            features[k + a, lane] = moments[lane, entries[a, a]] + floors[a]
        store(features, (k + a) * WIDTH, 1 / sqrt(load(features, (k + a) * WIDTH)))
    written = 3 * k
    for i in range(size):
        row, pivot = i * size * WIDTH, broadcast(np.float32(1 + ridge))
        for j in range(i):
            entry = np.uint64(entries[i, j])
            for lane in range(WIDTH):
                factor[np.uint64(row + j * WIDTH + lane)] = moments[lane, entry]
        unit, b = load(features, (k + i % k) * WIDTH), 0
        for j in range(i):
            value = load(factor, row + j * WIDTH) * unit * load(features, (k + b) * WIDTH)
            b = b + 1 if b + 1 < k else 0
            other = j * size * WIDTH
            for m in range(0, j * WIDTH, WIDTH):
                value -= load(factor, row + m) * load(factor, other + m)
            # The diagonal holds reciprocals. The clamp keeps rounding from growing without bound.
            value *= load(factor, other + j * WIDTH)
            value = clip(value, -1, 1)
            store(factor, row + j * WIDTH, value)
            pivot -= value * value
            if i >= past:
                store(features, written * WIDTH, value)
                written += 1
        root = sqrt(clip(pivot, ridge, 2))
        store(factor, row + i * WIDTH, 1 / root)
        if i >= past:
            store(features, (2 * k + i - past) * WIDTH, root)
    for a in range(k, 3 * k):
        sign = -1 if a < 2 * k else 1
        store(features, a * WIDTH, sign * log(load(features, a * WIDTH)))


@kernel
def model_features(
    values: Floats,
    offsets: Floats,
    lengths: Ints,
    spacing: int,
    groups: Ints,
    parts: int,
    observables: Ints,
    floors: Floats,
    ridge: float,
    tiles: Ints,
    lead: int,
    entries: Ints,
    margin: int,
    rows: Floats,
    moments: Floats,
    factor: Floats,
    features: Floats,
    out: Floats,
    column: int,
) -> None:
    """Fit every (case, group, part). `rows`, `moments`, `factor` and `features` are work space."""
    k, stride = rows.shape
    per_case = len(groups) * parts
    models = len(values) * per_case
    for batch in range(0, models, WIDTH):
        filled = min(WIDTH, models - batch)
        for lane in range(filled):
            case, place = divmod(batch + lane, per_case)
            group, part = divmod(place, parts)
            length = lengths[case]
            start = length * part // parts
            count = (length * (part + 1) + parts - 1) // parts - start
            whole = (count + WIDTH - 1) // WIDTH * WIDTH
            for a in range(k):
                member, observable = divmod(a, len(observables))
                channel = groups[group] + member
                kind, curve = observables[observable, 0], observables[observable, 1]
                at = (case * values.shape[1] + channel) * values.shape[2] + start
                to = a * stride + margin
                mean = _observe(values, at, count, spacing, kind, curve, rows, to)
                for t in range(whole, whole + lead, WIDTH):
                    store(rows, to + t, broadcast(_ZERO))
                if kind == LEVEL and curve == PLAIN:
                    mean += offsets[case, channel]
                moments[lane, moments.shape[1] - k + a] = mean
            for tile in range(len(tiles)):
                sums = _tile_sums(rows, tiles, tile, count)
                store(moments, lane * moments.shape[1] + tile * WIDTH, sums * (1 / count))
        _factor(moments, entries, floors, ridge, factor, features)
        for lane in range(filled):
            case, place = divmod(batch + lane, per_case)
            to = np.uint64(column + place * len(features))
            for coordinate in range(np.uint64(len(features))):
                out[np.uint64(case), to + coordinate] = features[coordinate, lane]
