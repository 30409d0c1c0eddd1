"""Reading key masks, and writing masks that the formats' own readers open."""

import json

import numpy as np
import pytest
import roifile
import tifffile
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays
from mask_examples import disc, figure, grey, save, save_stack, touching_labels
from matplotlib.path import Path as Polygon
from numpy.testing import assert_array_equal
from PIL import Image
from pycocotools.coco import COCO

from pullback.core.errors import InputError
from pullback.io.shapes.keys import read_key_masks
from pullback.io.shapes.mask_writers import check_mask_output, write_masks

OUTPUTS = ["folder", "a.tif", "a.json", "a.zip"]
SIZE = figure().shape
LABELS = {1: touching_labels(), 4: figure() * np.uint8(2), 5: ~disc() * np.uint16(300)}


def assert_same(keys, expected):
    assert list(keys) == list(expected)
    assert_array_equal(list(keys.values()), list(expected.values()))


@pytest.mark.parametrize("name", OUTPUTS)
@pytest.mark.parametrize("masks", [LABELS, {0: ~disc(), 2: ~figure()}], ids=["labels", "bool"])
def test_what_is_written_is_read_back(tmp_path, name, masks):
    write_masks(tmp_path / name, masks)
    assert_same(read_key_masks(tmp_path / name, SIZE), masks)


@given(arrays(np.uint8, (9, 11), elements=st.integers(0, 2), fill=st.nothing()))
def test_any_label_image_is_read_back(tmp_path_factory, labels):
    labels[4, 4] = 1
    folder = tmp_path_factory.mktemp("masks")
    for name in OUTPUTS:
        write_masks(folder / name, iter([(3, labels)]))
        assert_same(read_key_masks(folder / name, labels.shape), {3: labels})


def test_pillow_and_tifffile_open_what_is_written(tmp_path):
    write_masks(tmp_path / "folder", LABELS)
    write_masks(tmp_path / "a.tif", LABELS)
    stack = tifffile.imread(tmp_path / "a.tif")
    assert not stack[[0, 2, 3]].any()
    for number, labels in LABELS.items():
        assert_array_equal(Image.open(tmp_path / "folder" / f"frame{number:05d}.png"), labels)
        assert_array_equal(stack[number], labels)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pycocotools_opens_what_is_written(tmp_path):
    write_masks(tmp_path / "a.json", LABELS)
    coco = COCO(tmp_path / "a.json")
    assert len(coco.anns) == 5
    for each in coco.anns.values():
        expected = LABELS[coco.imgs[each["image_id"]]["frame_id"]] == each["track_id"]
        assert_array_equal(coco.annToMask(each), expected)
        assert each["area"] == expected.sum()


def test_roifile_opens_what_is_written(tmp_path):
    write_masks(tmp_path / "a.zip", LABELS)
    rois = roifile.roiread(tmp_path / "a.zip")
    centres = np.indices(SIZE)[::-1].reshape(2, -1).T + 0.5
    assert len(rois) == 5
    for roi in rois:
        depth = sum(Polygon(ring).contains_points(centres) for ring in roi.coordinates(multi=True))
        label = int(roi.name.partition("label")[2])
        assert_array_equal(depth.reshape(SIZE) % 2, LABELS[roi.position - 1] == label)


def test_numbered_files_keep_an_empty_key_and_a_stack_does_not(tmp_path):
    masks = {0: disc(), 8: disc(radius=-1), 16: figure()}
    for number, mask in masks.items():
        save(tmp_path / "keys" / f"cam2_{number}.png", grey(~mask))
    assert_same(read_key_masks(tmp_path / "keys"), masks)
    stack = save_stack(tmp_path / "a.tif", list(masks.values()))
    assert_same(read_key_masks(stack), {0: disc(), 2: figure()})


def test_labelme_keys_are_numbered_by_name(tmp_path):
    for number, names in {3: ["dog", "cat"], 9: ["dog"]}.items():
        shapes = [
            {"label": name, "shape_type": "rectangle", "points": [[at, 0], [at + 1, 1]]}
            for at, name in enumerate(names)
        ]
        document = {"shapes": shapes, "imageHeight": 1, "imageWidth": 3}
        (tmp_path / f"{number:03d}.json").write_text(json.dumps(document))
    notes = []
    assert_same(read_key_masks(tmp_path, notes=notes), {3: [[2, 1, 0]], 9: [[2, 0, 0]]})
    assert notes == ["labels: 1 is cat, 2 is dog"]


def test_keys_need_numbers_and_the_frames_size(tmp_path):
    save(tmp_path / "start.png", disc())
    save(tmp_path / "end.png", disc())
    with pytest.raises(InputError, match="no frame numbers"):
        read_key_masks(tmp_path)
    with pytest.raises(InputError, match="differ in size"):
        read_key_masks(tmp_path / "end.png", size=(10, 10))


@pytest.mark.parametrize("name", OUTPUTS)
def test_a_failed_write_leaves_the_earlier_output(tmp_path, name):
    write_masks(tmp_path / name, LABELS)
    with pytest.raises(InputError, match="frame 1"):
        write_masks(tmp_path / name, {0: disc(), 1: disc() * 0.5})
    assert_same(read_key_masks(tmp_path / name, SIZE), LABELS)
    assert [entry.name for entry in tmp_path.iterdir()] == [name]


def test_masks_that_we_did_not_write_are_never_replaced(tmp_path):
    save(tmp_path / "keys" / "frame00000.png", disc())
    with pytest.raises(InputError, match="overwrite the input"):
        check_mask_output(tmp_path / "keys", inputs=[tmp_path / "keys"])
    with pytest.raises(InputError, match="new or empty folder"):
        write_masks(tmp_path / "keys", LABELS)
