"""Tables as particular programs and people leave them, each with its known content."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import pullback as pb

X = np.random.default_rng(0).normal(size=(4, 3, 40)).round(3)
Y = ["walk", "walk", "run", "run"]
STEPS = np.arange(40)
TIMES = STEPS / 50
ONE = pd.DataFrame(X[0].T, columns=list("xyz"))
TIMED = ONE.assign(time=TIMES)[["time", *"xyz"]]
CASES = [
    pd.DataFrame({"id": f"s{k}", "label": Y[k], "time": TIMES, **dict(zip("xyz", x, strict=True))})
    for k, x in enumerate(X)
]
LONG = pd.concat(CASES, ignore_index=True)
WIDE = pd.DataFrame(X[:, 0]).add_prefix("t")
TURN = np.linspace(0, 2 * np.pi, 20, endpoint=False)
RINGS = np.array([np.c_[(3 + k) * np.cos(TURN), 2 * np.sin(TURN)] for k in range(3)]).round(3)


def csv(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def line(*cells):
    return ",".join(map(str, cells)) + "\n"


def lines(pattern):
    return "".join(pattern.format(*row) + "\n" for row in TIMED.to_numpy())


@pytest.fixture
def save(tmp_path):
    def save(text, name="a.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


SINGLES = {
    "Fortran": (lines("{:E} {:E} {:E} {:E}").replace("E", "D"), 50),
    "MATLAB timetable": ("Time,x,y,z\n" + lines("{} sec,{},{},{}"), 50),
    "Arduino": (lines("12:00:{:06.3f} -> {},{},{}"), 50),
    "PhysioNet": ("'Elapsed time','x','y','z'\n" + lines("'0:{:06.3f}',{},{},{}"), 50),
    "Delsys": ("X[s],a,X[s],b,X[s],c\n" + lines("{0},{1},{0},{2},{0},{3}"), 50),
    "Vicon": (csv(ONE.assign(Frame=STEPS // 10, **{"Sub Frame": STEPS % 10})), None),
    "DOS": (csv(TIMED) + "\x1a", 50),
    "unsplit": ('"time,x,y,z"\n' + lines('"{},{},{},{}"'), 50),
    "past the hour": (
        csv(ONE.assign(time=[f"{(59 + k // 20) % 60}:{(58 + k / 10) % 60:04.1f}" for k in STEPS])),
        10,
    ),
    "calendar": (csv(ONE.assign(year=2024, month=2 + STEPS // 29, day=STEPS % 29 + 1)), 1 / 86400),
    "clock in parts": (csv(ONE.assign(date="2024-01-31", hour=3, minute=4, second=TIMES)), 50),
    "gait cycle": (csv(ONE.assign(Percent=2.5 * STEPS)), None),
    "on its side": (TIMED.set_index("time").T.to_csv(index_label="time"), 50),
    "bare sums": (csv(ONE) + ",,\n" + line(*ONE.sum().round(3)), None),
    "titled means": (csv(ONE) + "\nmean,mean,mean\n" + line(*ONE.mean()), None),
    "jottings": (csv(TIMED.assign(**{"": pd.Series({1: 0.2, 2: 1.1})})), 50),
    "events": (csv(TIMED.assign(marker=pd.Series({9: 1, 29: 2}))), 50),
    "a row twice": (csv(TIMED.loc[sorted([*STEPS, 7])]), 50),
    "an event's row": (csv(TIMED[:8]) + "0.14,,,\n" + csv(TIMED[8:], header=False), 50),
    "joined files": (csv(TIMED[:20]) + csv(TIMED[20:]), 50),
}


@pytest.mark.parametrize("kind", SINGLES)
def test_one_recording(save, kind):
    text, rate = SINGLES[kind]
    data = pb.read_recordings(save(text))
    np.testing.assert_array_equal(data.X, X[:1])
    assert data.rate == pytest.approx(rate)


MANY = {
    "joined files": "".join(map(csv, CASES)),
    "subtotals": line(*LONG)
    + "".join(csv(case, header=False) + f"s{k} Total,,,1,2,3\n" for k, case in enumerate(CASES))
    + "Grand Total,,,4,8,12\n",
    "body weight": csv(LONG.assign(weight=np.repeat([60.5, 71.2, 80, 55], 40))),
    "no id": csv(LONG.assign(age=np.repeat([20, 31, 25, 40], 40)).rename(columns={"id": "person"})),
    "pivot_longer": csv(LONG.melt(["id", "label", "time"], var_name="name")),
    "a channel a row": line("id", "label", "axis", *WIDE)
    + "".join(line(k, Y[k], "xyz"[j], *X[k, j]) for j in range(3) for k in range(4)),
    "WISDM": csv(
        LONG.assign(id=np.repeat([33, 17, 17, 33], 40), time=np.arange(160) / 50), header=False
    ),
}


@pytest.mark.parametrize("kind", MANY)
def test_many_recordings(save, kind):
    data = pb.read_recordings(save(MANY[kind]))
    np.testing.assert_array_equal(data.X, X)
    assert data.y.tolist() == Y


LABELLED = WIDE.assign(label=Y)[["label", *WIDE]]
ROWS = {
    "dated": csv(LABELLED.assign(id=range(4), date=[f"2024-01-0{k + 1}" for k in range(4)])),
    "covariates": csv(LABELLED.assign(age=[30, 21, 45, 22], height=1.7, weight=70.5, bmi=22.1)),
    "percent": csv(LABELLED.set_axis(["label", *(f"{k}%" for k in STEPS)], axis=1).assign(age=7)),
    "statistics": csv(LABELLED) + line("Average", *WIDE.mean()) + line("Max", *WIDE.max()),
}


@pytest.mark.parametrize("kind", ROWS)
def test_a_recording_a_row(save, kind):
    data = pb.read_recordings(save(ROWS[kind]))
    np.testing.assert_array_equal(data.X, X[:, :1])
    assert data.y.tolist() == Y


def test_a_class_may_be_called_average(save):
    grades = ["Good", "Good", "Good", "Average"]
    assert pb.read_recordings(save(csv(LABELLED.assign(label=grades)))).y.tolist() == grades


def test_a_numbered_label_is_no_channel(save):
    frame = LONG[list("xyz")].assign(**{"Activity Label": np.repeat([1, 2, 3, 1], 40)})
    np.testing.assert_array_equal(pb.read_recordings(save(csv(frame))).X, X)


def test_scattered_missing_rows_keep_their_places(save):
    holed = ONE.copy()
    holed.loc[[5, 9, 22]] = np.nan
    for source in (save(csv(holed)), holed.dropna(), holed.dropna().assign(label="walk")):
        np.testing.assert_array_equal(pb.read_recordings(source).X[0], holed.T)


def test_labels_are_checked(save):
    with pytest.raises(pb.InputError, match=r"no label 'lable'.*id, label"):
        pb.read_recordings(LONG, label="lable")
    data = pb.read_recordings(save(csv(LABELLED.assign(label=["walk", "Walk", "run", "run"]))))
    assert "both 'walk' and 'Walk'" in data.notes[-1]


def test_formulas_without_values_are_refused(tmp_path):
    book = openpyxl.Workbook()
    for row in [["x", "twice"], *([x, f"=2*A{k}"] for k, x in enumerate(X[0, 0], 2))]:
        book.active.append(row)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(pb.InputError, match="formula in B21 has no value"):
        pb.read_recordings(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    "text",
    [
        "path,label\nR0.CSV,walk\nR1.CSV,run\n",
        "file,label\nr0,walk\nr1,run\n",
        "path,label,weight\n,,kg\nr0.csv,walk,70\nr1.csv,run,80\n",
    ],
)
def test_manifests(save, text):
    for k in range(2):
        save(csv(CASES[k][list("xyz")]), f"r{k}.csv")
    data = pb.read_recordings(save(text))
    np.testing.assert_array_equal(data.X, X[:2])
    assert data.y.tolist() == ["walk", "run"]


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n" + "NaN,NaN\n".join(csv(pd.DataFrame(ring), header=False) for ring in RINGS),
        "\n".join(csv(pd.DataFrame(ring), header=False) for ring in RINGS),
        line(*(f"{k + 1}.{axis}" for k in range(20) for axis in "XY"))
        + "".join(line(*ring.ravel()) for ring in RINGS),
    ],
    ids=["MATLAB", "nested", "geomorph"],
)
def test_outlines(save, text):
    shapes = pb.read_shapes(save(text))
    assert len(shapes) == 3
    for k, ring in enumerate(RINGS):
        np.testing.assert_array_equal(np.sort(shapes[k].points, axis=0), np.sort(ring, axis=0))
