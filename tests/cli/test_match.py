import json

import numpy as np
import pytest
from PIL import Image

from pullback.cli.app import run


@pytest.fixture
def masks(tmp_path):
    y, x = np.mgrid[:60, :90]
    paths = [str(tmp_path / name) for name in ("a.png", "b.png")]
    for path, centre in zip(paths, (30, 50), strict=True):
        Image.fromarray(np.hypot(x - centre, 1.5 * (y - 30)) < 22).save(path)
    return paths


def test_the_table_lists_where_each_point_goes(masks, capsys):
    assert run(["match", *masks]) == 0
    table = np.loadtxt(capsys.readouterr().out.splitlines(), delimiter=",", skiprows=1)
    assert np.abs(table[:, 3:5] - table[:, 1:3] - (20, 0)).max() < 1e-3
    assert not table[:, 5].any()


def test_a_stack_is_drawn_and_reported(masks, tmp_path, capsys):
    first, second = map(Image.open, masks)
    first.save(tmp_path / "stack.tif", save_all=True, append_images=[second])
    picture = tmp_path / "match.png"
    arguments = [str(tmp_path / "stack.tif"), "--frames", "1", "0", "-o", str(picture), "--json"]
    assert run(["match", *arguments]) == 0
    result = json.loads(capsys.readouterr().out)
    assert np.allclose(np.subtract(result["matches"], result["points"]), (-20, 0), atol=1e-3)
    assert np.ptp(np.asarray(Image.open(picture).convert("RGB")), axis=2).max() > 200


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--frames", "0", "3"], "no shape 3"),
        (["--landmark", "1,2,3"], "four numbers"),
        (["--invariance", "shear"], "unknown invariance"),
        (["-o", "match.doc"], "cannot write"),
    ],
)
def test_bad_options_are_refused_in_one_line(masks, capsys, options, cause):
    assert run(["match", *masks, *options]) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_open_curves_match_end_to_end(tmp_path, capsys):
    x = np.linspace(0, 10, 30)
    paths = [str(tmp_path / name) for name in ("a.csv", "b.csv")]
    for path, curve in zip(paths, ([x, np.sin(x)], [x[::-1], 2 * np.sin(x[::-1])]), strict=True):
        np.savetxt(path, np.transpose(curve), delimiter=",", header="x,y", comments="")
    assert run(["match", *paths, "--open", "--json"]) == 0
    matches = np.array(json.loads(capsys.readouterr().out)["matches"])
    assert np.abs(matches[:, 0] - x).max() < 0.3
