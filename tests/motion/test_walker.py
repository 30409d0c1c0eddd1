import numpy as np
import pytest

from pullback.core.errors import InputError
from pullback.datasets.noise import spoil_masks
from pullback.datasets.walker import GAITS, Walker


def test_person_and_take_decide_the_masks():
    masks = Walker.person(1).masks(5, seed=2)
    assert masks.shape == (5, 128, 128)
    assert masks.dtype == bool
    assert np.array_equal(masks, Walker.person(1).masks(5, seed=2))
    assert not np.array_equal(masks, Walker.person(1).masks(5, seed=3))
    assert not np.array_equal(masks, Walker.person(2).masks(5, seed=2))


@pytest.mark.parametrize("gait", GAITS)
@pytest.mark.parametrize("view", [0, 60, 90])
def test_joints_lie_in_the_figure_and_the_figure_in_the_frame(gait, view):
    for walker in map(Walker.person, range(3)):
        masks = walker.masks(30, gait, view)
        assert not masks[:, [0, -1]].any()
        assert not masks[:, :, [0, -1]].any()
        for joint in walker.joints(30, gait, view).values():
            x, y = np.rint(joint).astype(int).T
            assert masks[np.arange(30), y, x].all()


def test_the_opposite_view_is_the_mirror_image():
    front, back = (Walker().joints(10, view=view)["left_hand"] for view in (30, 210))
    np.testing.assert_allclose(back, front * (-1, 1) + (128, 0))


def test_a_knee_swings_once_a_period():
    knee = Walker(period=20).joints(200)["left_knee"][:, 0]
    assert np.abs(np.fft.rfft(knee - knee.mean())).argmax() == 10


def test_masks_of_any_type_are_spoilt_alike_and_gaps_stay():
    masks = Walker().masks(4, size=64)
    masks[2] = False
    spoilt = spoil_masks(masks)
    assert spoilt.any(axis=(1, 2)).tolist() == [True, True, False, True]
    assert np.array_equal(spoil_masks(list(masks * np.uint8(255))), spoilt)
    for bad in (masks[0], masks[2:3]):
        with pytest.raises(InputError, match="frames, height, width"):
            spoil_masks(bad)


def test_an_unknown_gait_is_refused():
    with pytest.raises(InputError, match="slow, fast"):
        Walker().masks(gait="hop")


@pytest.mark.parametrize(("number", "frames", "size"), [(-1, 2, 32), (0, 2.5, 32), (0, 2, 32.5)])
def test_counts_must_be_whole(number, frames, size):
    with pytest.raises(InputError, match="whole number"):
        Walker.person(number).masks(frames, size=size)
