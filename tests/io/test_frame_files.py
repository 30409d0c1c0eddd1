"""Sequences that are kept as a file a frame, in folders and in manifests."""

import pytest
from mask_examples import moving_discs, save
from numpy.testing import assert_array_equal

import pullback as pb

MASKS = moving_discs(6)


@pytest.mark.parametrize(
    ("numbers", "places"),
    [
        ([1, 2, 3, 6, 7, 8], [0, 1, 2, 5, 6, 7]),
        ([0, 5, 10, 15, 20, 25], [0, 1, 2, 3, 4, 5]),
        ([0, 5, 15, 20, 25, 30], [0, 1, 3, 4, 5, 6]),
        ([1000, 1033, 1067, 1088, 1167, 1200], [0, 1, 2, 3, 5, 6]),
    ],
)
def test_a_frame_without_a_file_is_a_gap(tmp_path, numbers, places):
    for number, mask in zip(numbers, MASKS, strict=True):
        save(tmp_path / f"frame{number}.png", mask)
    shapes = pb.read_shapes(tmp_path)
    assert [at for at, shape in enumerate(shapes[0]) if shape is not None] == places
    assert_array_equal(shapes.masks(0)[places], MASKS)
    assert shapes.describe(0, places[-1]).endswith(f"frame{numbers[-1]}.png")


def manifest(folder, header, row, stem="m"):
    for at, mask in enumerate(MASKS):
        save(folder / f"{stem}{at}.png", mask)
    rows = [f"{stem}{at}.png,{row(at)}" for at in range(6)]
    (folder / "list.csv").write_text("\n".join([f"path,{header}", *rows]))
    return folder / "list.csv"


def test_a_manifest_with_a_frame_column_lists_sequences(tmp_path):
    path = manifest(
        tmp_path, "clip,Frame,area", lambda at: f"{'ab'[at // 3]},{[2, 1, 4][at % 3]},{at}"
    )
    shapes = pb.read_shapes(path)
    assert (shapes.y.tolist(), shapes.lengths.tolist()) == (["a", "b"], [4, 4])
    assert_array_equal(shapes.masks(1)[[1, 0, 3]], MASKS[3:])
    assert any("area" in note for note in shapes.notes)
    assert len(pb.read_shapes(path, sequences=False)) == 6


def test_other_manifests_list_sequences_if_their_files_or_the_caller_say_so(tmp_path):
    path = manifest(tmp_path, "label", lambda at: "ab"[at // 3])
    assert not pb.read_shapes(path).has_sequences
    assert_array_equal(pb.read_shapes(path, sequences=True).masks(1), MASKS[3:])
    path = manifest(tmp_path, "label", lambda at: "ab"[at // 3], stem="frame")
    assert_array_equal(pb.read_shapes(path).masks(1), MASKS[3:])


def test_a_frame_that_occurs_twice_is_refused(tmp_path):
    with pytest.raises(pb.InputError, match="tells the sequences apart"):
        pb.read_shapes(manifest(tmp_path, "label,frame", lambda at: f"a,{at % 3}"))


def test_a_folder_of_several_takes(tmp_path):
    for at, mask in enumerate(MASKS):
        save(tmp_path / "walk" / f"take{at // 3}_frame{at % 3}.png", mask)
    shapes = pb.read_shapes(tmp_path)
    assert shapes.y.tolist() == ["walk", "walk"]
    assert_array_equal(shapes.masks(1), MASKS[3:])
