from itertools import product

import numpy as np
import pytest

import pullback as pb
from pullback.core.errors import InputError
from pullback.vision.pictures import NEIGHBOURS, blur
from pullback.vision.segmentation.cut import RelaxedCut, boundary_costs
from pullback.vision.segmentation.energies import EdgeEnergy, RegionEnergy
from pullback.vision.segmentation.evolution import evolve
from pullback.vision.segmentation.inner_products import as_product
from pullback.vision.segmentation.tidying import is_tangled

ROWS, COLUMNS = np.mgrid[:64, :64]


def ellipse(x=32, y=32, a=12, b=12):
    return ((COLUMNS - x) / a) ** 2 + ((ROWS - y) / b) ** 2 < 1


def towards(mask):
    return RegionEnergy(2.0 * mask - 1)


def iou(shape, mask):
    drawn = shape.to_mask(mask.shape)
    return (drawn & mask).sum() / (drawn | mask).sum()


def test_the_relaxed_cut_is_the_best_of_all_regions(rng):
    regions = np.array(list(product([False, True], repeat=12))).reshape(-1, 3, 4)
    for _ in range(20):
        evidence = rng.normal(size=(3, 4))
        costs = boundary_costs(rng.random((3, 4, 2), np.float32))
        energies = -(regions * evidence).sum(axis=(1, 2))
        for (k, (down, across)), r, c in product(enumerate(NEIGHBOURS), range(3), range(4)):
            if r + down < 3 and 0 <= c + across < 4:
                energies += costs[k, r, c] * (regions[:, r, c] != regions[:, r + down, c + across])
        assert np.array_equal(RelaxedCut(costs).levels(evidence) > 0, regions[energies.argmin()])


def test_the_relaxed_cut_joins_every_pair_of_neighbours(rng):
    size = height, width = 3, 70
    evidence = rng.normal(size=size)
    for (k, (down, across)), column in product(enumerate(NEIGHBOURS), range(1, width - 1)):
        costs, expected = np.zeros((4, height, width)), evidence.copy()
        costs[k, 1, column] = 100
        pair = [1, 1 + down], [column, column + across]
        expected[pair] = evidence[pair].mean()
        assert RelaxedCut(costs).levels(evidence) == pytest.approx(expected, abs=1e-3)


def test_energies_of_a_square_are_its_area_and_length():
    square = pb.Shape.from_points([(10, 10), (30, 10), (30, 30), (10, 30)])
    assert RegionEnergy(np.ones((64, 64)))(square)[0] == pytest.approx(-400)
    assert (3 * EdgeEnergy() + RegionEnergy(np.ones((64, 64))))(square)[0] == pytest.approx(-160)
    assert RegionEnergy(np.ones((64, 64)))(square.transform(1, 100))[0] == pytest.approx(400)


@pytest.mark.parametrize("kind", [RegionEnergy, EdgeEnergy])
def test_derivatives_agree_with_finite_differences(kind, rng):
    energy = kind(blur(rng.normal(size=(64, 64)), 5))
    shape = pb.Shape.from_mask(ellipse(a=20)).resample(600)
    field = np.sin(shape.points[:, ::-1] / 9) + 0.5 * shape.normals
    ahead, behind = (energy(shape.with_points(shape.points + h * field))[0] for h in (0.05, -0.05))
    assert (energy(shape)[1] * field).sum() == pytest.approx((ahead - behind) / 0.1, rel=0.05)


@pytest.fixture(scope="module")
def metrics():
    widening = [ellipse(a=a) for a in range(8, 24, 2)]
    learned = {
        "learned": pb.ShapeMetric(turning=None).fit([widening]),
        "modes": pb.MeanModes(invariance=("translation",)).fit(widening),
    }
    return {name: name for name in ("l2", "h1", "curvature", "rigid")} | learned


@pytest.mark.parametrize("name", ["l2", "h1", "curvature", "rigid", "learned", "modes"])
def test_every_metric_is_an_inner_product_and_reaches_the_target(name, metrics, rng):
    shape = pb.Shape.from_mask(ellipse())
    gradient = as_product(metrics[name])(shape)
    f, g = rng.normal(size=(2, *shape.points.shape))
    mass = shape.weights[:, None]
    assert (mass * f * gradient(g)).sum() == pytest.approx((mass * g * gradient(f)).sum())
    assert (mass * f * gradient(f)).sum() > 0
    target = ellipse(36, 30, a=20)
    course = evolve(shape, towards(target), metrics[name], steps=150)
    assert iou(course.shape, target) > 0.93
    assert course.energies[-1] < course.energies[0]
    assert not any(map(is_tangled, course.path))


