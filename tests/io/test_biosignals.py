"""EDF, the MATLAB toolboxes, MNE and telephone sound."""

import struct

import edfio
import h5py
import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

import pullback as pb
from pullback.cli.data import DataSource
from pullback.io.inputs import as_recordings

X = np.random.default_rng(0).normal(size=(5, 3, 40))
NAMES = ("Fz", "Cz", "Pz")
LONG = np.hstack(X)


def listed(events):
    return [*zip(events.onsets.round(6), events.durations, events.labels, strict=True)]


def cells(items, shape=-1):
    return np.fromiter(items, object).reshape(shape, order="F")


@pytest.mark.parametrize(("unit", "volts"), [(b"uV", 1e-6), (b"\xb5V", 1e-6), (b"mV", 1e-3)])
def test_gdf_is_in_volts_and_has_its_events(tmp_path, unit, volts):
    stored = np.rint(1000 * LONG[0]).astype("<i2")
    head = b"GDF 1.25".ljust(168) + b"2024040110000000" + struct.pack("<q44xqIII", 512, 2, 1, 1, 1)
    signal = b"Cz".ljust(96) + unit.ljust(8) + struct.pack("<ddqq", -10, 10, -10_000, 10_000)
    signal += b" " * 80 + struct.pack("<II32x", 100, 3)
    events = struct.pack("<BHxIIH", 1, 100, 1, 51, 769)
    (tmp_path / "a.gdf").write_bytes(head + signal + stored.tobytes() + events)
    found = pb.read_recordings(tmp_path / "a.gdf")
    assert_allclose(found[0][0], stored / 1000 * volts)
    assert (found.rate, *found.events[0].onsets, *found.events[0].labels) == (100, 0.5, "769")


def test_edf_units_are_converted(tmp_path):
    for unit, scale in {"uV": 1e3, "mV": 1, "V": 1e-3}.items():
        signal = edfio.EdfSignal(scale * LONG[0], 10, physical_dimension=unit)
        edfio.Edf([signal]).write(tmp_path / f"{unit}.edf")
    data = (tmp_path / "uV.edf").read_bytes()
    (tmp_path / "micro.edf").write_bytes(data.replace(b"uV      ", b"\xb5V      ", 1))
    assert_allclose(pb.read_recordings(tmp_path).X[:, 0], [1e-3 * LONG[0]] * 4, atol=2e-6)
    # A model that was saved before units were converted still gets the stored ones.
    stored = DataSource(tmp_path / "mV.edf").read_for({"channels": None, "label": None})
    assert_allclose(stored[0][0], LONG[0], atol=1e-3)


def test_an_annotation_in_latin_1(tmp_path):
    path, marks = tmp_path / "a.edf", [edfio.EdfAnnotation(1.5, 2, "Gahnen")]
    edfio.Edf([edfio.EdfSignal(LONG[0], 10)], annotations=marks).write(path)
    path.write_bytes(path.read_bytes().replace(b"Gahnen", b"G\xe4hnen"))
    assert listed(pb.read_recordings(path).events[0]) == [(1.5, 2, "Gähnen")]


