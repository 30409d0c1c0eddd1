"""Outlines in tables, TPS, ImageJ, COCO and labelme."""

import base64
import json

import numpy as np
import pytest
import roifile
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from mask_examples import disc, ellipse, figure, save
from numpy.testing import assert_allclose, assert_array_equal
from pycocotools import mask as coco_codec

from pullback.core.errors import InputError
from pullback.io.shapes.coco import read_coco
from pullback.io.shapes.read import read_shapes

A, B = ellipse(), ellipse(16, 4)
BOX = [[4, 6], [14, 6], [14, 11], [4, 11]]


def box_mask(left=4, top=6, right=14, bottom=11):
    mask = np.zeros((36, 48), bool)
    mask[top:bottom, left:right] = True
    return mask


def rows(template, points):
    return "".join(template.format(x=x, y=y, k=k) + "\n" for k, (x, y) in enumerate(points))


def read(path, text, **options):
    path.write_text(text if isinstance(text, str) else json.dumps(text))
    return read_shapes(path, **options)


def assert_outlines(shapes, *expected):
    assert len(shapes) == len(expected)
    for shape, points in zip(shapes, expected, strict=True):
        assert_allclose(shape.points, points)


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n" + rows("{x},{y}", A),
        "Y (mm),X (mm)\n" + rows("{y},{x}", A),
        rows("{x}\t{y}", A),
        rows("{k} {x} {y}", A),
        ",x,y\n" + rows("{k},{x},{y}", A),
        "id,x,y,z\n" + rows("{k},{x},{y},0", A),
        "x;y\n" + rows("{x};{y}", A).replace(".", ","),
        "x,y\n" + rows("{x},{y}", A[[0, 0, *range(23, -1, -1)]]),
    ],
    ids=["plain", "swapped", "bare", "counted", "pandas", "point ids", "commas", "reversed"],
)
def test_a_table_of_one_outline(tmp_path, text):
    assert_outlines(read(tmp_path / "a.csv", text), A)


@pytest.mark.parametrize(
    ("header", "first", "second"),
    [
        ("id,x,y\n", "01,{x},{y}", "1,{x},{y}"),
        ("", "7,{x},{y}", "3,{x},{y}"),
        ("leaf,species,x,y\n", "a,oak,{x},{y}", "b,oak,{x},{y}"),
        ("species,id,x,y\n", "oak,1,{x},{y}", "ash,1,{x},{y}"),
        ("point,x,y\n", "{k},{x},{y}", "{k},{x},{y}"),
    ],
    ids=["id", "bare", "any name", "ids start again", "points start again"],
)
def test_a_table_of_several_outlines(tmp_path, header, first, second):
    assert_outlines(read(tmp_path / "a.csv", header + rows(first, A) + rows(second, B)), A, B)


def test_sorted_rows_are_put_back_by_point_number(tmp_path):
    lines = (rows("{x},{y},{k},a,oak", A) + rows("{x},{y},{k},b,ash", B)).splitlines()
    shapes = read(tmp_path / "a.csv", "x,y,point,id,species\n" + "\n".join(sorted(lines)))
    assert_outlines(shapes, B, A)
    assert shapes.y.tolist() == ["ash", "oak"]


def test_frames_and_rings_in_a_table(tmp_path):
    hole = (A - (5, 7)) / 2 + (5, 7)
    text = rows("3,0,{x},{y}", A) + rows("3,1,{x},{y}", hole)
    text += rows("4,0,{x},{y}", B) + rows("6,0,{x},{y}", B)
    (sequence,) = read(tmp_path / "a.csv", "frame,ring,x,y\n" + text)
    assert [shape and len(shape.rings) for shape in sequence] == [2, 1, None, 1]
    assert sequence[0].ring_areas[1] < 0


def test_a_specimen_a_row(tmp_path):
    header = "id,kind," + ",".join(f"x{k},y{k}" for k in range(1, 25))
    cells = [",".join(map(str, points.ravel())) for points in (A, B)]
    shapes = read(tmp_path / "a.csv", f"{header}\na,p,{cells[0]}\nb,q,{cells[1]}{',' * 16}\n")
    assert_outlines(shapes, A, B)
    assert shapes.y.tolist() == ["p", "q"]


def test_outlines_that_all_leave_an_opening_stay_open(tmp_path):
    arc = ellipse(turn=4.5)[::-1]
    text = "id,x,y\n" + "".join(rows(f"{name},{{x}},{{y}}", arc) for name in "abcde")
    shapes = read(tmp_path / "a.csv", text)
    assert_outlines(shapes, *[arc] * 5)
    assert not shapes[0].closed
    assert "open" in shapes.notes[0]
    assert read_shapes(tmp_path / "a.csv", closed=True)[0].closed


