"""Each layout of a table, as a file and as a DataFrame."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import pullback as pb
from pullback.io.inputs import as_recordings

X = np.random.default_rng(0).normal(size=(6, 2, 40)).round(4)
Y = ["01", "NA", "é", "01", "NA", "01"]
STEPS = np.arange(40)
STAMPS = pd.date_range("2024-01-31 23:59:59.7", periods=40, freq="20ms")


@pytest.fixture
def read(tmp_path):
    def read(frame, header=True, index=False, name="a.csv", **options):
        if name.endswith("xlsx"):
            frame.to_excel(tmp_path / name, header=header, index=index)
        else:
            frame.to_csv(tmp_path / name, header=header, index=index)
        return pb.read_recordings(tmp_path / name, **options)

    return read


def one(**more):
    return pd.DataFrame({**more, "x": X[0, 0], "y": X[0, 1]})


def long():
    cases = [
        pd.DataFrame({"id": 9 - case, "t": STEPS / 50, "x": x, "y": y, "label": Y[case]})
        for case, (x, y) in enumerate(X)
    ]
    return pd.concat(cases, ignore_index=True)


@pytest.mark.parametrize(
    ("columns", "rate"),
    [
        ({}, None),
        ({"Time (s)": STEPS / 50}, 50),
        ({"t": STEPS / 50}, 50),
        ({"Zeit [ms]": STEPS * 20}, 50),
        ({"time_ms": STEPS * 20}, 50),
        ({"timeMs": STEPS * 20}, 50),
        ({"Dauer": STEPS / 50}, 50),
        ({"t/s": STEPS / 50}, 50),
        ({"seconds_elapsed": STEPS / 50}, 50),
        ({"TIMESTAMP": 1_700_000_000_000 + STEPS * 20}, 50),
        ({"when": STAMPS}, 50),
        ({"when": STAMPS.tz_localize("Europe/Paris")}, 50),
        ({"clock": STAMPS.strftime("%H:%M:%S.%f")}, 50),
        ({"Time": STAMPS.strftime("%I:%M:%S.%f %p"), "Date": STAMPS.strftime("%d/%m/%Y")}, 50),
        ({"date": pd.date_range("2024-01-01", periods=40).strftime("%m/%d/%Y")}, 1 / 86400),
        ({"Time": STAMPS.strftime("%H:%M:%S:%f").str[:-3]}, 50),
        ({"since": pd.to_timedelta(86399.7 + STEPS / 50, "s").round("ms").astype(str)}, 50),
        (
            {"date": pd.date_range("2024-01-09", periods=40).strftime("%Y%m%d").astype(int)},
            1 / 86400,
        ),
        ({"time": STEPS / 50, "PacketCounter": STEPS + 500}, 50),
        ({"time": STEPS}, None),
        ({"Sample #": STEPS + 1}, None),
        ({"Unnamed: 0": STEPS}, None),
        ({"frame": STEPS, "time": STEPS / 50}, 50),
    ],
)
def test_time_and_index_columns_are_not_channels(read, columns, rate):
    for found in (read(one(**columns)), pb.read_recordings(one(**columns))):
        np.testing.assert_array_equal(found.X, X[:1])
        assert found.channels == ("x", "y")
        assert found.rate == (rate and pytest.approx(rate, rel=1e-4))


def test_unnamed_time_and_index_columns(read):
    for found in (
        read(one(), header=False),
        read(one(), index=True),
        read(one(), header=False, index=True),
        read(one(t=3 + STEPS / 50), header=False),
        read(pd.DataFrame(X[0].T), index=True),
        read(one(t=STAMPS), name="a.xlsx"),
    ):
        np.testing.assert_array_equal(found.X, X[:1])


def test_measurements_with_names_like_time_stay(read):
    found = read(one(T=X[1, 0], I=X[1, 1], reaction_time=X[2, 0], trend=STEPS * 0.5))
    assert found.channels == ("T", "I", "reaction_time", "trend", "x", "y")


def test_the_unit_of_time_may_be_in_a_row_of_units(tmp_path):
    (tmp_path / "a.txt").write_text("time\tU\nms\tmV\n0\t1\n4\t3\n8\t2\n")
    assert pb.read_recordings(tmp_path / "a.txt").rate == 250


def test_missing_cells_and_missing_rows_are_gaps(read):
    frame, expected = one(t=STEPS / 50), X[:1].copy()
    frame.loc[5, "x"] = expected[0, 0, 5] = expected[0, :, 20:23] = np.nan
    found = read(frame.drop([20, 21, 22]))
    np.testing.assert_array_equal(found.X, expected)
    assert any("gaps" in note for note in found.notes)


@pytest.mark.parametrize("row", [0, 7])
def test_a_row_without_a_stamp_does_not_spoil_the_clock(read, row):
    frame, expected = one(when=STAMPS.where(row != STEPS)).drop([20, 21]), X[0].copy()
    expected[:, [row, 20, 21]] = np.nan
    for found in (read(frame), pb.read_recordings(frame)):
        np.testing.assert_array_equal(found[0], expected[:, row == 0 :])
        assert found.rate == pytest.approx(50)


def test_rows_between_occasional_stamps_are_kept(read):
    np.testing.assert_array_equal(read(one(time=STAMPS.where(STEPS % 10 == 0))).X, X[:1])


def test_a_clock_for_each_channel_must_be_the_same_clock(read):
    def paired(rate):
        return one(a=STEPS / 50, b=STEPS / rate)[[*"axby"]].set_axis(
            ["Time", "x", "Time", "y"], axis=1
        )

    np.testing.assert_array_equal(read(paired(50)).X, X[:1])
    with pytest.raises(pb.InputError, match="columns 1 and 3 are both Time, but disagree"):
        read(paired(100))


def test_a_frame_of_text_or_of_complex_numbers_loses_no_channel():
    found = pb.read_recordings(one(dose="0.50", code="01").astype(str))
    np.testing.assert_array_equal(found.X, X[:1])
    assert [values[0] for values in found.labels.values()] == ["0.50", "01"]
    with pytest.raises(pb.InputError, match="x does not hold real numbers"):
        pb.read_recordings(one().astype({"x": complex}))


def test_options_given_as_numbers_or_as_text(read):
    np.testing.assert_array_equal(read(long(), channels=4, case=1).X, X[:, 1:])
    with pytest.raises(pb.InputError, match="samples a second, not '50'"):
        read(one(), rate="50")


def test_classes_saved_as_floats(tmp_path):
    np.savetxt(tmp_path / "a.txt", np.column_stack([[1, -1, 12] * 2, X[:, 0]]))
    assert pb.read_recordings(tmp_path / "a.txt").y.tolist() == ["1", "-1", "12"] * 2


def test_newest_first_is_put_in_order(read):
    np.testing.assert_array_equal(read(one(time=STEPS / 50)[::-1]).X, X[:1])


def test_marks_are_events_and_remarks_are_skipped(read):
    found = read(one(marker=["go"] + [""] * 39, comment=[f"n{step % 3}" for step in STEPS]))
    np.testing.assert_array_equal(found.X, X[:1])
    assert found.notes[0].endswith(": comment")
    assert (found.events[0].onsets.tolist(), found.events[0].labels.tolist()) == ([0], ["go"])


@pytest.mark.parametrize(
    "arrange",
    [
        lambda frame: frame,
        lambda frame: frame[frame.columns[[4, 2, 3, 1, 0]]],
        lambda frame: frame.sort_values("t", kind="stable"),
        lambda frame: frame.drop(columns="t"),
        lambda frame: frame.rename(columns={"id": "Series ID", "t": "step"}),
        lambda frame: frame.assign(id=frame.id.map("r{}".format)).rename(columns={"id": "name"}),
        lambda frame: frame.melt(["id", "t", "label"]),
        lambda frame: frame.assign(subject=frame.id // 2, id=frame.id % 2),
    ],
)
def test_long_tables(read, arrange):
    frame = arrange(long())
    for found in (read(frame), pb.read_recordings(frame)):
        np.testing.assert_array_equal(found.X, X)
        assert (found.channels, found.y.tolist()) == (("x", "y"), Y)


@pytest.mark.parametrize("clock", [["t"], []])
def test_numbered_epochs_are_cases_and_a_unix_epoch_is_the_time(read, clock):
    np.testing.assert_array_equal(
        read(long().rename(columns={"id": "epoch"})[["epoch", *clock, "x", "y"]]).X, X
    )
    assert read(one(epoch=1_700_000_000 + STEPS // 2)).rate == pytest.approx(2)


def test_polars_frames():
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame(long().to_dict("list"))
    for found in (pb.read_recordings(frame), as_recordings(frame)):
        np.testing.assert_array_equal(found.X, X)
        assert (found.channels, found.y.tolist(), found.rate) == (("x", "y"), Y, 50)
    once = frame.with_columns(label=pl.when(pl.col("t") == 0).then("label").cast(pl.Categorical))
    assert pb.read_recordings(once).y.tolist() == Y
    gappy = pl.DataFrame(
        {
            "when": STAMPS.to_numpy(),
            "x": [None, *STEPS[1:] % 7],
            "y": pl.Series([f"{x:.4f}" for x in X[0, 1]]).cast(pl.Decimal(10, 4)),
        }
    )
    found = pb.read_recordings(gappy)
    np.testing.assert_array_equal(found[0], [[np.nan, *STEPS[1:] % 7], X[0, 1]])
    assert found.rate == pytest.approx(50)
    nested = pl.DataFrame({"x": X[:, 0].tolist(), "y": X[:, 1].tolist(), "label": Y})
    for frames in (nested, [pl.DataFrame({"x": x, "y": y}) for x, y in X]):
        np.testing.assert_array_equal(as_recordings(frames).X, X)


def test_a_label_named_like_a_column_of_channels_stays_a_label(read):
    found = read(long().assign(kind=np.repeat(list("aabbcc"), 40)), channels="x")
    np.testing.assert_array_equal(found.X, X[:, :1])
    assert found.labels["kind"].tolist() == list("aabbcc")


def test_long_table_with_unequal_lengths(read):
    assert read(long()[:-15]).lengths.tolist() == [40] * 5 + [25]


def test_one_whole_number_a_case_is_a_label(read):
    found = read(long().assign(dose=lambda frame: frame.id % 3))
    np.testing.assert_array_equal(found.X, X)
    assert found.labels["dose"].tolist() == list("021021")


def test_a_recording_is_cut_where_its_label_changes(read):
    found = read(one(activity=np.repeat([3, 1, 3], [10, 20, 10])))
    assert (found.lengths.tolist(), found.y.tolist()) == ([10, 20, 10], ["3", "1", "3"])


def test_an_unknown_id_column_needs_the_option(read):
    frame = long().drop(columns="label").rename(columns={"id": "mouse"})
    with pytest.raises(pb.InputError, match=r"time goes back after 40 rows.*case option"):
        read(frame)
    np.testing.assert_array_equal(read(frame, case="Mouse").X, X)
    np.testing.assert_array_equal(read(frame, label="mouse").X, X)
    np.testing.assert_array_equal(read(frame, header=False).X, X)
    with pytest.raises(pb.InputError, match="time goes back"):
        read(frame[:80])


@pytest.mark.parametrize("labels", [Y, ["1", "-1", "1", "2", "2", "1"]])
@pytest.mark.parametrize("position", [0, 40])
@pytest.mark.parametrize("names", [None, "{}", "t{}", "V{}"])
def test_a_recording_a_row(read, labels, position, names):
    frame = pd.DataFrame(X[:, 0]).rename(columns=(names or "{}").format)
    frame.insert(position, "Class", labels)
    found = read(frame, header=names is not None)
    np.testing.assert_array_equal(found.X, X[:, :1])
    assert found.y.tolist() == labels


def test_numbered_columns_are_put_in_order_and_an_empty_one_is_a_gap(read):
    frame, expected = pd.DataFrame(X[:, 0]).add_prefix("t"), X[:, :1].copy()
    frame["t7"] = expected[..., 7] = np.nan
    np.testing.assert_array_equal(read(frame.sort_index(axis=1)).X, expected)


def test_an_empty_column_is_no_channel(read):
    found = read(one().assign(spare=np.nan, z=X[1, 0]))
    assert (found.channels, found.notes) == (("x", "y", "z"), ("skipped empty columns: spare",))


def test_a_label_mistyped_in_one_row_is_refused(read):
    frame = long()
    frame.loc[50, "label"] = "Na"
    with pytest.raises(pb.InputError, match="line 52: label is 'Na' in this row alone"):
        read(frame)


def test_rows_of_unequal_length(tmp_path):
    rows = [[label, *x[: 40 - 5 * label]] for label, x in enumerate(X[:, 0].tolist())]
    (tmp_path / "a.tsv").write_text("\n".join("\t".join(map(str, row)) for row in rows))
    found = pb.read_recordings(tmp_path / "a.tsv")
    assert [case[0].tolist() for case in found] == [row[1:] for row in rows]


def test_many_numbered_channels_are_not_rows(read, rng):
    frame = pd.DataFrame(rng.normal(size=(30, 64))).add_prefix("ch").assign(label="rest")
    assert read(frame).X.shape == (1, 64, 30)


def test_a_bare_matrix_needs_the_layout(read):
    frame = pd.DataFrame(X[:, 0])
    with pytest.raises(pb.InputError, match=r"6 rows of 40 numbers.*layout option"):
        read(frame, header=False)
    assert read(frame, header=False, layout="rows").X.shape == (6, 1, 40)
    assert read(frame, header=False, layout="columns").X.shape == (1, 40, 6)


def test_frames_as_an_estimator_gets_them():
    nested = pd.DataFrame({name: list(map(pd.Series, X[:, k])) for k, name in enumerate("xy")})
    swapped = [
        pd.DataFrame({"x": x, "y": y})[["x", "y"][:: (-1) ** k]] for k, (x, y) in enumerate(X)
    ]
    indexed = long().set_index(["id", "t"])
    for frames in (
        long(),
        long().convert_dtypes(),
        indexed,
        indexed.rename_axis([None] * 2),
        nested,
        swapped,
    ):
        np.testing.assert_array_equal(as_recordings(frames).X, X)
    for wide in (pd.DataFrame(X[:, 0]), pd.DataFrame(X[:, 0]).add_prefix("t").assign(id=range(6))):
        np.testing.assert_array_equal(as_recordings(wide).X, X[:, :1])
    assert as_recordings(one().set_index(STAMPS)).rate == pytest.approx(50)


def test_reading_a_table_imports_nothing_heavy(tmp_path):
    one().to_csv(tmp_path / "a.csv")
    heavy = {"numba", "sklearn", "scipy", "matplotlib", "openpyxl"}
    code = "import sys, pullback; pullback.read_recordings('a.csv'); "
    code += f"assert not {heavy} & {{*sys.modules}}"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


def test_an_unnamed_clock_or_id_need_not_come_first(read):
    found = read(one().assign(time=STEPS / 50), header=False)
    np.testing.assert_array_equal(found.X, X[:1])
    assert found.rate == 50
    np.testing.assert_array_equal(read(long()[["t", "x", "y", "id"]], header=False).X, X)
    with pytest.raises(pb.InputError, match="layout option"):
        read(long()[["x", "y", "id"]], header=False)
    np.testing.assert_array_equal(read(long()[["x", "y", "id"]], header=False, layout="long").X, X)


def test_an_unnamed_subject_activity_and_clock(read):
    frame = long().assign(t=range(240), label=np.repeat(["walk", "jog"] * 3, 40))
    found = read(frame[["id", "label", "t", "x", "y"]], header=False)
    np.testing.assert_array_equal(found.X, X)
    assert found.labels["column 1"].tolist() == list("987654")


@pytest.mark.parametrize(
    ("names", "values"),
    [
        ([0, 1], X[0].T),
        ([450, 550], X[0].T),
        ([0], X[0, :1].T + 1000),
        ([0, 1, 2], np.rint(X[:3, 0].T * 1000).astype(int)),
    ],
)
def test_numbers_as_column_names_are_no_sample(read, names, values):
    found = read(pd.DataFrame(values, columns=names))
    np.testing.assert_allclose(found[0], values.T)
    assert "taken as the columns' names" in found.notes[0]


def test_a_first_sample_of_whole_numbers_is_kept(tmp_path):
    wave = np.cos(STEPS / 3.1)
    for values in (np.column_stack([STEPS / 7, wave]), 1 - wave):
        np.savetxt(tmp_path / "a.csv", values, "%g", ",")
        assert pb.read_recordings(tmp_path / "a.csv").lengths.tolist() == [40]


@pytest.mark.parametrize("names", [STEPS / 50, [f"{20 * step}ms" for step in STEPS]])
def test_times_as_the_names_in_a_table_of_rows(read, names):
    found = read(pd.DataFrame(X[:, 0], columns=names).assign(y=[1, 2] * 3), label="y")
    np.testing.assert_array_equal(found.X, X[:, :1])
    assert found.y.tolist() == ["1", "2"] * 3


def test_rows_that_hold_several_channels(read):
    names = [f"{channel}_{step}" for channel in ("ax", "ay") for step in STEPS]
    frame = pd.DataFrame(X.reshape(6, -1), columns=names).assign(label=Y)
    shuffled = frame[sorted(frame.columns)]
    for found in (read(frame), read(shuffled), as_recordings(frame)):
        np.testing.assert_array_equal(found.X, X)
        assert (found.channels, found.y.tolist()) == (("ax", "ay"), Y)
    # With labels in runs, these might as well be 80 channels.
    with pytest.raises(pb.InputError, match="layout option"):
        read(frame.assign(label="walk"))


@pytest.mark.parametrize(
    ("columns", "rate"),
    [
        ({"date": 45000 + STEPS}, 1 / 86400),
        ({"timestamp": 45000.5 + STEPS / 86400 / 50}, 50),
        ({"Date": 45000 + STEPS // 24, "Time": STEPS % 24 / 24}, 1 / 3600),
        ({"time": 45000 + STEPS / 50}, 50),
    ],
)
def test_the_day_numbers_of_spreadsheets(read, columns, rate):
    found = read(one(**columns))
    np.testing.assert_array_equal(found.X, X[:1])
    assert found.rate == pytest.approx(rate, rel=1e-5)


def test_merged_cells_hold_for_the_rows_below(read):
    frame = long().assign(subject=np.repeat(["ann", "bob"], 120)).drop(columns="label")
    found = read(frame.set_index(["subject", "id", "t"]), index=True, name="a.xlsx")
    np.testing.assert_array_equal(found.X, X)
    assert found.labels["subject"].tolist() == ["ann"] * 3 + ["bob"] * 3
    once = long().assign(label=lambda frame: frame.label.where((frame.t == 0) & (frame.id != 8)))
    assert read(once).y.tolist() == [Y[0], "", *Y[2:]]


def test_chosen_channels_with_a_label_that_is_a_number(read):
    found = read(long().assign(kind=np.repeat([0.5, 2], 120)), channels="x", label="kind")
    np.testing.assert_array_equal(found.X, X[:, :1])
    assert found.labels["kind"].tolist() == ["0.5"] * 3 + ["2.0"] * 3


def test_text_of_another_code_page_is_noted_or_refused(tmp_path):
    text = long().assign(label="{}").to_csv(index=False)
    (tmp_path / "a.csv").write_bytes(text.replace("{}", "бег").encode("cp1251"))
    assert "save it as UTF-8" in pb.read_recordings(tmp_path / "a.csv").notes[0]
    (tmp_path / "a.csv").write_bytes(text.replace("{}", "歩行").encode("shift_jis"))
    with pytest.raises(pb.InputError, match="save it as UTF-8"):
        pb.read_recordings(tmp_path / "a.csv")


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_samples_missing_in_every_channel_stay_a_gap_without_a_clock(read, name):
    frame = one()
    frame.iloc[9:12] = np.nan
    np.testing.assert_array_equal(read(frame, name=name)[0], frame.to_numpy().T)
