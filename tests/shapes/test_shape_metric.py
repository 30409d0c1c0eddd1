import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import pullback as pb
from pullback.datasets.walker import Walker
from pullback.shapes.graph.shape_graph import Edges
from pullback.shapes.metric.transport_choice import motion_explained
from pullback.shapes.sobolev import Sobolev

ANGLES = np.linspace(0, 2 * np.pi, 120, endpoint=False)


def ellipse(width, height=10.0):
    return pb.Shape.from_points(np.column_stack([width * np.cos(ANGLES), height * np.sin(ANGLES)]))


def flower(petals):
    radii = 10 + 3 * np.cos(petals * ANGLES)
    return pb.Shape.from_points(radii[:, None] * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]))


def walk(person, frames=30):
    return [pb.Shape.from_mask(mask) for mask in Walker.person(person).masks(frames, size=96)]


def covariance(local):
    """What a local metric is, free of its modes' signs and order."""
    modes = local.modes.reshape(len(local.modes), -1)
    return modes.T * (local.variances - local.floor) @ modes


def assert_close(a, b, share):
    assert np.linalg.norm(a - b) <= share * np.linalg.norm(b)


@pytest.fixture(scope="module")
def walks():
    return [walk(person) for person in range(3)]


@pytest.fixture(scope="module")
def stranger():
    return walk(7, 16)


@pytest.fixture(scope="module")
def metric(walks):
    return pb.ShapeMetric().fit(walks)


def fit(sequences, **options):
    return pb.ShapeMetric(turning=None, **options).fit(sequences)


def test_a_stretching_ellipse_has_stretching_as_its_mode():
    shape = ellipse(21.3)
    local = fit([[ellipse(width) for width in np.arange(16, 26, 0.5)]]).at(shape)
    step = shape.points * (0.5 / 21.3, 0)
    motions = [np.vecdot(field, shape.normals) for field in (local.modes[0], step)]
    assert abs(np.corrcoef(*motions)[0, 1]) > 0.98
    # Sliding along the outline is only partly seen.
    assert (
        local.sobolev.mass @ motions[1] ** 2 < local.variances[0] < local.sobolev.inner(step, step)
    )
    seen, unseen = (pb.match(shape, b).field for b in (ellipse(21.8), ellipse(21.3, 10.5)))
    assert local.norm(unseen) > 2 * local.norm(seen)


@pytest.mark.parametrize("smoothing", [None, 3.0])
def test_modes_explain_a_strangers_motion(walks, stranger, smoothing):
    steps = list(zip(stranger[:-1:2], stranger[1::2], strict=True))
    metric = fit(walks, n_modes=5, smoothing=smoothing)
    learned = motion_explained(steps, lambda shape: metric.at(shape).modes)
    assert learned > 0.85
    assert learned > 0.3 + motion_explained(steps, lambda shape: Sobolev(shape).fourier_modes(5))
    assert metric.score(steps) == pytest.approx(learned)


def test_modes_are_orthonormal_on_the_callers_points(metric):
    mask = Walker.person(9).masks(1, size=200)[0]
    mask[3, 3], mask[80, 100] = True, False
    local = metric.at(mask)
    assert local.modes.shape == (20, len(pb.Shape.from_mask(mask).points), 2)
    np.testing.assert_allclose(local.sobolev.gram(local.modes, local.modes), np.eye(20), atol=1e-8)
    assert (np.diff(local.variances) <= 0).all()
    assert local.variances[-1] > 0


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_the_metric_is_in_the_callers_units(metric, walks, stranger, scale):
    rescaled = pb.ShapeMetric().fit([[shape.transform(scale) for shape in each] for each in walks])
    expected = covariance(metric.at(stranger[3]))
    assert_close(covariance(rescaled.at(stranger[3])), expected, 0.02)
    moved = stranger[3].transform(scale, 500 * scale)
    assert_close(covariance(metric.at(moved)) / scale**2, expected, 0.02)


def test_start_point_and_direction_do_not_matter(metric, stranger):
    (ring,) = stranger[3].without_specks().rings
    a, b = pb.Shape.from_points(ring), pb.Shape.from_points(np.roll(ring, 40, axis=0)[::-1])
    order = np.rint(b.locate(a.points)).astype(int) % len(ring)
    np.testing.assert_allclose(metric.at(b).modes[:3, order], metric.at(a).modes[:3], atol=1e-3)


