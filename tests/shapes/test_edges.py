"""Edge velocity, against generated motion."""

import numpy as np
import pandas as pd
import pytest
from cell_examples import wave_error, wavy_cell
from mask_examples import disc, touching_labels
from numpy.testing import assert_allclose

import pullback as pb
from pullback.cli.app import run


def test_a_known_field_is_recovered():
    assert wave_error(pb.edge_velocity(wavy_cell(8))) < 0.05


def test_a_cell_that_glides_protrudes_in_front_and_keeps_its_markers():
    edge = pb.edge_velocity([disc(50 + 3 * k, 50, 40, (100, 160)) for k in range(20)], 40, 2, 4)
    arms = edge.markers - edge.markers.mean(axis=1, keepdims=True)
    assert_allclose(arms[-1], arms[0], atol=1)
    assert_allclose(edge.velocity.T, 1.5 * arms[:-1, :, 0] / 80, atol=0.1)


def test_the_border_is_no_edge_and_a_gap_is_no_step():
    masks = [disc(0, 50, radius, (100, 100)) for radius in (30, 32, 34, -1, 36, 38)]
    edge = pb.edge_velocity(masks, 30)
    assert np.isnan(edge.velocity[:, 2:4]).all()
    assert np.nanmin(edge.markers[..., 0]) > -0.5
    assert_allclose(edge.velocity[3:-3, [0, 1, 4]], 2, atol=0.3)
    growth = np.nansum(edge.velocity * edge.lengths, axis=0)
    assert_allclose(growth[[0, 1, 4]], np.diff(np.sum(masks, axis=(1, 2)))[[0, 1, 4]], rtol=0.02)


def test_markers_do_not_bunch_where_a_lobe_is_drawn_in():
    angles = np.linspace(0, 2 * np.pi, 600, endpoint=False)
    radii = [20 + height * np.exp(-40 * (angles - 3) ** 2) for height in range(40, -1, -2)]
    edge = pb.edge_velocity([r[:, None] * np.c_[np.cos(angles), np.sin(angles)] for r in radii])
    gaps = np.linalg.norm(np.diff(edge.markers, axis=1), axis=2)
    assert (gaps.min(axis=1) > 0.4 * gaps.mean(axis=1)).all()


@pytest.mark.parametrize(
    ("sequence", "message"),
    [
        ([disc()], "two frames"),
        ([touching_labels()] * 2, "one object"),
        ([disc(10, radius=6) | disc(30, radius=6)] * 2, "frame 0.*link_labels"),
        (np.ones((2, 9, 9), bool), "edge"),
    ],
)
def test_bad_sequences(sequence, message):
    with pytest.raises(pb.InputError, match=message):
        pb.edge_velocity(sequence)


def test_the_command_draws_and_lists_one_cell(tmp_path, capsys):
    film = {k: 4 * disc(14, radius=6 + k) + 2 * disc(36, radius=8) for k in range(3)}
    pb.write_masks(tmp_path / "a.tif", film)
    assert run(["edges", tmp_path / "a.tif"]) == 1
    assert "2, 4; choose one with --cell" in capsys.readouterr().err
    for name in "map.png", "map.csv":
        assert run(["edges", tmp_path / "a.tif", "--cell", 4, "-o", tmp_path / name]) == 0
    assert (tmp_path / "map.png").stat().st_size > 5000
    assert pd.read_csv(tmp_path / "map.csv").velocity.mean() == pytest.approx(1, abs=0.1)


def test_a_wound_is_measured_as_the_refusal_says():
    sheets = np.array([abs(np.indices((60, 80))[1] - 40) > 20 - 2 * k for k in range(4)])
    with pytest.raises(pb.InputError, match="~masks"):
        pb.edge_velocity(sheets)
    assert np.nanmean(pb.edge_velocity(~sheets).velocity) == pytest.approx(-2, rel=0.02)