def test_a_manifest_picks_outlines_of_a_shared_file_by_id(tmp_path):
    read(tmp_path / "all.csv", "id,x,y\n" + rows("a,{x},{y}", A) + rows("b,{x},{y}", B))
    shapes = read(tmp_path / "list.csv", "path,id,class\nall.csv,b,1\nall.csv,a,2\n")
    assert_outlines(shapes, B, A)
    assert (shapes.names.tolist(), shapes.y.tolist()) == (["all.csv#b", "all.csv#a"], ["1", "2"])
    with pytest.raises(InputError, match="none has the id c"):
        read(tmp_path / "list.csv", "path,id\nall.csv,c\nall.csv,a\n")


def test_labels_come_from_a_meta_table(tmp_path):
    (tmp_path / "all_meta.csv").write_text("id,genus\nb,Q\na,P\n")
    read(tmp_path / "all.csv", "id,x,y\n" + rows("a,{x},{y}", A) + rows("b,{x},{y}", B))
    assert read_shapes(tmp_path).y.tolist() == ["P", "Q"]


def test_tps_outlines_curves_landmarks_and_scale(tmp_path):
    text = "LM=1\nnan nan\nOUTLINES=1\nPOINTS=24\n" + rows("{x} {y}", A) + "ID=a\nSCALE=2\n\n"
    text += "lm=0\ncurves=2\npoints=2\n0 0\n1,5 0\npoints=2\n0 1\n1 1\nimage=b.jpg\nscale=1\n"
    text += "LM=3\n0 0\n0 1\n1 0\n"
    shapes = read(tmp_path / "a.tps", text + "SCALE=0,5\n")
    assert_outlines(shapes, 2 * A, [[0, 0], [1.5, 0], [0, 1], [1, 1]], [[0, 0], [0, 0.5], [0.5, 0]])
    assert [shape.closed for shape in shapes] == [True, False, False]
    assert shapes.names.tolist() == ["a.tps#a", "a.tps#b.jpg", "a.tps#2"]
    unscaled = read(tmp_path / "a.tps", text)
    assert_allclose(unscaled[0].points, A)
    assert "1 of 3 specimens have no SCALE" in unscaled.notes[0]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "x,y\n0,0\n1,\n1,1\n0,1\n", "line 3 lacks x or y"),
        ("a.csv", "u,v\n0,0\n1,0\n1,1\n", "named x and y"),
        ("a.csv", "x,y,z\n0,0,0\n1,0,1\n1,1,2\n", "z varies"),
        ("a.csv", "x1,y1,z1,x2,y2,z2,x3,y3,z3\n0,0,0,1,0,1,1,1,2\n", "line 2: z varies"),
        ("a.json", '{"shapes": [], "imageHeight": 1e308, "imageWidth": 9}', "size is given as"),
        ("a.json", '{"shapes": [], "imageHeight": -5, "imageWidth": 9}', "size is given as"),
        ("a.csv", "x,y\n0,0\n1,0\n", "at least 3"),
        ("a.tps", "LM=3\n0 0\n1 1\nID=a\n", "line 4"),
        ("a.tps", "LM=2\n0 0\n1 1\n2 0\n", "line 4"),
        ("a.tps", "LM=3\n0 0\n-1 -1\n2 0\n", "missing"),
        ("a.tps", "LM3=1\n0 0 0\n", "3-D"),
        ("a.json", "[1]", "neither"),
        ("a.json", '{"shapes": [{}]}', "cannot be read"),
        ("a.roi", "text", "cannot be read"),
        ("a.svg", "<svg/>", "no known shape format"),
    ],
)
def test_bad_files_are_named_with_their_cause(tmp_path, name, text, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        read(tmp_path / name, text)


@pytest.mark.parametrize("kind", ["RECT", "OVAL", "POLYGON"])
def test_imagej_areas_cover_the_pixels_that_imagej_selects(tmp_path, kind):
    roi = roifile.ImagejRoi(roitype=roifile.ROI_TYPE[kind], left=4, top=6, right=14, bottom=11)
    expected = box_mask()
    if kind == "POLYGON":
        roi = roifile.ImagejRoi.frompoints(BOX)
    elif kind == "OVAL":
        roi.bottom, expected = 16, disc(8.5, 10.5, 5)
    roi.tofile(tmp_path / "a.roi")
    assert_array_equal(read_shapes(tmp_path / "a.roi").masks(0, (36, 48)), expected)


def test_a_roi_set_is_a_sequence_if_it_has_positions(tmp_path):
    rois = [roifile.ImagejRoi.frompoints(np.add(BOX, k), name=f"r{k}", t=k) for k in (2, 0)]
    point = roifile.ImagejRoi.frompoints([[1, 1]], name="tip")
    point.roitype = roifile.ROI_TYPE.POINT
    roifile.roiwrite(tmp_path / "RoiSet.zip", [*rois, point])
    shapes = read_shapes(tmp_path / "RoiSet.zip")
    expected = [box_mask(), box_mask(right=0), box_mask(6, 8, 16, 13)]
    assert_array_equal(shapes.masks(0, (36, 48)), expected)
    assert "tip" in shapes.notes[0]


@pytest.mark.parametrize(
    "place",
    [lambda k: {"name": f"r{k}", "z": k, "t": 0}, lambda k: {"name": f"{k + 1:04d}-0008-0009"}],
    ids=["planes of one time", "ROI Manager's names"],
)
def test_other_ways_in_which_rois_state_their_frame(tmp_path, place):
    rois = [roifile.ImagejRoi.frompoints(np.add(BOX, k), **place(k)) for k in (2, 0)]
    roifile.roiwrite(tmp_path / "RoiSet.zip", rois)
    expected = [box_mask(), box_mask(right=0), box_mask(6, 8, 16, 13)]
    assert_array_equal(read_shapes(tmp_path / "RoiSet.zip").masks(0, (36, 48)), expected)


def test_the_decimal_mark_reaches_tables_that_are_frames(tmp_path):
    for number in (1, 2):
        (tmp_path / f"frame{number}.csv").write_text("x;y\n1,000;1,000\n4,500;1,000\n4,500;3,250\n")
    assert read_shapes(tmp_path, decimal=",")[0][1].points[2].tolist() == [4.5, 3.25]
    assert read_shapes(tmp_path, decimal=".")[0][1].points[2].tolist() == [4500, 3250]


def coco(*segmentations, size=(36, 48)):
    return {
        "images": [{"id": 9, "file_name": "a.jpg", "height": size[0], "width": size[1]}],
        "categories": [{"id": 3, "name": "cat"}],
        "annotations": [
            {"id": at, "image_id": 9, "category_id": 3, "segmentation": each}
            for at, each in enumerate(segmentations)
        ],
    }


def compressed(mask):
    runs = coco_codec.encode(np.asfortranarray(mask, np.uint8))
    return {"size": runs["size"], "counts": runs["counts"].decode()}


def test_coco_polygons_and_both_kinds_of_run_lengths(tmp_path):
    box, inner, apart = (
        np.ravel(BOX).tolist(),
        [6, 7, 9, 7, 9, 9, 6, 9],
        [20, 2, 25, 2, 25, 5, 20, 5],
    )
    listed = {"size": [36, 48], "counts": [37, 3, 36 * 48 - 40]}
    document = coco([box], [box, inner], [box, apart], listed, compressed(figure()), [])
    shapes = read(tmp_path / "a.json", document)
    both = box_mask() | box_mask(20, 2, 25, 5)
    expected = [box_mask(), box_mask(), both, box_mask(1, 1, 2, 4), figure()]
    assert_array_equal([shapes.masks(at) for at in range(len(shapes))], expected)
    assert shapes.y.tolist() == ["cat"] * 5
    assert "skipped 1 annotations" in shapes.notes[0]


def test_a_bare_coco_polygon_on_an_image_of_unknown_size(tmp_path):
    shapes = read(tmp_path / "a.json", coco(np.ravel(BOX).tolist(), size=(0, 0)))
    assert_array_equal(shapes.masks(0)[:11, :14], box_mask()[:11, :14])


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=40)))
def test_compressed_run_lengths_agree_with_pycocotools(mask):
    mask[-1, 0] = True
    (drawing,), _ = read_coco(coco(compressed(mask), size=mask.shape), [])
    assert_array_equal(drawing.shape.unpack(), mask)