@pytest.mark.parametrize("flat", [False, True])
def test_training_order_does_not_matter(walks, stranger, flat):
    cases = [*walks[0][::2], *walks[1][::2]] if flat else walks
    a, b = (pb.ShapeMetric().fit(each).at(stranger[0]) for each in (cases, cases[::-1]))
    np.testing.assert_array_equal(a.modes, b.modes)
    np.testing.assert_array_equal(a.variances, b.variances)


@pytest.mark.parametrize("speed, jitter", [(9.0, 0.0), (0.0, 30.0)])
def test_travel_across_the_image_is_not_a_deformation(rng, speed, jitter):
    still = [ellipse(width) for width in np.arange(16, 26, 0.5)]
    moving = [
        shape.transform(shift=speed * frame + jitter * rng.standard_normal(2))
        for frame, shape in enumerate(still)
    ]
    a, b = (covariance(fit([each]).at(still[5])) for each in (moving, still))
    assert_close(a, b, 0.02)


@pytest.mark.parametrize(
    "sequences",
    [[[flower(3)] * 9], [flower(3)], [[flower(3), flower(3), None, flower(4), flower(4)]]],
    ids=["still", "one shape", "change across a gap"],
)
def test_without_motion_the_metric_is_plain(sequences, rng):
    shape, metric = flower(3), pb.ShapeMetric().fit(sequences)
    local = metric.at(shape)
    fields = rng.standard_normal((4, *shape.points.shape))
    expected = Sobolev(shape).inner(fields, fields)
    np.testing.assert_allclose(local.norm(fields) ** 2 * local.floor, expected)
    assert metric.distribution(shape).metric().floor == pytest.approx(local.floor)
    assert np.isfinite(metric.distance(shape, flower(5)))
    assert np.isfinite(metric.coefficients([shape, flower(4)])).all()


def test_a_gap_splits_a_sequence(stranger):
    masks = Walker().masks(20, size=96)
    split = fit([masks[:9], masks[10:]])
    masks[9] = False
    gapped = fit([masks])
    np.testing.assert_array_equal(gapped.at(stranger[0]).modes, split.at(stranger[0]).modes)
    kept, given = gapped.training_shape(0, 12), pb.Shape.from_mask(masks[12])
    assert (
        np.abs(given.interpolate(given.points, given.locate(kept.points)) - kept.points).max()
        < 1e-3
    )
    with pytest.raises(pb.InputError, match="frame 9 of case 0 is empty"):
        gapped.training_shape(0, 9)


def test_a_long_pause_does_not_hide_the_motion():
    moving = [ellipse(width) for width in np.arange(16, 26, 0.5)]
    paused = fit([[moving[0]] * 300 + moving])
    np.testing.assert_array_equal(paused.at(moving[0]).modes, fit([moving]).at(moving[0]).modes)


def test_each_piece_of_a_broken_graph_has_its_own_metric(walks):
    stretching = [[ellipse(w + k / 9) for w in np.arange(16, 26, 0.5)] for k in range(6)]
    pieces = [*stretching, *walks, *(walk(person) for person in (3, 4))]
    metric = fit(pieces)
    links = metric.graph_.two_way_links
    assert len(links.search([0], [0.0]).nodes) < len(metric.graph_.nodes)
    shape = ellipse(20.2)
    assert_close(covariance(metric.at(shape)), covariance(fit(stretching).at(shape)), 0.1)
    assert metric.correspond(shape, walks[0][0]).reliability < 0.01
    assert np.isfinite(metric.coefficients(walks[0][:3])).all()
    assert np.isfinite(metric.coefficients(stretching[0][:3])).all()


def test_partial_fit_matches_only_what_is_new(walks, stranger, monkeypatch):
    stretching = [ellipse(width) for width in np.arange(16, 26, 0.5)]
    metric, matched = fit([stretching]), []
    match = Edges.match
    monkeypatch.setattr(Edges, "match", lambda *given: matched.append(given[1]) or match(*given))
    assert len(metric.reference_basis.graph.nodes) == 20
    metric.partial_fit(walks)
    assert (matched[0].max(axis=1) >= 20).all()
    assert len(metric.reference_basis.graph.nodes) == 110
    assert metric.training_shape(2, 4).area == pytest.approx(walks[1][4].area, rel=0.02)
    together = fit([stretching, *walks])
    assert_close(covariance(metric.at(stranger[2])), covariance(together.at(stranger[2])), 0.05)


