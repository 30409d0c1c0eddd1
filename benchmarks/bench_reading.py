"""Reading recordings from text, beside pandas, which is told the layout and checks nothing."""

import subprocess
import sys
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
        table = f"a long table of {path.stat().st_size / 1e6:.0f} MB"
        ours = seconds(lambda: pb.read_recordings(path))
        peer = seconds(lambda: [case.to_numpy() for _, case in pd.read_csv(path).groupby("id")])
        yield speed(f"read {table}", ours, "pandas", peer)

        ours = process_seconds(f"import pullback as pb; pb.read_recordings({str(path)!r})")
        peer = process_seconds(f"import pandas as pd; [*pd.read_csv({str(path)!r}).groupby('id')]")
        yield speed(f"start Python and read {table}", ours, "pandas", peer)


def process_seconds(code):
    """The processor time of a new Python process that runs `code`."""
    timed = f"{code}; import time; print(time.process_time())"
    return min(float(subprocess.check_output([sys.executable, "-c", timed])) for _ in range(3))


@benchmark
def many_files(count=2000):
    import pandas as pd

    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder) / f"{number}.csv" for number in range(count)]
        for path in paths:
            write_table(path, 256)
        ours = seconds(lambda: pb.read_recordings(folder))
        peer = seconds(lambda: [pd.read_csv(path).to_numpy() for path in paths])
        yield speed(f"read {count:,} tables of 256 rows", ours, "pandas", peer)
