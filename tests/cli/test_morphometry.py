"""morphospace, compare and trend, from files to files."""

import json

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import pullback as pb
from pullback.cli.app import run
from pullback.report.axes import offscreen_axes


@pytest.fixture
def eggs(tmp_path, rng, monkeypatch):
    """Outlines with their narrow end at the greatest y, which widen with the dose."""
    monkeypatch.chdir(tmp_path)
    t, parts = np.linspace(0, 2 * np.pi, 40, endpoint=False), []
    for case in range(20):
        dish, dose = case // 2, case // 10
        x = (rng.normal(0.6, 0.01) + 0.1 * dose) * np.cos(t) * (1 - 0.6 * np.sin(t))
        labels = {"id": f"e{case}", "dish": f"d{dish}", "dose": dose}
        parts.append(pd.DataFrame({**labels, "x": x, "y": np.sin(t)}))
    pd.concat(parts).to_csv("eggs.csv", index=False)


def printed(capsys, command):
    assert run([*command.split(), "--json"]) == 0
    out, err = capsys.readouterr()
    return pd.DataFrame(json.loads(out)), err


def test_the_morphospace_has_scores_shares_and_upright_outlines(eggs, capsys):
    summary, _ = printed(capsys, "morphospace eggs.csv --label dose --count 2 -o out")
    scores = pd.read_csv("out/scores.csv")
    assert abs(scores["mode_1"].corr(scores["dose"])) > 0.95
    assert summary["share"][0] > 0.9
    assert summary["deviation"][0] == pytest.approx(scores["mode_1"].std(ddof=0))
    red, green, blue = np.array(Image.open("out/modes.png").convert("RGB"), int).T
    rows = np.nonzero((red == 0xD5) & (green == 0xD8) & (blue == 0xDC))[1]
    assert rows.mean() > np.quantile(rows, [0.01, 0.99]).mean()

    model, table = pb.load("out/model.pb"), scores[["mode_1", "mode_2"]]
    ax = pb.plot.morphospace(model, table, y_up=True, ax=offscreen_axes((6, 4)))
    assert f"{summary['share'][0]:.1%}" in ax.get_xlabel()
    outline = pb.Shape.from_points(ax.patches[0].get_path().vertices)
    assert outline.centroid[1] < np.quantile(outline.points[:, 1], [0, 1]).mean()


def test_compare_points_out_nesting_and_heeds_it(eggs, capsys):
    table, notes = printed(capsys, "compare eggs.csv --label dose")
    assert table["p_value"][0] == 0.001
    assert "--group dish" in notes
    table, notes = printed(capsys, "compare eggs.csv --label dose --group dish --picture a.png")
    assert 0.002 < table["p_value"][0] < 0.02
    assert "10 independent units" in notes
    assert np.ptp(np.asarray(Image.open("a.png").convert("RGB")), axis=2).max() > 150


def test_trend_gives_the_outline_at_a_dose(eggs, capsys):
    command = "trend eggs.csv --along dose --at 0 --at 1 --invariance none --picture a.svg"
    widths = printed(capsys, command)[0].groupby("value")["x"].max()
    assert widths[1] / widths[0] == pytest.approx(0.7 / 0.6, rel=0.03)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("morphospace eggs.csv -o eggs.png", "name a folder"),
        ("morphospace eggs.csv --label colour", "no column"),
        ("compare eggs.csv", "--label"),
        ("compare eggs.csv --label dose --picture a.doc", "cannot draw"),
        ("compare eggs.csv --label dose -o eggs.csv", "overwrite"),
        ("trend eggs.csv --along dish", "compare classes"),
    ],
)
def test_bad_requests_are_refused(eggs, capsys, command, cause):
    assert run(command.split()) != 0
    assert cause in capsys.readouterr().err