def test_open_curves_and_swarms_of_rings(rng):
    x = np.linspace(-1, 1, 50)
    arcs = [pb.Shape.from_points(np.c_[x, b * x**2], closed=False) for b in np.linspace(0, 1, 12)]
    assert pb.ShapeMetric(n_modes=2).fit([arcs[::2]]).score([arcs[1::2]]) > 0.95
    swarms = np.kron(rng.random((3, 40, 40)) > 0.8, np.pad(np.ones((2, 2)), 1)) > 0
    swarmed = pb.ShapeMetric().fit([swarms])
    assert np.diff(swarmed.graph_.nodes.starts).max() < 1024
    assert np.isfinite(swarmed.at(swarms[0]).modes).all()


@pytest.mark.parametrize("turns_with_the_body", [True, False])
def test_the_transport_that_suits_the_motion_is_chosen(turns_with_the_body):
    rng, petals = np.random.default_rng(0), (10 + 6 * np.cos(3 * ANGLES)) * np.exp(1j * ANGLES)
    # Six places on the outline, each of which sways in a direction of its own.
    sways = np.exp(12 * (np.cos(ANGLES - ANGLES[::20, None]) - 1) + 6j * rng.random((6, 1)))

    def swaying(turn):
        motion = 0.2 * rng.standard_normal((6, 6)) @ sways * (turn if turns_with_the_body else 1)
        return [pb.Shape.from_points(np.c_[z.real, z.imag]) for z in petals * turn + motion]

    metric = pb.ShapeMetric().fit([swaying(turn) for turn in np.exp(0.3j * np.arange(5))])
    assert (metric.turning_ is not None) == turns_with_the_body
    assert 0.8 < dict(metric.turning_scores_)[metric.turning_] < 1


def test_distance_adds_up_along_a_motion():
    shapes = [ellipse(width) for width in np.arange(16, 26, 0.5)]
    metric = fit([shapes])
    matrix = pb.pairwise_distances(shapes[2:15:4], metric=metric)
    # One frame's step is about one standard deviation.
    assert 2 < matrix[0, 1] < 8
    assert matrix[0, 3] == pytest.approx(np.diag(matrix, 1).sum(), rel=0.2)
    assert metric.distance(shapes[10], shapes[2].transform(3, 7)) == pytest.approx(
        matrix[0, 2], 0.02
    )
    assert metric.distance(flower(3), flower(3)) < 1e-6
    assert metric.distance(shapes[4], flower(3)) > 2 * matrix[0, 3]


def test_coefficients_follow_the_rate_of_one_motion():
    metric = fit([[ellipse(width) for width in np.arange(14, 28, 0.5)]], n_modes=4)
    widths = 21 + 5 * np.sin(0.3 * np.arange(30))
    frames = [ellipse(width).transform(3, 50) for width in widths]
    frames[10] = None
    coefficients = metric.coefficients(frames)
    assert coefficients.shape == (29, 4)
    known = np.isfinite(coefficients[:, 0])
    assert np.flatnonzero(~known).tolist() == [9, 10]
    assert abs(np.corrcoef(coefficients[known, 0], np.diff(np.log(widths))[known])[0, 1]) > 0.98
    assert metric.coefficients(frames[:1]).shape == (0, 4)


def test_it_survives_saving_cloning_and_workers(metric, walks, stranger, tmp_path):
    pb.save(metric, tmp_path / "model")
    copies = pb.load(tmp_path / "model"), pickle.loads(pickle.dumps(metric))
    for copy in (*copies, clone(metric).set_params(n_jobs=2).fit(walks)):
        np.testing.assert_array_equal(copy.at(stranger[0]).modes, metric.at(stranger[0]).modes)


@pytest.mark.parametrize(
    "options", [{"n_modes": 0}, {"n_modes": 2.5}, {"turning": "yes"}, {"smoothing": -1}]
)
def test_bad_parameters_are_refused(options):
    with pytest.raises(pb.InputError, match=next(iter(options))):
        pb.ShapeMetric(**options).fit([flower(3)])


def test_it_must_be_fitted_first():
    with pytest.raises(NotFittedError):
        pb.ShapeMetric().at(flower(3))


@pytest.mark.parametrize("bad", [-1, 1.5])
def test_bad_counts_and_indices_are_refused(bad):
    shape = ellipse(12)
    metric = pb.ShapeMetric(turning=None).fit([[shape, ellipse(13), ellipse(14)]])
    density = metric.distribution(shape)
    for call in (
        metric.at(shape).sample,
        density.sample,
        density.metric,
        metric.training_shape,
        lambda frame: metric.training_shape(0, frame),
        lambda n_modes: pb.LocalMetric.plain(shape, n_modes),
    ):
        with pytest.raises(pb.InputError, match="whole number"):
            call(bad)
