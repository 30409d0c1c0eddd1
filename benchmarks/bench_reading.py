"""Reading recordings from text, beside pandas, which is told the layout and checks nothing."""

import tempfile
from pathlib import Path

import numpy as np
from harness import benchmark, seconds, speed

import pullback as pb


def write_table(path, rows, ids=None):
    values = np.random.default_rng(0).normal(size=(rows, 9))
    names, columns = "time,a,b,c,d,e,f,g,h,i", [np.arange(rows) / 100, values]
    if ids:
        names, columns = f"id,{names}", [np.arange(rows) * ids // rows, *columns]
    formats = ["%d"] * bool(ids) + ["%.2f"] + ["%.6f"] * 9
    np.savetxt(path, np.column_stack(columns), formats, ",", header=names, comments="")


@benchmark
def large_table(rows=1_000_000):
    import pandas as pd

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "long.csv"
        write_table(path, rows, ids=rows // 500)
        ours = seconds(lambda: pb.read_recordings(path), 1, warm_up=False)
        peer = seconds(lambda: [case.to_numpy() for _, case in pd.read_csv(path).groupby("id")], 1)
        yield speed(
            f"read a long table of {path.stat().st_size / 1e6:.0f} MB", ours, "pandas", peer
        )


@benchmark
def many_files(count=2000):
    import pandas as pd

    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{number}.csv" for number in range(count)]
        for path in paths:
            write_table(path, 256)
        ours = seconds(lambda: pb.read_recordings(folder), 1)
        peer = seconds(lambda: [pd.read_csv(path).to_numpy() for path in paths], 1)
        yield speed(f"read {count:,} tables of 256 rows", ours, "pandas", peer)
