"""Mask images, stacks, arrays and video, and the folders and manifests that hold them."""

import struct
import zlib

import cv2
import numpy as np
import pytest
import tifffile
from mask_examples import (
    disc,
    ellipse,
    figure,
    grey,
    moving_discs,
    save,
    save_stack,
    touching_labels,
)
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from pullback.core.errors import InputError, LimitError
from pullback.io.media.frames import open_frames, read_image
from pullback.io.shapes.read import read_shapes


def save_palette(path, indices, palette, **options):
    image = Image.fromarray(indices.astype(np.uint8))
    image.putpalette(np.array(palette, np.uint8).tobytes())
    image.save(path, **options)
    return path


def save_video(path, frames, codec="mp4v"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*codec), 20, frames.shape[2:0:-1])
    for frame in frames:
        writer.write(
            np.ascontiguousarray(
                np.broadcast_to(np.atleast_3d(frame), (*frame.shape[:2], 3))[..., ::-1]
            )
        )
    writer.release()
    return path


@pytest.mark.parametrize("suffix", ["png", "PNG", "jpg", "gif", "bmp", "tif", "webp", "pgm"])
@pytest.mark.parametrize("tones", [grey, lambda mask: grey(~mask)], ids=["white", "black"])
def test_image_formats(tmp_path, suffix, tones):
    shapes = read_shapes(save(tmp_path / f"my maské.{suffix}", tones(figure())))
    assert_array_equal(shapes[0].to_mask(shapes.frame_size), figure())
    assert bool(shapes.notes) == (tones is not grey)


@pytest.mark.parametrize("mode", ["1", "P", "LA", "RGB", "RGBA", "CMYK", "I", "F"])
def test_image_modes(tmp_path, mode):
    Image.fromarray(grey(~figure())).convert(mode).save(tmp_path / "mask.tif")
    assert_array_equal(read_shapes(tmp_path / "mask.tif").masks(0), figure())


def test_a_palette_says_which_index_is_background(tmp_path):
    path = save_palette(tmp_path / "a.png", ~figure(), [(255, 0, 0), (0, 0, 0)])
    assert_array_equal(read_shapes(path).masks(0), figure())
    path = save_palette(tmp_path / "b.png", figure(), [(9, 9, 9), (9, 9, 9)], transparency=0)
    assert_array_equal(read_shapes(path).masks(0), figure())


def test_palette_indices_are_labels_and_void_is_not(tmp_path, rng):
    indices, palette = touching_labels(), rng.integers(1, 256, (256, 3))
    indices[2, 2:30], palette[0] = 255, 0
    shapes = read_shapes(save_palette(tmp_path / "a.png", indices, palette))
    assert shapes.names.tolist() == ["a.png#1", "a.png#2", "a.png#7"]
    assert_array_equal(shapes.masks(1), indices == 2)
    assert "255" in shapes.notes[0]


def test_exif_orientation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    path = save(tmp_path / "a.jpg", grey(np.rot90(figure())), exif=exif, quality=95)
    assert_array_equal(read_shapes(path).masks(0), figure())
    assert_array_equal(read_image(path)[..., 0] > 127, figure())


STACKS = {
    "G4.tif": lambda path, masks: save_stack(path, masks, compression="group4"),
    "LZW.tif": lambda path, masks: save_stack(path, grey(masks), compression="tiff_lzw"),
    "animation.gif": lambda path, masks: save_stack(path, grey(masks)),
    "int64.tif": lambda path, masks: tifffile.imwrite(path, masks * 1, photometric="minisblack"),
    "planes.tif": lambda path, masks: tifffile.imwrite(
        path, grey(masks), photometric="rgb", planarconfig="separate"
    ),
    "ome.tif": lambda path, masks: tifffile.imwrite(
        path, grey(masks), ome=True, metadata={"axes": "TYX"}, compression="zlib"
    ),
    "one header.tif": lambda path, masks: tifffile.imwrite(
        path, grey(masks), imagej=True, truncate=True, metadata={"axes": "TYX"}
    ),
    "one channel.tif": lambda path, masks: tifffile.imwrite(
        path, grey(masks)[..., None], photometric="minisblack"
    ),
    "stack.npy": np.save,
    "stack.npz": np.savez_compressed,
}


