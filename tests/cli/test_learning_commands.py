"""fit, predict, evaluate, modes and demo, from files to files."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

import pullback as pb
from pullback.cli.app import run

LABELS = ["01", "=é"] * 6


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Recordings and silhouettes, each with a manifest and a fitted model."""
    folder = tmp_path_factory.mktemp("my data é")
    X = np.random.default_rng(0).normal(size=(12, 200, 2))
    X[::2] = X[::2].cumsum(axis=1)
    for case, samples in enumerate(X):
        np.savetxt(folder / f"{case}.csv", samples, delimiter=",", header="a,b", comments="")
    rows = [f"{case}.csv,{LABELS[case]},p{case // 4},{case >= 8}" for case in range(12)]
    (folder / "series.csv").write_text("\n".join(["path,state,person,is_test", *rows]), "utf-8")
    for number, name in enumerate(("ann", "bob")):
        masks = pb.Walker.person(number).masks(frames=6, size=64)
        masks[4] = False
        first, *rest = map(Image.fromarray, masks)
        first.save(folder / f"{name}.tif", save_all=True, append_images=rest)
    (folder / "walks.csv").write_text("path\nann.tif\nbob.tif\n")
    assert run(["fit", folder / "series.csv", "--label", "state", "-o", folder / "state.pb"]) == 0
    assert run(["fit", folder / "walks.csv", "-o", folder / "walks.pb"]) == 0
    return folder


@pytest.fixture
def pullback(folder, capsys, monkeypatch):
    monkeypatch.chdir(folder)

    def run_line(line, *more, status=0):
        capsys.readouterr()
        assert run([*line.split(), *more]) == status
        return capsys.readouterr()

    return run_line


def test_predict_gives_what_python_gives(pullback):
    recordings = pb.read_recordings("series.csv")
    expected = pb.DynamicsClassifier().fit(recordings, LABELS).predict_proba(recordings)
    rows = json.loads(pullback("predict state.pb series.csv --probabilities --json").out)
    assert [row["prediction"] for row in rows] == LABELS
    np.testing.assert_allclose([[row["p(01)"], row["p(=é)"]] for row in rows], expected, atol=1e-5)


def test_predict_writes_labels_as_text(pullback, tmp_path):
    assert pullback("predict state.pb series.csv -o", tmp_path / "out.csv").out == ""
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["case"], row["prediction"]) for row in rows[:2]] == [
        ("0.csv", "01"),
        ("1.csv", "'=é"),
    ]


def test_predict_reads_new_data_as_fit_did(pullback, tmp_path):
    table = tmp_path / "long.csv"
    rows = [
        (case, *samples, 0.5 + case % 2)
        for case, recording in enumerate(pb.read_recordings("series.csv"))
        for samples in recording.T
    ]
    np.savetxt(table, rows, "%g", ",", header="id,a,b,dose", comments="")
    model = tmp_path / "model.pb"
    pullback("fit --label dose -o", model, table)
    printed = pullback("predict --json", model, table).out
    assert [row["prediction"] for row in json.loads(printed)] == ["0.5", "1.5"] * 6
    pullback("fit series.csv --label state --channels b -o", model)
    assert '"01"' in pullback("predict", model, "0.csv").out


def test_predict_refuses_another_rate_until_told_to_resample(pullback, tmp_path):
    X = pb.read_recordings("series.csv").X
    for rate in (50, 100):
        np.savez(tmp_path / f"{rate}.npz", X=X, y=LABELS, fs=rate)
    model, faster = tmp_path / "model.pb", tmp_path / "100.npz"
    pullback("fit --label y -o", model, tmp_path / "50.npz")
    assert "--rate 50" in pullback("predict", model, faster, status=1).err
    assert len(pullback("predict --rate 50", model, faster).out.splitlines()) == 13


def test_a_label_called_prediction_does_not_replace_the_prediction(pullback, folder, tmp_path):
    (tmp_path / "old.csv").write_text(f"path,prediction\n{folder}/0.csv,guess\n", "utf-8")
    printed = pullback("predict state.pb --label prediction --json", tmp_path / "old.csv")
    (row,) = json.loads(printed.out)
    assert (row["prediction"], row["known prediction"]) == ("01", "guess")


def test_numbered_masks_are_cases_to_a_classifier_of_shapes(pullback, tmp_path):
    y, x = np.mgrid[-20:20, -20:20]
    masks = [np.hypot(x, y) < 15, (abs(x) < 15) & (abs(y) < 4)] * 2
    pb.write_masks(tmp_path / "new", enumerate(masks))
    pb.save(pb.ShapeClassifier(("translation",)).fit(masks, ["disc", "bar"] * 2), tmp_path / "m.pb")
    assert "--singles" in pullback("info", tmp_path / "new").out
    rows = json.loads(pullback("predict --json", tmp_path / "m.pb", tmp_path / "new").out)
    assert [row["prediction"] for row in rows] == ["disc", "bar"] * 2


def test_fit_without_a_label_learns_the_metric_alone(pullback, tmp_path):
    pullback("fit series.csv --channels a -o", tmp_path / "metric.pb")
    assert isinstance(pb.load(tmp_path / "metric.pb"), pb.DynamicsMetric)


def test_evaluate_follows_the_files_own_split(pullback):
    printed = pullback("evaluate series.csv --label state").out
    assert "4 of 12 cases tested" in printed
    assert re.search(r"^learned +100.0% +51.0% to 100.0%", printed, re.MULTILINE)
    assert re.search(r"^martin +100.0%", printed, re.MULTILINE)


