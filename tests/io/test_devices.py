"""Tables in the forms that devices write, and the options that describe any table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import pullback as pb
from pullback.io.inputs import as_recordings

N = 600
STEPS = np.arange(N)
X = lfilter([1], [1, -0.8], np.random.default_rng(1).normal(size=(3, N))).round(3)
UNIX_MS = 1_712_000_000_000
#: The samples of a 200 Hz device come in packets of four.
ARRIVALS = UNIX_MS + 20 * (STEPS // 4)


def rows(*columns, sep=","):
    return "".join(sep.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def times_of_day(ms):
    return pd.to_datetime(ms, unit="ms").strftime("%H:%M:%S.%f").str[:-3]


def written(form, length):
    return pd.to_datetime(UNIX_MS + 200 * STEPS, unit="ms").strftime(form).str[:length]


@pytest.fixture
def read(tmp_path):
    def read(text, name="a.csv", **options):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return pb.read_recordings(tmp_path / name, **options)

    return read


LABVIEW = (
    "LabVIEW Measurement\t\nSeparator\tTab\n\n"
    "Samples\t600\t600\t600\nDelta_X\t0.004\t0.004\t0.004\n"
)
STALLED = np.where((STEPS >= 200) & (STEPS < 280), ARRIVALS[280], ARRIVALS)
DEVICES = {
    "start and rate": (rows(*[["1712000000.0", "64.0"]] * 3) + rows(*X), 64),
    "date and rate": (rows(*[["2024-04-01 10:00:00", "64.0"]] * 3) + rows(*X), 64),
    "counter and two clocks": (
        "%Sample Rate = 200.0 Hz\n" + rows(STEPS % 256, *X, times_of_day(ARRIVALS), ARRIVALS),
        200,
    ),
    "a stall": ("Sample Index,a,b,c,Timestamp\n" + rows(STEPS % 256, *X, STALLED), 200),
    "a row of zeros": ("0.0,0.0,0.0,0.0,0.0\n" + rows(STEPS % 256, *X, ARRIVALS), 200),
    "a counter to 200": ("Packet,a,b,c\n" + rows(STEPS % 201, *X), None),
    "a counter from 1": (rows(STEPS % 255 + 1, *X), None),
    "a title, a start and a rate": ("Wrist\n" + rows(*[["1.712e9", "64"]] * 3) + rows(*X), 64),
    "a row of sizes": ("600,3\n" + rows(*X), None),
    "settings in JSON": (
        '# {"dev": {"column": ["nSeq", "A1", "A2", "A3"], "sampling rate": 500}}\n'
        + rows(STEPS % 16, *X, sep="\t"),
        500,
    ),
    "frames and sub-frames": (
        "Devices,,,,\n2000,,,,\n,,Plate,,\nFrame,Sub Frame,1,2,3\n,,V,V,V\n"
        + rows(STEPS // 20 + 1, STEPS % 20, *X),
        2000,
    ),
    "one clock": (LABVIEW + "X_Value\ta\tb\tc\tComment\n" + rows(STEPS / 250, *X, sep="\t"), 250),
    "a clock a channel": (
        LABVIEW
        + "X_Value\ta\tX_Value\tb\tX_Value\tc\tComment\n"
        + rows(*(each for x in X for each in (STEPS / 250, x)), sep="\t"),
        250,
    ),
    "an interval": ("run.acq\n0.5 msec/sample\n3 channels\n" + rows(*X), 2000),
    "kilohertz": ("Sampling frequency [kHz]: 1.5\na,b,c\n" + rows(*X), 1500),
    "a heart rate is no rate": ("# Heart rate: 72\n# Baud rate = 9600\n" + rows(*X), None),
    "microseconds since a start": (
        "PacketCounter,SampleTimeFine,a,b,c\n" + rows(STEPS, 1_700_000_000 + 8333 * STEPS, *X),
        None,
    ),
    "a clock that overflows": (
        "time_us,a,b,c\n" + rows((2**32 - 1_000_000 + 10_000 * STEPS) % 2**32, *X),
        100,
    ),
    "thousands after a space": ("Sampling rate: 22 050 Hz\n" + rows(*X), 22050),
    "megasamples": ("# Sample rate: 1.25 MS/s\n" + rows(*X), 1.25e6),
    "a rate in milliseconds": ("Scan rate,4 ms\na,b,c\n" + rows(*X), 250),
    "a bare frequency": (
        "FRAMES\t600\nFREQUENCY\t240\nANALOG_FREQUENCY\t960\n" + rows(*X, sep="\t"),
        240,
    ),
    "a rate after a date format": ("-- date format yyyy-MM-dd at 80 Hz --\n" + rows(*X), 80),
    "a step below its key": (
        "X,CH1,CH2,CH3,Start,Increment\nSequence,Volt,Volt,Volt,-0.5,2e-3\n" + rows(STEPS, *X),
        500,
    ),
    "a row of rates": ("a,b,c\n74.5 Hz,74.5 Hz,74.5 Hz\n" + rows(*X), 74.5),
    "milliSec": ("milliSec,a,b,c\n" + rows(STEPS / 2, *X), 2000),
    "mSec": ("time_mSec,a,b,c\n" + rows(STEPS * 4, *X), 250),
    "names that repeat above units": (
        "Timestamp,Timestamp,a,b,c\nno units,mSecs,g,g,mV\n" + rows(STEPS * 64, STEPS * 8, *X),
        125,
    ),
    "names in two rows": (
        "DataRate,CameraRate,Frames,Markers,Units\n60,60,600,1,mm\nFrame#,Time,Heel,,\n,,X1,Y1,Z1\n"
        + rows(STEPS + 1, STEPS / 60, *X),
        60,
    ),
    "empty columns for the time": (
        "// Update Rate: 40Hz\nSampleTimeFine,Year,Month,Day,a,b,c\n" + rows([",,,"] * N, *X),
        40,
    ),
    "seconds and nanoseconds": (
        "header.seq,header.stamp.secs,header.stamp.nsecs,a,b,c\n"
        + rows(STEPS + 9, UNIX_MS // 1000 + STEPS // 20, STEPS % 20 * 50_000_000, *X),
        20,
    ),
    "a counter and a clock under longer names": (
        "a,b,c,loggingSample,uptime\n" + rows(*X, STEPS + 9, 1500 + 20 * STEPS),
        None,
    ),
    "a marked footer": ("a,b,c\n" + rows(*X) + ";shutdown: low battery\n", None),
    "details of events": (
        "a,b,c,Event Id,Event Duration\n" + rows(*X, np.where(STEPS % 99 == 9, "7,0.5", ",")),
        None,
    ),
    "a stimulus is no rate": ("Frequency: 50 Hz\na,b,c\n" + rows(*X), None),
    "a camera beside the rate": ("Frames: 9, frame rate: 30\nfs=500 gain=2\n" + rows(*X), 500),
    "German thousands": ("Abtastrate;2.000 Hz\n" + rows(*X, sep=";").replace(".", ","), 2000),
    "gains below the names": ("a,b,c\nmV,mV,mV\n1000,1000,500\n" + rows(*X), None),
    "sizes as wide as the data": ("3,600,1000\n" + rows(*X), None),
    "a sequence number": ("time_s,SequenceNumber,a,b,c\n" + rows(STEPS / 50, STEPS % 64, *X), 50),
    "a sample's id": ("sample_id,a,b,c\n" + rows(STEPS % 256, *X), None),
    "a packet's id": ("packet_id,a,b,c\n" + rows(STEPS // 12, *X), None),
    "a date and time in digits": ("time,a,b,c\n" + rows(written("%Y%m%d%H%M%S%f", 17), *X), 5),
    "seconds that look like a date": ("time,a,b,c\n" + rows(20_240_301 + STEPS / 1000, *X), 1000),
    "a GPS time": ("UTC,a,b,c\n" + rows(written("%H%M%S.%f", 9), *X), 5),
    "MATLAB's day number": ("time,a,b,c\n" + rows(739_343.5 + STEPS / 86400 / 20, *X), 20),
    ".NET's ticks": ("time,a,b,c\n" + rows(638_475_000_000_000_000 + 100_000 * STEPS, *X), 100),
    "triggers under a short name": ("a,b,c,TRG\n" + rows(*X, 4 * (STEPS % 90 == 5)), None),
    "a clock of no usual name": ("a,b,c,host\n" + rows(*X, UNIX_MS + 10 * STEPS), 100),
}


@pytest.mark.parametrize("device", DEVICES)
def test_only_the_measurements_are_channels(read, device):
    text, rate = DEVICES[device]
    found = read(text, "a.lvm")
    assert_array_equal(found.X, [X])
    assert found.rate == (rate and pytest.approx(rate, rel=2e-3))


@pytest.mark.parametrize("clock", [[], [ARRIVALS]])
def test_a_counter_says_which_samples_were_lost(read, clock):
    lost = [100, 254, 255, 256, 257]
    found = read(rows(*(np.delete(each, lost) for each in [STEPS % 256, *X, *clock])))
    assert_array_equal(found[0], np.where(np.isin(STEPS, lost), np.nan, X))


def test_a_pause_that_the_counter_does_not_count_is_a_gap(read):
    found = read(rows(STEPS % 256, *X, ARRIVALS + 1000 * (STEPS >= 400)))
    assert np.isnan(found[0][0]).sum() == pytest.approx(200, abs=4)
    assert found.rate == pytest.approx(200, rel=0.01)


def test_nanoseconds_in_uneven_steps_are_no_channel_and_give_no_rate(read):
    clock = 1_500_000_000_000 + np.cumsum(np.random.default_rng(0).integers(48e6, 52e6, N))
    text = rows(STEPS // 300 + 3, np.repeat(["Jog", "Sit"] * 2, 150), clock, *X)
    found = read(text.replace("\n", ";\n"))
    assert_array_equal(np.hstack(list(found)), X)
    assert (found.y.tolist(), found.rate) == (["Jog", "Sit"] * 2, None)
    assert read(text, time_unit="ns").rate == pytest.approx(20, rel=0.01)


def test_different_rates_are_refused_whether_stated_or_without_a_unit(tmp_path):
    for name, rate in [("a", 100), ("b", 1000)]:
        (tmp_path / f"{name}.txt").write_text(f"# Sampling Rate (Hz):= {rate}\n" + rows(*X))
    with pytest.raises(pb.InputError, match=r"a\.txt \(100 Hz\)"):
        pb.read_recordings(tmp_path)
    for name, step in [("a", 10), ("b", 20)]:
        (tmp_path / f"{name}.txt").write_text("time,a,b,c\n" + rows(step * STEPS, *X))
    with pytest.raises(pb.InputError, match="time_unit option"):
        pb.read_recordings(tmp_path)
    assert pb.read_recordings(tmp_path, time_unit="ms", rate=50).lengths.tolist() == [300, 600]


def test_sensors_with_clocks_of_their_own(read):
    slow = np.sin(STEPS[:60] / 5).round(4)
    short = [[*each, *[""] * 540] for each in (STEPS[:60] / 100, slow)]
    text = "X[s],EMG,X[s],Acc\n" + rows(STEPS / 1000, X[0], *short)
    with pytest.raises(
        pb.InputError, match=r"EMG 1000 Hz, Acc 100 Hz.*channels option.*rate option"
    ):
        read(text)
    found = read(text, channels="Acc")
    assert (found[0].tolist(), found.rate) == ([slow.tolist()], 100)
    both = read(text, rate=1000)
    assert_array_equal(both[0][0], X[0])
    assert_allclose(both[0][1, ::10], slow, atol=0.01)


def test_sensors_with_rates_of_their_own(read):
    text = "EMG,Acc\n1000 Hz,100 Hz\n" + rows(X[0], [*X[1, :60], *[""] * 540])
    with pytest.raises(pb.InputError, match="EMG 1000 Hz, Acc 100 Hz"):
        read(text)
    found = read(text, channels="Acc")
    assert (found[0].tolist(), found.rate) == ([X[1, :60].tolist()], 100)


@pytest.mark.parametrize(("name", "kinds"), [("sensor", ["ACC", "GYR"]), ("type", [1, 4])])
def test_rows_of_two_sensors_in_turn(read, name, kinds):
    text = f"time_ms,{name},x,y,z\n" + rows(10 * STEPS, kinds * 300, *X)
    with pytest.raises(pb.InputError, match=f"{name} changes from row to row.*case option 2"):
        read(text)
    assert_array_equal(read(text, case=2).X, [X[:, ::2], X[:, 1::2]])


def test_ids_in_turn_are_no_counter(read):
    found = read("time,sample_id,x\n" + rows(STEPS // 100, STEPS % 100, X[0]))
    assert_array_equal(found.X[:, 0], X[0].reshape(6, 100).T)


def test_records_that_end_with_a_semicolon_are_not_thousands(read):
    counts = np.rint(500 + 10 * X).astype(int)
    assert_array_equal(read(rows(*counts).replace("\n", ";\n")).X, [counts])


def test_a_row_of_ranges_is_no_names_and_a_remark_is_an_event(read):
    lines = rows(STEPS / 100, *X[:2], sep="\t").splitlines()
    lines[200] += "\t#* dose"
    found = read("ChannelTitle=\tECG\tFlow\nRange=\t10.0 V\t2.0 mV\n" + "\n".join(lines))
    assert_array_equal(found.X, [X[:2]])
    assert (found.channels, found.events[0].onsets.tolist()) == (("ECG", "Flow"), [2])


def test_runs_of_one_exercise_are_not_spliced(read):
    found = read("a,exercise_id,b\n" + rows(X[0], np.repeat([1, 2, 1], 200), X[1]))
    assert (found.lengths.tolist(), found.y.tolist()) == ([200] * 3, list("121"))


def test_a_named_channel_that_may_be_a_label_is_noted(read):
    found = read("a,b,c,eyes\n" + rows(*X, np.repeat([0, 1, 0], 200)))
    assert found.n_channels == 4 and "eyes taken as channel" in found.notes[0]


def test_a_matrix_has_a_clock_and_labels_as_a_table_does(tmp_path):
    np.save(tmp_path / "a.npy", np.column_stack([STEPS / 50, X.T]))
    found = pb.read_recordings(tmp_path / "a.npy")
    assert (found.X.tolist(), found.rate) == ([X.tolist()], 50)
    np.save(tmp_path / "a.npy", np.column_stack([np.sin(STEPS / 2000), X.T]))
    assert pb.read_recordings(tmp_path / "a.npy").n_channels == 4
    np.savez(tmp_path / "a.npz", data=X.T, cue=np.repeat([0, 4, 0], 200), t=4.0 * STEPS)
    found = pb.read_recordings(tmp_path / "a.npz", label="cue")
    assert (found.X.shape, found.y.tolist()) == ((3, 3, 200), list("040"))
    assert pb.read_recordings(tmp_path / "a.npz").rate is None
    assert pb.read_recordings(tmp_path / "a.npz", time_unit="ms").rate == 250


def test_stored_text_that_is_no_text_is_refused(tmp_path):
    names = np.array([[65, 66], [67, 0x200041], [68, 69]], "<u4").view("<U2")[:, 0]
    np.savez(tmp_path / "a.npz", X=X[None], channels=names)
    with pytest.raises(pb.InputError, match=r"a\.npz cannot be read"):
        pb.read_recordings(tmp_path / "a.npz")


def test_rows_of_events_are_no_samples(read):
    lines = rows(STEPS / 100, *X).splitlines()
    lines[300:300] = ["2.995,,,,/blink"]
    found = read("Time (s),a,b,c,Elements\n" + "\n".join(lines))
    assert_array_equal(found.X, [X])
    assert found.events[0].labels.tolist() == ["/blink"]
    assert_allclose(found.events[0].onsets, [2.99])


def test_trigger_codes_are_instants(read):
    found = read("a,b,c,Marker\n" + rows(*X, 7 * (STEPS // 3 == 50)))
    (events,) = found.events
    assert found.n_channels == 3
    assert (*events.onsets, *events.durations, *events.labels) == (150, 0, "7")


def test_an_unnamed_last_column_of_runs(read):
    wide = np.vstack([np.roll(X, shift, axis=1) for shift in range(0, N, 100)])
    found = read(rows(*wide, np.repeat([0, 1, 0, 2], 150), sep="\t"), "a.log")
    assert (found.X.shape, found.y.tolist()) == ((4, 18, 150), list("0102"))
    # Two values may as well be a switch.
    text = rows(*np.rint(10 * X).astype(int), np.repeat([0, 3, 0, 3], 150))
    with pytest.raises(pb.InputError, match=r"column 4 .* label option 4"):
        read(text)
    assert read(text, label=4).y.tolist() == list("0303")
    assert read(text, layout="columns").X.shape == (1, 4, N)


def test_codes_after_a_clock_or_under_a_usual_name(read):
    codes = np.repeat([0, 1, 0], 200)
    with pytest.raises(pb.InputError, match="label option 2"):
        read(rows(STEPS / 100, codes, *X))
    assert read("a,b,c,activity_code\n" + rows(*X, codes)).y.tolist() == list("010")


def test_short_series_in_the_layout_of_the_ucr_archive(read):
    found = read(rows(STEPS[:40] % 3 + 1, *X[0].reshape(40, 15).T, sep="\t"))
    assert_array_equal(found.X, X[0].reshape(40, 1, 15))


def test_a_folder_of_tables_without_suffixes_with_side_files(tmp_path):
    for hour in range(3):
        folder = tmp_path / f"take{hour}"
        (folder / "meta").mkdir(parents=True)
        (folder / f"2024.04.01.1{hour}.00.00").write_text(
            f"Taken at {hour}h\n" + rows(*X, sep="\t")
        )
        (folder / "meta" / "device.csv").write_text("property,value\nbuild,1\n")
        (folder / "notes.log").write_text("The sensor came loose\nand was fixed again\n")
    found = pb.read_recordings(tmp_path)
    assert_array_equal(found.X, [X] * 3)
    skipped, titles = found.notes
    assert skipped.startswith("skipped 6 other files") and titles.count("Taken at") == 1


ODD = "7,8,9,10,11\n1,2,3,4,5\n" + rows(X[0], 5 * STEPS, X[1], STEPS * 7 % 11, X[2])
DESCRIBED = {"header_rows": 2, "names": list("atbqc"), "time": "t", "time_unit": "ms", "skip": "q"}


def test_the_options_describe_any_table(read):
    found = read(ODD, **DESCRIBED)
    assert_array_equal(found.X, [X])
    assert (found.channels, found.rate) == (("a", "b", "c"), 200)
    assert ("skipped", "q", "the skip option") in found.decisions


@pytest.mark.parametrize(
    ("wrong", "cause"),
    [
        ({"names": ["a"]}, "5 columns, and the names option 1"),
        ({"skip": "z"}, "no 'z'"),
        ({"time": 9}, "no '9'"),
        ({"time_unit": "weeks"}, "unit of time"),
        ({"header_rows": -1}, "count of lines"),
        ({"header_rows": 5000}, "no rows of data"),
    ],
)
def test_options_that_do_not_fit(read, wrong, cause):
    with pytest.raises(pb.InputError, match=cause):
        read(ODD, **DESCRIBED | wrong)


def annotated(rate=50):
    labels = np.repeat(["", "sit", "walk", "sit"], [50, 150, 300, 100])
    return pd.DataFrame({"time_s": STEPS / rate, "x": X[0], "activity": labels})


def spans(events, rate):
    ends = np.rint(np.array([events.onsets, events.onsets + events.durations]) * rate)
    return [*zip(*ends.tolist(), events.labels.tolist(), strict=True)]


def test_a_whole_recording_has_its_labels_as_events_across_gaps_and_resampling():
    frame = annotated().drop(range(100, 120))
    for rate in (50, 25):
        found = pb.read_recordings(frame, whole=True, rate=rate)
        assert (found.lengths.tolist(), found.labels) == ([N * rate // 50], {})
        assert spans(found.events[0], 50) == [
            (50, 200, "sit"),
            (200, 500, "walk"),
            (500, 600, "sit"),
        ]


def test_events_stay_at_their_samples_when_a_rate_is_a_little_off():
    parts = [pb.read_recordings(annotated(rate), whole=True) for rate in (50, 50, 50.5)]
    joined = as_recordings(parts)
    assert spans(joined.events[2], joined.rate) == spans(joined.events[0], 50)


def test_cases_know_the_recording_that_they_were_cut_from(tmp_path):
    people = [annotated().drop(range(480, 500)).assign(subject=name) for name in ("ann", "bob")]
    pd.concat(people).to_csv(tmp_path / "a.csv", index=False)
    annotated().assign(activity="run").to_csv(tmp_path / "b.csv", index=False)
    for person, frame in enumerate(people):
        frame.drop(columns="subject").to_csv(tmp_path / f"c{person}.csv", index=False)
    assert pb.read_recordings(tmp_path / "b.csv").origin is None
    origin = pb.read_recordings(tmp_path, rate=25).origin
    assert pd.factorize(origin.sources)[0].tolist() == [0] * 4 + [1] * 4 + [2] + [3] * 4 + [4] * 4
    assert origin.starts.tolist() == [0, 25, 100, 250] * 2 + [0] + [0, 25, 100, 250] * 2


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024-01-01", periods=20),
        pd.Index(np.arange(20) / 3),
        pd.Index(np.arange(20)[::-1], name="weight"),
        pd.MultiIndex.from_product([list("ab"), range(10)]),
    ],
)
def test_a_frame_with_a_case_a_row_may_have_any_index(index):
    frame = pd.DataFrame(X[0].reshape(20, 30), index)
    assert_array_equal(as_recordings(frame).X, X[0].reshape(20, 1, 30))


def test_channels_of_unequal_length_are_padded(read):
    nested = pd.DataFrame({"a": [pd.Series([1.0, 2, 3])], "b": [pd.Series([4.0])]})
    for found in (read("@data\n1,2,3:4:up\n", "a.ts"), pb.read_recordings(nested)):
        assert_array_equal(found[0], [[1, 2, 3], [4, np.nan, np.nan]])
