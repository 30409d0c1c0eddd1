"""Which stretches of a recording look alike: a graph of nearest neighbours between its windows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import fast_kernel
from pullback.core.parallel import spans
from pullback.core.sampling import evenly

#: Time is cut into this many cells, and links are counted between cells.
CELLS = 256
_LINK_WEIGHTS = np.array([1, 1 / 2, 1 / 3], np.float32)
_QUANTILES = np.array([0.03, 0.15, 0.35, 0.5, 0.65, 0.85, 0.97])
_MAX_CANDIDATES = 6000
_MAX_SHAPE_CHANNELS = 4
#: (features, the window's centre, its width) of each window, in one way of looking at them.
View = tuple[Floats, Ints, float]


class Graph(NamedTuple):
    #: (cells, cells): the links that were found, and those that chance would give.
    found: Floats
    chance: Floats
    #: A typical window, in cells.
    width: float


def link_graphs(samples: NDArray[Any]) -> tuple[Graph, Graph | None]:
    """The links by all views of (channels, times), and those by statistics alone, if it has any.

    Windows of many widths are each linked to their nearest neighbours that do not overlap them.
    """
    rng, total = np.random.default_rng(0), samples.shape[1]
    x = np.array([_standardised(channel, rng) for channel in samples])
    by_statistics = [_linked(*view, total) for view in _statistics(x, rng)]
    by_shape = [_linked(*view, total) for view in _shapes(x)]
    return _pooled(by_statistics + by_shape), _pooled(by_statistics) if by_statistics else None


def _linked(features: Floats, centres: Ints, width: float, total: int) -> Graph:
    asked = evenly(np.arange(len(centres)), int(np.clip(3 * total // width, 256, 1024)))
    nearest = _neighbors(features, asked, centres.searchsorted(centres[0] + width))
    count = min(CELLS, total // 2)
    rows, columns = centres[asked] * count // total, centres[nearest] * count // total
    found, cells = np.zeros((count, count), np.float32), np.arange(count, dtype=np.float32)
    np.add.at(found, (rows[:, None], columns), _LINK_WEIGHTS / len(asked))
    width = float(width * count / total)
    allowed = np.clip(abs(cells[:, None] - cells) - (width - 0.5), 0, 1)
    allowed *= np.minimum(cells, cells[::-1]) + 0.5 > width / 2
    return Graph(found, allowed * (found.sum(axis=1) / allowed.sum(axis=1))[:, None], width)


def _pooled(graphs: list[Graph]) -> Graph:
    found, chance, widths = map(np.array, zip(*graphs, strict=True))
    # Narrow windows give more independent links.
    weights = (widths**-0.3 / np.sum(widths**-0.3)).astype(np.float32)
    width = float(np.exp(weights @ np.log(widths)))
    return Graph(np.tensordot(weights, found, 1), np.tensordot(weights, chance, 1), width)


def _standardised(channel: NDArray[Any], rng: np.random.Generator) -> Floats:
    x = channel.astype(float)
    lost = np.isnan(x)
    if lost.any():
        known = np.flatnonzero(~lost)
        x = np.interp(np.arange(len(x)), known, x[known]) if len(known) else np.zeros(len(x))
    low, centre, high = np.quantile(x[:: len(x) // 4096 + 1], [0.02, 0.5, 0.98])
    x = ((x - centre) / ((high - low) / 4 or x.std() or 1)).clip(-100, 100).astype(np.float32)
    # Dither breaks ties, which would otherwise all go to the earliest window.
    return x + 1e-2 * rng.random(len(x), np.float32)


def _neighbors(features: Floats, asked: Ints, overlap: int) -> Ints:
    nearest = np.empty((len(asked), len(_LINK_WEIGHTS)), np.int64)
    half_norms, columns = np.vecdot(features, features) / 2, np.ascontiguousarray(features.T)
    for rows in spans(len(asked), 64):
        _nearest(features[asked[rows]] @ columns, half_norms, asked[rows], overlap, nearest[rows])
    return nearest


def _shapes(x: Floats) -> Iterator[View]:
    """Windows as they are, and the directions of their slopes: for patterns that repeat."""
    total = x.shape[1]
    if len(x) > _MAX_SHAPE_CHANNELS:
        x = np.linalg.eigh(x @ x.T)[1][:, -_MAX_SHAPE_CHANNELS:].T @ x
    sums = x.cumsum(axis=1, dtype=float)
    widest = min(total // 10, max(256, total // 64)).bit_length()
    for width in 1 << np.arange(max(widest - 6, min(widest - 2, 3), 2), max(widest, 3)):
        pooled = max(width // 24, 1)
        smooth = ((sums[:, pooled:] - sums[:, :-pooled]) / pooled).astype(np.float32)
        stride = max(pooled // 2, -(-total // _MAX_CANDIDATES))
        windows = sliding_window_view(smooth, width - pooled + 1, axis=1)[:, ::stride, ::pooled]
        centres = np.arange(windows.shape[1]) * stride + width // 2
        yield np.hstack(list(windows)), centres, width
        slopes = np.diff(windows)
        slopes = np.hstack(list(slopes - slopes.mean(axis=2, keepdims=True)))
        yield slopes / (np.sqrt(np.vecdot(slopes, slopes)) + 1e-20)[:, None], centres, width


def _statistics(x: Floats, rng: np.random.Generator) -> Iterator[View]:
    """How often random filters pass thresholds in each window: for noise of any kind."""
    total = x.shape[1]
    channels, offsets, weights = _filters(len(x), total, rng)
    margin = offsets.max()
    x = np.pad(x, ((0, 0), (margin, margin)), "reflect")
    some = rng.integers(total, size=512) + margin
    responses = np.sort(weights[:, None] @ x[channels[..., None], offsets[..., None] + some])
    thresholds = responses[:, 0].take((512 * _QUANTILES).astype(int), axis=1)
    edges = np.linspace(0, total, min(total, 2 * CELLS) + 1).astype(np.int64)
    counts = np.zeros((len(edges), *thresholds.shape))
    _count_above(x, channels, offsets + margin, weights, thresholds, edges, counts)
    for blocks in 1 << np.arange(6):
        width = blocks * total / (len(edges) - 1)
        if not 6 <= width <= total / 10:
            continue
        passed = counts[:, offsets[:, -1] <= width].reshape(len(counts), -1)
        shares = (passed[blocks:] - passed[:-blocks]) / (edges[blocks:] - edges[:-blocks])[:, None]
        shares = (shares - shares.mean(axis=0)).astype(np.float32)
        shares /= np.sqrt(np.mean(shares**2, axis=0)) + 1e-6
        # What adjacent windows agree on is no noise.
        steadiness = np.mean(shares[blocks:] * shares[:-blocks], axis=0).clip(0, 1)
        centres = (edges[blocks:] + edges[:-blocks]) // 2
        # The filters see a little past a window.
        yield shares * np.sqrt(steadiness + 0.1), centres, 1.3 * width


def _filters(channels: int, total: int, rng: np.random.Generator) -> tuple[Ints, Ints, Floats]:
    """(filters, 9 taps) each: the channel that a tap reads, how far away, and its weight."""
    longest = max(total // 64, 2)
    spacings = np.unique(np.geomspace(1, longest, min(7, longest.bit_length())).round().astype(int))
    weights = rng.normal(size=(len(spacings), max(12 // channels, 4), channels, 9))
    weights -= weights.mean(axis=3, keepdims=True)
    weights[:, 0], weights[:, 1] = [0, 0, 0, 1, -1, 0, 0, 0, 0], [0, 0, 0, 1, -2, 1, 0, 0, 0]
    weights[0, 2] = np.arange(9) == 4
    read = np.zeros(weights.shape, np.int64) + np.arange(channels)[:, None]
    offsets = np.zeros(weights.shape, np.int64) + np.arange(-4, 5) * spacings[:, None, None, None]
    if channels > 1:
        # The last filter adds the slopes of two channels, and so sees how they are coupled.
        weights[:, -1] = [0, 0, 1, -1, 1, -1, 0, 0, 0]
        offsets[:, -1, :, 2:4] = offsets[:, -1, :, 4:6]
        read[:, -1, :, 2:4] += rng.integers(1, channels, (len(spacings), channels, 1))
    return (
        (read % channels).reshape(-1, 9),
        offsets.reshape(-1, 9),
        weights.reshape(-1, 9).astype("f"),
    )


@fast_kernel
def _count_above(
    x: Floats,
    channels: Ints,
    offsets: Ints,
    weights: Floats,
    thresholds: Floats,
    edges: Ints,
    counts: Floats,
) -> None:
    """Write how many responses before each of `edges` exceed each threshold."""
    response = np.empty(edges[1] + 1, np.float32)
    for block in range(len(edges) - 1):
        size = edges[block + 1] - edges[block]
        for each in range(len(weights)):
            response[:] = 0
            for tap in range(weights.shape[1]):
                weight, row = (
                    weights[each, tap],
                    x[channels[each, tap], edges[block] + offsets[each, tap] :],
                )
                for at in range(size if weight else 0):
                    response[at] += weight * row[at]
            for level in range(thresholds.shape[1]):
                passed, threshold = 0, thresholds[each, level]
                for at in range(size):
                    passed += response[at] > threshold
                counts[block + 1, each, level] = counts[block, each, level] + passed


@fast_kernel
def _nearest(products: Floats, half_norms: Floats, own: Ints, overlap: int, nearest: Ints) -> None:
    """Write each row's nearest columns, apart from its `own` and from each other."""
    # Floats that are not negative sort as integers do, whose least is found with vectors.
    bits = products.view(np.int32)
    for row in range(len(products)):
        costs, keys = products[row], bits[row]
        for at in range(len(costs)):
            costs[at] = abs(half_norms[at] + half_norms[own[row]] - costs[at])
        costs[max(own[row] - overlap + 1, 0) : own[row] + overlap] = np.inf
        for rank in range(nearest.shape[1]):
            min_key = np.int64(np.iinfo(np.int64).max)
            for at in range(len(keys)):
                min_key = min(min_key, (np.int64(keys[at]) << 32) + at)
            best = nearest[row, rank] = min_key & 0xFFFFFFFF
            costs[max(best - overlap // 3, 0) : best + overlap // 3 + 1] = np.inf
