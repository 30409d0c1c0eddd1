import io
from pathlib import Path

import numpy as np
import pytest

import pullback as pb
from pullback.cli.data import DataSource
from pullback.cli.live import read_chunks

KEPT = {"channels_found": ("a", "b"), "rate_found": 100.0}


def read(monkeypatch, text, kept=KEPT, **options):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    return read_chunks(DataSource(Path("-"), **options), kept, 2)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("1.5,2\n,4\n5,6", {}),
        ('\ufefftime,"B",pose,a\r\n0,2,sit,1.5\r\n\r\n1,4,sit,\r\n# pause\r\n2,6,"x,y",5\r\n', {}),
        ("a;b;\n1,5;2;\nNA;4;\n5;6;\n", {}),
        ("9  1.5 2\n9 nan 4\n9 5 6\n", {"channels": "2,3"}),
    ],
)
def test_rows_in_many_forms(monkeypatch, text, options):
    samples = np.hstack(list(read(monkeypatch, text, **options)))
    np.testing.assert_array_equal(samples, [[1.5, np.nan, 5], [2, 4, 6]])


@pytest.mark.parametrize("row", ["3", "3,4,5", "3,x", "3,inf"])
def test_rows_before_a_bad_one_are_given(monkeypatch, row):
    chunks = read(monkeypatch, f"a,b\n1,2\n{row}\n")
    assert next(chunks).tolist() == [[1], [2]]
    with pytest.raises(pb.InputError, match="line 3"):
        next(chunks)


def test_a_clock_of_another_rate_is_refused(monkeypatch):
    def rows(step):
        return "time_ms,a,b\n" + "".join(f"{step * at},1,2\n" for at in range(20_000))

    assert np.hstack(list(read(monkeypatch, rows(10)))).shape == (2, 20_000)
    with pytest.raises(pb.InputError, match="sampled at 50 Hz"):
        next(read(monkeypatch, rows(20)))
