import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.signal import lfilter

import pullback as pb
from pullback.cli.app import run
from pullback.io.inputs import as_recordings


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


@pytest.fixture(scope="module")
def windowed():
    rng = np.random.default_rng(2)
    long = np.concatenate([hum(pole, 600, rng) for pole in (0.8, -0.8) * 3])
    cut = pb.windows(long, 60, events=np.repeat(["low", "high"] * 3, 600))
    return pb.DynamicsClassifier().fit(cut, cut.y)


def test_boundaries_are_finer_than_a_step(windowed, rng):
    sizes = rng.integers(300, 600, 12)
    long = np.concatenate([hum(0.8 * (-1) ** at, size, rng) for at, size in enumerate(sizes)])
    (line,) = pb.timelines(windowed, [long], merge=True)
    assert line.labels.tolist() == ["low", "high"] * 6
    assert np.median(abs(line.ends - sizes.cumsum())) <= 2
    assert np.array_equal(line.starts[1:], line.ends[:-1])


def test_decoding_finds_the_best_of_all_paths(rng):
    starts, lasting = 10 * np.arange(7), np.array([30.0, 50, 90])
    paths = np.array(list(itertools.product(range(3), repeat=7)))
    for shares in rng.dirichlet([0.3] * 3, (10, 7)):
        leaving = np.log(2 * (lasting / 10 - 1))[paths[:, :-1]] * (np.diff(paths) != 0)
        best = paths[np.argmax(np.log(shares + 1e-3)[range(7), paths].sum(1) - leaving.sum(1))]
        line = pb.Timeline(starts, starts + 10, np.arange(3), shares, persistence=lasting).merged()
        assert line.labels.repeat((line.ends - line.starts) // 10).tolist() == best.tolist()


def test_an_unfamiliar_stretch_is_one_unknown_segment(windowed, rng):
    long = np.concatenate([hum(0.8, 900, rng), 30 * np.sin(np.arange(500)), hum(0.8, 900, rng)])
    (line,) = pb.timelines(windowed, [long], merge=True, reject=0.01)
    assert line.labels.tolist() == ["low", "unknown", "low"]
    assert line.ends.tolist() == pytest.approx([900, 1400, 2300], abs=15)
    legend = pb.plot.timeline(line, long, ax=Figure().add_subplot()).get_legend()
    assert [text.get_text() for text in legend.texts] == ["low", "unfamiliar"]


def test_a_stream_gives_the_offline_answers(windowed, rng):
    long = np.append(hum(0.8, 400, rng), hum(-0.8, 417, rng))
    long[:13] = long[200:300] = np.nan
    (offline,) = pb.timelines(windowed, [long])
    stream = pb.Stream(windowed)
    parts = [
        *map(stream.push, np.split(long, np.sort(rng.integers(800, size=25)))),
        stream.finish(),
    ]
    for name in ("starts", "ends", "probabilities", "familiarity"):
        live = np.concatenate([getattr(part, name) for part in parts])
        np.testing.assert_allclose(live, getattr(offline, name), atol=2e-3)


@pytest.mark.parametrize("form", ["bids", "audacity", "mne", "edf"])
def test_written_timelines_are_read_back_as_events(tmp_path, form):
    classes = np.array(["=1+1", "sit down" if form == "mne" else "sit é"])
    line = pb.Timeline(np.array([0, 37]), np.array([37, 90]), classes, np.eye(2))
    path = tmp_path / ("a.edf" if form == "edf" else "a.txt")
    line.write(path, 256, form)
    cut = pb.epochs(replace(as_recordings([np.ones(90)]), rate=256), events=path)
    assert (cut.lengths.tolist(), cut.y.tolist()) == ([37, 53], classes.tolist())
    if form == "mne":
        marks = pytest.importorskip("mne").read_annotations(path)
        assert marks.onset.tolist() == [0, 37 / 256]
