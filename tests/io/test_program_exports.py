"""Shapes in the forms that microscopes, segmenters, annotation tools and cameras write."""

import json
import struct

import cv2
import imagecodecs
import numpy as np
import pytest
import roifile
import tifffile
from mask_examples import disc, ellipse, figure, grey, moving_discs, save, touching_labels
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import pullback as pb
from pullback.io.data import read_data

BOX = np.array([[4, 6], [14, 6], [14, 11], [4, 11]])
FILM = np.stack([np.roll(touching_labels(), step, 1) for step in range(4)])


def read_json(path, document, reader=pb.read_shapes):
    path.write_text(json.dumps(document))
    return reader(path)


@pytest.mark.parametrize(
    ("frame", "track"), [("frame_id", "instance_id"), ("frame_index", "track_id")]
)
def test_coco_tracks_that_each_category_numbers_anew(tmp_path, frame, track):
    images = [
        {"id": at, "file_name": f"{'cab'[at]}.jpg", "video_id": 1, frame: at} for at in range(3)
    ]
    boxes = [[(BOX + 20 * kind).ravel().tolist()] for kind in range(2)]
    drawn = [
        {"image_id": at, track: 1, "category_id": kind, "segmentation": boxes[kind]}
        for at in range(3)
        for kind in range(2)
    ]
    shapes = read_json(tmp_path / "a.json", {"images": images, "annotations": drawn})
    assert (shapes.lengths.tolist(), shapes.labels["category"].tolist()) == ([3, 3], ["0", "1"])


