"""How commands read tables, and what `info` says about it."""

import json

import numpy as np
import pandas as pd

import pullback as pb
from pullback.cli.app import run
from pullback.report import preview

RNG = np.random.default_rng(0)


def test_a_model_remembers_how_its_tables_were_described(tmp_path, capsys):
    def write(path, pace, *more):
        path.parent.mkdir(parents=True, exist_ok=True)
        wave = np.sin(pace * np.arange(100)) + 0.1 * RNG.normal(size=100)
        columns = np.column_stack([wave, 5 * np.arange(100), *more])
        np.savetxt(path, columns, "%.4f", ",", header="0.3,0.7\n0.1,0.2", comments="")

    for number in range(8):
        kind, pace = [("slow", 0.3), ("fast", 1.5)][number % 2]
        write(tmp_path / "train" / kind / f"{number}.csv", pace, RNG.normal(size=100))
    write(tmp_path / "new.csv", 1.5)
    options = [
        "--header-rows",
        "2",
        "--names",
        "x,t,junk",
        "--time",
        "t",
        "--time-unit",
        "ms",
        "--skip",
        "junk",
    ]
    assert (
        run(["fit", tmp_path / "train", *options, "--label", "label", "-o", tmp_path / "model"])
        == 0
    )
    capsys.readouterr()
    assert run(["predict", tmp_path / "model", tmp_path / "new.csv"]) == 0
    assert ",fast," in capsys.readouterr().out


def test_info_shows_each_decision_and_suggests_axes(tmp_path, capsys):
    names = ["acc_x", "acc_y", "acc_z", "Gyro X", "Gyro Y", "Gyro Z", "flux"]
    frame = pd.DataFrame(RNG.normal(size=(40, 7)), columns=names)
    frame.assign(time=np.arange(40) * 20, packet=range(40)).to_csv(tmp_path / "a.csv", index=False)
    assert run(["info", tmp_path / "a.csv"]) == 0
    said = " ".join("".join(capsys.readouterr()).split())
    assert "time time (named as a time) counter packet (named as a counter)" in said
    assert "--axes acc_x,acc_y,acc_z --axes 'Gyro X,Gyro Y,Gyro Z'." in said
    assert "give --time-unit" in said
    assert run(["info", tmp_path / "a.csv", "--json", "--skip", "flux"]) == 0
    decisions = json.loads(capsys.readouterr().out)["decisions"]
    assert {"role": "skipped", "columns": "flux", "reason": "--skip"} in decisions


def test_the_preview_has_every_class(tmp_path, monkeypatch):
    classes = [f"c{k}" for k in range(14)]
    np.savez(tmp_path / "a.npz", X=RNG.normal(size=(100, 1, 20)), y=["c0"] * 86 + classes)
    drawn = []
    monkeypatch.setattr(preview, "save_picture", lambda ax, _: drawn.extend(ax.figure.axes))
    preview.save_preview(pb.read_recordings(tmp_path / "a.npz"), tmp_path / "a.png")
    assert {ax.get_title().split()[-1] for ax in drawn} == set(classes)
