import hashlib
import json
import pickle
import zipfile
from dataclasses import dataclass

import numpy as np
import pytest

import pullback as pb
from pullback.storage.archive import FORMAT_VERSION

SQUARE = [[0, 0], [4, 0], [4, 4], [0, 4]]


@pytest.fixture
def saved(tmp_path):
    pb.save(pb.Shape.from_points(SQUARE), tmp_path / "square.pb")
    return tmp_path / "square.pb"


def rewrite(path, edit, sealed=True, compression=zipfile.ZIP_STORED):
    """Edit the JSON of a saved model, following docs/saved-models.md."""
    with zipfile.ZipFile(path) as archive:
        description, arrays = json.loads(archive.read("model.json")), archive.read("arrays.bin")
    edit(description)
    with zipfile.ZipFile(path, "w", compression) as archive:
        archive.writestr("model.json", json.dumps(description))
        archive.writestr("arrays.bin", arrays)
        archive.comment = bytes(64 * sealed)
    if sealed:
        body = path.read_bytes()[:-64]
        path.write_bytes(body + hashlib.sha256(body).hexdigest().encode())


@pytest.mark.parametrize(
    "array",
    [
        np.array(["01", "NA", "é", ""]),
        np.array([b"a", b"\xff"]),
        np.array(["a", 1, None, 2.5, (1, "b"), b"x"], dtype=object).reshape(2, 3),
        np.array([True, False]),
        np.array([2**64 - 1], dtype=np.uint64),
        np.array([1.5, -0.0], dtype=">f4"),
        np.array([1 + 2j]),
        np.array(["2020-01-02"], dtype="datetime64[D]"),
        np.arange(24.0).reshape(2, 3, 4).T,
        np.zeros((0, 3)),
        np.array(7, dtype=np.int8),
    ],
    ids=lambda array: f"{array.dtype}{array.shape}",
)
def test_arrays_keep_values_dtype_and_layout(tmp_path, array):
    pb.save([np.ones(3, dtype=np.uint8), array], tmp_path / "m")
    loaded = pb.load(tmp_path / "m")[1]
    np.testing.assert_array_equal(loaded, array, strict=True)
    for flag in ("C_CONTIGUOUS", "F_CONTIGUOUS", "WRITEABLE", "ALIGNED"):
        assert loaded.flags[flag] == array.flags[flag]


def test_plain_values_keep_their_types(tmp_path):
    values = {
        ("a", 1): [None, True, 2**70, 0.1, float("inf"), float("nan"), "é\udcff"],
        3: (np.float32(0.1), np.str_("x"), ["array"], {}, np.arange(9)[::-2]),
    }
    pb.save(values, tmp_path / "m")
    assert repr(pb.load(tmp_path / "m")) == repr(values)


def test_equal_models_give_equal_files_whatever_was_cached(saved, tmp_path):
    shape = pb.load(saved)
    assert shape.area == 16
    pb.save(shape, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == saved.read_bytes()


def test_every_truncation_and_every_changed_byte_is_refused_by_name(saved):
    whole = saved.read_bytes()
    damaged = [whole[:size] for size in range(len(whole))] + [whole + b"\0", b"\0" + whole]
    damaged += [whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole))]
    for content in damaged:
        saved.write_bytes(content)
        with pytest.raises(pb.InputError, match=r"square\.pb"):
            pb.load(saved)


def test_repacked_file_is_refused(saved):
    rewrite(saved, lambda description: None, sealed=False)
    with pytest.raises(pb.InputError, match=r"square\.pb was altered"):
        pb.load(saved)


def test_newer_format_is_refused(saved):
    rewrite(saved, lambda description: description.update(version=FORMAT_VERSION + 1), sealed=False)
    with pytest.raises(pb.InputError, match=r"square\.pb .* newer .* upgrade"):
        pb.load(saved)


def test_file_that_expands_is_refused(saved):
    rewrite(saved, lambda d: d.update(model=" " * 10**6), compression=zipfile.ZIP_DEFLATED)
    with pytest.raises(pb.LimitError, match="expands"):
        pb.load(saved)


def test_class_is_found_after_its_module_moved(saved):
    rewrite(saved, lambda description: description.update(classes={"Shape": "pullback.shapes.old"}))
    assert pb.load(saved).area == 16


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("Pipeline", "sklearn.pipeline"),
        ("Limit", "pullback.core.limits"),
        ("BaseEstimator", "pullback.estimators.evaluation"),
        ("evaluate", "pullback.estimators.evaluation"),
    ],
)
def test_only_listed_classes_are_loaded(saved, name, module):
    rewrite(saved, lambda d: d.update(classes={name: module}, model=["object", name, {}]))
    with pytest.raises(pb.InputError, match=f"holds a {name}"):
        pb.load(saved)


@pytest.mark.parametrize(
    "model",
    [
        ["array", "|O", [1], 0, "Cw"],
        ["array", "<f8", [10**6], 0, "Cw"],
        ["array", "<f8", [1], -8, "Cw"],
        ["object", "Shape", {}],
        ["unknown"],
    ],
)
def test_malformed_state_is_refused(saved, model):
    rewrite(saved, lambda description: description.update(model=model))
    with pytest.raises(pb.InputError, match=r"square\.pb"):
        pb.load(saved)


def test_pickle_is_not_a_model(saved):
    saved.write_bytes(pickle.dumps({"a": 1}))
    with pytest.raises(pb.InputError, match="not a saved model"):
        pb.load(saved)


@dataclass(frozen=True)
class MyDistance(pb.Distance):
    def paired(self, a, b):
        return abs(a - b)


def test_own_class_is_refused_and_the_earlier_file_kept(saved):
    with pytest.raises(pb.InputError, match="MyDistance, which is not part of pullback"):
        pb.save({"base": MyDistance()}, saved)
    assert pb.load(saved).area == 16