def test_stored_values_count_whatever_the_photometric_tag(tmp_path):
    half = np.indices((36, 48))[1] < 23
    tifffile.imwrite(tmp_path / "a.tif", grey(half), photometric="miniswhite")
    assert_array_equal(pb.read_shapes(tmp_path / "a.tif").masks(0), half)
    for mask in half, ~disc():
        tifffile.imwrite(tmp_path / "bool.tif", mask)
        assert_array_equal(pb.read_shapes(tmp_path / "bool.tif").masks(0), mask)


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "metadata": {"axes": "CYX"}},
        {"ome": True, "metadata": {"axes": "CYX"}},
        {"metadata": {"axes": "CYX"}},
        {"metadata": None, "photometric": "minisblack", "planarconfig": "separate"},
    ],
    ids=["ImageJ", "OME", "tifffile", "samples"],
)
def test_channels_are_not_frames(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", grey(moving_discs(2)), **options)
    for reader in pb.read_shapes, pb.open_frames:
        with pytest.raises(pb.InputError, match=r"a\.tif.*one channel"):
            reader(tmp_path / "a.tif")


def test_each_series_is_a_film_of_its_own(tmp_path):
    path, films = tmp_path / "a.ome.tif", moving_discs(6).reshape(2, 3, 36, 48)
    with tifffile.TiffWriter(path) as tiff:
        for film in films:
            tiff.write(grey(film), metadata={"axes": "TYX"}, compression="lzw")
    shapes = pb.read_shapes(path)
    assert_array_equal([shapes.masks(at) for at in range(len(shapes))], films)
    assert shapes.origin is None
    for reader in pb.read_key_masks, pb.open_frames:
        with pytest.raises(pb.InputError, match="several"):
            reader(path)


def test_frames_appended_one_by_one_are_one_film(tmp_path):
    for mask in moving_discs():
        tifffile.imwrite(tmp_path / "a.tif", grey(mask), append=True)
    assert_array_equal(pb.read_shapes(tmp_path / "a.tif").masks(0), moving_discs())


@pytest.mark.parametrize("dtype", ["f4", "u2", "i4"])
@pytest.mark.parametrize("options", [{"compression": "zlib"}, {}, {"truncate": True}], ids=str)
def test_big_endian_labels_keep_their_values(tmp_path, dtype, options):
    labels = FILM[:2].astype(dtype) * 300
    tifffile.imwrite(tmp_path / "a.tif", labels, byteorder=">", **options)
    assert_array_equal(list(pb.read_key_masks(tmp_path / "a.tif").values()), labels)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_as_pillow_turns_it(tmp_path, orientation):
    path = tmp_path / "a.tif"
    tags = [(274, "H", 1, orientation)]
    tifffile.imwrite(path, grey(figure()), compression="zlib", extratags=tags)
    assert_array_equal(pb.read_shapes(path).masks(0), np.asarray(Image.open(path)) > 0)


@pytest.mark.parametrize("suffix", ["tif", "png"])
def test_colour_of_twelve_bits_is_not_black(tmp_path, suffix):
    picture = figure()[..., None] * np.array([4095, 2048, 0], np.uint16)
    write = tifffile.imwrite if suffix == "tif" else imagecodecs.imwrite
    write(tmp_path / f"a.{suffix}", picture)
    assert_array_equal(pb.read_image(tmp_path / f"a.{suffix}"), figure()[..., None] * [255, 128, 0])


def test_side_files_do_not_spoil_a_folder_of_masks(tmp_path):
    folder = tmp_path / "01_RES"
    folder.mkdir()
    for number, labels in enumerate(FILM):
        tifffile.imwrite(folder / f"mask{number:03d}.tif", labels.astype(np.uint16))
    (folder / "res_track.txt").write_text("1 0 3 0\n2 0 3 0\n7 0 3 0\n")
    (folder / "centres.csv").write_text("x,y\n1,1\n5,2\n3,8\n")
    (folder / "settings.json").write_text('{"diameter": 30}')
    (tmp_path / "list.csv").write_text("path,dose\n01_RES,1\n")
    for path in folder, tmp_path / "list.csv":
        shapes = pb.read_shapes(path)
        assert_array_equal([shapes.masks(at) for at in range(3)], [k == FILM for k in (1, 2, 7)])
        assert "centres.csv, settings.json" in " ".join(shapes.notes)
        assert len(set(shapes.origin.sources)) == 1
    assert_array_equal(list(pb.read_key_masks(folder).values()), FILM)


@pytest.mark.parametrize("name", ["cells_cp_outlines.txt", "renamed.txt"])
def test_cellpose_outlines(tmp_path, name):
    masks = [grey(disc(radius=radius)) for radius in (4, 9, 6)]
    rings = [cv2.findContours(m, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)[0][0][:, 0] for m in masks]
    (tmp_path / name).write_text("".join(",".join(map(str, r.ravel())) + "\n" for r in rings))
    shapes = pb.read_shapes(tmp_path / name)
    assert_allclose([shape.area for shape in shapes], list(map(cv2.contourArea, rings)))


def test_a_cellpose_folder_gives_each_cell_once(tmp_path, rng):
    save(tmp_path / "a.png", rng.integers(0, 256, (36, 48), np.uint8))
    (tmp_path / "a_cp_outlines.txt").write_text("1,1,5,1,5,5\n7,7,9,7,9,9,7,9\n")
    assert len(pb.read_shapes(tmp_path)) == 2
    assert isinstance(read_data(tmp_path / "a_cp_outlines.txt"), pb.ShapeSet)
    save(tmp_path / "a_cp_masks.png", touching_labels())
    assert len(pb.read_shapes(tmp_path)) == 3


@pytest.mark.parametrize("count", [16, 40, 400])
def test_points_out_of_order_are_refused(tmp_path, rng, count):
    ring = ellipse(count)
    for points in rng.permutation(ring), ring[ring[:, 0].argsort()]:
        np.savetxt(tmp_path / "a.csv", points, delimiter=",", header="x,y", comments="")
        np.save(tmp_path / "a.npy", points)
        for name in "a.csv", "a.npy":
            with pytest.raises(pb.InputError, match=f"{name}.*not in order"):
                pb.read_shapes(tmp_path / name)
    star = 9 + (ring - (5, 7)) * np.resize([1, 0.1], (count, 1))
    np.savetxt(tmp_path / "a.csv", star, delimiter=",", header="x,y", comments="")
    assert_allclose(pb.read_shapes(tmp_path / "a.csv")[0].points, star)


def test_labelme_background_cuts_what_was_drawn_before(tmp_path):
    circles = ("ring", 9.2), ("_background_", 5.2), ("core", 2.2)
    shapes = [
        {"label": label, "shape_type": "circle", "points": [[20.5, 16.5], [20.5 + radius, 16.5]]}
        for label, radius in circles
    ]
    found = read_json(tmp_path / "a.json", {"shapes": shapes, "imageHeight": 36, "imageWidth": 48})
    assert found.y.tolist() == ["ring", "core"]
    assert_array_equal(found.masks(0), disc(radius=9.2) & ~disc(radius=5.2))
    assert_array_equal(found.masks(1), disc(radius=2.2))


def test_a_damaged_annotation_is_no_side_file(tmp_path):
    save(tmp_path / "0.png", disc())
    (tmp_path / "0.json").write_text('{"shapes": [{"label": "a", "poi')
    for reader in pb.read_shapes, pb.read_key_masks:
        with pytest.raises(pb.InputError, match=r"0\.json cannot be read"):
            reader(tmp_path)


def coco(images, *objects):
    """Each of `objects` is drawn on every image, one pixel further to the right each time."""
    return {
        "images": [{"id": k, "height": 36, "width": 48, **each} for k, each in enumerate(images)],
        "annotations": [
            {"image_id": k, "segmentation": [np.add(BOX, (k, 9 * row)).ravel().tolist()], **each}
            for k in range(len(images))
            for row, each in enumerate(objects)
        ],
    }


def test_coco_crowds_and_track_minus_one_are_no_objects_or_tracks(tmp_path):
    images = [{"file_name": name} for name in ("a.png", "b.png")]
    shapes = read_json(tmp_path / "a.json", coco(images, *[{"track_id": -1}] * 2, {"iscrowd": 1}))
    assert shapes.lengths.tolist() == [1] * 4
    assert "2 annotations of crowds" in shapes.notes[0]
    assert shapes.origin.sources.tolist() == ["a.json#a.png"] * 2 + ["a.json#b.png"] * 2
    painted = {"iscrowd": 1, "attributes": {"occluded": False}}
    assert len(read_json(tmp_path / "a.json", coco(images, painted))) == 2


@pytest.mark.parametrize("name", ["clip-{}_jpg.rf.{:032x}.jpg", "{1:.8s}-frame{0}.png"])
def test_coco_frames_are_numbered_by_name_and_never_by_order(tmp_path, name):
    hashes = [7**37, 11**30, 13**28]
    hashes = hashes if "rf" in name else [f"e{each:x}" for each in hashes]
    images = [{"file_name": name.format(*each)} for each in zip((10, 0, 5), hashes, strict=True)]
    keys = read_json(tmp_path / "a.json", coco(images, {}), pb.read_key_masks)
    assert {k: key.any(axis=0).argmax() for k, key in keys.items()} == {0: 5, 5: 6, 10: 4}
    images = [{"file_name": each} for each in ("late.png", "early.png")]
    for reader in pb.read_key_masks, pb.read_shapes:
        with pytest.raises(pb.InputError, match="no frame numbers"):
            read_json(tmp_path / "a.json", coco(images, {"track_id": 1}), reader)


@pytest.mark.parametrize(
    "image",
    [lambda v, k: {"video_id": v, "frame_id": k}, lambda v, k: {"file_name": f"{v}/{k}.jpg"}],
)
def test_coco_videos_stay_apart(tmp_path, image):
    images = [image(video, frame) for video in (2, 3) for frame in range(video)]
    shapes = read_json(tmp_path / "a.json", coco(images, {"track_id": 1}, {"track_id": 2}))
    assert shapes.lengths.tolist() == [2, 2, 3, 3]
    assert shapes.origin.sources.tolist() == ["a.json#2"] * 2 + ["a.json#3"] * 2
    with pytest.raises(pb.InputError, match="2 videos"):
        pb.read_key_masks(tmp_path / "a.json")


def test_an_imagej_group_is_a_class(tmp_path):
    places = [(0, 0, 0), (0, 25, 0), (1, 26, 1), (1, 1, 1)]
    rois = [
        roifile.ImagejRoi.frompoints(np.add(BOX, (x, y)), name=f"r{x}", position=frame)
        for frame, x, y in places
    ]
    for roi in rois:
        roi.group = 3
    roifile.roiwrite(tmp_path / "RoiSet.zip", rois)
    shapes = pb.read_shapes(tmp_path / "RoiSet.zip")
    assert shapes.y.tolist() == ["3", "3"]
    assert_allclose([[x.centroid[0] for x in cell] for cell in shapes], [[8.5, 9.5], [33.5, 34.5]])
    assert pb.read_key_masks(tmp_path / "RoiSet.zip")[1].max() == 2


def test_single_roi_files_keep_their_slice(tmp_path):
    for name, plane in ("b", 1), ("a", 4):
        roifile.ImagejRoi.frompoints(BOX + plane, z=plane, t=0).tofile(tmp_path / f"{name}.roi")
    assert list(pb.read_key_masks(tmp_path / "a.roi")) == [4]
    assert list(pb.read_key_masks(tmp_path)) == [1, 4]
    assert np.flatnonzero(pb.read_shapes(tmp_path)[0]).tolist() == [1, 4]


def write_mp4(path, frames, ticks=None, stretch=1):
    """A video whose frames last for `ticks` of 1/20 s, shown `stretch` times as wide as stored."""
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 20, frames.shape[:0:-1])
    for frame in frames:
        writer.write(np.dstack([frame] * 3))
    writer.release()
    data = bytearray(path.read_bytes())
    struct.pack_into(">I", data, data.rindex(b"tkhd") + 80, stretch * frames.shape[2] << 16)
    for unwanted in b"edts", b"pasp":
        data = data.replace(unwanted, b"free")
    at = data.rindex(b"stts") + 8
    (tick,) = struct.unpack_from(">I", data, at + 8)
    durations = [struct.pack(">II", 1, int(tick * each)) for each in ticks or [1] * len(frames)]
    data[at : at + 12] = struct.pack(">I", len(frames)) + b"".join(durations)
    for box in b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stts":
        at = data.rindex(box) - 4
        struct.pack_into(">I", data, at, int.from_bytes(data[at : at + 4]) + 8 * len(frames) - 8)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("ticks", "places"),
    [
        ([1, 1, 3, 1, 1, 1], [0, 1, 2, 5, 6, 7]),
        ([1, 1.1, 0.9, 1.2, 0.8, 1], [0, 1, 2, 3, 4, 5]),
        ([1, 1, 1, 2, 2, 2, 2, 2, 2], [0, 1, 2, 3, 5, 7, 9, 11, 13]),
    ],
    ids=["dropped", "jitter", "slower"],
)
def test_timestamps_place_the_frames_of_a_video(tmp_path, ticks, places):
    masks = moving_discs(len(ticks))
    shapes = pb.read_shapes(write_mp4(tmp_path / "a.mp4", grey(masks), ticks))
    assert np.flatnonzero(shapes[0]).tolist() == places
    assert_array_equal(shapes.masks(0)[places], masks)


def test_silhouettes_keep_their_label_across_dropped_frames(tmp_path):
    times = [*range(12), *range(17, 29)]
    frames = np.full((len(times), 48, 192), 90, np.uint8)
    for frame, time in zip(frames, times, strict=True):
        frame[10:34, 5 * time :][:, :14] = 200
    found = dict(pb.silhouettes(write_mp4(tmp_path / "a.mp4", frames, [*np.diff(times), 1])))
    assert list(found) == times
    assert {labels.max() for labels in found.values()} == {1}


def test_wide_pixels_are_made_square(tmp_path):
    circle = disc(40, 16, 12, (36, 96))
    path = write_mp4(tmp_path / "a.mp4", grey(np.stack([circle[:, ::2]] * 3)), stretch=2)
    mask = pb.read_shapes(path).masks(0)[0]
    assert (mask & circle).sum() > 0.9 * (mask | circle).sum()
