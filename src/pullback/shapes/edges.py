"""Where and when an outline advances or retreats."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pullback.core import limits
from pullback.core.arrays import Complexes, Floats
from pullback.core.counts import check_count, check_positive
from pullback.core.errors import InputError
from pullback.data.shapes.aliases import ShapesLike
from pullback.data.shapes.inputs import as_sequences, as_shape_set, naming
from pullback.data.shapes.shape import Shape
from pullback.data.shapes.tracks import Size

#: The gap between neighbouring markers is held within these shares of the mean gap.
_GAP_RANGE = (0.65, 1.5)
_ROUNDS = 12
#: The standard deviation, in pixels along the edge, over which a mask's velocity is averaged.
_PIXEL_BLUR = 3.5
_WOUND = "for a wound in a sheet of cells, pass ~masks"


@dataclass(frozen=True, eq=False, repr=False)
class EdgeVelocity:
    """The result of `edge_velocity`. `plot.edge_velocity` draws it.

    Attributes:
        velocity: (markers, frames - 1), along the outward normal: positive where the edge
            protrudes. NaN on the image's border, and to or from an empty frame.
        lengths: (markers, frames - 1), the length of edge that each velocity stands for. The sum
            of `velocity * lengths` over the markers is the rate at which the area changes.
        markers: (frames, markers, 2) as x, y, in order along the edge. NaN on the image's border.
        times: (frames,).

    Examples:
        >>> t = np.linspace(0, 2 * np.pi, 200, endpoint=False)
        >>> edge = pb.edge_velocity([r * np.c_[np.cos(t), np.sin(t)] for r in (10, 11, 13)], 20)
        >>> edge.velocity.shape, edge.markers.shape
        ((20, 2), (3, 20, 2))
    """

    velocity: Floats
    lengths: Floats
    markers: Floats
    times: Floats

    def __repr__(self) -> str:
        return f"EdgeVelocity({len(self.velocity)} markers, {len(self.times)} frames)"


def edge_velocity(
    sequence: ShapesLike, markers: int = 100, pixel_size: float = 1.0, interval: float = 1.0
) -> EdgeVelocity:
    """Map the protrusion and retraction of one cell, by position along its edge and by time.

    Markers follow the outer outline, each to the nearest place once the cell's own shift is taken
    out, and keep their distance as if joined by springs. A marker's velocity is the area that its
    stretch of the edge sweeps, over that stretch's length; for masks it is averaged over a few
    pixels. The image's border is no edge.

    Args:
        sequence: The masks or closed outlines of one object, with None or an empty mask for a gap.
        markers: How many. Where the object is cut by the border, about as many lie on its edge.
        pixel_size: The side of a pixel, in the unit that lengths should have.
        interval: The time from one frame to the next.

    Returns:
        The `velocity`, (markers, frames - 1), with the places of the `markers`.

    Examples:
        >>> y, x = np.indices((80, 80))
        >>> edge = pb.edge_velocity([np.hypot(x - 40, y - 40) < r for r in (20, 22, 21)])
        >>> edge.velocity.mean(axis=0).round().tolist()
        [2.0, -1.0]
    """
    check_count(markers, "markers", minimum=8)
    limits.MATCH_SAMPLES.check(markers, "The edge")
    check_positive(pixel_size, "pixel_size")
    check_positive(interval, "interval")
    cases = as_shape_set([sequence])
    if len(cases) > 1:
        raise InputError(f"expected one object, got {len(cases)}; pick one, as in shapes[3:4]")
    (shapes,) = as_sequences(cases)
    rings = {}
    for at, shape in enumerate(shapes):
        if shape is not None:
            with naming(f"frame {at}"):
                rings[at] = _Ring(shape, cases.frame_size)
    free = np.mean([ring.free[-1] / ring.length for ring in rings.values()])
    if not free or not any(at + 1 in rings for at in rings):
        raise InputError(f"no two frames in a row show an outer edge; give more, and {_WOUND}")
    count = round(markers / max(free, 0.1))
    first = min(rings)
    arcs = {first: rings[first].spaced(np.arange(count) * rings[first].length / count)}
    areas, lengths = np.zeros((2, count, len(shapes) - 1))
    for old, new in pairwise(rings):
        a, b = rings[old], rings[new]
        arcs[new] = b.follow(a.at(arcs[old]) + b.centre - a.centre)
        if new == old + 1:
            (start, before, length), (end, after, grown) = a.cut(arcs[old]), b.cut(arcs[new])
            # Green's theorem round each patch: along the new stretch, across, and back.
            areas[:, old] = after - before - np.diff((start.conj() * end).imag) / 2
            lengths[:, old] = (length + grown) / 2
    places = np.full((len(shapes), count), complex(np.nan, np.nan))
    for at, ring in rings.items():
        on_edge = ring.is_free[np.searchsorted(ring.arcs[1:-1], arcs[at] % ring.length)]
        places[at, on_edge] = ring.at(arcs[at][on_edge])
    is_edge = lengths > 1e-9 * lengths.max()
    divisor = np.where(is_edge, lengths, np.inf)
    shared = np.minimum(lengths, np.roll(lengths, 1, 0))
    # Neighbours even out the steps of the pixels, by exchanges that keep the sum of the areas.
    variance = (_PIXEL_BLUR * count / rings[first].length) ** 2 * (cases.closed is None)
    for _ in range(passes := int(np.ceil(2 * variance))):
        velocity = areas / divisor
        flow = variance / (2 * passes) * shared * (velocity - np.roll(velocity, 1, 0))
        areas += np.roll(flow, -1, 0) - flow
    velocity = np.where(is_edge, areas / divisor, np.nan)
    # The map starts where the edge leaves the border.
    order = np.roll(np.arange(count), -is_edge.sum(axis=1).argmin())
    order = order[is_edge[order].any(axis=1)]
    points = np.stack([places.real, places.imag], axis=2)[:, order]
    return EdgeVelocity(
        velocity[order] * pixel_size / interval,
        lengths[order] * pixel_size,
        points * pixel_size,
        np.arange(len(shapes)) * interval,
    )


class _Ring:
    """An object's outer outline by arc length, which may run past its end. Points are complex."""

    def __init__(self, shape: Shape, size: Size | None) -> None:
        areas = shape.ring_areas
        if not shape.closed:
            raise InputError("an open curve has no outside; give masks or closed outlines")
        if np.count_nonzero(areas > areas.max() / 4) != 1:
            raise InputError(f"expected one object; link_labels parts several, and {_WOUND}")
        shape = shape.select_rings([areas.argmax()])
        self.points = np.append(shape.points, shape.points[:1], axis=0) @ [1, 1j]
        self.centre = shape.centroid @ [1, 1j]
        self.arcs, self.length = np.append(shape.arcs, shape.perimeter), shape.perimeter
        x, y = self.points.real, self.points.imag
        margins = np.min([x, y, size[1] - 1 - x, size[0] - 1 - y], axis=0) if size else abs(x)
        is_inside = margins >= 0
        self.is_free = is_inside[1:] | is_inside[:-1]
        self.free = np.append(0, np.cumsum(shape.edge_lengths * self.is_free))
        self.swept = np.append(0, np.cumsum((self.points[:-1].conj() * self.points[1:]).imag / 2))

    def at(self, arcs: Floats) -> Complexes:
        return np.interp(arcs % self.length, self.arcs, self.points)

    def cut(self, arcs: Floats) -> tuple[Complexes, Floats, Floats]:
        """The ends of the markers' stretches, the area each spans with 0, and its free length."""
        around = np.r_[arcs[-1] - self.length, arcs, arcs[0] + self.length]
        turns, ends = np.divmod((around[1:] + around[:-1]) / 2, self.length)
        swept, free = (
            turns * x[-1] + np.interp(ends, self.arcs, x) for x in (self.swept, self.free)
        )
        return self.at(ends), np.diff(swept), np.diff(free)

    def follow(self, markers: Complexes) -> Floats:
        """The arcs of the places that are near `markers`, in order and well spaced."""
        from scipy.ndimage import gaussian_filter1d

        chords = abs(np.diff(markers, append=markers[0]))
        arcs = (np.cumsum(chords) - chords) * self.length / chords.sum()
        trials = arcs + np.linspace(0, self.length, 64, endpoint=False)[:, None]
        arcs = trials[np.linalg.norm(self.at(trials) - markers, axis=1).argmin()]
        gap = self.length / len(arcs)
        for _ in range(_ROUNDS):
            tangents = (self.at(arcs + gap) - self.at(arcs - gap)) / (2 * gap)
            pull = (tangents.conj() * (markers - self.at(arcs))).real
            arcs = np.sort(arcs + gaussian_filter1d(pull, len(arcs) / 50, mode="wrap"))
        return self.spaced(arcs)

    def spaced(self, arcs: Floats) -> Floats:
        """Slide markers apart or together, by the distances between them, which a fold shortens."""
        for _ in range(_ROUNDS):
            around = np.append(arcs, arcs[0] + self.length)
            chords = abs(np.diff(self.at(around))) + 1e-9 * self.length
            wanted = np.clip(chords / chords.mean(), *_GAP_RANGE)
            growth = np.sqrt(wanted * chords.mean() / chords).clip(0, 2)
            steps = np.diff(around).clip(1e-3 * self.length / len(arcs)) * growth
            moved = (np.cumsum(steps) - steps) * self.length / steps.sum()
            arcs = moved + np.mean(arcs - moved)
        return arcs
