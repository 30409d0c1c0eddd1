import io
import re

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import pullback as pb
from pullback.cli.app import run

POSES = np.repeat(["rest", "work", "", "rest", "work"], [500, 500, 200, 400, 400])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("streams"), np.random.default_rng(0)
    for name in ("a.csv", "b.csv"):
        x = lfilter([1], [1, -0.5], rng.normal(size=(2, 2000))) * np.where(POSES == "work", 6, 1)
        columns = {"time": np.arange(2000) / 100, "x": x[0], "y": x[1], "pose": POSES}
        pd.DataFrame(columns).to_csv(folder / name, index=False)
    fit = ["fit", folder / "a.csv", "--label", "pose", "--window", "0.5s", "-o", folder / "m.pb"]
    assert run(fit) == 0
    return folder


@pytest.fixture
def table(folder, capsys, monkeypatch):
    def table(command):
        assert run(command.split()) == 0
        return pd.read_csv(io.StringIO(capsys.readouterr().out or "nothing"))

    monkeypatch.chdir(folder)
    return table


def test_a_windowed_model_gives_segments_by_default(table):
    found = table("predict m.pb b.csv --label pose")
    assert found.prediction.tolist() == ["rest", "work"] * 2
    assert found.end_seconds.tolist() == pytest.approx([5, 10, 16, 20], abs=0.05)
    assert found.pose.tolist()[:2] == ["rest", "work"]
    column = table("predict m.pb b.csv --format column").prediction
    assert np.mean(column == np.where(POSES == "", "rest", POSES)) > 0.995


def test_standard_input_gets_the_answers_that_the_file_does(table, folder, monkeypatch):
    offline = table("predict m.pb b.csv --no-merge --step 33").drop(columns="case")
    with (folder / "b.csv").open() as rows:
        monkeypatch.setattr("sys.stdin", rows)
        pd.testing.assert_frame_equal(table("predict m.pb - --step 33"), offline, atol=2e-3)


def test_a_written_timeline_trains_the_next_model(table, folder):
    table("predict m.pb b.csv -o b_events.tsv --plot b.png")
    assert (folder / "b_events.tsv").read_text().startswith("onset\tduration\ttrial_type\n0\t")
    table("fit b.csv --events b_events.tsv --window 50 -o next.pb")
    assert table("predict next.pb a.csv").prediction.tolist() == ["rest", "work"] * 2


def test_segments_can_be_clustered(table):
    table("changes b.csv -o segments.csv")
    clusters = table("cluster b.csv --events segments.csv -k 2").cluster
    assert (clusters == clusters[0]).tolist() == [True, False] * 2


def test_a_regressor_gives_intervals_by_window(table, folder, rng):
    levels = np.linspace(1, 5, 40)
    np.savez(folder / "loud.npz", X=rng.normal(size=(40, 1, 400)) * levels[:, None, None], y=levels)
    table("fit loud.npz --label y --window 200 -o loud.pb")
    found = table("predict loud.pb loud.npz --label y")
    assert len(found) == 120
    assert found.y.between(found.low, found.high).mean() > 0.8


def test_standard_input_is_described_as_the_training_file_was(table, folder, monkeypatch):
    rows = pd.read_csv(folder / "b.csv")
    bare = rows.select_dtypes("number").assign(spare=np.arange(len(rows)) % 7 * 0.5)
    bare.insert(0, "pose", rows.select_dtypes(exclude="number").iloc[:, 0])
    (folder / "bare.txt").write_text("9,9\n" + bare.to_csv(header=False, index=False))
    options = f"--names {','.join(bare)} --skip spare --header-rows 1"
    table(f"fit bare.txt {options} --label pose --window 50 -o bare.pb")
    offline = table("predict bare.pb bare.txt --no-merge").prediction
    with (folder / "bare.txt").open() as stream:
        monkeypatch.setattr("sys.stdin", stream)
        assert table("predict bare.pb -").prediction.tolist() == offline.tolist()


