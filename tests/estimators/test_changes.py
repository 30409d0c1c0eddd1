import numpy as np
import pytest
from scipy.signal import lfilter

import pullback as pb
from pullback.estimators.changes.links import _neighbors


def hums(poles, sizes, rng):
    """Of one variance, so that only the dynamics change."""
    parts = [lfilter([1], [1, -p], rng.normal(size=n)) for p, n in zip(poles, sizes, strict=True)]
    return np.concatenate([part / part.std() for part in parts])


@pytest.mark.parametrize("count", [None, 2])
def test_changes_of_spectrum(rng, count):
    x = hums([0.8, -0.7, 0.1], [700, 1100, 900], rng)
    assert pb.change_points(x, count).tolist() == pytest.approx([700, 1800], abs=25)


def test_states_that_recur(rng):
    x = hums([0.7, -0.5] * 5, [400] * 10, rng)
    assert pb.change_points(x).tolist() == pytest.approx(range(400, 4000, 400), abs=25)


def test_a_pattern_that_is_played_backwards(rng):
    tooth = np.arange(1500) % 37 / 37
    x = np.append(tooth, tooth[::-1]) + 0.05 * rng.normal(size=3000)
    assert pb.change_points(x).tolist() == pytest.approx([1500], abs=40)


def test_one_channel_of_several_with_gaps_a_wild_sample_and_a_dead_channel(rng):
    x = rng.normal(size=(5, 2400))
    x[1], x[2], x[3, 77], x[4, ::9] = hums([0.7, -0.7], [1500, 900], rng), 5, -9999, np.nan
    x[:, 300:500] = np.nan
    assert pb.change_points(x).tolist() == pytest.approx([1500], abs=25)


def test_a_change_of_coupling_alone(rng):
    x = rng.normal(size=(2, 2000))
    x[1, 1200:] = 0.9 * x[0, 1200:] + 0.436 * x[1, 1200:]
    assert pb.change_points(x).tolist() == pytest.approx([1200], abs=50)


def test_nothing_is_found_where_nothing_changes(rng):
    steady = [hums([pole], [1500], rng) for pole in (0, 0.9, -0.5)]
    tone = np.sin(np.arange(2000) / 3) + 0.2 * rng.normal(size=2000)
    for x in [*steady, np.ones(500), tone, rng.normal(size=40)]:
        assert len(pb.change_points(x)) == 0


def test_a_change_on_the_border_of_tiles_is_found_once(rng):
    x = hums([0.6, -0.6, 0.6], [20_000, 15_000, 5_000], rng)
    assert pb.change_points(x).tolist() == pytest.approx([20_000, 35_000], abs=25)
    assert len(set(pb.change_points(x, 3))) == 3


def test_a_figure_that_starts_to_wave():
    masks = np.zeros((160, 60, 60), bool)
    masks[:, 5:55, 26:34] = True
    for frame, mask in enumerate(masks):
        reach = int(12 + 10 * np.sin(frame * 0.55))
        mask[slice(40, 55) if frame < 90 else slice(15, 20), 30 : 34 + reach] = True
    assert pb.change_points(masks).tolist() == pytest.approx([90], abs=3)


def test_neighbours_agree_with_brute_force(rng):
    features, asked = 9 * rng.normal(size=(90, 5)).astype("f"), np.arange(0, 90, 7)
    for own, nearest in zip(asked, _neighbors(features, asked, 2), strict=True):
        order = np.linalg.norm(features - features[own], axis=1).argsort()
        assert nearest.tolist() == order[abs(order - own) >= 2][:3].tolist()


@pytest.mark.parametrize(
    ("x", "count", "message"),
    [
        (np.ones(20), None, "only 20"),
        (np.ones((900, 3)), None, "transpose"),
        (np.ones(99), -1, "count"),
    ],
)
def test_refusals(x, count, message):
    with pytest.raises(pb.InputError, match=message):
        pb.change_points(x, count)
