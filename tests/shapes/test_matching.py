from itertools import combinations

import numpy as np
import pytest

from pullback import InputError, LimitError, Shape, match
from pullback.shapes.matching.outlines import Outlines
from pullback.shapes.matching.pairs import Matcher, match_energies, match_pairs

EVERYTHING = ("translation", "scale", "rotation", "mirror")
ANGLES = np.linspace(0, 2 * np.pi, 240, endpoint=False)
Y, X = np.mgrid[:120, :160]


def star(twist=0.0):
    """Five unequal arms, which sway with `twist`. Row k is the same material point in each."""
    radii = 50 + 22 * np.cos(5 * ANGLES) + 9 * np.cos(ANGLES) + 6 * np.sin(2 * ANGLES)
    turned = ANGLES + twist * (radii / 70) ** 2 * np.sin(ANGLES + 1)
    return radii[:, None] * np.column_stack([np.cos(turned), np.sin(turned)])


def disc(x, y, radius):
    return np.hypot(X - x, Y - y) < radius


def rotation(angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def errors(found, points, truth):
    return np.linalg.norm(found.map(points) - truth, axis=1)


@pytest.mark.parametrize("closed", [True, False])
def test_a_shifted_copy_matches_at_no_cost(closed):
    a = Shape.from_points(star()[:200], closed)
    found = match(a, a.transform(shift=(500, -70)))
    assert found.energy < 1e-9
    assert np.abs(found.field - (500, -70)).max() < 1e-4
    assert np.abs(found.deformation).max() < 1e-4
    assert not found.vanished.any() and not found.appeared.any()


@pytest.mark.parametrize("twist", [0.1, 0.2, 0.5])
def test_swaying_arms_are_followed(twist):
    a, b = star(), star(twist)
    nearest = b[np.linalg.norm(a[:, None] - b, axis=2).argmin(axis=1)]
    found = match(a, b)
    assert errors(found, a, b).mean() < 0.7 * np.linalg.norm(nearest - b, axis=1).mean()
    assert (np.diff(found.positions) < 0).sum() <= 1, "only the ring's start breaks the order"


def test_landings_between_samples_agree_with_a_far_finer_match():
    a, b = star(), star(0.03)
    found, fine = match(a, b, stiffness=0.5), match(a, b, stiffness=0.5, samples=2000)
    sample_spacing = found.target.perimeter / (4 * len(found.knots))
    assert errors(found, a, fine.map(a)).mean() < 0.2 * sample_spacing


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_start_direction_sampling_and_units_do_not_matter(rng, unit):
    def relisted(points):
        shape = Shape.from_points(points)
        positions = np.sort(np.append(np.arange(240), rng.uniform(0, 240, 100)))
        return np.roll(shape.interpolate(shape.points, positions), 77, axis=0)[::-1] * unit

    a, b = star(), star(0.3)
    plain, other = match(a, b), match(relisted(a), relisted(b))
    assert other.energy == pytest.approx(plain.energy, rel=1e-4)
    assert np.allclose(other.map(a * unit) / unit, plain.map(a), atol=1e-3)


@pytest.mark.parametrize(
    ("invariance", "matrix"),
    [
        ("scale", 3 * np.eye(2)),
        ("rotation", rotation(2.5)),
        ("mirror", np.diag([1, -1])),
        (EVERYTHING, 0.2 * rotation(1) @ np.diag([-1, 1])),
    ],
)
def test_each_invariance_takes_out_its_motion(invariance, matrix):
    invariance = {"translation", *np.atleast_1d(invariance)}
    a, b = star(), star(0.2)
    moved = b @ matrix.T + 40
    still, found = match(a, b, invariance=invariance), match(a, moved, invariance=invariance)
    assert found.energy == pytest.approx(still.energy, rel=0.1)
    assert np.abs(found.deformation - still.deformation).mean() < 0.5
    assert match(a, moved).energy > 2 * found.energy


def test_with_no_invariance_a_shift_costs_its_square():
    a = Shape.from_points(star())
    found = match(a, a.transform(shift=(3, 4)), invariance=(), stiffness=2)
    assert found.energy == pytest.approx(25 / a.size**2, rel=1e-3)


@pytest.mark.parametrize("scale", [0.2, 1.3, 5])
def test_shapes_of_unequal_size_match_by_default(scale):
    a = star()
    assert errors(match(a, scale * a + 300), a, scale * a + 300).mean() < 1.5 * scale


def test_a_split_sends_each_half_to_its_part():
    joined, split = disc(60, 60, 24) | disc(100, 60, 24), disc(52, 60, 24) | disc(108, 60, 24)
    for a, b, outwards in ((joined, split, 8), (split, joined, -8)):
        found = match(a, b)
        x = found.source.points[:, 0] - 80
        clear = np.abs(x) > 20
        expected = np.outer(np.sign(x[clear]), (outwards, 0))
        assert np.abs(found.field[clear] - expected).mean() < 2


@pytest.mark.parametrize(
    "extra",
    [disc(60, 60, 12), disc(135, 20, 14), (np.abs(Y - 60) < 4) & (X > 85) & (X < 135)],
    ids=["hole", "part", "limb"],
)
def test_what_only_one_shape_has_vanishes_or_appears(extra):
    plain = disc(60, 60, 30)
    rich = Shape.from_mask(plain | extra if not plain[extra].all() else plain & ~extra)
    off = np.abs(np.hypot(*(rich.points - 60).T) - 30)
    going, coming = match(rich, plain), match(plain, rich)
    for unmatched in (going.vanished, coming.appeared):
        assert unmatched[off > 8].all() and unmatched[off < 1].mean() < 0.05
    assert np.abs(going.field).max() < 3
    assert np.abs(np.hypot(*(going.map(rich.points) - 60).T) - 30).max() < 1


def test_parts_that_move_apart_keep_their_own_matches():
    found = match(disc(50, 50, 22) | disc(100, 60, 15), disc(40, 50, 22) | disc(120, 90, 15))
    expected = np.where(found.source.points[:, :1] < 80, (-10, 0), (20, 30))
    assert np.abs(found.field - expected).mean() < 1


def test_an_open_curve_matches_end_to_end_in_either_direction():
    a, b = star()[:150], star(0.2)[:150]
    for listed in (b, b[::-1]):
        found = match(Shape.from_points(a, closed=False), Shape.from_points(listed, closed=False))
        assert errors(found, a, b)[[0, -1]].max() < 1
        assert errors(found, a, b).mean() < 2


def test_an_open_curve_finds_its_place_on_a_ring():
    piece = star()[30:110][::-1]
    found = match(Shape.from_points(piece, closed=False), star(), invariance=())
    assert errors(found, piece, piece).mean() < 1
    assert found.appeared[120:].all() and not found.appeared[35:105].any()


@pytest.mark.parametrize("invariance", [("translation",), EVERYTHING])
def test_landmarks_are_hit_and_lead_the_rest(invariance):
    circle = 50 * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
    slid, known = np.roll(circle, -25, axis=0), [3, 64, 125, 187]
    found = match(circle, circle, landmarks=(circle[known], slid[known]), invariance=invariance)
    assert errors(found, circle, slid)[known].max() < 1e-6
    assert errors(found, circle, slid).mean() < np.linalg.norm(slid[0] - circle[0]) / 3


def test_many_pairs_give_what_single_matches_give(rng):
    shapes = [Shape.from_points(star(twist)) for twist in (0, 0.2, 0.4)]
    shapes += [Shape.from_mask(disc(50, 50, 22) | disc(100, 60, 15))]
    pairs, options = rng.integers(4, size=(300, 2)), {"invariance": EVERYTHING, "samples": 40}
    single = [[match(a, b, **options) for b in shapes] for a in shapes]
    energies = match_energies(shapes, pairs, n_jobs=2, **options)
    found = match_pairs(shapes, pairs, **options)
    for (i, j), energy, each in zip(pairs, energies, found, strict=True):
        assert energy == each.energy == single[i][j].energy
        assert np.array_equal(each.positions, single[i][j].positions)


def test_landings_are_the_positions_and_fields_of_single_matches(rng):
    shapes = [Shape.from_mask(disc(50, 50, 22) | disc(120, 90, radius)) for radius in (0, 6, 15)]
    shapes += [Shape.from_points(star(0.2)), Shape.from_points(star()[:150], closed=False)]
    pairs = rng.integers(5, size=(300, 2))
    single = [[match(a, b) for b in shapes] for a in shapes]
    assert any(found.vanished.any() for row in single for found in row)
    energies, positions, ends = Matcher().landings(Outlines.of(shapes), pairs)
    expected = [single[i][j] for i, j in pairs]
    assert energies.tolist() == [found.energy for found in expected]
    assert np.allclose(positions, np.concatenate([found.positions for found in expected]))
    assert np.allclose(ends, np.vstack([m.source.points + m.field for m in expected]))


def test_many_pairs_take_what_one_match_takes():
    shapes = [star(), disc(50, 50, 22), np.zeros((9, 9), bool)]
    assert match_energies(shapes, combinations(range(2), 2)).tolist() == [match(*shapes[:2]).energy]
    assert match_energies(iter(shapes), [(0, 1)]).tolist() == [match(*shapes[:2]).energy]
    assert match_energies(shapes, []).shape == (0,)
    with pytest.raises(InputError, match="shapes must be a list"):
        match_pairs(Shape.from_points(star()), [(0, 0)])
    with pytest.raises(InputError, match="shape 2: the mask is empty"):
        match_pairs(shapes, [(0, 2)])


@pytest.mark.parametrize(
    "pairs", [np.triu_indices(4, 1), [(0, 1.5)], [(0, 4)], [(-1, 0)], 3, [(0, 1), (2,)]]
)
def test_bad_pairs_are_refused(pairs):
    with pytest.raises(InputError, match="pairs"):
        match_pairs([star()] * 4, pairs)


def test_any_two_noisy_masks_match_onto_the_target(rng):
    for _ in range(40):
        a, b = (rng.random(rng.integers(1, 25, 2)) < rng.uniform(0.1, 1) for _ in range(2))
        a[0, 0] = b[0, 0] = True
        found = match(a, b, invariance=[name for name in EVERYTHING if rng.random() < 0.5])
        assert 0 <= found.energy < np.inf and np.isfinite(found.deformation).all()
        assert ((found.positions >= 0) & (found.positions < len(found.target.points))).all()
        assert found.appeared.shape == found.target.points.shape[:1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"invariance": ["shear"]}, "unknown invariance"),
        ({"invariance": [1, "shear"]}, "unknown invariance"),
        ({"invariance": None}, "give names"),
        ({"stiffness": 0}, "stiffness"),
        ({"stiffness": "auto"}, "stiffness"),
        ({"samples": 2}, "4 or more"),
        ({"samples": 10**6}, "limit"),
        ({"landmarks": np.zeros((3, 2))}, "landmarks are"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        match(star(), star(), **options)


@pytest.mark.parametrize("position", [-0.5, 241, np.nan])
def test_a_position_off_the_source_is_refused(position):
    with pytest.raises(InputError, match="from 0 to 240"):
        match(star(), star()).map_positions([3, position])


def test_shapes_that_cannot_be_matched_are_refused():
    with pytest.raises(LimitError, match="rings"):
        match((X % 2 == 0) & (Y % 2 == 0), star())
    with pytest.raises(InputError, match="same units"):
        match(star(), star() + 1e9, invariance=())
    with pytest.raises(InputError, match="no extent"):
        match(Shape.from_points(star()).transform(0), star())


def test_the_end_of_an_open_curve_goes_to_the_end(rng):
    x = np.linspace(-1, 1, 57)
    for bend, scale in rng.uniform(0.5, 2, (60, 2)):
        a = Shape.from_points(scale * np.c_[x, bend * x**2], closed=False)
        found = match(a, a.transform(np.diag([1, 1.02])))
        assert found.positions[-1] > 55
