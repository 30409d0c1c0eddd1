import csv
import io
import json

import numpy as np
import pytest
from PIL import Image

import pullback as pb
from pullback.cli.app import run

KINDS = pb.ARModels([[1.2, -0.6], [-0.5, 0.2]])
Y = np.array([0, 1, 0, 0, 1, 0, 1, 0])


@pytest.fixture
def X():
    return KINDS[Y].simulate(400)


@pytest.fixture
def data(tmp_path, X):
    np.savez(tmp_path / "data.npz", X=X, y=Y)
    return tmp_path / "data.npz"


@pytest.fixture
def table(capsys):
    def rows_printed(*arguments):
        assert run([*map(str, arguments)]) == 0, capsys.readouterr().err
        return list(csv.DictReader(io.StringIO(capsys.readouterr().out)))

    return rows_printed


def test_distances_in_every_format(data, X, table, tmp_path):
    expected = pb.pairwise_distances(pb.fit_ar(X, 2))
    rows = table("distances", data, "--order", 2)
    np.testing.assert_allclose(np.array([list(r.values())[1:] for r in rows], float), expected)
    for name in ("d.npy", "d.json"):
        table("distances", data, "--order", 2, "-o", tmp_path / name)
    np.testing.assert_allclose(np.load(tmp_path / "d.npy"), expected)
    np.testing.assert_allclose(json.loads((tmp_path / "d.json").read_text())["distances"], expected)


def test_neighbors_among_other_data(data, X, table, tmp_path):
    queries = KINDS.simulate(300, seed=1)
    np.save(tmp_path / "new.npy", queries)
    options = "--among", data, "--metric", "martin", "--order", 3, "--label", "y", "-k", 2
    rows = table("neighbors", tmp_path / "new.npy", *options)
    expected = pb.pairwise_distances(pb.fit_ar(queries, 3), pb.fit_ar(X, 3), "martin")
    assert [row["neighbor y"] for row in rows] == ["0", "0", "1", "1"]
    distances = [float(row["distance"]) for row in rows]
    np.testing.assert_allclose(distances, np.sort(expected)[:, :2].ravel())


def test_channels_of_the_two_sets_are_matched_by_name(table, tmp_path, rng):
    samples = rng.normal(size=(300, 2)) * [1, 50]
    for name, header, values in (("a", "x,z", samples), ("b", "z,x", samples[:, ::-1])):
        np.savetxt(tmp_path / f"{name}.csv", values, delimiter=",", header=header, comments="")
    (row,) = table("neighbors", tmp_path / "a.csv", "--among", tmp_path / "b.csv")
    assert float(row["distance"]) < 1e-6


def test_cluster_finds_the_kinds(data, table):
    rows = table("cluster", data, "--label", "y", "--embed", "--order", 2)
    assert [int(row["cluster"]) for row in rows] == Y.tolist()
    x = np.array([float(row["x"]) for row in rows])
    assert len(set(zip(x > 0, Y, strict=True))) == 2


@pytest.mark.parametrize("labelled", [(), ("--label", "y")])
def test_a_saved_model_is_a_metric(data, X, table, tmp_path, labelled):
    model = tmp_path / "model"
    table("fit", data, "-o", model, *labelled)
    table("distances", data, "--metric", model, "-o", tmp_path / "d.npy")
    expected = pb.pairwise_distances(X, metric=pb.load(model))
    np.testing.assert_allclose(np.load(tmp_path / "d.npy"), expected, atol=1e-5)
    rows = table("cluster", data, "--metric", model, "-k", 2)
    assert [int(row["cluster"]) for row in rows] == Y.tolist()


def test_a_saved_bank_measures_recordings(data, X, table, tmp_path):
    bank = pb.ModelBank().fit(X)
    pb.save(bank, tmp_path / "bank")
    table("distances", data, "--metric", tmp_path / "bank", "-o", tmp_path / "d.npy")
    expected = pb.pairwise_distances(X, metric=bank)
    np.testing.assert_allclose(np.load(tmp_path / "d.npy"), expected, atol=1e-5)


