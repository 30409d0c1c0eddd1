import csv
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from pullback.cli.output import write_json
from pullback.cli.tables import write_table

HARMLESS = ["01", "NA", "é", "a,b", 'say "x"', "two\nlines", " lead", "a;=1", "-1", "+1", "True"]
FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1", "'=1"]


def test_csv_reads_back_in_other_programs(tmp_path):
    path = tmp_path / "out.csv"
    write_table(["label", "p"], zip(np.array(HARMLESS), np.full(11, 0.1), strict=True), path)
    table = pd.read_csv(path, dtype={"label": str}, keep_default_na=False)
    assert table["label"].tolist() == HARMLESS
    assert (table["p"] == 0.1).all()
    assert path.read_bytes().startswith(b'\xef\xbb\xbflabel,p\n"01",0.1\n')


def test_a_tsv_file_has_tabs(tmp_path):
    write_table(["label", "p"], [["a,b", 1], ["c\td", 2]], tmp_path / "out.tsv")
    assert pd.read_table(tmp_path / "out.tsv").values.tolist() == [["a,b", 1], ["c\td", 2]]


@pytest.mark.parametrize("label", ["01", "+1", "1.10", "2e3", "3-1", "1" * 16, "10", "1.5", "a01"])
def test_a_label_that_excel_would_change_gets_a_note(label, tmp_path, capsys):
    write_table(["label"], [[label]], tmp_path / "out.csv")
    assert ("out.xlsx" in capsys.readouterr().err) == (label not in ("10", "1.5", "a01"))


def test_a_file_name_that_is_no_text_goes_into_a_workbook(tmp_path):
    write_table(["case"], [["caf\udce9\x01.csv"]], tmp_path / "out.xlsx")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"].value == "caf\ufffd\ufffd.csv"


def test_formulas_are_disarmed_in_cells_and_titles(capsys):
    write_table(FORMULAS, [FORMULAS, [-1.5, 1, True, None, np.nan, np.int8(-2)]])
    titles, cells, numbers = csv.reader(capsys.readouterr().out.splitlines())
    assert titles == cells == ["'" + text for text in FORMULAS]
    assert numbers == ["-1.5", "1", "True", "", "", "-2"]


def test_workbook_cells_are_text(tmp_path):
    write_table(["label"], [[text] for text in HARMLESS + FORMULAS], tmp_path / "out.xlsx")
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"][1:]
    assert [cell.value for cell in cells] == HARMLESS + FORMULAS
    assert {cell.data_type for cell in cells} == {"s"}


def test_json_is_strict_and_exact(tmp_path, capsys):
    write_table(["label"], [[text] for text in FORMULAS], tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text()) == [{"label": t} for t in FORMULAS]
    write_json({np.int64(1): np.array([[np.inf, 0.5]], dtype=np.float32)})
    assert json.loads(capsys.readouterr().out) == {"1": [[None, 0.5]]}
