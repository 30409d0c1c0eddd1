"""What an evolving outline lowers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import map_coordinates

from pullback.core.arrays import Floats, Ints
from pullback.core.compiled.jit import kernel
from pullback.core.counts import check_positive
from pullback.core.errors import InputError
from pullback.data.shapes.aliases import ShapeLike
from pullback.data.shapes.inputs import as_shape
from pullback.data.shapes.shape import Shape
from pullback.vision.pictures import as_picture, blur, unit_range
from pullback.vision.segmentation.appearance import colours, features
from pullback.vision.segmentation.codebook import Codebook

#: Gives a shape's energy, and the derivative of that by each of its points, (n, 2).
EnergyFunction = Callable[[Shape], tuple[float, Floats]]


class Energy(ABC):
    """An `EnergyFunction` that can be scaled by a number and added to any other."""

    @abstractmethod
    def __call__(self, shape: Shape) -> tuple[float, Floats]: ...

    def __add__(self, other: EnergyFunction) -> "Energy":
        return _Sum(((1.0, self), (1.0, other))) if callable(other) else NotImplemented

    def __mul__(self, weight: float) -> "Energy":
        return _Sum(((weight, self),)) if isinstance(weight, Real) else NotImplemented

    __radd__, __rmul__ = __add__, __mul__


@dataclass(frozen=True)
class _Sum(Energy):
    terms: tuple[tuple[float, EnergyFunction], ...]

    def __call__(self, shape: Shape) -> tuple[float, Floats]:
        parts = [(weight, *energy(shape)) for weight, energy in self.terms]
        gradient = np.asarray(sum(w * slope for w, _, slope in parts))
        return sum(w * value for w, value, _ in parts), gradient


class RegionEnergy(Energy):
    """Minus the integral of `evidence` over the inside. Beyond the image, all is background.

    Called with a shape, it gives the energy and its derivative by each point, (n, 2).

    Args:
        evidence: (height, width), positive where a pixel looks like the object.

    Examples:
        >>> square = pb.Shape.from_points([(2, 2), (6, 2), (6, 6), (2, 6)])
        >>> round(pb.RegionEnergy(np.ones((9, 9)))(square)[0])
        -16
    """

    def __init__(self, evidence: ArrayLike) -> None:
        values = as_picture(evidence).astype(float, order="C")
        if values.shape[2] > 1:
            raise InputError("evidence is one number a pixel; for a picture use from_image")
        values = values[..., 0]
        self._evidence = np.pad(values, 1, constant_values=-np.abs(values).mean())
        # By Green's theorem, the integral is that of these row sums along the outline, by dy.
        self._row_sums = np.cumsum(self._evidence, axis=1) - 0.5 * self._evidence

    @classmethod
    def from_image(cls, image: ArrayLike, start: ShapeLike) -> "RegionEnergy":
        """Evidence from the colours, grey levels and textures inside and outside a rough shape.

        Args:
            image: (height, width) grey or (height, width, 3) RGB.
            start: a rough mask or closed outline of the object.

        Returns:
            The energy whose evidence is each pixel's log odds of being the object.
        """
        picture = unit_range(as_picture(image))
        inside = as_shape(start).to_mask(picture.shape[:2]).astype(np.float32)
        if inside.min() == inside.max():
            raise InputError("the rough shape must cover some of the image, and not all of it")
        codebook = Codebook.of(features(picture, colours(picture), inside))
        for _ in range(4):
            evidence = codebook.evidence(inside, 1 - inside, local=False)
            inside = (blur(evidence, 1.0) > 0).astype(np.float32)
        return cls(evidence)

    def __call__(self, shape: Shape) -> tuple[float, Floats]:
        """The energy of an outline.

        Args:
            shape: An outline, in the picture's pixels.

        Returns:
            The energy, and its (points, 2) gradient.
        """
        return _inside_sum(shape.points, shape.successors, self._evidence, self._row_sums)


class EdgeEnergy(Energy):
    """The outline's length, counted less along the image's edges; with no image, just its length.

    The weight is 1 / (1 + |∇I|² / mean |∇I|²), with I the blurred image. Called with a shape, it
    gives the energy and its derivative by each point, (n, 2).

    Args:
        image: (height, width) grey or (height, width, 3) RGB, or None.
        scale: the blur, in pixels.

    Examples:
        >>> pb.EdgeEnergy()(pb.Shape.from_points([(2, 2), (6, 2), (6, 6), (2, 6)]))[0]
        16.0

    References:
        Caselles, Kimmel and Sapiro, "Geodesic active contours", 1997.
    """

    def __init__(self, image: ArrayLike | None = None, scale: float = 1.5) -> None:
        check_positive(scale, "the scale, in pixels,")
        self._weights: Floats = np.ones((1, 1))
        if image is not None:
            colour = blur(colours(unit_range(as_picture(image))), scale)
            slopes = np.gradient(np.pad(colour, ((1, 1), (1, 1), (0, 0)), "edge"), axis=(0, 1))
            strength = np.square(slopes).sum(axis=(0, 3), dtype=float)[1:-1, 1:-1]
            self._weights = 1 / (1 + strength / (strength.mean() or 1))

    def __call__(self, shape: Shape) -> tuple[float, Floats]:
        """The energy of an outline.

        Args:
            shape: An outline, in the picture's pixels.

        Returns:
            The energy, and its (points, 2) gradient.
        """
        edges, lengths = shape.edges, shape.edge_lengths
        probes = np.array([(0, 0), (0.01, 0), (0, 0.01)])[:, None]
        places = np.moveaxis(shape.points + 0.5 * edges + probes, -1, 0)[::-1]
        weights, *ahead = map_coordinates(self._weights, places, order=1, mode="nearest")
        slide = 0.5 * (lengths * (np.array(ahead) - weights) / 0.01).T
        pull = edges * (weights / np.maximum(lengths, 1e-12))[:, None]
        return float(weights @ lengths), slide - pull + (slide + pull)[shape.predecessors]


@kernel
def _inside_sum(
    points: Floats, successors: Ints, evidence: Floats, row_sums: Floats
) -> tuple[float, Floats]:
    """Minus the integral of `evidence`, which has a rim of one pixel, and its derivative."""
    value, derivative = 0.0, np.zeros(points.shape)
    for i in range(len(points)):
        j = successors[i]
        dx, dy = points[j, 0] - points[i, 0], points[j, 1] - points[i, 1]
        x, y = points[i, 0] + dx / 2 + 1, points[i, 1] + dy / 2 + 1
        inner_x = min(max(0.0, x), evidence.shape[1] - 1)
        inner_y = min(max(0.0, y), evidence.shape[0] - 1)
        here = _read(evidence, inner_x, inner_y)
        value -= (_read(row_sums, inner_x, inner_y) + (x - inner_x) * here) * dy
        for end in (i, j):
            derivative[end, 0] -= here * dy / 2
            derivative[end, 1] += here * dx / 2
    return value, derivative


@kernel
def _read(values: Floats, x: float, y: float) -> float:
    row, column = min(int(y), values.shape[0] - 2), min(int(x), values.shape[1] - 2)
    down, across = y - row, x - column
    upper = (1 - across) * values[row, column] + across * values[row, column + 1]
    lower = (1 - across) * values[row + 1, column] + across * values[row + 1, column + 1]
    return (1 - down) * upper + down * lower
