"""The shortest path between two models, for any model class that can state its metric.

A path is a piecewise polynomial in time, held as its velocities at the nodes of a grid. Its energy
∫ vᵀGv dt is minimised by L-BFGS, preconditioned with the inverse metric at each node. The grid is
then refined until the length stops changing. Every step lowers the energy and keeps all nodes
stable, so the search cannot diverge as shooting and collocation do.

These functions are written once and run in two ways: compiled, inside a kernel, for AR and VAR
models, and as plain Python for the classes whose metric is NumPy code.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import kernel, subroutine
from pullback.core.parallel import spans
from pullback.dynamics.distances.fisher import ar_kernels, var_kernels, var_preconditioner
from pullback.dynamics.distances.fisher.node_algebra import (
    add_product,
    add_scaled,
    inner,
    remove_mean,
    row_sum,
    weigh,
)
from pullback.dynamics.distances.fisher.quadrature import Grid

_MEMORY = 8
_STEPS_PER_PRECONDITIONER = 3


# The solver asks these four things of a space.
def _lagrangian(
    space: Any, position: Floats, velocity: Floats
) -> tuple[Floats, Floats, Floats, Any]:
    return space.lagrangian(position, velocity)


def _preconditioner(space: Any, metric: Any, weights: Floats) -> Any:
    return space.preconditioner(metric, weights)


def _precondition(space: Any, state: Any, gradient: Floats) -> Floats:
    return space.precondition(state, gradient)


def _detour(space: Any, start: Floats, end: Floats, progress: Floats, radius: Floats) -> Floats:
    return space.detour(start, end, progress, radius)


def _compile_as(asked: Any, for_ar: Any, for_var: Any) -> None:
    """In compiled code the space is None for one-channel AR, and the number of channels for VAR."""
    options: Any = {"no_cfunc_wrapper": True}
    register = overload(asked, strict=False, jit_options=options)
    register(lambda *kinds: for_ar if kinds[0] == types.none else for_var)


_compile_as(_lagrangian, lambda _, q, v: ar_kernels.lagrangian(q, v), var_kernels.lagrangian)
_compile_as(
    _preconditioner,
    lambda _, q, w: ar_kernels.preconditioner(q, w),
    var_preconditioner.preconditioner,
)
_compile_as(
    _precondition, lambda _, s, g: ar_kernels.precondition(s, g), var_preconditioner.precondition
)
_compile_as(_detour, lambda _, a, b, t, r: ar_kernels.detour(a, b, t, r), var_kernels.detour)


class _Line(NamedTuple):
    """The straight line between the ends, from which a path departs by its `bend`."""

    grid: Grid
    position: Floats
    velocity: Floats


class _Path(NamedTuple):
    """A path, as fields (coordinates, nodes). Its energy is NaN if a node is unstable."""

    #: The velocities less the straight line's.
    bend: Floats
    #: What the space needs for its preconditioner.
    metric: Any
    energy: float
    #: The gradient of the energy with respect to `bend`.
    gradient: Floats


@subroutine
def _straight_line(start: Floats, end: Floats, grid: Grid) -> _Line:
    shape = len(start), len(grid.times)
    position, velocity = np.empty(shape), np.empty(shape)
    for i in range(shape[0]):
        for j in range(shape[1]):
            velocity[i, j] = end[i] - start[i]
            position[i, j] = start[i] + grid.times[j] * velocity[i, j]
        position[i, -1] = end[i]
    return _Line(grid, position, velocity)


@subroutine
def _bent(space: Any, line: _Line, bend: Floats) -> _Path:
    grid = line.grid
    remove_mean(bend, grid.weights)
    position, velocity = np.zeros(bend.shape), np.empty(bend.shape)
    add_product(bend, grid.integral, position)
    add_scaled(line.position, 1.0, position, position)
    add_scaled(line.velocity, 1.0, bend, velocity)
    squared_speed, force, gradient, metric = _lagrangian(space, position, velocity)
    weigh(gradient, grid.weights)
    add_product(force, grid.adjoint, gradient)
    return _Path(bend, metric, row_sum(squared_speed, np.intp(0), grid.weights), gradient)


@subroutine
def _descend(space: Any, line: _Line, path: _Path, tolerance: float) -> tuple[_Path, float]:
    """Lower the energy by L-BFGS. Also gives the share of it that one more step would save."""
    size, count = path.bend.shape
    moves, changes = np.empty((_MEMORY, size, count)), np.empty((_MEMORY, size, count))
    curvatures, shares = np.empty(_MEMORY), np.empty(_MEMORY)
    known, step, trials, saving = 0, 0, 0, math.inf
    state = _preconditioner(space, path.metric, line.grid.weights)
    while trials < line.grid.patience:
        residual = path.gradient.copy()
        for age in range(min(known, _MEMORY)):
            slot = (known - 1 - age) % _MEMORY
            shares[slot] = inner(moves[slot], residual) / curvatures[slot]
            add_scaled(residual, -shares[slot], changes[slot], residual)
        direction = _precondition(space, state, residual)
        for age in range(min(known, _MEMORY) - 1, -1, -1):
            slot = (known - 1 - age) % _MEMORY
            share = shares[slot] - inner(changes[slot], direction) / curvatures[slot]
            add_scaled(direction, share, moves[slot], direction)
        saving = abs(inner(direction, path.gradient)) / (2 * path.energy)
        if not saving > tolerance:
            break

        stride, trial = 1.0, path
        while not trial.energy < path.energy * (1 - 1e-4 * stride * min(saving, 1.0)):
            if stride < 1e-9 or stride * saving < 1e-15:
                return path, saving
            bend = np.empty((size, count))
            add_scaled(path.bend, -stride, direction, bend)
            trial = _bent(space, line, bend)
            stride, trials = 0.3 * stride, trials + 1

        add_scaled(trial.gradient, -1.0, path.gradient, residual)
        if inner(direction, residual) < 0:
            slot = known % _MEMORY
            add_scaled(trial.bend, -1.0, path.bend, moves[slot])
            add_scaled(trial.gradient, -1.0, path.gradient, changes[slot])
            curvatures[slot] = inner(moves[slot], changes[slot])
            known += 1
        path, step = trial, step + 1
        if step % _STEPS_PER_PRECONDITIONER == 0:
            state = _preconditioner(space, path.metric, line.grid.weights)
    return path, saving


@subroutine
def _best_detour(space: Any, line: _Line, start: Floats, end: Floats, best: _Path) -> _Path:
    """The least in energy of `best` and a few paths that dip away from the unit circle.

    Moving a sharp resonance is dear, so a geodesic first blunts it. Like the geodesic, these paths
    leave and arrive with their coefficients at rest.
    """
    times = line.grid.times
    progress, radius = np.empty(len(times)), np.empty(len(times))
    for depth in (0.0, 0.1, 0.3, 0.6, 1.0):
        for j, t in enumerate(times):
            progress[j] = t * t * (3 - 2 * t)
            radius[j] = 1 - depth * 16 * (t - t * t) * (t - t * t)
        offset, bend = _detour(space, start, end, progress, radius), np.zeros(line.position.shape)
        add_scaled(offset, -1.0, line.position, offset)
        add_product(offset, line.grid.derivative, bend)
        path = _bent(space, line, bend)
        if path.energy < best.energy or math.isnan(best.energy):
            best = path
        elif depth > 0 and best.energy < max(4, len(start) / 3):
            # With so little energy to a coordinate, no resonance is sharp enough to dip further.
            break
    return best


@subroutine
def shortest_path(
    space: Any, start: Floats, end: Floats, grids: tuple[Grid, ...], tolerance: float
) -> tuple[float, Floats]:
    """The length of the geodesic from `start` to `end`, NaN if it is not found, and its bend.

    `tolerance` is the share of the energy that may be left to save on each grid. The length is
    off by about that much, and the path by its square root.
    """
    coarse: Floats = np.zeros((len(start), 0))
    coarse_energy, saving = math.nan, math.inf
    for level, grid in enumerate(grids):
        if grid.patience == 0:
            break
        line = _straight_line(start, end, grid)
        bend = np.zeros(line.position.shape)
        if not math.isnan(coarse_energy):
            add_product(coarse, grid.refinement, bend)
        path = _bent(space, line, bend)
        if path.energy == 0:
            return 0.0, bend
        # A short straight line is nearly the geodesic, and so is a settled coarse answer.
        if not (path.energy < 1 or (saving < 1e-5 and path.energy < 1.5 * coarse_energy)):
            path = _best_detour(space, line, start, end, path)
        if not math.isnan(path.energy):
            path, saving = _descend(space, line, path, tolerance)
            agreement = grid.agreement
            if level < len(grids) - 2:
                # A tight tolerance asks for a finer grid too, while there are finer ones to try.
                agreement = min(agreement, 1e3 * tolerance)
            agreed = abs(path.energy - coarse_energy) < 2 * agreement * path.energy
            if agreed and saving < 0.02 * agreement:
                return math.sqrt(path.energy), path.bend
        coarse, coarse_energy = path.bend, path.energy
    return math.nan, coarse


@kernel
def _shortest_paths(
    space: int | None,
    starts: Floats,
    ends: Floats,
    grids: tuple[Grid, ...],
    tolerance: float,
    bends: Floats,
    counts: Ints,
) -> Floats:
    """The length of `shortest_path` for each row. `counts` nodes of `bends` are filled.

    Numba turns Ctrl-C into a `SystemError` if a kernel returns arrays in a tuple.
    """
    lengths = np.empty(len(starts))
    for pair in range(len(starts)):
        lengths[pair], bend = shortest_path(space, starts[pair], ends[pair], grids, tolerance)
        counts[pair] = bend.shape[1]
        for i in range(bend.shape[0]):
            for j in range(bend.shape[1]):
                bends[pair, i, j] = bend[i, j]
    return lengths


def compiled_paths(
    space: int | None,
    starts: Floats,
    ends: Floats,
    grids: tuple[Grid, ...],
    tolerance: float,
    together: int,
) -> Iterator[tuple[float, Floats]]:
    """`shortest_path` for each row, with so many rows `together` in one call of the kernel."""
    for span in spans(len(starts), together):
        first, last = starts[span].copy(), ends[span].copy()
        bends = np.empty((*first.shape, len(grids[-1].times)))
        counts = np.empty(len(first), dtype=np.intp)
        lengths = _shortest_paths(space, first, last, grids, tolerance, bends, counts)
        for length, bend, count in zip(lengths, bends, counts, strict=True):
            yield length, bend[:, :count]
