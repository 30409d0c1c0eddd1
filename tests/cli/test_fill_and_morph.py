import json

import numpy as np
import pytest
from PIL import Image

import pullback as pb
from pullback.cli.app import run

Y, X = np.indices((60, 100))


def disc(k, rise=0):
    return np.hypot(X - 15 - 10 * k, Y - 40 + rise) < 10


@pytest.fixture
def keys(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "keys").mkdir()
    for k in (1, 5):
        Image.fromarray(disc(k)).save(f"keys/{k}.png")
    return tmp_path / "keys"


@pytest.mark.parametrize("output", ["out", "out.tif", "out.json", "out.zip"])
def test_fill_writes_each_format(keys, output, capsys):
    assert run(["fill", "keys", "-o", output, "--json"]) == 0
    printed = capsys.readouterr()
    assert [row["key"] for row in json.loads(printed.out)] == [1, 0, 0, 0, 1]
    assert "Draw frame 3 next" in printed.err
    written = pb.read_key_masks(output, X.shape)
    assert all(np.array_equal(written[k] > 0, disc(k)) for k in range(1, 6))


def test_keys_meet_their_frames_by_the_numbers_in_their_names(keys, tmp_path):
    (tmp_path / "film").mkdir()
    truth = {k: disc(k, rise=20 * (k == 3) + 12 * (k in (2, 4))) for k in range(1, 7)}
    for k, mask in truth.items():
        Image.fromarray(mask * np.uint8(90) + 60).save(f"film/shot{k:03d}.png")
    assert run(["fill", "keys", "--frames", "film", "-o", "out"]) == 0
    written = pb.read_key_masks("out")
    assert list(written) == [1, 2, 3, 4, 5, 6]
    assert all(((written[k] > 0) ^ truth[k]).sum() < 20 for k in written)
    (tmp_path / "film/shot001.png").unlink()
    assert run(["fill", "keys", "--frames", "film", "-o", "other"]) != 0


def test_fill_keeps_labels(keys):
    pb.write_masks("two.tif", {k: 2 * disc(k) + 5 * disc(6 - k, 25) for k in (0, 4)})
    assert run(["fill", "two.tif", "-o", "out.tif"]) == 0
    assert np.array_equal(pb.read_key_masks("out.tif")[2], 2 * disc(2) + 5 * disc(4, 25))


def test_fill_never_overwrites_masks(keys, tmp_path):
    pb.write_masks("mine.tif", {0: disc(0), 2: disc(2)})
    before = {path: path.read_bytes() for path in [*keys.iterdir(), tmp_path / "mine.tif"]}
    assert run(["fill", "keys", "-o", "keys", "--overwrite"]) != 0
    assert run(["fill", "mine.tif", "-o", "mine.tif", "--overwrite"]) != 0
    assert run(["fill", "mine.tif", "-o", "keys", "--overwrite"]) != 0
    assert run(["fill", "keys", "-o", "mine.tif"]) != 0
    assert before == {path: path.read_bytes() for path in before}
    assert run(["fill", "keys", "-o", "mine.tif", "--overwrite"]) == 0


def test_morph_writes_masks_or_a_gif(keys):
    assert run(["morph", "keys/1.png", "keys/5.png", "--steps", "5", "-o", "out"]) == 0
    assert np.array_equal(pb.read_key_masks("out")[2] > 0, disc(3))
    assert run(["morph", "keys/1.png", "keys/5.png"]) == 0
    with Image.open("morph.gif") as animation:
        assert animation.n_frames == 10


def test_both_commands_take_a_model(keys):
    pb.save(pb.ShapeMetric(turning=None).fit([[disc(k) for k in range(7)]]), "model.pb")
    assert run(["fill", "keys", "--model", "model.pb", "-o", "filled"]) == 0
    assert run(["morph", "keys", "--model", "model.pb", "--steps", "5", "-o", "morphed"]) == 0
    for made in (pb.read_key_masks("filled")[3], pb.read_key_masks("morphed")[2]):
        assert ((made > 0) ^ disc(3)).sum() < 15


def test_fill_follows_from_one_key_if_there_are_frames(keys, capsys):
    (keys / "5.png").unlink()
    assert run(["fill", "keys", "-o", "out"]) != 0
    assert "--frames" in capsys.readouterr().err
    first, *rest = (Image.fromarray(disc(k / 2 + 0.5) * np.uint8(90) + 60) for k in range(4))
    first.save("film.tif", save_all=True, append_images=rest)
    assert run(["fill", "keys", "--frames", "film.tif", "-o", "out", "-j", "2"]) == 0
    written = pb.read_key_masks("out")
    assert all(((written[k] > 0) ^ disc(k / 2 + 0.5)).sum() < 20 for k in range(4))
    assert run(["fill", "keys", "--frames", "film.tif", "-o", "one", "--no-extend"]) == 0
    assert list(pb.read_key_masks("one")) == [1]