def test_run_lengths_that_do_not_fill_the_image_are_refused(tmp_path):
    with pytest.raises(InputError, match="annotation 0: its run lengths"):
        read(tmp_path / "a.json", coco({"size": [36, 48], "counts": [5, 10**12]}))


def labelme(*shapes):
    keys = ("label", "shape_type", "points", "group_id", "mask")
    entries = [dict(zip(keys, shape, strict=False)) for shape in shapes]
    return {"shapes": entries, "imageHeight": 36, "imageWidth": 48}


def test_labelme_shapes_and_groups(tmp_path):
    patch = base64.b64encode(save(tmp_path / "p.png", figure()[3:, 2:]).read_bytes()).decode()
    document = labelme(
        ("a", "polygon", BOX),
        ("a", "circle", [[20.5, 16.5], [20.5, 22]]),
        ("b", "rectangle", [[14, 11], [4, 6]], 1),
        ("b", "rectangle", [[20, 2], [25, 5]], 1),
        ("c", "mask", [[2, 3], [47, 35]], None, patch),
        ("nose", "point", [[3, 3]]),
    )
    shapes = read(tmp_path / "a.json", document)
    expected = [box_mask(), disc(radius=5.5), box_mask() | box_mask(20, 2, 25, 5), figure()]
    assert_array_equal([shapes.masks(at) for at in range(len(shapes))], expected)
    assert shapes.y.tolist() == ["a", "a", "b", "c"]
    assert "nose" in shapes.notes[0]


