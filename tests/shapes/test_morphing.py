import numpy as np
import pytest
from scipy.ndimage import label

import pullback as pb
from pullback.core.errors import InputError

SIZE = (180, 200)
Y, X = np.indices(SIZE)


def disc(x, y, radius):
    return np.hypot(X - x, Y - y) < radius


def figure(degrees):
    """A trunk with an arm 80 long, from the shoulder at (90, 100)."""
    turned = (X - 90 + 1j * (100 - Y)) * np.exp(-1j * np.radians(degrees))
    arm = np.abs(turned - turned.real.clip(0, 80)) < 5
    return arm | disc(90, 100, 22) | ((np.abs(X - 90) < 15) & (Y > 100) & (Y < 170))


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


@pytest.mark.parametrize(("start", "end"), [(0, 45), (-20, 50), (0, 90), (170, 100)])
def test_a_limb_swings_at_its_full_length(start, end):
    middle = pb.morph(figure(start), figure(end), steps=3)[1]
    arms = (middle.points - (90, 100)) @ (1, -1j)
    tip = arms[np.argmax(np.abs(arms) * (arms.imag > -40))]
    assert abs(tip) == pytest.approx(85, rel=0.08)
    assert np.degrees(np.angle(tip)) == pytest.approx((start + end) / 2, abs=6)
    assert middle.area == pytest.approx(figure(start).sum(), rel=0.1)


def test_shapes_apart_move_at_a_steady_speed():
    a, b = disc(30, 40, 15), disc(170, 140, 15)
    shapes = pb.morph(a, b, steps=5)
    assert np.array_equal(shapes[0].to_mask(SIZE), a)
    assert np.array_equal(shapes[-1].to_mask(SIZE), b)
    for step, shape in enumerate(shapes):
        assert shape.closed
        assert iou(shape.to_mask(SIZE), disc(30 + 35 * step, 40 + 25 * step, 15)) > 0.97


@pytest.mark.parametrize("way", [1, -1])
def test_parts_split_and_merge_without_fading(way):
    one, two = disc(100, 90, 25), disc(30, 90, 18) | disc(170, 90, 18)
    shapes = pb.morph(*(one, two)[::way], steps=5)
    assert [shape.area for shape in shapes] == pytest.approx([2000] * 5, rel=0.06)
    parts, count = label(shapes[2].to_mask(SIZE))
    assert count == 2
    assert [X[parts == k].mean() for k in (1, 2)] == pytest.approx([60, 140], abs=3)


@pytest.mark.parametrize("way", [1, -1])
def test_a_hole_opens_and_closes_as_it_travels(way):
    solid, ring = disc(60, 90, 40), disc(140, 90, 40) & ~disc(140, 90, 24)
    middle = pb.morph(*(solid, ring)[::way], steps=3)[1]
    assert iou(middle.to_mask(SIZE), disc(100, 90, 40) & ~disc(100, 90, 12)) > 0.98


def test_each_of_many_parts_goes_its_own_way():
    places = np.array([(x, y) for x in range(25, 200, 50) for y in range(30, 180, 55)])
    moves = np.random.default_rng(0).integers(-4, 5, places.shape) * 2
    a, middle, b = (np.any([disc(*p, 9) for p in places + t * moves], axis=0) for t in (0, 0.5, 1))
    assert iou(pb.morph(a, b, steps=3)[1].to_mask(SIZE), middle) > 0.97


def test_units_direction_and_start_do_not_matter():
    a, b = (pb.Shape.from_mask(figure(degrees)) for degrees in (0, 50))
    expected = pb.morph(a, b, steps=3)[1].to_mask(SIZE)
    small = pb.morph(1e-6 * a.points[::-1], 1e-6 * np.roll(b.points, 77, axis=0), steps=3)[1]
    assert iou(small.transform(1e6).to_mask(SIZE), expected) > 0.95


@pytest.mark.parametrize("way", [1, -1])
def test_an_open_curve_bends_and_keeps_its_length(way):
    straight = pb.Shape.from_points([[0, 0], [10, 0], [20, 0]], closed=False)
    bent = pb.Shape.from_points([[0, 0], [10, 0], [15, 8.66]][::way], closed=False)
    middle = pb.morph(straight, bent, steps=3)[1]
    assert not middle.closed
    assert middle.perimeter == pytest.approx(20, rel=0.02)
    assert middle.points[-1] == pytest.approx([18.66, 5], abs=0.5)


def test_a_metric_supplies_the_poses_in_between():
    metric = pb.ShapeMetric(turning=None).fit([pb.Walker.person(n).masks(45) for n in range(3)])
    walk = pb.Walker.person(9).masks(24)

    def overlap(path):
        return np.mean(
            [
                iou(shape.to_mask(walk[0].shape), walk[start + step])
                for start in (0, 5, 10)
                for step, shape in enumerate(path(walk[start], walk[start + 10], 11))
            ]
        )

    assert 1 - overlap(metric.morph) < 0.8 * (1 - overlap(pb.morph))


def test_an_unordered_set_leads_through_its_shapes():
    metric = pb.ShapeMetric(turning=None).fit([figure(angle) for angle in range(-10, 200, 6)])
    middle = metric.morph(figure(5), figure(175), steps=3)[1]
    upright = pb.Shape.from_mask(figure(90))
    found, expected = (np.ptp(each.points, axis=0) / each.size for each in (middle, upright))
    assert found == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": 1}, "both ends"),
        ({"steps": 2.5}, "whole number"),
        ({"metric": "h1"}, "fitted ShapeMetric"),
        ({"b": np.zeros(SIZE, bool)}, "empty"),
        ({"b": pb.Shape.from_points([[0, 0], [1, 1]], closed=False)}, "open curves"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        pb.morph(**{"a": figure(0), "b": figure(9), **options})