@pytest.mark.parametrize("name", STACKS)
def test_stacks_keep_their_gaps(tmp_path, name):
    masks = moving_discs(4)
    masks[2] = False
    STACKS[name](tmp_path / name, masks)
    shapes = read_shapes(tmp_path / name)
    assert len(shapes) == 1
    assert_array_equal(shapes.masks(0), masks)
    assert shapes[0][2] is None


def test_labels_are_followed_through_a_stack(tmp_path):
    labels = touching_labels() * np.uint16(300)
    stack = np.stack([labels, np.roll(labels, 3, 1), labels * (labels == 600)])
    shapes = read_shapes(save_stack(tmp_path / "cells.tif", stack))
    assert_array_equal([shapes.masks(at) for at in range(3)], [stack == 300 * k for k in (1, 2, 7)])


def test_a_hyperstack_is_not_taken_for_a_sequence(tmp_path):
    pages = grey(moving_discs(6)).reshape(3, 2, 36, 48)
    tifffile.imwrite(tmp_path / "a.tif", pages, imagej=True, metadata={"axes": "TCYX"})
    with pytest.raises(InputError, match="one channel"):
        read_shapes(tmp_path / "a.tif")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", ["G4.tif", "LZW.tif", "int64.tif", "ome.tif"])
def test_a_stack_cut_short_never_loses_frames_silently(tmp_path, kind):
    path = tmp_path / "a.tif"
    STACKS[kind](path, moving_discs(3))
    whole = path.read_bytes()
    for length in range(0, len(whole), len(whole) // 150):
        path.write_bytes(whole[:length])
        try:
            assert_array_equal(read_shapes(path).masks(0), moving_discs(3))
        except InputError as error:
            assert "a.tif" in str(error)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [12_000, 100_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    content = bytearray(save(tmp_path / "a.png", figure()).read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(LimitError, match="pixels"):
        read_shapes(tmp_path / "a.png")


@pytest.mark.parametrize("options", [{}, {"compression": "zlib"}, {"ome": True}], ids=str)
def test_a_page_that_states_more_rows_than_it_holds_is_refused(tmp_path, options, capfd):
    tifffile.imwrite(tmp_path / "a.tif", grey(figure()), **options)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as tiff:
        tiff.pages[0].tags["ImageLength"].overwrite(900)
    with pytest.raises(InputError, match=r"a\.tif"):
        read_shapes(tmp_path / "a.tif")
    assert not capfd.readouterr().err


@pytest.mark.parametrize("kind", ["G4.tif", "int64.tif"])
@pytest.mark.parametrize(("count", "target"), [(3, 0), (3, 1), (120, 110)])
def test_pages_that_form_a_loop_are_refused(tmp_path, kind, count, target):
    path = tmp_path / "a.tif"
    STACKS[kind](path, moving_discs(count))
    with tifffile.TiffFile(path) as tiff:
        link, offset = tiff.pages.next_page_offset, tiff.pages[target].offset
    content = path.read_bytes()
    path.write_bytes(content[:link] + struct.pack("<I", offset) + content[link + 4 :])
    with pytest.raises(InputError, match="loop"):
        read_shapes(path)


def test_pages_may_change_their_layout_and_previews_are_no_frames(tmp_path):
    masks = moving_discs(6)
    pages = [
        (grey(masks[0]), {}),
        (grey(masks[1]), {}),
        (grey(masks[1, ::2, ::2]), {"subfiletype": 1}),
        (grey(masks[2]), {"photometric": "miniswhite"}),
        (masks[3], {"photometric": "minisblack"}),
        *[(grey(np.rot90(mask)), {"extratags": [(274, "H", 1, 6)]}) for mask in masks[4:]],
    ]
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for pixels, options in pages:
            tiff.write(pixels, compression="zlib", metadata=None, **options)
    assert_array_equal(read_shapes(tmp_path / "a.tif").masks(0), masks)
    assert open_frames(tmp_path / "a.tif").count == 6


def test_npz_cases_with_labels(tmp_path):
    np.savez(tmp_path / "a.npz", masks=moving_discs(3), y=["a", "b", "01"], images=np.ones((3, 9)))
    shapes = read_shapes(tmp_path / "a.npz")
    assert (shapes.y.tolist(), shapes.has_sequences) == (["a", "b", "01"], False)
    assert_array_equal(shapes.masks(2), moving_discs()[2])
    assert "images" in shapes.notes[0]


def test_arrays_of_sequences_and_of_outlines(tmp_path):
    np.save(tmp_path / "a.npy", [moving_discs(), moving_discs()[::-1]])
    assert_array_equal(read_shapes(tmp_path / "a.npy").masks(1), moving_discs()[::-1])
    np.savez(tmp_path / "b.npz", walk=moving_discs(5), run=moving_discs(6))
    assert read_shapes(tmp_path / "b.npz").lengths.tolist() == [6, 5]
    np.save(tmp_path / "c.npy", [ellipse(), ellipse(width=4)])
    assert_array_equal(read_shapes(tmp_path / "c.npy")[1].points, ellipse(width=4))


def test_pickled_arrays_are_not_opened(tmp_path):
    np.savez(tmp_path / "a.npz", masks=np.array([disc(), None], object))
    with pytest.raises(InputError, match=r"a\.npz"):
        read_shapes(tmp_path / "a.npz")


def test_frames_come_in_natural_order_without_litter(tmp_path):
    for number, mask in zip((1, 2, 10), moving_discs(3), strict=True):
        save(tmp_path / f"frame{number}.png", mask)
    for litter in (".DS_Store", "Thumbs.db", "._frame1.png", "notes.docx"):
        (tmp_path / litter).write_bytes(b"\0")
    shapes = read_shapes(tmp_path)
    assert_array_equal(shapes.masks(0)[[0, 1, 9]], moving_discs(3))
    assert all(words in " ".join(shapes.notes) for words in ("notes.docx", "after frame2.png"))
    assert read_shapes(tmp_path, sequences=False).names[2].endswith("frame10.png")
    assert open_frames(tmp_path).numbers == [1, 2, 10]


def test_numbered_masks_are_frames_only_if_each_is_like_the_next(tmp_path, rng):
    for number, place in enumerate(rng.permutation(12)):
        save(tmp_path / "ordered" / f"{number}.png", moving_discs(12)[number])
        save(tmp_path / "shuffled" / f"{number}.png", moving_discs(12)[place])
    assert read_shapes(tmp_path / "ordered").lengths.tolist() == [12]
    assert read_shapes(tmp_path / "shuffled").lengths.tolist() == [1] * 12


def test_a_folder_a_class(tmp_path):
    for label in ("01", "é"):
        for number, mask in enumerate(moving_discs(2)):
            save(tmp_path / "shapes" / label / f"{number}.png", mask)
            save(tmp_path / "motions" / label / "take" / f"{number}.png", mask)
    assert read_shapes(tmp_path / "shapes").y.tolist() == ["01", "01", "é", "é"]
    for motions in (
        read_shapes(tmp_path / "motions"),
        read_shapes(tmp_path / "shapes", sequences=True),
    ):
        assert (motions.y.tolist(), motions.lengths.tolist()) == (["01", "é"], [2, 2])


def test_a_manifest_of_stacks_and_folders(tmp_path):
    save_stack(tmp_path / "a b.tif", moving_discs(3))
    for number, mask in enumerate(moving_discs(2)):
        save(tmp_path / "clip" / f"{number}.png", mask)
    (tmp_path / "list.csv").write_text("path,person,action\nclip,NA,run\na b.tif,01,walk\n")
    shapes = read_shapes(tmp_path / "list.csv")
    assert (shapes.labels["person"].tolist(), shapes.lengths.tolist()) == (["NA", "01"], [2, 3])
    assert shapes[[1]].labels["action"].tolist() == ["walk"]
    with pytest.raises(InputError, match="person, action"):
        shapes.y  # noqa: B018


@pytest.mark.parametrize("sequences", [None, True])
def test_all_bad_files_are_named_at_once(tmp_path, rng, sequences):
    save(tmp_path / "good.png", figure())
    save(tmp_path / "photo.png", rng.integers(0, 256, (36, 48), np.uint8))
    (tmp_path / "void.png").write_bytes(b"")
    with pytest.raises(InputError, match=r"(?s)2 of 3 files.*photo\.png.*photograph.*void\.png"):
        read_shapes(tmp_path, sequences=sequences)


def test_a_file_with_no_object_is_named(tmp_path):
    with pytest.raises(InputError, match=r"blank\.png.*no object"):
        read_shapes(save(tmp_path / "blank.png", disc(radius=-1)))


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "mp4v"), ("a.avi", "MJPG")])
def test_a_video_of_masks(tmp_path, name, codec):
    masks = moving_discs()
    masks[3] = False
    shapes = read_shapes(save_video(tmp_path / name, grey(masks), codec))
    assert_array_equal(shapes.masks(0), masks)