def test_rigid_descent_moves_a_shape_before_it_bends_it():
    start, energy = pb.Shape.from_mask(ellipse(a=16, b=6)), towards(ellipse(36, 38, 16, 6))

    def change_in_area(metric):
        return abs(evolve(start, energy, metric, steps=6).shape.area / start.area - 1)

    assert change_in_area("rigid") < 0.25 * change_in_area("l2")


def test_the_learned_metric_completes_what_the_image_does_not_show(metrics):
    target = ellipse(a=20)
    energy = RegionEnergy((2.0 * target - 1) * (COLUMNS > 32))

    def fit(metric):
        return iou(evolve(ellipse(), energy, metric, steps=60).shape, target)

    assert fit(metrics["learned"]) > fit("h1") + 0.03


def test_outlines_split_merge_and_vanish():
    apart, joined = ellipse(16, a=9) | ellipse(48, a=9), ellipse(a=26)
    for start, target, rings in (joined, apart, 2), (apart, joined, 1):
        course = evolve(start, towards(target) + 0.3 * EdgeEnergy())
        assert len(course.shape.rings) == rings
        assert iou(course.shape, target) > 0.93
        assert not any(map(is_tangled, course.path))
    assert evolve(ellipse(), EdgeEnergy()).stopped == "vanished"


def test_crossings_are_seen():
    corners = np.array([(0, 0), (4, 0), (4, 4), (0, 4)])
    assert not is_tangled(pb.Shape(corners, [0, 4]))
    assert is_tangled(pb.Shape(corners[[0, 2, 1, 3]], [0, 4]))


def test_noise_does_not_tangle_an_outline(rng):
    course = evolve(ellipse(), RegionEnergy(rng.normal(size=(64, 64))), "l2", steps=100)
    assert not any(map(is_tangled, course.path))


def test_a_users_energy_converges():
    def off_centre(shape):
        gap = shape.points.mean(axis=0) - (40, 25)
        return gap @ gap, np.tile(2 * gap / len(shape.points), (len(shape.points), 1))

    course = evolve(ellipse(), off_centre)
    assert course.stopped == "converged"
    assert course.shape.centroid == pytest.approx((40, 25), abs=0.1)
    assert evolve(ellipse(), off_centre, steps=3).stopped == "steps"


def test_edges_stop_a_shrinking_outline():
    target = ellipse(a=18)
    course = evolve(ellipse(a=24, b=18), EdgeEnergy(target))
    assert iou(course.shape, target) > 0.85


@pytest.mark.parametrize("cue", ["grey", "colour", "texture"])
def test_region_evidence_is_learned_from_a_rough_shape(cue, rng):
    target, noise = ellipse(a=24, b=18), rng.normal(size=(64, 64))
    image = {
        "grey": target + 0.3 * noise,
        "colour": np.where(target[..., None], (2, 1, 0), (0, 1, 2)) + 0.3 * noise[..., None],
        "texture": np.where(target, noise, 0.2 * noise),
    }[cue]
    rough = ellipse(30, 33, 18, 18)
    course = evolve(rough, RegionEnergy.from_image(image, rough) + EdgeEnergy())
    assert iou(course.shape, target) > 0.87


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "h2"}, "choose from l2"),
        ({"steps": -1}, "whole number"),
        ({"spacing": 0}, "a positive number"),
        ({"spacing": "2"}, "a positive number"),
        ({"energy": ellipse()}, "function of a shape"),
        ({"energy": lambda shape: 1.0}, "and its derivative"),
        ({"energy": lambda shape: (np.nan, shape.normals)}, "finite value"),
        ({"spacing": 100}, "thinner than"),
        ({"start": pb.Shape.from_points([(0, 0), (5, 5), (9, 0)], closed=False)}, "open curve"),
        ({"energy": lambda shape: (0.0, np.zeros(3))}, "one vector a point"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        evolve(**{"start": ellipse(), "energy": EdgeEnergy()} | options)
