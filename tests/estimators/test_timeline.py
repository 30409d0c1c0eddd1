import json

import numpy as np
import pytest
from scipy.signal import lfilter

import pullback as pb
from pullback.cli.app import run


def hum(pole, length, rng):
    return lfilter([1], [1, -pole], rng.normal(size=length))


@pytest.fixture(scope="module")
def classifier():
    rng = np.random.default_rng(1)
    X = np.array([hum(pole, 200, rng) for pole in (0.8, -0.8) * 8])
    return pb.DynamicsClassifier().fit(X, ["low", "high"] * 8)


def test_the_change_is_found_and_the_whole_recording_is_covered(classifier, rng):
    long = np.append(hum(0.8, 1000, rng), hum(-0.8, 1030, rng))
    line, short = pb.timelines(classifier, [long, long[:150]], window=200)
    assert line.starts.tolist() == [*range(0, 1801, 100), 1830]
    merged = line.merged()
    assert merged.labels.tolist() == ["low", "high"]
    assert merged.ends.tolist() == [pytest.approx(1000, abs=50), 2030]
    assert (short.ends.tolist(), short.labels.tolist()) == ([150], ["low"])


def test_a_dropout_gets_no_label(classifier, rng):
    long = hum(0.8, 1000, rng)
    long[390:610] = np.nan
    (line,) = pb.timelines(classifier, [long], 200, 200)
    assert line.starts.tolist() == [0, 200, 600, 800]
    with pytest.raises(pb.InputError, match="window must be a whole number"):
        pb.timelines(classifier, [long], 2.5)


def test_the_command_gives_seconds_too(classifier, rng, tmp_path, capsys):
    table = np.column_stack([np.arange(400) / 100, hum(-0.8, 400, rng)])
    np.savetxt(tmp_path / "long.csv", table, delimiter=",", header="time,x", comments="")
    pb.save(classifier, tmp_path / "model.pb")
    files = [str(tmp_path / name) for name in ("model.pb", "long.csv")]
    assert run(["predict", *files, "--window", "200", "--json"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [(row["end_seconds"], row["prediction"]) for row in rows] == [
        (k, "high") for k in (2, 3, 4)
    ]


def test_a_subclass_reads_recordings_too(rng):
    class Renamed(pb.DynamicsClassifier):
        pass

    X = np.array([hum(pole, 200, rng) for pole in (0.8, -0.8) * 8])
    (line,) = pb.timelines(Renamed().fit(X, ["low", "high"] * 8), [hum(0.8, 400, rng)], 200, 200)
    assert line.labels.tolist() == ["low", "low"]
