import sys
import wave
import zipfile

import edfio
import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import loadmat, savemat, wavfile

import pullback as pb
from pullback.core.limits import Limit

X = np.random.default_rng(0).normal(size=(4, 2, 50))
Y = ["01", "NA", "é", "01"]
NAN = np.nan


@pytest.fixture
def ts(tmp_path):
    def ts(text):
        (tmp_path / "a.ts").write_text(text, encoding="utf-8")
        return pb.read_recordings(tmp_path / "a.ts")

    return ts


@pytest.fixture
def npz(tmp_path):
    def npz(*arrays, **named):
        np.savez(tmp_path / "a.npz", *arrays, **named)
        return pb.read_recordings(tmp_path / "a.npz")

    return npz


def test_ts_follows_its_data_and_not_a_wrong_header(ts):
    found = ts("# é\n@dimensions 1\n@classLabel true a\n@DATA\n-1,?,3e-2:4,5,6:Up\n1,2:3,4: up \n")
    assert_array_equal(found.X, [[[-1, NAN, 0.03], [4, 5, 6]], [[1, 2, NAN], [3, 4, NAN]]])
    assert found.y.tolist() == ["Up", "up"]
    assert "@dimensions" in found.notes[0]
    assert ts("@classLabel false\n@data\n1,2:3,4\n").y is None


@pytest.mark.parametrize(("stamp", "rate"), [("{}", None), ("2007-01-01 00:00:0{}", 1)])
def test_ts_with_timestamps(ts, stamp, rate):
    pairs = [f"({stamp.format(time)},-{time}.5)" for time in (0, 1, 2, 4, 5)]
    found = ts(f"@timeStamps true\n@data\n{','.join(pairs)}:{','.join(pairs[1:])}:A\n")
    assert_array_equal(found[0][0], [-0.5, -1.5, -2.5, NAN, -4.5, -5.5])
    assert_array_equal(found[0][1, :2], [NAN, -1.5])
    assert (found.rate, found.y.tolist()) == (rate, ["A"])


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "no recordings"),
        ("1,2:a\n1,x:b", "line 4.*'x'"),
        ("1,2:a\n1,2", "line 4: the label is missing"),
        ("1,2:a\n1,inf:b", "line 4 contains inf"),
        ("1,2:a\n1,2:3,4:b", "line 4 has shape"),
    ],
)
def test_bad_ts(ts, data, cause):
    with pytest.raises(pb.InputError, match=cause):
        ts(f"@classLabel true a b\n@data\n{data}")


def test_npy_stays_on_disk(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray(X.astype(">f4")))
    found = pb.read_recordings(tmp_path / "a.npy")
    assert not found.cases.flags.writeable and isinstance(found.cases.base, np.memmap)
    assert_array_equal(found.X, X.astype("f4"))


def test_time_before_channels_is_refused_until_the_layout_is_given(tmp_path):
    np.save(tmp_path / "a.npy", X.transpose(0, 2, 1))
    with pytest.raises(pb.InputError, match=r"\(4, 50, 2\).*\(cases, channels, times\)"):
        pb.read_recordings(tmp_path / "a.npy")
    assert_array_equal(pb.read_recordings(tmp_path / "a.npy", layout="columns").X, X)


def test_a_matrix_is_many_cases_alone_and_one_case_in_a_folder(tmp_path):
    np.save(tmp_path / "a.npy", X[0])
    np.save(tmp_path / "b.npy", X[1].T)
    assert_array_equal(pb.read_recordings(tmp_path / "a.npy").X, X[0][:, None])
    assert_array_equal(pb.read_recordings(tmp_path).X, X[:2])


def test_npz_keeps_every_label_array(npz):
    is_test = np.array([0, 0, 1, 1], bool)
    found = npz(
        X=X, y=Y, is_test=is_test, subject=[7, 8, 7, 8], fs=50, channels=["a", "b"], v=[1, 2]
    )
    assert_array_equal(found.X, X)
    assert (found.y.tolist(), found.rate, found.channels) == (Y, 50, ("a", "b"))
    assert_array_equal(found.labels["is_test"], is_test, strict=True)
    assert found.labels["subject"].tolist() == [7, 8, 7, 8]
    assert found.notes == ("skipped variables: v",)


