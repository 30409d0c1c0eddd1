"""Linking, against generated tracks; and labels that are no tracks, wherever they enter."""

from itertools import pairwise

import numpy as np
import pytest
import tifffile
from cell_examples import lineage, numbered_anew
from mask_examples import disc
from numpy.testing import assert_array_equal
from scipy.ndimage import binary_dilation, label

import pullback as pb
from pullback.cli.app import run
from pullback.data.shapes.inputs import as_shape_set
from pullback.data.shapes.linking import _packed, labels_persist


def are_tracked(label_images):
    return labels_persist(_packed(label_images)[0])


@pytest.fixture(scope="module")
def film():
    return pb.synthetic_cells(cells=40, frames=25, seed=5)


def test_moves_and_divisions_are_found(film):
    linked = pb.link_labels(numbered_anew(film.labels))
    assert_array_equal(linked.labels > 0, film.labels > 0)
    for true, found, share in zip(lineage(film), lineage(linked), (0.99, 0.9), strict=True):
        assert len(true & found) >= share * max(len(true), len(found), 10)


def test_a_shaking_stage_changes_no_link(film, rng):
    still = np.pad(film.labels[:8], ((0, 0), (30, 30), (30, 30)))
    shifts = rng.integers(-30, 31, (8, 2))
    shaken = [np.roll(image, by, (0, 1)) for image, by in zip(still, shifts, strict=True)]
    linked = pb.link_labels(shaken)
    back = [np.roll(image, -by, (0, 1)) for image, by in zip(linked.labels, shifts, strict=True)]
    true, found = (lineage(pb.LinkedLabels(each, {}))[0] for each in (still, back))
    assert len(true & found) > 0.98 * len(true)


@pytest.mark.parametrize(("max_gap", "tracks"), [(0, 3), (1, 2)])
def test_plain_masks_and_a_cell_that_is_missed_once(max_gap, tracks):
    masks = [disc(10, 10 + k, 5) | disc(34, 20 - k, -1 if k == 2 else 6) for k in range(5)]
    linked = pb.link_labels(masks, max_gap)
    assert (linked.labels.max(), linked.parents) == (tracks, {})


@pytest.mark.parametrize(("radius", "apart"), [(7, 7), (7, 13), (5, 9), (9, 10)])
@pytest.mark.parametrize("length", [1, 4])
def test_a_lone_cell_divides(radius, apart, length):
    mother, daughters = (
        disc(24, 18, 10),
        disc(24 - apart, 18, radius) + 2 * disc(25 + apart, 18, radius),
    )
    assert pb.link_labels([mother] * length + [daughters] * length).parents == {2: 1, 3: 1}


def test_a_lone_cell_may_leap():
    assert pb.link_labels([disc(6 + 12 * k, 18, 4) for k in range(4)]).labels.max() == 1


@pytest.mark.parametrize("step", [1, 4, 12, 24])
def test_tracks_are_told_from_labels_numbered_anew(film, step):
    labels = film.labels[::step]
    assert are_tracked(labels)
    assert not are_tracked(numbered_anew(labels))


