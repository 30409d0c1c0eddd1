"""The table of measures, against scikit-image and against known motion."""

import numpy as np
import pandas as pd
import pytest
from mask_examples import disc, ellipse
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter
from skimage.measure import label, regionprops_table

import pullback as pb
from pullback.cli.app import run

SHARED = [
    *("area", "perimeter", "area_convex", "solidity", "extent", "equivalent_diameter_area"),
    *("feret_diameter_max", "axis_major_length", "axis_minor_length", "eccentricity"),
    "euler_number",
]


@pytest.mark.parametrize("blur", [0.5, 1, 3])
def test_measures_are_those_of_scikit_image(rng, blur):
    field = gaussian_filter(rng.normal(size=(90, 120)), blur)
    # Some labels have several parts.
    labels = label(field > 0.6 * field.std()) % 30
    ours = pb.shape_features(labels, pixel_size=0.5)
    properties = ["label", "centroid", "bbox", "orientation", *SHARED]
    theirs = pd.DataFrame(regionprops_table(labels, properties=properties, spacing=(0.5, 0.5)))
    for name in "label", *SHARED:
        assert_allclose(ours[name], theirs[name], atol=1e-6, err_msg=name)
    assert_allclose(ours[["centroid_y", "centroid_x"]], theirs[["centroid-0", "centroid-1"]])
    assert_allclose(np.sin(ours.orientation - theirs.orientation) * ours.eccentricity, 0, atol=1e-6)
    boxes = theirs.filter(like="bbox").to_numpy()
    assert ours.touches_border.tolist() == (boxes == (0, 0, 90, 120)).any(axis=1).tolist()


def test_an_outline_is_measured_as_a_polygon():
    (row,) = pb.shape_features([ellipse(400)], pixel_size=2).itertuples()
    found = row.area, row.axis_major_length, row.axis_minor_length, row.feret_diameter_max
    assert_allclose(found, (24 * np.pi, 12, 8, 12), rtol=1e-3)
    assert_allclose((row.solidity, row.extent, row.centroid_y), (1, np.pi / 4, 14), rtol=1e-3)
    assert not row.touches_border


def test_speeds_tell_moving_from_deforming_in_real_units():
    places = (20, 12), (23, 12), (23, 14), (0, -1), (30, 14)
    film = np.stack([disc(x, 18, radius) for x, radius in places])
    table = pb.shape_features(film, pixel_size=0.5, interval=10)
    assert table.time.tolist() == [0, 10, 20, 40]
    assert_allclose(table.speed, [np.nan, 0.15, 0, np.nan], atol=1e-9)
    assert_allclose(table.deformation_speed, [np.nan, 0, 0.1, np.nan], atol=0.01)


def test_steps_are_measured_across_tasks():
    film = np.stack([disc(20 + k % 2, radius=3) for k in range(1100)])
    assert_allclose(pb.shape_features(film).speed[1:], 1)


def test_scores_follow_the_form_and_an_odd_step_is_surprising():
    ovals = [ellipse(60, 3 + 0.4 * np.sin(k / 2)) for k in range(16)]
    odd = [*ovals[:5], ovals[5] + 0.3 * np.sin(3 * ovals[5][:, ::-1])]
    metric = pb.ShapeMetric(n_modes=4).fit([ovals])
    table = pb.shape_features([odd], modes=pb.MeanModes(2).fit(ovals), metric=metric)
    assert abs(table[:5].mode_1.corr(table.axis_major_length)) > 0.99
    assert table.surprise[5] > 5 * table.surprise[1:5].max()


def test_the_command_lists_parents_and_known_labels(tmp_path):
    film = pb.synthetic_cells(cells=8, frames=12, size=128)
    (tmp_path / "data" / "control").mkdir(parents=True)
    pb.write_masks(tmp_path / "data" / "control" / "01_RES", film)
    assert run(["features", tmp_path / "data", "--pixel-size", 2, "-o", tmp_path / "a.csv"]) == 0
    table = pd.read_csv(tmp_path / "a.csv")
    assert table.area.sum() == 4 * np.count_nonzero(film.labels)
    assert set(table["known label"]) == {"control"}
    assert film.parents and film.parents.items() <= set(zip(table.label, table.parent, strict=True))


@pytest.mark.parametrize("bad", [{"pixel_size": 0}, {"modes": "all"}, {"metric": True}], ids=str)
def test_bad_arguments(bad):
    with pytest.raises(pb.InputError, match=next(iter(bad))):
        pb.shape_features([disc()], **bad)


def test_a_crowd_in_one_plain_mask_is_pointed_out():
    crowd = np.tile(np.pad(np.ones((4, 4), bool), 3), (2, 3, 3))
    with pytest.warns(UserWarning, match="link_labels"):
        assert len(pb.shape_features(crowd)) == 2
    assert len(pb.shape_features(pb.link_labels(crowd))) == 18


def test_a_straight_line_is_measured():
    (row,) = pb.shape_features([pb.Shape.from_points([(0, 0), (3, 4)], closed=False)]).itertuples()
    assert (row.perimeter, row.feret_diameter_max) == pytest.approx((5, 5))