def test_other_arrangements_of_npz(npz):
    split = npz(X_train=X[:3], y_train=Y[:3], X_test=X[3:], y_test=Y[3:])
    assert split.labels["is_test"].tolist() == [False, False, False, True]
    for found in (split, npz(X, Y), npz(eeg=X, labels=np.char.encode(Y, "utf-8"))):
        assert_array_equal(found.X, X)
        assert found.y.tolist() == Y
    assert npz(X[0], X[1, :, :30]).lengths.tolist() == [50, 30]
    vectors = npz(t=np.arange(50) / 10, x=X[0, 0], y=X[0, 1])
    assert_array_equal(vectors.X, X[:1])
    assert (vectors.channels, vectors.rate) == (("x", "y"), 10)


def test_arrays_as_other_libraries_keep_them(npz, tmp_path):
    hot = np.eye(3)[[2, 0, 1, 2]]
    assert npz(X=X[:, 0], y=hot).y.tolist() == [2, 0, 1, 2]
    found = npz(train_X=X[:2], train_y=Y[:2], test_X=X[2:], test_y=Y[2:], dt=0.02)
    assert (found.y.tolist(), found.rate) == (Y, 50)
    records = np.rec.fromarrays([np.arange(50) / 10, *X[0]], names="t,a,b")
    np.save(tmp_path / "a.npy", records)
    for found in (npz(a=X[0, :1].T, b=X[0, 1:].T), pb.read_recordings(tmp_path / "a.npy")):
        assert_array_equal(found.X, X[:1])
        assert found.channels == ("a", "b")
    np.save(tmp_path / "a.npy", np.array([[1], None], dtype=object))
    with pytest.raises(pb.InputError, match="holds Python objects"):
        pb.read_recordings(tmp_path / "a.npy")


def test_a_matrix_whose_rows_are_said_to_be_channels_is_one_recording(npz, tmp_path):
    places = np.array([("Fz",), ("Cz",)], dtype=[("labels", object)])
    savemat(tmp_path / "a.mat", {"EEG": {"data": X[0], "nbchan": 2, "chanlocs": places}})
    for found in (pb.read_recordings(tmp_path / "a.mat"), npz(data=X[0], channels=["Fz", "Cz"])):
        assert_array_equal(found.X, X[:1])
        assert found.channels == ("Fz", "Cz")
    assert_array_equal(npz(X=X[0], y="walk").X, X[:1])


def test_bad_npz(npz):
    with pytest.raises(pb.InputError, match="y holds Python objects"):
        npz(X=X, y=np.array(Y, dtype=object))
    with pytest.raises(pb.InputError, match="4 recordings but 3 labels"):
        npz(X=X, y=Y[:3])
    with pytest.raises(pb.InputError, match=r"raw \(4, 2, 50\), clean.*channels option"):
        npz(raw=X, clean=X)


