import sys
import unicodedata

import numpy as np
import pytest

import pullback as pb


def write(path, first=1.5, text=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"x,y\n{first},2\n0.5,1\n3,-1\n" if text is None else text, encoding="utf-8")


def test_a_folder_a_class_in_natural_order_without_junk(tmp_path):
    for number, name in enumerate(["01/r2.csv", "01/r10.CSV", "NA/r 1.csv", "é/r1.csv"]):
        write(tmp_path / unicodedata.normalize("NFD", name), number)
    for junk in [".DS_Store", "01/Thumbs.db", "01/._r2.csv", "01/~$r.xlsx", "__MACOSX/a.csv"]:
        write(tmp_path / junk, text="\0")
    write(tmp_path / "README.txt", text="About")
    write(tmp_path / "01/plot.pdf")
    found = pb.read_recordings(tmp_path)
    assert found.X[:, 0, 0].tolist() == [0, 1, 2, 3]
    assert found.y.tolist() == ["01", "01", "NA", "é"]
    assert found.notes == ("skipped 2 other files: 01/plot.pdf, README.txt",)


def test_deeper_folders_become_more_labels(tmp_path):
    write(tmp_path / "train/walk/ann/a.csv")
    labels = pb.read_recordings(tmp_path).labels
    assert {name: values[0] for name, values in labels.items()} == {
        "split": "train",
        "label": "walk",
        "folder2": "ann",
    }


@pytest.mark.parametrize("target", ["labels.csv", "."])
def test_manifest(tmp_path, target):
    for number, name in enumerate(["d/a b.csv", "d/b.csv", "-c.csv", "unlisted.csv"]):
        write(tmp_path / name, number)
    rows = "My study\nlabel;Path;subject\n01;d\\b.csv;7\nNA;d/a b.csv;7\n'=é;'-c.csv;08\n"
    (tmp_path / "labels.csv").write_bytes(rows.encode("cp1252"))
    found = pb.read_recordings(tmp_path / target)
    assert found.X[:, 0, 0].tolist() == [1, 0, 2]
    assert found.y.tolist() == ["01", "NA", "=é"]
    assert found.labels["subject"].tolist() == ["7", "7", "08"]
    assert any("unlisted.csv" in note for note in found.notes) == (target == ".")


def test_a_file_of_many_cases_gives_each_its_manifest_labels(tmp_path):
    np.savez(tmp_path / "a.npz", X=np.ones((2, 1, 9)), y=["p", "q"])
    write(tmp_path / "list.csv", text="file,site\na.npz,north\n")
    labels = pb.read_recordings(tmp_path / "list.csv").labels
    assert (labels["site"].tolist(), labels["y"].tolist()) == (["north"] * 2, ["p", "q"])


def test_a_label_in_the_manifest_does_not_take_a_channel_of_its_name(tmp_path):
    write(tmp_path / "a.csv")
    write(tmp_path / "list.csv", text="path,y\na.csv,walk\n")
    assert pb.read_recordings(tmp_path / "list.csv", label="y").channels == ("x", "y")


def test_all_bad_files_are_named_at_once(tmp_path):
    write(tmp_path / "good.csv")
    write(tmp_path / "empty.csv", text="")
    write(tmp_path / "endless.csv", "inf")
    write(tmp_path / "noise.wav")
    write(tmp_path / "list.csv", text="path\ngood.csv\nempty.csv\nendless.csv\nnoise.wav\ngone.csv")
    with pytest.raises(pb.InputError) as raised:
        pb.read_recordings(tmp_path / "list.csv")
    summary, *lines = str(raised.value).split("\n")
    assert summary.startswith("4 of 5 files")
    causes = ["empty.csv is empty", "endless.csv contains inf", "as WAV", "gone.csv does not exist"]
    assert all(cause in line for cause, line in zip(causes, lines, strict=True))


def test_files_that_fail_alike_share_a_line_and_misfits_are_named_with_them(tmp_path):
    for name, text in {"a": None, "b": None, "c": "x\n1\n2\n", "d": "", "e": "", "f": ""}.items():
        write(tmp_path / f"{name}.csv", text=text)
    with pytest.raises(pb.InputError) as raised:
        pb.read_recordings(tmp_path)
    summary, empty, misfit = str(raised.value).split("\n")
    assert summary.startswith("3 of 6 files")
    assert "d.csv is empty" in empty and "likewise e.csv, f.csv" in empty
    assert "c.csv has 1 channels" in misfit


def test_a_file_listed_twice_is_refused(tmp_path):
    write(tmp_path / "a.csv")
    write(tmp_path / "list.csv", text="path,label\na.csv,p\na.csv,q\n")
    with pytest.raises(pb.InputError, match=r"a\.csv 2 times"):
        pb.read_recordings(tmp_path / "list.csv")


def test_missing_and_empty_folders(tmp_path):
    with pytest.raises(pb.InputError, match="does not exist"):
        pb.read_recordings(tmp_path / "absent")
    with pytest.raises(pb.InputError, match="holds no files"):
        pb.read_recordings(tmp_path)


@pytest.mark.skipif(sys.platform == "win32", reason="making a link needs a privilege")
def test_a_circular_folder(tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    with pytest.raises(pb.InputError, match="links back"):
        pb.read_recordings(tmp_path)


def test_channels_are_matched_by_name_between_files(tmp_path):
    write(tmp_path / "a.csv", text="Acc X,acc y\n1,2\n3,4\n")
    write(tmp_path / "b.csv", text="ACC Y,acc x \n2,1\n4,3\n")
    found = pb.read_recordings(tmp_path)
    assert found.channels == ("Acc X", "acc y")
    np.testing.assert_array_equal(found[0], found[1])
    write(tmp_path / "c.csv", text="acc x,gyro\n1,2\n3,4\n")
    write(tmp_path / "d.csv", text="acc x\n1\n3\n")
    with pytest.raises(pb.InputError, match=r"c\.csv has 2 channels \(acc x, gyro\); d\.csv has 1"):
        pb.read_recordings(tmp_path)
    assert pb.read_recordings(tmp_path, channels="acc x").X.tolist() == [[[1, 3]]] * 4


def test_different_rates_are_refused_by_name_or_resampled(tmp_path):
    for name, rate in [("a", 50), ("b", 50), ("c", 200)]:
        times = np.arange(4 * rate) / rate
        table = np.column_stack([times, 1000 + np.sin(2 * np.pi * times)])
        np.savetxt(tmp_path / f"{name}.csv", table, delimiter=",", header="time (s),x")
    with pytest.raises(pb.InputError, match=r"50 Hz, except in c\.csv \(200 Hz\).*rate option"):
        pb.read_recordings(tmp_path)
    found = pb.read_recordings(tmp_path, rate=50)
    np.testing.assert_allclose(found[2], found[0], atol=5e-3, rtol=0)
    assert (found.rate, found.notes) == (50, ("resampled to 50 Hz: c.csv (200 Hz)",))
