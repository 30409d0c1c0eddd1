import numpy as np
import pytest
from PIL import Image, ImageSequence

import pullback as pb
from pullback.report.modes import save_modes_animation, save_modes_picture
from pullback.shapes.metric.local_metric import LocalMetric


@pytest.fixture
def local():
    return LocalMetric.plain(pb.Shape.from_points([(0, 0), (9, 0), (9, 9), (0, 9)]).resample(40))


def test_the_picture_has_a_panel_for_each_mode(local, tmp_path):
    save_modes_picture(local, tmp_path / "modes.png", 3)
    red, _, blue = np.array(Image.open(tmp_path / "modes.png").convert("RGB"), int).T
    assert all((panel > 100).any() for panel in np.array_split(red - blue, 3))


def test_the_animation_moves_along_the_mode(local, tmp_path):
    save_modes_animation(local, tmp_path / "modes.gif", 1)
    centres = []
    with Image.open(tmp_path / "modes.gif") as film:
        for frame in ImageSequence.Iterator(film):
            red, _, blue = np.array(frame.convert("RGB"), int).T
            centres.append(np.argwhere(blue - red > 100).mean(axis=0))
    # The first Fourier mode is a shift along x.
    across, down = np.ptp(centres, axis=0)
    assert across > 20 > 1 > down