def test_an_archive_that_would_unpack_past_the_limit_is_not_unpacked(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("X.npy", b"")
        archive.infolist()[0].file_size = 1 << 40
    with pytest.raises(pb.LimitError, match="once unpacked"):
        pb.read_recordings(tmp_path / "a.npz")


def test_wav_of_every_depth_has_one_scale(tmp_path):
    sound = X[0].T / 8
    wavfile.write(tmp_path / "a.wav", 8000, sound.astype("f4"))
    wavfile.write(tmp_path / "b.wav", 8000, np.rint(sound * 2**15).astype("i2"))
    wavfile.write(tmp_path / "c.wav", 8000, np.rint(sound * 2**31).astype("i4"))
    wavfile.write(tmp_path / "d.wav", 8000, np.rint(sound * 128 + 128).astype("u1"))
    found = pb.read_recordings(tmp_path)
    assert_allclose(found.X, [sound.T] * 4, atol=1 / 256)
    assert found.rate == 8000
    assert_allclose(pb.read_recordings(tmp_path / "a.wav", channels="2")[0], sound.T[1:], 1e-6)


def test_a_wav_cut_short_is_noted(tmp_path):
    path = tmp_path / "a.wav"
    wavfile.write(path, 8000, np.arange(100, dtype="i2"))
    path.write_bytes(path.read_bytes()[:-40])
    assert "ends before" in pb.read_recordings(path).notes[0]


def test_mat_arrays_structs_and_cells(tmp_path):
    cells = np.empty(4, dtype=object)
    cells[:] = [case.T[: 50 - number] for number, case in enumerate(X)]
    savemat(tmp_path / "a.mat", {"X": X, "y": Y, "Fs": 20.0}, do_compression=True)
    savemat(
        tmp_path / "b.mat", {"study": {"trials": cells, "label": np.array(Y, object), "fs": 20}}
    )
    for name in ("a.mat", "b.mat"):
        found = pb.read_recordings(tmp_path / name)
        assert_array_equal(found.X[..., :47], X[..., :47])
        assert (found.y.tolist(), found.rate) == (Y, 20)
    assert found.lengths.tolist() == [50, 49, 48, 47]


def test_mat_vectors_are_channels_that_match_between_files(tmp_path):
    for number, (drive, fan) in enumerate(X):
        variables = {f"X{number}_DE": drive[:, None], f"X{number}_FE": fan[:, None], "RPM": 1797}
        savemat(tmp_path / f"{number}.mat", variables)
    found = pb.read_recordings(tmp_path)
    assert_array_equal(found.X, X)
    assert_array_equal(pb.read_recordings(tmp_path, channels="FE").X, X[:, 1:])


def test_mat_v73(tmp_path):
    path = tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in {
            "X": X,
            "y": np.array([[1.0, 2, 1, 2]]),
            "fs": np.array([[9.0]]),
        }.items():
            file.create_dataset(name, data=values.T).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    found = pb.read_recordings(path)
    assert_array_equal(found.X, X)
    assert (found.y.tolist(), found.rate) == ([1, 2, 1, 2], 9)


def test_mat_is_refused_by_its_unpacked_size(tmp_path, monkeypatch):
    savemat(tmp_path / "a.mat", {"X": np.zeros((100, 100))}, do_compression=True)
    monkeypatch.setattr(
        "pullback.io.recordings.mat_elements.EXPANDED_BYTES", Limit(10_000, "bytes", "")
    )
    with pytest.raises(pb.LimitError):
        pb.read_recordings(tmp_path / "a.mat")


def test_a_damaged_type_code_does_not_crash_the_mat_reader(tmp_path):
    path = tmp_path / "a.mat"
    savemat(path, {"X": X})
    data = bytearray(path.read_bytes())
    data[-X.nbytes - 8] = 200
    path.write_bytes(data)
    with pytest.raises(pb.InputError, match="damaged"):
        pb.read_recordings(path)


def test_edf(tmp_path):
    path, slow = tmp_path / "a.edf", np.sin(np.arange(50) / 5)
    signals = [("Fz", X[0, 0], 10), ("Cz", X[0, 1], 10), ("Breath", slow[::2], 5)]
    edfio.Edf([edfio.EdfSignal(x, rate, label=name) for name, x, rate in signals]).write(path)
    with pytest.raises(pb.InputError, match="Cz 10 Hz, Breath 5 Hz"):
        pb.read_recordings(path)
    found = pb.read_recordings(path, channels=["cz", "fz"])
    assert_allclose(found[0], X[0, ::-1], atol=1e-3)
    assert (found.channels, found.rate) == (("Cz", "Fz"), 10)
    assert_allclose(pb.read_recordings(path, rate=10)[0][2], slow, atol=0.02)


def test_edf_annotations_are_events_and_no_channel(tmp_path):
    marks = [edfio.EdfAnnotation(1, 0.5, "blink é")]
    edfio.Edf([edfio.EdfSignal(X[0, 0], 10, label="Fz")], annotations=marks).write(
        tmp_path / "a.edf"
    )
    found = pb.read_recordings(tmp_path / "a.edf")
    assert_allclose(found.X, X[:1, :1], atol=1e-3)
    (events,) = found.events
    assert found.channels == ("Fz",)
    assert [*zip(events.onsets, events.durations, events.labels, strict=True)] == [marks[0]]
    edfio.Edf([], annotations=marks).write(tmp_path / "b.edf")
    with pytest.raises(pb.InputError, match="annotations but no signals"):
        pb.read_recordings(tmp_path / "b.edf")


def test_edf_with_an_interruption_is_refused(tmp_path):
    path = tmp_path / "a.edf"
    edfio.Edf([edfio.EdfSignal(X[0, 0], 10)], annotations=[]).write(path)
    path.write_bytes(path.read_bytes().replace(b"EDF+C", b"EDF+D"))
    assert pb.read_recordings(path).lengths.tolist() == [50]
    path.write_bytes(path.read_bytes().replace(b"+4\x14\x14", b"+9\x14\x14"))
    with pytest.raises(pb.InputError, match="interruptions"):
        pb.read_recordings(path)


def test_bdf_keeps_24_bits_and_leaves_out_the_trigger_codes(tmp_path):
    path = tmp_path / "a.bdf"
    signals = zip(["A1", "A2", "Status"], [*X[0], np.arange(50.0) // 10], strict=True)
    edfio.Bdf([edfio.BdfSignal(x, 10, label=name) for name, x in signals]).write(path)
    found = pb.read_recordings(path)
    assert_allclose(found.X, X[:1], atol=1e-6)
    assert (found.channels, found.rate) == (("A1", "A2"), 10)
    assert "Status" in found.notes[0]
    assert pb.read_recordings(path, channels="status").channels == ("Status",)


def test_a_missing_reader_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "edfio", None)
    (tmp_path / "a.edf").write_bytes(b"0")
    with pytest.raises(pb.MissingExtraError, match="pip install edfio"):
        pb.read_recordings(tmp_path / "a.edf")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "ts", "npy", "npz", "wav", "mat", "edf", "doc"])
