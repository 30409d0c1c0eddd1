import errno
import os
import sys
from pathlib import Path

import pytest

from pullback.core.atomic import atomic_file, atomic_folder, check_file, check_folder
from pullback.core.errors import InputError

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links, modes or pipes")


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_text()
        for path in folder.rglob("*")
    }


@pytest.fixture
def earlier(tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    (tmp_path / "frames").mkdir()
    (tmp_path / "frames/frame1.png").write_text("one")
    (tmp_path / "frames/frame2.png").write_text("two")
    return contents(tmp_path)


def test_file_appears_only_when_complete(tmp_path, earlier):
    with atomic_file(tmp_path / "out.csv") as draft:
        assert draft.suffix == ".csv"
        draft.write_text("later")
        assert (tmp_path / "out.csv").read_text() == "earlier"
    assert contents(tmp_path) == earlier | {"out.csv": "later"}


def test_folder_is_replaced_whole(tmp_path, earlier):
    with atomic_folder(tmp_path / "frames", "frame*.png") as draft:
        (draft / "frame1.png").write_text("new")
    assert contents(tmp_path / "frames") == {"frame1.png": "new"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["frames", "out.csv"]


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")])
def test_failure_leaves_everything_as_it_was(tmp_path, earlier, failure):
    with pytest.raises(type(failure)), atomic_file(tmp_path / "out.csv") as draft:
        draft.write_text("half")
        raise failure
    with pytest.raises(type(failure)), atomic_folder(tmp_path / "frames", "*.png") as draft:
        (draft / "frame1.png").write_text("half")
        raise failure
    assert contents(tmp_path) == earlier


def test_interrupt_between_the_two_renames_restores_the_folder(tmp_path, earlier, monkeypatch):
    rename = Path.rename

    def interrupted(source, target):
        if source.name == "new":
            raise KeyboardInterrupt
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), atomic_folder(tmp_path / "frames", "*.png"):
        pass
    assert contents(tmp_path) == earlier


def test_folder_with_other_files_is_never_replaced(tmp_path, earlier):
    (tmp_path / "frames/notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"already holds notes\.txt"):
        check_folder(tmp_path / "frames", "frame*.png")


def test_impossible_destinations_are_refused(tmp_path, earlier, monkeypatch):
    with pytest.raises(InputError, match="there is no folder"):
        check_file(tmp_path / "absent/out.csv")
    with pytest.raises(InputError, match="is a folder"):
        check_file(tmp_path / "frames")
    with pytest.raises(InputError, match="is a file"):
        check_folder(tmp_path / "out.csv", "*")
    # Permission bits do not bind root, as whom containers run the tests.
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(InputError, match="read-only"):
        check_file(tmp_path / "new.csv")


@posix_only
def test_an_input_is_protected_under_any_name(tmp_path, earlier):
    (tmp_path / "soft.csv").symlink_to("out.csv")
    (tmp_path / "hard.csv").hardlink_to(tmp_path / "out.csv")
    inputs = [None, tmp_path / "out.csv", tmp_path / "frames"]
    for name in ("out.csv", "soft.csv", "hard.csv", "frames/../out.csv", "frames/frame1.png"):
        with pytest.raises(InputError, match="overwrite the input"):
            check_file(tmp_path / name, inputs)
    with pytest.raises(InputError, match="overwrite the input"):
        check_folder(tmp_path / "frames", "*.png", [tmp_path / "frames/frame2.png"])
    check_file(tmp_path / "frames/new.csv", inputs)


@posix_only
def test_links_and_permissions_survive(tmp_path, earlier):
    (tmp_path / "out.csv").chmod(0o640)
    (tmp_path / "link.csv").symlink_to("out.csv")
    with atomic_file(tmp_path / "link.csv") as draft:
        draft.write_text("later")
    assert (tmp_path / "out.csv").read_text() == "later"
    assert (tmp_path / "out.csv").stat().st_mode & 0o777 == 0o640


@posix_only
def test_a_pipe_is_written_through(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with atomic_file(tmp_path / "pipe") as draft:
        draft.write_text("through")
    assert os.read(reader, 100) == b"through"
    os.close(reader)
