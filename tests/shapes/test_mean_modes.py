import numpy as np
import pytest
from outline_examples import flower, rotation

import pullback as pb
from pullback.shapes.distances.invariance import SIMILARITIES

DEPTHS = np.linspace(0.15, 0.35, 9)


@pytest.fixture
def shapes(rng):
    poses = [rng.uniform(5, 9) * rotation(rng.uniform(0, 7)) for _ in DEPTHS]
    return [
        flower(3, depth, 0.15).transform(pose, rng.normal(size=2))
        for depth, pose in zip(DEPTHS, poses, strict=True)
    ]


def test_the_order_of_the_shapes_changes_no_digit(shapes, rng):
    one = pb.MeanModes().fit(shapes)
    other = pb.MeanModes().fit([shapes[i] for i in rng.permutation(len(shapes))])
    assert np.array_equal(one.mean_.points, other.mean_.points)
    assert np.array_equal(one.metric_.modes, other.metric_.modes)


def test_a_family_of_one_parameter_has_one_mode_about_its_middle(shapes):
    model = pb.MeanModes(n_modes=3).fit(shapes)
    scores = model.transform(shapes)[:, 0]
    assert model.explained_variance_ratio_[0] > 0.95
    assert abs(np.corrcoef(scores, DEPTHS)[0, 1]) > 0.995
    assert scores.var() == pytest.approx(model.metric_.variances[0], rel=0.05)
    gaps = pb.pairwise_distances([model.mean_], shapes, "hausdorff:translation,scale,rotation")
    assert gaps.argmin() == 4


@pytest.mark.parametrize("flip", [1, -1])
def test_a_new_shape_is_projected_in_its_own_pose(shapes, flip):
    model = pb.MeanModes(2, ("translation", "scale", "rotation", "mirror")).fit(shapes)
    new = flower(3, 0.33, 0.15).transform(50 * rotation(2) * (1, flip), (300, -20))
    assert pb.paired_distances([model.project(new)], [new], "hausdorff")[0] < 0.02 * new.size


def test_the_prior_prefers_the_family(shapes):
    model = pb.MeanModes(n_modes=3).fit(shapes)
    tried = [flower(3, 0.25, 0.15), flower(3, 0.5, 0.15), flower(5, 0.25, 0.15)]
    lengths, densities = model.mahalanobis(tried), model.score_samples(tried)
    assert lengths[0] < lengths[1] < lengths[2]
    assert np.diff(densities) == pytest.approx(-np.diff(lengths**2) / 2)
    between = pb.pairwise_distances(tried, metric=model)
    assert abs(between[0, 2] - lengths[2]) <= lengths[0] * (1 + 1e-9)
    drawn = model.metric_.scores([each.points - model.mean_.points for each in model.sample(400)])
    assert drawn.var(axis=0) == pytest.approx(model.metric_.variances, rel=0.25)


def test_what_is_not_ignored_becomes_a_mode():
    model = pb.MeanModes(1, ()).fit([flower(3).transform(1, (x, 0)) for x in (-0.05, 0, 0.05)])
    assert model.metric_.variances[0] == pytest.approx(np.var([-0.05, 0, 0.05]), rel=0.3)
    assert abs(model.mean_.centroid).max() < 0.005


@pytest.mark.parametrize("invariance", [("translation", "scale"), SIMILARITIES])
def test_a_ragged_outline_among_smooth_ones_is_reached_in_full(shapes, invariance):
    ragged = flower(17, 0.8, 0.15).transform(7 * rotation(1))
    model = pb.MeanModes(10, invariance).fit([*shapes, ragged])
    reached = model.mean_.with_points(model.mean_.points + model.deformations([ragged])[0])
    assert reached.perimeter / reached.size > 0.8 * ragged.perimeter / ragged.size
    assert pb.paired_distances([model.project(ragged)], [ragged], "hausdorff")[0] < 0.3 * 7


def test_real_cells_keep_their_proportions(real_data):
    cells = pb.read_shapes(real_data / "cells" / "osteosarcoma.csv")[::4]
    model = pb.MeanModes().fit(cells)
    laid = [model.mean_.with_points(model.mean_.points + f) for f in model.deformations(cells)]
    solidities = [[shape.area / shape.size**2 for shape in each] for each in (cells, laid)]
    assert np.corrcoef(solidities)[0, 1] > 0.97


def test_scores_come_as_a_table_on_request(shapes):
    model = pb.MeanModes(2).set_output(transform="pandas")
    scores = model.fit_transform(shapes)
    assert list(scores) == list(model.get_feature_names_out()) == ["meanmodes0", "meanmodes1"]
    assert len(model.inverse_transform(scores)) == len(shapes)
    assert model.project(shapes[0]).area == pytest.approx(shapes[0].area, rel=0.05)


def test_scores_are_those_of_a_pca(rng):
    shapes = [flower(3, *rng.uniform(0.1, 0.3, 2)).transform(rotation(k)) for k in range(24)]
    model = pb.MeanModes(2)
    scores = model.fit_transform(shapes)
    np.testing.assert_allclose(model.transform(shapes), scores, atol=1e-12)
    np.testing.assert_allclose(scores.T @ scores / 24, np.diag(model.metric_.variances), atol=1e-12)
