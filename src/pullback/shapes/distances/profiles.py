"""What the elastic distance compares: how a shape looks from each place along its outline."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from pullback.core.arrays import Complexes, Floats
from pullback.core.compiled.simd import WIDTH
from pullback.core.parallel import run_tasks, spans
from pullback.data.shapes.collection import ShapeSet
from pullback.data.shapes.inputs import as_shape_set, as_shapes
from pullback.data.shapes.shape import Shape
from pullback.shapes.distances.loops import first_peak, hull, resampled, rounded_out, tour
from pullback.shapes.sobolev import as_complex

#: Places on a loop. Each of a vector's lanes holds a run of STRIDE of them.
PLACES = 64
STRIDE = PLACES // WIDTH
_FINE = 4
# Heights are taken this many places ahead and behind.
_REACHES = (1, 2, 4, 7, 12, 18)
# Blurs, as shares of the loop's length: of the loop, of its tangent, and of a reach of one place.
_LOOP_BLUR, _TANGENT_BLUR, _REACH_BLUR = 0.003, 0.006, 0.1 / PLACES
_START_BLUR = 0.02
# Heights are scaled to one mean square, but those under this, in sizes, are mostly pixel noise.
_MIN_HEIGHT = 0.01
_HOLE_SAMPLES, _HOLE_RADIUS = 128, 0.6
_SHAPES_PER_TASK = 64

# The channels are the heights ahead and behind, the centre's place and distance, and the holes
# nearby; then the only ones that change when the shape turns: the tangent and the position.
_HEIGHTS = 2 * len(_REACHES)
HOLES, TURNING_FREE = _HEIGHTS + 3, _HEIGHTS + 4
_WEIGHTS = np.array([0.07] * _HEIGHTS + [0.055, 0.055, 0.11, 0.4] + [0.1] * 4)
#: Mirrored left to right, places run backwards and channel c is SIGNS[c] * channel SOURCES[c].
MIRROR_SOURCES = np.r_[np.roll(np.arange(_HEIGHTS), len(_REACHES)), _HEIGHTS : len(_WEIGHTS)]
MIRROR_SIGNS = np.array([1] * _HEIGHTS + [-1, 1, 1, 1] + [1, -1, -1, 1], np.float32)


@dataclass(frozen=True, eq=False)
class Profiles:
    """A batch of shapes, each seen three ways: as it is, rounded out, and as its convex hull.

    Attributes:
        channels: (shapes, views, STRIDE, channels, WIDTH), with place p in lane p // STRIDE.
        spectra: (shapes, channels, m), which do not change with the start or in a mirror.
        roughness: the mean change of the channels from one place to the next.
    """

    channels: Floats
    spectra: Floats
    roughness: Floats
    centres: Complexes
    sizes: Floats

    @classmethod
    def of(cls, shapes: Any, n_jobs: int | None = None) -> "Profiles":
        """The profiles of whatever `as_shapes` takes. Masks are traced a few at a time."""
        if isinstance(shapes, Profiles):
            return shapes
        cases = as_shape_set(shapes, sequences=False).frames()
        tasks = [(cases[span],) for span in spans(len(cases), _SHAPES_PER_TASK)] or [(cases,)]
        return cls.concatenate(list(run_tasks(_describe, tasks, n_jobs, "Describing outlines")))

    @classmethod
    def concatenate(cls, parts: list["Profiles"]) -> "Profiles":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: Any) -> "Profiles":
        return Profiles(*(np.ascontiguousarray(getattr(self, f.name)[index]) for f in fields(self)))


def _describe(cases: ShapeSet) -> Profiles:
    shapes = as_shapes(cases)
    outlines, centres, sizes = _standardised([resampled(tour(each), 8 * PLACES) for each in shapes])
    views = [(each, rounded_out(each), hull(each)) for each in _from_farthest(outlines)]
    even = np.array([resampled(loop, 8 * PLACES) for each in views for loop in each])
    blurred = _blur(even, _LOOP_BLUR)
    loops = _standardised([resampled(loop, _FINE * PLACES) for loop in blurred])[0]
    loops = loops.reshape(len(shapes), -1, _FINE * PLACES)
    holes = [
        _hole_cover(shape, centre + size * loop[0, ::_FINE], _HOLE_RADIUS * size)
        for shape, loop, centre, size in zip(shapes, loops, centres, sizes, strict=True)
    ]
    channels = _channels(loops, np.array(holes)[:, None]) * _WEIGHTS[:, None]
    own = channels[:, 0, :TURNING_FREE]
    roughness = abs(own - np.roll(own, 1, axis=-1)).sum(axis=1).mean(axis=1)
    in_lanes = channels.reshape(*channels.shape[:3], WIDTH, STRIDE).transpose(0, 1, 4, 2, 3)
    return Profiles(in_lanes.astype(np.float32, "C"), _spectra(channels), roughness, centres, sizes)


def _standardised(loops: Sequence[Complexes]) -> tuple[Complexes, Complexes, Floats]:
    """The loops, centred and of unit size, with their centres and sizes."""
    points = np.array(loops)
    centres, sizes = points.mean(axis=1), points.std(axis=1)
    return (points - centres[:, None]) / sizes[:, None], centres, sizes


def _from_farthest(loops: Complexes) -> Complexes:
    """Restart centred loops at the peak of their blurred radius, which pixel noise hardly moves."""
    radii, count = _blur(abs(loops), _START_BLUR).real, loops.shape[1]
    peaks = first_peak(radii)[:, None]
    before, at, after = (np.take_along_axis(radii, (peaks + k) % count, 1) for k in (-1, 0, 1))
    starts = peaks + (after - before) / (2 * (2 * at - before - after) + 1e-12)
    return np.fft.ifft(np.fft.fft(loops) * np.exp(2j * np.pi * starts * np.fft.fftfreq(count)))


def _blur(loops: Any, width: float) -> Complexes:
    waves = np.fft.fftfreq(loops.shape[-1], 1 / loops.shape[-1])
    return np.fft.ifft(np.fft.fft(loops) * np.exp(-2 * (np.pi * width * waves) ** 2))


def _channels(loops: Complexes, holes: Floats) -> Floats:
    """(shapes, views, channels, places), unweighted."""
    points, smooth = loops[..., ::_FINE], _blur(loops, _TANGENT_BLUR)
    tangents = (np.roll(smooth, -1, axis=-1) - np.roll(smooth, 1, axis=-1))[..., ::_FINE]
    # Softened, since a tip of no width has no tangent.
    tangents /= abs(tangents) + 1e-3 * abs(tangents).mean(axis=-1, keepdims=True)
    far = [(_blur(loops, _REACH_BLUR * reach)[..., ::_FINE], reach) for reach in _REACHES]
    seen = [np.roll(each, -way * reach, axis=-1) for way in (1, -1) for each, reach in far]
    arms = (np.stack(seen) - points) * tangents.conj()
    usual = np.sqrt((arms.imag**2).mean(axis=-1)) + _MIN_HEIGHT
    centre = points * tangents.conj()
    channels = [
        *(arms.imag / usual[..., None]),
        *(centre.real, centre.imag, abs(points), np.broadcast_to(holes, points.shape)),
        *(tangents.real, tangents.imag, points.real, points.imag),
    ]
    return np.stack(channels, axis=2)


def _hole_cover(shape: Shape, places: Complexes, radius: float) -> Floats:
    """The share of a Gaussian about each place that lies in holes, by the divergence theorem."""
    if not shape.closed or len(shape.offsets) == 2:
        return np.zeros(len(places))
    shape = shape.without_specks()
    if not (is_hole := shape.ring_areas < 0).any():
        return np.zeros(len(places))
    holes = shape.select_rings(is_hole).resample(_HOLE_SAMPLES)
    edges = as_complex(holes.edges) / radius
    arms = (as_complex(holes.points) - places[:, None]) / radius + edges / 2
    sq_distances = abs(arms) ** 2 + 1e-12
    fluxes = np.expm1(-sq_distances / 2) / sq_distances * (arms.conj() * edges).imag
    return fluxes.sum(axis=1) / (2 * np.pi)


def _spectra(channels: Floats) -> Floats:
    """The root of each channel's power in bands of waves along the loop."""
    power = abs(np.fft.rfft(channels) / PLACES) ** 2
    bands = np.add.reduceat(power + power[:, :, MIRROR_SOURCES], [0, 1, 2, 3, 4, 5, 7, 11], axis=-1)
    spectra = np.sqrt(bands).swapaxes(1, 2).astype(np.float32)
    return spectra.reshape(len(channels), len(_WEIGHTS), -1)
