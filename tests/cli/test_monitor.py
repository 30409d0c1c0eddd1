import csv
import io
import sys

import numpy as np
import pytest

from pullback.cli.app import run


@pytest.fixture
def folder(tmp_path, monkeypatch, rng):
    """Ten seconds of health, and ten in whose second half a tone sounds in channel b."""
    monkeypatch.chdir(tmp_path)
    times = np.arange(10_000) / 1000
    for name, size in (("healthy", 0), ("later", 2)):
        a, b = rng.normal(size=(2, len(times)))
        b += size * np.sin(2 * np.pi * 320 * times) * (times >= 5)
        np.savetxt(f"{name}.csv", np.c_[times, a, b], "%.4f", ",", header="time,a,b", comments="")
    return tmp_path


@pytest.fixture
def monitor(folder, capsys):
    def rows_printed(arguments):
        assert run(["monitor", *arguments.split()]) == 0, capsys.readouterr().err
        printed = capsys.readouterr()
        return list(csv.DictReader(io.StringIO(printed.out))), printed.err

    return rows_printed


def test_files_saved_models_and_streams_agree(folder, monitor, monkeypatch):
    rows, said = monitor("later.csv --normal healthy.csv --window 0.25s --save m.pb --plot m.png")
    faulty = [row for row in rows if float(row["start_seconds"]) >= 5]
    assert all(
        row["channel"] == "b" and float(row["low"]) < 320 < float(row["high"]) for row in faulty
    )
    assert sum(row["alarm"] == "True" for row in rows if float(row["end_seconds"]) <= 5) <= 1
    assert "extrapolated" in said and "in channel b" in said
    assert (folder / "m.png").stat().st_size > 10_000
    assert monitor("later.csv --model m.pb")[0] == rows
    stream = io.TextIOWrapper(io.BytesIO((folder / "later.csv").read_bytes()))
    monkeypatch.setattr(sys, "stdin", stream)
    live = monitor("- --model m.pb")[0]
    assert [(row["start"], row["alarm"]) for row in live] == [
        (r["start"], r["alarm"]) for r in rows
    ]


def test_the_start_of_the_data_can_be_the_normal_part(monitor):
    rows, _ = monitor("later.csv --normal 40% --window 250")
    assert all(row["alarm"] == "True" for row in rows if int(row["start"]) >= 5000)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("later.csv", "--window"),
        ("later.csv --normal 0.1", "such as 10%"),
        ("- --normal 10%", "a stream needs"),
        ("later.csv --normal healthy.csv --window 250 -o healthy.csv", "overwrite"),
        ("later.csv --window 250 --false-alarms 5", "such as 0.01"),
    ],
)
def test_bad_options_are_named(folder, capsys, arguments, message):
    assert run(["monitor", *arguments.split()]) == 1
    assert message in capsys.readouterr().err


def test_channels_without_names_count_from_one(folder, monitor):
    X = np.random.default_rng(0).normal(size=(60, 2, 256))
    X[40:, 1] += 2 * np.sin(np.arange(256))
    np.save(folder / "bare.npy", X)
    rows, said = monitor("bare.npy --normal 50%")
    assert {row["channel"] for row in rows[40:]} == {"2"}
    assert "in channel 2:" in said