def test_evaluate_by_group_lists_every_case(pullback):
    result = json.loads(pullback("evaluate series.csv --group Person --no-baselines --json").out)
    (learned,) = result["metrics"]
    assert learned["confusion"] == [[6, 0], [0, 6]]
    assert [case["fold"] for case in result["cases"]] == [0] * 4 + [1] * 4 + [2] * 4
    assert [case["predicted"]["learned"] for case in result["cases"]] == LABELS


def test_modes_saves_a_picture_and_an_animation(pullback, tmp_path):
    pullback("modes walks.pb --count 1 -o", tmp_path)
    assert np.ptp(Image.open(tmp_path / "modes.png").convert("L")) > 200
    frames = ImageSequence.Iterator(Image.open(tmp_path / "modes.gif"))
    assert len({frame.convert("L").tobytes() for frame in frames}) > 5


def test_modes_puts_a_report_in_the_folder_that_it_makes(pullback, tmp_path):
    pullback("modes walks.pb bob.tif -o", tmp_path / "new", "--report", tmp_path / "new/a.html")
    assert "bob.tif" in (tmp_path / "new/a.html").read_text("utf-8")


@pytest.mark.parametrize("choice", ["--sequence bob --frame 2", "--frame 8", "bob.tif --frame 2"])
def test_modes_at_a_chosen_frame(pullback, tmp_path, choice):
    printed = pullback(f"modes walks.pb {choice} --count 1 --json -o", tmp_path / "modes.svg")
    assert "bob.tif, frame 2" in printed.err
    local = pb.load("walks.pb").at(pb.read_shapes("bob.tif")[0][2])
    (top,) = json.loads(printed.out)
    assert top["deviation"] == pytest.approx(local.variances[0] ** 0.5, rel=0.1)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit series.csv --label stat -o new.pb", "its columns are state, person"),
        ("fit series.csv -o series.csv", "overwrite the input"),
        ("fit series.csv -o 3.csv", "overwrite the input"),
        ("fit series.csv -o absent/new.pb", "no folder"),
        pytest.param(
            "fit series.csv --label state -o /dev/null",
            "name a file",
            marks=pytest.mark.skipif(not Path("/dev").is_dir(), reason="needs /dev"),
        ),
        ("predict state.pb 0.csv -o state.pb", "overwrite the input"),
        ("predict state.pb 0.csv -o labels.npy", "cannot write .npy"),
        ("predict state.pb ann.tif", "read as recordings, to go with the model"),
        ("info series.csv --label stat", "its columns are state, person"),
        ("morph walks.csv -o bob.tif", "overwrite the input"),
        ("predict 0.csv 1.csv", "0.csv is not a saved model"),
        ("predict walks.pb 0.csv", "fit a model with --label"),
        ("predict state.pb 0.csv --channels a", "channels"),
        ("evaluate series.csv", "--label"),
        ("evaluate series.csv --label state --split person", "'p0'"),
        ("evaluate series.csv --label state --report absent/report.html", "no folder"),
        ("modes walks.pb --report absent/report.html", "no folder"),
        ("modes state.pb", "no modes"),
        ("modes walks.pb --frame 4", "is empty"),
        ("modes walks.pb --sequence ann --frame 6", "the last is 5"),
        ("modes walks.pb --sequence cy", "choose from ann.tif, bob.tif"),
        ("modes walks.pb -o modes.doc", ".gif"),
    ],
)
def test_bad_input_gives_one_line_and_changes_no_file(pullback, folder, line, cause):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    printed = pullback(line, status=1)
    assert printed.out == ""
    (error,) = (each for each in printed.err.splitlines() if each.startswith("error: "))
    assert printed.err.endswith(error + "\n")
    assert cause in error
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_missing_label_is_not_a_class(pullback, folder, tmp_path):
    manifest = tmp_path / "some.csv"
    manifest.write_text(f"path,state\n{folder}/0.csv,a\n{folder}/1.csv,\n", "utf-8")
    printed = pullback("fit --label state -o", tmp_path / "new.pb", manifest, status=1)
    assert re.search(r"no state for .*1\.csv", printed.err)


def test_the_demo_shows_learning_ahead_in_both_halves(pullback, tmp_path):
    printed = pullback("demo -o", tmp_path / "new/demo").out
    scores = [float(each) for each in re.findall(r"^\S.*?  +([\d.]+)%", printed, re.MULTILINE)]
    classifier, *fixed, modes, fourier = scores
    assert classifier > max(fixed)
    assert modes > fourier
    saved = sorted(path.name for path in (tmp_path / "new/demo").iterdir())
    assert saved == ["modes.gif", "modes.png", "recordings.png", "report.html"]


def test_a_number_that_fit_took_for_a_label_is_no_channel_in_one_new_case(pullback):
    X = np.random.default_rng(0).normal(size=(8, 200))
    X[::2] = X[::2].cumsum(axis=1)
    cases = ["".join(f"{k},{60.5 + k},{x},{'ab'[k % 2]}\n" for x in X[k]) for k in range(8)]
    Path("weighed.csv").write_text("".join(["id,weight,x,state\n", *cases]))
    Path("new.csv").write_text("id,weight,x,state\n" + cases[3])
    pullback("fit weighed.csv --label state -o weighed.pb")
    pullback("predict weighed.pb new.csv -o found.csv")
    assert next(csv.DictReader(Path("found.csv").read_text().splitlines()))["prediction"] == "b"
