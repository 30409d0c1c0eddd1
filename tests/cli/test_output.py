import csv
import json

import numpy as np
import openpyxl
import pandas as pd

from pullback.cli.output import write_json, write_table

HARMLESS = ["01", "NA", "é", "a,b", 'say "x"', "two\nlines", " lead", "a;=1", "-1", "+1", "True"]
FORMULAS = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "\t=1", "'=1"]


def test_csv_reads_back_in_other_programs(tmp_path):
    path = tmp_path / "out.csv"
    write_table(["label", "p"], zip(np.array(HARMLESS), np.full(11, 0.1), strict=True), path)
    table = pd.read_csv(path, dtype={"label": str}, keep_default_na=False)
    assert table["label"].tolist() == HARMLESS
    assert (table["p"] == 0.1).all()
    assert path.read_bytes().startswith(b'\xef\xbb\xbflabel,p\n"01",0.1\n')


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
