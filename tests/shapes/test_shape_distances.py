import numpy as np
import pytest
from outline_examples import box, flower, garden, rotation
from scipy.ndimage import gaussian_filter
from scipy.spatial.distance import directed_hausdorff

import pullback as pb
from pullback.shapes.distances.diffusion import DiffusionDistance
from pullback.shapes.distances.elastic import ElasticDistance
from pullback.shapes.distances.profiles import PLACES, TURNING_FREE, Profiles
from pullback.shapes.distances.warping import warp_costs

ALL = "translation,scale,rotation,mirror"
NAMES = ["elastic", "hausdorff", "symmetric_difference"]
MOVES = {
    "translation": lambda shape: shape.transform(1, (0.7, -0.4)),
    "scale": lambda shape: shape.transform(1.7),
    "rotation": lambda shape: shape.transform(rotation(1.0)),
    "mirror": lambda shape: shape.transform(np.diag([-1, 1])),
}
Y, X = np.mgrid[-40:40, -40:40]


def between(a, b, metric=None):
    return pb.paired_distances([a], [b], metric)[0]


@pytest.mark.parametrize("metric", [*NAMES, "diffusion", f"hausdorff:{ALL}", "elastic:"])
def test_all_ways_to_measure_agree(rng, metric):
    shapes, _ = garden(rng, 3)
    square = pb.pairwise_distances(shapes, metric=metric)
    assert (square + np.eye(9) > 0).all()
    assert pb.pairwise_distances(shapes, shapes, metric, 2) == pytest.approx(square, abs=1e-6)
    paired = pb.paired_distances(shapes[::-1], shapes, metric)
    assert paired == pytest.approx(square[::-1].diagonal(), abs=1e-6)
    distances, _ = pb.nearest_neighbors(shapes, k=3, metric=metric)
    assert distances == pytest.approx(np.sort(square)[:, 1:4])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("move", MOVES)
def test_a_move_is_ignored_only_when_asked(name, move):
    shape = flower(3, lean=0.2)
    shape = shape.transform(1, -shape.points.mean(axis=0))
    moved, others = MOVES[move](shape), ALL.replace(move, "")
    assert between(shape, moved, f"{name}:{others}") > 0.05
    assert between(shape, moved, f"{name}:translation,{move}") < 1e-4


@pytest.mark.parametrize("name", NAMES[1:])
def test_affine_images_are_at_no_distance(name):
    shape = flower(3, lean=0.2)
    sheared = shape.transform([[2, 0.9], [-0.3, 0.7]], (5, 1))
    assert between(shape, sheared, f"{name}:affine") < 0.01
    assert between(shape, sheared, f"{name}:{ALL}") > 0.2
    assert between(shape, flower(5), f"{name}:affine") > 0.2


@pytest.mark.parametrize("name", NAMES[1:])
def test_the_search_finds_the_best_rotation(name):
    a, b = flower(3, lean=0.2), flower(4, lean=0.1)
    turned = [a.transform(rotation(angle)) for angle in np.linspace(0, 2 * np.pi, 720)]
    best = pb.pairwise_distances(turned, [b], name).min()
    assert between(a, b, f"{name}:rotation") == pytest.approx(best, rel=0.01)


def test_hausdorff_and_area_against_points_and_pixels(rng):
    ring = (np.hypot(X, Y) < 30) & (np.hypot(X - 5, Y) > 9)
    parts = (abs(abs(X) - 20) < 12) & (abs(Y - 6) < 25)
    dense = [pb.Shape.from_mask(mask).resample(4000).points for mask in (ring, parts)]
    expected = max(directed_hausdorff(*dense)[0], directed_hausdorff(*dense[::-1])[0])
    assert between(ring, parts, "hausdorff") == pytest.approx(expected, abs=0.3)
    area = between(ring, parts, "symmetric_difference")
    assert area == pytest.approx((ring ^ parts).sum(), rel=0.01)


def test_hausdorff_skips_no_point_that_matters(rng):
    blobs = [gaussian_filter(rng.normal(size=X.shape), 6) > 0.01 for _ in range(5)]
    masks = [*blobs, np.roll(blobs[0], 1, axis=0), blobs[1] ^ (np.hypot(X, Y) < 1)]
    shapes = [pb.Shape.from_mask(mask).resample(600) for mask in masks]

    def farthest(a, b):
        return np.hypot(*(b.interpolate(b.points, b.locate(a.points)) - a.points).T).max()

    expected = np.array([[farthest(a, b) for a in shapes] for b in shapes])
    found = pb.pairwise_distances(shapes, metric="hausdorff")
    assert found == pytest.approx(np.maximum(expected, expected.T), abs=1e-7)


@pytest.mark.parametrize(
    ("other", "farthest", "area"),
    [(box(1, 1, 4, 2), 2**0.5, 10), (box(0, 1000, 4, 2), 1000, 16), (box(0, 0, 4, 1), 1, 4)],
)
def test_rectangles(other, farthest, area):
    assert between(box(0, 0, 4, 2), other, "hausdorff") == pytest.approx(farthest)
    assert between(box(0, 0, 4, 2), other, "symmetric_difference") == pytest.approx(area, rel=2e-3)