def test_a_video_with_a_rotation_tag_is_upright(tmp_path):
    path = save_video(tmp_path / "phone.mp4", grey(np.stack([np.rot90(figure())] * 2)))
    content = bytearray(path.read_bytes())
    matrix = content.index(b"tkhd") + 44
    quarter_turn_clockwise = (0, 1 << 16, 0, -1 << 16, 0, 0, 0, 0, 1 << 30)
    content[matrix : matrix + 36] = struct.pack(">9i", *quarter_turn_clockwise)
    path.write_bytes(content)
    assert_array_equal(read_shapes(path).masks(0), [figure()] * 2)


def test_pictures_stream_as_rgb_from_every_source(tmp_path):
    colours = np.array([(200, 30, 30), (30, 200, 30), (30, 30, 200)], np.uint8)
    pictures = np.ascontiguousarray(np.broadcast_to(colours[:, None, None], (3, 32, 48, 3)))
    for number, picture in enumerate(pictures):
        save(tmp_path / "folder" / f"{number}.png", picture)
    stack, video = (
        save_stack(tmp_path / "a.tif", pictures),
        save_video(tmp_path / "a.mp4", pictures),
    )
    for path in (tmp_path / "folder", stack, video):
        frames = open_frames(path)
        assert frames.count == len(list(frames)) == 3
        assert_allclose(list(frames), pictures, atol=8)
    assert frames.rate == 20