@pytest.mark.parametrize("content", [b"", bytes(range(256))], ids=["empty", "binary"])
def test_a_file_that_is_not_its_format_is_refused_by_name(tmp_path, suffix, content):
    (tmp_path / f"odd.{suffix}").write_bytes(content)
    with pytest.raises(pb.InputError, match=rf"odd\.{suffix}"):
        pb.read_recordings(tmp_path / f"odd.{suffix}")


class TestRealFiles:
    @pytest.fixture
    def folder(self, real_data):
        return real_data / "formats" / "series"

    def test_wav(self, folder):
        found = pb.read_recordings(folder / "0_jackson_0.wav")
        with wave.open(str(folder / "0_jackson_0.wav")) as sound:
            assert found.rate == sound.getframerate()
            assert_array_equal(found[0][0] * 2**15, np.frombuffer(sound.readframes(-1), "<i2"))

    def test_ts(self, folder, real_data):
        found = pb.read_recordings(folder / "Epilepsy_TRAIN.ts")
        with np.load(real_data / "series" / "epilepsy_wrist.npz") as known:
            train = ~known["is_test"]
            assert_allclose(found.X, known["X"][train], atol=1e-6)
            assert_array_equal(found.y, np.char.upper(known["y"][train]))

    def test_ucr(self, folder):
        found = pb.read_recordings(folder / "GunPoint_TRAIN.tsv")
        known = np.loadtxt(folder / "GunPoint_TRAIN.tsv")
        assert_array_equal(found.X[:, 0], known[:, 1:])
        assert_array_equal(found.y.astype(int), known[:, 0])

    def test_mat(self, folder):
        known = loadmat(folder / "cwru_B028_0.mat")["X048_DE_time"]
        assert_array_equal(pb.read_recordings(folder / "cwru_B028_0.mat").X, [known.T])

    def test_phyphox(self, folder):
        found = pb.read_recordings(folder / "phyphox Raw Data.csv")
        known = pd.read_csv(folder / "phyphox Raw Data.csv", index_col=0)
        assert_allclose(found.X, [known.T], rtol=1e-12)
        assert (found.channels, round(found.rate)) == (tuple(known.columns), 100)

    def test_headerless_with_a_pause(self, folder):
        found = pb.read_recordings(folder / "walker_14.csv")
        known = np.loadtxt(folder / "walker_14.csv", delimiter=",")
        assert_array_equal(found[0][:, ~np.isnan(found[0][0])], known[:, 1:].T)
        assert found.lengths[0] / found.rate == pytest.approx(np.ptp(known[:, 0]), rel=0.01)
