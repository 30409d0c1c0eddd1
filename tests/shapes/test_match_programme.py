"""The pruned, vectorised programme against a dense one that tries every start."""

import numpy as np
import pytest

from pullback.core.compiled.simd import WIDTH
from pullback.shapes.matching.blocks import FEATURES, STEPS
from pullback.shapes.matching.layout import load_ring, load_target, new_programme
from pullback.shapes.matching.programme import best_path


def wobbly_ring(rng, count, centre):
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False) + rng.uniform(0, 7)
    radii = 1 + sum(0.2 * rng.random() * np.cos(k * angles + rng.uniform(0, 7)) for k in (2, 3, 5))
    points = centre + radii * np.exp(1j * angles)
    return np.column_stack([points.real, points.imag, rng.normal(0, 0.2, (count, FEATURES - 2))])


def step_costs(source, target, rings, costs, pins, closed):
    """For each source sample, the cost from every state to every state; the last is vanished."""
    pull, jump, vanish = costs
    ring = np.searchsorted(rings, np.arange(len(target)), side="right") - 1
    ahead = np.arange(len(target)) - np.arange(len(target))[:, None]
    if closed:
        ahead %= np.diff(rings)[ring]
    allowed = (ring == ring[:, None]) & (ahead >= 0) & (ahead < STEPS)
    chords = target[:, :2] - target[:, None, :2]
    for i, sample in enumerate(source):
        edge = sample[:2] - source[i - 1, :2] if closed or i else 0
        matrix = np.full((len(target) + 1,) * 2, jump / 2)
        moving = np.where(allowed, ((chords - edge) ** 2).sum(axis=2), np.inf)
        matrix[:-1, :-1], matrix[-1, -1] = np.minimum(moving, jump), 0
        matrix += np.append(pull * ((target - sample) ** 2).sum(axis=1), vanish)
        if i in pins:
            matrix[:, np.arange(len(matrix)) != pins[i]] = np.inf
        yield matrix


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("seed", range(40))
def test_the_path_is_the_cheapest_of_all(seed, closed):
    rng = np.random.default_rng(seed)
    counts = WIDTH * rng.integers(1, 4, rng.integers(1, 3))
    rings = np.concatenate([[0], np.cumsum(counts)])
    target = np.concatenate([wobbly_ring(rng, n, rng.normal(0, 0.6)) for n in counts])
    source = wobbly_ring(rng, rng.integers(4, 28), rng.normal(0, 0.3))
    # From supple and brittle, where most is pruned, to stiff, where paths do not merge.
    costs = 10 ** rng.uniform([-3, -1.5, -1.5], [0, 1, 0])
    pins = {rng.integers(len(source)): rng.integers(len(target)) for _ in range(seed % 4 // 2 * 2)}

    blocks, scales = len(target) // WIDTH, np.ones(FEATURES)
    programme = new_programme(blocks, len(source))
    programme.table[:] = -1e30  # A read of a cell that was never written would win.
    features = np.ascontiguousarray(target.T, np.float32)
    load_target(programme, features, rings, closed, blocks, scales)
    load_ring(programme, source, closed, scales)
    programme.costs[:] = costs
    for sample, state in pins.items():
        programme.pins[sample + 1] = state
    path, steps = np.empty((2, len(source) + 1), np.int64)
    found = best_path(programme, len(source), closed, path, steps)

    matrices = list(step_costs(source, target, rings, costs, pins, closed))
    totals = matrices[0]
    for matrix in matrices[1:]:
        totals = (totals[:, :, None] + matrix).min(axis=1)
    walked = sum(matrix[path[i], path[i + 1]] for i, matrix in enumerate(matrices))
    if closed:
        assert path[0] == path[-1]
        least = totals.diagonal().min()
    else:
        ends = np.full(len(totals), costs[1] / 2)
        ends[[*(rings[1:] - 1), -1]] = 0
        least, walked = (totals[[*rings[:-1], -1]] + ends).min(), walked + ends[path[-1]]
    assert found == pytest.approx(least, rel=2e-4)
    assert walked == pytest.approx(least, rel=2e-4)
