"""What an evolving outline lowers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import map_coordinates

from pullback.core.arrays import Floats
from pullback.core.errors import InputError
from pullback.shapes.inputs import as_shape
from pullback.shapes.segmentation.appearance import Palette, colours, features
from pullback.shapes.segmentation.pictures import as_picture, blur, unit_range
from pullback.shapes.shape import Shape

#: Gives a shape's energy, and the derivative of that by each of its points, (n, 2).
EnergyFunction = Callable[[Shape], tuple[float, Floats]]


class Energy(ABC):
    """An `EnergyFunction` that can be scaled by a number and added to any other."""

    @abstractmethod
    def __call__(self, shape: Shape) -> tuple[float, Floats]: ...

    def __add__(self, other: EnergyFunction) -> "Energy":
        return _Sum(((1.0, self), (1.0, other)))

    def __mul__(self, weight: float) -> "Energy":
        return _Sum(((weight, self),))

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

    `evidence` is (height, width), positive where a pixel looks like the object.
    """

    def __init__(self, evidence: ArrayLike) -> None:
        values = as_picture(evidence)[..., 0].astype(float)
        self._evidence = np.pad(values, 1, constant_values=-np.abs(values).mean())
        # By Green's theorem, the integral is that of these row sums along the outline, by dy.
        self._row_sums = np.cumsum(self._evidence, axis=1) - 0.5 * self._evidence

    @classmethod
    def from_image(cls, image: ArrayLike, start: Any) -> "RegionEnergy":
        """Evidence from the colours, grey levels and textures inside and outside a rough shape."""
        picture = unit_range(as_picture(image))
        inside = as_shape(start).to_mask(picture.shape[:2]).astype(np.float32)
        if inside.min() == inside.max():
            raise InputError("the rough shape must cover some of the image, and not all of it")
        palette = Palette.of(features(picture, inside))
        for _ in range(4):
            evidence = palette.evidence(inside, 1 - inside, local=False)
            inside = (blur(evidence, 1.0) > 0).astype(np.float32)
        return cls(evidence)

    def __call__(self, shape: Shape) -> tuple[float, Floats]:
        edges = shape.edges
        middles = shape.points + 0.5 * edges + 1
        evidence = _read(self._evidence, middles)
        beyond = middles[:, 0] - middles[:, 0].clip(0, self._evidence.shape[1] - 1)
        value = -(_read(self._row_sums, middles) + beyond * evidence) @ edges[:, 1]
        push = 0.5 * evidence[:, None] * edges[:, ::-1] * (-1, 1)
        return float(value), push + push[shape.predecessors]


class EdgeEnergy(Energy):
    """The outline's length, counted less along the image's edges; with no image, just its length.

    The weight is 1 / (1 + |∇I|² / mean |∇I|²), with I blurred by `scale` pixels. Source: Caselles,
    Kimmel and Sapiro, "Geodesic active contours", 1997.
    """

    def __init__(self, image: ArrayLike | None = None, scale: float = 1.5) -> None:
        if not 0 < scale < np.inf:
            raise InputError(f"the scale must be a positive number of pixels, got {scale}")
        self._weights = np.ones((1, 1))
        if image is not None:
            colour = blur(colours(unit_range(as_picture(image))), scale)
            slopes = np.gradient(np.pad(colour, ((1, 1), (1, 1), (0, 0)), "edge"), axis=(0, 1))
            strength = np.square(slopes).sum(axis=(0, 3), dtype=float)[1:-1, 1:-1]
            self._weights = 1 / (1 + strength / (strength.mean() or 1))

    def __call__(self, shape: Shape) -> tuple[float, Floats]:
        edges, lengths = shape.edges, shape.edge_lengths
        probes = np.array([(0, 0), (0.01, 0), (0, 0.01)])[:, None]
        weights, *ahead = _read(self._weights, shape.points + 0.5 * edges + probes)
        slide = 0.5 * (lengths * (np.array(ahead) - weights) / 0.01).T
        pull = edges * (weights / np.maximum(lengths, 1e-12))[:, None]
        return float(weights @ lengths), slide - pull + (slide + pull)[shape.predecessors]


def _read(values: Floats, points: Floats) -> Floats:
    return map_coordinates(values, np.moveaxis(points, -1, 0)[::-1], order=1, mode="nearest")
