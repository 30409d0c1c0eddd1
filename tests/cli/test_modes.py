"""Which shape `pullback modes` opens on."""

import re

import numpy as np
import pytest

import pullback as pb
from pullback.cli.app import run


def chosen(metric, folder, capsys, *options):
    pb.save(metric, folder / "model.pb")
    run(["modes", folder / "model.pb", "--count", "1", "-o", folder / "modes.svg", *options])
    return capsys.readouterr().err


@pytest.mark.parametrize(
    ("names", "number", "expected"),
    [
        (["cells.tif#1", "cells.tif#3", "cells.tif#13"], 1, "at cells.tif#1,"),
        (["cells.tif#1", "cells.tif#3", "cells.tif#13"], 2, "0 sequences"),
        (["a.tif#1", "b.tif#1", "b.tif#2"], 1, "choose from a.tif#1, b.tif#1"),
        (["cell_01.tif", "cell_02.tif", "cell_03.tif"], 2, "at cell_02.tif"),
        (["ann.mp4", "bob.mp4", "wave2.mp4"], 1, "at bob.mp4"),
    ],
)
def test_a_number_is_a_label_where_there_are_labels(names, number, expected, tmp_path, capsys):
    metric = pb.ShapeMetric(turning=None).fit([pb.Walker().masks(2, size=48)] * 3)
    metric.names_ = np.array(names)
    assert expected in chosen(metric, tmp_path, capsys, "--sequence", number)


def test_it_opens_on_a_sound_frame(tmp_path, capsys):
    masks = pb.Walker().masks(18, size=64)
    masks[::3, 34:] = False
    said = chosen(pb.ShapeMetric(turning=None).fit([masks]), tmp_path, capsys)
    assert int(re.search(r"frame (\d+)", said)[1]) % 3
