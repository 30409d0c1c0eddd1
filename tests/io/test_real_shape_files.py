"""Files from other programs, each against that format's own reader where it has one."""

import json

import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pycocotools.coco import COCO

from pullback.core.errors import InputError
from pullback.io.shapes.read import read_shapes


@pytest.fixture
def formats(real_data):
    return real_data / "formats" / "shapes"


def point_set(points):
    return np.unique(np.round(np.asarray(points, float), 4), axis=0)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("name", "tolerance"), [("rle_compressed_panoptic", 0), ("polygons_labelme_export", 0.01)]
)
def test_coco(formats, name, tolerance):
    path = formats / "coco" / f"{name}.json"
    shapes, coco = read_shapes(path), COCO(path)
    objects = [each for each in coco.anns.values() if not each["iscrowd"]]
    assert shapes.y.tolist() == [coco.cats[each["category_id"]]["name"] for each in objects]
    for case, annotation in enumerate(objects):
        expected = coco.annToMask(annotation)
        assert (shapes.masks(case) != expected).sum() <= tolerance * expected.sum()


def test_imagej(formats):
    paths = [*formats.glob("imagej/*.roi"), *formats.glob("imagej/*.zip")]
    assert len(paths) == 11
    for path in paths:
        rois = roifile.roiread(path)
        for shape, roi in zip(read_shapes(path), np.atleast_1d(rois), strict=True):
            expected = np.concatenate(roi.coordinates(multi=True)) - 0.5 * shape.closed
            assert shape.closed == (path.stem != "freeline")
            if path.stem == "oval":
                assert_allclose(shape.centroid, (113.5, 76))
                assert shape.area == pytest.approx(np.pi * 17 * 18.5, rel=1e-3)
            else:
                assert_allclose(point_set(shape.points), point_set(expected), atol=1e-4)
    assert read_shapes(formats / "imagej" / "composite-brush-donut.roi")[0].ring_areas.min() == -4
    with pytest.raises(InputError, match="photograph"):
        read_shapes(formats / "imagej" / "neurons.tif")
    assert len(read_shapes(formats / "imagej")) == 9 + 115 + 4


def test_labelme(formats):
    shapes = read_shapes(formats / "labelme")
    assert (shapes.y.tolist(), shapes.frame_size) == (["track", "track", "car"], (563, 1000))
    for frame, path in enumerate(sorted(formats.glob("labelme/*.json"))):
        for sequence, entry in zip(shapes, json.loads(path.read_text())["shapes"], strict=True):
            assert_allclose(point_set(sequence[frame].points + 0.5), point_set(entry["points"]))


def test_images(formats):
    paths = [*formats.glob("gif/*"), *formats.glob("png_palette/*"), *formats.glob("tiff/*.tif")]
    assert len(paths) == 11
    for path in paths:
        labels = tifffile.imread(path) if path.suffix == ".tif" else np.asarray(Image.open(path))
        labels = labels == 0 if path.name.startswith("black_on_white") else labels
        shapes, present = read_shapes(path), np.unique(labels)[1:]
        assert len(shapes) == len(present)
        for case, label in enumerate(present):
            assert np.array_equal(shapes.masks(case), labels == label)


def test_csv(formats):
    shapes = read_shapes(formats / "csv" / "mosquito_wings.csv")
    specimens = pd.read_csv(formats / "csv" / "mosquito_wings.csv").groupby("specimen_id")
    for shape, (_, rows) in zip(shapes, specimens, strict=True):
        assert_allclose(point_set(shape.points), point_set(rows[["x", "y"]]))
    assert_array_equal(shapes.y, pd.read_csv(formats / "csv" / "mosquito_wings_meta.csv").genus)


def test_tps(formats):
    landmarks = read_shapes(formats / "tps" / "momocs_landmarks.tps")
    assert_allclose(landmarks[1].points[0], np.multiply((726, 1580), 0.7654321))
    path = formats / "tps" / "momocs_outlines.tps"
    expected = np.loadtxt(path, skiprows=3, max_rows=200)
    assert_allclose(point_set(read_shapes(path)[0].points), point_set(expected))
    path = formats / "tps" / "trilobite_cephala_curves.tps"
    trilobites = read_shapes(path)
    assert [len(shape.rings) for shape in trilobites] == [4] * 300
    assert_allclose(trilobites[0].rings[1], np.loadtxt(path, skiprows=32, max_rows=20))


@pytest.mark.parametrize(
    "name",
    [
        *("davis", "hands_stegmann", "hearts_momocs", "mpeg7", "mpeg7_bream"),
        *("weizmann_actions", "weizmann_horses"),
    ],
)
def test_manifests(real_data, name):
    path = real_data / "shapes" / name / "labels.csv"
    shapes, table = read_shapes(path), pd.read_csv(path, dtype=str)
    for column in table.columns[1:]:
        assert_array_equal(shapes.labels[column], table[column])
    assert_array_equal(shapes.lengths, np.asarray(table.get("n_frames", 1), int))
    assert shapes[:1].frames()[0].closed == (name != "hands_stegmann")
