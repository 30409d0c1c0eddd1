import hashlib
import json
import pickle
import zipfile
from dataclasses import dataclass

import numpy as np
import pytest

import pullback as pb
from pullback.storage.archive import FORMAT_VERSION, load_with_metadata
from pullback.storage.kinds import BY_TAG, kind_of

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


def many(make):
    return [make(at) for at in range(40)]


def assert_identical(loaded, given):
    assert type(loaded) is type(given)
    if isinstance(given, list):
        for pair in zip(loaded, given, strict=True):
            assert_identical(*pair)
    elif isinstance(given, pb.Shape):
        assert_identical(list(vars(loaded).items()), list(vars(given).items()))
    elif isinstance(given, tuple):
        assert_identical(list(loaded), list(given))
    else:
        np.testing.assert_array_equal(loaded, given, strict=True)
        if isinstance(given, np.ndarray):
            assert loaded.flags.fnc == given.flags.fnc
            assert loaded.flags.writeable == given.flags.writeable


def polygon(at):
    rings = [np.add(SQUARE, at), np.add(SQUARE, at + 9)[:3]]
    return pb.Shape.from_points(rings[: 1 + at % 2], closed=at % 3 > 0)


def annotated(at):
    shape = polygon(at)
    vars(shape).update({"note": "kept"} if at == 7 else {})
    return shape


LONG_LISTS = {
    "shapes": polygon,
    "shapes with gaps": lambda at: polygon(at) if at % 5 else None,
    "an added attribute": annotated,
    "sequences": lambda at: [polygon(at)] * at,
    "ragged": lambda at: np.arange(3.0 * (at % 4), dtype=">f4").reshape(-1, 3),
    "large": lambda at: np.full(20_001, at),
    "other widths": lambda at: np.ones((2, 1 + at % 2)),
    "other types": lambda at: np.array(["a" * at]),
    "other orders": lambda at: np.arange(6).reshape((2, 3), order="CF"[at % 2]),
    "transposed": lambda at: np.arange(at, at + 3).reshape(3, 1).T,
    "read-only": lambda at: np.frombuffer(bytes([at] * 3), np.uint8),
    "no axes": np.array,
    "objects": lambda at: np.array([at, None]),
    "plain": lambda at: [at, "array", None, True][at % 4],
    "floats": lambda at: [0.5, np.inf, None][at % 3],
}


@pytest.mark.parametrize("make", LONG_LISTS.values(), ids=LONG_LISTS)
def test_long_lists_come_back_as_they_were(tmp_path, make):
    pb.save([many(make), np.arange(3)], tmp_path / "m")
    assert_identical(pb.load(tmp_path / "m"), [many(make), np.arange(3)])


def test_many_shapes_are_stored_as_a_few_arrays_and_shared_ones_once(tmp_path):
    first = polygon(1)
    shapes = [first.with_points(first.points + at) for at in range(100)] * 2
    pb.save(shapes, tmp_path / "m")
    with zipfile.ZipFile(tmp_path / "m") as archive:
        assert archive.read("model.json").count(b'"array"') == 6
        assert archive.getinfo("arrays.bin").file_size < 1.5 * 100 * first.points.nbytes
    loaded = pb.load(tmp_path / "m")
    assert_identical(loaded, shapes)
    pb.save(loaded, tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "m").read_bytes()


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


@pytest.mark.parametrize("tag", ["Pipeline", "Limit", "BaseEstimator", "evaluate"])
def test_only_listed_kinds_are_loaded(saved, tag):
    rewrite(saved, lambda d: d.update(kinds={tag: 1}, model=["object", tag, {}]))
    with pytest.raises(pb.InputError, match=f"holds a {tag}"):
        pb.load(saved)


def test_a_later_state_version_is_refused(saved):
    rewrite(saved, lambda description: description["kinds"].update(Shape=99))
    with pytest.raises(pb.InputError, match=r"Shape of version 99.*upgrade"):
        pb.load(saved)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda state: state.pop("closed"), "has no closed"),
        (lambda state: state.update(shut=state.pop("closed")), "has no closed"),
        (lambda state: state.update(colour=1), "unknown colour"),
    ],
)
def test_a_missing_or_unknown_field_is_refused(saved, edit, message):
    rewrite(saved, lambda description: edit(description["model"][2]))
    with pytest.raises(pb.InputError, match=message):
        pb.load(saved)


def test_metadata_is_kept_beside_the_object(saved):
    pb.save(pb.load(saved), saved, {"rate": 50.0, "channels": ("x", "y")})
    shape, metadata = load_with_metadata(saved)
    assert metadata == {"rate": 50.0, "channels": ("x", "y")}
    assert set(vars(shape)) == {"points", "offsets", "closed"}


@pytest.mark.parametrize("kind", BY_TAG.values(), ids=BY_TAG)
def test_each_kind_is_where_the_table_says(kind):
    assert kind_of(kind.cls) is kind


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