def test_shapes_are_clustered(table, tmp_path):
    y, x = np.mgrid[-32:32, -32:32]
    for number in range(5):
        width = 20 + number
        mask = np.hypot(x, y) < width if number < 3 else (abs(x) < width) & (abs(y) < 6)
        Image.fromarray(mask).save(tmp_path / f"shape{'abcde'[number]}.png")
    rows = table("cluster", tmp_path, "--singles", "-k", 2)
    assert [row["cluster"] for row in rows] == list("00011")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--metric", "euclid"], "nor one of fisher"),
        (["-k", "9"], "9 clusters of 8"),
        (["--label", "person"], "no column 'person'"),
    ],
)
def test_bad_options_get_one_error(data, capsys, options, cause):
    assert run(["cluster", str(data), *options]) != 0
    printed = capsys.readouterr()
    assert printed.out == ""
    assert cause in printed.err.splitlines()[-1]


def test_no_input_is_overwritten(X, tmp_path, capsys):
    model, other = tmp_path / "model", tmp_path / "other.npy"
    pb.save(pb.PullbackMetric().fit(KINDS), model)
    np.save(other, KINDS.simulate(100))
    source = tmp_path / "source.npy"
    np.save(source, X)
    for victim in (source, model, other):
        assert run(["distances", source, "--metric", model, "--among", other, "-o", victim]) != 0
        assert "would overwrite" in capsys.readouterr().err


def test_a_label_called_y_survives_beside_the_embedding(data, table):
    rows = table("cluster", data, "--label", "y", "--embed")
    assert list(rows[0]) == ["case", "cluster", "distance", "x", "y", "known y"]
    assert [int(row["known y"]) for row in rows] == Y.tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("neighbors data.npz --among bare.npy --label y", "bare.npy has no column"),
        ("distances data.npz --among two.npy", "--among has 2"),
        ("distances data.npz --metric hausdorff", "read as shapes, to go with --metric hausdorff"),
        ("distances data.npz --metric martin --kind shapes", "is for recordings, not shapes"),
        ("distances data.npz -o d.npz", "cannot write .npz"),
    ],
)
def test_errors_name_their_real_cause(data, X, arguments, message, capsys, monkeypatch):
    monkeypatch.chdir(data.parent)
    np.save("bare.npy", X)
    np.save("two.npy", np.concatenate([X, X[::-1]], axis=1))
    assert run(arguments.split()) == 1
    assert message in capsys.readouterr().err


def test_recordings_teach_their_own_metric_by_default(data, X, table, tmp_path):
    table("distances", data, "-o", tmp_path / "d.npy")
    expected = pb.pairwise_distances(X, metric=pb.DynamicsMetric().fit(X))
    np.testing.assert_allclose(np.load(tmp_path / "d.npy"), expected, atol=1e-5)
    np.testing.assert_allclose(pb.pairwise_distances(pb.read_recordings(data)), expected, atol=1e-5)
    rows = table("cluster", data, "--typical")
    classes = {row["case"]: known for row, known in zip(rows, Y, strict=True)}
    assert [classes[row["typical"]] for row in rows] == Y.tolist()
    assert len({row["typical"] for row in rows}) == 2


def test_windows_and_marked_segments_are_cases(X, table, tmp_path):
    long, events = tmp_path / "long.csv", tmp_path / "events.csv"
    np.savetxt(long, X.ravel(), header="x", comments="")
    events.write_text("onset,duration,label\n" + "".join(f"{400 * k},400,s{k}\n" for k in range(8)))
    assert [int(row["cluster"]) for row in table("cluster", long, "--events", events)] == Y.tolist()
    for row in table("neighbors", long, "--window", 200, "--step", 50, "-k", 2):
        own, other = (int(row[name].split("[")[1].split(":")[0]) for name in ("case", "neighbor"))
        assert abs(own - other) >= 200
