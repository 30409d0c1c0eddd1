"""The Fisher metric of any class of linear filters, through Lyapunov equations.

Move a model with velocity v and keep its output y fixed. The innovation e then changes by a linear
filter of e, ė = C (zI - A)⁻¹ B e, and

    vᵀGv = E[ėᵀ Σ⁻¹ ė] + ½ tr[(Σ⁻¹ dΣ)²].

A subclass says what (A, B, C) are. One Lyapunov equation gives the value and its adjoint gives the
gradients, with no frequency grid.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from pullback.core.arrays import Floats
from pullback.dynamics.distances.fisher.noise import Noise
from pullback.dynamics.distances.fisher.quadrature import grids
from pullback.dynamics.distances.fisher.solver import shortest_path
from pullback.dynamics.distances.fisher.space import Space
from pullback.dynamics.models.stein import gramian, squarings

System = tuple[Floats, Floats, Floats]


def inverse(tensors: Floats, ridge: float) -> Floats:
    """Inverses of semi-definite matrices, with `ridge` added as a share of their diagonals."""
    diagonals = np.einsum("nii->ni", tensors)
    scales = np.sqrt(np.where(diagonals > 0, diagonals, 1))
    scales = scales[:, :, None] * scales[:, None]
    return np.linalg.inv(tensors / scales + ridge * np.eye(tensors.shape[1])) / scales


class Cometric(Protocol):
    """A diagonal block of G⁻¹ at each of several points."""

    def times(self, momenta: Floats) -> Floats: ...

    def mean(self, weights: Floats) -> Floats: ...


@dataclass(frozen=True)
class DenseCometric:
    matrices: Floats

    def times(self, momenta: Floats) -> Floats:
        return (self.matrices @ momenta[:, :, None])[:, :, 0]

    def mean(self, weights: Floats) -> Floats:
        return np.tensordot(weights, self.matrices, 1)


class FilterSpace(Space):
    """A `Space` whose first `size` coordinates are a filter's. It is the solver's space too."""

    def __init__(self, size: int, channels: int) -> None:
        self.size, self.channels = size, channels

    @abstractmethod
    def _system(self, points: Floats, velocities: Floats) -> System:
        """(A, B, C) of the change of the innovation."""

    @abstractmethod
    def _pulled_back(self, points: Floats, velocities: Floats, by: System) -> tuple[Floats, Floats]:
        """Gradients in the filter's position and velocity, from those in (A, B, C)."""

    @abstractmethod
    def _filter_tensor(self, points: Floats) -> Floats: ...

    @abstractmethod
    def _filter_cometric(self, points: Floats, exact: bool) -> Cometric:
        """The filter's block of G⁻¹. Unless `exact`, it may be damped where G is singular."""

    @abstractmethod
    def _mixed(self, points: Floats, mixing: Floats, unmixing: Floats) -> Floats:
        """The filter's coordinates after the channels are mixed, by one matrix or by one each."""

    def _search(self, start: Floats, end: Floats, tolerance: float) -> tuple[float, Floats]:
        return shortest_path(self, start, end, grids(), tolerance)

    def _noise(self, points: Floats) -> Noise:
        return Noise(points[:, self.size :], self.channels)

    def _evaluate(self, points: Floats, velocities: Floats) -> tuple[Floats, Floats, Floats]:
        noise = self._noise(points)
        A, B, C = self._system(points, velocities)
        B, C = B @ noise.root, noise.whitener @ C
        powers = squarings(A)
        reached, seen = gramian(powers, B), gramian([power.mT for power in powers], C.mT)
        by_input, by_output = seen @ B, C @ reached
        changes = by_output @ C.mT
        by = (
            2 * seen @ A @ reached,
            2 * by_input @ noise.root.mT,
            2 * noise.whitener.mT @ by_output,
        )
        force, momentum = self._pulled_back(points, velocities, by)
        speed, noise_force, noise_momentum = noise.lagrangian(
            velocities[:, self.size :], B.mT @ by_input - changes
        )
        speed += np.einsum("nii->n", changes)
        return speed, np.hstack([force, noise_force]), np.hstack([momentum, noise_momentum])

    def _cometrics(self, points: Floats, exact: bool) -> list[tuple[slice, Cometric]]:
        return [
            (slice(self.size), self._filter_cometric(points, exact)),
            (slice(self.size, None), DenseCometric(inverse(self._noise(points).tensor(), 1e-15))),
        ]

    def tensor(self, points: Floats) -> Floats:
        tensor = np.zeros((*points.shape, points.shape[1]))
        tensor[:, : self.size, : self.size] = self._filter_tensor(points)
        tensor[:, self.size :, self.size :] = self._noise(points).tensor()
        return tensor

    def _filter_log_determinant(self, points: Floats) -> Floats:
        sign, logarithm = np.linalg.slogdet(self._filter_tensor(points))
        return np.where(sign > 0, logarithm, -np.inf)

    def log_volume(self, points: Floats) -> Floats:
        noise = np.linalg.slogdet(self._noise(points).tensor()).logabsdet
        return (self._filter_log_determinant(points) + noise) / 2

    def momentum(self, points: Floats, velocities: Floats) -> Floats:
        return self._evaluate(points, velocities)[2] / 2

    def flow(self, points: Floats, momenta: Floats) -> tuple[Floats, Floats]:
        blocks = self._cometrics(points, exact=True)
        velocities = np.hstack([block.times(momenta[:, part]) for part, block in blocks])
        return velocities, self._evaluate(points, velocities)[1] / 2

    def _simplified(self, starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
        """Pairs as far apart as these, whose geodesics are easier to find."""
        # In the channels that make both noises diagonal, the noise's own geodesic is straight.
        first, second = self._noise(starts), self._noise(ends)
        axes, ratios, _ = np.linalg.svd(first.whitener @ second.root)
        mixing, unmixing = axes.mT @ first.whitener, first.root @ axes
        a, b = np.zeros_like(starts), np.zeros_like(ends)
        a[:, : self.size] = self._mixed(starts, mixing, unmixing)
        b[:, : self.size] = self._mixed(ends, mixing, unmixing)
        b[:, self.size : self.size + self.channels] = 2 * np.log(ratios)
        return a, np.where((starts == ends).all(axis=1, keepdims=True), a, b)

    def lengths(self, starts: Floats, ends: Floats, tolerance: float) -> Floats:
        return super().lengths(*self._simplified(starts, ends), tolerance)

    def geodesics(
        self, starts: Floats, ends: Floats, tolerance: float
    ) -> Iterator[tuple[float, Floats]]:
        for pair in np.stack([starts, ends], axis=1):
            # Whitened channels keep units and near collinearity out of the arithmetic.
            noise = self._noise(pair)
            whitener, root = noise.whitener[0], noise.root[0]
            filters, change = self._mixed(pair, whitener, root), pair[1:] - pair[:1]
            noises = noise.mixed(change[:, self.size :], whitener, root) * [[0], [1]]
            start, end = np.hstack([filters, noises])
            try:
                with np.errstate(all="ignore"):
                    length, bend = self._search(start, end, tolerance)
            except np.linalg.LinAlgError:
                length, bend = np.nan, np.zeros((len(start), 1))
            rows = bend.T + (end - start)
            changes = noise.mixed(rows[:, self.size :], root, whitener)
            moves = self._mixed(rows, root, whitener) - self._mixed(0 * pair[:1], root, whitener)
            yield length, np.hstack([moves, changes]).T

    # What the solver asks for. Its fields are (coordinates, nodes).

    def lagrangian(self, position: Floats, velocity: Floats) -> tuple[Floats, ...]:
        """vᵀGv as (1, nodes), NaN if unstable, its gradients in both, and the position again."""
        speed, force, momentum = self._evaluate(position.T, velocity.T)
        speed = np.where(speed >= 0, speed, np.nan)
        return speed[None], force.T.copy(), momentum.T.copy(), position

    def preconditioner(self, position: Floats, weights: Floats) -> Any:
        """What `precondition` needs of the metric along a path."""
        blocks = self._cometrics(position.T, exact=False)
        inverses = [inverse(block.mean(weights)[None], 1e-15)[0] for _, block in blocks]
        return blocks, inverses, weights[:, None]

    def precondition(self, state: Any, gradient: Floats) -> Floats:
        """G⁻¹ (gradient / weight - λ) / 2, with the λ that keeps the path's end in place."""
        blocks, inverses, weights = state
        step = np.empty_like(gradient)
        for (part, block), of_mean in zip(blocks, inverses, strict=True):
            momenta = gradient[part].T
            # The second round removes what rounding left of the large multiplier.
            for _ in range(2):
                drift = block.times(momenta).sum(axis=0)
                momenta = momenta - weights * (of_mean @ drift)
            step[part] = (block.times(momenta) / (2 * weights)).T
        return step

    def detour(self, start: Floats, end: Floats, progress: Floats, radius: Floats) -> Floats:
        """Positions along a path that is likely to be stable, contracted by `radius`."""
        pair = np.stack([start, end])
        ends = self._noise(pair)
        # The filter is interpolated in whitened channels, so that it follows the noise's scales.
        first, last = self._mixed(pair, ends.whitener, ends.root)
        noises = ends.between(progress)
        noise = Noise(noises, self.channels)
        if radius.min() < 0.1:
            # The path dips as far as white noise, where one filter can simply replace the other.
            filters = np.where(progress[:, None] < 0.5, first, last)
        else:
            filters = self._between(first, last, progress)
        filters = self._mixed(filters, noise.root, noise.whitener)
        points = self.contracted(np.hstack([filters, noises]), radius)
        points[0], points[-1] = start, end
        return np.ascontiguousarray(points.T)

    def _between(self, start: Floats, end: Floats, progress: Floats) -> Floats:
        """Filters from one to another, under unit noise."""
        return start + progress[:, None] * (end - start)
