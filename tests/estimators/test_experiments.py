import csv

import numpy as np
import pytest

import pullback as pb
from pullback.cli.app import run


def pulsing(period, rng):
    """A bar whose width swings with the given period."""
    widths = 20 + 8 * np.sin(2 * np.pi * np.arange(60) / period) + rng.normal(0, 0.5, 60)
    return np.pad(np.arange(40) < widths[:, None, None] * np.ones((30, 1)), 2)[2:-2]


def test_the_synthetic_set_has_every_person_gait_and_view_once():
    walks = pb.synthetic_walks(people=2, frames=2)
    assert len(set(zip(*walks.labels.values(), strict=True))) == len(walks) == 2 * 4 * 6


def test_a_manifest_gives_the_tables_and_figures(rng, tmp_path, capsys):
    rows = [(f"{k}.npy", k, ("quick", "slow")[k % 2]) for k in range(24)]
    for name, k, _ in rows:
        np.save(tmp_path / name, pulsing((5, 14)[k % 2], rng))
    with (tmp_path / "bars.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("path", "person", "action"), *rows])
    out = tmp_path / "out"
    assert run(["experiments", str(tmp_path / "bars.csv"), "-o", str(out), "--repeats", "2"]) == 0
    assert "fisher" in capsys.readouterr().out
    assert all((out / f"figure{number}.png").stat().st_size for number in (3, 4, 5))
    with (out / "results.csv").open() as file:
        results = list(csv.DictReader(file))
    # Nobody is seen twice, so a right identity would mean that a test case was trained on.
    assert {row["accuracy"] for row in results if row["label"] == "person"} == {"0.0"}
    fullest = [row for row in results if (row["label"], row["training"]) == ("action", "12")]
    assert {row["accuracy"] for row in fullest if row["metric"] != "simplex"} == {"1.0"}


def test_a_view_with_too_few_sequences_is_named(rng):
    X, views = [pulsing(9, rng)] * 14, ["side"] * 12 + ["top"] * 2
    with pytest.raises(pb.InputError, match="view top has 2 sequences"):
        pb.paper_experiments(X, {"action": np.arange(14) % 2}, views)