def test_warping_against_a_plain_table():
    channels = Profiles.of([flower(3, lean=0.2), flower(4, lean=0.1)]).channels
    found = np.empty((1, 3))
    warp_costs(
        channels, channels, np.array([0]), np.array([1]), np.ones(TURNING_FREE, "f4"), 1, found
    )
    a, b = channels[:, 0, :, :TURNING_FREE].transpose(0, 3, 1, 2).reshape(2, PLACES, -1)
    costs, ends = abs(a[:, None] - b).sum(axis=2), []
    for start in range(0, PLACES, 4):
        table = {(-1, start - 1 + play): 0.0 for play in range(-2, 3)}
        for i in range(PLACES):
            for j in range(start + i - 8, start + i + 9):
                cost = costs[i, j % PLACES]
                aside = min(table.get((i - 1, j), np.inf), table.get((i, j - 1), np.inf))
                diagonal = table.get((i - 1, j - 1), np.inf)
                table[i, j] = min(diagonal + cost, aside + 0.7 * cost + 0.08)
        ends += [table[PLACES - 1, start + PLACES - 1 + play] for play in range(-2, 3)]
    assert found[0, 0] == pytest.approx(min(ends) / PLACES, rel=1e-5)


def test_start_direction_and_sampling_do_not_matter():
    shape, other = flower(3, lean=0.2), flower(4)
    points = np.roll(flower(3, lean=0.2, count=777).points, 100, axis=0)[::-1]
    assert between(points, shape) < 0.05 * between(shape, other)
    curve, backwards = (pb.Shape.from_points(shape.points[:120][::way], False) for way in (1, -1))
    assert between(curve, backwards, "elastic:") < 1e-4


def test_rounding_does_not_choose_where_a_symmetric_shape_starts(rng):
    oval = pb.Shape.from_mask(np.hypot(X / 6, Y / 7) < 1)
    copies = [
        oval.with_points(p) for p in oval.points + rng.normal(0, 1e-14, (8, *oval.points.shape))
    ]
    assert np.ptp(Profiles.of(copies).channels, axis=0).max() < 1e-5


def test_holes_and_cuts():
    oval = np.hypot(X / 36, Y / 22) < 1
    cut, holed = oval & (X != 3), oval & (np.hypot(X, Y) > 14)
    wider, star = np.hypot(X / 36, Y / 24) < 1, flower(5)
    assert between(oval, wider) < between(oval, holed, ElasticDistance(holes=10))
    assert between(oval, cut) < between(oval, star)
    assert between(cut, oval & (abs(X - 3) > 1)) < between(cut, oval)


@pytest.mark.parametrize(
    "metric", [*NAMES, "diffusion", "hausdorff:affine", "symmetric_difference:affine"]
)
def test_awkward_shapes_have_finite_distances(rng, metric):
    line = pb.Shape.from_points([[0, 0], [3, 0]], closed=False)
    shapes = [line, (X == 0) & (Y == 0), Y == 0, rng.random(X.shape) < 0.4, flower(0), flower(0)]
    distances = pb.pairwise_distances(shapes, metric=metric)
    assert np.isfinite(distances).all()
    assert distances[4, 5] < 1e-6


def test_masks_points_and_sets_are_told_from_models():
    masks = np.array([np.hypot(X, Y / k) < 12 for k in (1, 2, 3)])
    expected = pb.pairwise_distances([pb.Shape.from_mask(mask) for mask in masks])
    for given in (masks, list(masks), masks * np.uint8(255), masks.astype(float)):
        assert np.array_equal(pb.pairwise_distances(given, metric="fisher"), expected)
    with pytest.raises(pb.InputError, match="no distance between shapes"):
        pb.pairwise_distances(masks, metric="martin")
    with pytest.raises(pb.InputError, match="unknown invariance 'affine'"):
        pb.pairwise_distances(masks, metric="elastic:affine")


def test_the_shortlist_holds_the_nearest(rng):
    shapes, _ = garden(rng, 50)
    square = pb.pairwise_distances(shapes) + np.diag(np.full(150, np.inf))
    assert np.array_equal(pb.nearest_neighbors(shapes)[1][:, 0], square.argmin(axis=1))


def test_diffusion_follows_a_chain_of_shapes():
    chain = [flower(3, depth, 0.1) for depth in np.linspace(0.05, 0.6, 12)]
    shapes = chain + [flower(4, depth, 0.1) for depth in np.linspace(0.3, 0.6, 12)]
    metric = DiffusionDistance().fit(shapes)
    _, found = pb.nearest_neighbors([flower(3, 0.33, 0.1)], shapes, 12, metric)
    assert set(found[0]) == set(range(12))
    square = pb.pairwise_distances(shapes, metric=metric)
    assert (square[:, None] <= square[:, :, None] + square + 1e-9).all()


@pytest.mark.parametrize("name", NAMES)
def test_kernels_are_positive_and_clusters_are_kinds(rng, name):
    shapes, y = garden(rng, 4)
    kernel = pb.DistanceKernel(f"{name}:{ALL}").fit_transform(shapes)
    assert np.linalg.eigvalsh(kernel).min() > -1e-9
    labels = pb.Clustering(3, f"{name}:{ALL}").fit(shapes).labels_
    assert np.array_equal(labels[:, None] == labels, y[:, None] == y)