def test_one_swap_and_running_numbers_are_no_tracks_but_crossing_keys_are():
    pair = np.stack([disc(12, 10 + k, 5) + 2 * disc(34, 20 - k, 5) for k in range(8)])
    assert are_tracked(pair)
    assert not are_tracked([*pair[:4], *(-pair[4:] % 3)])
    assert not are_tracked([(image + 2 * k) * (image > 0) for k, image in enumerate(pair)])
    assert are_tracked([pair[0], -pair[0] % 3])
    one_leaves = [*pair[:4], *(pair[4:] // 2)]
    assert not are_tracked(one_leaves)
    assert not are_tracked(one_leaves[::-1])
    assert are_tracked([*pair[:4], *(pair[4:] // 2 * 2)])


def test_labels_in_scan_order_are_no_tracks_however_fast_the_objects(rng):
    film = np.zeros((5, 60, 60), bool)
    film[np.arange(5)[:, None], [5, 20, 35, 50], rng.integers(2, 58, (5, 4))] = True
    assert not are_tracked([label(binary_dilation(mask))[0] for mask in film])


def test_label_stacks_are_linked_as_they_enter(film, tmp_path):
    labels = numbered_anew(film.labels[:6]).astype(np.uint16)
    linked = pb.link_labels(labels)
    tifffile.imwrite(tmp_path / "a.tif", labels)
    np.save(tmp_path / "a.npy", labels)
    pb.write_masks(tmp_path / "frames", dict(enumerate(labels)))
    (tmp_path / "arrays").mkdir()
    for number, image in enumerate(labels):
        np.save(tmp_path / "arrays" / f"frame{number}.npy", image)
    files = [pb.read_shapes(tmp_path / name) for name in ("a.tif", "a.npy", "frames", "arrays")]
    for shapes in as_shape_set([labels]), *files:
        assert_array_equal(shapes.masks(7), linked.labels == 8)
        assert "linked" in shapes.notes[-1]
        assert len(set(shapes.origin.sources)) == 1
    assert_array_equal(pb.read_shapes(tmp_path / "a.tif", link=False).masks(7), labels == 8)


def test_the_challenge_layout_is_written_and_read(film, tmp_path, capsys):
    labels = numbered_anew(film.labels[:10])
    labels[4][labels[4] == labels[4, 100:150, 100:150].max()] = 0
    np.save(tmp_path / "a.npy", labels)
    command = ["link", tmp_path / "a.npy", "-o", tmp_path / "01_RES"]
    assert [run(command), run(command), run([*command, "--overwrite"])] == [0, 1, 0]
    masks = tifffile.imread(sorted(tmp_path.glob("01_RES/mask???.tif")))
    assert_array_equal(masks > 0, labels > 0)
    table = np.loadtxt(tmp_path / "01_RES" / "res_track.txt", int)
    ends = dict(table[:, [0, 2]])
    assert set(ends) == set(np.unique(masks)[1:])
    for key, first, last, parent in table:
        assert np.flatnonzero((masks == key).any(axis=(1, 2))).tolist() == [*range(first, last + 1)]
        assert not parent or ends[parent] < first
    assert any(parent and ends[parent] == first - 2 for _, first, _, parent in table)
    tracks = pb.read_shapes(tmp_path / "01_RES").tracks
    assert [[each.key, each.parent or 0] for each in tracks] == table[:, [0, 3]].tolist()


def test_the_results_of_another_tracker_are_never_replaced(film, tmp_path):
    tifffile.imwrite(tmp_path / "mask000.tif", film.labels[0])
    with pytest.raises(pb.InputError, match="new or empty folder"):
        pb.write_masks(tmp_path, film)


@pytest.mark.parametrize("bad", [[], disc(), "film.tif", [disc(), disc()[1:]]])
def test_bad_films(bad):
    with pytest.raises(pb.InputError, match="frame"):
        pb.link_labels(bad)


def test_rings_are_selected_by_index_or_by_flag():
    shape = pb.Shape.from_mask(disc(10, 10, 4) | disc(30, 20, 8))
    assert shape.select_rings([0]).area == pytest.approx(shape.ring_areas[0])
    assert shape.select_rings([False, True]).area == pytest.approx(shape.ring_areas[1])
    for bad in [], [2], [True], [0.5]:
        with pytest.raises(pb.InputError, match="2 rings"):
            shape.select_rings(bad)


def test_the_film_teaches_how_often_and_how_its_cells_divide():
    film = pb.synthetic_cells(60, frames=25, size=400, speed=1, seed=1)
    keys = film.labels[::8]
    daughters = [
        sum(film.parents.get(each) in old for each in new - old)
        for old, new in pairwise(set(np.unique(key)) for key in keys)
    ]
    assert len(pb.link_labels(keys, max_gap=0).parents) == pytest.approx(sum(daughters), rel=0.06)


def test_real_nuclei_seldom_come_from_nowhere(real_data):
    linked = pb.link_labels(tifffile.imread(real_data / "cells" / "hela_unlinked.tif"))
    firsts = pb.shape_features(linked).groupby("label").first().query("frame > 0 and parent == 0")
    assert len(firsts.query("45 < centroid_x < 1055 and 45 < centroid_y < 655")) <= 2


@pytest.mark.parametrize("form", [lambda x: 255 * (x == 0), lambda x: x + 1])
def test_the_background_need_not_be_0(form):
    labels = np.stack([disc(12, 10 + k, 5) + 2 * disc(34, 20 - k, 5) for k in range(4)])
    assert_array_equal(pb.link_labels(form(labels)).labels, labels)