def test_a_label_that_is_nowhere_is_named(folder, capsys):
    pd.read_csv(folder / "b.csv").select_dtypes("number").to_csv(folder / "none.csv", index=False)
    assert (
        run(["fit", folder / "none.csv", "--label", "pose", "--window", 50, "-o", folder / "x.pb"])
        == 1
    )
    assert "no column 'pose'" in capsys.readouterr().err


@pytest.fixture
def events(folder):
    rows = "onset\tduration\ttrial_type\thand\n0\t5\trest\tleft\n5\t5\twork\tright\n"
    (folder / "marks.tsv").write_text(rows)


@pytest.mark.parametrize(
    "command",
    [
        "fit b.csv --window 50 -o x.pb",
        "fit b.csv --events marks.tsv -o x.pb",
        "evaluate b.csv --window 50",
        "cluster b.csv --window 50",
        "adapt m.pb b.csv -o x.pb",
        "enroll m.pb b.csv -o x.pb",
        "predict m.pb b.csv",
    ],
)
def test_a_mistyped_label_is_not_taken_for_the_events(command, table, events, capsys):
    assert run([*command.split(), "--label", "psoe"]) == 1
    assert re.search("no column 'psoe'; its columns are event, .*pose", capsys.readouterr().err)


def test_a_label_is_found_by_its_number_if_there_is_such_a_column(table, capsys):
    table("fit b.csv --window 50 --label 4 -o x.pb")
    assert run(["fit", "b.csv", "--window", 50, "--label", 14, "-o", "x.pb"]) == 1
    assert run(["evaluate", "b.csv", "--window", 50]) == 1
    assert capsys.readouterr().err.count("pose\n") == 2


def test_a_label_may_be_any_column_of_the_events(table, events):
    assert table("predict m.pb b.csv --events marks.tsv --label hand").hand.tolist() == [
        "left",
        "right",
    ]


@pytest.mark.filterwarnings("error")
def test_an_event_gets_the_mean_answer_of_the_models_windows_in_it(table, events):
    found = table("predict m.pb b.csv --events marks.tsv --probabilities")
    assert found.prediction.tolist() == ["rest", "work"]
    windows = table("predict m.pb b.csv --no-merge").query("end <= 500")
    assert found.familiarity[0] == pytest.approx(windows.familiarity.mean(), abs=1e-3)


def test_adapting_uses_the_stretches_that_have_no_label(table, monkeypatch):
    given = []
    monkeypatch.setattr(pb.DynamicsClassifier, "adapt", lambda self, X, y: given.extend(y) or self)
    table("adapt m.pb b.csv --label pose --step 50 -o x.pb")
    assert given == POSES[::50].tolist()


def test_a_metric_cuts_the_windows_that_it_was_fitted_on(table):
    assert table("neighbors b.csv --metric m.pb -k 1").case[1] == "b.csv[25:75]"


def test_a_group_column_is_not_taken_for_events(table, folder):
    rows = pd.read_csv(folder / "b.csv").drop(columns="pose")
    rows.assign(unit=np.repeat(list("abcd"), 500)).to_csv(folder / "units.csv", index=False)
    table("fit units.csv --window 50 --group unit -o x.pb")
    assert len(table("monitor units.csv --window 50 --step 50 --group unit")) == 40


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("predict m.pb b.csv --events marks.tsv -o marks.tsv", "overwrite the input"),
        ("monitor b.csv --window 50 --save same.csv -o same.csv", "a name of its own"),
        ("monitor b.csv --window 50 --normal a.csv --save a.csv", "overwrite the input"),
        ("cluster b.csv --metric m.pb -o m.pb", "overwrite the input"),
    ],
)
def test_no_output_replaces_an_input_or_another_output(command, cause, table, events, capsys):
    assert run(command.split()) == 1
    assert cause in capsys.readouterr().err
