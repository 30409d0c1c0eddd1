import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pullback as pb
from pullback.io.cutting import epochs, windows
from pullback.io.inputs import as_recordings


@pytest.fixture
def ramp():
    """Ten seconds at 10 Hz, in which each sample is its own number."""
    return replace(as_recordings([np.arange(100.0)], ["a.csv"]), rate=10.0)


def test_windows_are_views_that_know_their_source(rng):
    long = [rng.normal(size=(2, n)) for n in (50, 9, 31)]
    cut = windows(replace(as_recordings(long), labels={"person": np.array([7, 8, 9])}), 10, 7)
    expected = [(at, s) for at, x in enumerate(long) for s in range(0, x.shape[1] - 9, 7)]
    assert list(zip(cut.y - 7, cut.origin.starts, strict=True)) == expected
    assert np.array_equal(cut.X, [long[at][:, s : s + 10] for at, s in expected])
    assert np.shares_memory(cut[np.array([8, 1])][0], long[2])
    assert cut.origin.window == (10, 7)
    assert cut.notes == ("left out 1 cases that are shorter than the window",)


def test_memory_does_not_grow_with_the_length_of_overlapping_windows():
    long = np.zeros((1, 8, 20_000))
    tracemalloc.start()
    windows(long, 1000, 1)[::2]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * long.nbytes


def test_labels_agree_with_a_count_by_sample(rng):
    for _ in range(30):
        rows = [(rng.integers(-5, 200), rng.integers(40), rng.choice([*"ab"])) for _ in range(9)]
        marks = [{x for s, d, x in rows if s <= at < s + d} for at in range(200)]
        expected = [
            (at, min(marks[at]))
            for at in range(196)
            if len(marks[at]) == 1 and marks[at : at + 5] == [marks[at]] * 5
        ]
        cut = windows(np.ones(200), 5, 1, rows)
        assert list(zip(cut.origin.starts, cut.y, strict=True)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "onset\tduration\ttrial_type\tvalue\n1\t3\tsit down\t5\n4\tn/a\tn/a\t6\n6.0\t2.5\trun\t7\n",
        "1.000000\t4.000000\tsit down\n\\\t100.0\t900.0\n6,000000\t8,500000\trun\n9\t9.5\n",
        "# MNE-Annotations\n# onset, duration, description\n1.0,3.0,sit down\n6.0,4,run\n"
        "8.5,2,BAD_blink\n",
        'Start;End;Pose\r\n1;4;"sit down"\r\n6;8,5;run\r\n',
    ],
)
def test_tables_of_events(ramp, tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    for events in (tmp_path / "a.txt", tmp_path):
        cut = windows(ramp, "2s", "500ms", events)
        assert cut.X[:, 0, 0].tolist() == [10, 15, 20, 60, 65]
        assert cut.y.tolist() == ["sit down"] * 3 + ["run"] * 2
        assert cut.notes == ("left out 45 of 100 samples, which have no single label",)


def test_events_in_memory(ramp):
    table = pd.DataFrame({"onset": [0, 5], "duration": [5, 5], "label": [3, 4]})
    for events in (table, np.repeat([3, 4], 50), [table], [3] * 50 + [4] * 50):
        assert windows(ramp, 50, events=events).y.tolist() == [3, 4]
    two = windows(np.ones((2, 10)), 5, events=table.assign(case=["case 1", "case 0"]))
    assert two.y.tolist() == [4, 3]


def test_epochs(ramp):
    events = [(0.1, 0, "early"), (7, 2, "b"), (3, 1, "a")]
    around = epochs(ramp, ("-0.2s", "0.1s"), events)
    assert (around.X[:, 0].tolist(), around.y.tolist()) == ([[28, 29, 30], [68, 69, 70]], [*"ab"])
    assert [x[0, [0, -1]].tolist() for x in epochs(ramp, None, events)] == [[30, 39], [70, 89]]


def test_sequences_of_masks():
    masks = np.zeros((12, 20, 20), bool)
    for at in range(8):
        masks[at, 5:9, at + 1 : at + 5] = True
    cut = windows([masks], 4, 2)
    assert cut.origin.starts.tolist() == [0, 2, 4, 6]
    assert np.array_equal(cut.masks(2), masks[4:8])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((0,), "1 or more"),
        ((2.5,), "whole number"),
        (("1s",), "states no rate"),
        ((101,), "longest has 100"),
        ((5, None, [(0.5, 20, "a")]), "times are in seconds"),
        ((5, None, [(5, 0, "a")]), "instants"),
        ((5, None, [(5, -1, "a")]), "ends before"),
        ((5, None, ["a"] * 99), "each of 100 samples"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(pb.InputError, match=message):
        windows(np.ones(100), *arguments)


def test_saved_windows_hold_their_source_once(ramp, tmp_path):
    cut = windows(ramp, 50, 1)
    pb.save(cut, tmp_path / "windows.pb")
    assert np.array_equal(pb.load(tmp_path / "windows.pb").X, cut.X)
    assert (tmp_path / "windows.pb").stat().st_size < cut.X.nbytes / 2