def test_deep_pictures_share_one_scale(tmp_path):
    pages = np.array([1000, 4000], np.uint16)[:, None, None].repeat(5, 1).repeat(6, 2)
    frames = open_frames(save_stack(tmp_path / "a.tif", pages))
    assert [frame[0, 0].tolist() for frame in frames] == [[64] * 3, [255] * 3]


@pytest.mark.parametrize(("suffix", "codec"), [("avi", "MJPG"), ("mkv", "MJPG"), ("mp4", "mp4v")])
def test_a_video_that_is_cut_short_is_refused_when_opened(tmp_path, suffix, codec):
    path = save_video(tmp_path / f"a.{suffix}", grey(moving_discs(30)), codec)
    whole = path.read_bytes()
    path.write_bytes(whole + b"what some cameras append to a file")
    assert len(list(open_frames(path))) == 30
    path.write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(InputError, match=rf"a\.{suffix} is cut short"):
        open_frames(path)
    path.write_bytes(b"no video")
    with pytest.raises(InputError, match=rf"a\.{suffix} cannot be read"):
        open_frames(path)


@pytest.mark.parametrize(
    "options",
    [{"compression": "zlib"}, {"byteorder": ">"}, {"bigtiff": True, "compression": "zlib"}],
)
def test_a_long_stack_is_read_whole_and_left_unchanged(tmp_path, rng, options):
    masks = np.pad(rng.random((300, 6, 7)) > 0.5, ((0, 0), (1, 1), (1, 1)))
    tifffile.imwrite(tmp_path / "a.tif", grey(masks), **options)
    content = (tmp_path / "a.tif").read_bytes()
    assert_array_equal(read_shapes(tmp_path / "a.tif").masks(0), masks)
    assert open_frames(tmp_path / "a.tif").count == 300
    assert (tmp_path / "a.tif").read_bytes() == content


def test_no_object_of_a_lossy_colour_mask_is_lost(tmp_path):
    red, blue = grey(disc(12)), grey(disc(36))
    path = save(tmp_path / "a.jpg", np.dstack([red, 0 * red, blue]), quality=90)
    with pytest.raises(InputError, match="several colours"):
        read_shapes(path)


def test_one_fast_take_among_slow_ones_is_a_sequence_too(tmp_path):
    for take, step in (("a/take1", 1), ("a/take2", 1), ("b/take1", 1), ("b/take2", 17)):
        (tmp_path / take).mkdir(parents=True)
        for frame in range(12):
            mask = np.zeros((20, 60), dtype=bool)
            mask[5:15, 2 + frame * step % 34 :][:, :12] = True
            Image.fromarray(mask).save(tmp_path / take / f"{frame:03}.png")
    assert read_shapes(tmp_path).lengths.tolist() == [12] * 4


def test_a_manifest_with_an_impossible_file_name_is_refused(tmp_path):
    (tmp_path / "frames.csv").write_text(f"path,frame\nframe1.{'x' * 300},1\nframe2.png,2\n")
    with pytest.raises(InputError, match=r"frame1\.x"):
        read_shapes(tmp_path / "frames.csv")
