"""What users pass to the Python entries in place of the arrays that those ask for."""

from pathlib import Path

import numpy as np
import pytest
from mask_examples import disc, ellipse, moving_discs
from scipy import sparse

import pullback as pb
from pullback.cli.app import run
from pullback.cli.data import DataSource
from pullback.data.shapes.inputs import as_shape_set
from pullback.io.data import read_data

X = np.random.default_rng(0).normal(size=(4, 2, 40))


@pytest.mark.parametrize("path", ["a.csv", Path("a.csv")])
@pytest.mark.parametrize(
    ("entry", "reader"),
    [
        (lambda path: pb.fit_ar(path), "read_recordings"),
        (lambda path: pb.fit_ar([path, path]), "read_recordings"),
        (lambda path: pb.DynamicsClassifier().fit(path, [0, 1]), "read_recordings"),
        (lambda path: pb.PullbackMetric().fit(path), "read_recordings"),
        (lambda path: pb.pairwise_distances(path), "read_shapes"),
        (lambda path: pb.ShapeMetric().fit(path), "read_shapes"),
        (lambda path: pb.match(path, path), "read_shapes"),
        (lambda path: pb.Shape.from_mask(path), "read_shapes"),
    ],
)
def test_a_path_is_answered_with_the_reader_to_use(entry, reader, path):
    with pytest.raises(pb.InputError, match=reader):
        entry(path)


def test_recordings_may_come_from_a_generator():
    expected = pb.fit_ar(X, order=2).coefficients
    np.testing.assert_array_equal(pb.fit_ar(iter(X), order=2).coefficients, expected)


@pytest.mark.parametrize(
    ("values", "remedy"),
    [(np.zeros((4, 40), "M8[s]"), "leave the times out"), (sparse.csr_array(X[0]), "toarray")],
)
def test_dates_and_sparse_matrices_are_refused(values, remedy):
    with pytest.raises(pb.InputError, match=remedy):
        pb.fit_ar(values, order=2)


def test_a_stack_with_its_frames_last_is_refused():
    stack = np.moveaxis(moving_discs(8), 0, -1)
    for masks in (stack, [stack]):
        with pytest.raises(pb.InputError, match=r"\(height, width, frames\)"):
            as_shape_set(masks)
    crossing = np.array([disc(x, 18, 6) for x in range(-10, 60, 2)])
    assert as_shape_set([crossing]).lengths.tolist() == [35]


def test_a_clock_among_arrays_keeps_its_unit(tmp_path):
    np.savez(tmp_path / "a.npz", X=X, time_ms=20 * np.arange(40))
    assert pb.read_recordings(tmp_path / "a.npz").rate == 50


def test_labels_that_differ_only_in_case_are_kept_and_noted_once(tmp_path, capsys):
    np.savez(tmp_path / "a.npz", X=X, y=["walk", "run", "Walk", "run"])
    assert read_data(tmp_path / "a.npz").y.tolist() == ["walk", "run", "Walk", "run"]
    assert run(["info", tmp_path / "a.npz"]) == 0
    assert "".join(capsys.readouterr()).count("both 'walk' and 'Walk'") == 1


def test_one_curve_is_read_as_open_for_a_model_of_open_curves(tmp_path):
    for at in range(5):
        np.savetxt(tmp_path / f"hand{at}.txt", ellipse(width=3 + at, turn=4))
    source = DataSource(tmp_path)
    model = source.reading(source.read(), None)
    one = DataSource(tmp_path / "hand0.txt")
    assert (one.read().closed, one.read_for(model).closed) == (True, False)
