"""Generated cells that crawl, touch and divide."""

import numpy as np

from pullback.core.counts import check_count
from pullback.core.seeds import as_generator
from pullback.data.shapes.linking import LinkedLabels

_RADIUS = 9.0
#: Frames from one division to the next.
_CYCLE = 40


def synthetic_cells(
    cells: int = 30, frames: int = 30, size: int = 256, speed: float = 2.0, seed: int = 0
) -> LinkedLabels:
    """A film of lobed cells that crawl, push each other, divide, and cross the image's border.

    Args:
        cells: About how many are in view at first. They double in 40 frames.
        frames: The length of the film.
        size: The side of a frame, in pixels. A cell is 18 to 25 across.
        speed: The typical step along each axis, in pixels a frame.
        seed: Chooses the film.

    Returns:
        The true tracks: `labels`, (frames, size, size), and `parents`.

    Examples:
        >>> pb.synthetic_cells(cells=5, frames=4, size=64).labels.shape
        (4, 64, 64)
    """
    for name, count in ("cells", cells), ("frames", frames), ("size", size):
        check_count(count, name)
    rng = as_generator(seed)

    def noise(*shape: int) -> np.ndarray:
        return rng.normal(size=(*shape, 2)) @ [1, 1j]

    # Places are complex numbers, in a world that is larger than the view.
    count = round(cells * 1.2**2)
    places = rng.uniform(-0.1 * size, 1.1 * size, (count, 2)) @ [1, 1j]
    velocities, lobes, ages = noise(count), noise(count, 3), rng.random(count)
    names, parents = np.arange(1, count + 1), dict[int, int]()
    labels = np.zeros((frames, size, size), np.int32)
    for time in range(-10, frames):
        if time > 0:
            ages = ages + rng.uniform(0, 2 / _CYCLE, len(ages))
        mothers = np.flatnonzero(ages >= 1)
        rows = np.r_[np.flatnonzero(ages < 1), mothers, mothers]
        born = slice(len(ages) - len(mothers), None)
        fresh = names.max() + 1 + np.arange(2 * len(mothers))
        parents |= dict(zip(fresh.tolist(), names[rows][born].tolist(), strict=True))
        places, velocities, lobes = places[rows], velocities[rows], lobes[rows]
        ages, names = ages[rows], names[rows]
        axes = _RADIUS * np.exp(2j * np.pi * rng.random(len(mothers)))
        places[born] += np.r_[axes, -axes]
        ages[born], names[born] = 0, fresh
        velocities = 0.6 * velocities + 0.8 * noise(len(ages))
        lobes = 0.95 * lobes + 0.31 * noise(len(ages), 3)
        places, radii = places + speed * velocities, _RADIUS * np.sqrt(1 + ages)
        apart = places[:, None] - places
        overlaps = (0.9 * (radii[:, None] + radii) - abs(apart)).clip(0)
        places += 0.4 * (overlaps * apart / (abs(apart) + 1e-9)).sum(axis=1)
        if time >= 0:
            _paint(labels[time], names, places, radii, lobes)
    seen = set(np.unique(labels).tolist())
    return LinkedLabels(labels, {k: v for k, v in parents.items() if {k, v} <= seen})


def _paint(image: np.ndarray, *cells: np.ndarray) -> None:
    """Each pixel goes to the cell that it lies deepest in."""
    depths = np.ones(image.shape)
    for name, place, radius, lobes in zip(*cells, strict=True):
        reach = np.array([-2, 2]) * radius
        rows, columns = (
            slice(*(at + reach).astype(int).clip(0, len(image))) for at in (place.imag, place.real)
        )
        y, x = np.ogrid[rows, columns]
        offsets = x + 1j * y - place
        waves = np.exp(1j * np.angle(offsets)[..., None] * [2, 3, 4]) @ (lobes * [0.1, 0.05, 0.03])
        depth = abs(offsets) / (radius * np.exp(waves.real))
        image[rows, columns][depth < depths[rows, columns]] = name
        depths[rows, columns] = np.minimum(depth, depths[rows, columns])
