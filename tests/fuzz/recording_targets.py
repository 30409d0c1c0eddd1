"""Valid files of each recordings format, for mutate.py to damage."""

from functools import partial

import edfio
import numpy as np
import pandas as pd
from scipy.io import savemat, wavfile

from pullback.io.data import read_data
from pullback.io.recordings.read import read_recordings

X = np.random.default_rng(0).normal(size=(3, 2, 16)).round(3)
Y = ["walk", "é", "01"]
ONE = pd.DataFrame({"time (s)": np.arange(16) / 50, "x": X[0, 0], "y": X[0, 1]})
LONG = pd.concat(ONE.assign(id=case, label=label) for case, label in enumerate(Y))


def tables(folder):
    ONE.to_csv(folder / "one.csv")
    ONE.to_csv(folder / "bare.txt", sep=" ", header=False, index=False)
    ONE.x.to_csv(folder / "single.csv", index=False)
    german = ONE.to_csv(sep=";", decimal=",", index=False).replace("y\n", "y\ns;V;V\n")
    (folder / "german.csv").write_text(f'"Run 1"\nrate;50\n\n{german}Total;1;2\n')
    stamps = pd.date_range("2024-01-13", periods=16, freq="s")
    ONE[["x", "y"]].set_index(stamps).to_csv(folder / "stamped.csv", quoting=1)
    ONE[["x"]].assign(date=stamps.strftime("%d/%m/%Y"), t=stamps.time).to_csv(folder / "dated.csv")
    LONG.to_csv(folder / "long.csv", index=False)
    LONG.melt(["id", "time (s)", "label"]).to_csv(folder / "stacked.csv", index=False)
    pd.DataFrame(X[:, 0]).assign(label=Y).to_csv(folder / "wide.csv", index=False)
    pd.DataFrame(X[:, 0], [1, 2, 1]).to_csv(folder / "ucr.tsv", sep="\t", header=False)
    names = [f"{channel}_{step}" for channel in "ab" for step in range(16)]
    pd.DataFrame(X.reshape(3, -1), Y, names).to_csv(folder / "channels.csv", index_label="label")
    pd.DataFrame(X[0].T).to_csv(folder / "counted.csv", index=False)
    ONE[["x"]].assign(date=45000 + ONE.index / 24).to_csv(folder / "serial.csv", index=False)
    LONG.iloc[:, :4].to_csv(folder / "id_last.csv", header=False, index=False)
    LONG.assign(id=LONG.id.astype(str).where(LONG.index == 0)).to_csv(folder / "merged.csv")


def devices(folder):
    steps = np.arange(48)
    frame = pd.DataFrame(
        {"Sample Index": steps % 16, "a": np.resize(X, 48), "b": np.resize(X, 48)[::-1]}
    )
    stamped = frame.assign(Timestamp=1_700_000_000_000 + steps // 2 * 8)
    bare = stamped.to_csv(header=False, index=False)
    (folder / "counted.txt").write_text("%Sample Rate = 250 Hz\n0,0,0,0\n" + bare)
    stamped.assign(marker=steps % 20 // 19, note=pd.Series({7: "blink"})).to_csv(
        folder / "marked.csv"
    )
    coded = frame[["a", "b"]].assign(code=np.repeat([0, 1, 0, 2], 12))
    coded.to_csv(folder / "coded.log", sep="\t", header=False, index=False)
    (folder / "start.csv").write_text(
        "1700000000.0\n32.0\n" + frame.a.to_csv(header=False, index=False)
    )
    clocks = [steps / 100, frame.a, pd.Series(steps[:12] / 25), frame.b[:12]]
    both = pd.concat(map(pd.Series, clocks), axis=1, keys=["X[s]", "a", "X[s] ", "b"])
    both.to_csv(folder / "clocks.csv", index=False)
    parts = {"year": 2024, "month": 1, "day": 3, "hour": 4, "minute": 5, "second": steps}
    frame.assign(**parts, activity=np.repeat(["sit", "", "run"], 16)).to_csv(folder / "parts.csv")


def manifests(folder):
    (folder / "files").mkdir()
    rows = ["path,label,subject"]
    for case, label in enumerate(Y):
        ONE.to_csv(folder / "files" / f"{case}.csv", index=False)
        rows.append(f"files/{case}.csv,{label},{case}")
    (folder / "list.csv").write_text("\n".join(rows), encoding="utf-8")


def workbooks(folder):
    LONG.to_excel(folder / "long.xlsx", index=False)


def ts_files(folder):
    cells = {"plain": "{1}", "counted": "({0},{1})", "stamped": "(2024-01-01 00:00:{0:02},{1})"}
    for name, cell in cells.items():
        lines = ["# note", "@dimensions 2", "@classLabel true walk é 01", "@data"]
        for case, label in zip(X, Y, strict=True):
            channels = [",".join(cell.format(*each) for each in enumerate(row)) for row in case]
            lines.append(":".join([*channels, label]))
        (folder / f"{name}.ts").write_text("\n".join(lines), encoding="utf-8")


def numpy_files(folder):
    np.save(folder / "cases.npy", X)
    np.savez(folder / "cases.npz", X=X, y=Y, fs=50, channels=["a", "b"])
    np.savez(folder / "split.npz", X_train=X, y_train=Y, X_test=X, y_test=Y)
    np.savez(folder / "vectors.npz", t=ONE["time (s)"], a=ONE.x, b=ONE.y)


def sounds(folder):
    wavfile.write(folder / "whole.wav", 8000, (X[0].T * 1000).astype("i2"))
    wavfile.write(folder / "real.wav", 8000, X[0, 0].astype("f4"))


def matlab_files(folder):
    cells = np.fromiter(X, dtype=object)
    savemat(folder / "plain.mat", {"X": X, "y": Y, "fs": 50})
    savemat(folder / "nested.mat", {"s": {"data": cells, "label": np.array(Y, dtype=object)}})
    eeglab = {"data": X.transpose(1, 2, 0), "nbchan": 2, "trials": 3, "srate": 50, "xmin": 0}
    marks = np.array([("go", 1), ("stop", 17)], [("type", object), ("latency", float)])
    savemat(folder / "eeglab.mat", {"EEG": eeglab | {"event": marks}})
    fieldtrip = {"trial": cells, "label": np.array(["a", "b"], object), "fsample": 50}
    savemat(folder / "fieldtrip.mat", {"data": fieldtrip | {"trialinfo": [1, 2, 1]}})


def edf_files(folder):
    signals = [edfio.EdfSignal(row, 8, label=name) for name, row in zip("ab", X[0], strict=True)]
    edfio.Edf(signals, annotations=[edfio.EdfAnnotation(0, None, "go")]).write(folder / "a.edf")


OURS = {
    "table": (read_recordings, tables),
    "device": (partial(read_recordings, rate=100, whole=True), devices),
    "kind": (read_data, tables),
    "manifest": (read_recordings, manifests),
    "ts": (read_recordings, ts_files),
    # SciPy reads these, after our own walk over their elements.
    "mat": (read_recordings, matlab_files),
}
WRAPPED = {
    "xlsx": (read_recordings, workbooks),
    "numpy": (read_recordings, numpy_files),
    "wav": (read_recordings, sounds),
    "edf": (read_recordings, edf_files),
}