def test_bdf_under_the_other_suffix(tmp_path):
    codes = np.where(np.arange(200) // 5 == 4, 3.0, 0) + 0x100000
    full = (-(2**23), 2**23 - 1)
    status = edfio.BdfSignal(codes, 10, label="Status", physical_range=full)
    edfio.Bdf([edfio.BdfSignal(LONG[0], 10), status]).write(tmp_path / "a.edf")
    found = pb.read_recordings(tmp_path / "a.edf")
    assert_allclose(found[0], LONG[:1], atol=1e-5)
    assert listed(found.events[0]) == [(2, 0, "3")]


@pytest.mark.parametrize("channels", [1, 3])
def test_epochs_of_eeglab(tmp_path, channels):
    events = [(kind, 40 * k + at) for k in range(5) for kind, at in (("cue", 1), ("ab"[k % 2], 11))]
    fields = {
        "data": X[:, :channels].transpose(1, 2, 0),
        "event": np.array(events, [("type", object), ("latency", float)]),
    }
    sizes = {"nbchan": channels, "pnts": 40, "trials": 5, "srate": 20, "xmin": -0.5}
    savemat(tmp_path / "a.mat", {"EEG": fields | sizes})
    found = pb.read_recordings(tmp_path / "a.mat")
    assert_array_equal(found.X, X[:, :channels])
    assert (found.rate, found.y.tolist()) == (20, list("ababa"))


@pytest.mark.parametrize("trials", [1, 3, 5])
@pytest.mark.parametrize("as_cells", [True, False])
def test_trials_of_fieldtrip(tmp_path, trials, as_cells):
    times = np.arange(40) / 20
    fields = {"trial": X[:trials], "time": times, "trialinfo": np.arange(trials)[:, None]}
    if as_cells:
        fields |= {"trial": cells(X[:trials]), "time": cells([times] * trials)}
    savemat(tmp_path / "a.mat", {"data": fields | {"label": cells(NAMES)}})
    found = pb.read_recordings(tmp_path / "a.mat")
    assert_array_equal(found.X, X[:trials])
    assert (found.channels, found.rate, found.y.tolist()) == (NAMES, 20, [*range(trials)])


def test_both_versions_of_mat_count_cells_down_the_columns(tmp_path):
    savemat(tmp_path / "5.mat", {"trials": cells(X[:4], (2, 2))})
    with h5py.File(tmp_path / "7.mat", "w", userblock_size=512) as file:
        stored = [file.create_dataset(f"#refs#/{k}", data=x.T) for k, x in enumerate(X[:4])]
        for each in stored:
            each.attrs["MATLAB_class"] = np.bytes_("double")
        links = np.array([each.ref for each in stored], h5py.ref_dtype).reshape(2, 2)
        file.create_dataset("trials", data=links).attrs["MATLAB_class"] = np.bytes_("cell")
    with (tmp_path / "7.mat").open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    assert_array_equal(pb.read_recordings(tmp_path).X, [*X[:4]] * 2)


@pytest.mark.parametrize(
    ("tag", "levels"),
    [
        (7, {0x00: -32124, 0x7E: -8, 0xFF: 0, 0xEF: 132, 0x80: 32124}),
        (6, {0x2A: -32256, 0x55: -8, 0xD5: 8, 0xC5: 264, 0xAA: 32256}),
    ],
    ids=["mu-law", "A-law"],
)
def test_telephone_sound_has_the_levels_of_g711(tmp_path, tag, levels):
    body = struct.pack("<4s4sIHHIIHHH", b"WAVE", b"fmt ", 18, tag, 1, 8000, 8000, 1, 8, 0)
    body += struct.pack("<4sI", b"data", 10) + bytes(levels.keys()) * 2
    (tmp_path / "a.wav").write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    (tmp_path / "a.txt").write_text("0.0\t0.001\tclick\n")
    assert (pb.read_recordings(tmp_path)[0][0] * 2**15).tolist() == [*levels.values()] * 2


@pytest.fixture
def raw():
    info = mne.create_info([*NAMES, "STI"], 20, ["eeg"] * 3 + ["stim"])
    raw = mne.io.RawArray([*LONG, 4 * (np.arange(200) == 100)], info, verbose="error")
    return raw.set_annotations(mne.Annotations([3], [1], ["move"])).crop(1)


def test_raw_in_memory_and_in_a_file(raw, tmp_path):
    raw.save(tmp_path / "a_raw.fif", fmt="double", verbose="error")
    for found in (pb.read_recordings(raw), as_recordings(raw), pb.read_recordings(tmp_path)):
        assert_allclose(found[0], LONG[:, 20:])
        assert (found.channels, found.rate) == (NAMES, 20)
        assert listed(found.events[0]) == [(2, 1, "move"), (4, 0, "4")]
    assert pb.read_recordings(raw, skip="Cz").channels == ("Fz", "Pz")
    assert len(pb.fit_ar([raw, raw], order=2)) == 2


def test_epochs_have_their_events_as_labels(raw):
    marks, kinds = [[40, 0, 1], [120, 0, 2]], {"left": 1, "right": 2}
    found = as_recordings(mne.Epochs(raw, marks, kinds, 0, 1.95, None, verbose="error"))
    assert_array_equal(found.X, X[[1, 3]])
    assert found.y.tolist() == ["left", "right"]


def test_brainvision_beside_its_other_files(tmp_path):
    LONG.T.astype("<f4").tofile(tmp_path / "a.dat")
    common = "[Common Infos]\nCodepage=UTF-8\nDataFile=a.dat\n"
    (tmp_path / "a.vhdr").write_text(
        f"Brain Vision Data Exchange Header File Version 1.0\n{common}MarkerFile=a.vmrk\n"
        "DataFormat=BINARY\nDataOrientation=MULTIPLEXED\nNumberOfChannels=3\n"
        "SamplingInterval=10000\n[Binary Infos]\nBinaryFormat=IEEE_FLOAT_32\n[Channel Infos]\n"
        + "".join(f"Ch{k}={name},,1,uV\n" for k, name in enumerate(NAMES, 1))
    )
    (tmp_path / "a.vmrk").write_text(
        f"Brain Vision Data Exchange Marker File, Version 1.0\n{common}[Marker Infos]\n"
        "Mk1=Stimulus,S  1,51,1,0\n"
    )
    found = pb.read_recordings(tmp_path)
    assert_allclose(found.X, [1e-6 * LONG], 1e-6)
    assert (found.rate, found.events[0].onsets.tolist()) == (100, [0.5])


@pytest.mark.parametrize("trials", [1, 5])
def test_a_set_file_of_eeglab(tmp_path, trials):
    marks = [("go", 40.0 * k + 1, k + 1) for k in range(trials)]
    fields = {
        "data": X[:trials].transpose(1, 2, 0).squeeze(),
        "chanlocs": np.array([(name,) for name in NAMES], [("labels", object)]),
        "event": np.array(marks, [("type", object), ("latency", float), ("epoch", float)]),
        "epoch": np.array([("go", 1)] * trials, [("eventtype", object), ("event", float)]),
    }
    sizes = {"nbchan": 3, "pnts": 40, "trials": trials, "srate": 20.0, "xmin": 0.0, "xmax": 1.95}
    savemat(tmp_path / "a.set", {"EEG": fields | sizes}, appendmat=False)
    assert_allclose(pb.read_recordings(tmp_path / "a.set").X, 1e-6 * X[:trials], 1e-6)