def test_labelme_frames_are_followed_by_label_past_their_pictures(tmp_path, rng):
    car, sign = ("car", "polygon", BOX), ("sign", "rectangle", [[20, 2], [25, 5]])
    for number, shapes in enumerate([(car, sign), (sign,), (sign, car)]):
        (tmp_path / f"{number}.json").write_text(json.dumps(labelme(*shapes)))
        save(tmp_path / f"{number}.jpg", rng.integers(0, 256, (36, 48), np.uint8))
    shapes = read_shapes(tmp_path)
    assert shapes.y.tolist() == ["car", "sign"]
    assert_array_equal(shapes.masks(0), [box_mask(), box_mask(right=0), box_mask()])


def labelled_rows():
    names = {"a": "oak", "b": "elm", "c": "oak"}
    return "".join(rows(f"{name},{label},{{x}},{{y}}", A) for name, label in names.items())


def test_a_label_misspelt_in_one_row_is_named(tmp_path):
    body = labelled_rows().replace("b,elm", "b,Elm", 1)
    with pytest.raises(InputError, match=f"line {len(A) + 2}: species is 'Elm'"):
        read(tmp_path / "a.csv", "id,species,x,y\n" + body)
    without_ids = "\n".join(line[2:] for line in body.split("\n"))
    with pytest.raises(InputError, match="species is 'Elm'"):
        read(tmp_path / "a.csv", "species,x,y\n" + without_ids)


def test_ids_and_labels_written_once_an_outline(tmp_path):
    lines = labelled_rows().splitlines()
    body = [line if at % len(A) == 0 else f",{line[5:]}" for at, line in enumerate(lines)]
    shapes = read(tmp_path / "a.csv", "\n".join(["id,species,x,y", *body]))
    assert_outlines(shapes, A, A, A)
    assert shapes.y.tolist() == ["oak", "elm", "oak"]


def test_an_imagej_spline_is_a_curve_through_its_control_points(tmp_path):
    angles = np.arange(8) * np.pi / 4
    roi = roifile.ImagejRoi.frompoints(30 + 20 * np.column_stack([np.cos(angles), np.sin(angles)]))
    roi.roitype = roifile.ROI_TYPE.POLYGON
    roi.options |= roifile.ROI_OPTIONS.SPLINE_FIT
    roi.tofile(tmp_path / "a.roi")
    points = read_shapes(tmp_path / "a.roi")[0].points
    assert len(points) > 100
    assert_allclose(np.hypot(*(points - 29.5).T), 20, atol=0.03)


def test_what_a_library_logs_about_a_damaged_file_becomes_a_note(tmp_path, caplog):
    data = roifile.ImagejRoi.frompoints(A, name="a long name").tobytes()
    (tmp_path / "a.roi").write_bytes(data[:-6])
    assert "may be damaged" in read_shapes(tmp_path / "a.roi").notes[0]
    assert not caplog.records


def test_outlines_without_ids_are_not_run_together(tmp_path):
    far = A + 50
    counted = ",x_px,y_px\n" + rows("{k},{x},{y}", A) + rows("{k},{x},{y}", far)
    assert_outlines(read(tmp_path / "a.csv", counted), A, far)
    spaced = rows("{x} {y}", A) + "\n" + rows("{x} {y}", far)
    assert_outlines(read(tmp_path / "a.txt", spaced), A, far)
    stray = rows("{x} {y}", A[:9]) + "\n" + rows("{x} {y}", A[9:])
    assert_outlines(read(tmp_path / "a.txt", stray), A)


def test_infinite_numbers_in_a_headerless_table_are_refused(tmp_path):
    (tmp_path / "outline.txt").write_text("inf 3 1\n3 8 10\n4 8 12\ninf 3 2\ninf 1 2\n7 3 4\n")
    with pytest.raises(InputError, match=r"outline\.txt"):
        read_shapes(tmp_path / "outline.txt")
