import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

from pullback import InputError, Shape

SQUARE = np.array([[0, 0], [4, 0], [4, 4], [0, 4]])


def assert_comes_back(mask):
    shape = Shape.from_mask(mask)
    assert np.array_equal(shape.to_mask(mask.shape), mask)
    parts = ndimage.label(mask, np.ones((3, 3)))[1]
    holes = ndimage.label(~np.pad(mask, 1))[1] - 1
    assert ((shape.ring_areas > 0).sum(), (shape.ring_areas < 0).sum()) == (parts, holes)
    assert np.allclose(np.hypot(*shape.normals.T), 1)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=12)).filter(np.any))
def test_any_mask_comes_back(mask):
    assert_comes_back(mask)


@pytest.mark.parametrize("density", [0.2, 0.5, 0.8, 1.0])
def test_noise_and_a_full_frame_come_back(rng, density):
    assert_comes_back(rng.random((40, 50)) < density)


def test_thin_limbs_and_strided_masks_come_back():
    mask = np.eye(30, dtype=bool)
    mask[10] = mask[:, 25] = True
    assert_comes_back(mask)
    assert_comes_back(mask.T[::-1])


def test_a_disc_is_traced_to_a_fraction_of_a_pixel():
    y, x = np.mgrid[:90, :100]
    shape = Shape.from_mask(np.hypot(x - 50.2, y - 44.6) < 30)
    arms = shape.points - (50.2, 44.6)
    radii = np.hypot(*arms.T)
    assert np.abs(radii - 30).mean() < 0.15
    assert np.degrees(np.arccos((arms * shape.normals).sum(axis=1) / radii)).mean() < 4
    assert (shape.area, shape.perimeter) == pytest.approx((900 * np.pi, 60 * np.pi), rel=0.005)
    assert shape.centroid == pytest.approx((50.2, 44.6), abs=0.05)


@pytest.mark.parametrize("unit", [1, 1e-9, 1e9])
@pytest.mark.parametrize(
    "points",
    [SQUARE, SQUARE[::-1], SQUARE[[2, 3, 3, 0, 1, 2]], SQUARE[:, None], SQUARE[None]],
)
def test_a_ring_is_the_same_however_it_is_listed(points, unit):
    shape = Shape.from_points(points * unit)
    assert len(shape.points) == 4
    assert shape.ring_areas / unit**2 == pytest.approx([16])
    assert shape.centroid / unit == pytest.approx((2, 2))
    assert shape.size / unit == pytest.approx(np.sqrt(16 / 3))
    assert np.allclose(shape.normals, (shape.points / unit - 2) / np.sqrt(8))


def test_holes_are_told_by_nesting():
    island, hole, outer, apart = SQUARE / 4 + 4, SQUARE + 3, SQUARE * 3, SQUARE + 20
    shape = Shape.from_points([island[::-1], hole, outer, apart])
    assert shape.ring_areas == pytest.approx([1, -16, 144, 16])


def test_overlapping_parts_are_united_and_a_touching_hole_is_a_hole():
    overlapping = Shape.from_points([SQUARE + 0.5, SQUARE + 2.5])
    assert overlapping.to_mask((9, 9)).sum() == 16 + 16 - 4
    assert Shape.from_points([SQUARE, [[0, 0], [2, 1], [1, 2]]]).area == pytest.approx(14.5)


def test_the_callers_points_are_not_shared():
    points = SQUARE.astype(float)
    assert not np.shares_memory(Shape.from_points(points).points, points)


def test_resampling_is_even_and_keeps_an_open_curves_ends():
    assert Shape.from_points(SQUARE).resample(16).edge_lengths == pytest.approx(np.ones(16))
    curve = Shape.from_points(SQUARE, closed=False).resample(spacing=2)
    assert curve.weights == pytest.approx([1, 2, 2, 2, 2, 2, 1])
    assert np.allclose(curve.points[[0, -1]], SQUARE[[0, -1]])


def test_locating_finds_the_nearest_place(rng):
    shape = Shape.from_points([SQUARE * 3, SQUARE + 3])
    queries, dense = rng.uniform(-3, 15, (50, 2)), shape.resample(spacing=0.002).points
    found = shape.interpolate(shape.points, shape.locate(queries))
    least = np.linalg.norm(queries[:, None] - dense, axis=2).min(axis=1)
    assert np.linalg.norm(found - queries, axis=1) == pytest.approx(least, abs=1e-3)


@pytest.mark.parametrize("closed", [True, False])
def test_locating_on_many_tangled_edges_misses_none(rng, closed):
    shape = Shape(rng.normal(size=(900, 2)).cumsum(axis=0), np.array([0, 500, 503, 900]), closed)
    queries = np.vstack([shape.points[::7], rng.normal(scale=40, size=(300, 2))])
    arms, edges = queries[:, None] - shape.points, shape.edges
    along = np.clip(np.vecdot(arms, edges) / (np.vecdot(edges, edges) + 1e-300), 0, 1)
    least = np.linalg.norm(arms - along[..., None] * edges, axis=2).min(axis=1)
    found = shape.interpolate(shape.points, shape.locate(queries))
    assert np.linalg.norm(found - queries, axis=1) == pytest.approx(least, abs=1e-8)


def test_a_mirrored_shape_keeps_its_holes():
    shape = Shape.from_points([SQUARE * 3, SQUARE + 3]).transform([[-2, 0], [0, 1]], (5, 0))
    assert shape.ring_areas == pytest.approx([288, -32])


def test_specks_can_be_dropped():
    shape = Shape.from_points([SQUARE * 10, SQUARE / 4 + 3, SQUARE + 50]).without_specks()
    assert shape.ring_areas == pytest.approx([1600, 16])


def test_a_straight_open_curve_is_no_speck():
    curves = [SQUARE * 10, [[0, 50], [90, 50]], SQUARE / 4]
    shape = Shape.from_points(curves, closed=False).without_specks()
    assert shape.ring_lengths == pytest.approx([120, 90])


def test_changes_that_do_not_fit_the_shape_are_refused():
    shape = Shape.from_points(SQUARE)
    with pytest.raises(InputError, match=r"\(4, 2\) points"):
        shape.with_points(SQUARE[:3])
    with pytest.raises(InputError, match="2 × 2"):
        shape.transform(np.eye(2, 3))
    with pytest.raises(InputError, match="NaN"):
        shape.transform(np.nan).to_mask((5, 5))


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([], "an outline is"),
        (SQUARE[[0, 1, 1, 0]], "2 distinct points"),
        (SQUARE.T, r"shape \(n, 2\)"),
        ([[0, 0], [1, np.nan], [2, 0]], "finite"),
        ([[0, 0], [1], [2, 0]], "numbers"),
    ],
)
def test_bad_points_are_refused(points, cause):
    with pytest.raises(InputError, match=cause):
        Shape.from_points(points)


def test_an_empty_mask_is_refused():
    with pytest.raises(InputError, match="empty"):
        Shape.from_mask(np.zeros((5, 5), bool))


@pytest.mark.parametrize("size", [64, (64.5, 64), (-1, 64), (64, 64, 3)])
def test_a_bad_mask_size_is_refused(size):
    with pytest.raises(InputError, match="height, width"):
        Shape.from_points(SQUARE).to_mask(size)
